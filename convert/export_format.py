"""The files of an ONNX export."""

import os
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

EXPORT_FORMAT = 1
ENCODER_FILE, HEAD_FILE, WEIGHTS_FILE = "encoder.onnx", "head.onnx", "pooling.safetensors"

_IN_GRAPHS = ("backbone.", "head.", "document_encoder.")


def save_other_weights(model: Any, folder: str | os.PathLike) -> None:
    """HierBert's pooling and lexical tables, which stay in torch."""
    weights = {name: weight for name, weight in model.state_dict().items() if not name.startswith(_IN_GRAPHS)}
    save_file(weights, Path(folder, WEIGHTS_FILE))
