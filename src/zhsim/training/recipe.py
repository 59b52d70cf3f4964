"""The defaults of a run, chosen for the model, the data and the machine."""

import statistics
from dataclasses import dataclass
from typing import Any

import torch

from ..modeling.document_encoder import ResidualOutput
from ..modeling.modeling_baseline import CharacterModel
from .data import TrainingData
from .examples import Example

_COSINE_LOSSES = ("cosent", "contrastive", "in-batch")
_CHARACTER_RATE = 2e-3
_SHALLOW_LAYERS, _BASE_LAYERS = 6, 12
_MANY_PAIRS = 50_000
_LORA_RATE = 5e-4
_PAPER_RATE = 2e-5
_MIN_PAIRS_SEEN = 10_000
_MIN_BF16_WIDTH = 256


@dataclass(frozen=True)
class Recipe:
    """What a run does beyond its TrainingArguments."""

    loss: str
    stage: str | None
    head_learning_rate: float
    lora: int | None
    r_drop: float


def choose_recipe(
    model: Any,
    data: TrainingData,
    *,
    loss: str | None,
    stage: str | None,
    head_learning_rate: float | None,
    lora: int | None,
    r_drop: float,
) -> Recipe:
    """Check what the user chose, and fill in the rest."""
    architecture, labels = model.config.model_type, {example.label for example in data.train}
    losses = _COSINE_LOSSES if model.reads_sentences else ("cross-entropy",)
    if data.are_documents:
        if not model.reads_sentences or stage not in (None, "document") or loss == "in-batch":
            raise ValueError("Unlabelled documents train HierBert's document stage, by the cosent or contrastive loss.")
        stage, labels = "document", {0, 1}
    if loss is None:
        loss = "in-batch" if model.reads_sentences and labels == {1} else losses[0]
        loss = "contrastive" if _is_paper_hierbert(model) else loss
    if loss not in losses:
        raise ValueError(f"{architecture} has no loss {loss!r}. Choose from {', '.join(losses)}.")
    if max(labels) < 0.5 if loss == "in-batch" else len(labels) == 1:
        kind = "similar or has no label" if min(labels) >= 0.5 else "different"
        raise ValueError(
            f"Every training pair is {kind}, so the {loss} loss has nothing to learn. Add labels, or name them with "
            "`label_column`. With only similar pairs, train hierbert with the in-batch loss."
        )
    if stage is not None and not model.reads_sentences:
        raise ValueError("Only HierBert trains in stages.")
    if stage is None and model.reads_sentences:
        stage = _default_stage(model, data.train, lora)
    if lora is not None and (lora < 1 or stage == "document"):
        raise ValueError("LoRA needs a rank of at least 1, and a stage that trains the backbone: sentence or both.")
    if lora is not None and isinstance(model, CharacterModel):
        raise ValueError(f"{model.config.title} has no pretrained layers for LoRA to adapt.")
    if head_learning_rate is None:
        head_learning_rate = _learning_rates(model)[1]
    if r_drop < 0 or head_learning_rate < 0:
        raise ValueError("R-Drop's weight and the head's learning rate cannot be negative.")
    return Recipe(loss, stage, head_learning_rate, lora, r_drop)


def default_arguments(model: Any, recipe: Recipe, pairs: int, given: dict[str, Any]) -> dict[str, Any]:
    """The TrainingArguments that differ from the stock ones, unless they are `given`."""
    width = 0 if isinstance(model, CharacterModel) else model.config.text_config.hidden_size
    # Longer training on documents gains little, and costs the subjects that it has not seen.
    min_epochs = 1 if recipe.stage == "document" else 3
    defaults = {
        # A larger batch shares more of its texts, and leaves few pairs too few steps.
        "per_device_train_batch_size": 64 if recipe.loss == "cross-entropy" and pairs >= _MANY_PAIRS else 32,
        "num_train_epochs": min(max(min_epochs, round(_MIN_PAIRS_SEEN / pairs)), 10),
        "learning_rate": _LORA_RATE if recipe.lora else _learning_rates(model)[0],
        "train_sampling_strategy": "group_by_length",
        "eval_strategy": "steps" if given.get("eval_steps") else "epoch",
    }
    return common_arguments(width, given) | defaults | given


def common_arguments(width: int, given: dict[str, Any]) -> dict[str, Any]:
    """Those that pretraining has too. `width` is that of the layers which would run in bf16."""
    use_cpu = given.get("use_cpu", not torch.accelerator.is_available())
    return {
        "warmup_steps": 0.1,
        "use_cpu": use_cpu,
        "bf16": not given.get("fp16") and width >= _MIN_BF16_WIDTH and has_fast_bf16(use_cpu),
        "save_steps": 10**9,  # saves follow the clock and the evaluations
        "save_total_limit": 2,
        "logging_steps": 0.1,
        "dataloader_pin_memory": False,  # a batch of pairs has no tensors until the model makes them
    }


def _is_paper_hierbert(model: Any) -> bool:
    """ERAMM's paper gives no rate, and its loss is the only one."""
    return model.reads_sentences and model.config.preset == "paper"


def _learning_rates(model: Any) -> tuple[float, float]:
    """For the backbone, and for the layers after it."""
    if isinstance(model, CharacterModel):
        return _CHARACTER_RATE, _CHARACTER_RATE
    if _is_paper_hierbert(model):
        return _PAPER_RATE, _PAPER_RATE
    if model.reads_sentences:
        return 3e-5, 1e-4
    # A deep backbone can diverge at a rate that suits a shallow one.
    layers = model.config.text_config.num_hidden_layers
    return 1e-4 if layers <= _SHALLOW_LAYERS else 5e-5 if layers <= _BASE_LAYERS else 3e-5, 1e-3


def _default_stage(model: Any, examples: list[Example], lora: int | None) -> str:
    length = statistics.median(example.characters for example in examples)
    if length >= model.config.document_characters:
        return "both" if lora else "document"
    # Stage one switches the document encoder off, which would throw away a trained one.
    is_trained = any(layer.weight.any() for layer in model.modules() if isinstance(layer, ResidualOutput))
    return "both" if is_trained and model.config.use_document_encoder else "sentence"


def has_fast_bf16(use_cpu: bool) -> bool:
    if not use_cpu:
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
