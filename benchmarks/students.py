"""Distills ERAMMs and cross-encoders from one teacher, on all of LCQMC. A killed run goes on where it stopped.

python benchmarks/students.py DATA TEACHER MODELS NAME ... [--epochs E]

A NAME is a family, a depth and a width, such as eramm-2x64 or cross-encoder-2x128. Both families start from the
teacher's encoder, and have the same pairs, edits, batches and learning rate.
"""

import argparse
import time
from pathlib import Path

import zhsim
from data import lcqmc
from zhsim.configuration.configuration_baselines import CrossEncoderConfig
from zhsim.modeling.modeling_cross_encoder import CrossEncoderForSequencePairClassification

RECIPE = {"per_device_train_batch_size": 256, "resume": True}
NARROW_RATE, MAX_NARROW_WIDTH = 1e-3, 256


def as_cross_encoder(teacher: Path, folder: Path) -> Path:
    if not folder.exists():
        pipe = zhsim.load(teacher, device="cpu")
        model = CrossEncoderForSequencePairClassification(CrossEncoderConfig(text_config=pipe.model.config.text_config))
        model.start_from(pipe.model.backbone)
        for part in (pipe.tokenizer, model):
            part.save_pretrained(folder)
    return folder


def main(data: Path, teacher: Path, models: Path, names: list[str], epochs: float | None) -> None:
    train, dev, test = (lcqmc(data, split).rows for split in ("train", "dev", "test"))
    print("| Student | Processor minutes | Dev accuracy | Test accuracy |")
    for name in names:
        family, _, size = name.rpartition("-")
        layers, width = map(int, size.split("x"))
        options = RECIPE | {"layers": layers, "width": width, "dev": dev, "epochs": epochs}
        if width <= MAX_NARROW_WIDTH:
            options["learning_rate"] = NARROW_RATE
        if family == "cross-encoder":
            options["student"] = as_cross_encoder(teacher, models / f"{teacher.name}-as-cross-encoder")
        began = time.process_time()
        zhsim.distill(teacher, train, models / name, **options)
        minutes = (time.process_time() - began) / 60
        accuracies = " | ".join(f"{zhsim.evaluate(rows, models / name)['accuracy']:.2%}" for rows in (dev, test))
        print(f"| {name} | {minutes:.1f} | {accuracies} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("teacher", type=Path)
    parser.add_argument("models", type=Path, help="a folder for the students")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--epochs", type=float)
    args = parser.parse_args()
    main(args.data, args.teacher, args.models, args.names, args.epochs)
