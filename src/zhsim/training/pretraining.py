"""Goes on with a backbone's pretraining, on the user's own text."""

import os
import random
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, cast

import torch
from transformers import AutoModelForMaskedLM, PreTrainedModel, Trainer

from ..configuration.saving import save_atomically
from ..convert.architectures import CHINESE_BERT
from ..convert.backbone import load_backbone, max_segment_tokens
from ..convert.tokenizer import character_table
from ..io.digests import digest
from ..io.tables.reader import read_texts
from ..io.tables.sources import Source
from ..modeling.normalization import Normalizer
from ..runtime.extras import require_extra
from .recipe import common_arguments
from .run import TrainingRun
from .trainer import SaveCallback, train_or_restore
from .whole_words import Passage, WholeWordCollator, split_passages

_PASSAGE_TOKENS = 128
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.05, 500
_DEFAULTS = {"per_device_train_batch_size": 32, "learning_rate": 5e-5, "num_train_epochs": 1, "eval_strategy": "no"}


def pretrain(
    texts: Source,
    output: str | os.PathLike,
    *,
    backbone: str | os.PathLike | None = None,
    layers: int | None = None,
    epochs: float | None = None,
    resume: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train a backbone to fill in whole words of `texts`, and save it for `backbone=` in `train` and `from_backbone`.

    Returns the count of training `passages`, and `loss_before` and `loss_after` on held-out ones.

    Args:
        texts: Any source that `read_texts` takes.
        backbone: An encoder that has its masked language head. The default is bert-base-chinese.

    The other arguments are those of `train`.
    """
    require_extra("pretrain", "Pretraining")
    run = TrainingRun(Path(output), epochs, resume, **options)
    normalized = list(dict.fromkeys(map(Normalizer(character_table()), read_texts(texts, **run.reading)["text"])))
    name = os.fspath(CHINESE_BERT if backbone is None else backbone)
    model, tokenizer = load_backbone(name, layers, AutoModelForMaskedLM)
    passages = list(
        split_passages(
            normalized, tokenizer, min(_PASSAGE_TOKENS, max_segment_tokens(cast(PreTrainedModel, model.base_model)))
        )
    )
    if len(passages) < 2:
        raise ValueError(f"Pretraining needs 2 passages or more, and these texts make {len(passages)}.")
    random.Random(run.seed).shuffle(passages)
    held = max(1, min(round(_HELD_OUT_SHARE * len(passages)), _MAX_HELD_OUT))
    run.configure(common_arguments(model.config.hidden_size, run.given) | _DEFAULTS | run.given)
    if not run.open(model.config, {"backbone": name, "layers": layers}, digest([ascii(normalized)])):
        return {}

    rows: Any = passages[held:]
    collator = WholeWordCollator(tokenizer, lambda: run.seed + 1 + int(trainer.state.epoch or 0))
    trainer: Trainer = Trainer(model, run.arguments, collator, rows, callbacks=[SaveCallback()])
    unchanging = WholeWordCollator(tokenizer, lambda: run.seed)
    before = _loss(model, unchanging, passages[:held])
    with redirect_stdout(sys.stderr):
        train_or_restore(trainer, run.last_checkpoint())
    if not run.arguments.should_save:
        return {}
    metrics = {"passages": len(rows), "loss_before": before, "loss_after": _loss(model, unchanging, passages[:held])}
    save_atomically(output, lambda folder: [part.save_pretrained(folder) for part in (tokenizer, model)])
    run.close()
    return metrics


@torch.no_grad()
def _loss(model: PreTrainedModel, collator: WholeWordCollator, passages: list[Passage]) -> float:
    batches = (collator(passages[start : start + 8]) for start in range(0, len(passages), 8))
    losses = [model.eval()(**{name: x.to(model.device) for name, x in batch.items()}).loss for batch in batches]
    return torch.stack(losses).mean().item()
