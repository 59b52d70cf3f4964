"""Opens a checkpoint, an export or the default model as a pipeline."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path, constants, snapshot_download
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, pipeline

from ..configuration.checkpoint_files import naming_damaged_json
from ..configuration.configuration_base import FORMAT_VERSION, TASK, SimilarityConfig, not_a_checkpoint
from ..convert import from_backbone
from ..convert.architectures import find_recipe
from ..convert.backbone import read_config
from ..pipelines.text_similarity import TextSimilarityPipeline
from .extras import require_extra

_HUB_ARGUMENTS = ("revision", "token", "local_files_only")
_MODEL_ARGUMENTS = ("dtype", "device_map")
ModelSource = str | os.PathLike | TextSimilarityPipeline | None


def load(model: str | os.PathLike | None = None, **kwargs: Any) -> TextSimilarityPipeline:
    """The text-similarity pipeline for a checkpoint or an export, in a folder or on the Hub. None is the default model.

    It runs the installed code, never a checkpoint's own. `kwargs` go to `transformers.pipeline`: `device`, `dtype`,
    `revision`, or the pipeline's options.
    """
    name = os.fspath(default_checkpoint() if model is None else model)
    hub_arguments = {key: kwargs.pop(key) for key in _HUB_ARGUMENTS if key in kwargs}
    config = read_config(name, **hub_arguments)
    if not isinstance(config, SimilarityConfig):  # before its weights are downloaded
        raise not_a_checkpoint(config.model_type)
    # Loaded here, because `pipeline` would bury a model's error in the text of a traceback.
    arguments = kwargs.pop("model_kwargs", {}) | {key: kwargs.pop(key) for key in _MODEL_ARGUMENTS if key in kwargs}
    if config.export and (arguments or str(kwargs.setdefault("device", "cpu")) not in ("cpu", "-1")):
        raise ValueError(f"{name} is an ONNX export, which runs on the CPU in its own precision. Load its checkpoint.")
    try:
        if config.export:
            network = _load_export(name, config, hub_arguments)
        else:
            network = AutoModel.from_pretrained(name, trust_remote_code=False, **hub_arguments | arguments)
    except SafetensorError as error:
        raise OSError(f"{name}: the weights are damaged or incomplete ({error}).") from error
    if "tokenizer" not in kwargs:
        with naming_damaged_json(name, hub_arguments):
            kwargs["tokenizer"] = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **hub_arguments)
    return pipeline(TASK, model=network, trust_remote_code=False, **kwargs)  # type: ignore[call-overload]


def load_weights(model: str | os.PathLike | None, purpose: str) -> TextSimilarityPipeline:
    """`load`, in fp32 on the CPU, for work that needs the weights in torch."""
    if model is not None and getattr(read_config(os.fspath(model)), "export", None):
        raise ValueError(f"{model} is an ONNX export. {purpose} needs the checkpoint that it was made from.")
    return load(model, device="cpu", dtype=torch.float32)


def _load_export(name: str, config: Any, hub_arguments: dict[str, Any]) -> Any:
    require_extra("onnx", "An ONNX export")
    from .onnx_models import load_export

    return load_export(Path(name if Path(name).is_dir() else snapshot_download(name, **hub_arguments)), config)


def as_pipeline(model: ModelSource) -> TextSimilarityPipeline:
    return load(model) if model is None or isinstance(model, str | os.PathLike) else model


def or_default[Model](model: Model) -> Model | None:
    """For where None cannot be given, or means something else."""
    return None if model == "default" and not Path("default").exists() else model


def default_checkpoint() -> Path:
    """The default model's folder, in the Hugging Face cache. Only the first call needs the network."""
    _, recipe = find_recipe("hierbert", preset=None)
    # A release that changes the recipe builds beside the old folder, which an older install may still be using.
    digest = hashlib.sha256(repr((FORMAT_VERSION, recipe)).encode()).hexdigest()[:12]
    folder = cached_assets_path("zhsim", "default-model", "checkpoints", assets_dir=constants.HF_ASSETS_CACHE) / digest
    if (folder / "config.json").exists():  # with no lock, so that a read-only cache works
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "config.json").exists():
            print(f"Building the default model from {recipe.backbone}. This happens once.", file=sys.stderr)
            from_backbone("hierbert", folder)
    return folder
