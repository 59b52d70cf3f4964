"""The papers' tables. A killed run goes on where it stopped.

python benchmarks/papers.py DATA OUT TABLE [--recipe cpu|epoch|full|paper] [--rows NAME ...]

TABLE is lcqmc or bq (Tables 2 and 3 of the ERAMM paper), ablations (its Table 4) or sentences (the HierBert paper's).
It may also be best, which is the most accurate ERAMM that has been trained on each data set.
"""

import argparse
import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch

import zhsim
from data import LabelledPairs, bq, lcqmc, stsb
from zhsim.quality.metrics import Predictions, measure, predict


@dataclass(frozen=True)
class Budget:
    pairs: int
    dev_pairs: int
    epochs: int
    layers: int | None
    preset: str | None
    in_batch_weight: float | None = None


RECIPES = {
    "cpu": Budget(10_000, 2000, 1, 3, None),
    "epoch": Budget(10**9, 10**9, 1, None, None),
    "full": Budget(10**9, 10**9, 3, None, None),
    "paper": Budget(10**9, 10**9, 3, None, "paper"),
}
BEST = {"lcqmc": Budget(10**9, 10**9, 1, 3, None, 0.3), "bq": Budget(10**9, 10**9, 2, None, None)}
READERS = {"lcqmc": lcqmc, "bq": bq}
MODELS = ("abcnn", "siamese-lstm", "esim", "bimpm", "cross-encoder", "eramm")
ABLATIONS = {
    "eramm": {},
    "no-fusion": {"use_fusion": False},
    "no-gate": {"use_gate": False},
    "neither": {"use_fusion": False, "use_gate": False},
}
SEEDS = (0, 1, 2)


def trained(
    folder: Path, name: str, budget: Budget, train: LabelledPairs, dev: LabelledPairs, seed: int = 0, **settings
) -> Path:
    if not (start := folder / "start").exists():
        zhsim.from_backbone(name, start, layers=budget.layers, preset=budget.preset, seed=seed, **settings)
    pairs, dev_pairs = train.sample(budget.pairs).rows, dev.sample(budget.dev_pairs).rows
    options = {"epochs": budget.epochs, "in_batch_weight": budget.in_batch_weight, "seed": seed, "resume": True}
    zhsim.train(start, pairs, folder / "model", dev=dev_pairs, **options)
    return folder / "model"


def by_argmax(predictions: Predictions, model) -> Predictions:
    """Calibration keeps the order of the scores, so the raw logits' argmax is a threshold too."""
    return replace(
        predictions, decisions=predictions.scores > model._calibrate(torch.zeros(1, 2)).softmax(-1)[0, 1].item()
    )


def classifier_row(folder: Path, name: str, read, data: Path, budget: Budget, **options) -> str:
    """Test accuracy and F1 at the fitted threshold, and by the plain argmax, as the papers probably have them."""
    if not (row := folder / "row.json").exists():
        began = time.process_time()
        pipe = zhsim.load(trained(folder, name, budget, read(data, "train"), read(data, "dev"), **options))
        minutes, test = (time.process_time() - began) / 60, read(data, "test")
        calibrated = predict(pipe, zhsim.read_pairs(test.rows))
        cells = [
            "{:.2%} ({:.1%} to {:.1%})".format(metrics[key], *metrics["intervals"][key])
            for metrics in map(measure, (calibrated, by_argmax(calibrated, pipe.model)))
            for key in ("accuracy", "f1")
        ]
        row.write_text(json.dumps([*cells, f"{minutes:.1f}"]))
    return " | ".join(json.loads(row.read_text()))


def main(data: Path, output: Path, table: str, budget: Budget, rows: list[str] | None) -> None:
    if table == "sentences":
        model = trained(output / table, "siamese-bert", budget, stsb(data, "train"), stsb(data, "dev"))
        for name, folder in {"Raw BERT": output / table / "start", "Siamese BERT": model}.items():
            metrics = zhsim.evaluate(stsb(data, "test").rows, folder)
            print(
                "| {} | {:.3f} ({:.3f} to {:.3f}) |".format(
                    name, metrics["spearman"], *metrics["intervals"]["spearman"]
                )
            )
        return
    print("| Model | Accuracy | F1 | Accuracy by argmax | F1 by argmax | Processor minutes to train |")
    if table == "ablations":
        for name, seed in ((name, seed) for seed in SEEDS for name in rows or ABLATIONS):
            folder = output / "lcqmc" / (f"{name}-{seed}" if seed else name)
            cells = classifier_row(folder, "eramm", lcqmc, data, budget, seed=seed, **ABLATIONS[name])
            print(f"| {name}, seed {seed} | {cells} |", flush=True)
        return
    if table == "best":
        for name in rows or BEST:
            cells = classifier_row(output / table / name, "eramm", READERS[name], data, BEST[name], seed=42)
            print(f"| {name} | {cells} |", flush=True)
        return
    for name in rows or MODELS:
        print(f"| {name} | {classifier_row(output / table / name, name, READERS[table], data, budget)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="a folder for the checkpoints")
    parser.add_argument("table", choices=[*READERS, "ablations", "sentences", "best"])
    parser.add_argument("--recipe", default="cpu", choices=RECIPES)
    parser.add_argument("--rows", nargs="+")
    args = parser.parse_args()
    main(args.data, args.output / args.recipe, args.table, RECIPES[args.recipe], args.rows)
