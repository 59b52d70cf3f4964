"""Sends fp32 linear layers to oneDNN. torch's default, MKL, leaves half of an AMD processor with AVX-512 unused."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEAST_WEIGHTS = 2**16  # a smaller layer takes less time than the detour
# With AVX2 alone, MKL runs at the processor's peak, and the detour only costs time.
_IS_FASTER = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def onednn_linear(device: torch.device) -> AbstractContextManager:
    """A context for inference. No weight is copied, so none can go stale."""
    is_plain = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling())
    is_usable = _IS_FASTER and device.type == "cpu" and torch.backends.mkldnn.enabled
    return _Reroute() if is_usable and is_plain else nullcontext()


class _Reroute(TorchFunctionMode):
    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        if function is functional.linear and not kwargs and _suits(args[1]):
            return function(args[0].to_mkldnn(), *args[1:]).to_dense()
        return function(*args, **kwargs or {})


def _suits(weight: torch.Tensor) -> bool:
    is_plain = type(weight) is torch.nn.Parameter  # a quantised weight is a subclass
    return is_plain and weight.dtype == torch.float32 and weight.numel() >= _LEAST_WEIGHTS
