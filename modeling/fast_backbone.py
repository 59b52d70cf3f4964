"""Two shortcuts for a backbone: running without padding, and sending its linear layers to oneDNN."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeGuard, cast

import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint

from .batching import send
from .layers import attend

if TYPE_CHECKING:
    from transformers import BertLayer, BertModel

# These share BERT's layers exactly. Any other backbone is run as it is.
_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
_MAX_HELD_PRODUCTS = 48  # for each real token
_MIN_WEIGHTS = 2**16  # a smaller layer takes less time than the detour
# With AVX2 alone, MKL runs at the processor's peak, and the detour only costs time.
_IS_FASTER = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def can_run_unpadded(backbone: nn.Module) -> TypeGuard["BertModel"]:
    config = getattr(backbone, "config", None)
    if config is None or config.model_type not in _MODEL_TYPES or config.is_decoder or hasattr(config, "auto_map"):
        return False
    return config._attn_implementation == "sdpa"


def first_position(backbone: nn.Module) -> int:
    """XLM-R and its kin count positions from after the padding id."""
    padding_id = getattr(getattr(backbone, "embeddings", None), "padding_idx", None)
    return 0 if padding_id is None else padding_id + 1


def run_unpadded(backbone: "BertModel", input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The `[batch, length, hidden]` states. Only the attention, which is cheap, sees the tokens as padded rows.

    The inputs are on the CPU, so that a GPU is not waited for.
    """
    device, (batch, length) = backbone.device, mask.shape
    real = mask.flatten().nonzero()[:, 0]
    # A padded place repeats the last token before it, and is masked.
    places = mask.flatten().cumsum(0) - 1
    input_ids, positions = input_ids.flatten()[real], real % length + first_position(backbone)
    input_ids, positions, real, places, mask = (send(x, device) for x in (input_ids, positions, real, places, mask))
    is_padded = len(real) < len(places)

    def as_rows(tokens: torch.Tensor) -> torch.Tensor:
        return (tokens.index_select(0, places) if is_padded else tokens).unflatten(0, (batch, length))

    def attend_in_rows(heads: int, dropout: float, *parts: torch.Tensor) -> torch.Tensor:
        query, key, value = (as_rows(part).unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
        attended = attend(query, key, value, mask, dropout=dropout).transpose(1, 2).reshape(batch * length, -1)
        return attended.index_select(0, real) if is_padded else attended

    def run_layer(layer: "BertLayer", states: torch.Tensor) -> torch.Tensor:
        attention = layer.attention.self
        dropout = attention.dropout.p if attention.training else 0.0
        parts = [project(states) for project in (attention.query, attention.key, attention.value)]
        run = partial(attend_in_rows, attention.num_attention_heads, dropout)
        # With dropout, a CPU holds every product of two places, padding included, for the backward pass.
        is_large = dropout and device.type == "cpu" and batch * length**2 > _MAX_HELD_PRODUCTS * len(real)
        attended = checkpoint(run, *parts, use_reentrant=False) if is_large else run(*parts)
        return layer.feed_forward_chunk(layer.attention.output(attended, states))

    types = torch.zeros_like(input_ids)
    states = backbone.embeddings(input_ids=input_ids[None], token_type_ids=types[None], position_ids=positions[None])[0]
    recompute = backbone.training and backbone.is_activation_checkpointing
    for layer in cast("list[BertLayer]", backbone.encoder.layer):
        states = checkpoint(run_layer, layer, states, use_reentrant=False) if recompute else run_layer(layer, states)
    return as_rows(states)


def onednn_linear(device: torch.device, width: int) -> AbstractContextManager:
    """A context for inference: torch's default, MKL, leaves half of an AMD processor with AVX-512 unused."""
    is_plain = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling())
    is_usable = _IS_FASTER and device.type == "cpu" and torch.backends.mkldnn.enabled
    return _Reroute() if is_usable and is_plain and width**2 >= _MIN_WEIGHTS else nullcontext()


class _Reroute(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        if function is functional.linear and not kwargs and _suits(args[1]):
            return function(args[0].to_mkldnn(), *args[1:]).to_dense()
        return function(*args, **kwargs or {})


def _suits(weight: torch.Tensor) -> bool:
    is_plain = type(weight) is torch.nn.Parameter  # a quantised weight is a subclass
    return is_plain and weight.dtype == torch.float32 and weight.numel() >= _MIN_WEIGHTS
