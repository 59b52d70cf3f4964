"""A small model with new layers, which keeps only a pretrained one's vocabulary and what its embeddings know."""

import copy

import torch

from ..convert.backbone import keep_first_layers
from ..modeling.fast_backbone import can_run_unpadded
from ..modeling.layers import principal_axes
from ..modeling.modeling_base import SimilarityModel

NARROW_LAYERS = 2
_HEAD_WIDTH = 32
_FEED_FORWARD_RATIO = 2
_MAX_LSTM_SIZE = 64
_INITIALIZER_RANGE = 0.02


def can_narrow(model: SimilarityModel) -> bool:
    return not model.by_sentence and can_run_unpadded(model.backbone)


def narrow_sizes(width: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": _FEED_FORWARD_RATIO * width,
        "num_attention_heads": width // _HEAD_WIDTH,
    }


@torch.no_grad()
def narrow_model[Model: SimilarityModel](source: Model, layers: int, width: int, seed: int) -> Model:
    """Its word and position embeddings are those of `source`, on the words' first `width` principal axes."""
    if not can_narrow(source):
        raise ValueError("`width` is for an ERAMM on BERT, RoBERTa or XLM-R.")
    config = copy.deepcopy(source.config)
    if width % _HEAD_WIDTH or not 0 < width <= config.text_config.hidden_size:
        raise ValueError(
            f"`width` must be a multiple of {_HEAD_WIDTH}, up to the backbone's {config.text_config.hidden_size}, "
            f"not {width}."
        )
    if layers < 1:
        raise ValueError(f"`layers` must be at least 1, not {layers}.")
    keep_first_layers(config.text_config, layers)
    config.text_config.update(narrow_sizes(width) | {"initializer_range": _INITIALIZER_RANGE})
    if hasattr(config, "lstm_size"):
        config.lstm_size = min(config.lstm_size, width // 2, _MAX_LSTM_SIZE)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = type(source)(config)
    axes = principal_axes(source.get_input_embeddings().get_parameter("weight"), width)
    for name in ("word_embeddings", "position_embeddings"):
        known = source.backbone.get_parameter(f"embeddings.{name}.weight")
        model.backbone.get_parameter(f"embeddings.{name}.weight").copy_((known - known.mean(0)) @ axes)
    return model
