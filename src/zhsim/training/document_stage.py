"""What training HierBert on documents adds: sentence embeddings that are computed once, and topics."""

import logging
from collections import Counter
from itertools import chain
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from transformers import TrainingArguments

from ..io.outputs import atomic_file
from ..modeling.document_encoder import ResidualOutput
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.segments import Segment
from ..modeling.terms import Topics, sqrt_scaled
from ..search.mining import linked_groups
from .examples import Example, Text, distinct_texts
from .trainer import map_across_processes

logger = logging.getLogger(__name__)

_SENTENCES_PER_BATCH = 2048
_MIN_DOCUMENTS, _MAX_TOPICS = 10, 256
_MIN_COVERED, _MAX_CONTRADICTED = 0.9, 0.02
_PRIOR_VARIANCE = 10
_KEPT_SHARE = 0.5
_TEXTS_PER_BATCH = 64


def sentence_vectors(
    model: HierBertForLongTextSimilarity, texts: list[Text], arguments: TrainingArguments
) -> dict[Segment, torch.Tensor]:
    distinct = {sentence for text in texts for sentence in text.segments[: model.config.max_sentences]}
    sentences = sorted(distinct, key=lambda sentence: (len(sentence), sentence))
    folder = Path(str(arguments.output_dir), "sentences")
    folder.mkdir(parents=True, exist_ok=True)
    half = torch.bfloat16 if arguments.bf16 else torch.float16

    def encode(start: int) -> torch.Tensor:
        file, chunk = folder / f"{start}.safetensors", sentences[start : start + _SENTENCES_PER_BATCH]
        if not file.exists():
            with torch.autocast(model.device.type, half, enabled=arguments.bf16 or arguments.fp16):
                vectors = model.encode_sentences([[sentence] for sentence in chunk])
            with atomic_file(file) as staged:
                save_file({"vectors": torch.stack([vectors[sentence] for sentence in chunk]).float()}, staged)
        return load_file(file, backend="pread")["vectors"]

    chunks = map_across_processes(encode, range(0, len(sentences), _SENTENCES_PER_BATCH), "Sentences", arguments)
    return dict(zip(sentences, chain.from_iterable(chunk.to(model.device) for chunk in chunks), strict=True))


def remove_topics(model: HierBertForLongTextSimilarity) -> None:
    if model.config.topic_count:
        model.config.topic_count = 0
        del model.topics


def fit_topics(model: HierBertForLongTextSimilarity, examples: list[Example]) -> bool:
    """Where the similar pairs sort the documents into a few groups, add a classifier of those to the embedding.

    It learns from every document of a group at once, where a loss on pairs sees two at a time. Returns whether it did.
    """
    topic_of = _find_topics(examples) if model.config.lexical_size else {}
    if not topic_of:
        return False
    from sklearn.linear_model import LogisticRegression  # slow to import

    texts = [text for text in distinct_texts(examples) if text.number in topic_of]
    read = [text.segments[: model.config.max_sentences] for text in texts]
    parts = (read[start : start + _TEXTS_PER_BATCH] for start in range(0, len(read), _TEXTS_PER_BATCH))
    features = sqrt_scaled(torch.cat([model.lexical_vectors(part).cpu() for part in parts]))
    count = max(topic_of.values()) + 1
    # For two classes scikit-learn fits one row of weights, which is the difference of a softmax's two.
    classifier = LogisticRegression(alpha=1 / _PRIOR_VARIANCE / (2 if count == 2 else 1), tol=1e-6, max_iter=1000)
    classifier.fit(features.numpy(), [topic_of[text.number] for text in texts])
    topics = Topics(model.term_features, count)
    topics.weight[-len(classifier.coef_) :] = torch.from_numpy(classifier.coef_)
    topics.bias[-len(classifier.coef_) :] = torch.from_numpy(classifier.intercept_)
    model.topics, model.config.topic_count = topics.to(model.device), count
    # The topics now carry what is particular to these groups. Less of it elsewhere serves new subjects better.
    for layer in model.modules():
        if isinstance(layer, ResidualOutput):
            for tensor in layer.parameters():
                tensor.detach().mul_(_KEPT_SHARE)
    logger.info("The labels sort the documents into %d topics, which the vector now has a part for.", count)
    return True


def _find_topics(examples: list[Example]) -> dict[int, int]:
    """Each document's topic, or nothing if the labels are not about a few large groups."""
    if {example.label for example in examples} != {0, 1}:
        return {}
    group_of = linked_groups([text.number for e in examples if e.label for text in (e.first, e.second)])
    large = sorted(group for group, size in Counter(group_of.values()).items() if size >= _MIN_DOCUMENTS)
    topic_of = {number: large.index(group) for number, group in group_of.items() if group in large}
    different = [example for example in examples if not example.label]
    contradicted = sum(topic_of.get(e.first.number, -1) == topic_of.get(e.second.number, -2) for e in different)
    is_covered = len(topic_of) >= _MIN_COVERED * len({text.number for text in distinct_texts(examples)})
    is_consistent = contradicted <= _MAX_CONTRADICTED * len(different)
    return topic_of if 2 <= len(large) <= _MAX_TOPICS and is_covered and is_consistent else {}
