"""Assembles a checkpoint folder: weights, config, tokenizer, code and card."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..configuration.saving import atomic_folder
from ..model_cards.card import hub_name, write_card
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from .architectures import config_class_of, find_recipe
from .backbone import add_embeddings, load_backbone, max_segment_tokens, trust_own_code
from .sentence_modules import read_sentence_modules
from .state_dict import load_exactly, read_state_dict
from .tokenizer import convert_tokenizer
from .vector_statistics import fill_statistics, fit_thresholds

_TOKENIZER_SETTINGS = {"unsplit_characters", "long_text", "prompts", "default_prompt_name"}


def from_backbone(
    architecture: str,
    output: str | os.PathLike,
    *,
    backbone: str | os.PathLike | None = None,
    layers: int | None = None,
    preset: str | None = None,
    seed: int = 0,
    trust_remote_code: bool = False,
    **settings: Any,
) -> Path:
    """Write a new checkpoint on a pretrained encoder, and return its folder.

    Args:
        architecture: "eramm", "hierbert", or a baseline such as "esim".
        output: A folder that is new or empty.
        backbone: A Hub repository or a folder. A sentence-transformers model keeps its pooling and prompts.
        layers: Keep only the backbone's first layers.
        preset: "paper" for the paper's backbone and settings.
        seed: Seeds the new weights.
        trust_remote_code: Run the backbone's own code. The checkpoint carries it, and asks for the same trust.
        settings: Fields of the architecture's config, such as `use_gate=False`, or the tokenizer's
            `unsplit_characters`, `long_text`, `prompts` or `default_prompt_name`.
    """
    with atomic_folder(output) as folder:
        _save(folder, *build(architecture, backbone, layers, preset, seed, settings, trust_remote_code))
    return Path(output)


def from_state_dict(
    architecture: str,
    weights: str | os.PathLike | Mapping[str, Any],
    output: str | os.PathLike,
    *,
    key_map: Mapping[str, str] | None = None,
    backbone: str | os.PathLike | None = None,
    layers: int | None = None,
    preset: str | None = None,
    trust_remote_code: bool = False,
    **settings: Any,
) -> Path:
    """Write a checkpoint from trained PyTorch weights, and return its folder.

    Args:
        weights: A state dict, or a safetensors or `torch.save` file of one. `module.` prefixes are removed.
        key_map: Maps the start of a key to its replacement, such as `{"bert.": "backbone."}`. The longest match wins.

    The other arguments are those of `from_backbone`, and describe the model that was trained.
    """
    with atomic_folder(output) as folder:
        state_dict = read_state_dict(weights)
        # Weights that began as `from_backbone`'s have its tables, and need its settings.
        is_tuned = "lexical_size" not in settings and any(key.endswith("terms.ids") for key in state_dict)
        model, tokenizer, backbone = build(
            architecture, backbone, layers, preset, 0, settings, trust_remote_code, is_tuned
        )
        load_exactly(model, state_dict, key_map or {})
        if hasattr(model.config, "head_trained"):
            model.config.head_trained = settings.get("head_trained", True)
        _save(folder, model, tokenizer, backbone)
    return Path(output)


def build(
    architecture: str,
    backbone: str | os.PathLike | None,
    layers: int | None,
    preset: str | None,
    seed: int,
    settings: dict[str, Any],
    trust_remote_code: bool = False,
    is_tuned: bool = True,
) -> tuple[SimilarityModel, ZhsimTokenizer, str]:
    """A new model, its tokenizer and its backbone's name, in memory."""
    model_class, recipe = find_recipe(architecture, preset)
    config_class = config_class_of(model_class)
    config_fields = {field.name for field in dataclasses.fields(config_class)}
    if unknown := settings.keys() - config_fields - _TOKENIZER_SETTINGS:
        raise ValueError(f"{config_class.__name__} has no setting {min(unknown)!r}.")
    if settings.get("prompts") and not model_class.by_sentence:
        raise ValueError("Prompts are for HierBert, which keeps its backbone's embeddings.")
    name = os.fspath(recipe.backbone if backbone is None else backbone)
    tuned = recipe.tuned if is_tuned else {}
    settings = (
        ({"exact_terms": True} if model_class.by_sentence and is_tuned else {}) | tuned | recipe.config | settings
    )

    with torch.random.fork_rng(devices=[]):
        encoder, source_tokenizer = load_backbone(name, layers, trust_remote_code=trust_remote_code)
        inherited, pooler_weights = read_sentence_modules(name) if model_class.by_sentence else ({}, {})
        settings = inherited | settings
        tokenizer_settings = recipe.tokenizer | {
            key: settings.pop(key) for key in _TOKENIZER_SETTINGS & settings.keys()
        }
        tokenizer_settings |= model_class.tokenizer_settings(max_segment_tokens(encoder))
        tokenizer = convert_tokenizer(source_tokenizer, **tokenizer_settings)
        torch.default_generator.manual_seed(seed)
        add_embeddings(encoder, len(source_tokenizer), len(tokenizer))
        code = trust_own_code(encoder, name)
        model = model_class(config_class(text_config=encoder.config, backbone_code=code, preset=preset, **settings))
    model.start_from(encoder)
    if isinstance(model, HierBertForLongTextSimilarity):
        model.config.prompt_ids = tokenizer.prompt_ids()
        model.sentence_pooler.load_state_dict(pooler_weights, strict=bool(pooler_weights))
        fill_statistics(model, tokenizer)
        if tuned and not settings.keys() & {"threshold", "mixed_threshold", "document_threshold"}:
            model.config.update(fit_thresholds(model, tokenizer))
    return model, tokenizer, name


def _save(folder: Path, model: SimilarityModel, tokenizer: ZhsimTokenizer, backbone: str) -> None:
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    write_card(folder, model.config, tokenizer, base_model=hub_name(backbone))
