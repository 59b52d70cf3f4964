"""Reads the benchmark sets from a data folder. docs/benchmarks.md gives its layout and the sources."""

import csv
import gzip
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class LabelledPairs:
    pairs: list[tuple[str, str]]
    labels: list[int]


def lcqmc(data: Path, split: str) -> LabelledPairs:
    return _labelled(_tab_separated(data / "lcqmc" / f"{split}.tsv")[1:])


def bq(data: Path, split: str) -> LabelledPairs:
    if split != "test":
        return _labelled(_tab_separated(data / "bq" / f"{split}.tsv"))
    with (data / "bq" / "test.csv").open(encoding="utf-8-sig", newline="") as file:
        return _labelled(list(csv.reader(file))[1:])


def fudan(data: Path, split: str) -> LabelledPairs:
    with gzip.open(data / "fudan" / f"documents_{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        texts = {document["id"]: document["text"] for document in map(json.loads, file)}
    rows = _tab_separated(data / "fudan" / f"pairs_{split}.tsv")[1:]
    return _labelled([[texts[first], texts[second], label] for first, second, label in rows])


def sohu(data: Path, split: str) -> LabelledPairs:
    """The first half serves as dev and the second as test. Any grade above 0 counts as similar."""
    with (data / "sohu" / "dc_test.jsonl").open(encoding="utf-8") as file:
        rows = [[row["sentence1"], row["sentence2"], int(row["label"]) > 0] for row in map(json.loads, file)]
    return _labelled(rows[:250] if split == "dev" else rows[250:])


def _tab_separated(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _labelled(rows: list[list]) -> LabelledPairs:
    return LabelledPairs([(first, second) for first, second, _ in rows], [int(label) for *_, label in rows])
