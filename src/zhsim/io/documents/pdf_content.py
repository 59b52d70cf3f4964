"""What is drawn on each page of a PDF, and where. Positions are in points, with y running down the upright text."""

import ctypes
import math
import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from .blocks import SAME_GLYPHS, Block, check_length, unread

_PDFIUM = threading.Lock()  # it is not thread-safe, even for different documents
_MAX_RULE_WIDTH = 3.0
_MAX_RULE_SEGMENTS = 4000  # a path with more is a drawing
_MIN_OUTLINE_SEGMENTS = 100  # a page with no text and fewer than these has only rules or a frame
_MAX_SKEW = 0.1  # of a quarter turn. A scanned page's text layer leans a little, and a watermark far more.
_FAINT_LUMINANCE, _FAINT_ALPHA, _WATERMARK_SIZE = 150, 150, 24
_LINE_END_HYPHEN = 2

type _Point = tuple[float, float]


class Glyph(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float


class Rule(NamedTuple):
    """A horizontal line at a y, or a vertical one at an x."""

    position: float
    start: float
    end: float


@dataclass
class PageContent:
    number: int
    top: float = 0
    bottom: float = 0
    glyphs: list[Glyph] = field(default_factory=list)  # in the order in which they are drawn
    sideways: str = ""  # text at a right angle to the rest
    watermarks: list[str] = field(default_factory=list)
    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    pictures: list[tuple[Block, float, float]] = field(default_factory=list)  # each with its top and bottom
    has_outlines: bool = False
    has_unknown_glyphs: bool = False


def read_pages[Page](path: Path, digest: Callable[[PageContent], Page]) -> list[Page]:
    """`digest` of each page, so that only one page's glyphs are held at a time."""
    pages, length = [], 0
    try:
        # All is closed under the lock, or another thread's garbage collection would do it.
        with _PDFIUM, closing(pypdfium2.PdfDocument(path)) as document:
            for index in range(len(document)):
                with closing(_flattened(document, index)) as page, closing(page.get_textpage()) as text:
                    content = PageContent(index + 1)
                    check_length(path, length + text.count_chars() // 2)  # half may be spaces that PDFium adds
                    turns = _read_text(text, content)
                    _read_graphics(page, turns, content)
                check_length(path, length := length + len(content.glyphs))
                pages.append(digest(content))
    except pypdfium2.PdfiumError as error:
        raise ValueError(f"{path} is a damaged or password-protected PDF ({error}).") from error
    return pages


def _flattened(document: pypdfium2.PdfDocument, index: int) -> pypdfium2.PdfPage:
    """With its form fields, stamps and typed notes as part of the page."""
    page = document[index]
    if raw.FPDFPage_GetAnnotCount(page) and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
        page.close()
        return document[index]
    return page


def _upright(point: _Point, turns: int) -> _Point:
    x, y = point
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turns]


def _read_text(text: pypdfium2.PdfTextPage, content: PageContent) -> int:
    """Gives the quarter turns by which most of the text is rotated."""
    handle, box = text.raw, raw.FS_RECTF()
    by_turns: dict[int | None, list[Glyph]] = {}  # a watermark has none
    extent, turns, baseline, size = None, None, 0.0, 0.0
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, index)
        if code in (10, 13) or (code == 32 and raw.FPDFText_IsGenerated(handle, index)):
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        if extent != (extent := (box.top, box.bottom)):  # or else the font and the baseline are as before
            turns, baseline, size = _placement(handle, index)
            content.has_unknown_glyphs |= raw.FPDFText_HasUnicodeMapError(handle, index) == 1
        left, right = box.left, box.right
        if turns:
            left, right = sorted((_upright((left, box.top), turns)[0], _upright((right, box.bottom), turns)[0]))
        character = "\xad" if code == _LINE_END_HYPHEN else chr(code) if 0 < code < 0x110000 else "\ufffd"
        by_turns.setdefault(turns, []).append(Glyph(character, left, right, baseline, size))
    content.watermarks = _watermarks(by_turns.pop(None, []))
    main = max(by_turns, key=lambda turns: len(by_turns[turns]), default=0)
    content.glyphs = by_turns.pop(main, [])
    content.sideways = as_text("".join(glyph.text for glyphs in by_turns.values() for glyph in glyphs)).strip()
    return main or 0


def _placement(handle: object, index: int) -> tuple[int | None, float, float]:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d) or 1
    angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
    if not math.isfinite(angle) or abs(angle - round(angle)) > _MAX_SKEW:
        return None, 0, size
    if size >= _WATERMARK_SIZE:
        *colour, alpha = channels = [ctypes.c_uint() for _ in range(4)]
        raw.FPDFText_GetFillColor(handle, index, *channels)
        if 0 < alpha.value < _FAINT_ALPHA or _FAINT_LUMINANCE < sum(channel.value for channel in colour) / 3 < 250:
            return None, 0, size
    turns = round(angle) % 4
    return turns, _upright((x.value, y.value), turns)[1], size


def _watermarks(glyphs: list[Glyph]) -> list[str]:
    """One that is tiled over the page is given once."""
    text = "".join(as_text("".join(glyph.text for glyph in glyphs)).split())
    return [text[: (text + text).find(text, 1)]] if text else []


def as_text(characters: str) -> str:
    """PDFium gives a rare character as two halves, and a font may name a radical or a ligature for plain ones."""
    whole = characters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", whole.translate(SAME_GLYPHS))


def _read_graphics(page: pypdfium2.PdfPage, turns: int, content: PageContent) -> None:
    left, bottom, right, top = page.get_bbox()
    content.top, content.bottom = sorted((_upright((left, top), turns)[1], _upright((right, bottom), turns)[1]))
    segments = 0
    for item, matrix in _graphics(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, pypdfium2.PdfMatrix()):
        if raw.FPDFPageObj_GetType(item) == raw.FPDF_PAGEOBJ_IMAGE:
            data = ctypes.create_string_buffer(raw.FPDFImageObj_GetImageDataRaw(item, None, 0))
            raw.FPDFImageObj_GetImageDataRaw(item, data, len(data))
            upper, lower = sorted(_upright(matrix.on_point(corner, corner), turns)[1] for corner in (0, 1))
            content.pictures.append((unread("picture", data.raw, content.number), upper, lower))
            continue
        segments += (count := raw.FPDFPath_CountSegments(item))
        if count <= _MAX_RULE_SEGMENTS:
            _read_rules(item, matrix, turns, content)
    content.has_outlines = segments >= _MIN_OUTLINE_SEGMENTS


def _graphics(
    parent: object, count: Callable, get: Callable, outer: pypdfium2.PdfMatrix
) -> Iterator[tuple[object, pypdfium2.PdfMatrix]]:
    """Each path and picture, with the matrix that puts it on the page."""
    for index in range(count(parent)):
        if (kind := raw.FPDFPageObj_GetType(item := get(parent, index))) != raw.FPDF_PAGEOBJ_TEXT:
            raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
            matrix = pypdfium2.PdfMatrix.from_raw(own).multiply(outer)
            if kind == raw.FPDF_PAGEOBJ_FORM:
                yield from _graphics(item, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, matrix)
            elif kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
                yield item, matrix


def _read_rules(path: object, matrix: pypdfium2.PdfMatrix, turns: int, content: PageContent) -> None:
    """A rule is a straight stroke, or a thin shape that is filled."""
    fill, is_stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, fill, is_stroked)
    shapes: list[list[_Point]] = [[]]
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        if (kind := raw.FPDFPathSegment_GetType(segment)) == raw.FPDF_SEGMENT_BEZIERTO:
            return
        if kind == raw.FPDF_SEGMENT_MOVETO:
            shapes.append([])
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        shapes[-1].append(_upright(matrix.on_point(x.value, y.value), turns))
    for shape in filter(None, shapes):
        for points in [shape[index : index + 2] for index in range(len(shape) - 1)] if is_stroked else [shape]:
            (left, right), (top, bottom) = ((min(axis), max(axis)) for axis in zip(*points, strict=True))
            if bottom - top <= _MAX_RULE_WIDTH < right - left:
                content.horizontals.append(Rule((top + bottom) / 2, left, right))
            elif right - left <= _MAX_RULE_WIDTH < bottom - top:
                content.verticals.append(Rule((left + right) / 2, top, bottom))
