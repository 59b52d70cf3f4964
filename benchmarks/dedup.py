"""De-duplication beside its peers.

python benchmarks/dedup.py DATA [quality] [peers] [loose] [templates] [speed] [--split test] [--reranker MODEL]

A labelled pair counts as found when its texts share a cluster. Times are CPU seconds, so set OMP_NUM_THREADS=1.
"""

import argparse
import random
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

import zhsim
from data import LabelledPairs, bq, lcqmc
from timing import Rival
from zhsim.convert.architectures import find_recipe

Clusters = dict[str, object]
Method = Callable[[list[str]], Callable[[float], Clusters]]

SETS = {"LCQMC": lcqmc, "BQ": bq}
WANTED_PRECISION, DEV_PAIRS = 0.95, 3000


@cache
def encoder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(find_recipe("hierbert", None)[1].backbone)


def metrics(labelled: LabelledPairs, clusters: Clusters) -> tuple[float, float, float]:
    found = [clusters[first] == clusters[second] for first, second in labelled.pairs]
    return precision_recall_fscore_support(labelled.labels, found, average="binary", zero_division=0)[:3]


def quality(args: argparse.Namespace) -> None:
    print("| Set | Precision | Recall | Recall with each row's nearest | Recall with review pairs | Texts | Pairs |")
    for name, read in SETS.items():
        labelled = read(args.data, args.split)
        result = zhsim.dedup(labelled.texts)
        clusters = {text: member.cluster for text, member in zip(labelled.texts, result, strict=True)}
        similar = [frozenset((clusters[a], clusters[b])) for a, b, label in labelled.rows if label]
        recalls = []
        for rows in (
            [(member.row, member.nearest_row) for member in result if member.review],
            [(pair.row, pair.other_row) for pair in result.review_pairs],
        ):
            listed = {frozenset(result[row - 1].cluster for row in pair) for pair in rows}
            recalls.append(np.mean([len(pair) == 1 or pair in listed for pair in similar]))
        cells = " | ".join(f"{value:.3f}" for value in (*metrics(labelled, clusters)[:2], *recalls))
        print(f"| {name} | {cells} | {len(result):,} | {len(result.review_pairs):,} |", flush=True)


def semhash(texts: list[str]) -> Callable[[float], Clusters]:
    from semhash import SemHash

    hashed = SemHash.from_records(texts, model=encoder())

    def at(threshold: float) -> Clusters:
        filtered = hashed.self_deduplicate(threshold).filtered
        return {text: text for text in texts} | {found.record: found.duplicate_of for found in filtered}

    return at


def minhash(texts: list[str]) -> Callable[[float], Clusters]:
    """On the character bigrams of the letters and digits. A text joins the nearest one that was kept before it."""
    from datasketch import MinHash, MinHashLSH

    letters = [f" {''.join(filter(str.isalnum, text.lower()))} " for text in texts]
    sketches = MinHash.bulk([[text[i : i + 2].encode() for i in range(len(text) - 1)] for text in letters])

    def at(threshold: float) -> Clusters:
        kept, clusters = MinHashLSH(max(0.3, threshold - 0.15)), {}
        for row, sketch in enumerate(sketches):
            score, other = max(
                ((sketch.jaccard(sketches[other]), other) for other in kept.query(sketch)), default=(0, 0)
            )
            clusters[texts[row]] = other if score >= threshold else row
            if score < threshold:
                kept.insert(row, sketch)
        return clusters

    return at


def peers(args: argparse.Namespace) -> None:
    """Each gets the threshold with the most recall on dev at the wanted precision, or else the most precise one."""
    methods: dict[str, tuple[Method, tuple[float, ...]]] = {
        "datasketch MinHash": (minhash, (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)),
        "semhash": (semhash, (0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)),
    }
    print("| Set | Method | Threshold | Precision | Recall |")
    for name, read in SETS.items():
        dev, test = read(args.data, "dev").sample(DEV_PAIRS), read(args.data, args.split)
        for title, (method, thresholds) in methods.items():
            on_dev = method(dev.texts)
            tried = ((*metrics(dev, on_dev(threshold))[:2], threshold) for threshold in thresholds)
            *_, threshold = max(tried, key=lambda row: (min(row[0], WANTED_PRECISION), row[1]))
            precision, recall, _ = metrics(test, method(test.texts)(threshold))
            print(f"| {name} | {title} | {threshold} | {precision:.3f} | {recall:.3f} |", flush=True)


def loose(args: argparse.Namespace) -> None:
    """On BQ, with the threshold that has the best F1 on dev."""
    pipe, reranker = zhsim.load(), args.reranker and zhsim.load(args.reranker)

    def run(labelled: LabelledPairs, threshold: float) -> tuple[float, float, float]:
        members = zhsim.dedup(labelled.texts, None, pipe, reranker, threshold=threshold)
        return metrics(labelled, {text: member.cluster for text, member in zip(labelled.texts, members, strict=True)})

    dev = bq(args.data, "dev")
    threshold = max((0.1, 0.2, 0.35, 0.5, 0.65, 0.8), key=lambda threshold: run(dev, threshold)[2])
    cells = " | ".join(f"{value:.3f}" for value in run(bq(args.data, args.split), threshold))
    print(f"| Threshold | Precision | Recall | F1 |\n| {threshold} | {cells} |", flush=True)


def templates(_: argparse.Namespace) -> None:
    """Order messages from one template. A tenth are there twice, with other punctuation and a greeting."""
    pipe = zhsim.load()
    print("| Rows | Seconds | Distinct rows lost | Duplicates missed |")
    for count in (10_000, 100_000):
        generator, distinct = random.Random(0), count * 10 // 11
        fields = [
            (order, generator.choice(["已", "未"]), *generator.sample(["北京", "上海", "广州", "成都", "西安"], 2))
            for order in generator.sample(range(10**7, 10**8), distinct)
        ]
        copied = generator.choices(range(distinct), k=count - distinct)
        rows = ["您的订单{}{}发货，将从{}寄往{}，请注意查收。".format(*own) for own in fields]
        rows += ["您好！您的订单 {} {}发货, 将从{}寄往{}, 请注意查收".format(*fields[row]) for row in copied]
        began = time.process_time()
        result = zhsim.dedup(rows, None, pipe)
        seconds = time.process_time() - began
        lost = sum(member.duplicate_of is not None for member in result[:distinct])
        missed = sum(m.duplicate_of_row != row + 1 for m, row in zip(result[distinct:], copied, strict=True))
        print(f"| {count:,} | {seconds:.1f} | {lost} | {missed} |", flush=True)


def timed(name: str) -> Callable[[list[str]], float]:
    from sentence_transformers import util

    model = zhsim.load() if name == "zhsim" else encoder()

    def run(texts: list[str]) -> float:
        began = time.process_time()
        zhsim.dedup(texts, None, model) if name == "zhsim" else util.paraphrase_mining(model, texts)
        return time.process_time() - began

    return run


def speed(args: argparse.Namespace) -> None:
    texts = random.Random(0).sample(lcqmc(args.data, "train").texts, 100_000)
    print("| Method | Seconds for 100,000 | Peak MB |")
    for name in ("zhsim", "paraphrase mining"):
        rival = Rival(timed, name)
        print(f"| {name} | {rival.run(texts)[1]:.1f} | {rival.peak_megabytes():,.0f} |", flush=True)
        rival.close()


SECTIONS = {section.__name__: section for section in (quality, peers, loose, templates, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", default=SECTIONS)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--reranker")
    arguments = parser.parse_args()
    for section in arguments.sections:
        SECTIONS[section](arguments)
