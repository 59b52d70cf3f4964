"""Search on 100,000 distinct LCQMC training texts.

python benchmarks/large_bank.py DATA MODELS OUT [search]

MODELS is what speed_models.py makes. OUT keeps the index.
"""

import argparse
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np

import zhsim
from data import lcqmc
from processes import time_zhsim
from timing import Rival, spread
from zhsim.convert.architectures import find_recipe
from zhsim.search.storage import read_snapshot

TEXTS, CANDIDATES, TIMED_QUERIES, RECALL_QUERIES = 100_000, 50, 25, 500


def ours(folder: Path) -> Callable:
    index = zhsim.Index(folder)
    return lambda query: index.search(query, 10, candidates=CANDIDATES, threshold=0)


def approximate_recall(folder: Path) -> Callable:
    index = zhsim.Index(folder)
    (part,) = index._current().shards

    def recall(queries: list[str]) -> float:
        (encoded,) = index.matcher.encode(queries)
        (found, _), (true, _) = (part.shard.nearest(encoded.vectors, 10, exact=exact) for exact in (False, True))
        return float(np.mean(found >= true[:, -1:] - 1e-6))

    return recall


def peer(folder: Path, cross_encoder: Path) -> Callable:
    """It searches the index's own dense vectors, so as not to embed the bank again. Only its time counts."""
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer, util

    shard = read_snapshot(folder).shards[0].shard
    vectors = torch.from_numpy(shard.vectors.dense)
    encoder, reranker = (
        SentenceTransformer(find_recipe("hierbert", None)[1].backbone),
        CrossEncoder(str(cross_encoder), num_labels=2),
    )

    def search(query: str) -> None:
        (hits,) = util.semantic_search(
            encoder.encode([query]), vectors, top_k=CANDIDATES, score_function=util.dot_score
        )
        reranker.predict([(query, shard.text(hit["corpus_id"])) for hit in hits])

    return search


def write_bank(data: Path, file: Path, count: int) -> Path:
    texts = random.Random(0).sample(lcqmc(data, "train").texts, TEXTS)
    file.write_text("\n".join(texts[:count]), encoding="utf-8")
    return file


def build(data: Path, models: Path, output: Path) -> Path:
    folder = output / "large"
    if not (folder / "index.json").exists():
        output.mkdir(parents=True, exist_ok=True)
        bank = write_bank(data, output / "bank.txt", TEXTS)
        metrics = time_zhsim(
            "index", bank, "--output", folder, "--model", models / "default-int8", "--reranker", models / "lcqmc-int8"
        )
        print(f"| Building: seconds and peak MB | {metrics} |", flush=True)
    return folder


def search(data: Path, models: Path, output: Path) -> None:
    folder, queries = build(data, models, output), lcqmc(data, "test").sample(RECALL_QUERIES).texts[::2]
    judge = Rival(approximate_recall, folder)
    print(f"Recall@10 against exact search: {judge.run(queries)[1]:.4f}", flush=True)
    judge.close()
    rivals = {"zhsim": Rival(ours, folder), "sentence-transformers": Rival(peer, folder, models / "cross-encoder")}
    times = np.array(
        [[1000 * rival.run(query)[0] for rival in rivals.values()] for query in queries[: TIMED_QUERIES + 1]]
    )
    print("| Rival | Milliseconds: median (range) | Peak MB |")
    for (name, rival), values in zip(rivals.items(), times[1:].T.tolist(), strict=True):
        print(f"| {name} | {spread(values, 0)} | {rival.peak_megabytes():,.0f} |", flush=True)
        rival.close()


SECTIONS = {"build": build, "search": search}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "models", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("sections", nargs="*", default=SECTIONS)
    args = parser.parse_args()
    for section in args.sections:
        SECTIONS[section](args.data, args.models, args.output)
