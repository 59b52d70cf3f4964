"""The config of the BERT cross-encoder baseline."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_classifier import PairClassifierConfig


@strict
class CrossEncoderConfig(PairClassifierConfig):
    """Has the settings of `PairClassifierConfig`."""

    model_type = "cross_encoder"
    model_class_name: ClassVar[str] = "CrossEncoderForSequencePairClassification"
    title: ClassVar[str] = "BERT cross-encoder"
