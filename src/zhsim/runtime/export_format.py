"""The files of an ONNX export."""

import hashlib
import os
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

EXPORT_FORMAT = 1
ENCODER_FILE, HEAD_FILE, WEIGHTS_FILE = "encoder.onnx", "head.onnx", "pooling.safetensors"

_IN_GRAPHS = ("backbone.", "head.", "document_encoder.")


def other_weights(model: Any) -> dict[str, torch.Tensor]:
    """HierBert's pooling and lexical tables, which stay in torch."""
    return {name: weight for name, weight in model.state_dict().items() if not name.startswith(_IN_GRAPHS)}


def save_other_weights(model: Any, folder: str | os.PathLike) -> None:
    save_file(other_weights(model), Path(folder, WEIGHTS_FILE))


def graph_files(graph: Path) -> list[Path]:
    """Past 2 GB, a graph's weights lie in a second file."""
    return [file for file in (graph, graph.with_name(f"{graph.name}.data")) if file.exists()]


def graphs_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in [*graph_files(folder / ENCODER_FILE), *graph_files(folder / HEAD_FILE)]:
        with file.open("rb") as content:
            hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()[:32]
