"""The base classes of the models that the ERAMM paper compares with."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import nn
from transformers import PreTrainedModel, initialization

from ..configuration.configuration_baselines import CharacterModelConfig
from .batching import BatchBudget, join_ids
from .interface import SegmentCache
from .layers import principal_axes
from .modeling_classifier import Pair, PairClassifier
from .segments import SegmentedText


class Baseline(PairClassifier):
    """A text's encoding is its token ids: all of the work is done on the pair."""

    texts_in_a_window = 1

    @classmethod
    def tokenizer_settings(cls, segment_tokens: int) -> dict[str, int]:
        """A baseline reads no more than one window."""
        return super().tokenizer_settings(segment_tokens) | {"max_tokens": segment_tokens // cls.texts_in_a_window - 2}

    def encode(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> list[torch.Tensor]:
        return [join_ids(text) for text in texts]

    def check_has_states(self, purpose: str) -> None:
        raise ValueError(
            f"{purpose} needs an ERAMM or a HierBert. {self.config.title} is a baseline, which only scores."
        )

    def _in_reading_order(self, pairs: list[Pair]) -> list[Pair]:
        # A pair is always read in one order, so the score is symmetric although the layers are not.
        return [(b, a) if (len(a), a.tolist()) < (len(b), b.tolist()) else (a, b) for a, b in pairs]


class CharacterModel(Baseline):
    """Its backbone is a table of embeddings, which trains with the head."""

    config: CharacterModelConfig
    backbone: nn.Embedding
    head_class: ClassVar[type[nn.Module]]

    def __init__(self, config: CharacterModelConfig) -> None:
        super().__init__(config)
        self.head = self.head_class(config)
        self.post_init()

    def _new_backbone(self) -> nn.Embedding:
        return nn.Embedding(self.config.text_config.vocab_size, self.config.embedding_size)

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone

    @torch.no_grad()
    def start_from(self, encoder: PreTrainedModel) -> None:
        """The embeddings start as the principal components of the encoder's."""
        known: torch.Tensor = encoder.get_input_embeddings().get_parameter("weight")
        components = (known - known.mean(0)) @ principal_axes(known, self.config.embedding_size)
        self.backbone.weight[:, : components.shape[1]] = components / components.std()

    def _classify(self, pairs: list[Pair]) -> torch.Tensor:
        ids = [text for pair in pairs for text in pair]
        with torch.autocast(self.device.type, enabled=False):
            embedded = self.backbone(torch.cat(ids).to(self.device)).to(next(self.head.parameters()).dtype)
            texts = embedded.split(list(map(len, ids)))
            return super()._classify(list(zip(texts[::2], texts[1::2], strict=True)))

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        # BERT's small weights would leave these layers, which have no residuals, nearly silent.
        if isinstance(module, nn.Linear | nn.Conv1d):
            initialization.xavier_uniform_(module.weight)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        else:
            super()._init_weights(module)


def two_layer_classifier(size: int, config: CharacterModelConfig) -> nn.Module:
    hidden = 2 * config.layer_size
    return nn.Sequential(
        nn.Dropout(config.head_dropout),
        nn.Linear(size, hidden),
        nn.Tanh(),
        nn.Dropout(config.head_dropout),
        nn.Linear(hidden, 2),
    )
