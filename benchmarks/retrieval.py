"""Search and de-duplication beside their peers.

python benchmarks/retrieval.py DATA MODELS OUT [recall] [dedup]

MODELS is what speed_models.py makes. OUT keeps the indexes.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from semhash import SemHash
from sentence_transformers import SentenceTransformer, util
from sklearn.metrics import f1_score, precision_recall_fscore_support

import zhsim
from data import LabelledPairs, bq, lcqmc
from metrics import bm25_scores
from zhsim.convert.architectures import find_recipe

THRESHOLDS = np.arange(0.05, 0.96, 0.05).round(2)


@cache
def encoder() -> SentenceTransformer:
    return SentenceTransformer(find_recipe("hierbert", None)[1].backbone)


def bm25(bank: list[str], queries: list[str], grams: tuple[int, ...]) -> list[list[int]]:
    return np.argsort(-bm25_scores(queries, bank, grams), kind="stable")[:, :10].tolist()


def recall(data: Path, models: Path, output: Path, split: str) -> None:
    """A query is answered when any of the texts that it is paired with comes back."""
    labelled, answers = lcqmc(data, split), defaultdict(set)
    for first, second, label in labelled.rows:
        if label:
            answers[first].add(second)
    queries, bank = list(answers), sorted(set().union(*answers.values()))

    def ours(reranker: Path | None) -> list[list[int]]:
        folder = output / f"{split}-{reranker and reranker.name}"
        index = (
            zhsim.Index(folder) if (folder / "index.json").exists() else zhsim.index(bank, folder, reranker=reranker)
        )
        return [[hit["row"] - 1 for hit in hits] for hits in index.search_many(queries, 10, threshold=0)]

    def peer() -> list[list[int]]:
        found = util.semantic_search(encoder().encode(queries), encoder().encode(bank), top_k=10)
        return [[hit["corpus_id"] for hit in hits] for hits in found]

    methods = {
        "BM25, characters": lambda: bm25(bank, queries, (1,)),
        "BM25, characters and bigrams": lambda: bm25(bank, queries, (1, 2)),
        "sentence-transformers": peer,
        "zhsim": lambda: ours(None),
        "zhsim with a reranker": lambda: ours(models / "lcqmc-int8"),
    }
    print(f"{len(queries):,} queries and {len(bank):,} texts\n| Method | Recall@1 | Recall@10 |")
    for name, method in methods.items():
        right = np.array(
            [[bank[row] in answers[query] for row in rows] for query, rows in zip(queries, method(), strict=True)]
        )
        print(f"| {name} | {right[:, 0].mean():.4f} | {right.any(1).mean():.4f} |", flush=True)


def dedup(data: Path, models: Path, output: Path, split: str) -> None:
    """A labelled pair counts as found when its texts share a cluster, or for paraphrase mining when it is mined."""
    embedder, reranker = zhsim.load(), zhsim.load(models / "bq-int8")

    def same_cluster(labelled: LabelledPairs, clusters: dict[str, object]) -> list[bool]:
        return [clusters[first] == clusters[second] for first, second in labelled.pairs]

    def ours(labelled: LabelledPairs, scorer: object):
        def at(threshold: float) -> list[bool]:
            members = zhsim.dedup(labelled.texts, None, embedder, scorer, threshold=threshold)
            return same_cluster(labelled, {text: m.cluster for text, m in zip(labelled.texts, members, strict=True)})

        return at

    def semhash(labelled: LabelledPairs):
        hashed = SemHash.from_records(labelled.texts, model=encoder())

        def at(threshold: float) -> list[bool]:
            result = hashed.self_deduplicate(threshold)
            clusters = {text: text for text in labelled.texts}
            return same_cluster(labelled, clusters | {found.record: found.duplicate_of for found in result.filtered})

        return at

    def mining(labelled: LabelledPairs):
        texts = labelled.texts
        mined = {frozenset((texts[a], texts[b])): score for score, a, b in util.paraphrase_mining(encoder(), texts)}
        return lambda threshold: [a == b or mined.get(frozenset((a, b)), -1) >= threshold for a, b in labelled.pairs]

    methods = {
        "semhash": (semhash, THRESHOLDS),
        "paraphrase mining": (mining, THRESHOLDS),
        "zhsim": (lambda labelled: ours(labelled, None), THRESHOLDS),
        "zhsim with a reranker": (lambda labelled: ours(labelled, reranker), (0.1, 0.2, 0.35)),
    }
    dev, test = bq(data, "dev"), bq(data, split)
    print("| Method | Threshold | Dev F1 | Precision | Recall | F1 |")
    for name, (method, thresholds) in methods.items():
        on_dev = method(dev)
        dev_f1, threshold = max((f1_score(dev.labels, on_dev(float(t))), float(t)) for t in thresholds)
        metrics = precision_recall_fscore_support(test.labels, method(test)(threshold), average="binary")[:3]
        print(f"| {name} | {threshold} | {dev_f1:.3f} | " + " | ".join(f"{value:.3f}" for value in metrics), flush=True)


SECTIONS = {"recall": recall, "dedup": dedup}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "models", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("sections", nargs="*", default=SECTIONS)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    args = parser.parse_args()
    for section in args.sections:
        SECTIONS[section](args.data, args.models, args.output, args.split)
