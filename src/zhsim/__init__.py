"""Chinese text similarity for short questions and long documents, as Hugging Face models.

After `import zhsim`, the Auto classes and `pipeline("text-similarity")` load its checkpoints without trust_remote_code.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from .calibration import calibrate as calibrate
    from .comparison.page import comparison_page as comparison_page
    from .configuration.configuration_eramm import ErammConfig as ErammConfig
    from .configuration.configuration_hierbert import HierBertConfig as HierBertConfig
    from .convert import from_backbone as from_backbone
    from .convert import from_state_dict as from_state_dict
    from .evaluation import evaluate as evaluate
    from .exporting import export as export
    from .loading import load as load
    from .modeling.modeling_eramm import ErammForSequencePairClassification as ErammForSequencePairClassification
    from .modeling.modeling_hierbert import HierBertForLongTextSimilarity as HierBertForLongTextSimilarity
    from .modeling.tokenization_zhsim import ZhsimTokenizer as ZhsimTokenizer
    from .pipelines.text_similarity import TextSimilarityPipeline as TextSimilarityPipeline
    from .publishing import push as push
    from .retrieval.deduplication import dedup as dedup
    from .retrieval.indexing import Index as Index
    from .retrieval.indexing import index as index
    from .retrieval.matching import match as match
    from .retrieval.mining import faq_pairs as faq_pairs
    from .retrieval.mining import mine_negatives as mine_negatives
    from .scoring import score as score
    from .serving.server import create_app as create_app
    from .serving.server import create_page as create_page
    from .serving.server import serve as serve
    from .tables.documents import read_document as read_document
    from .tables.reader import read_pairs as read_pairs
    from .tables.reader import read_texts as read_texts
    from .training.distillation import distill as distill
    from .training.pretraining import pretrain as pretrain
    from .training.run import train as train

# Names load on first use, and registration waits for transformers, so that `zhsim --help` does not import torch.
_MODULE_OF = {
    "ErammConfig": "configuration.configuration_eramm",
    "ErammForSequencePairClassification": "modeling.modeling_eramm",
    "HierBertConfig": "configuration.configuration_hierbert",
    "HierBertForLongTextSimilarity": "modeling.modeling_hierbert",
    "Index": "retrieval.indexing",
    "TextSimilarityPipeline": "pipelines.text_similarity",
    "ZhsimTokenizer": "modeling.tokenization_zhsim",
    "calibrate": "calibration",
    "comparison_page": "comparison.page",
    "create_app": "serving.server",
    "create_page": "serving.server",
    "dedup": "retrieval.deduplication",
    "distill": "training.distillation",
    "evaluate": "evaluation",
    "export": "exporting",
    "faq_pairs": "retrieval.mining",
    "from_backbone": "convert",
    "from_state_dict": "convert",
    "index": "retrieval.indexing",
    "load": "loading",
    "match": "retrieval.matching",
    "mine_negatives": "retrieval.mining",
    "pretrain": "training.pretraining",
    "push": "publishing",
    "read_document": "tables.documents",
    "read_pairs": "tables.reader",
    "read_texts": "tables.reader",
    "score": "scoring",
    "serve": "serving.server",
    "train": "training.run",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)


register_post_import_hook(lambda _: import_module(".registration", __name__).register(), "transformers")
