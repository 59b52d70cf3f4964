"""Fits the weights of zhsim/search/confidence.py, on dev data alone, and prints them.

python benchmarks/faq_weights.py DATA STORE
"""

import argparse
import random
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import zhsim
from data import FaqTask, cmrc, faq_tasks, fudan_documents
from sentence_store import stored_sentences
from zhsim.search import confidence
from zhsim.search.searching import Lookup
from zhsim.search.signals import SIGNALS, passage_share

EVERYDAY_WEIGHT, ALTERED_WEIGHT, OFF_TOPIC_WEIGHT = 3, 0.3, 0.5


class Example(NamedTuple):
    query: Lookup
    is_right: np.ndarray  # by candidate
    weight: float
    kind: str


def everyday_tasks(off_topic: list[tuple[str, str, str]]) -> list[FaqTask]:
    tasks = []
    for name, faq in tomllib.loads(Path(__file__).with_name("everyday_faq.toml").read_text("utf-8")).items():
        entries = [[side.split(" | ") for side in line.split(" => ")] for line in faq["entries"].splitlines()]
        queries = [(query, f"A{n}", "answerable") for n, (_, asked) in enumerate(entries) for query in asked]
        queries += [(query, "", "missing") for query in faq["missing"].split(" | ")] + off_topic[::3]
        for count in (1, 3):
            bank = [(wording, f"A{n}") for n, (wordings, _) in enumerate(entries) for wording in wordings[:count]]
            tasks.append(FaqTask(f"{name}, {count}", bank, queries))
    return tasks


def smaller(task: FaqTask, entries: int) -> FaqTask:
    """Few entries, with the share of answerable queries that the whole task has."""
    answers = set(random.Random(entries).sample(sorted({answer for _, answer in task.bank}), entries))
    kept = [query for query in task.queries if query[1] in answers]
    others = [query for query in task.queries if query[1] not in answers]
    bank = [row for row in task.bank if row[1] in answers]
    return FaqTask(task.name, bank, kept + random.Random(0).sample(others, min(len(others), len(kept) // 2 + 1)))


def merged(task: FaqTask) -> FaqTask:
    """Half of the entries are joined, four at a time, as in an FAQ whose entries each cover several things."""
    answers = sorted({answer for _, answer in task.bank})
    joined = {answer: answers[n // 8 * 8 + 1] for n, answer in enumerate(answers) if n % 2}
    bank = [(question, joined.get(answer, answer)) for question, answer in task.bank]
    return FaqTask(task.name, bank, [(text, joined.get(answer, answer), kind) for text, answer, kind in task.queries])


def look_up(pipe: zhsim.TextSimilarityPipeline, task: FaqTask, weight: float) -> list[Example]:
    with tempfile.TemporaryDirectory() as folder:
        # A task with no name is a plain list.
        searcher = zhsim.index(task.rows if task.name else [q for q, _ in task.bank], folder, pipe).searcher()
        answers = np.array([task.bank[searcher.entries.row(entry) - 1][1] for entry in range(len(searcher.entries))])
        return [
            Example(found, answers[found.candidates.entries] == answer, weight, kind)
            for found, (_, answer, kind) in zip(searcher.look_up(task.texts), task.queries, strict=True)
        ]


def fit_ranks(examples: list[Example]) -> np.ndarray:
    """A softmax over each query's candidates."""
    kept = [(e.query.candidates.signals, e.is_right, e.weight) for e in examples if e.is_right.any()]
    signals, is_right = np.zeros((len(kept), 32, len(SIGNALS))), np.zeros((len(kept), 32), bool)
    padding, weights = np.full(is_right.shape, -1e9), np.array([weight for *_, weight in kept])
    for row, (own, right, _) in enumerate(kept):
        signals[row, : len(own)], is_right[row, : len(own)], padding[row, : len(own)] = own, right, 0

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(signals @ values + padding, 1)
        gradient = np.einsum("q,qc,qcs->s", weights, shares - is_right, signals)
        return -weights @ np.log(shares[is_right]) + 0.1 * values @ values, gradient + 0.2 * values

    return minimize(loss, np.zeros(len(SIGNALS)), jac=True).x


def fit_logistic(rows: list[tuple[np.ndarray, bool, float]]) -> np.ndarray:
    features, labels, weights = map(np.array, zip(*rows, strict=True))
    fitted = LogisticRegression(alpha=0.3, max_iter=2000).fit(features[:, 1:], labels, weights)
    return np.r_[fitted.intercept_, fitted.coef_[0]]


def list_tasks(data: Path, off_topic: list[tuple[str, str, str]]) -> list[FaqTask]:
    """Passages with titles among them, of which a quarter are left out, and documents by their subject."""
    task, documents = cmrc(data, "dev"), fudan_documents(data, "dev")
    bank = [(text, str(row)) for row, text in enumerate(task.texts) if row % 8]
    bank += [(title, "title") for title in task.titles[1::2] if title]
    queries = [(question, str(row), "") for question, row in zip(task.questions, task.answers, strict=True)]
    by_subject = [(document["text"], document["category"]) for document in documents]
    absent = {document["category"] for document in documents[:1]} | {documents[-1]["category"]}
    kept = [row for row in by_subject[::2] if row[1] not in absent]
    return [FaqTask("", bank, queries + off_topic * 3), FaqTask("", kept, [(*row, "") for row in by_subject[1::2]])]


def gather(data: Path) -> tuple[list[Example], list[Example]]:
    """For FAQs, and for plain lists."""
    pipe, tasks = zhsim.load(), faq_tasks(data, "dev")
    off_topic = [query for query in tasks[0].queries if query[2] == "off_topic"]
    everyday = everyday_tasks(off_topic)
    weighted = [(task, 1.0) for task in tasks] + [(task, EVERYDAY_WEIGHT) for task in everyday]
    weighted += [(smaller(task, size), ALTERED_WEIGHT) for task in tasks for size in (5, 30)]
    weighted += [(smaller(task, size), 1.0) for task in everyday for size in (2, 5)]
    weighted += [(merged(task), ALTERED_WEIGHT) for task in tasks[1::2] + everyday]
    faqs, lists = [], [example for task in list_tasks(data, off_topic) for example in look_up(pipe, task, 2)]
    for task, weight in weighted:
        faqs += (examples := look_up(pipe, task, weight))
        # In a list, a row that means the same is right, and BQ's labels call many such rows wrong.
        lists += examples * (len({answer for _, answer in task.bank}) == len(task.bank) and "bq" not in task.name)
    return faqs, lists


def fit(faqs: list[Example], lists: list[Example]) -> dict[str, np.ndarray]:
    ranks, leaders, topics, rows = fit_ranks(faqs), [], [], []
    for query, is_right, weight, kind in faqs:
        best = (scores := query.candidates.signals @ ranks).argmax()
        if kind != "off_topic":
            leaders.append((confidence.faq_features(query.candidates.signals, scores)[best], is_right[best], weight))
        if kind == "off_topic" or is_right[best]:
            weight *= OFF_TOPIC_WEIGHT if kind == "off_topic" else 1
            topics.append((confidence.topic_features(query.candidates), kind != "off_topic", weight))
    for query, is_right, weight, _ in lists:
        features = confidence.list_features(query.candidates, passage_share(len(query.phrase.text)))
        rows.append((features[0], is_right[0], weight))
    return {"RANK": ranks, "FAQ": fit_logistic(leaders), "TOPIC": fit_logistic(topics), "LIST": fit_logistic(rows)}


def main(data: Path) -> None:
    for name, weights in fit(*gather(data)).items():
        print(f"{name}_WEIGHTS = np.array({weights.round(2).tolist()})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path, help="a file that keeps sentence vectors between benchmarks")
    args = parser.parse_args()
    with stored_sentences(args.store):
        main(args.data)
