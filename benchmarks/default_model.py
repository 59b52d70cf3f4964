"""Quality of the default model. Chooses its two thresholds on dev pairs, and reports on test pairs.

python benchmarks/default_model.py DATA
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import zhsim
from data import bq, fudan, lcqmc, sohu

GROUPS = {"threshold": (lcqmc, bq), "document_threshold": (sohu, fudan)}
CANDIDATES = np.arange(101) / 100


def score(pipe, labelled) -> tuple[np.ndarray, np.ndarray]:
    """The pairs' scores, and whether the pipeline calls each one similar."""
    results = pipe(labelled.pairs)
    return np.array([r["score"] for r in results]), np.array([r["label"] == "similar" for r in results])


def main(data: Path) -> None:
    pipe = zhsim.load()
    print("| Set | Test AUC | Accuracy as shipped | Its own dev threshold | Accuracy at that |")
    notes = []
    for setting, readers in GROUPS.items():
        dev_curves = []
        for read in readers:
            dev, test = read(data, "dev"), read(data, "test")
            dev_scores, _ = score(pipe, dev)
            dev_curves.append(((dev_scores >= CANDIDATES[:, None]) == dev.labels).mean(1))
            own = CANDIDATES[dev_curves[-1].argmax()]
            scores, similar = score(pipe, test)
            shipped, fitted = np.mean(similar == test.labels), np.mean((scores >= own) == test.labels)
            auc = roc_auc_score(test.labels, scores)
            print(f"| {read.__name__} | {auc:.3f} | {shipped:.1%} | {own:.2f} | {fitted:.1%} |", flush=True)
        best = CANDIDATES[np.mean(dev_curves, 0).argmax()]
        notes.append(f"{setting}: best mean dev accuracy at {best:.2f}, shipped {getattr(pipe.model.config, setting)}")
    print(*notes, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
