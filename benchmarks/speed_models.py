"""Trains and exports the models that speed.py and retrieval.py use. A killed run goes on where it stopped.

python benchmarks/speed_models.py DATA MODELS [NAME ...] [--quick]

A model's time does not depend on its weights, so --quick trains each on a few pairs, for speed.py's timings alone.
"""

import argparse
import time
from pathlib import Path

import zhsim
from cross_encoders import export_cross_encoder, save_untrained
from data import bq, lcqmc

DEV_PAIRS, STUDENT_PAIRS, QUICK_PAIRS = 4000, 30_000, 1000
CROSS_ENCODERS = {"cross-encoder": (12, 768), "shallow-cross-encoder": (2, 768), "narrow-cross-encoder": (2, 128)}
MODELS = ["lcqmc", "bq", "student", "small-student", "narrow", "narrow-student", *CROSS_ENCODERS]
NAMES = [*MODELS, "lcqmc-fp32", *(f"{name}-int8" for name in [*MODELS, "default"])]


def make(name: str, data: Path, models: Path, is_quick: bool) -> object:
    read, output = bq if name == "bq" else lcqmc, models / name
    source, _, precision = name.rpartition("-")
    if precision in ("fp32", "int8"):
        if output.exists():
            return None
        if source in CROSS_ENCODERS:
            return export_cross_encoder(models / source, output)
        return zhsim.export(None if source == "default" else models / source, output, int8=precision == "int8")
    if name in CROSS_ENCODERS:
        return save_untrained(output, *CROSS_ENCODERS[name])
    train, dev = read(data, "train"), read(data, "dev")
    if not name.startswith("narrow"):
        dev = dev.sample(DEV_PAIRS)
    if is_quick:
        train, dev = train.sample(QUICK_PAIRS), dev.sample(QUICK_PAIRS // 4)
    common = {"dev": dev.rows, "epochs": 1, "resume": True}
    if name == "lcqmc":
        return zhsim.train("eramm", train.sample(20_000).rows, output, **common)
    if name == "bq":
        return zhsim.train("eramm", train.rows, output, max_steps=-1 if is_quick else 450, **common)
    if name == "narrow":
        return zhsim.train("eramm", train.rows, output, width=128, **common | {"epochs": 2})
    if name == "narrow-student":
        return zhsim.distill(models / "narrow", train.rows, output, width=64, **common)
    teacher, layers = {"student": ("lcqmc", 3), "small-student": ("student", 2)}[name]
    return zhsim.distill(models / teacher, train.sample(STUDENT_PAIRS).rows, output, layers=layers, **common)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, help="a folder for the models")
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    for name in args.names:
        began = time.process_time()
        metrics = make(name, args.data, args.models, args.quick)
        print(f"{name}: {(time.process_time() - began) / 60:.1f} processor minutes. {metrics}", flush=True)
