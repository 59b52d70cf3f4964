"""Makes the models, the tokenizer and the pipeline known to transformers."""

import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from ..configuration.configuration_base import TASK
from ..convert.architectures import ARCHITECTURES, config_class_of
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.text_similarity import TextSimilarityPipeline


def register() -> None:
    for model_class in dict.fromkeys(architecture.model_class for architecture in ARCHITECTURES.values()):
        config_class = config_class_of(model_class)
        AutoConfig.register(config_class.model_type, config_class)
        AutoTokenizer.register(config_class, ZhsimTokenizer)
        for auto_class in config_class.auto_model_classes:
            getattr(transformers, auto_class).register(config_class, model_class)
    PIPELINE_REGISTRY.register_pipeline(TASK, TextSimilarityPipeline, pt_model=AutoModel, type="text")
