"""Layers that become int8 in an ONNX graph. They can be exported, but not run in torch.

Each token has a scale of its own, so its batch mates do not move it, and no value is ever clipped.
"""

from collections.abc import Callable

import torch
from torch import nn
from torch.onnx.ops import symbolic

_ZERO = 128  # activations are unsigned, as ONNX Runtime's fast kernels need
_TINY = 1e-12


class Int8Linear(nn.Module):
    """`peaks` has each input column's usual greatest size, where the columns are to be evened out."""

    weight: torch.Tensor
    weight_scales: torch.Tensor
    smoothing: torch.Tensor | None

    def __init__(self, linear: nn.Linear, peaks: torch.Tensor | None) -> None:
        super().__init__()
        # A few of BERT's columns are far larger than the rest. As in SmoothQuant (Xiao et al., 2023), the weights take
        # on half of that.
        spread = None if peaks is None else peaks.clamp(min=peaks.median().item() + _TINY).sqrt()
        weight = (linear.weight if spread is None else linear.weight * spread).detach().T  # [inputs, outputs]
        # Without VNNI, x86 adds neighbouring products in 16 bits, which two large weights would overflow.
        neighbours = weight[: len(weight) // 2 * 2].unflatten(0, (-1, 2)).sum(1)
        scales = torch.cat([weight, neighbours]).abs().amax(0) / 127 + _TINY
        self.register_buffer("weight", (weight / scales).round().to(torch.int8).contiguous())
        self.register_buffer("weight_scales", scales)
        self.register_buffer("smoothing", None if spread is None else 1 / spread)
        self.bias = linear.bias

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        rows = (states if self.smoothing is None else states * self.smoothing).flatten(0, -2)
        scales = rows.abs().amax(1, keepdim=True) / 127 + _TINY
        zeros = torch.full([rows.shape[0]], _ZERO, dtype=torch.uint8)
        quantized = symbolic(
            "QuantizeLinear", [rows, scales[:, 0], zeros], {"axis": 0}, dtype=torch.uint8, shape=rows.shape
        )
        products = symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            [quantized, self.weight, torch.tensor(1.0), self.weight_scales, torch.tensor(_ZERO, dtype=torch.uint8)],
            dtype=torch.float32,
            shape=(rows.shape[0], len(self.weight_scales)),
            version=1,
        )
        outputs = (products * scales).view(*states.shape[:-1], len(self.weight_scales))
        return outputs if self.bias is None else outputs + self.bias


class Int8Embedding(nn.Module):
    """A quarter of the size, which is most of a multilingual model's."""

    table: torch.Tensor
    scales: torch.Tensor

    def __init__(self, embedding: nn.Module) -> None:
        super().__init__()
        weight = embedding.get_parameter("weight").detach()
        self.register_buffer("scales", weight.abs().amax(1, keepdim=True) / 127 + _TINY)
        self.register_buffer("table", (weight / self.scales).round().to(torch.int8))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return nn.functional.embedding(ids, self.table).float() * nn.functional.embedding(ids, self.scales)


@torch.no_grad()
def input_peaks(module: nn.Module, run: Callable[[], object]) -> dict[nn.Module, torch.Tensor]:
    """The greatest size of each input column of each linear layer and LSTM in `module`, while `run` runs."""
    peaks: dict[nn.Module, torch.Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        seen = inputs[0].flatten(0, -2).abs().amax(0)
        peaks[layer] = torch.maximum(peaks.get(layer, seen), seen)

    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear | nn.LSTM)]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    run()
    for hook in hooks:
        hook.remove()
    return peaks


def quantize_backbone(backbone: nn.Module, peaks: dict[nn.Module, torch.Tensor]) -> None:
    for name, layer in list(backbone.named_modules()):
        if isinstance(layer, nn.Linear) and layer in peaks:
            # What these read is large at a few tokens, and not in a few columns: evening out only adds error and time.
            backbone.set_submodule(name, Int8Linear(layer, None if name.endswith("output.dense") else peaks[layer]))
    backbone.set_input_embeddings(Int8Embedding(backbone.get_input_embeddings()))  # type: ignore[operator]
