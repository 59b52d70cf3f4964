"""What the configs of the baselines on character embeddings share."""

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
