"""Makes the models, the tokenizer and the pipeline known to transformers."""

import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from ..configuration.configuration_base import TASK
from ..convert.architectures import ARCHITECTURES, config_class_of
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.text_similarity import TextSimilarityPipeline


class _DefaultModel(dict[str, tuple[str, str | None]]):
    """Builds the default model only when `pipeline` asks for it."""

    def __getitem__(self, key: str) -> tuple[str, str | None]:
        from .loading import default_checkpoint

        return str(default_checkpoint()), None


def register() -> None:
    for model_class in dict.fromkeys(architecture.model_class for architecture in ARCHITECTURES.values()):
        config_class = config_class_of(model_class)
        AutoConfig.register(config_class.model_type, config_class)
        AutoTokenizer.register(config_class, ZhsimTokenizer)
        for auto_class in config_class.auto_model_classes:
            getattr(transformers, auto_class).register(config_class, model_class)
    default = _DefaultModel(model=("the default model", None))
    PIPELINE_REGISTRY.register_pipeline(TASK, TextSimilarityPipeline, AutoModel, default, type="text")
