"""Times `zhsim.train` and the stock Trainer in turn, on 3 layers, and measures the memory that 12 layers take.

python benchmarks/training_speed.py DATA [memory] [lcqmc] [bq]

lcqmc: the same ERAMM and pairs under each. bq: ERAMM against a cross-encoder, each given about the same time.
"""

import argparse
import heapq
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModel, AutoTokenizer

import cross_encoders
import zhsim
from data import bq, lcqmc
from processes import time_zhsim
from timing import spread
from zhsim.pipelines.threshold import best_threshold

LAYERS, ROUNDS, PAIRS = 3, 3, 320
SECONDS, TRIAL_PAIRS, DEV_PAIRS = 40, 384, 2000
BATCH = 64  # the default for so many pairs
MEMORY_PAIRS, LONG_PAIRS = 512, 64


def seconds(run) -> float:
    with redirect_stdout(sys.stderr):
        began = time.perf_counter()
        run()
        return time.perf_counter() - began


def same_model(data: Path, scratch: Path) -> None:
    """Loading, tokenizing, and zhsim's calibration and saving, all count."""
    train, dev = lcqmc(data, "train").sample(PAIRS), lcqmc(data, "dev").sample(20)
    start = zhsim.from_backbone("eramm", scratch / "start", layers=LAYERS)

    def stock(**arguments: object) -> None:
        cross_encoders.train(AutoModel.from_pretrained(start), AutoTokenizer.from_pretrained(start), train, **arguments)

    def ours(**arguments: object) -> None:
        zhsim.train(start, train.rows, tempfile.mkdtemp(dir=scratch), dev=dev.rows, epochs=1, **arguments)

    runs = {
        "Stock Trainer, defaults": stock,
        "Stock Trainer, batches of 32 by length, bf16": partial(stock, **cross_encoders.TUNED),
        "zhsim train": ours,
    }
    rates = np.array([[PAIRS / seconds(run) for run in runs.values()] for _ in range(ROUNDS)]).T.tolist()
    print("| Run | Pairs/s | Ratio |")
    for name, values in zip(runs, rates, strict=True):
        print(
            f"| {name} | {spread(values)} | {statistics.median(values) / statistics.median(rates[0]):.2f} |", flush=True
        )


def equal_time(data: Path, scratch: Path) -> None:
    """A short trial gives each run's pace, and so its count of pairs. Start-up and scoring are left out."""
    train, dev = bq(data, "train"), bq(data, "dev").sample(DEV_PAIRS)

    def peer(pairs: int, **arguments: object):
        model, tokenizer = cross_encoders.untrained(LAYERS)
        model.get_input_embeddings().requires_grad_(not arguments)
        cross_encoders.train(model, tokenizer, train.sample(pairs), **arguments)
        return lambda: cross_encoders.torch_scores(model, tokenizer, dev.pairs)

    def ours(pairs: int):
        output = tempfile.mkdtemp(dir=scratch)
        zhsim.train("eramm", train.rows, output, dev=dev.rows[:20], layers=LAYERS, max_steps=pairs // BATCH)
        return lambda: [result["score"] for result in zhsim.load(output)(dev.pairs)]

    runs = {
        "Cross-encoder, stock Trainer's defaults": peer,
        "Cross-encoder, batches of 32 by length, bf16": partial(peer, **cross_encoders.TUNED),
        "zhsim train": ours,
    }
    print("| Run | Seconds | Pairs | Pairs/s | Dev accuracy at the best threshold |")
    for name, run in runs.items():
        trial, _ = stepping_seconds(partial(run, TRIAL_PAIRS))
        pairs = round(SECONDS / trial * TRIAL_PAIRS / BATCH) * BATCH
        spent, score = stepping_seconds(partial(run, pairs))
        scores = np.array(score())
        accuracy = np.mean((scores >= best_threshold(scores, dev.is_similar)) == dev.is_similar)
        print(f"| {name} | {spent:.0f} | {pairs:,} | {pairs / spent:.0f} | {accuracy:.1%} |", flush=True)


def stepping_seconds(run) -> tuple[float, object]:
    """The time that a run spends in its steps, and its result."""
    steps: list[float] = []
    with redirect_stdout(sys.stderr), register_optimizer_step_post_hook(lambda *_: steps.append(time.perf_counter())):
        result = run()
    return (steps[-1] - steps[0]) * len(steps) / (len(steps) - 1), result


def memory(data: Path, scratch: Path) -> None:
    """`zhsim train eramm`, with all 12 layers. It reads all of LCQMC, and its few steps end with the longest pairs."""
    rows, dev = lcqmc(data, "train").rows, lcqmc(data, "dev").sample(DEV_PAIRS // 20).rows
    rows[MEMORY_PAIRS - LONG_PAIRS : MEMORY_PAIRS] = heapq.nlargest(LONG_PAIRS, rows, lambda row: len(row[0] + row[1]))
    flags = ["--train-sampling-strategy", "sequential", "--max-steps", MEMORY_PAIRS // BATCH]
    for name, pairs in {"train": rows, "dev": dev}.items():
        (scratch / f"{name}.jsonl").write_text("\n".join(map(json.dumps, pairs)))
        flags += [f"--{name}", scratch / f"{name}.jsonl"]
    cells = time_zhsim("train", "eramm", "--output", scratch / "model", *flags)
    print(f"| Seconds | Peak MB | Processor seconds |\n| {cells} | {sum(os.times()[2:4]):.0f} |")


SECTIONS = {"memory": memory, "lcqmc": same_model, "bq": equal_time}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", default=SECTIONS)
    args = parser.parse_args()
    for section in args.sections:
        with tempfile.TemporaryDirectory() as folder:
            SECTIONS[section](args.data, Path(folder))
