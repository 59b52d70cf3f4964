"""`zhsim.overlap` on Fudan documents with seeded planted passages.

python benchmarks/overlap.py DATA [COUNT ...] [--split train]

A fifth of the documents are given text from others: a whole copy, a part, a light rewording or a patchwork. The corpus
has copies of its own, so pairs that were not planted are counted twice: all as wrong, and as right where the two
documents have 50 or more letters in a row in common.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import zhsim
from data import fudan_documents

KINDS = ("whole", "part", "reworded", "patchwork")
SYNONYMS = dict(
    pair.split("/")
    for pair in re.findall(
        r"\S+",
        "因此/所以 但是/然而 进行/开展 认为/觉得 重要/关键 可以/能够 必须/一定要 问题/课题 发展/进展 通过/经由 "
        "提高/提升 主要/首要 方法/办法 我们/人们 研究/探究 具有/拥有 由于/因为 以及/还有 影响/作用 目前/当前",
    )
)
CHANGED_SHARE, COMMON_LETTERS = 0.15, 50


def sentences_of(text: str) -> list[str]:
    return re.findall(r"[^。]*。|[^。]+", text)


def reworded(text: str, generator: random.Random) -> str:
    """With synonyms, and with about 15% of the characters dropped or replaced, two at a time."""
    text = re.sub("|".join(SYNONYMS), lambda word: SYNONYMS[word[0]], text.replace("\n", ""))

    def change(word: re.Match[str]) -> str:
        return word[0] if generator.random() > CHANGED_SHARE else generator.choice(["", *SYNONYMS.values()])

    return re.sub(r"[一-鿿]{2}", change, text)


def passage(text: str, generator: random.Random) -> str:
    """Whole sentences, of 150 to 600 characters where the document has as many."""
    sentences, length = sentences_of(text), generator.randint(150, 600)
    start = generator.randrange(max(1, len(sentences) - 15))
    taken = ""
    for sentence in sentences[start:]:
        if len("".join(taken.split())) < length:
            taken += sentence
    return taken


def plant(texts: list[str], seed: int) -> tuple[list[str], dict[frozenset[int], str]]:
    """No document is in two plantings, so the planted pairs are the only new ones."""
    generator, planted, pairs = random.Random(seed), list(texts), {}
    unused = generator.sample(range(len(texts)), len(texts))
    for number in range(len(texts) // 5):
        kind, target = KINDS[number % len(KINDS)], unused.pop()
        for source in [unused.pop() for _ in range(3 if kind == "patchwork" else 1)]:
            pairs[frozenset((target, source))] = kind
            taken, own = passage(texts[source], generator), sentences_of(planted[target])
            own.insert(generator.randrange(len(own)), reworded(taken, generator) if kind == "reworded" else taken)
            planted[target] = texts[source] if kind == "whole" else "".join(own)
    return planted, pairs


def share_a_run(first: str, second: str) -> bool:
    own, other = (re.sub(r"\W", "", text) for text in (first, second))
    runs = {own[start : start + COMMON_LETTERS] for start in range(len(own) - COMMON_LETTERS + 1)}
    return any(other[start : start + COMMON_LETTERS] in runs for start in range(len(other)))


def measure(texts: list[str], seed: int) -> None:
    planted, pairs = plant(texts, seed)
    pipe = zhsim.load()
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(planted):
            Path(folder, f"{number}.txt").write_text(text, encoding="utf-8")
        began = time.process_time()
        result = zhsim.overlap(folder, model=pipe)
        seconds = time.process_time() - began
    found = {frozenset(int(Path(pair[side]).stem) for side in ("document", "source")) for pair in result}
    extra = found - pairs.keys()
    natural = {pair for pair in extra if share_a_run(*(planted[number] for number in pair))}
    right, missed = len(found) - len(extra), Counter(pairs[pair] for pair in pairs.keys() - found)
    print(
        f"| {len(texts):,} | {seconds:.1f} | {right / len(pairs):.3f} | {right / len(found):.3f} "
        f"| {(right + len(natural)) / len(found):.3f} | {len(pairs)} | {len(extra)} | {dict(missed)} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("counts", nargs="*", type=int, default=[100, 300, 1000])
    parser.add_argument("--split", default="train", choices=["train", "dev", "test"])
    args = parser.parse_args()
    corpus = [document["text"] for document in fudan_documents(args.data, args.split)]
    print("| Documents | CPU seconds | Recall | Precision | With its own copies | Planted | Not planted | Missed |")
    for count in args.counts:
        measure(random.Random(0).sample(corpus, count), seed=count)
