"""The architectures that can be built, each with its default backbone and its paper's settings."""

from dataclasses import dataclass, field
from typing import Any, cast

from ..configuration.configuration_base import SimilarityConfig
from ..modeling.modeling_abcnn import AbcnnForSequencePairClassification
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_bimpm import BimpmForSequencePairClassification
from ..modeling.modeling_cross_encoder import CrossEncoderForSequencePairClassification
from ..modeling.modeling_eramm import ErammForSequencePairClassification
from ..modeling.modeling_esim import EsimForSequencePairClassification
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.modeling_siamese_lstm import SiameseLstmForSequencePairClassification

CHINESE_BERT = "google-bert/bert-base-chinese"
PAPER_BACKBONE = "hfl/chinese-bert-wwm"


@dataclass(frozen=True)
class Recipe:
    """A backbone, with settings for the config and the tokenizer, and `tuned` ones for weights that are new."""

    backbone: str
    config: dict[str, Any] = field(default_factory=dict)
    tokenizer: dict[str, Any] = field(default_factory=dict)
    tuned: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Architecture:
    model_class: type[SimilarityModel]
    presets: dict[str | None, Recipe]


def _on_either_bert(model_class: type[SimilarityModel], **settings: Any) -> Architecture:
    recipes = {None: Recipe(CHINESE_BERT, **settings), "paper": Recipe(PAPER_BACKBONE, **settings)}
    return Architecture(model_class, recipes)


_ERAMM_TOKENIZER = {"max_tokens": 8192}
# The second paper's sentence encoder is HierBert with no document layers. It is "raw" until it is trained.
_SENTENCE_BERT = _on_either_bert(
    HierBertForLongTextSimilarity,
    config={"document_layers": 0, "use_document_encoder": False},
    tokenizer={"unsplit_characters": 510},
)

ARCHITECTURES = {
    "eramm": Architecture(
        ErammForSequencePairClassification,
        {
            None: Recipe(CHINESE_BERT, tokenizer=_ERAMM_TOKENIZER),
            "paper": Recipe(PAPER_BACKBONE, {"share_gate": False, "scale_attention": False}, _ERAMM_TOKENIZER),
        },
    ),
    "hierbert": Architecture(
        HierBertForLongTextSimilarity,
        {
            None: Recipe(
                "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
                # Chosen on dev pairs by benchmarks/default_model.py and mixed_lengths.py.
                tuned={
                    "lead_weight": 8,
                    "remove_common_direction": True,
                    "lexical_size": 640,
                    "lexical_share": 0.5,
                    "unsplit_characters": 48,
                    "question_characters": 24,
                },
            ),
            "paper": Recipe(
                PAPER_BACKBONE,
                {"max_sentences": 80, "learn_position_scale": False, "weigh_by_length": False},
                {"sentence_characters": 510},
            ),
        },
    ),
    "esim": _on_either_bert(EsimForSequencePairClassification),
    "bimpm": _on_either_bert(BimpmForSequencePairClassification),
    "abcnn": _on_either_bert(AbcnnForSequencePairClassification),
    "siamese-lstm": _on_either_bert(SiameseLstmForSequencePairClassification),
    "cross-encoder": _on_either_bert(CrossEncoderForSequencePairClassification),
    "raw-bert": _SENTENCE_BERT,
    "siamese-bert": _SENTENCE_BERT,
}


def find_recipe(architecture: str, preset: str | None) -> tuple[type[SimilarityModel], Recipe]:
    """The model class and the recipe that two names stand for."""
    if architecture not in ARCHITECTURES:
        raise ValueError(f"Unknown architecture {architecture!r}. Choose from {', '.join(ARCHITECTURES)}.")
    found = ARCHITECTURES[architecture]
    if preset not in found.presets:
        raise ValueError(f"Unknown preset {preset!r}. Choose from {', '.join(filter(None, found.presets))}.")
    return found.model_class, found.presets[preset]


def config_class_of(model_class: type[SimilarityModel]) -> type[SimilarityConfig]:
    return cast(type[SimilarityConfig], model_class.config_class)
