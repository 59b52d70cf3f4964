"""How an index names its models, and knows them again.

A model is known by what it makes of two fixed texts. That outlasts a move, a new threshold and a new release of zhsim.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..runtime.loading import ModelSource

# Stored indexes depend on these.
_PROBES = [
    "怎么申请退货？",
    "你好。我的订单A1024还没有发货，请问什么时候可以发货？已经等了五天，再不发货我就申请退款了。谢谢！" * 2,
]
_COLUMNS = 16
_TOLERANCE, _COARSE_TOLERANCE = 5e-4, 0.05


class OtherModelError(ValueError):
    """An index was built with other models than those at hand."""


def describe(pipe: Any, given: ModelSource, index: Path) -> dict[str, Any]:
    name = None if given is None else str(pipe.model.name_or_path)
    record: dict[str, Any] = {"name": name}
    if name and Path(name).exists():
        folder = Path(name).resolve()
        # On Windows, no relative path leads to another drive.
        beside = os.path.relpath(folder, index.resolve()) if folder.drive == index.resolve().drive else str(folder)
        record = {"name": str(folder), "beside": beside}
    return record | {"export": _export(pipe), "is_coarse": _is_coarse(pipe), "marks": _marks(pipe)}


def locate(records: dict[str, Any], role: str, index: Path) -> str | None:
    """The recorded "model" or "reranker": where it lay beside the index, or else where it was."""
    if "beside" not in (record := records.get(role, {})):
        return record.get("name")
    for folder in (Path(os.path.normpath(index.resolve() / record["beside"])), Path(record["name"])):
        if (folder / "config.json").exists():
            return str(folder)
    raise FileNotFoundError(f"{index} was built with {record['name']}, which is not there. Name it with `{role}`.")


def check_same(record: dict[str, Any], pipe: Any, index: Path) -> None:
    tolerance = _COARSE_TOLERANCE if record["is_coarse"] or _is_coarse(pipe) else _TOLERANCE
    is_near = [
        np.linalg.norm(np.subtract(now, then)) <= tolerance * np.linalg.norm(then).clip(min=1)
        for now, then in zip(_marks(pipe), record["marks"], strict=True)
    ]
    if _export(pipe) != record["export"] or not all(is_near):
        raise OtherModelError(
            f"{index} was built with another model: {record['name'] or 'the default model'}, as it was then. Use that "
            "one, or build the index again with `replace=True`."
        )


def _export(pipe: Any) -> str | None:
    return (pipe.model.config.export or {}).get("digest")


def _is_coarse(pipe: Any) -> bool:
    """Whether another processor could give other digits."""
    return _export(pipe) is not None or pipe.dtype != torch.float32


@torch.no_grad()
def _marks(pipe: Any) -> list[list[float]]:
    encodings = list(pipe.encode(_PROBES))
    marks = [encoding.float().cpu().numpy().ravel() for encoding in encodings]
    marks = [np.cos(np.outer(np.arange(1, _COLUMNS + 1), np.arange(len(mark)) ** 2)) @ mark for mark in marks]
    if not pipe.model.reads_sentences:
        marks.append(pipe.model.raw_logits(encodings, encodings[:1] * 2).flatten().cpu().numpy())
    return [mark.tolist() for mark in marks]
