"""The pairs that `overlap` found, as one HTML page with nothing to fetch. It holds each document's text once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..io.language import inline_script, render
from .documents import SplitDocument, Unreadable
from .passages import Copy


def overlap_report(copies: Sequence[Copy], documents: int, unreadable: Sequence[Unreadable], is_mutual: bool) -> str:
    """With `is_mutual`, the sources are among the documents."""
    shown = dict.fromkeys(document for copy in copies for document in (copy.document, copy.source))
    numbers = {document: number for number, document in enumerate(shown)}
    pairs = [
        {"documents": [numbers[copy.document], numbers[copy.source]], "passages": _passages(copy)} for copy in copies
    ]
    return render(
        "duplicates/report.html",
        percent=_percent,
        copies=copies,
        documents=documents,
        totals=_totals([*copies, *(copy.reversed() for copy in copies if is_mutual)]),
        unreadable=unreadable,
        texts=map(_pieces, shown),
        pairs=pairs,
        **inline_script("duplicates/report.js"),
    )


def _passages(copy: Copy) -> list[list[tuple[int, int, int]]]:
    return [[(link.i, link.j, int(link.is_equal)) for link in passage] for passage in copy.passages]


def _totals(copies: Sequence[Copy]) -> list[tuple[str, float, int]]:
    """Each document with several sources, as a patchwork has: its share that is in any of them, and their count."""
    letters: dict[SplitDocument, list[dict[int, int]]] = defaultdict(list)
    for copy in copies:
        letters[copy.document].append(copy.copied_letters())
    totals = []
    for document, parts in letters.items():
        if len(parts) > 1:
            most = dict(sorted((item for part in parts for item in part.items()), key=lambda item: item[1]))
            totals.append((document.name, sum(most.values()) / document.size, len(parts)))
    return sorted(totals, key=lambda total: -total[1])


def _pieces(document: SplitDocument) -> Iterator[tuple[str, str]]:
    """The whole text, as sentences, ignored sentences and what lies between them."""
    spans = [(sentence.span, "sentence") for sentence in document.sentences]
    position = 0
    for (start, end), kind in sorted([*spans, *((span, "ignored") for span in document.ignored)]):
        yield "", document.text[position:start]
        yield kind, document.text[start:end]
        position = end
    yield "", document.text[position:]


def _percent(share: float) -> str:
    """Neither end is reached by rounding."""
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"
