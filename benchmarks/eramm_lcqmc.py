"""Trains a 3-layer ERAMM for one epoch on 10,000 LCQMC pairs, by examples/finetune.py, and scores the whole test set.

python benchmarks/eramm_lcqmc.py DATA OUT [--seed N]
"""

import argparse
import runpy
import time
from pathlib import Path

from datasets import Dataset
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import zhsim
from data import LabelledPairs, lcqmc

finetune = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "finetune.py"))["finetune"]


def as_dataset(labelled: LabelledPairs) -> Dataset:
    texts, text_pairs = zip(*labelled.pairs, strict=True)
    return Dataset.from_dict({"text": texts, "text_pair": text_pairs, "label": labelled.labels})


def main(data: Path, output: Path, seed: int) -> None:
    train = as_dataset(lcqmc(data, "train")).shuffle(seed).take(10_000)
    start = zhsim.from_backbone("eramm", output / "start", layers=3, seed=seed)
    began = time.perf_counter()
    finetune(start, train, as_dataset(lcqmc(data, "dev")), output / "trained", seed=seed)
    print(f"Training and fitting the threshold took {time.perf_counter() - began:.0f} s")

    pipe = zhsim.load(output / "trained")
    print("| Split | Accuracy | F1 | AUC | Accuracy at 0.5 |")
    for split in ("dev", "test"):
        labelled = lcqmc(data, split)
        results, labels = pipe(labelled.pairs), labelled.labels
        scores, similar = [r["score"] for r in results], [r["label"] == "similar" for r in results]
        accuracy, unfitted = accuracy_score(labels, similar), accuracy_score(labels, [s >= 0.5 for s in scores])
        f1, auc = f1_score(labels, similar), roc_auc_score(labels, scores)
        print(f"| {split} | {accuracy:.2%} | {f1:.2%} | {auc:.3f} | {unfitted:.2%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="a new folder for the checkpoints")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    main(args.data, args.output, args.seed)
