"""A run's training and dev examples."""

import logging
import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from datasets import Dataset

from ..io.digests import digest
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import read_pairs, read_texts
from ..io.tables.sources import Source
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.segments import Segment
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..quality.corpus_statistics import MIN_DOCUMENTS, encode_all
from ..runtime.loading import ModelSource
from ..search.mining import faq_pairs, mine_negatives
from .examples import Example, ExampleReader, Text, distinct_texts

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 5000
PAIRS_PER_DOCUMENT = 8
_MAX_CANDIDATES = 2000
_NEAR_SHARE, _FAR_SHARE = 0.01, 0.75


@dataclass(frozen=True)
class DataOptions:
    """What `train` holds, where that is not labelled pairs.

    Args:
        documents: For HierBert: single documents with no labels. Their neighbours make the pairs.
        faq: Questions with their answers, which `faq_pairs` turns into pairs.
        negatives: A bank of texts, from which `mine_negatives` adds a different pair for each similar one.
        miner: The HierBert that finds the negatives for those two. None is the default model.
    """

    documents: bool = False
    faq: bool = False
    negatives: Source | None = None
    miner: ModelSource = None


def read_tables(
    train: Source, dev: Source | None, source: DataOptions, seed: int, reading: ReadOptions
) -> tuple[Dataset, Dataset | None]:
    """The training and dev Datasets. They are read before any model is, so that a bad file fails at once."""
    if source.documents + source.faq + (source.negatives is not None) > 1:
        raise ValueError("Give only one of `documents`, `faq` and `negatives`.")
    if source.faq:
        dev_set = None if dev is None else read_pairs(dev, labelled=True)  # an FAQ's columns would not fit it
        pairs, held_out = faq_pairs(train, source.miner, hold_out=dev is None, seed=seed, **reading)
        return pairs, dev_set or held_out
    if source.negatives is not None:
        dev_set = None if dev is None else read_pairs(dev, labelled=True, **reading)
        return mine_negatives(train, source.negatives, source.miner, **reading), dev_set
    train_set = read_texts(train, **reading) if source.documents else read_pairs(train, **reading)
    needs_labels = source.documents or "label" in train_set.column_names
    return train_set, None if dev is None else read_pairs(dev, labelled=needs_labels or None, **reading)


class TrainingData:
    """Unlabelled documents stand as pairs with themselves, until `pair_up` has their vectors."""

    def __init__(self, tables: tuple[Dataset, Dataset | None], tokenizer: ZhsimTokenizer, seed: int) -> None:
        train_set, dev_set = tables
        reader = ExampleReader(tokenizer)
        examples = reader.read(train_set)
        self.are_documents = "text_pair" not in train_set.column_names
        if self.are_documents:
            examples = list({example.key: example for example in examples}.values())
            if len(examples) < MIN_DOCUMENTS:
                raise ValueError(f"Training needs {MIN_DOCUMENTS} different documents, and there are {len(examples)}.")
        self._seed, self._is_dev_unpaired = seed, self.are_documents and dev_set is None
        self.train, self.dev = _hold_out(examples, seed) if dev_set is None else (examples, reader.read(dev_set))
        self.name = train_set.info.dataset_name + " paired by the model" * self.are_documents
        self.dev_name = f"{self.name} (held out)" if dev_set is None else dev_set.info.dataset_name
        self.pairs = len(self.train) * (PAIRS_PER_DOCUMENT if self.are_documents else 1)
        self.digest = digest(reader.digests)

    def check_dev(self, add_negatives: bool) -> None:
        """Make sure that the dev pairs can tell a better model from a worse one."""
        if self._is_dev_unpaired:
            return
        _warn_of_overlap(self.train, self.dev)
        if add_negatives and all(example.label == 1 for example in self.dev):
            self.dev = _with_random_negatives(self.dev, self.train, self._seed)
            self.dev_name += " with random pairs as the different ones"
        if len({example.label for example in self.dev}) == 1:
            raise ValueError(f"{self.dev_name}: all pairs have one label. Dev needs similar and different ones.")

    def pair_up(self, model: HierBertForLongTextSimilarity, vectors: Mapping[Segment, torch.Tensor]) -> None:
        library = distinct_texts(self.train)
        self.train = neighbour_pairs(model, library, library, vectors, self._seed)
        if self._is_dev_unpaired:
            self.dev = neighbour_pairs(model, distinct_texts(self.dev), library, vectors, self._seed)


def _hold_out(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Split off a tenth of the similar and of the different pairs. The copies of a pair stay together."""
    keys_by_class = defaultdict(list)
    for key, label in {example.key: example.label for example in examples}.items():
        keys_by_class[label >= 0.5].append(key)
    share, held = min(_HELD_OUT_SHARE, _MAX_HELD_OUT / len(examples)), set()
    for is_similar, keys in keys_by_class.items():
        if len(keys) < 2:
            kind = "similar" if is_similar else "different"
            raise ValueError(f"There is only one {kind} pair, so none can be held out. Add pairs, or give `dev`.")
        held.update(random.Random(seed).sample(keys, max(1, round(share * len(keys)))))
    return [e for e in examples if e.key not in held], [e for e in examples if e.key in held]


def _warn_of_overlap(train: list[Example], dev: list[Example]) -> None:
    trained = {example.key for example in train}
    if shared := sum(example.key in trained for example in dev):
        logger.warning(
            "Warning: %s of the %s dev pairs are also training pairs, in either order. They flatter the dev metrics.",
            f"{shared:,}",
            f"{len(dev):,}",
        )


def _with_random_negatives(dev: list[Example], train: list[Example], seed: int) -> list[Example]:
    """Add to each similar pair one whose second text is another pair's, and is not known to be similar to the first."""
    known = {example.key for example in train + dev}
    others = random.Random(seed).choices(train + dev, k=len(dev))
    mismatched = (Example(example.first, other.second, 0) for example, other in zip(dev, others, strict=True))
    return dev + [example for example in mismatched if example.key not in known and len(example.key) == 2]


def neighbour_pairs(
    model: HierBertForLongTextSimilarity,
    anchors: list[Text],
    library: list[Text],
    vectors: Mapping[Segment, torch.Tensor],
    seed: int,
) -> list[Example]:
    """For each of `anchors`, as many similar as different pairs, with documents of `library`.

    Its nearest neighbours are similar, so training draws the clusters tighter. Matching a document's two halves does
    the reverse: it tells them apart.
    """
    generator = random.Random(seed)
    candidates = generator.sample(library, min(len(library), _MAX_CANDIDATES))
    sides = (encode_all(model, [text.segments for text in texts], vectors) for texts in (anchors, candidates))
    examples = []
    for anchor, scores in zip(anchors, model.all_similarities(*sides), strict=True):
        order = scores.argsort(descending=True, stable=True).tolist()
        ranked = [candidates[index] for index in order if candidates[index].number != anchor.number]
        near, far = ranked[: max(3, int(_NEAR_SHARE * len(ranked)))], ranked[-int(_FAR_SHARE * len(ranked)) :]
        for label, group in enumerate((far, near)):
            examples += [Example(anchor, other, label) for other in generator.choices(group, k=PAIRS_PER_DOCUMENT // 2)]
    return examples
