"""The changes, and both documents side by side, as one HTML page with nothing to fetch."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import cast

from ..io.documents.blocks import Document
from ..io.language import in_language, inline_script, render
from . import labels
from .changes import KINDS, MINOR, Comparison
from .marked_text import MarkedText, Shown
from .spreadsheet import workbook
from .units import fold

_ENDING = 8  # characters, by which a sentence is known with or without its clause's number


def comparison_page(
    text: str,
    text_pair: str,
    result: Mapping[str, object] | None = None,
    names: tuple[str, str] = ("A", "B"),
    language: str | None = None,
) -> str:
    """The page of changes between two plain texts. For files, `compare_files` also knows their tables and headers.

    With `result = pipe(text, text_pair, explain=True)`, a reworded sentence is shown beside its partner.
    """
    matches = cast(list[dict[str, int]], (result or {}).get("alignment", []))
    endings = {_endings(text[m["start"] : m["end"]], text_pair[m["pair_start"] : m["pair_end"]]) for m in matches}
    documents = Document.from_text(text), Document.from_text(text_pair)
    with in_language(language):
        return render_page(Comparison(*documents, lambda pairs: [_endings(*pair) in endings for pair in pairs]), names)


def render_page(comparison: Comparison, names: tuple[str, str]) -> str:
    sides = [MarkedText(comparison, side) for side in (0, 1)]
    indexed = list(enumerate(comparison.changes))
    stops = [index for index, change in indexed if change.is_stop]
    return render(
        "comparison/page.html",
        labels=labels,
        names=names,
        verdict=labels.verdict(comparison),
        changes=comparison.changes,
        counts={kind: comparison.counts[kind] for kind in KINDS if comparison.counts[kind]},
        numbers={index: number for number, index in enumerate(stops, 1)},
        folded={kind: [index for index, change in indexed if change.kind == kind] for kind in MINOR},
        sides=sides,
        sections=_sections(comparison, [side.whole() for side in sides]),
        strokes=list(_strokes(comparison)),
        workbook=base64.b64encode(workbook(comparison, names)).decode(),
        **inline_script("comparison/page.js"),
    )


def _endings(old: str, new: str) -> tuple[str, str]:
    return fold(old)[-_ENDING:], fold(new)[-_ENDING:]


def _sections(comparison: Comparison, sides: Sequence[list[Shown]]) -> list[tuple[list[Shown], list[Shown]]]:
    """Cuts both documents wherever a line opens on both sides with partners, so that those stand level."""
    old, new = ({shown.start: index for index, shown in enumerate(side)} for side in sides)
    cuts = [
        (old[a[0]], new[b[0]]) for a, b, is_moved in comparison.links if not is_moved and a[0] in old and b[0] in new
    ]
    edges = pairwise([(0, 0), *cuts, (len(sides[0]), len(sides[1]))])
    return [(sides[0][i:end], sides[1][j:pair_end]) for (i, j), (end, pair_end) in edges if i < end or j < pair_end]


def _strokes(comparison: Comparison) -> Iterator[tuple[bool, str]]:
    """The map's paths, for what stayed and for what moved, in percent of the two texts' lengths."""
    width, height = (max(1, len(document.text)) / 100 for document in comparison.documents)
    for is_moved, links in groupby(sorted(comparison.links, key=lambda link: link[2]), lambda link: link[2]):
        lines = (f"M{a[0] / width:.0f} {b[0] / height:.0f}L{a[1] / width:.0f} {b[1] / height:.0f}" for a, b, _ in links)
        yield is_moved, "".join(dict.fromkeys(lines))
