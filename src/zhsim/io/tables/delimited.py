"""Reads CSV and TSV, where a quotation mark may enclose a cell or be a stray part of its text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import count, islice

from ..text_files import TextFile
from .grid import Grid, ReadOptions, Row, is_blank, sheet_grid

_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 200
_MAX_CELL_CHARACTERS = 2**22  # also how far a stray quote is followed
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


def read_delimited(file: TextFile, reading: ReadOptions) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    sample = list(islice(file, _SAMPLE_LINES))
    hint = _EXCEL_HINT.fullmatch(sample[0]) if sample else None
    delimiter = {"tab": "\t", "\\t": "\t"}.get(reading.get("delimiter") or "", reading.get("delimiter"))
    delimiter = delimiter or (hint[1] if hint else _find_delimiter(sample, file))
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f'The delimiter must be one character, or "tab", not {delimiter!r}.')
    width, _ = _usual_width(sample, delimiter)
    quotes = reading.get("quotes")
    if quotes is None and delimiter == "\t" and _is_plain_tsv(file, width):
        quotes = False

    def rows() -> Iterator[Row]:
        return _rows(islice(file, 1 if hint else 0, None), delimiter, quotes, width, file.name)

    return sheet_grid(file.name, rows)


def _find_delimiter(sample: list[str], file: TextFile) -> str:
    shares = {delimiter: _usual_width(sample, delimiter)[1] for delimiter in _DELIMITERS}
    best = [delimiter for delimiter in _DELIMITERS if shares[delimiter] == max(shares.values())]
    if not shares[best[0]]:
        return "\t"  # a single column
    if len(best) > 1 and best[0] != "\t":  # texts have commas, but seldom tabs
        raise ValueError(
            f"{file.name}: both {best[0]!r} and {best[1]!r} could part the cells. Choose with `delimiter`."
        )
    return best[0]


def _usual_width(sample: list[str], delimiter: str) -> tuple[int, float]:
    """The commonest count of cells above one, and the share of the rows that have it."""
    widths = [len(cells) for _, cells in _rows(sample, delimiter) if not all(map(is_blank, cells))]
    width, rows = max(Counter(w for w in widths if w > 1).items(), key=lambda item: item[::-1], default=(1, 0))
    return width, rows / max(len(widths), 1)


def _is_plain_tsv(lines: Iterable[str], width: int) -> bool:
    """Whether each line is a whole row, and some quote is one that a program which quotes cells would not write."""
    has_stray_quote = False
    for line in lines:
        cells = _split(line, "\t")
        if len(cells) != width and line.strip():
            return False
        if '"' in line and not has_stray_quote:
            # A cell that opens a quote in the last column may go on in the next line, but that line is then short.
            has_stray_quote = any(cell.startswith('"') and _parse([cell], "\t") is None for cell in cells)
    return has_stray_quote


def _rows(
    lines: Iterable[str], delimiter: str, quotes: bool | None = None, width: int | None = None, name: str = ""
) -> Iterator[Row]:
    """Read each row by the rules of CSV, or else as one line in which quotes are text."""
    source, unread = iter(lines), deque[str]()

    def next_line() -> str | None:
        return unread.popleft() if unread else next(source, None)

    def remembered(spanned: list[str]) -> Iterator[str]:
        yield spanned[0]
        for line in iter(next_line, None):
            spanned.append(line)
            yield line

    for number, line in zip(count(1), iter(next_line, None)):
        cells = _split(line, delimiter)
        if quotes is not False and '"' in line:
            spanned = [line]
            quoted = _parse(remembered(spanned), delimiter, skip_spaces=f'{delimiter} "' in line)
            if quoted is None and quotes:
                raise ValueError(f"{name}, row {number}: a quoted cell is not closed, or has text after its quote.")
            if quoted is not None and (quotes or width is None or len(quoted) == width or len(cells) != width):
                if quotes is None and width and _are_whole_rows(spanned, delimiter, width):
                    raise ValueError(
                        f"{name}, row {number}: this is either one row with line breaks in a quoted cell, or "
                        f"{len(spanned)} rows with stray quotes. Pass `quotes=True` for the first, or `quotes=False`."
                    )
                cells = quoted
            else:
                unread.extendleft(reversed(spanned[1:]))
        yield number, cells


def _are_whole_rows(spanned: list[str], delimiter: str, width: int) -> bool:
    """Whether the lines of one quoted record would also be rows of their own."""
    widths = [len(_split(line, delimiter)) for line in spanned if line.strip()]
    return len(widths) > 1 and width > 1 and set(widths) == {width}


def _split(line: str, delimiter: str) -> list[str]:
    return line.rstrip("\r\n").split(delimiter)


def _parse(lines: Iterable[str], delimiter: str, skip_spaces: bool = False) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces, strict=True))
    except csv.Error:
        return None
