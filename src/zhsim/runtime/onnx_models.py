"""`PairModel` on ONNX Runtime, and the files of an export.

The graphs run the backbone and the layers after it. The little arithmetic around them is inherited.
"""

import math
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from ..configuration.configuration_base import SimilarityConfig
from ..io.digests import digest
from ..modeling.batching import BatchBudget, length_mask
from ..modeling.model_state import ModelState, read_state
from ..modeling.modeling_base import SimilarityModel, check_no_weights_missing
from ..modeling.modeling_eramm import ErammForSequencePairClassification
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity

# Its official builds report to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

Arrays = Sequence[np.ndarray]

EXPORT_FORMAT = 1
ENCODER_FILE, HEAD_FILE, _WEIGHTS_FILE = "encoder.onnx", "head.onnx", "pooling.safetensors"

_IN_GRAPHS = ("backbone.", "head.", "document_encoder.")
_SLOWER_WHEN_FUSED = ["SkipLayerNormFusion"]  # seven times, in onnxruntime 1.32 on x86
_SMALL_BYTES = 2**24  # in a smaller graph, waking a second thread takes longer than an operator does
_FEW_TOKENS = 96
_BATCH_TOKENS = 8192  # enough parts for the threads to share
_TOKENS_PER_BATCH = 256  # so that a layer's activations stay in the processor's cache


class Graph(nn.Module):
    """An ONNX graph as a module. Its inputs are `[batch, length, ...]`."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._threads = torch.get_num_threads()
        # Opened now, as the file may be gone later.
        self._session = self._one_thread_session = _open_session(file, 1)
        if self._threads > 1 and sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*")) > _SMALL_BYTES:
            self._session = _open_session(file, self._threads)
        self._names = [graph_input.name for graph_input in self._session.get_inputs()]

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        arrays = [tensor.detach().numpy() for tensor in inputs]
        outputs = self._run_all(_in_small_parts(arrays))
        return torch.from_numpy(outputs[0] if len(outputs) == 1 else np.concatenate(outputs))

    def _run_all(self, parts: list[Arrays]) -> list[np.ndarray]:
        if self._threads == 1 or len(parts) < 2 * self._threads:
            return [self._run(self._session, part) for part in parts]
        # Most operators are too small to share out well. A part on each thread keeps all of them busy.
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(partial(self._run, self._one_thread_session), parts))

    def _run(self, session: onnxruntime.InferenceSession, arrays: Arrays) -> np.ndarray:
        inputs = (array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array for array in arrays)
        return session.run(None, dict(zip(self._names, inputs, strict=True)))[0]


class Encoder(Graph):
    """The backbone's graph. It takes the longest row first."""

    def __init__(self, file: Path, is_int8: bool) -> None:
        super().__init__(file)
        self._is_int8 = is_int8

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        # A few short texts cost one pass over the weights, padded or not.
        if input_ids.numel() <= _FEW_TOKENS and (not self._is_int8 or self._is_padding_exact):
            return super().forward(input_ids, attention_mask)
        return self._run_each_length(input_ids, attention_mask)

    def _run_each_length(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        lengths, counts = (part.tolist() for part in attention_mask.sum(1).unique_consecutive(return_counts=True))
        groups = zip(lengths, input_ids.split(counts), attention_mask.split(counts), strict=True)
        parts = [
            part
            for length, ids, mask in groups
            for part in _in_small_parts([ids[:, :length].numpy(), mask[:, :length].numpy()])
        ]
        outputs = self._run_all(parts)
        states, start = np.zeros((*input_ids.shape, outputs[0].shape[2]), np.float32), 0
        for output in outputs:
            states[start : start + len(output), : output.shape[1]] = output
            start += len(output)
        return torch.from_numpy(states)

    @cached_property
    def _is_padding_exact(self) -> bool:
        """On some processors padding moves a sum's last digit, which each layer's rounding to int8 would magnify."""
        mask = length_mask([27, 18, 7], torch.device("cpu"))
        inputs = torch.arange(5, 5 + mask.numel()).view(mask.shape), mask.long()
        return torch.equal(super().forward(*inputs)[mask], self._run_each_length(*inputs)[mask])


def _in_small_parts(arrays: Arrays) -> list[Arrays]:
    rows, length = arrays[0].shape[:2]
    count = min(math.ceil(rows * length / _TOKENS_PER_BATCH), rows)
    return [arrays] if count == 1 else list(zip(*(np.array_split(array, count) for array in arrays), strict=True))


def _open_session(file: Path, threads: int) -> onnxruntime.InferenceSession:
    if not file.is_file():
        raise FileNotFoundError(f"{file.parent} is an export, and its {file.name} is missing.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow the other graph
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(
            file, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_WHEN_FUSED, enable_fallback=False
        )
    except Exception as error:  # its errors have no base class of their own
        raise OSError(f"{file} is damaged, or needs a newer onnxruntime ({error}).") from error


class OnnxModel(SimilarityModel):
    """The export in `folder`."""

    def __init__(self, config: SimilarityConfig, folder: Path) -> None:
        self._folder, self._export = folder.absolute(), config.export or {}
        if self._export["format_version"] > EXPORT_FORMAT:
            raise ValueError(f"{folder} is an export of format {self._export['format_version']}. Upgrade zhsim.")
        with torch.device("meta"):
            super().__init__(config)
        if graphs_digest(folder) != self._export["digest"]:
            raise OSError(
                f"{folder} is damaged: its ONNX graphs have changed since the export. Copy or export it again."
            )
        weights = load_file(folder / _WEIGHTS_FILE, backend="pread")  # Windows cannot rename over a mapped file
        check_no_weights_missing(folder, self.load_state_dict(weights, strict=False, assign=True).missing_keys)
        self.requires_grad_(False).eval()

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32

    def default_budget(self) -> BatchBudget:
        return BatchBudget(_BATCH_TOKENS)

    def encoding_state(self, characters: int) -> ModelState | None:
        return read_state(self, [], characters)

    def _new_backbone(self) -> Encoder:
        return Encoder(self._folder / ENCODER_FILE, self._export["precision"] == "int8")

    def _token_states(self, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.backbone(input_ids, mask.long())

    def _skips_padding(self) -> bool:
        return True

    def _write(self, folder: str, add_tokenizer: bool, **kwargs: Any) -> None:
        self.config.save_pretrained(folder)
        save_other_weights(self, Path(folder))
        for file in _graph_files(self._folder):
            shutil.copyfile(file, Path(folder, file.name))


class OnnxEramm(OnnxModel, ErammForSequencePairClassification):
    def _new_head(self) -> Graph:
        return Graph(self._folder / HEAD_FILE)


class OnnxHierBert(OnnxModel, HierBertForLongTextSimilarity):
    def _new_document_encoder(self) -> Graph:
        return Graph(self._folder / HEAD_FILE)


ONNX_MODELS: dict[str, type[OnnxModel]] = {"eramm": OnnxEramm, "hierbert": OnnxHierBert}


def save_other_weights(model: SimilarityModel, folder: Path) -> None:
    """HierBert's pooling and lexical tables, which stay in torch."""
    weights = {name: weight for name, weight in model.state_dict().items() if not name.startswith(_IN_GRAPHS)}
    save_file(weights, folder / _WEIGHTS_FILE)


def graphs_digest(folder: Path) -> str:
    return digest(_graph_files(folder), length=32)


def _graph_files(folder: Path) -> list[Path]:
    """Past 2 GB, a graph's weights lie in a second file."""
    files = (folder / f"{name}{suffix}" for name in (ENCODER_FILE, HEAD_FILE) for suffix in ("", ".data"))
    return [file for file in files if file.exists()]
