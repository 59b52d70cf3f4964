"""Opens a checkpoint, an export or the default model as a pipeline."""

import os
import sys
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeGuard, cast

import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path, constants, snapshot_download
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, pipeline

from ..configuration.checkpoint_files import naming_damaged_json
from ..configuration.configuration_base import FORMAT_VERSION, TASK, SimilarityConfig, not_a_checkpoint
from ..convert.architectures import find_recipe
from ..convert.backbone import read_config
from ..convert.checkpoint import from_backbone
from ..convert.vector_statistics import fitting_texts
from ..io.digests import digest
from ..modeling.interface import PairModel
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.inputs import read_with_origins
from ..pipelines.text_similarity import TextSimilarityPipeline
from .extras import require_extra

_HUB_ARGUMENTS = ("revision", "token", "local_files_only", "cache_dir", "subfolder", "force_download")
_MODEL_ARGUMENTS = ("dtype", "device_map")
ModelSource = str | os.PathLike | TextSimilarityPipeline | None


def load(
    model: str | os.PathLike | None = None, *, trust_remote_code: bool = False, **kwargs: Any
) -> TextSimilarityPipeline:
    """The text-similarity pipeline for a checkpoint or an export, in a folder or on the Hub. None is the default model.

    It runs the installed code. `trust_remote_code` lets a backbone run code of its own, where it has any. `kwargs` are
    those of `from_pretrained`, such as `revision`, `cache_dir`, `subfolder` and `dtype`, or `device`, or the pipeline's
    options.
    """
    name = os.fspath(default_checkpoint(kwargs.get("cache_dir")) if model is None else model)
    hub_arguments = {key: kwargs.pop(key) for key in _HUB_ARGUMENTS if key in kwargs}
    if Path(name).is_dir() and (subfolder := hub_arguments.pop("subfolder", None)):
        name = str(Path(name, subfolder))
    config = read_config(name, trust_remote_code or _trusts_by_environment(), **hub_arguments)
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


def _trusts_by_environment() -> bool:
    return os.environ.get("ZHSIM_TRUST_REMOTE_CODE") == "1"


def load_weights(model: str | os.PathLike | None, purpose: str) -> tuple[SimilarityModel, ZhsimTokenizer]:
    """A checkpoint in fp32 on the CPU, for work that needs the weights in torch."""
    if model is not None and getattr(read_config(os.fspath(model), _trusts_by_environment()), "export", None):
        raise ValueError(f"{model} is an ONNX export. {purpose} needs the checkpoint that it was made from.")
    pipe = load(model, device="cpu", dtype=torch.float32)
    return cast(SimilarityModel, pipe.model), pipe.tokenizer


def _load_export(name: str, config: SimilarityConfig, hub_arguments: dict[str, Any]) -> SimilarityModel:
    require_extra("onnx", "An ONNX export")
    from .onnx_models import ONNX_MODELS

    arguments = dict(hub_arguments)
    subfolder = arguments.pop("subfolder", "")
    folder = Path(name if Path(name).is_dir() else snapshot_download(name, **arguments), subfolder)
    return ONNX_MODELS[config.model_type](config, folder)


def as_pipeline(model: ModelSource) -> TextSimilarityPipeline:
    return load(model) if model is None or isinstance(model, str | os.PathLike) else model


def is_hierbert(model: PairModel) -> TypeGuard[HierBertForLongTextSimilarity]:
    """By its config, as a user's pipeline may run the checkpoint's own code, or wrap the model for PEFT."""
    return model.config.model_type == "hierbert"


def pipeline_options(pipe: TextSimilarityPipeline) -> dict[str, Any]:
    """Those that it was made with. transformers has no public name for them."""
    return pipe._forward_params


def check_pairs(pipe: TextSimilarityPipeline, rows: Iterable[tuple[str, object]]) -> None:
    """Raise, before any is scored, for a model or an `(origin, pair)` that could not be."""
    pipe.model.check_can_score()
    deque(read_with_origins(pipe.read, rows), maxlen=0)


def or_default[Model](model: Model) -> Model | None:
    """For where None cannot be given, or means something else."""
    return None if model == "default" and not Path("default").exists() else model


def default_checkpoint(cache_dir: str | os.PathLike | None = None) -> Path:
    """The default model's folder, in the Hugging Face cache. Only the first call needs the network."""
    _, recipe = find_recipe("hierbert", preset=None)
    # A release that changes the recipe builds beside the old folder, which an older install may still be using.
    name = digest([repr((FORMAT_VERSION, recipe, fitting_texts()))], length=12)
    assets = Path(cache_dir or constants.HF_ASSETS_CACHE)
    folder = cached_assets_path("zhsim", "default-model", "checkpoints", assets_dir=assets) / name
    if (folder / "config.json").exists():  # with no lock, so that a read-only cache works
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "config.json").exists():
            print(f"Building the default model from {recipe.backbone}. This happens once.", file=sys.stderr)
            from_backbone("hierbert", folder)
    return folder
