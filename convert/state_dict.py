"""Loads the weights that a plain PyTorch training script leaves."""

import os
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ..modeling.modeling_base import SimilarityModel
from ..modeling.spelling import SPELLING_TOKENS

_CONTAINERS = ("state_dict", "model_state_dict", "model")
# Added by DataParallel, DistributedDataParallel and torch.compile.
_WRAPPER = re.compile(r"(?:^|(?<=\.))(?:module|_orig_mod)\.")
# BERT saves these, and no zhsim model reads them.
_UNUSED = re.compile(r"backbone\.(?:pooler\..*|embeddings\.(?:position_ids|token_type_ids))")
_KEYS_SHOWN = 8


def read_state_dict(source: str | os.PathLike | Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """The tensors of a safetensors file, a `torch.save` file or a mapping, out of any container around them."""
    content = source if isinstance(source, Mapping) else _read_file(Path(source))
    for container in _CONTAINERS:
        if isinstance(content, Mapping) and isinstance(content.get(container), Mapping):
            content = content[container]
    if not isinstance(content, Mapping) or not all(isinstance(value, torch.Tensor) for value in content.values()):
        raise ValueError(f"Expected a state dict, by itself or under one of the keys {', '.join(_CONTAINERS)}.")
    return dict(content)


def load_exactly(model: SimilarityModel, weights: Mapping[str, torch.Tensor], key_map: Mapping[str, str]) -> None:
    """Load `weights` into `model`, refusing any that is missing, unexpected, misshapen or not finite."""
    expected = model.state_dict()
    renamed = _rename(weights, key_map)
    embeddings = model.get_input_embeddings().weight
    embeddings_key = next(key for key, parameter in model.named_parameters() if parameter is embeddings)
    if (given := renamed.get(embeddings_key)) is not None:
        renamed[embeddings_key] = _with_spelling_rows(
            given, expected[embeddings_key], model.config.text_config.vocab_size
        )

    shared = sorted(expected.keys() & renamed.keys())
    problems = {
        "Missing": sorted(expected.keys() - renamed.keys()),
        "Unexpected": sorted(renamed.keys() - expected.keys()),
        "Wrong shape": [
            f"{key} is {list(renamed[key].shape)}, not {list(expected[key].shape)}"
            for key in shared
            if renamed[key].shape != expected[key].shape
        ],
        "Not finite": [key for key in shared if not renamed[key].isfinite().all()],
    }
    if lines := [f"{kind} ({len(keys)}): {'; '.join(keys[:_KEYS_SHOWN])}" for kind, keys in problems.items() if keys]:
        advice = (
            "The weights do not fit the model. Rename them with key_map, or give the settings they were trained with."
        )
        raise ValueError("\n".join([advice, *lines]))
    model.load_state_dict(renamed)


def _read_file(file: Path) -> object:
    try:
        return load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError) as error:
        raise ValueError(
            f"{file} is damaged, or holds Python objects, which are never unpickled. "
            "Save it with `torch.save(model.state_dict(), file)`."
        ) from error


def _rename(weights: Mapping[str, torch.Tensor], key_map: Mapping[str, str]) -> dict[str, torch.Tensor]:
    prefixes = sorted(key_map, key=len, reverse=True)
    sources: dict[str, str] = {}
    for source in weights:
        key = _WRAPPER.sub("", source)
        if (prefix := next((prefix for prefix in prefixes if key.startswith(prefix)), None)) is not None:
            key = key_map[prefix] + key.removeprefix(prefix)
        if sources.setdefault(key, source) != source:
            raise ValueError(f"Both {sources[key]} and {source} would become {key}.")
    return {key: weights[source] for key, source in sources.items() if not _UNUSED.fullmatch(key)}


def _with_spelling_rows(given: torch.Tensor, current: torch.Tensor, vocabulary_size: int) -> torch.Tensor:
    """Weights trained with the backbone's own vocabulary have no rows for the spelling tokens, which come last."""
    known = vocabulary_size - len(SPELLING_TOKENS)
    if given.shape[1:] == current.shape[1:] and known <= len(given) < len(current):
        return torch.cat([given[:known].to(current), current[known:]])
    return given
