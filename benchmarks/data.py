"""Reads the benchmark sets from a data folder. docs/benchmarks.md gives its layout and the sources."""

import gzip
import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from zhsim import read_pairs


@dataclass(frozen=True)
class LabelledPairs:
    pairs: list[tuple[str, str]]
    labels: list[float]

    @property
    def is_similar(self) -> list[bool]:
        """Any grade above 0 counts."""
        return [label > 0 for label in self.labels]

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(text for pair in self.pairs for text in pair))

    @property
    def rows(self) -> list[tuple[str, str, float]]:
        return [(*pair, label) for pair, label in zip(self.pairs, self.labels, strict=True)]

    def where(self, keeps_text: Callable[[str], bool]) -> LabelledPairs:
        kept = set(filter(keeps_text, self.texts))
        return self.of([row for row in self.rows if kept.issuperset(row[:2])])

    def sample(self, count: int) -> LabelledPairs:
        return self.of(random.Random(0).sample(self.rows, min(count, len(self.pairs))))

    @classmethod
    def of(cls, rows: list[tuple[str, str, float]]) -> LabelledPairs:
        return cls([row[:2] for row in rows], [row[2] for row in rows])


def lcqmc(data: Path, split: str) -> LabelledPairs:
    return _read(data / "lcqmc" / f"{split}.tsv")


def bq(data: Path, split: str) -> LabelledPairs:
    return _read(data / "bq" / ("test.csv" if split == "test" else f"{split}.tsv"))


def stsb(data: Path, split: str) -> LabelledPairs:
    return _read(data / "stsb" / f"{split}.tsv")


def fudan(data: Path, split: str) -> LabelledPairs:
    texts = {document["id"]: document["text"] for document in fudan_documents(data, split)}
    ids = _read(data / "fudan" / f"pairs_{split}.tsv")
    return LabelledPairs([(texts[first], texts[second]) for first, second in ids.pairs], ids.labels)


def fudan_documents(data: Path, split: str) -> list[dict[str, str]]:
    with gzip.open(data / "fudan" / f"documents_{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def sohu(data: Path, split: str) -> LabelledPairs:
    """The first half serves as dev and the second as test."""
    whole, half = _read(data / "sohu" / "dc_test.jsonl"), slice(250) if split == "dev" else slice(250, None)
    return LabelledPairs(whole.pairs[half], whole.labels[half])


@dataclass(frozen=True)
class Passages:
    texts: list[str]
    titles: list[str]
    questions: list[str]
    answers: list[int]  # each question's passage
    other_questions: list[str]  # the other split's first about each of its passages


def cmrc(data: Path, split: str) -> Passages:
    """All passages, with the questions of the even ones for dev, and of the odd ones for test."""
    rows = list(map(json.loads, (data / "cmrc" / "passages.jsonl").read_text("utf-8").splitlines()))
    asked = [[question for question in row["questions"] if question.strip()] for row in rows]
    own = range(split == "test", len(rows), 2)
    return Passages(
        [row["text"] for row in rows],
        [row["title"].strip() for row in rows],
        [question for row in own for question in asked[row]],
        [row for row in own for _ in asked[row]],
        [question for row in range(split != "test", len(rows), 2) for question in asked[row][:1]],
    )


@dataclass(frozen=True)
class FaqTask:
    name: str
    bank: list[tuple[str, str]]  # questions with their answers
    queries: list[tuple[str, str, str]]  # each with its answer, or "", and its kind

    @property
    def texts(self) -> list[str]:
        return [text for text, _, _ in self.queries]

    @property
    def rows(self) -> list[dict[str, str]]:
        return [{"question": question, "answer": answer} for question, answer in self.bank]


def faq_tasks(data: Path, split: str) -> list[FaqTask]:
    def rows(file: Path) -> list:
        return [tuple(line.split("\t")) for line in file.read_text("utf-8").splitlines()[1:]]

    return [
        FaqTask(f"{folder.name}, {bank}", rows(folder / f"{bank}.tsv"), rows(folder / "queries.tsv"))
        for folder in sorted((data / "faq").glob(f"*_{split}"))
        for bank in ("bank1", "bank5")
    ]


def _read(path: Path) -> LabelledPairs:
    columns = read_pairs(path)[:]
    return LabelledPairs(list(zip(columns["text"], columns["text_pair"], strict=True)), columns["label"])
