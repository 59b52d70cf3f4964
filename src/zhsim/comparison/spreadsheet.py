"""The changes as a workbook, a row each, for a review meeting."""

import io
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from xlsxwriter import Workbook

from ..io.language import gettext as _
from .changes import MINOR, Change, Comparison
from .labels import REASONS, flags_label, kind_label, place_label, stops
from .words import Span

type _Cell = list[tuple[str, bool]]  # pieces of text, each with whether it differs from the other side

_CELL_CHARACTERS = 16_000  # a cell holds 32,767 halves of characters. A longer passage goes on in the next row.
_WIDTHS = (6, 12, 14, 22, 22, 50, 50, 30)
_OLD_COLUMN = 5
_COLOURS = ("#b3261e", "#146c2e")


def workbook(comparison: Comparison, names: tuple[str, str]) -> bytes:
    """What was not read comes first. Renumbering and layout have a sheet of their own."""
    file = io.BytesIO()
    book = Workbook(file, {"in_memory": True})
    plain, bold = book.add_format({"text_wrap": True, "valign": "top"}), book.add_format({"bold": True})
    marked = [book.add_format({"bold": True, "underline": True, "font_color": colour}) for colour in _COLOURS]
    names = _storable(names[0]), _storable(names[1])
    headings = [_("No."), _("Kind"), _("Look at"), _("Old place"), _("New place")]
    headings += [_("Old: {}").format(names[0]), _("New: {}").format(names[1]), _("Notes")]
    unread = [(None, change) for change in comparison.changes if change.kind == "unread"]
    sheets: dict[str, list[tuple[int | None, Change]]] = {
        _("Changes"): [*unread, *enumerate(stops(comparison), 1)],
        _("Numbering and layout"): [(None, change) for change in comparison.changes if change.kind in MINOR],
    }
    for title, changes in sheets.items():
        sheet, row = book.add_worksheet(title), 0
        sheet.write_row(0, 0, headings, bold)
        rows = ((number, cells) for number, change in changes for cells in _rows(comparison, change, names))
        for row, (number, cells) in enumerate(rows, 1):
            sheet.write(row, 0, number, plain)
            for column, pieces in enumerate(cells, 1):
                fonts = (marked[column - _OLD_COLUMN] if is_marked else plain for _text, is_marked in pieces)
                parts = [part for font, (text, _marked) in zip(fonts, pieces, strict=True) for part in (font, text)]
                if len(pieces) > 1:
                    sheet.write_rich_string(row, column, *parts, plain)
                elif pieces:
                    sheet.write_string(row, column, pieces[0][0], plain)
        for column, width in enumerate(_WIDTHS):
            sheet.set_column(column, column, width, plain)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row, len(headings) - 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    book.close()
    return file.getvalue()


def _rows(comparison: Comparison, change: Change, names: tuple[str, str]) -> Iterator[tuple[_Cell, ...]]:
    flags = _(REASONS[change.reason]) if change.reason else flags_label(change)
    places = (
        place_label(place) or (name if place and change.reason else "")
        for place, name in zip(change.places, names, strict=True)
    )
    old, new = comparison.texts(change)
    return zip_longest(
        *(_cells(label, []) for label in (kind_label(change), flags, *places)),
        _cells(old, [difference.old for difference in change.differences]),
        _cells(new, [difference.new for difference in change.differences]),
        fillvalue=[],
    )


def _cells(text: str, marks: Sequence[Span]) -> Iterator[_Cell]:
    starts = {start for start, end in marks if start < end}
    for left in range(0, len(text), _CELL_CHARACTERS):
        right = min(len(text), left + _CELL_CHARACTERS)
        cuts = {left, right, *(cut for mark in marks for cut in mark if left < cut < right)}
        if text.startswith("<r>", left):  # in one piece, XlsxWriter would take it for markup of its own
            cuts.add(left + 1)
        yield [
            (text[start:end].replace("\r\n", "\n").replace("\n\n", "\n"), start in starts)
            for start, end in pairwise(sorted(cuts))
        ]


def _storable(text: str) -> str:
    """A file's name may have bytes that are not text."""
    return text.encode(errors="replace").decode()
