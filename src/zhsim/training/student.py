"""A shallow copy of a model, and the loss by which it learns to stand in for it."""

import copy

import torch
from torch import nn
from torch.nn import functional

from ..configuration.configuration_eramm import ErammConfig
from ..convert.backbone import keep_first_layers
from ..modeling.interface import SentenceModel
from ..modeling.losses import cross_entropy_loss
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_classifier import PairClassifier
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from .edits import edit_pairs
from .examples import Example, Text, distinct_texts
from .objective import ClassifierObjective, Objective, encode_pairs
from .recipe import Recipe

_LABEL_SHARE = 0.25  # of ERAMM's target. The rest is the teacher's probability.
_EDITED_SHARE = 0.5
_STATES_WEIGHT, _COSINES_WEIGHT = 2.0, 10.0


def make_student[Model: SimilarityModel](source: Model, layers: int, is_teacher: bool = True) -> Model:
    """A copy with only its backbone's first layers."""
    depth = source.config.text_config.num_hidden_layers
    if not 1 <= layers <= depth - is_teacher:
        limit = "fewer than its teacher's" if is_teacher else "at most"
        raise ValueError(f"A student needs at least 1 layer and {limit} {depth}, not {layers}.")
    config = copy.deepcopy(source.config)
    keep_first_layers(config.text_config, layers)
    student = type(source)(config)
    weights = source.state_dict()
    student.load_state_dict({name: weights[name] for name in student.state_dict()})
    return without_dropout(student)


def without_dropout[Model: nn.Module](student: Model) -> Model:
    """Noise only blurs the imitation. The config keeps its rates for later training."""
    for module in student.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
    return student


def sentence_pairs(examples: list[Example], max_sentences: int | None) -> list[Example]:
    """The distinct sentences of `examples`, two at a time. A whole document would be one step's worth of work."""
    texts = distinct_texts(examples)
    distinct = dict.fromkeys(sentence for text in texts for sentence in text.segments[:max_sentences])
    sentences = [Text(number, 0, [sentence]) for number, sentence in enumerate(distinct)]
    return [Example(a, b, 1) for a, b in zip(sentences[::2], [*sentences[1::2], sentences[0]], strict=False)]


class PairDistillation(ClassifierObjective):
    """The student matches the teacher's probability and, if it is an ERAMM too, its token states."""

    def __init__(self, student: PairClassifier, teacher: PairClassifier, recipe: Recipe, has_labels: bool) -> None:
        super().__init__(student, recipe)
        # Only its methods are held, so that it is neither trained nor saved.
        self._teacher_encode, self._teacher_logits = teacher.eval().encode, teacher.raw_logits
        self._label_share = _LABEL_SHARE * has_labels
        self._has_states = isinstance(student.config, ErammConfig)
        # The first layers of the teacher, under its head, start near enough to do without edits.
        self._edited_share = 0 if self._has_states and not recipe.is_from_scratch else _EDITED_SHARE
        self.widen = None
        if self._has_states and recipe.is_from_scratch:
            self.widen = nn.Linear(
                student.config.text_config.hidden_size, teacher.config.text_config.hidden_size, False
            )
            nn.init.zeros_(self.widen.weight)

    def _pass(self, examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        shown = edit_pairs(examples, self._edited_share)
        with torch.no_grad():
            taught_firsts, taught_seconds = encode_pairs(self._teacher_encode, shown)
            taught = self._teacher_logits(taught_firsts, taught_seconds)
        firsts, seconds = encode_pairs(self._encode, shown)
        logits = self.model.raw_logits(firsts, seconds)
        # An edited pair's label is unknown.
        shares = torch.tensor([self._label_share * (new is old) for new, old in zip(shown, examples, strict=True)])
        targets = taught.softmax(-1)[:, 1].cpu().lerp(self._labels(examples), shares)
        loss = cross_entropy_loss(logits, targets)
        if self._has_states:
            states, taught_states = torch.cat(firsts + seconds), torch.cat(taught_firsts + taught_seconds)
            if self.widen is not None:  # a new head does not expect the teacher's own states, only what they tell
                states, taught_states = self.widen(states), taught_states - taught_states.mean(0)
            loss = loss + _STATES_WEIGHT * _relative_error(states, taught_states)
        return loss, logits


class SentenceDistillation(Objective[HierBertForLongTextSimilarity]):
    """The student's backbone alone learns, to give the teacher's sentence embeddings."""

    def __init__(self, student: HierBertForLongTextSimilarity, teacher: SentenceModel, recipe: Recipe) -> None:
        super().__init__(student, recipe)
        student.requires_grad_(False).backbone.requires_grad_(True)
        self._teacher_sentences = teacher.encode_sentences

    def _pass(self, examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        texts = [text.segments for text in distinct_texts(examples)]
        with torch.no_grad():
            taught = torch.stack(list(self._teacher_sentences(texts).values()))
        vectors = torch.stack(list(self.model.encode_sentences(texts).values()))
        # Alone, the first term draws uncertain vectors to the mean, which raises every cosine.
        cosine_error = functional.mse_loss(_all_cosines(vectors), _all_cosines(taught))
        return _relative_error(vectors, taught) + _COSINES_WEIGHT * cosine_error, vectors


def _relative_error(values: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.mse_loss(values.float(), targets.float()) / targets.float().square().mean()


def _all_cosines(vectors: torch.Tensor) -> torch.Tensor:
    with torch.autocast(vectors.device.type, enabled=False):
        units = functional.normalize(vectors.float(), dim=-1)
        return units @ units.T
