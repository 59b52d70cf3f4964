"""The config of HierBert, the model for documents."""

import json
from dataclasses import field
from pathlib import Path
from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict

from .checkpoint_files import without_idle_settings
from .configuration_base import SimilarityConfig

# What makes `SentenceTransformer` call the whole model, uncut, and not pool its backbone.
_SENTENCE_TRANSFORMERS_FILES = {
    "modules.json": [
        {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"}
    ],
    "sentence_bert_config.json": {
        "modality_config": {"text": {"method": "forward", "method_output_name": "embeddings"}},
        "module_output_name": "sentence_embedding",
        "processing_kwargs": {"text": {"truncation": False}},
    },
}


@strict
class HierBertConfig(SimilarityConfig):
    """Settings of `HierBertForLongTextSimilarity`, beside those of `SimilarityConfig`.

    From tokens to a sentence:
        sentence_pooling: By sentence-transformers' names: "mean", "cls", "max", "mean_sqrt_len_tokens",
            "weightedmean" or "lasttoken". Several are concatenated.
        sentence_projections: Linear layers after the pooling, each as `{"size": int, "bias": bool, "tanh": bool}`.
        normalize_sentences: Scale each sentence embedding to length 1.

    The Transformer over sentences:
        use_document_encoder: Run it. It is off in stage one of training.
        document_layers, document_heads, document_dropout: Its sizes.
        document_window: It reads this many sentences at a time, so that its cost is linear in length.
        learn_position_scale: Multiply the positions by a learned factor that starts at 0. The paper adds them whole.

    The mean over sentences:
        max_sentences: Read only this many. The paper has 80; the default reads them all.
        weigh_by_length: Weigh each by its tokens, so that a greeting counts for little. The paper has no weights.
        lead_weight, lead_tokens: The first sentence's extra weight, as titles and leads name the subject, and the
            count of tokens in which that falls by a factor of e.

    What a long text's embedding gains beyond the paper:
        remove_common_direction: Remove the direction that all texts share.
        lexical_size, lexical_share: The columns of a hashed TF-IDF part, or 0 for none, and its share of the cosine.
        topic_count, topic_weight: The columns of a part that training adds when its labels sort the documents into
            topics, and its length for a text whose topic is certain.
        short_tokens, long_tokens: These grow evenly, from nothing at the first length to full at the second: two
            questions that share their words often differ in meaning.

    The loss and the label:
        contrastive_margin: The cosine distance past which a pair labelled 0 has no loss.
        document_threshold: When set, replaces `threshold` for a pair with a document in it. A mean of many sentences
            gives lower cosines than one sentence does, so no single threshold suits both.
        document_characters: A text this long or longer, after normalisation, is a document.
        question_characters: When set, the threshold moves evenly from the first to the second, from this length on.
    """

    model_type = "hierbert"
    model_class_name: ClassVar[str] = "HierBertForLongTextSimilarity"
    title: ClassVar[str] = "HierBert"
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["embeddings", "pair_embeddings"]

    sentence_pooling: list[str] = field(default_factory=lambda: ["mean"])
    sentence_projections: list[dict] = field(default_factory=list)
    normalize_sentences: bool = False

    use_document_encoder: bool = True
    document_layers: int = 2
    document_heads: int = 4
    document_dropout: float | int = 0.1
    document_window: int = 512
    learn_position_scale: bool = True

    max_sentences: int | None = None
    weigh_by_length: bool = True
    lead_weight: float | int = 0.0
    lead_tokens: int = 96

    remove_common_direction: bool = False
    lexical_size: int = 0
    lexical_share: float | int = 0.65
    topic_count: int = 0
    topic_weight: float | int = 0.5
    short_tokens: int = 16
    long_tokens: int = 48

    contrastive_margin: float | int = 0.5
    document_threshold: float | int | None = None
    document_characters: int = 150
    question_characters: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**without_idle_settings(kwargs))

    @property
    def projection_dim(self) -> int:
        """The size of a text's vector, under the name that sentence-transformers looks for."""
        pooled = len(self.sentence_pooling) * self.text_config.hidden_size
        dense = self.sentence_projections[-1]["size"] if self.sentence_projections else pooled
        return dense + self.topic_count + self.lexical_size

    def threshold_for(self, characters: int) -> float:
        if self.document_threshold is None:
            return self.threshold
        if characters >= self.document_characters:
            return self.document_threshold
        if self.question_characters is None or characters <= self.question_characters:
            return self.threshold
        progress = (characters - self.question_characters) / (self.document_characters - self.question_characters)
        return self.threshold + progress * (self.document_threshold - self.threshold)

    def set_threshold(self, threshold: float) -> None:
        super().set_threshold(threshold)
        self.document_threshold = None

    def validate_sentence_counts(self) -> None:
        if self.document_window < 1 or (self.max_sentences is not None and self.max_sentences < 1):
            raise ValueError("document_window and max_sentences must be at least 1.")

    def validate_document_settings(self) -> None:
        if not 0 <= self.lexical_share < 1:
            raise ValueError(f"lexical_share must be at least 0 and under 1, not {self.lexical_share}.")
        if (
            min(self.lexical_size, self.lead_weight) < 0
            or self.lead_tokens < 1
            or self.short_tokens >= self.long_tokens
        ):
            raise ValueError(
                "Expected lexical_size >= 0, lead_weight >= 0, lead_tokens > 0 and short_tokens < long_tokens."
            )

    def _write(self, folder: str, **kwargs: Any) -> None:
        super()._write(folder, **kwargs)
        for name, content in _SENTENCE_TRANSFORMERS_FILES.items():
            Path(folder, name).write_text(json.dumps(content, indent=2), encoding="utf-8")
