"""Reads the benchmark sets from a data folder. docs/benchmarks.md gives its layout and the sources."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from zhsim import read_pairs


@dataclass(frozen=True)
class LabelledPairs:
    pairs: list[tuple[str, str]]
    labels: list[int]


def lcqmc(data: Path, split: str) -> LabelledPairs:
    return _read(data / "lcqmc" / f"{split}.tsv")


def bq(data: Path, split: str) -> LabelledPairs:
    return _read(data / "bq" / ("test.csv" if split == "test" else f"{split}.tsv"))


def fudan(data: Path, split: str) -> LabelledPairs:
    with gzip.open(data / "fudan" / f"documents_{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        texts = {document["id"]: document["text"] for document in map(json.loads, file)}
    ids = _read(data / "fudan" / f"pairs_{split}.tsv")
    return LabelledPairs([(texts[first], texts[second]) for first, second in ids.pairs], ids.labels)


def sohu(data: Path, split: str) -> LabelledPairs:
    """The first half serves as dev and the second as test. Any grade above 0 counts as similar."""
    whole, half = _read(data / "sohu" / "dc_test.jsonl"), slice(250) if split == "dev" else slice(250, None)
    return LabelledPairs(whole.pairs[half], [int(label > 0) for label in whole.labels[half]])


def _read(path: Path) -> LabelledPairs:
    columns = read_pairs(path)[:]
    return LabelledPairs(list(zip(columns["text"], columns["text_pair"], strict=True)), columns["label"])
