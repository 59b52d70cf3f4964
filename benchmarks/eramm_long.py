"""ERAMM on long input: all of each text, its opening, or its TextRank summary.

python benchmarks/eramm_long.py DATA OUT [--train-pairs 400] [--test-pairs 100]

One 3-layer model trains on excerpts from random places, which favours none of the three, and then reads Fudan test
pairs in each way. Only pairs under the token limit are used.
"""

import argparse
import random
import time
from pathlib import Path

import torch

import zhsim
from data import LabelledPairs, fudan
from zhsim.modeling.tokenization_zhsim import LONG_TEXT_MODES
from zhsim.quality.metrics import PairMetrics

EXCERPT_CHARACTERS = 500


def excerpts(labelled: LabelledPairs, count: int) -> list[tuple[str, str, float]]:
    generator = random.Random(0)

    def excerpt(text: str) -> str:
        text = " ".join(text.split())
        start = generator.randint(0, max(0, len(text) - EXCERPT_CHARACTERS))
        return text[start : start + EXCERPT_CHARACTERS]

    return [(excerpt(a), excerpt(b), label) for a, b, label in generator.sample(labelled.rows, count)]


def main(data: Path, output: Path, train_pairs: int, test_pairs: int) -> None:
    began = time.process_time()
    train, dev = excerpts(fudan(data, "train"), train_pairs), excerpts(fudan(data, "dev"), 60)
    zhsim.train("eramm", train, output, dev=dev, layers=3, epochs=1, per_device_train_batch_size=8, resume=True)
    print(f"Training took {(time.process_time() - began) / 60:.1f} processor minutes.")

    pipe = zhsim.load(output)
    model, tokenizer = pipe.model, pipe.tokenizer
    under_limit = fudan(data, "test").where(
        lambda text: len(tokenizer.tokenize(text, truncation=True)) < tokenizer.max_tokens
    )
    test = under_limit.sample(test_pairs)
    print("| Reads | AUC | 95% interval | Mean tokens in a text | Processor seconds for a pair |")
    for mode in reversed(LONG_TEXT_MODES):
        began = time.process_time()
        # Not through the pipeline, whose cache is too small to keep every document's states.
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            segmented = tokenizer.segment(list(map(tokenizer.normalize, test.texts)), long_text=mode)
            states = {text: model.encode([segments])[0] for text, segments in zip(test.texts, segmented, strict=True)}
            scores = [model.match([states[a]], [states[b]]).item() for a, b in test.pairs]
        seconds, tokens = (time.process_time() - began) / len(scores), sum(map(len, states.values())) / len(states)
        metrics = PairMetrics().compute(
            predictions=scores, decisions=[s >= 0.5 for s in scores], references=test.labels
        )
        low, high = metrics["intervals"]["auc"]
        print(
            f"| {mode} | {metrics['auc']:.3f} | {low:.3f} to {high:.3f} | {tokens:,.0f} | {seconds:.2f} |", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="a folder for the checkpoint")
    parser.add_argument("--train-pairs", type=int, default=400)
    parser.add_argument("--test-pairs", type=int, default=100)
    args = parser.parse_args()
    main(args.data, args.output, args.train_pairs, args.test_pairs)
