"""The config of the ABCNN baseline."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_characters import CharacterModelConfig


@strict
class AbcnnConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`. `blocks` is the count of convolutions."""

    model_type = "abcnn"
    model_class_name: ClassVar[str] = "AbcnnForSequencePairClassification"
    title: ClassVar[str] = "ABCNN"

    blocks: int = 2
