"""Trains and exports the models that speed.py and retrieval.py use. A killed run goes on where it stopped.

python benchmarks/speed_models.py DATA MODELS [NAME ...] [--quick]

A model's time does not depend on its weights, so --quick leaves each untrained, for speed.py's timings alone.
"""

import argparse
import time
from pathlib import Path

import zhsim
from cross_encoders import export_cross_encoder, save_untrained
from data import bq, lcqmc
from zhsim.convert.checkpoint import build
from zhsim.training.narrowing import narrow_model

DEV_PAIRS, STUDENT_PAIRS = 4000, 30_000
ERAMMS = {"lcqmc": (12, 768), "bq": (12, 768), "student": (3, 768), "small-student": (2, 768)}
ERAMMS |= {"narrow": (2, 128), "narrow-student": (2, 64)}
CROSS_ENCODERS = {"cross-encoder": (12, 768), "shallow-cross-encoder": (2, 768), "narrow-cross-encoder": (2, 128)}
MODELS = [*ERAMMS, *CROSS_ENCODERS]
NAMES = [*MODELS, "lcqmc-fp32", *(f"{name}-int8" for name in [*MODELS, "default"])]


def save_untrained_eramm(folder: Path, layers: int, width: int) -> None:
    model, tokenizer, _ = build("eramm", None, layers, None, 0, {"head_trained": True})
    if width < model.config.text_config.hidden_size:
        model = narrow_model(model, layers, width, 0)
    for part in (tokenizer, model):
        part.save_pretrained(folder)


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
    if is_quick:
        return save_untrained_eramm(output, *ERAMMS[name])
    train, dev = read(data, "train"), read(data, "dev")
    if not name.startswith("narrow"):
        dev = dev.sample(DEV_PAIRS)
    common = {"dev": dev.rows, "epochs": 1, "resume": True}
    if name == "lcqmc":
        return zhsim.train("eramm", train.sample(20_000).rows, output, **common)
    if name == "bq":
        return zhsim.train("eramm", train.rows, output, max_steps=450, **common)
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
