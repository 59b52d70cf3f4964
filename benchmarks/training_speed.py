"""Times `zhsim.train` and the stock Trainer in turn, on the same 3-layer ERAMM and the same LCQMC pairs.

python benchmarks/training_speed.py DATA [--pairs 640] [--rounds 3]
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from datasets import Dataset
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments

import zhsim


def stock(start: Path, train: Dataset, dev: Dataset, output: str, **arguments: object) -> None:
    model, tokenizer = AutoModel.from_pretrained(start), AutoTokenizer.from_pretrained(start)
    rows = train.map(lambda batch: tokenizer(batch["text"], batch["text_pair"]), batched=True)
    settings = TrainingArguments(output, num_train_epochs=1, **arguments)
    Trainer(model, settings, train_dataset=rows, processing_class=tokenizer).train()


def ours(start: Path, train: Dataset, dev: Dataset, output: str, **arguments: object) -> None:
    zhsim.train(start, train, output, dev=dev, epochs=1, **arguments)


RUNS = {
    "Stock Trainer, defaults": stock,
    "Stock Trainer, batches of 32, bf16": partial(stock, per_device_train_batch_size=32, bf16=True, use_cpu=True),
    "zhsim train, fp32": partial(ours, bf16=False),
    "zhsim train, defaults": ours,
}


def main(data: Path, pairs: int, rounds: int) -> None:
    train = zhsim.read_pairs(data / "lcqmc" / "train.tsv").shuffle(0).take(pairs)
    dev = zhsim.read_pairs(data / "lcqmc" / "dev.tsv").take(20)
    speeds: dict[str, list[float]] = {name: [] for name in RUNS}
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        start = zhsim.from_backbone("eramm", Path(scratch, "start"), layers=3)
        for _ in range(rounds):
            for name, run in RUNS.items():
                with tempfile.TemporaryDirectory() as output:
                    began = time.perf_counter()
                    run(start, train, dev, output)
                    speeds[name].append(pairs / (time.perf_counter() - began))
    baseline = statistics.median(speeds["Stock Trainer, defaults"])
    print("| Run | Pairs/s | Range | Ratio |")
    for name, values in speeds.items():
        median = statistics.median(values)
        print(f"| {name} | {median:.1f} | {min(values):.1f} to {max(values):.1f} | {median / baseline:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, default=640)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    main(args.data, args.pairs, args.rounds)
