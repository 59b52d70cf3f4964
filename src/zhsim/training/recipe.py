"""The defaults of a run, chosen for the model, the data and the machine."""

import statistics
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import torch
from transformers import PreTrainedModel

from ..modeling.document_encoder import ResidualOutput
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_baseline import CharacterModel
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity, Stage
from ..runtime.extras import require_extra
from ..runtime.loading import is_hierbert
from .data import TrainingData
from .examples import Example

_COSINE_LOSSES = ["cosent", "contrastive", "in-batch"]
_CHARACTER_RATE = 2e-3
_SHALLOW_LAYERS, _BASE_LAYERS = 6, 12
_MANY_PAIRS = 50_000
_LORA_RATE = 5e-4
SCRATCH_RATES = 1e-3, 2e-3
_PAPER_RATE = 2e-5
_IN_BATCH_WEIGHT = 0.3
_MIN_PAIRS_SEEN = 10_000
_MIN_BF16_WIDTH = 256


@dataclass(frozen=True)
class RecipeOptions:
    """How to train. What is left out is chosen for the model and the data.

    Args:
        head_learning_rate: For the layers after the backbone. `learning_rate` is the backbone's.
        loss: For HierBert: "cosent", "contrastive" or "in-batch".
        stage: What of HierBert trains: "sentence", "document" or "both".
        lora: Train the backbone by LoRA of this rank. The adapters are merged at the end.
        r_drop: The weight of a loss that makes two passes with dropout agree.
        adversarial: Train on each batch again, with the word embeddings moved against the model by this share of
            their size.
        in_batch_weight: For ERAMM: the weight of a loss that tells a text's paraphrases from the batch's other texts.
    """

    head_learning_rate: float | None = None
    loss: str | None = None
    stage: Stage | None = None
    lora: int | None = None
    r_drop: float = 0.0
    adversarial: float = 0.0
    in_batch_weight: float | None = None


@dataclass(frozen=True)
class Recipe(RecipeOptions):
    """What a run does beyond its TrainingArguments, with the choices made."""

    head_learning_rate: float = 0.0
    loss: str = "cross-entropy"
    in_batch_weight: float = 0.0
    is_from_scratch: bool = False  # no layer is pretrained


def choose_recipe(model: SimilarityModel, data: TrainingData, given: RecipeOptions, is_from_scratch: bool) -> Recipe:
    """Check what the user chose, and fill in the rest."""
    labels, loss, stage, lora = {example.label for example in data.train}, given.loss, given.stage, given.lora
    if data.are_documents:
        if not is_hierbert(model) or stage not in (None, "document") or loss == "in-batch":
            raise ValueError("Unlabelled documents train HierBert's document stage, by the cosent or contrastive loss.")
        stage, labels = "document", {0, 1}
    if is_hierbert(model):
        losses, stage = _COSINE_LOSSES, stage or _default_stage(model, data.train, lora)
        loss = loss or ("contrastive" if model.config.preset == "paper" else "in-batch" if labels == {1} else "cosent")
    elif stage is not None:
        raise ValueError("Only HierBert trains in stages.")
    else:
        losses, loss = ["cross-entropy"], loss or "cross-entropy"
    if loss not in losses:
        raise ValueError(f"{model.config.model_type} has no loss {loss!r}. Choose from {', '.join(losses)}.")
    if max(labels) < 0.5 if loss == "in-batch" else len(labels) == 1:
        kind = "similar or has no label" if min(labels) >= 0.5 else "different"
        raise ValueError(
            f"Every training pair is {kind}, so the {loss} loss has nothing to learn. Add labels, or name them with "
            "`label_column`. With only similar pairs, train hierbert with the in-batch loss."
        )
    if lora is not None and (lora < 1 or stage == "document"):
        raise ValueError("LoRA needs a rank of at least 1, and a stage that trains the backbone: sentence or both.")
    if lora is not None and (is_from_scratch or isinstance(model, CharacterModel)):
        raise ValueError(f"This {model.config.title} has no pretrained layers for LoRA to adapt.")
    if given.adversarial and stage == "document":
        raise ValueError("`adversarial` needs a stage that runs the backbone: sentence or both.")
    head_rate = given.head_learning_rate
    if head_rate is None:
        head_rate = _learning_rates(model, is_from_scratch)[1]
    in_batch = _in_batch_weight(model, given.in_batch_weight, is_from_scratch)
    if min(given.r_drop, given.adversarial, in_batch, head_rate) < 0:
        raise ValueError("A loss's weight, the adversarial step and the head's learning rate cannot be negative.")
    chosen = replace(given, head_learning_rate=head_rate, loss=loss, stage=stage, in_batch_weight=in_batch)
    return Recipe(**asdict(chosen), is_from_scratch=is_from_scratch)


def choose_weights(model: SimilarityModel, recipe: Recipe) -> None:
    if recipe.stage is not None and is_hierbert(model):
        model.set_training_stage(recipe.stage)
    # A BERT's take most of the optimizer's time, for little gain. The papers freeze nothing.
    if not (isinstance(model, CharacterModel) or recipe.is_from_scratch or model.config.preset == "paper"):
        model.get_input_embeddings().requires_grad_(False)
    if recipe.lora:
        require_extra("lora", "LoRA")
        from peft import LoraConfig, get_peft_model

        adapters = LoraConfig(r=recipe.lora, lora_alpha=2 * recipe.lora, target_modules="all-linear")
        model.backbone = get_peft_model(cast(PreTrainedModel, model.backbone), adapters)


def default_arguments(model: SimilarityModel, recipe: Recipe, pairs: int, given: dict[str, Any]) -> dict[str, Any]:
    """The TrainingArguments that differ from the stock ones, unless they are `given`."""
    width = 0 if isinstance(model, CharacterModel) else model.config.text_config.hidden_size
    # Longer training on documents gains little, and costs the subjects that it has not seen.
    min_epochs = 1 if recipe.stage == "document" else 3
    defaults = {
        "per_device_train_batch_size": _batch_size(recipe, pairs),
        "num_train_epochs": min(max(min_epochs, round(_MIN_PAIRS_SEEN / pairs)), 10),
        "learning_rate": _LORA_RATE if recipe.lora else _learning_rates(model, recipe.is_from_scratch)[0],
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


def _in_batch_weight(model: SimilarityModel, given: float | None, is_from_scratch: bool) -> float:
    is_eramm = model.config.model_type == "eramm"
    if given and not is_eramm:
        raise ValueError("`in_batch_weight` is for ERAMM. HierBert has the in-batch `loss`.")
    if given is not None:
        return given
    return _IN_BATCH_WEIGHT if is_eramm and is_from_scratch and model.config.preset != "paper" else 0.0


def _batch_size(recipe: Recipe, pairs: int) -> int:
    """A larger batch shares more of its texts, and leaves few pairs too few steps."""
    if pairs < _MANY_PAIRS:
        return 32
    return 256 if recipe.is_from_scratch else 64 if recipe.loss == "cross-entropy" else 32


def _learning_rates(model: SimilarityModel, is_from_scratch: bool) -> tuple[float, float]:
    """For the backbone, and for the layers after it."""
    if isinstance(model, CharacterModel):
        return _CHARACTER_RATE, _CHARACTER_RATE
    if is_from_scratch:
        return SCRATCH_RATES
    if is_hierbert(model):  # ERAMM's paper gives no rate
        return (_PAPER_RATE, _PAPER_RATE) if model.config.preset == "paper" else (3e-5, 1e-4)
    # A deep backbone can diverge at a rate that suits a shallow one.
    layers = model.config.text_config.num_hidden_layers
    return 1e-4 if layers <= _SHALLOW_LAYERS else 5e-5 if layers <= _BASE_LAYERS else 3e-5, 1e-3


def _default_stage(model: HierBertForLongTextSimilarity, examples: list[Example], lora: int | None) -> Stage:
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
