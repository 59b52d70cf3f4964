"""Trains a 3-layer ERAMM with zhsim's defaults, for one epoch on 10,000 random LCQMC pairs, and scores all of test.

python benchmarks/eramm_lcqmc.py DATA OUT [--seeds 0 1 2]
"""

import argparse
from pathlib import Path

import zhsim

_FIGURES = ("accuracy", "f1", "auc", "calibration_error")


def main(data: Path, output: Path, seeds: list[int]) -> None:
    train, dev, test = (zhsim.read_pairs(data / "lcqmc" / f"{split}.tsv") for split in ("train", "dev", "test"))
    print("| Seed | Split |", " | ".join(_FIGURES), "| accuracy's interval |")
    for seed in seeds:
        folder, sample = output / str(seed), train.shuffle(seed).take(10_000)
        on_dev = zhsim.train("eramm", sample, folder, dev=dev, layers=3, epochs=1, seed=seed)
        for split, metrics in {"dev": on_dev, "test": zhsim.evaluate(test, folder)}.items():
            values = " | ".join(f"{metrics[name]:.4f}" for name in _FIGURES)
            print(f"| {seed} | {split} | {values} | {metrics['intervals']['accuracy']} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="a new folder for the checkpoints")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="each draws its own 10,000 pairs")
    args = parser.parse_args()
    main(args.data, args.output, args.seeds)
