"""From normalised texts to encodings, with no text or sentence read twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..modeling.batching import BatchBudget
from ..modeling.segments import Segment, SegmentedText
from .encoding_cache import EncodingCache


@dataclass(frozen=True)
class CachedEncoder:
    model: Any
    tokenizer: Any
    cache: EncodingCache
    budget: BatchBudget

    @torch.no_grad()
    def texts(
        self, normalized: Sequence[str], max_length: int | None = None, long_text: str | None = None
    ) -> list[torch.Tensor]:
        """What `model.encode` gives."""

        def encode(keys: list[tuple]) -> list[torch.Tensor]:
            texts = self.tokenizer.segment([text for text, *_ in keys], max_length, long_text=long_text)
            if not self.model.reads_sentences:
                self.cache.depend_on(texts)
                return self.model.encode(texts, self.budget)
            return self.model.encode_documents(texts, self.sentences(texts), self.budget)

        long_text = long_text or self.tokenizer.long_text
        return self.cache.get([(text, max_length, long_text) for text in normalized], encode)

    @torch.no_grad()
    def sentences(self, texts: Sequence[SegmentedText]) -> dict[Segment, torch.Tensor]:
        """What HierBert's `encode_sentences` gives, so that an edited document costs only its new sentences."""

        def encode(new: list[Segment]) -> list[torch.Tensor]:
            self.cache.depend_on([new])
            vectors = self.model.encode_sentences([[sentence] for sentence in new], self.budget)
            return [vectors[sentence] for sentence in new]

        sentences = [sentence for text in texts for sentence in text[: self.model.config.max_sentences]]
        return dict(zip(sentences, self.cache.get(sentences, encode), strict=True))
