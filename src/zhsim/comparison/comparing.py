"""`compare_files`, and the steps that the command and the server share with it."""

import logging
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict

from ..io.documents import load_document
from ..io.documents.blocks import Document, Reason, check_length
from ..io.language import gettext as _
from ..io.language import in_language
from ..io.outputs import atomic_file, check_output
from .changes import Comparison, Kind
from .page import render_page
from .places import Place
from .spreadsheet import workbook
from .units import fold
from .words import Flag

if TYPE_CHECKING:
    from ..pipelines.text_similarity import TextSimilarityPipeline
    from ..runtime.loading import ModelSource

logger = logging.getLogger(__name__)

MAX_SCORED_CHARACTERS = 50_000  # unless the score is asked for
_SURROGATE = re.compile("[\ud800-\udfff]")


class WordChange(TypedDict):
    old: str
    new: str


class ChangeRecord(TypedDict):
    kind: Kind
    old: str
    new: str
    start: int
    end: int
    pair_start: int
    pair_end: int
    place: Place | None
    pair_place: Place | None
    moved: bool
    flags: list[Flag]
    words: list[WordChange]
    reason: Reason | None


class Scores(TypedDict, total=False):
    score: float
    label: str
    alignment: list[dict[str, float]]
    coverage: float
    pair_coverage: float


class ComparisonResult(Scores):
    changes: list[ChangeRecord]


def compare_files(
    a: str | os.PathLike,
    b: str | os.PathLike,
    model: "ModelSource" = None,
    *,
    score: bool | None = None,
    explain: bool = False,
    html: str | os.PathLike | None = None,
    output: str | os.PathLike | None = None,
    language: str | None = None,
) -> ComparisonResult:
    """Every change from one document to another, under "changes". Offsets index what `read_document` returns.

    Args:
        a: The earlier txt, Markdown, docx or PDF file.
        b: The later one.
        model: What pairs up reworded sentences, and gives the score.
        score: Add the whole documents' "score" and "label", for which the model reads all of both. By default they
            are added unless a document has over 50,000 characters.
        explain: Add those, and the pipeline's "alignment", "coverage" and "pair_coverage".
        html: Write the comparison as a page. It does not wait for the score.
        output: Write the changes as xlsx, a row each.
        language: Of those two: "en" or "zh". By default it is the locale's.
    """
    with in_language(language):
        job = ComparisonJob.of_files(a, b, model)
        job.write(html, output)
    return {**job.scores(score, explain), "changes": job.changes()}


class ComparisonJob:
    """Two documents that were read and checked. The model loads when it is first needed."""

    def __init__(self, documents: Sequence[Document], origins: Sequence[str], model: "ModelSource") -> None:
        for document, origin in zip(documents, origins, strict=True):
            check_length(origin, len(document.text))
            if not document.text and any(block.reason for block in document.blocks):
                raise ValueError(f"{origin} has pictures and no text, as a scan does. Run OCR on it first.")
            if not fold(document.text):
                raise ValueError(f"{origin}: the text is blank.")
            if found := _SURROGATE.search(document.text):
                raise ValueError(f"{origin}: character {found.start()} is a lone surrogate, from a wrong encoding.")
        self._documents, self._origins, self._model = documents, origins, model
        self._files: Sequence[Path] = ()
        self.names = origins[0], origins[1]

    @classmethod
    def of_files(cls, a: str | os.PathLike, b: str | os.PathLike, model: "ModelSource") -> Self:
        files = Path(a), Path(b)
        job = cls([load_document(file) for file in files], [str(file) for file in files], model)
        job._files = files
        if files[0].name != files[1].name:
            job.names = files[0].name, files[1].name
        return job

    @cached_property
    def comparison(self) -> Comparison:
        if self._model is not None:  # a wrong one is an error even where no sentence needs it
            self._pipe.model.check_can_score()
        return Comparison(self._documents[0], self._documents[1], self._similarity)

    def changes(self) -> list[ChangeRecord]:
        return records(self.comparison)

    def page(self) -> str:
        return render_page(self.comparison, self.names)

    def write(self, html: str | os.PathLike | None, output: str | os.PathLike | None) -> None:
        if output is not None and Path(output).suffix.lower() != ".xlsx":
            raise ValueError(f"{output}: the name of `output` must end in .xlsx.")
        if html is not None and output is not None and Path(html).resolve() == Path(output).resolve():
            raise ValueError("`html` and `output` name the same file.")
        for file in filter(None, (html, output)):
            check_output(Path(file), *self._files)
        if html is not None:
            with atomic_file(Path(html)) as staged:
                staged.write_text(self.page(), encoding="utf-8", errors="replace")
        if output is not None:
            with atomic_file(Path(output)) as staged:
                staged.write_bytes(workbook(self.comparison, self.names))

    def scores(self, score: bool | None, explain: bool) -> Scores:
        texts = [document.text for document in self._documents]
        if score is None and not explain and max(map(len, texts)) > MAX_SCORED_CHARACTERS:
            logger.info(_("The score of documents this long is slow, and is left out. To have it, use `score=True`."))
            return {}
        if score is False and not explain:
            return {}
        from ..modeling.tokenization_zhsim import SIDES, TextError

        try:
            return self._pipe(*texts, explain=explain)
        except TextError as error:
            side, problem = error.args[1:]
            hint = " For the changes alone, use `score=False`." if self._files else ""
            raise ValueError(f"{self._origins[SIDES.index(side)]}: {problem}{hint}") from error

    @cached_property
    def _pipe(self) -> "TextSimilarityPipeline":
        from ..runtime.loading import as_pipeline

        return as_pipeline(self._model)

    def _similarity(self, pairs: list[tuple[str, str]]) -> list[float]:
        return [result["score"] for result in self._pipe(pairs, explain=False, truncation=True)]


def records(comparison: Comparison) -> list[ChangeRecord]:
    found = []
    for change in comparison.changes:
        (old, new), ((start, end), (pair_start, pair_end)) = comparison.texts(change), change.spans
        words = [WordChange(old=old[slice(*part.old)], new=new[slice(*part.new)]) for part in change.differences]
        found.append(
            ChangeRecord(
                kind=change.kind,
                old=old,
                new=new,
                start=start,
                end=end,
                pair_start=pair_start,
                pair_end=pair_end,
                place=change.places[0],
                pair_place=change.places[1],
                moved=change.is_moved,
                flags=change.flags,
                words=words,
                reason=change.reason,
            )
        )
    return found
