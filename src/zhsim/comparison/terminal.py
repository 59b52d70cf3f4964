"""Two texts side by side in a terminal, in the order of the first."""

import re
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from ..modeling.sentences import Span
from .pieces import Alignment, edits, is_same, span_of

# Line breaks too, which are layout. One for one, so that offsets hold.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def comparison_table(texts: tuple[str, str], result: dict[str, Any], names: tuple[str, str]) -> Table:
    """A row for each match, marked = when its sides are the same, and one marked - or + for what only one text has."""
    shown = (_CONTROL.sub(" ", texts[0]), _CONTROL.sub(" ", texts[1]))
    table = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False)
    table.add_column(no_wrap=True, width=4)
    for name, coverage in zip(names, (result["coverage"], result["pair_coverage"]), strict=True):
        table.add_column(Text(f"{_CONTROL.sub(' ', name)}, {coverage:.1%} matched"), ratio=1, overflow="fold")
    alignment = result["alignment"]
    only_first, only_second = (dict(_gaps(shown[side], alignment, side)) for side in (0, 1))
    for index in range(-1, len(alignment)):
        if index >= 0:
            match = alignment[index]
            cells = map(_cell, shown, (span_of(match, 0), span_of(match, 1)), edits(shown, match))
            mark, style = ("=", "blue") if is_same(match) else (f"{match['score']:.2f}", "yellow")
            table.add_row(mark, *cells, style=style)
        if index in only_first:
            table.add_row("-", Text(only_first[index]), "")
        if index in only_second:
            table.add_row("+", "", Text(only_second[index]))
    return table


def _gaps(text: str, alignment: Alignment, side: int) -> Iterator[tuple[int, str]]:
    """Each unmatched stretch, with the index of the match before it, or -1."""
    previous, position = -1, 0
    spans = sorted((span_of(match, side), index) for index, match in enumerate(alignment))
    for (start, end), index in [*spans, ((len(text), len(text)), -1)]:
        if gap := text[position:start].strip():
            yield previous, gap
        if end > position:
            previous, position = index, end


def _cell(text: str, span: Span, edit_spans: list[Span]) -> Text:
    cell = Text(text[slice(*span)])
    for start, end in edit_spans:
        cell.stylize("bold reverse", start - span[0], end - span[0])
    return cell
