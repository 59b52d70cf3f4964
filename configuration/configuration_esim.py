"""The config of the ESIM baseline."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_characters import CharacterModelConfig


@strict
class EsimConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`."""

    model_type = "esim"
    model_class_name: ClassVar[str] = "EsimForSequencePairClassification"
    title: ClassVar[str] = "ESIM"
