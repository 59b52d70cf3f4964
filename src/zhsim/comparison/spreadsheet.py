"""The changes as a workbook, a row each, for a review meeting."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from .changes import MINOR, Change, Comparison
from .labels import FLAG_LABELS, REASONS, kind_label, place_label, stops
from .words import Span

_CELL_CHARACTERS = 16_000  # a cell holds 32,767 halves of characters. A longer passage goes on in the next row.
_WIDTHS = (6, 12, 14, 22, 22, 50, 50, 30)
_COLOURS = ("#b3261e", "#146c2e")
_PARAGRAPH_END = re.compile(r"\r?\n(\r?\n)?")


def workbook(comparison: Comparison, names: tuple[str, str]) -> bytes:
    """What was not read comes first. Renumbering and layout have a sheet of their own."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    book = Workbook(file, {"in_memory": True})
    plain, bold = book.add_format({"text_wrap": True, "valign": "top"}), book.add_format({"bold": True})
    marked = [book.add_format({"bold": True, "underline": True, "font_color": colour}) for colour in _COLOURS]
    unread = [(None, change) for change in comparison.changes if change.kind == "unread"]
    sheets: dict[str, list[tuple[int | None, Change]]] = {
        "Changes": [*unread, *enumerate(stops(comparison), 1)],
        "Numbering and layout": [(None, change) for change in comparison.changes if change.kind in MINOR],
    }
    for title, changes in sheets.items():
        sheet, row = book.add_worksheet(title), 0
        headings = ("No.", "Kind", "Look at", "Old place", "New place", f"Old: {names[0]}", f"New: {names[1]}", "Notes")
        for column, (heading, width) in enumerate(zip(headings, _WIDTHS, strict=True)):
            sheet.set_column(column, column, width, plain)
            sheet.write_string(0, column, _storable(heading), bold)
        for number, change in changes:
            flags = REASONS[change.reason] if change.reason else ", ".join(map(FLAG_LABELS.__getitem__, change.flags))
            places = [
                place_label(place) or names[side] * bool(place and change.reason)
                for side, place in enumerate(change.places)
            ]
            sides = (
                _cells(text, [(d.old, d.new)[side] for d in change.differences])
                for side, text in enumerate(comparison.texts(change))
            )
            for cells in list(zip_longest(*sides, fillvalue=())) or [((), ())]:
                row += 1
                sheet.write(row, 0, number, plain)
                for column, label in enumerate((kind_label(change), flags, *places), 1):
                    sheet.write_string(row, column, _storable(label), plain)
                for side, pieces in enumerate(cells):
                    parts = [part for text, is_marked in pieces for part in [*[marked[side]] * is_marked, text]]
                    if len(pieces) > 1:
                        sheet.write_rich_string(row, 5 + side, *parts, plain)
                    elif pieces:
                        sheet.write_string(row, 5 + side, parts[-1], plain)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row, len(headings) - 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    book.close()
    return file.getvalue()


def _cells(text: str, marks: Sequence[Span]) -> Iterator[list[tuple[str, bool]]]:
    """Each cell's pieces, with whether they differ from the other side."""
    starts = {start for start, end in marks if start < end}
    for left in range(0, len(text), _CELL_CHARACTERS):
        right = min(len(text), left + _CELL_CHARACTERS)
        cuts = sorted({left, right, *(cut for mark in marks for cut in mark if left < cut < right)})
        yield [(_PARAGRAPH_END.sub("\n", text[start:end]), start in starts) for start, end in pairwise(cuts)]


def _storable(text: str) -> str:
    """A file's name may have bytes that are not text."""
    return text.encode(errors="replace").decode()
