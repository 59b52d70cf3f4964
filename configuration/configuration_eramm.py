"""The config of ERAMM, the model for short pairs."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_classifier import PairClassifierConfig


@strict
class ErammConfig(PairClassifierConfig):
    """Settings of `ErammForSequencePairClassification`, beside those of `PairClassifierConfig`.

    Args:
        lstm_size: Hidden units in each direction of the BiLSTM.
        scale_attention: Divide the dot products of equation 1 by the root of the hidden size. The paper does not.
        use_gate: Weigh each token by the sigmoid gate of equations 8 to 11.
        share_gate: Use one gate for both texts, which makes the score symmetric. The paper has one for each.
        use_fusion: Fuse the two vectors by equations 18 to 20. Without it they are concatenated, which is asymmetric.
    """

    model_type = "eramm"
    model_class_name: ClassVar[str] = "ErammForSequencePairClassification"
    title: ClassVar[str] = "ERAMM"

    lstm_size: int = 128
    scale_attention: bool = True
    use_gate: bool = True
    share_gate: bool = True
    use_fusion: bool = True

    @property
    def is_symmetric(self) -> bool:
        """Whether the two texts can be swapped."""
        return self.use_fusion and (self.share_gate or not self.use_gate)
