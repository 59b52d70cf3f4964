"""Runs an export. The model keeps its class, with ONNX Runtime in the place of its backbone and its head."""

import math
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel

from .configuration.staged_save import save_staged
from .convert.onnx_graphs import ENCODER_FILE, HEAD_FILE
from .modeling.batching import length_mask

EXPORT_FORMAT = 1
WEIGHTS_FILE = "pooling.safetensors"

_IN_GRAPHS = ("backbone.", "head.", "document_encoder.")
_SLOWER_WHEN_FUSED = ["SkipLayerNormFusion"]  # seven times, in onnxruntime 1.32 on x86
_FEW_TOKENS = 96
_TOKENS_AT_ONCE = 512  # so that a layer's activations stay in the processor's cache


class Graph(nn.Module):
    """An ONNX graph as a module. Its inputs are `[batch, length, ...]`."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file = file.absolute()
        self.anchor = nn.Parameter(torch.zeros(1), requires_grad=False)  # gives the model a device and a dtype
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow the other graph
        options.log_severity_level = 3
        if not file.is_file():
            raise FileNotFoundError(f"{file.parent} is an export, and its {file.name} is missing.")
        try:
            self._session = onnxruntime.InferenceSession(
                file, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_WHEN_FUSED
            )
        except Exception as error:  # its errors have no base class of their own
            raise OSError(f"{file} is damaged, or needs a newer onnxruntime ({error}).") from error
        self._names = [graph_input.name for graph_input in self._session.get_inputs()]

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        parts = min(math.ceil(inputs[0].shape[:2].numel() / _TOKENS_AT_ONCE), len(inputs[0]))
        if parts == 1:
            return self._run(inputs)
        return torch.cat(list(map(self._run, zip(*(tensor.tensor_split(parts) for tensor in inputs), strict=True))))

    def _run(self, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        arrays = ((tensor.float() if tensor.is_floating_point() else tensor).detach().numpy() for tensor in inputs)
        return torch.from_numpy(self._session.run(None, dict(zip(self._names, arrays, strict=True)))[0])


class Encoder(Graph):
    """Takes the backbone's arguments."""

    def __init__(self, file: Path, is_int8: bool) -> None:
        super().__init__(file)
        self.skips_padding = is_int8

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor]:  # type: ignore[override]
        # A few short texts cost one pass over the weights, padded or not.
        if not self.skips_padding or (input_ids.numel() <= _FEW_TOKENS and self._is_padding_exact):
            return (super().forward(input_ids, attention_mask),)
        return (self._run_each_length(input_ids, attention_mask),)

    def _run_each_length(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        lengths, counts = (part.tolist() for part in attention_mask.sum(1).unique_consecutive(return_counts=True))
        parts = []
        for length, ids, mask in zip(lengths, input_ids.split(counts), attention_mask.split(counts), strict=True):
            states = super().forward(ids[:, :length], mask[:, :length])
            parts.append(nn.functional.pad(states, (0, 0, 0, input_ids.shape[1] - length)))
        return torch.cat(parts)

    @cached_property
    def _is_padding_exact(self) -> bool:
        """On some processors padding moves a sum's last digit, which each layer's rounding to int8 would magnify."""
        mask = length_mask([27, 18, 11, 7], torch.device("cpu"))
        inputs = torch.arange(5, 5 + mask.numel()).view(mask.shape), mask.long()
        return torch.equal(super().forward(*inputs)[mask], self._run_each_length(*inputs)[mask])


def load_export(folder: Path, config: Any) -> Any:
    if config.export["format_version"] > EXPORT_FORMAT:
        raise ValueError(f"{folder} is an export of format {config.export['format_version']}. Upgrade zhsim.")
    with torch.device("meta"):
        model = AutoModel.from_config(config, trust_remote_code=False)
    model.backbone = Encoder(folder / ENCODER_FILE, config.export["precision"] == "int8")
    setattr(model, "document_encoder" if model.reads_sentences else "head", Graph(folder / HEAD_FILE))
    model.load_state_dict(model.state_dict() | load_file(folder / WEIGHTS_FILE), assign=True)
    model.save_pretrained = lambda target, **options: save_staged(model, target, _writer(model), **options)
    return model.requires_grad_(False).eval()


def save_other_weights(model: Any, folder: str | os.PathLike) -> None:
    """HierBert's pooling and lexical tables, which stay in torch."""
    weights = {name: weight for name, weight in model.state_dict().items() if not name.startswith(_IN_GRAPHS)}
    save_file(weights, Path(folder, WEIGHTS_FILE))


def _writer(model: Any) -> Any:
    def write(folder: str) -> None:
        model.config.save_pretrained(folder)
        save_other_weights(model, folder)
        for graph in (module for module in model.modules() if isinstance(module, Graph)):
            for file in graph.file.parent.glob(f"{graph.file.name}*"):  # past 2 GB, weights lie in a second file
                shutil.copyfile(file, Path(folder, file.name))

    return write
