"""The model that a run starts from, and which of its weights train."""

import os
from typing import Any

from ..convert.architectures import ARCHITECTURES
from ..convert.checkpoint import build
from ..extras import require_extra
from ..loading import load_weights
from ..model_cards import hub_name
from ..modeling.modeling_baseline import CharacterModel
from ..quality.fitting import Calibration
from .recipe import Recipe


def open_model(
    name: str | os.PathLike,
    backbone: str | os.PathLike | None,
    layers: int | None,
    preset: str | None,
    long_text: str | None,
    seed: int,
) -> tuple[Any, Any, str | None]:
    """An uncalibrated fp32 model for an architecture or a checkpoint, its tokenizer, and its base on the Hub."""
    if name in ARCHITECTURES:
        model, tokenizer, source = build(str(name), backbone, layers, preset, seed, {})
    elif (backbone, layers, preset) != (None, None, None):
        raise ValueError(
            f"--backbone, --layers and --preset make a new eramm or hierbert, and {name} is no architecture."
        )
    else:
        pipe, source = load_weights(name, "Training"), os.fspath(name)
        model, tokenizer = pipe.model, pipe.tokenizer
    if long_text is not None:
        tokenizer.check_long_text(long_text)
        tokenizer.long_text = long_text
    Calibration().store(model.config)
    if hasattr(model.config, "head_trained"):
        model.config.head_trained = True
    return model.float(), tokenizer, hub_name(source)


def choose_weights(model: Any, recipe: Recipe) -> None:
    if recipe.stage is not None:
        model.set_training_stage(recipe.stage)
    # A BERT's take most of the optimizer's time, for little gain. The papers freeze nothing.
    if not isinstance(model, CharacterModel) and model.config.preset != "paper":
        model.get_input_embeddings().requires_grad_(False)
    if recipe.lora:
        require_extra("lora", "LoRA")
        from peft import LoraConfig, get_peft_model

        adapters = LoraConfig(r=recipe.lora, lora_alpha=2 * recipe.lora, target_modules="all-linear")
        model.backbone = get_peft_model(model.backbone, adapters)


def merge_adapters(model: Any, recipe: Recipe) -> None:
    """Leave an ordinary checkpoint, which loads without peft."""
    if recipe.lora:
        model.backbone = model.backbone.merge_and_unload()
