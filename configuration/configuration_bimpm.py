"""The config of the BiMPM baseline."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_characters import CharacterModelConfig


@strict
class BimpmConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`. `perspectives` is the count for each kind of matching."""

    model_type = "bimpm"
    model_class_name: ClassVar[str] = "BimpmForSequencePairClassification"
    title: ClassVar[str] = "BiMPM"

    perspectives: int = 16
