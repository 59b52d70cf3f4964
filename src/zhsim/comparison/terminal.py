"""Two texts side by side in a terminal, in the order of the first."""

import re
from collections import Counter
from itertools import groupby
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from ..modeling.sentences import Span
from .pieces import Passage, edits, passages_in_order, short_of_one

# Line breaks too, which are layout. One for one, so that offsets hold.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_SAME_ROWS = 4


def comparison_table(texts: tuple[str, str], result: dict[str, Any], names: tuple[str, str]) -> Table:
    """A row for each match, marked = when its sides are the same, and one marked - or + for what only one text has."""
    shown = (_CONTROL.sub(" ", texts[0]), _CONTROL.sub(" ", texts[1]))
    passages = passages_in_order(texts, result["alignment"])
    counts = Counter(passage.kind for passage in passages)
    caption = f"{counts['same']:,} the same, {counts['changed']:,} changed or reworded, {counts['alone']:,} in one text"
    table = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False, caption=caption)
    table.add_column(no_wrap=True, width=4)
    for name, coverage in zip(names, (result["coverage"], result["pair_coverage"]), strict=True):
        title = f"{_CONTROL.sub(' ', name)}, {short_of_one(coverage, 3):.1%} matched"
        table.add_column(Text(title), ratio=1, overflow="fold")
    for kind, run in groupby(passages, lambda passage: passage.kind):
        rows = [_row(shown, passage) for passage in run]
        if kind == "same" and len(rows) > _MAX_SAME_ROWS:
            rows[1:-1] = [["=", Text(f"… {len(rows) - 2:,} more")]]
        for row in rows:
            table.add_row(*row, style={"same": "blue", "changed": "yellow"}.get(kind))
    return table


def _row(texts: tuple[str, str], passage: Passage) -> list[str | Text]:
    marks = {"same": "=", "changed": f"{passage.score:.2f}", "alone": "-" if 0 in passage.spans else "+"}
    spans = (passage.spans.get(side, (0, 0)) for side in (0, 1))
    return [marks[passage.kind], *map(_cell, texts, spans, edits(texts, passage), strict=True)]


def _cell(text: str, span: Span, edit_spans: list[Span]) -> Text:
    cell = Text(text[slice(*span)])
    for start, end in edit_spans:
        cell.stylize("bold reverse", start - span[0], end - span[0])
    return cell
