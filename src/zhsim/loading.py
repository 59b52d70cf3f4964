"""Opens a checkpoint as a pipeline."""

import os
from typing import Any

from safetensors import SafetensorError
from transformers import pipeline

from .configuration.configuration_base import TASK, SimilarityConfig, not_a_checkpoint
from .convert.backbone import read_config
from .default_model import default_checkpoint
from .pipelines.text_similarity import TextSimilarityPipeline

_HUB_ARGUMENTS = ("revision", "token", "local_files_only")
ModelSource = str | os.PathLike | TextSimilarityPipeline | None


def load(model: str | os.PathLike | None = None, **kwargs: Any) -> TextSimilarityPipeline:
    """The text-similarity pipeline for a checkpoint folder or Hub repository. None is the default model.

    It runs the installed code, never a checkpoint's own. `kwargs` go to `transformers.pipeline`: `device`, `dtype`,
    `revision`, or the pipeline's options.
    """
    name = os.fspath(default_checkpoint() if model is None else model)
    hub_arguments = {key: kwargs[key] for key in _HUB_ARGUMENTS if key in kwargs}
    config = read_config(name, **hub_arguments)
    if not isinstance(config, SimilarityConfig):  # before its weights are downloaded
        raise not_a_checkpoint(config.model_type)
    try:
        return pipeline(TASK, model=name, trust_remote_code=False, **kwargs)  # type: ignore[call-overload]
    except SafetensorError as error:
        raise OSError(f"{name}: the weights are damaged or incomplete ({error}).") from error


def as_pipeline(model: ModelSource) -> TextSimilarityPipeline:
    return load(model) if model is None or isinstance(model, str | os.PathLike) else model
