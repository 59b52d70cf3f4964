"""Makes the models, the tokenizer and the pipeline known to transformers."""

import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration.configuration_base import TASK, SimilarityConfig
from .configuration.configuration_eramm import ErammConfig
from .configuration.configuration_hierbert import HierBertConfig
from .modeling.modeling_eramm import ErammForSequencePairClassification
from .modeling.modeling_hierbert import HierBertForLongTextSimilarity
from .modeling.tokenization_zhsim import ZhsimTokenizer
from .pipelines.text_similarity import TextSimilarityPipeline

_MODELS: dict[type[SimilarityConfig], type] = {
    ErammConfig: ErammForSequencePairClassification,
    HierBertConfig: HierBertForLongTextSimilarity,
}


def register() -> None:
    for config_class, model_class in _MODELS.items():
        AutoConfig.register(config_class.model_type, config_class)
        AutoTokenizer.register(config_class, ZhsimTokenizer)
        for auto_class in config_class.auto_model_classes:
            getattr(transformers, auto_class).register(config_class, model_class)
    PIPELINE_REGISTRY.register_pipeline(TASK, TextSimilarityPipeline, pt_model=AutoModel, type="text")
