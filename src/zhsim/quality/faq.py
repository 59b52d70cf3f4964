"""Measures an index on labelled queries, fits its threshold, and tells whether a reranker helps it."""

import logging
import os
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..io.language import gettext as _
from ..io.language import render
from ..io.outputs import atomic_file
from ..io.tables.faq import LabelledQuery, read_queries
from ..io.tables.grid import ReadOptions
from ..io.tables.sources import Source
from ..modeling.normalization import comparable
from ..pipelines.text_similarity import TextSimilarityPipeline
from ..pipelines.threshold import CannotFit
from ..runtime.loading import ModelSource
from ..search.bank import Bank, read_faq
from ..search.entries import answer_key
from ..search.indexing import Index, IndexSource, as_index, index
from ..search.mining import faq_groups, off_topic_questions
from ..search.phrases import hash_text
from ..search.searching import CANDIDATES
from .charts import Chart, line
from .fitting import cross_fit, fit
from .metrics import Metrics, Predictions

logger = logging.getLogger(__name__)

_RERANKER_WEIGHTS = (1.0, 2.0, 4.0, 8.0)
_SHOWN = 100
_LEFT_OUT = 5  # one entry in so many, so that some held-out wordings have no answer


@dataclass(frozen=True)
class Outcome:
    query: LabelledQuery
    expected: str  # standard questions, and "" for none
    found: str
    score: float
    is_right: bool


class Trial:
    """Labelled queries, looked up once."""

    def __init__(self, opened: Index, queries: list[LabelledQuery], reranks: bool) -> None:
        self.searcher, self._queries = opened.searcher(), queries
        if not len(entries := self.searcher.entries):
            raise ValueError(f"{opened.folder} has no rows.")
        Bank.of((query.text, query.origin) for query in queries).check(opened.matcher.pipes)
        by_answer, by_wording = defaultdict(list), defaultdict(list)
        for entry, key in enumerate(entries.answer_keys.tolist()):
            by_answer[key].append(entry)
        for entry, key in zip(entries.entry_of.tolist(), entries.keys.tolist(), strict=True):
            by_wording[key].append(entry)
        normalize, self._right = opened.matcher.embedder.tokenizer.normalize, []
        for query in queries:
            wording, answer = hash_text(comparable(normalize(query.expected))), answer_key(query.expected)
            self._right.append(right := (by_wording[wording] or by_answer[answer]) if query.expected else [])
            if query.expected and not right:
                raise ValueError(
                    f"{query.origin}: no entry has {query.expected[:50]!r} as a question or as its answer. Correct it, "
                    "or leave it empty if the FAQ has no answer to this query."
                )
        self._found = list(self.searcher.look_up([query.text for query in queries], 1, CANDIDATES * reranks))

    def outcomes(self, reranker_weight: float) -> list[Outcome]:
        question = self.searcher.entries.question
        best = (self.searcher.rank(found, reranker_weight)[0] for found in self._found)
        return [
            Outcome(query, question(right[0]) if right else "", question(one.entry), one.score, one.entry in right)
            for query, right, one in zip(self._queries, self._right, best, strict=True)
        ]

    def best_reranker_weight(self) -> float:
        """0, unless a weight gains more right answers over wrong ones than chance would."""

        def points(weight: float) -> np.ndarray:
            outcomes, threshold = self.outcomes(weight), self.searcher.threshold
            return np.array([(one.score >= threshold) * (1 if one.is_right else -1) for one in outcomes])

        without = points(0)
        gains = {weight: points(weight) - without for weight in _RERANKER_WEIGHTS}
        weight = max(gains, key=lambda weight: gains[weight].sum())
        return weight if gains[weight].sum() > 2 * np.linalg.norm(gains[weight]) else 0.0


def evaluate_index(
    queries: Source, source: IndexSource, model: ModelSource, html: str | os.PathLike | None, reading: ReadOptions
) -> Metrics:
    labelled, opened = read_queries(queries, reading), as_index(source, model)
    weight, threshold = opened.searcher().reranker_weight, opened.threshold
    outcomes = Trial(opened, labelled, weight > 0).outcomes(weight)
    metrics = _measure(outcomes, np.array([one.score >= threshold for one in outcomes]), threshold)
    if html is not None:
        name = Path(queries).name if isinstance(queries, str | os.PathLike) else _("Queries")
        with atomic_file(Path(html)) as staged:
            staged.write_text(_render_report(outcomes, metrics, opened.folder.name, name), encoding="utf-8")
    return metrics


def calibrate_index(
    queries: Source, source: IndexSource, model: ModelSource, precision: float | None, reading: ReadOptions
) -> Metrics:
    labelled, opened = read_queries(queries, reading), as_index(source, model)
    has_reranker = opened.matcher.reranker is not None
    trial = Trial(opened, labelled, has_reranker)
    weight = _reported(trial.best_reranker_weight(), len(labelled)) if has_reranker else None
    outcomes = trial.outcomes(weight or 0)
    is_right, scores = np.array([one.is_right for one in outcomes]), np.array([one.score for one in outcomes])
    if is_right.all() or not is_right.any():
        raise CannotFit(
            f"The nearest entry is {'right' if is_right.any() else 'wrong'} for every query, so they place no "
            "threshold. Give both queries that the FAQ answers and queries that it does not."
        )
    raw = Predictions(is_right.astype(float), scores, is_right, are_probabilities=False)
    threshold = fit(raw, precision).threshold
    opened.set_threshold(threshold, weight)
    with suppress(CannotFit):  # too few to leave any out, and so no honest metrics
        return _measure(outcomes, cross_fit(raw, precision).decisions, threshold)
    return {"queries": len(outcomes), "answerable": sum(bool(one.expected) for one in outcomes), "threshold": threshold}


def check_reranker(
    reranker: TextSimilarityPipeline, faq: Source, held_out: set[str], model: ModelSource, reading: ReadOptions
) -> float:
    """How much a reranker should count, by an FAQ's wordings that it was not trained on and by off-topic questions."""
    wordings, groups, matcher = faq_groups(read_faq(faq, reading), model)
    rows = [
        (text, group % _LEFT_OUT != _LEFT_OUT - 1, f"A{group}")
        for text, group in zip(wordings.texts, groups, strict=True)
    ]
    kept = [{"question": text, "answer": answer} for text, is_in, answer in rows if is_in and text not in held_out]
    queries = [LabelledQuery("", text, answer * is_in) for text, is_in, answer in rows if text in held_out]
    queries += [LabelledQuery("", text, "") for text in off_topic_questions(wordings.texts, matcher)[1::2]]
    with tempfile.TemporaryDirectory(prefix="zhsim-", ignore_cleanup_errors=True) as folder:
        trial = Trial(index(kept, folder, matcher.embedder, reranker), queries, reranks=True)
        return _reported(trial.best_reranker_weight(), len(queries))


def _reported(weight: float, queries: int) -> float:
    if weight:
        logger.info(_("The reranker improves the answers to %d held-out queries, so it counts."), queries)
    else:
        logger.info(_("The reranker adds nothing on %d held-out queries, so an index will not use it."), queries)
    return weight


def _measure(outcomes: list[Outcome], is_answered: np.ndarray, threshold: float) -> Metrics:
    is_right, is_answerable = np.array([(one.is_right, bool(one.expected)) for one in outcomes]).T
    right, answered, answerable = (is_right & is_answered).sum(), is_answered.sum(), is_answerable.sum()
    fractions = {
        "top_1": (is_right.sum(), answerable),
        "precision": (right, answered),
        "recall": (right, answerable),
        "f1": (2 * right, answered + answerable),
        "answered": (answered, len(outcomes)),
        "refused": ((~is_answered & ~is_answerable).sum(), (~is_answerable).sum()),
    }
    confused = Counter((one.expected, one.found) for one in outcomes if one.expected and not one.is_right)
    return {
        "queries": len(outcomes),
        "answerable": int(answerable),
        "threshold": threshold,
        **{name: float(part / whole) for name, (part, whole) in fractions.items() if whole},
        "confused": [{"expected": a, "found": b, "queries": count} for (a, b), count in confused.most_common()],
    }


def explained_rows(metrics: Metrics) -> list[tuple[str, str, str]]:
    """Each metric's name, value and meaning."""
    rows = {
        "top_1": (_("Top-1"), _("of the queries with a right entry, that one is the nearest")),
        "precision": (_("Precision"), _("of the answers are right")),
        "recall": (_("Recall"), _("of the queries with a right entry are given it")),
        "f1": ("F1", ""),
        "answered": (_("Answered"), _("of all queries")),
        "refused": (_("Refused"), _("of the queries with no right entry")),
    }
    return [(name, f"{metrics[key]:.1%}", meaning) for key, (name, meaning) in rows.items() if key in metrics]


def _render_report(outcomes: list[Outcome], metrics: Metrics, index_name: str, data_name: str) -> str:
    ranked, threshold = sorted(outcomes, key=lambda one: -one.score), metrics["threshold"]
    counts, scores = np.arange(1, len(ranked) + 1), np.array([one.score for one in ranked])
    precision, answered = np.cumsum([one.is_right for one in ranked]) / counts, counts / len(ranked)
    by_threshold = {_("Precision"): line(scores, precision), _("Answered"): line(scores, answered)}
    charts = [
        Chart(_("Precision"), _("Answered"), "", {"": line(answered, precision)}, marks=[metrics["answered"]]),
        Chart(_("By threshold"), _("Threshold"), "", by_threshold, marks=[threshold]),
    ]
    mistakes = {
        _("Wrong answers"): [one for one in ranked if one.score >= threshold and not one.is_right],
        _("Unanswered, though the FAQ has an entry"): [one for one in ranked if one.score < threshold and one.expected],
    }
    values = {"metrics": metrics, "metric_rows": explained_rows(metrics), "charts": charts, "mistakes": mistakes}
    return render("quality/faq_report.html", index=index_name, data=data_name, shown=_SHOWN, **values)
