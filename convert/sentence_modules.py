"""Reads how a sentence-transformers model turns token states into a sentence vector."""

from pathlib import Path
from typing import Any

import torch
from transformers.utils import cached_file

from ..configuration.checkpoint_files import find_file, read_json
from .state_dict import read_state_dict

# The flags of older releases, in the order in which their vectors are concatenated.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def read_sentence_modules(name: str) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The HierBert settings and `SentencePooler` weights that reproduce `name`. A plain encoder has neither."""
    settings: dict[str, Any] = {}
    weights: dict[str, torch.Tensor] = {}
    if find_file(name, "modules.json", {}) is None:
        return settings, weights
    for module in _read_json(name, "modules.json"):
        kind, folder = module["type"].rpartition(".")[2], module["path"]
        if kind == "Pooling":
            config = _read_json(name, f"{folder}/config.json")
            modes = config.get("pooling_mode") or [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
            settings["sentence_pooling"] = [modes] if isinstance(modes, str) else modes
        elif kind == "Dense" and "normalize_sentences" not in settings:
            projections = settings.setdefault("sentence_projections", [])
            for key, tensor in read_state_dict(_find_weights(name, folder)).items():
                weights[key.replace("linear.", f"projections.{len(projections)}.0.")] = tensor
            projections.append(_projection(name, _read_json(name, f"{folder}/config.json")))
        elif kind == "Normalize":
            settings["normalize_sentences"] = True
        elif kind != "Transformer":
            raise _unsupported(name, f"a {kind} module at position {module['idx']}")
    return settings, weights


def _projection(name: str, config: dict[str, Any]) -> dict[str, Any]:
    activation = config["activation_function"].rpartition(".")[2]
    if activation not in ("Tanh", "Identity") or config.get("use_residual"):
        raise _unsupported(name, f"a Dense module with a residual or with {activation}")
    return {"size": config["out_features"], "bias": config["bias"], "tanh": activation == "Tanh"}


def _unsupported(name: str, what: str) -> ValueError:
    return ValueError(f"{name} has {what}. zhsim can keep Pooling, then Dense (linear or tanh), then Normalize.")


def _find_weights(name: str, folder: str) -> Path | str:
    return find_file(name, f"{folder}/model.safetensors", {}) or str(cached_file(name, f"{folder}/pytorch_model.bin"))


def _read_json(name: str, file: str) -> Any:
    return read_json(Path(str(cached_file(name, file))))
