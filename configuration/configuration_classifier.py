"""What the configs of the models with two logits share."""

from dataclasses import field
from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_base import LABELS, SimilarityConfig


@strict
class PairClassifierConfig(SimilarityConfig):
    """Settings of a classifier of pairs, beside those of `SimilarityConfig`.

    Args:
        head_dropout: Dropout before the classifier.
        calibration_scale: Multiplies the logits that the model returns. The loss uses the raw logits.
        calibration_bias: Is then added to the logit of "similar".
        calibration_bends: Pairs `[margin, change]`. Where the raw logit of "similar" leads by more than `margin`, it
            gains `change` for each unit beyond, so that the calibration can be a bent line.
        head_trained: Whether the head has been trained. The first backward pass sets it.
        reranker_weight: How much it counts in an index, where training on an FAQ has checked that.
    """

    auto_model_classes: ClassVar[tuple[str, ...]] = ("AutoModel", "AutoModelForSequenceClassification")

    head_dropout: float | int = 0.1
    calibration_scale: float | int = 1.0
    calibration_bias: float | int = 0.0
    calibration_bends: list[list[float]] = field(default_factory=list)
    head_trained: bool = False
    reranker_weight: float | int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        count = kwargs.pop("num_labels", len(LABELS))
        self.num_labels = len(LABELS)
        super().__post_init__(**kwargs)
        self.num_labels = count

    @property
    def num_labels(self) -> int:
        return len(self.id2label or LABELS)

    @num_labels.setter
    def num_labels(self, count: int) -> None:
        """With 1, as CrossEncoder asks for, the one logit is the log-odds of "similar"."""
        if count not in (1, 2):
            raise ValueError(f'{self.title} tells "different" from "similar": num_labels must be 2, or 1.')
        self.id2label = dict(enumerate(LABELS[-count:]))
        self.label2id = {label: index for index, label in enumerate(LABELS[-count:])}
