"""The defaults of a run, chosen for the model, the data and the machine."""

import statistics
from dataclasses import dataclass
from typing import Any

import torch

from ..modeling.document_encoder import ResidualOutput
from .data import TrainingData
from .examples import Example

LOSSES = {"eramm": ("cross-entropy",), "hierbert": ("cosent", "contrastive", "in-batch")}
# For the backbone, and for the layers after it.
_LEARNING_RATES = {"eramm": (1e-4, 1e-3), "hierbert": (3e-5, 1e-4)}
_SHALLOW_LAYERS = 6
_LORA_RATE = 5e-4
_LEAST_PAIRS_SEEN = 10_000
_LEAST_BF16_WIDTH = 256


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
    if data.are_documents:
        if not model.reads_sentences or stage not in (None, "document") or loss == "in-batch":
            raise ValueError("Unlabelled documents train HierBert's document stage, by the cosent or contrastive loss.")
        stage, labels = "document", {0, 1}
    if loss is None:
        loss = "in-batch" if model.reads_sentences and labels == {1} else LOSSES[architecture][0]
    if loss not in LOSSES[architecture]:
        raise ValueError(f"{architecture} has no loss {loss!r}. Choose from {', '.join(LOSSES[architecture])}.")
    if max(labels) < 0.5 if loss == "in-batch" else len(labels) == 1:
        kind = "similar or has no label" if min(labels) >= 0.5 else "different"
        raise ValueError(
            f"Every training pair is {kind}, so the {loss} loss has nothing to learn. Add labels, or name them with "
            "--label-column. With only similar pairs, train hierbert with the in-batch loss."
        )
    if stage is not None and not model.reads_sentences:
        raise ValueError("Only HierBert trains in stages.")
    if stage is None and model.reads_sentences:
        stage = _default_stage(model, data.train, lora)
    if lora is not None and (lora < 1 or stage == "document"):
        raise ValueError("LoRA needs a rank of at least 1, and a stage that trains the backbone: sentence or both.")
    if head_learning_rate is None:
        head_learning_rate = _LEARNING_RATES[architecture][1]
    if r_drop < 0 or head_learning_rate < 0:
        raise ValueError("R-Drop's weight and the head's learning rate cannot be negative.")
    return Recipe(loss, stage, head_learning_rate, lora, r_drop)


def default_arguments(model: Any, recipe: Recipe, pairs: int, given: dict[str, Any]) -> dict[str, Any]:
    """The TrainingArguments that differ from the stock ones, unless they are `given`."""
    backbone = model.config.text_config
    rate = _LEARNING_RATES[model.config.model_type][0]
    if backbone.num_hidden_layers > _SHALLOW_LAYERS:
        rate = min(rate, 3e-5)  # a deep backbone can diverge at a rate that suits a shallow one
    # Longer training on documents gains little, and costs the subjects that it has not seen.
    least_epochs = 1 if recipe.stage == "document" else 3
    use_cpu = given.get("use_cpu", not torch.accelerator.is_available())
    defaults = {
        "per_device_train_batch_size": 32,
        "num_train_epochs": min(max(least_epochs, round(_LEAST_PAIRS_SEEN / pairs)), 10),
        "learning_rate": _LORA_RATE if recipe.lora else rate,
        "warmup_steps": 0.1,
        "train_sampling_strategy": "group_by_length",
        "use_cpu": use_cpu,
        "bf16": not given.get("fp16") and backbone.hidden_size >= _LEAST_BF16_WIDTH and _has_fast_bf16(use_cpu),
        "eval_strategy": "steps" if given.get("eval_steps") else "epoch",
        "save_steps": 10**9,  # saves follow the clock and the evaluations
        "save_total_limit": 2,
        "logging_steps": 0.1,
        "dataloader_pin_memory": False,  # a batch has no tensors until the model makes them
    }
    return defaults | given


def _default_stage(model: Any, examples: list[Example], lora: int | None) -> str:
    length = statistics.median(example.characters for example in examples)
    if length >= model.config.document_characters:
        return "both" if lora else "document"
    # Stage one switches the document encoder off, which would throw away a trained one.
    is_trained = any(layer.weight.any() for layer in model.modules() if isinstance(layer, ResidualOutput))
    return "both" if is_trained and model.config.use_document_encoder else "sentence"


def _has_fast_bf16(use_cpu: bool) -> bool:
    if not use_cpu:
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
