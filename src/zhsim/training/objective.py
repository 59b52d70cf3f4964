"""A model with its training loss, which is what Trainer wraps for several processes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from ..configuration.configuration_base import SimilarityConfig
from ..modeling import losses
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_baseline import CharacterModel
from ..modeling.modeling_classifier import PairClassifier
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.segments import Segment, SegmentedText
from .batches import Batch
from .examples import Example, distinct_texts
from .paraphrase_groups import group_loss, paraphrase_groups
from .recipe import Recipe

# For each token of a batch's budget. On a CPU, that is 512 tokens of BERT-base at a time.
_HELD_COLUMNS, _MIN_COLUMNS = 2304, 512


def encode_pairs(encode: Callable, examples: Sequence[Example]) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The encodings of the first and of the second texts. A text that recurs is encoded once."""
    texts = distinct_texts(examples)
    by_text = dict(zip(map(id, texts), encode([text.segments for text in texts]), strict=True))
    return [by_text[id(e.first)] for e in examples], [by_text[id(e.second)] for e in examples]


class Objective[Model: SimilarityModel](nn.Module):
    def __init__(self, model: Model, recipe: Recipe, label_smoothing: float = 0) -> None:
        super().__init__()
        self.model, self.recipe, self.label_smoothing = model, recipe, label_smoothing

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        loss, outputs = self._pass(batch.examples)
        if self.recipe.r_drop:
            other_loss, other_outputs = self._pass(batch.examples)
            loss = (loss + other_loss) / 2 + self.recipe.r_drop * self._disagreement(outputs, other_outputs)
        return {"loss": loss * batch.weight}

    def scores(self, examples: Sequence[Example]) -> list[float]:
        """What the pipeline would give."""
        scores = self.model.match(*encode_pairs(self._encode, examples)).tolist()
        return [1.0 if len(example.key) == 1 else score for example, score in zip(examples, scores, strict=True)]

    def max_tokens(self) -> float:
        """The most whose activations are held at once. A loss that compares pairs needs all of a batch together."""
        return math.inf

    def _pass(self, examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and the logits or embeddings that it comes from."""
        raise NotImplementedError

    def _disagreement(self, outputs: torch.Tensor, other_outputs: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _encode(self, texts: list[SegmentedText]) -> list[torch.Tensor]:
        return self.model.encode(texts)

    def _labels(self, examples: list[Example]) -> torch.Tensor:
        labels = torch.tensor([float(example.label) for example in examples])
        return labels + self.label_smoothing * (0.5 - labels)

    # What Trainer needs of a model for label smoothing, activation checkpointing and NEFTune.

    @property
    def config(self) -> SimilarityConfig:
        return self.model.config

    def activation_checkpointing_enable(self, **options: Any) -> None:
        self.model.activation_checkpointing_enable(**options)

    def get_input_embeddings(self) -> nn.Module:
        return self.model.get_input_embeddings()


class ClassifierObjective(Objective[PairClassifier]):
    def __init__(
        self, model: PairClassifier, recipe: Recipe, label_smoothing: float = 0, examples: Sequence[Example] = ()
    ) -> None:
        super().__init__(model, recipe, label_smoothing)
        self._groups = paraphrase_groups(examples) if recipe.in_batch_weight else None

    def max_tokens(self) -> float:
        backbone = self.model.config.text_config
        layers = 0 if isinstance(self.model, CharacterModel) else backbone.num_hidden_layers
        columns = max(backbone.hidden_size * layers, _MIN_COLUMNS)  # the head has some too
        return self.model.default_budget().tokens * _HELD_COLUMNS / columns

    def _pass(self, examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        firsts, seconds = encode_pairs(self._encode, examples)
        logits = self.model.raw_logits(firsts, seconds)
        loss = losses.cross_entropy_loss(logits, self._labels(examples))
        if self._groups is not None:
            numbers = [example.first.number for example in examples] + [example.second.number for example in examples]
            states = dict(zip(numbers, firsts + seconds, strict=True))
            loss = loss + self.recipe.in_batch_weight * group_loss(list(states.values()), self._groups[list(states)])
        return loss, logits

    def _disagreement(self, outputs: torch.Tensor, other_outputs: torch.Tensor) -> torch.Tensor:
        return losses.r_drop_loss(outputs, other_outputs)


class EmbeddingObjective(Objective[HierBertForLongTextSimilarity]):
    """`sentence_vectors`, once set, stand in for a frozen sentence encoder."""

    def __init__(
        self, model: HierBertForLongTextSimilarity, recipe: Recipe, label_smoothing: float, examples: list[Example]
    ) -> None:
        super().__init__(model, recipe, label_smoothing)
        self.sentence_vectors: dict[Segment, torch.Tensor] | None = None
        self._similar = {e.key for e in examples if e.label >= 0.5} if recipe.loss == "in-batch" else set()

    def _pass(self, examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        (firsts, seconds), labels = encode_pairs(self._encode, examples), self._labels(examples)
        if self.recipe.loss == "contrastive":
            margin = self.model.config.contrastive_margin
            loss = losses.contrastive_loss(self.model.similarities(firsts, seconds), labels, margin)
        elif self.recipe.loss == "cosent":
            loss = losses.cosent_loss(self.model.similarities(firsts, seconds), labels)
        else:
            with torch.autocast(self.model.device.type, enabled=False):
                all_cosines = self.model.all_similarities(firsts, seconds)
            loss = losses.in_batch_loss(all_cosines, labels, self._related(examples))
        return loss, self.model.embed(firsts + seconds)

    def _disagreement(self, outputs: torch.Tensor, other_outputs: torch.Tensor) -> torch.Tensor:
        return (1 - (outputs * other_outputs).sum(-1)).mean()

    def _encode(self, texts: list[SegmentedText]) -> list[torch.Tensor]:
        if self.sentence_vectors is None:
            return self.model.encode(texts)
        return self.model.encode_documents(texts, self.sentence_vectors)

    def _related(self, examples: list[Example]) -> torch.Tensor:
        """For each first text, the second texts that equal it or that some training pair calls similar to it."""
        keys = [[frozenset((row.first.number, column.second.number)) for column in examples] for row in examples]
        related = [[len(key) == 1 or key in self._similar for key in row] for row in keys]
        return torch.tensor(related, device=self.model.device)
