"""A model with its training loss, which is what Trainer wraps for several processes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from ..modeling import losses
from ..modeling.modeling_hierbert import cosines
from ..modeling.segments import Segment
from .batches import Batch
from .examples import Example, distinct_texts
from .recipe import Recipe


def encode_pairs(encode: Callable, examples: Sequence[Example]) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The encodings of the first and of the second texts. A text that recurs is encoded once."""
    texts = distinct_texts(examples)
    by_text = dict(zip(map(id, texts), encode([text.segments for text in texts]), strict=True))
    return [by_text[id(e.first)] for e in examples], [by_text[id(e.second)] for e in examples]


class Objective(nn.Module):
    """`sentence_vectors`, once set, stand in for a frozen sentence encoder."""

    def __init__(self, model: Any, recipe: Recipe, examples: list[Example], label_smoothing: float) -> None:
        super().__init__()
        self.model, self.recipe, self.label_smoothing = model, recipe, label_smoothing
        self.sentence_vectors: dict[Segment, torch.Tensor] | None = None
        self._similar = {e.key for e in examples if e.label >= 0.5} if recipe.loss == "in-batch" else set()

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        loss, outputs = self._pass(batch.examples)
        if self.recipe.r_drop:
            other_loss, other_outputs = self._pass(batch.examples)
            if self.model.reads_sentences:
                disagreement = (1 - cosines(outputs, other_outputs)).mean()
            else:
                disagreement = losses.r_drop_loss(outputs, other_outputs)
            loss = (loss + other_loss) / 2 + self.recipe.r_drop * disagreement
        return {"loss": loss * batch.weight}

    def scores(self, examples: Sequence[Example]) -> list[float]:
        """What the pipeline would give."""
        scores = self.model.match(*self._encode(examples)).tolist()
        return [1.0 if len(example.key) == 1 else score for example, score in zip(examples, scores, strict=True)]

    def _pass(self, examples: list[Example]) -> tuple[torch.Tensor, Any]:
        """The loss, and the logits or vectors that it comes from."""
        firsts, seconds = self._encode(examples)
        labels = torch.tensor([float(example.label) for example in examples])
        labels = labels + self.label_smoothing * (0.5 - labels)
        if self.recipe.loss == "cross-entropy":
            logits = self.model.raw_logits(firsts, seconds)
            return losses.cross_entropy_loss(logits, labels), logits
        if self.recipe.loss == "contrastive":
            loss = losses.contrastive_loss(cosines(firsts, seconds), labels, self.model.config.contrastive_margin)
        elif self.recipe.loss == "cosent":
            loss = losses.cosent_loss(cosines(firsts, seconds), labels)
        else:
            with torch.autocast(self.model.device.type, enabled=False):
                all_cosines = torch.stack(firsts) @ torch.stack(seconds).T
            loss = losses.in_batch_loss(all_cosines, labels, self._related(examples))
        return loss, firsts + seconds

    def _encode(self, examples: Sequence[Example]) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        if self.sentence_vectors is None:
            return encode_pairs(self.model.encode, examples)
        return encode_pairs(lambda texts: self.model.encode_documents(texts, self.sentence_vectors), examples)

    def _related(self, examples: list[Example]) -> torch.Tensor:
        """For each first text, the second texts that equal it or that some training pair calls similar to it."""
        keys = [[frozenset((row.first.number, column.second.number)) for column in examples] for row in examples]
        related = [[len(key) == 1 or key in self._similar for key in row] for row in keys]
        return torch.tensor(related, device=self.model.device)

    # What Trainer needs of a model for label smoothing, activation checkpointing and NEFTune.

    @property
    def config(self) -> Any:
        return self.model.config

    def activation_checkpointing_enable(self, **options: Any) -> None:
        self.model.activation_checkpointing_enable(**options)

    def get_input_embeddings(self) -> nn.Module:
        return self.model.get_input_embeddings()
