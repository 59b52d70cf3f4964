"""Reads how a sentence-transformers model turns token states into a sentence vector."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError
from transformers.utils import cached_file

from ..configuration.checkpoint_files import find_file, read_json
from .state_dict import read_state_dict

_PROMPTS_FILE = "config_sentence_transformers.json"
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
    if not _has_file(name, "modules.json"):
        return settings, weights
    if _has_file(name, _PROMPTS_FILE):
        given = _read_json(name, _PROMPTS_FILE)
        settings["prompts"] = {key: text or "" for key, text in (given.get("prompts") or {}).items()}
        settings["default_prompt_name"] = given.get("default_prompt_name")
    for module in _read_json(name, "modules.json"):
        kind, folder = module["type"].rpartition(".")[2], module["path"]
        if kind == "Pooling":
            config = _read_json(name, f"{folder}/config.json")
            modes = config.get("pooling_mode") or [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
            settings["sentence_pooling"] = [modes] if isinstance(modes, str) else modes
            settings["include_prompt"] = config.get("include_prompt", True)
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


def _has_file(name: str, file: str) -> bool:
    """Offline, the cache may not know. Guessing "no" would give other embeddings than the model's authors meant."""
    if Path(name).is_dir():
        return Path(name, file).is_file()
    try:
        return bool(hf_hub_download(name, file))
    except EntryNotFoundError as error:
        is_absent = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None) == 404
        if is_absent or try_to_load_from_cache(name, file) is not None:
            return False
        raise OSError(
            f"The Hub cannot be reached, and the cache does not say whether {name} has a {file}, which sets its "
            "pooling or prompts. Run this once online, or give a folder with all of the model's files."
        ) from error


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
