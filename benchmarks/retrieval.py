"""Searching a plain list of LCQMC questions, beside BM25 and sentence-transformers.

python benchmarks/retrieval.py DATA [--reranker MODEL]
"""

import argparse
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer, util

import zhsim
from data import lcqmc
from metrics import bm25_scores
from zhsim.convert.architectures import find_recipe


@cache
def encoder() -> SentenceTransformer:
    return SentenceTransformer(find_recipe("hierbert", None)[1].backbone)


def bm25(bank: list[str], queries: list[str], grams: tuple[int, ...]) -> list[list[int]]:
    return np.argsort(-bm25_scores(queries, bank, grams), kind="stable")[:, :10].tolist()


def recall(data: Path, reranker: Path | None, split: str) -> None:
    """A query is answered when any of the texts that it is paired with comes back."""
    labelled, answers = lcqmc(data, split), defaultdict(set)
    for first, second, label in labelled.rows:
        if label:
            answers[first].add(second)
    queries, bank = list(answers), sorted(set().union(*answers.values()))

    def ours(reranker: Path | None) -> list[list[int]]:
        with tempfile.TemporaryDirectory() as folder:
            found = zhsim.index(bank, folder, reranker=reranker).search_many(queries, 10, threshold=0)
        return [[hit["row"] - 1 for hit in hits] for hits in found]

    def peer() -> list[list[int]]:
        found = util.semantic_search(encoder().encode(queries), encoder().encode(bank), top_k=10)
        return [[hit["corpus_id"] for hit in hits] for hits in found]

    methods = {
        "BM25, characters": lambda: bm25(bank, queries, (1,)),
        "BM25, characters and bigrams": lambda: bm25(bank, queries, (1, 2)),
        "sentence-transformers": peer,
        "zhsim": lambda: ours(None),
    } | ({"zhsim with a reranker": lambda: ours(reranker)} if reranker else {})
    print(f"{len(queries):,} queries and {len(bank):,} texts\n| Method | Recall@1 | Recall@10 |")
    for name, method in methods.items():
        right = np.array(
            [[bank[row] in answers[query] for row in rows] for query, rows in zip(queries, method(), strict=True)]
        )
        print(f"| {name} | {right[:, 0].mean():.4f} | {right.any(1).mean():.4f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reranker", type=Path)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    recall(**vars(parser.parse_args()))
