"""The HierBert paper's comparison: a 3-layer BERT cross-encoder, cut at 512 tokens, trained on the Fudan pairs.

python benchmarks/fudan_cross_encoder.py DATA STATE [--minutes 90]

The budget is processor time on one thread. The run is kept in the file STATE, and goes on from there after a kill.
"""

import argparse
import random
import time
from pathlib import Path

import torch

from cross_encoders import untrained
from data import fudan
from metrics import accuracy_and_auc
from zhsim.io.outputs import atomic_file

BATCH_PAIRS, PEAK_RATE, WARM_UP = 16, 1e-4, 0.1


def main(data: Path, state_file: Path, minutes: float) -> None:
    torch.set_num_threads(1)
    # Without dropout, attention takes the fused kernel, and the budget goes further.
    model, tokenizer = untrained(3, attention_probs_dropout_prob=0.0)
    model.get_input_embeddings().requires_grad_(False)
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], fused=True)

    def logits(pairs: list[tuple[str, str]]) -> torch.Tensor:
        openings = [(first[:2000], second[:2000]) for first, second in pairs]
        inputs = tokenizer(openings, truncation=True, max_length=512, padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16):
            return model(**inputs).logits.float()

    train, seen, spent = fudan(data, "train"), 0, 0.0
    if state_file.exists():
        weights, moments, seen, spent = torch.load(state_file, weights_only=True)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    model.train()
    while spent < 1:
        began = time.process_time()
        epoch, start = divmod(seen, len(train.pairs))
        generator = random.Random(epoch)
        rows = generator.sample(range(len(train.pairs)), len(train.pairs))[start : start + BATCH_PAIRS]
        pairs = [train.pairs[row][:: 1 if (row + epoch) % 2 else -1] for row in rows]  # in either order
        optimizer.param_groups[0]["lr"] = PEAK_RATE * min(spent / WARM_UP, (1 - spent) / (1 - WARM_UP))
        loss = torch.nn.functional.cross_entropy(logits(pairs), torch.tensor([train.labels[row] for row in rows]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        seen, spent = seen + len(rows), spent + (time.process_time() - began) / (60 * minutes)
        if seen % (20 * BATCH_PAIRS) == 0 or spent >= 1:
            print(f"{seen:,} pairs, {spent:.0%} of the budget, loss {loss.item():.3f}", flush=True)
            with atomic_file(state_file) as staged:
                torch.save((model.state_dict(), optimizer.state_dict(), seen, spent), staged)

    @torch.no_grad()
    def scores(pairs: list[tuple[str, str]]) -> list[float]:
        return torch.cat(
            [logits(pairs[start : start + 4]).softmax(-1)[:, 1] for start in range(0, len(pairs), 4)]
        ).tolist()

    model.eval()
    dev, test = fudan(data, "dev"), fudan(data, "test")
    print(f"| Cross-encoder, {seen:,} pairs | {accuracy_and_auc(dev, scores(dev.pairs), test, scores(test.pairs))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("state", type=Path)
    parser.add_argument("--minutes", type=float, default=90)
    args = parser.parse_args()
    main(args.data, args.state, args.minutes)
