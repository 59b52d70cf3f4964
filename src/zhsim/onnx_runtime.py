"""Runs an export. The model keeps its class, with ONNX Runtime in the place of its backbone and its head."""

import os
import shutil
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel

from .configuration.staged_save import save_staged
from .convert.onnx_graphs import ENCODER_FILE, HEAD_FILE

EXPORT_FORMAT = 1
WEIGHTS_FILE = "pooling.safetensors"

_IN_GRAPHS = ("backbone.", "head.", "document_encoder.")
_SLOWER_WHEN_FUSED = ["SkipLayerNormFusion"]  # seven times, in onnxruntime 1.32 on x86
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
        rows = max(1, _TOKENS_AT_ONCE // inputs[0].shape[1])
        return torch.cat(
            [self._run(part) for part in zip(*(x.tensor_split(-(-len(x) // rows)) for x in inputs), strict=True)]
        )

    def _run(self, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        arrays = {name: tensor.detach().numpy() for name, tensor in zip(self._names, inputs, strict=True)}
        return torch.from_numpy(self._session.run(None, arrays)[0])


class Encoder(Graph):
    """Takes the backbone's arguments."""

    def __init__(self, file: Path, is_int8: bool) -> None:
        super().__init__(file)
        self.skips_padding = is_int8

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor]:  # type: ignore[override]
        if not self.skips_padding:
            return (super().forward(input_ids, attention_mask),)
        # Padding moves a sum's last digit, and each layer's rounding to int8 would magnify that.
        lengths, counts = (part.tolist() for part in attention_mask.sum(1).unique_consecutive(return_counts=True))
        parts = []
        for length, ids, mask in zip(lengths, input_ids.split(counts), attention_mask.split(counts), strict=True):
            states = super().forward(ids[:, :length], mask[:, :length])
            parts.append(nn.functional.pad(states, (0, 0, 0, input_ids.shape[1] - length)))
        return (torch.cat(parts),)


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
