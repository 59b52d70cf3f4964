"""Loads a pretrained encoder, and fits it to a zhsim tokenizer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import (
    CONFIG_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.utils import logging

from ..configuration.backbone_code import backbone_sources, trust
from ..configuration.checkpoint_files import naming_damaged_json
from ..configuration.configuration_base import SimilarityConfig
from ..configuration.remote_code import find_module
from ..configuration.saving import EARLIER_FILES, STAGING_PREFIX
from ..modeling.fast_backbone import first_position
from ..modeling.modeling_base import check_no_weights_missing

_MAX_SEGMENT_TOKENS = 512
_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def read_config(name: str, trust_remote_code: bool = False, **hub_arguments: Any) -> PreTrainedConfig:
    """The config of a Hub repository or a folder."""
    if Path(name).is_dir():
        if not Path(name, "config.json").is_file():
            if earlier := next(Path(name).glob(f"{STAGING_PREFIX}*/{EARLIER_FILES}"), None):
                raise FileNotFoundError(
                    f"{name} has no config.json, as a save was interrupted. To finish that save, move the files in "
                    f"{earlier.parent} up into {name}."
                )
            raise FileNotFoundError(f"{name} has no config.json, so it is not a model's folder.")
    elif Path(name).exists() or not _REPOSITORY.fullmatch(name):
        raise FileNotFoundError(f"{name} is not a folder or the name of a Hub repository.")
    fields, _ = PreTrainedConfig.get_config_dict(name, **hub_arguments)
    model_type, code = fields.get("model_type", ""), fields.get("backbone_code")
    is_known = model_type in CONFIG_MAPPING
    if "auto_map" in fields and not (is_known or trust_remote_code):
        raise ValueError(f"{name} runs code of its own. If you trust that code, pass `trust_remote_code=True`.")
    if code and trust_remote_code:
        roles = code.keys() - {"digest"}
        trust(**{role: get_class_from_dynamic_module(code[role], name, **hub_arguments) for role in sorted(roles)})
    is_ours = is_known and issubclass(CONFIG_MAPPING[model_type], SimilarityConfig)
    return AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code and not is_ours, **hub_arguments)


def load_backbone(
    name: str,
    layers: int | None,
    auto_class: type[AutoModel | AutoModelForMaskedLM] = AutoModel,
    trust_remote_code: bool = False,
) -> tuple[PreTrainedModel, PreTrainedTokenizerFast]:
    """The encoder of a Hub repository or a folder, in fp32 and cut to its first `layers` layers, and its tokenizer."""
    config = read_config(name, trust_remote_code)
    if isinstance(config, SimilarityConfig):
        raise ValueError(f"{name} is a zhsim checkpoint already. A backbone is a plain encoder, such as BERT.")
    if config.is_encoder_decoder:
        raise ValueError(f"{name} is an encoder-decoder model. A backbone is a plain encoder, such as BERT.")
    if layers is not None:
        if not 1 <= layers <= config.num_hidden_layers:
            raise ValueError(f"layers must be from 1 to {config.num_hidden_layers} for {name}, not {layers}.")
        keep_first_layers(config, layers)
    with _without_load_report(), naming_damaged_json(name, {}):
        encoder, report = auto_class.from_pretrained(
            name, config=config, dtype=torch.float32, output_loading_info=True, trust_remote_code=trust_remote_code
        )
    check_no_weights_missing(name, [key for key in report["missing_keys"] if not key.startswith("pooler.")])
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    encoder.config.name_or_path = ""  # a local path must not travel with the checkpoint
    if hasattr(encoder.config, "use_cache"):
        encoder.config.use_cache = False  # a decoder, such as Qwen3, would keep every layer's keys
    with naming_damaged_json(name, {}):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust_remote_code)
    if not isinstance(tokenizer, PreTrainedTokenizerFast):
        raise ValueError(f"The backbone's {type(tokenizer).__name__} is not a fast tokenizer, which zhsim needs.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError(f"{name} has no vocabulary. Save the backbone's tokenizer in the same folder.")
    return encoder, tokenizer


def trust_own_code(encoder: PreTrainedModel, name: str) -> dict[str, str] | None:
    """The config's `backbone_code`, for an encoder whose class is not one of transformers'."""
    classes = {"config": type(encoder.config), "model": type(encoder)}
    own = {role: cls for role, cls in classes.items() if not cls.__module__.startswith("transformers.")}
    if not own:
        vars(encoder.config).pop("auto_map", None)
        return None
    code = trust(**own)
    if taken := [file for file in backbone_sources(code) if find_module(Path(file).stem)]:
        raise ValueError(f"{name} has a file {taken[0]}, as a zhsim checkpoint does. Rename it in a copy.")
    return code


def keep_first_layers(config: PreTrainedConfig, layers: int) -> None:
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]


def max_segment_tokens(encoder: PreTrainedModel) -> int:
    """The most tokens that `encoder` is given at once."""
    positions = getattr(encoder.config, "max_position_embeddings", _MAX_SEGMENT_TOKENS)
    return min(_MAX_SEGMENT_TOKENS, positions - first_position(encoder))


@torch.no_grad()
def add_embeddings(encoder: PreTrainedModel, known: int, total: int) -> None:
    """Give the ids from `known` up to `total` random embeddings, with the mean and spread of the known ones."""
    weights = encoder.resize_token_embeddings(total, mean_resizing=False).weight
    spread, mean = torch.std_mean(weights[:known], dim=0)
    weights[known:] = mean + spread * torch.randn_like(weights[known:])


@contextmanager
def _without_load_report() -> Iterator[None]:
    # The report lists the dropped layers and the pretraining head, which are expected. Missing weights are refused.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
