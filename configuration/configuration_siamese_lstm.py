"""The config of the Siamese-LSTM baseline."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_characters import CharacterModelConfig


@strict
class SiameseLstmConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`."""

    model_type = "siamese_lstm"
    model_class_name: ClassVar[str] = "SiameseLstmForSequencePairClassification"
    title: ClassVar[str] = "Siamese-LSTM"
