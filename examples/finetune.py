"""Fine-tune ERAMM or HierBert with the stock Trainer, then fit its threshold. zhsim need not be installed.

    zhsim init eramm start --layers 3
    python examples/finetune.py start train.tsv dev.tsv trained

The files are UTF-8 and tab-separated, under the header `text_a text_b label`. A label is 1 for similar, or else 0.
"""

import argparse
import csv
import tempfile
from pathlib import Path

import torch
from datasets import Dataset
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments, pipeline


def read_pairs(path: Path) -> Dataset:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if any(row)]
    except UnicodeDecodeError:
        raise SystemExit(f"{path} is not UTF-8. Save it again as UTF-8.") from None
    if len(rows) < 2 or rows[0] != ["text_a", "text_b", "label"]:
        raise SystemExit(f"{path} must have the tab-separated header `text_a text_b label`, and pairs below it.")
    for number, row in enumerate(rows[1:], 1):
        if len(row) != 3 or row[2] not in ("0", "1"):
            raise SystemExit(f"{path}, pair {number}: expected two texts and a label of 0 or 1, but it is {row}")
    return Dataset.from_list([{"text": a, "text_pair": b, "label": int(label)} for a, b, label in rows[1:]])


def finetune(
    checkpoint: Path, train: Dataset, dev: Dataset, output: Path, epochs: float = 1, batch_size: int = 32, seed: int = 0
) -> None:
    if output.exists():
        raise SystemExit(f"{output} already exists. Choose a new folder.")
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    model = AutoModel.from_pretrained(checkpoint, trust_remote_code=True)
    train = train.map(lambda rows: tokenizer(rows["text"], rows["text_pair"]), batched=True)

    # Updating the word embeddings is slow and gains little. The new layers need a higher rate than the backbone.
    model.get_input_embeddings().requires_grad_(False)
    new_layers = [weight for name, weight in model.named_parameters() if not name.startswith("backbone.")]
    new_rate = 1e-3 if model.config.model_type == "eramm" else 5e-5
    groups = [{"params": model.backbone.parameters(), "lr": 5e-5}, {"params": new_layers, "lr": new_rate}]

    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch,
            num_train_epochs=epochs,
            per_device_train_batch_size=batch_size,
            warmup_steps=0.1,
            save_strategy="no",
            seed=seed,
        )
        optimizers = (torch.optim.AdamW(groups, fused=True), None)
        trainer = Trainer(model, arguments, train_dataset=train, processing_class=tokenizer, optimizers=optimizers)
        trainer.train()
        trainer.save_model(output)

    pipe = pipeline("text-similarity", model=str(output), trust_remote_code=True)
    print(f"Threshold: {pipe.fit_threshold(dev, dev['label']):.3f}")
    pipe.model.config.save_pretrained(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("checkpoint", "train", "dev", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--epochs", type=float, default=1)
    parser.add_argument("--batch-size", type=int, default=32, help="pairs in a step; use 1 or 2 for long documents")
    args = parser.parse_args()
    finetune(args.checkpoint, read_pairs(args.train), read_pairs(args.dev), args.output, args.epochs, args.batch_size)
