"""The config of ERAMM, the model for short pairs."""

from dataclasses import field
from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_base import LABELS, SimilarityConfig


@strict
class ErammConfig(SimilarityConfig):
    """Settings of `ErammForSequencePairClassification`, beside those of `SimilarityConfig`.

    Args:
        lstm_size: Hidden units in each direction of the BiLSTM.
        scale_attention: Divide the dot products of equation 1 by the root of the hidden size. The paper does not.
        use_gate: Weigh each token by the sigmoid gate of equations 8 to 11.
        share_gate: Use one gate for both texts, which makes the score symmetric. The paper has one for each.
        use_fusion: Fuse the two vectors by equations 18 to 20. Without it they are concatenated, which is asymmetric.
        head_dropout: Dropout before the classifier.
        calibration_scale: Multiplies the logits that the model returns. The loss uses the raw logits.
        calibration_bias: Is then added to the logit of "similar".
        calibration_bends: Pairs `[margin, change]`. Where the raw logit of "similar" leads by more than `margin`, it
            gains `change` for each unit beyond, so that the calibration can be a bent line.
        head_trained: Whether the head has been trained. The first backward pass sets it.
    """

    model_type = "eramm"
    model_class_name: ClassVar[str] = "ErammForSequencePairClassification"
    auto_model_classes: ClassVar[tuple[str, ...]] = ("AutoModel", "AutoModelForSequenceClassification")

    lstm_size: int = 128
    scale_attention: bool = True
    use_gate: bool = True
    share_gate: bool = True
    use_fusion: bool = True
    head_dropout: float | int = 0.1
    calibration_scale: float | int = 1.0
    calibration_bias: float | int = 0.0
    calibration_bends: list[list[float]] = field(default_factory=list)
    head_trained: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        self.num_labels = kwargs.pop("num_labels", len(LABELS))
        self.id2label = dict(enumerate(LABELS))
        self.label2id = {label: index for index, label in enumerate(LABELS)}
        super().__post_init__(**kwargs)

    @property
    def is_symmetric(self) -> bool:
        """Whether the two texts can be swapped."""
        return self.use_fusion and (self.share_gate or not self.use_gate)

    @property
    def num_labels(self) -> int:
        return len(LABELS)

    @num_labels.setter
    def num_labels(self, count: int) -> None:
        # CrossEncoder sets 1 unless told otherwise, and would then put each logit through a sigmoid.
        if count != len(LABELS):
            raise ValueError('ERAMM has two logits, "different" and "similar": num_labels must be 2.')
