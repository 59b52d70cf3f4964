"""The changes in a terminal."""

import re

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from ..io.language import gettext as _
from .changes import KINDS, Change, Comparison
from .labels import KIND_LABELS, REASONS, flags_label, kind_label, place_label, stops, verdict

# One for one, so that offsets hold.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = ("red", "green")


def summary(comparison: Comparison) -> str:
    counts = (f"{_(KIND_LABELS[kind])}: {comparison.counts[kind]:,}." for kind in KINDS if comparison.counts[kind])
    return " ".join((f"{verdict(comparison)}.", *counts))


def changes_table(comparison: Comparison, names: tuple[str, str]) -> Group:
    """The summary, what was not read, and a row for each change. Renumbering and layout are only counted."""
    lines = [Text(summary(comparison), "bold")]
    for change in comparison.changes:
        if change.reason:
            side = int(change.places[0] is None)
            where = " · ".join(filter(None, (names[side], place_label(change.places[side]))))
            lines.append(_text(f"{where}: {_(REASONS[change.reason])}", "yellow"))
    table = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False, leading=1)
    table.add_column(justify="right", no_wrap=True)
    for title, ratio in zip((_("Change"), *names), (1, 2, 2), strict=True):
        table.add_column(_text(title), ratio=ratio, overflow="fold")
    for number, change in enumerate(stops(comparison), 1):
        old, new = map(place_label, change.places)
        where = f"{old} → {new}" if change.is_moved and (old or new) else new or old
        labels = (_text(kind_label(change), "bold"), _text(flags_label(change), "yellow"), _text(where))
        cells = (_cell(text, change, side) for side, text in enumerate(comparison.texts(change)))
        table.add_row(str(number), Text("\n").join(filter(None, labels)), *cells)
    return Group(*lines, *[table] * bool(table.rows))


def _text(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", text), style)


def _cell(text: str, change: Change, side: int) -> Text:
    cell = _text(text, _STYLES[side] if change.kind in ("added", "removed") else "")
    for difference in change.differences:
        cell.stylize(f"bold reverse {_STYLES[side]}", *(difference.old, difference.new)[side])
    return cell
