"""Finds what was copied among many documents, or into them from a library."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict, get_type_hints

from ..io.documents import read_document
from ..io.language import check_language, in_language
from ..io.outputs import atomic_file, check_output
from ..io.tables.results import destination, schema_for, write_rows
from ..io.tables.writers import Sheet
from ..runtime.loading import ModelSource, as_pipeline, is_hierbert
from .candidates import find_candidates
from .documents import Paths, Template, Unreadable, is_document, list_files, read_files, split_document
from .passages import find_copies
from .report import overlap_report

logger = logging.getLogger(__name__)


class Overlap(TypedDict):
    """`coverage` is the share of the document that is in the source, and `source_coverage` the reverse."""

    document: str
    source: str
    coverage: float
    source_coverage: float


class OverlapResult(list[Overlap]):
    """The pairs, most copied first, with the count of `documents` that were read and the `unreadable` files."""

    def __init__(self, pairs: Iterable[Overlap], documents: int, unreadable: list[Unreadable]) -> None:
        super().__init__(pairs)
        self.documents, self.unreadable = documents, unreadable


def overlap(
    documents: Paths,
    against: Paths | None = None,
    ignore: Paths | None = None,
    *,
    output: str | os.PathLike | None = None,
    html: str | os.PathLike | None = None,
    model: ModelSource = None,
    language: str | None = None,
) -> OverlapResult:
    """The pairs of documents that share passages, word for word or lightly reworded.

    Args:
        documents: A folder, a file, or a list of either. A file that cannot be read is listed and passed over.
        against: A library, given in the same way. The documents are then compared with it, and not with each other.
        ignore: A template or a prompt, or several, whose text never counts.
        output: A table to write, or "-" for standard output.
        html: A report to write, in which each pair opens side by side.
        model: The HierBert that follows a passage through reworded sentences. None is the default model.
        language: Of the report: "en" or "zh". By default it is the locale's.
    """
    check_language(language)
    own, library, templates = (None if paths is None else list_files(paths) for paths in (documents, against, ignore))
    if own is None:
        raise ValueError("`documents` is missing. Name a folder.")
    target, page = destination(output), None if html is None else Path(html)
    outputs = [path.resolve() for path in (target, page) if isinstance(path, Path)]
    if len(set(outputs)) < len(outputs):
        raise ValueError(f"{page} is named for both `output` and `html`.")
    inputs = [*filter(is_document, own | (library or {})), *(templates or {})]
    schema_for(target, 0, *inputs)
    if page is not None:
        check_output(page, *inputs)

    ignored = [read_document(file) for file in templates or {}]
    unreadable: list[Unreadable] = []
    left_out = {*outputs, *(templates or {})}
    sides = [
        {file: name for file, name in files.items() if file not in left_out}
        for files in ([own] if library is None else [own, library])
    ]
    texts = [read_files(files, unreadable) for files in sides]
    unreadable = list(dict.fromkeys(unreadable))
    for _, reason in unreadable:
        logger.warning("Not read: %s", reason)
    if not all(texts) or len({file for side in texts for file in side}) < 2:
        raise ValueError("There are no two documents to compare. Name a folder of them, or a library with `against`.")

    pipe = as_pipeline(model)
    if not is_hierbert(pipe.model):
        raise ValueError("`model` reads sentences one by one, so it must be a HierBert.")
    template = Template(ignored, pipe.tokenizer)
    split, *sources = (
        [split_document(names[file], file, text, pipe.tokenizer, template) for file, text in side.items()]
        for names, side in zip(sides, texts, strict=True)
    )
    copies = list(find_copies(list(find_candidates(split, sources[0] if sources else None)), pipe))
    if not sources:  # nothing says who copied, so the document is the one that the shared text fills more
        copies = [max(copy, copy.reversed(), key=lambda side: side.coverage()) for copy in copies]
    copies.sort(key=lambda copy: (-copy.coverage(), copy.document.name, copy.source.name))
    pairs = [
        Overlap(
            document=copy.document.name,
            source=copy.source.name,
            coverage=copy.coverage(),
            source_coverage=copy.reversed().coverage(),
        )
        for copy in copies
    ]
    if target is not None:
        columns = {name: {kind} for name, kind in get_type_hints(Overlap).items()}
        skipped = Sheet("Not read", get_type_hints(Unreadable), unreadable)
        write_rows(target, columns, (list(pair.values()) for pair in pairs), [skipped])
    if page is not None:
        with in_language(language), atomic_file(page) as staged:
            report = overlap_report(copies, len(split), unreadable, is_mutual=not sources)
            staged.write_text(report, encoding="utf-8", errors="replace")
    return OverlapResult(pairs, len(split), unreadable)
