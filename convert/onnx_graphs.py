"""Writes a model's encoder and head as two ONNX graphs, so that an encoding can still serve many pairs."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import torch
from torch import nn
from torch.export import Dim
from torch.onnx.ops import symbolic

from ..modeling.layers import fold_first_part, without_first_part
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from .int8_layers import Int8Linear, input_peaks, quantize_backbone

_OPSET = 23  # the first with a fused attention


@torch.no_grad()
def write_graphs(model: SimilarityModel, encoder: Path, head: Path, run: Callable[[], object] | None) -> None:
    """The graphs are int8 when given a function that runs `model` on typical texts. The model is used up."""
    peaks = input_peaks(model, run) if run else {}
    if peaks:
        quantize_backbone(model.backbone, peaks)
    mask = torch.arange(5) < torch.tensor([[5], [3], [4]])
    inputs = {"input_ids": torch.full(mask.shape, 5), "attention_mask": mask.long()}
    write_graph(_TokenStates(model.backbone), inputs, "states", encoder)
    if isinstance(model, HierBertForLongTextSimilarity):
        inputs = {"states": torch.zeros(3, 5, model.sentence_pooler.size), "mask": mask}
        write_graph(model.document_encoder, inputs, "document_states", head)
        return
    lstm = cast(nn.LSTM, model.get_submodule("head.lstm"))
    model.set_submodule("head.lstm", _OnnxLstm(lstm, peaks.get(lstm)))
    size = model.config.text_config.hidden_size
    inputs = {"states": torch.zeros(3, 5, size), "mask": mask}
    inputs |= {"pair_states": torch.zeros(3, 4, size), "pair_mask": mask[:, :4].clone()}
    write_graph(model.get_submodule("head"), inputs, "logits", head)


def write_graph(module: nn.Module, inputs: dict[str, torch.Tensor], output: str, file: Path) -> None:
    """The first two axes of each input, the batch and the length, can be of any size."""
    with _quietly():
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=[output],
            opset_version=_OPSET,
            dynamic_shapes=[{0: Dim.DYNAMIC, 1: Dim.DYNAMIC}] * len(inputs),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(file, external_data=False)


class _TokenStates(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
        if hasattr(self.backbone, "rotary_emb"):  # ONNX's rotary operator needs the positions of every row
            inputs["position_ids"] = torch.arange(input_ids.shape[1]).expand_as(input_ids)
        return self.backbone(**inputs)[0]


class _OnnxLstm(nn.Module):
    """A `ComparisonLstm` as ONNX's operator, which takes each row's length.

    With `peaks`, the input weights, which are nearly all of the work, go before it as an int8 layer.
    """

    def __init__(self, lstm: nn.LSTM, peaks: torch.Tensor | None) -> None:
        super().__init__()
        self.size = size = lstm.hidden_size
        # From torch's order of the gates (input, forget, cell, output) to ONNX's (input, output, forget, cell).
        input_weights, state_weights, *biases = (
            torch.stack(both).unflatten(1, (4, size))[:, [0, 3, 1, 2]].flatten(1, 2)
            for both in zip(*lstm.all_weights, strict=True)
        )
        input_weights, self.projection = fold_first_part(input_weights), None
        # The operator must still multiply by something, and for narrow states that costs more than int8 saves.
        if peaks is not None and input_weights.shape[-1] > 8 * size:
            linear = nn.Linear(input_weights.shape[-1], 8 * size, bias=False, device="meta")
            linear.weight = nn.Parameter(input_weights.flatten(0, 1))
            self.projection = Int8Linear(linear, without_first_part(peaks))
            input_weights = torch.eye(4 * size).repeat(2, 1, 1)
        self.directions = nn.ParameterList(
            weights[direction : direction + 1].clone()
            for direction in (0, 1)
            for weights in (input_weights, state_weights, torch.cat(biases, 1))
        )

    def forward(self, states: torch.Tensor, mask: torch.Tensor, _in_bf16: bool) -> torch.Tensor:
        (batch, length), states = mask.shape, without_first_part(states)
        inputs = [states] * 2 if self.projection is None else self.projection(states).chunk(2, -1)
        weights = list(self.directions)
        outputs = [
            symbolic(
                "LSTM",
                [rows.transpose(0, 1), *own, mask.sum(1).int()],
                {"direction": direction, "hidden_size": self.size},
                dtype=torch.float32,
                shape=(length, 1, batch, self.size),
            )[:, 0]
            for direction, rows, own in zip(("forward", "reverse"), inputs, (weights[:3], weights[3:]), strict=True)
        ]
        return torch.cat(outputs, -1).transpose(0, 1)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, such as torchvision being absent."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)
