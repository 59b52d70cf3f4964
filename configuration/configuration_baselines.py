"""The configs of the models that the ERAMM paper compares with."""

from typing import ClassVar

from huggingface_hub.dataclasses import strict

from .configuration_classifier import PairClassifierConfig


@strict
class CharacterModelConfig(PairClassifierConfig):
    """Settings beside those of `PairClassifierConfig`. Of `text_config`, only the vocabulary's size is used.

    Args:
        embedding_size: Columns of a token's embedding.
        layer_size: Units in each direction of an LSTM, or filters of a convolution.
    """

    embedding_size: int = 256
    layer_size: int = 128


@strict
class SiameseLstmConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`."""

    model_type = "siamese_lstm"
    model_class_name: ClassVar[str] = "SiameseLstmForSequencePairClassification"
    title: ClassVar[str] = "Siamese-LSTM"


@strict
class EsimConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`."""

    model_type = "esim"
    model_class_name: ClassVar[str] = "EsimForSequencePairClassification"
    title: ClassVar[str] = "ESIM"


@strict
class BimpmConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`. `perspectives` is the count for each kind of matching."""

    model_type = "bimpm"
    model_class_name: ClassVar[str] = "BimpmForSequencePairClassification"
    title: ClassVar[str] = "BiMPM"

    perspectives: int = 16


@strict
class AbcnnConfig(CharacterModelConfig):
    """Has the settings of `CharacterModelConfig`. `blocks` is the count of convolutions."""

    model_type = "abcnn"
    model_class_name: ClassVar[str] = "AbcnnForSequencePairClassification"
    title: ClassVar[str] = "ABCNN"

    blocks: int = 2


@strict
class CrossEncoderConfig(PairClassifierConfig):
    """Has the settings of `PairClassifierConfig`."""

    model_type = "cross_encoder"
    model_class_name: ClassVar[str] = "CrossEncoderForSequencePairClassification"
    title: ClassVar[str] = "BERT cross-encoder"
