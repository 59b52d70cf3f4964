"""FAQ matching with no training and no flags, beside the backbone's cosine and BM25.

python benchmarks/faq.py DATA STORE [--split dev]
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

import zhsim
from data import FaqTask, faq_tasks
from metrics import bm25_scores
from sentence_store import stored_sentences
from zhsim.convert.architectures import find_recipe
from zhsim.search.confidence import THRESHOLD

Nearest = tuple[np.ndarray, np.ndarray]  # each query's nearest answer, and its score


def with_zhsim(task: FaqTask) -> Nearest:
    with tempfile.TemporaryDirectory() as folder:
        hits = zhsim.index(task.rows, folder, default_model()).search_many(task.texts, 1, threshold=0)
    return np.array([hit["fields"]["answer"] for (hit,) in hits]), np.array([hit["score"] for (hit,) in hits])


def with_cosine(task: FaqTask) -> Nearest:
    return nearest(
        task, backbone().similarity(*map(backbone().encode, (task.texts, [q for q, _ in task.bank]))).numpy()
    )


def with_bm25(task: FaqTask) -> Nearest:
    return nearest(task, bm25_scores(task.texts, [question for question, _ in task.bank]))


def nearest(task: FaqTask, scores: np.ndarray) -> Nearest:
    return np.array([answer for _, answer in task.bank])[scores.argmax(1)], scores.max(1)


default_model = cache(zhsim.load)
backbone = cache(lambda: SentenceTransformer(find_recipe("hierbert", None)[1].backbone))


def metrics(task: FaqTask, found: Nearest, threshold: float) -> list[float]:
    """Top-1, F1, precision, the share answered, and the share of off-topic queries that is refused."""
    _, answers, kinds = map(np.array, zip(*task.queries, strict=True))
    is_right, is_answered, is_on_topic = found[0] == answers, found[1] >= threshold, kinds != "off_topic"
    right, given, answerable = (is_right & is_answered).sum(), (is_answered & is_on_topic).sum(), (answers != "").sum()
    shares = [right / max(given, 1), given / is_on_topic.sum(), 1 - is_answered[~is_on_topic].mean()]
    return [is_right.sum() / answerable, 2 * right / (given + answerable), *shares]


def best_metrics(task: FaqTask, found: Nearest) -> list[float]:
    return max((metrics(task, found, threshold) for threshold in np.unique(found[1])), key=lambda row: row[1])


def print_row(name: object, rows: list[list[float]]) -> None:
    print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in np.mean(rows, 0)) + " |", flush=True)


def main(tasks: list[FaqTask]) -> None:
    print("| | Top-1 | F1 | Precision | Answered | Off-topic refused |")
    ours = list(zip(tasks, map(with_zhsim, tasks), strict=True))
    for task, found in ours:
        print_row(task.name, [metrics(task, found, THRESHOLD)])
    print_row("zhsim", [metrics(*own, THRESHOLD) for own in ours])
    for threshold in (0.1, 0.2, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        print_row(f"zhsim at {threshold}", [metrics(*own, threshold) for own in ours])
    print_row("The backbone's cosine at 0.80", [metrics(task, with_cosine(task), 0.8) for task in tasks])
    print_row("BM25, at each task's best threshold", [best_metrics(task, with_bm25(task)) for task in tasks])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path, help="a file that keeps sentence vectors between benchmarks")
    parser.add_argument("--split", default="test", choices=("dev", "test"))
    args = parser.parse_args()
    with stored_sentences(args.store):
        main(faq_tasks(args.data, args.split))
