"""Runs a BERT on its real tokens alone, end to end. Only the attention, which is cheap, sees them as padded rows."""

from typing import Any

import torch
from torch.utils.checkpoint import checkpoint

from .layers import attend

# These share BERT's layers exactly. Any other backbone is run as it is.
_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")


def can_run_unpadded(backbone: Any) -> bool:
    config = getattr(backbone, "config", None)
    if config is None or config.model_type not in _MODEL_TYPES or config.is_decoder:
        return False
    return config._attn_implementation == "sdpa"


def first_position(backbone: Any) -> int:
    """XLM-R and its kin count positions from after the padding id."""
    padding_id = getattr(getattr(backbone, "embeddings", None), "padding_idx", None)
    return 0 if padding_id is None else padding_id + 1


def run_unpadded(backbone: Any, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The `[batch, length, hidden]` states. The inputs are on the CPU, so that a GPU is not waited for."""
    device, (batch, length) = backbone.device, mask.shape
    real = mask.flatten().nonzero()[:, 0]
    # A padded place repeats the last token before it, and is masked.
    places = mask.flatten().cumsum(0) - 1
    input_ids, positions = input_ids.flatten()[real], real % length + first_position(backbone)
    input_ids, positions, real, places, mask = (x.to(device) for x in (input_ids, positions, real, places, mask))
    is_padded = len(real) < len(places)

    def as_rows(tokens: torch.Tensor) -> torch.Tensor:
        return (tokens.index_select(0, places) if is_padded else tokens).unflatten(0, (batch, length))

    def run_layer(layer: Any, states: torch.Tensor) -> torch.Tensor:
        attention = layer.attention.self
        query, key, value = (
            as_rows(project(states)).unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)
            for project in (attention.query, attention.key, attention.value)
        )
        dropout = attention.dropout.p if attention.training else 0.0
        attended = attend(query, key, value, mask, dropout=dropout)
        attended = attended.transpose(1, 2).reshape(batch * length, -1)
        attended = attended.index_select(0, real) if is_padded else attended
        return layer.feed_forward_chunk(layer.attention.output(attended, states))

    types = torch.zeros_like(input_ids)
    states = backbone.embeddings(input_ids=input_ids[None], token_type_ids=types[None], position_ids=positions[None])[0]
    recompute = backbone.training and backbone.is_activation_checkpointing
    for layer in backbone.encoder.layer:
        states = checkpoint(run_layer, layer, states, use_reentrant=False) if recompute else run_layer(layer, states)
    return as_rows(states)
