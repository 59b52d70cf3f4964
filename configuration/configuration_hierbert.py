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
        prompt_ids: How a segment starts under each of the tokenizer's prompts. A prompt gives no terms.
        include_prompt: Whether the pooling reads a prompt's tokens.

    The Transformer over sentences:
        use_document_encoder: Run it. It is off in stage one of training.
        document_layers, document_heads, document_dropout: Its sizes.
        document_window: It reads this many sentences at a time, so that its cost is linear in length.
        learn_position_scale: Multiply the positions by a learned factor that starts at 0. The paper adds them whole.

    The mean over sentences:
        max_sentences: Read only this many. The paper has 80; the default reads them all.
        weigh_by_length: Weigh each by its tokens, so that a greeting counts for little, and with `exact_terms` by
            how rare those are, also within the text. The paper has no weights.
        lead_weight, lead_tokens: The first sentence's extra weight, as titles and leads name the subject, and the
            count of tokens in which that falls by a factor of e.

    Beyond the paper, as `terms.py` and `fusion.py` describe:
        remove_common_direction: Remove the direction that all texts share from a long pair's embeddings.
        lexical_size: The columns of the embedding's hashed TF-IDF part, or 0 to use no terms at all.
        exact_terms: Score a pair by its exact terms. Otherwise, as before format 3, a score is the embeddings' cosine.
        lexical_share, mixed_lexical_share: The terms' share in the score of two documents, and of a question and one.
        topic_count, topic_weight: The columns of a part that training adds when its labels sort the documents into
            topics, and its length for a text whose topic is certain.
        short_tokens, long_tokens: These all grow evenly, from nothing at the first length to full at the second: two
            questions that share their words often differ in meaning.

    The loss and the label:
        contrastive_margin: The cosine distance past which a pair labelled 0 has no loss.
        document_threshold: When set, replaces `threshold` for two documents. A mean of many sentences gives lower
            cosines than one sentence does, so no single threshold suits both.
        mixed_threshold: For a question and a document. By default it is that for documents.
        document_characters: A text this long or longer, after normalisation, is a document.
        question_characters: When set, the threshold moves evenly between those three, from this length on.
    """

    model_type = "hierbert"
    model_class_name: ClassVar[str] = "HierBertForLongTextSimilarity"
    title: ClassVar[str] = "HierBert"
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["embeddings", "pair_embeddings"]

    sentence_pooling: list[str] = field(default_factory=lambda: ["mean"])
    sentence_projections: list[dict] = field(default_factory=list)
    normalize_sentences: bool = False
    prompt_ids: list[list[int]] = field(default_factory=list)
    include_prompt: bool = True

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
    exact_terms: bool = False
    lexical_share: float | int = 0.65
    mixed_lexical_share: float | int = 0.8
    topic_count: int = 0
    topic_weight: float | int = 0.5
    short_tokens: int = 16
    long_tokens: int = 48

    contrastive_margin: float | int = 0.5
    document_threshold: float | int | None = None
    mixed_threshold: float | int | None = None
    document_characters: int = 150
    question_characters: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**without_idle_settings(kwargs))

    @property
    def projection_dim(self) -> int:
        """The size of a text's vector, under the name that sentence-transformers looks for."""
        return self.dense_size + self.topic_count + self.lexical_size

    @property
    def dense_size(self) -> int:
        """The size of the backbone's sentence embedding, with which every encoding and embedding starts."""
        pooled = len(self.sentence_pooling) * self.text_config.hidden_size
        return self.sentence_projections[-1]["size"] if self.sentence_projections else pooled

    @property
    def has_exact_terms(self) -> bool:
        return self.exact_terms and self.lexical_size > 0

    def threshold_for(self, characters: int, pair_characters: int | None = None) -> float:
        if self.document_threshold is None:
            return self.threshold
        lengths = characters, characters if pair_characters is None else pair_characters
        shorter, longer = sorted(map(self._progress, lengths))
        mixed = self.document_threshold if self.mixed_threshold is None else self.mixed_threshold
        return (1 - longer) * self.threshold + longer * (mixed + shorter * (self.document_threshold - mixed))

    def _progress(self, characters: int) -> float:
        """From 0 for a question to 1 for a document."""
        if characters >= self.document_characters:
            return 1
        if self.question_characters is None or characters <= self.question_characters:
            return 0
        return (characters - self.question_characters) / (self.document_characters - self.question_characters)

    def set_threshold(self, threshold: float) -> None:
        super().set_threshold(threshold)
        self.document_threshold = self.mixed_threshold = None

    def validate_sentence_counts(self) -> None:
        if self.document_window < 1 or (self.max_sentences is not None and self.max_sentences < 1):
            raise ValueError("document_window and max_sentences must be at least 1.")

    def validate_document_settings(self) -> None:
        for share in (self.lexical_share, self.mixed_lexical_share):
            if not 0 <= share < 1:
                raise ValueError(f"A lexical share must be at least 0 and under 1, not {share}.")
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
