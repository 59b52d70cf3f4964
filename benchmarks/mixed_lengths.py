"""Questions against passages, with short texts among them, beside sentence-transformers and BM25.

python benchmarks/mixed_lengths.py DATA STORE [--split dev]
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

import zhsim
from data import cmrc
from metrics import bm25_scores
from sentence_store import stored_sentences
from zhsim.convert.architectures import find_recipe


def index_scores(pipe: zhsim.TextSimilarityPipeline, queries: list[str], bank: list[str]) -> np.ndarray:
    scores = np.zeros((len(queries), len(bank)))
    with tempfile.TemporaryDirectory() as folder:
        for row, hits in zip(scores, zhsim.index(bank, folder, pipe).search_many(queries, 5, threshold=0), strict=True):
            row[[hit["row"] - 1 for hit in hits]] = [hit["relevance"] for hit in hits]
    return scores


def main(data: Path, split: str) -> None:
    pipe, encoder = zhsim.load(), SentenceTransformer(find_recipe("hierbert", None)[1].backbone)
    task = cmrc(data, split)
    titled = np.flatnonzero(task.titles != np.array(""))
    bank = [*task.texts, *(task.titles[row] for row in titled), *task.other_questions]
    answers, is_passage = np.array(task.answers), np.arange(len(bank)) < len(task.texts)
    is_own_title = answers[:, None] == np.r_[[-1] * len(task.texts), titled, [-1] * len(task.other_questions)]
    methods = {
        "zhsim's embeddings": lambda queries, texts: (pipe.embed(queries) @ pipe.embed(texts).T).numpy(),
        "zhsim's index": lambda queries, texts: index_scores(pipe, queries, texts),
        "sentence-transformers": lambda *sides: encoder.similarity(*map(encoder.encode, sides)).numpy(),
        "BM25": bm25_scores,
    }
    print(f"{len(answers)} questions, {len(bank)} texts\n| Top-1 | Passages alone | Mixed | With its own title |")
    for name, score in methods.items():
        mixed = score(task.questions, bank)
        alone = score(task.questions, task.texts) if name in ("zhsim's index", "BM25") else mixed[:, is_passage]
        cells = ((scores.argmax(1) == answers).mean() for scores in (alone, np.where(is_own_title, -1, mixed), mixed))
        print(f"| {name} | " + " | ".join(f"{cell:.3f}" for cell in cells) + " |", flush=True)
    results = pipe(list(product(task.questions, task.texts)))
    is_similar = np.array([result["label"] == "similar" for result in results]).reshape(len(answers), -1)
    is_own = answers[:, None] == np.arange(len(task.texts))
    scores = np.array([result["score"] for result in results]).reshape(is_own.shape)
    print(f"Top-1 by the pair's score, passages alone: {(scores.argmax(1) == answers).mean():.3f}")
    print(f"Called similar: {is_similar[~is_own].mean():.2%} if unrelated, {is_similar[is_own].mean():.1%} if not")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path, help="a file that keeps sentence vectors between benchmarks")
    parser.add_argument("--split", default="test", choices=("dev", "test"))
    args = parser.parse_args()
    with stored_sentences(args.store):
        main(args.data, args.split)
