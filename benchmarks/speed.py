"""zhsim and its peers in turn, on the same texts and threads. Caches start cold unless the row says otherwise.

python benchmarks/speed.py DATA MODELS [SECTION ...]

MODELS is what speed_models.py makes. A round gives each rival the same input, one after the other.
"""

import argparse
import random
import statistics
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from transformers import AutoConfig

import runners
import zhsim
from data import bq, fudan_documents, lcqmc
from timing import Rival, spread

ROUNDS = 5
RIVALS = {
    "zhsim, torch": (runners.ours, "lcqmc"),
    "zhsim, fp32 export": (runners.ours, "lcqmc-fp32"),
    "zhsim, int8": (runners.ours, "lcqmc-int8"),
    "zhsim, 3 layers, int8": (runners.ours, "student-int8"),
    "zhsim, 2 layers, int8": (runners.ours, "small-student-int8"),
    "zhsim, 2x128, torch": (runners.ours, "narrow"),
    "zhsim, 2x128, int8": (runners.ours, "narrow-int8"),
    "zhsim, 2x64, int8": (runners.ours, "narrow-student-int8"),
    "zhsim BQ, torch": (runners.ours, "bq"),
    "zhsim BQ, int8": (runners.ours, "bq-int8"),
    "zhsim default, torch": (runners.ours, None),
    "zhsim default, int8": (runners.ours, "default-int8"),
    "CrossEncoder": (runners.cross_encoder, "cross-encoder"),
    "text-classification": (runners.text_classification, "cross-encoder"),
    "ONNX int8": (runners.onnx_cross_encoder, "cross-encoder-int8"),
    "ONNX int8, 2 layers": (runners.onnx_cross_encoder, "shallow-cross-encoder-int8"),
    "ONNX int8, 2x128": (
        partial(runners.onnx_cross_encoder, batch_size=64, shares_a_batch=False),
        "narrow-cross-encoder-int8",
    ),
    "SentenceTransformer": (runners.sentence_transformer, None),
}
STUDENTS = ("zhsim, 3 layers, int8", "zhsim, 2 layers, int8")
NARROW = ("zhsim, 2x128, torch", "zhsim, 2x128, int8", "zhsim, 2x64, int8")
PEERS = tuple(name for name in RIVALS if not name.startswith("zhsim"))


class Benchmark:
    def __init__(self, data: Path, models: Path) -> None:
        self.data, self.models, self._rivals = data, models, {}
        self.last_outputs = {}

    def start(self, *names: str) -> None:
        """They load side by side."""
        new = [name for name in names if name not in self._rivals]
        for name in new:
            make, folder = RIVALS[name]
            self._rivals[name] = Rival(make, folder and self.models / folder)
        for name in new:
            self._rivals[name].run(["你好"] if name == "SentenceTransformer" else [("你好", "今天天气怎么样")])

    def rival(self, name: str) -> Rival:
        self.start(name)
        return self._rivals[name]

    def race(self, title: str, rounds: dict[str, list[list]], keep: bool = False) -> None:
        """Each rival's items a second, over its inputs."""
        rates = {name: [] for name in rounds}
        for inputs in zip(*rounds.values(), strict=True):
            for name, items in zip(rounds, inputs, strict=True):
                seconds, self.last_outputs[name] = self.rival(name).run(items, keep)
                rates[name].append(getattr(items, "units", len(items)) / seconds)
        self.show(title, rates)

    def show(self, title: str, rates: dict[str, list[float]]) -> None:
        print(f"\n{title}\n| Rival | A second: median (range) | Peak MB so far | Ratios |")
        medians = {name: statistics.median(values) for name, values in rates.items()}
        for name, values in rates.items():
            ratios = [
                f"{medians[name] / medians[peer]:.2f}x {peer}" for peer in rates if peer in PEERS and name not in PEERS
            ]
            print(
                f"| {name} | {spread(values)} | {self.rival(name).peak_megabytes():,.0f} | {', '.join(ratios)} |",
                flush=True,
            )

    def threshold(self, name: str) -> float:
        return AutoConfig.from_pretrained(self.models / RIVALS[name][1]).threshold

    def close(self) -> None:
        while self._rivals:
            self._rivals.popitem()[1].close()


class Counted(list):
    """Items that stand for another count of things, as sentences do for their documents."""

    def __init__(self, items: list, units: int) -> None:
        super().__init__(items)
        self.units = units


def slices(pairs: list, size: int) -> list[list]:
    return [pairs[start : start + size] for start in range(0, ROUNDS * size, size)]


def lcqmc_test(benchmark: Benchmark, sizes: dict[str, int]) -> None:
    """`sizes` has each rival's pairs in a round. Few of the texts recur, so samples stand for the whole."""
    test = lcqmc(benchmark.data, "test")
    pairs = test.sample(len(test.pairs)).pairs
    benchmark.start(*sizes)
    for name, size in sizes.items():  # a process's first large batch also pays for its memory
        benchmark.rival(name).run(pairs[-size:])
    benchmark.race("LCQMC test, pairs", {name: slices(pairs, size) for name, size in sizes.items()})

    rates = {name: [] for name in sizes if name != "text-classification"}
    for part, (name, values) in product(slices(pairs, 30), rates.items()):
        timed = benchmark.rival(name).run_each([[pair] for pair in part])
        values.append(1 / statistics.median(seconds for seconds, _ in timed))
    benchmark.show("One new pair at a time, pairs", rates)

    texts = list(dict.fromkeys(second for _, second in pairs))[:1000]
    queries = [[(query, text) for text in texts] for query, _ in pairs[: ROUNDS + 1]]
    names = [name for name in sizes if name not in PEERS[:2]]
    for name in (name for name in names if name not in PEERS):
        benchmark.rival(name).run(queries[0], True)
    # A peer keeps nothing, so a part of the texts stands for all.
    rounds = {name: [rows[: sizes[name] if name in PEERS else None] for rows in queries[1:]] for name in names}
    benchmark.race("One new query against 1,000 encoded texts, pairs", rounds, True)


def bq_test(benchmark: Benchmark) -> None:
    """zhsim's gain comes from texts that recur, so it scores the whole set. The peers score samples."""
    test = bq(benchmark.data, "test")
    samples = slices(test.sample(ROUNDS * 512).pairs, 512)
    rounds = {"zhsim BQ, torch": [test.pairs] * ROUNDS, "zhsim BQ, int8": [test.pairs] * ROUNDS}
    benchmark.race("BQ test, pairs", rounds | {"CrossEncoder": samples, "ONNX int8": samples})
    for name in rounds:
        is_right = (benchmark.last_outputs[name] >= benchmark.threshold(name)) == test.is_similar
        print(f"{name}: accuracy {is_right.mean():.2%}", flush=True)


def documents(benchmark: Benchmark) -> None:
    generator, tokenizer = random.Random(0), zhsim.load().tokenizer
    texts = [d["text"] for d in generator.sample(fudan_documents(benchmark.data, "test"), ROUNDS * 8)]

    def sentences(text: str) -> list[str]:
        return [text[start:end] for start, end in tokenizer.split_sentences(text)]

    groups = slices(texts, 8)
    pairs = [Counted(list(zip(group[::2], group[1::2], strict=True)), 8) for group in groups]
    distinct = [Counted(list({s for text in group for s in sentences(text)}), 8) for group in groups]
    ours = ["zhsim default, torch", "zhsim default, int8"]
    benchmark.race("Fudan test, documents", dict.fromkeys(ours, pairs) | {"SentenceTransformer": distinct})

    print("\nA document scored again after one sentence in 20 changed\n| Rival | Times as fast: median (range) |")
    for name in ours:
        ratios = []
        for text in texts[:10]:
            edited, spans = list(text), tokenizer.split_sentences(text)
            for start, _ in generator.sample(spans, max(1, round(len(spans) / 20))):
                edited[start] = "改"
            first, _ = benchmark.rival(name).run([(text, "摘要")], True)
            ratios.append(first / benchmark.rival(name).run([("".join(edited), "摘要")], False)[0])
        print(f"| {name} | {spread(ratios)} |", flush=True)


def accuracy(benchmark: Benchmark, names: Sequence[str]) -> None:
    """On LCQMC test, at each model's own threshold."""
    print("\n| Rival | Test accuracy | Most that 100 scores move when scored alone |")
    test = lcqmc(benchmark.data, "test")
    for name in names:
        rival = benchmark.rival(name)
        scores = rival.run(test.pairs)[1]
        alone = [output[0] for _, output in rival.run_each([[pair] for pair in test.pairs[:100]])]
        is_right, drift = (scores >= benchmark.threshold(name)) == test.is_similar, np.abs(alone - scores[:100]).max()
        print(f"| {name} | {is_right.mean():.2%} | {drift:.5f} |", flush=True)
        benchmark.close()


_DEEP = dict.fromkeys(["zhsim, int8", "ONNX int8"], 256)
_TORCH = dict.fromkeys(["zhsim, torch", "zhsim, fp32 export", "CrossEncoder"], 256) | {"text-classification": 96}
_SMALL = dict.fromkeys([STUDENTS[1], PEERS[3]], 1024) | dict.fromkeys([*NARROW, PEERS[4]], 2048)
SECTIONS = {
    "lcqmc": partial(lcqmc_test, sizes=_DEEP | _TORCH),
    "sizes": partial(lcqmc_test, sizes=_DEEP | _SMALL),
    "bq": bq_test,
    "documents": documents,
    "teacher-accuracy": partial(accuracy, names=["zhsim, torch", "zhsim, int8"]),
    "student-accuracy": partial(accuracy, names=STUDENTS),
    "narrow-accuracy": partial(accuracy, names=NARROW),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    args = parser.parse_args()
    for section in args.sections:
        with closing(Benchmark(args.data, args.models)) as running:
            SECTIONS[section](running)
