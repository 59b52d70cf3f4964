"""Blocks from a docx, as Word shows it with tracked changes accepted."""

import email
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..text_files import decode_text
from .blocks import Block, Document, Style, note_mark, scripted, styled_text, table_blocks, too_long, unread, with_role
from .docx_styles import Styles, is_on, symbol, value_of
from .markup import read_html

_MAX_XML_BYTES = 128 * 2**20  # far more than the longest text that a model reads takes, even heavily formatted
_MAX_EMBEDDING_DEPTH = 3
_NOT_SHOWN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "sdtEndPr", "instrText", "delText"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_GRAPHICS = {"drawing", "pict", "object"}
_PARTS_OF_GRAPHICS = {"blip": "embed", "imagedata": "id", "chart": "id", "relIds": "dm", "contentPart": "id"}
_PAGE_FIELD = re.compile(r"(?i)\s*PAGE(?:\s|$)")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, RuntimeError, OverflowError)


class _TooLargeError(Exception):
    pass


def read_docx(path: Path) -> list[Block]:
    with path.open("rb") as file:
        try:
            return _Package(zipfile.ZipFile(file), _Budget()).blocks()
        except _TooLargeError:
            raise too_long(path) from None
        except (*_DAMAGE, OSError) as error:
            raise ValueError(f"{path} is not a docx that can be read ({error}). Save it again as docx.") from error


@dataclass
class _Budget:
    """Shared with embedded documents."""

    bytes: int = _MAX_XML_BYTES


class _Package:
    def __init__(self, archive: zipfile.ZipFile, budget: _Budget, depth: int = 0) -> None:
        self._archive, self._budget, self._depth = archive, budget, depth
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in archive.infolist()}
        main = next((part for kind, part in self.links("").values() if kind == "officeDocument"), None)
        if main is None:
            raise ValueError("it holds no Word document")
        self._main, self._parts = main, dict(self.links(main).values())
        self.styles = Styles(self._related("styles"), self._related("numbering"))
        self.notes: dict[tuple[str, str], int] = {}  # the number of each that the text refers to

    def blocks(self) -> list[Block]:
        root = self._xml(self._main)
        if (body := root.find("body")) is None:
            raise ValueError("it holds no Word document")
        reader = _PartReader(self, self._main)
        blocks = reader.blocks(body)
        for kind in ("footnote", "endnote"):
            notes = {note.get("id"): note for note in self._related(f"{kind}s")}
            for (own_kind, identifier), number in list(self.notes.items()):
                if own_kind == kind:
                    note = with_role(_PartReader(self, self._parts[f"{kind}s"]).blocks(notes[identifier]), "footnote")
                    for block in [block for block in note if block.text][:1]:
                        block.text = f"{note_mark(number)} {block.text}"
                    blocks += note
        for role in ("header", "footer"):
            for part in dict.fromkeys(reader.links[link.get("id", "")][1] for link in root.iter(f"{role}Reference")):
                # A logo there is page furniture, with nothing to read.
                blocks += (b for b in with_role(_PartReader(self, part).blocks(self._xml(part)), role) if b.text)
        return blocks

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the target of each of a part's relationships."""
        folder, name = posixpath.split(part)
        if (file := posixpath.join(folder, "_rels", f"{name}.rels")) not in self._entries:
            return {}
        return {
            link.get("Id", ""): (
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", "")))).lstrip("/").lower(),
            )
            for link in self._xml(file)
        }

    def embedded(self, part: str) -> list[Block]:
        """An altChunk: a whole file that Word shows in its place."""
        content = self._read(part)
        if content.startswith(b"PK\x03\x04") and self._depth < _MAX_EMBEDDING_DEPTH:
            return _Package(zipfile.ZipFile(io.BytesIO(content)), self._budget, self._depth + 1).blocks()
        if re.match(rb"(?i)(\xef\xbb\xbf)?\s*(MIME-Version|Content-Type|From|Subject):", content):
            pieces = list(email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip()).walk())
            page = next((piece for piece in pieces if piece.get_content_type() == "text/html"), None)
            if page is None or not isinstance(html := page.get_payload(decode=True), bytes):
                return [unread("object", content)]
            return _with_pictures_of(content, read_html(decode_text(html, part)))
        if part.endswith(".txt"):
            return [Block(block.text.strip()) for block in Document.from_text(decode_text(content, part)).blocks]
        if part.endswith((".htm", ".html", ".xhtml")) or re.search(rb"(?i)<(html|body|p|div)\b", content[:2048]):
            return read_html(decode_text(content, part))
        return [unread("object", content)]

    def graphic(self, part: str) -> bytes:
        """What tells one picture from another: the checksum and size that the archive has of it."""
        entry = self._entries.get(part)
        return f"{entry.CRC} {entry.file_size}".encode() if entry else part.encode()

    def _related(self, kind: str) -> Element:
        return self._xml(self._parts[kind]) if self._parts.get(kind) in self._entries else Element(kind)

    def _read(self, part: str) -> bytes:
        self._budget.bytes -= self._entries[part].file_size
        if self._budget.bytes < 0:
            raise _TooLargeError
        return self._archive.read(self._entries[part])

    def _xml(self, part: str) -> Element:
        """Without namespaces, which differ between the transitional and the strict form of the format."""
        root = ElementTree.fromstring(self._read(part))
        for element in root.iter():
            element.tag = _local(element.tag)
            if element.keys():
                element.attrib = {_local(name): value for name, value in element.items()}
        return root


@dataclass
class _Paragraph:
    style: str = ""
    runs: list[tuple[str, Style]] = field(default_factory=list)
    anchored: list[Block] = field(default_factory=list)  # text boxes and pictures


class _PartReader:
    def __init__(self, package: _Package, part: str) -> None:
        self._package, self.links = package, package.links(part)
        self._fields: list[bool] = []  # for each open field, whether its result has begun. They can span paragraphs.
        self._is_page_number = False  # whose saved result is that of whichever page was drawn last

    def blocks(self, container: Element) -> list[Block]:
        blocks: list[Block] = []
        paragraph = _Paragraph()
        for element in _children(container, ("p", "tbl", "altChunk")):
            if element.tag == "p":
                paragraph.style = value_of(element, "pPr/pStyle")
                self._read_inline(element, paragraph, Style())
                if element.find("pPr/rPr/del") is not None or element.find("pPr/rPr/moveFrom") is not None:
                    continue  # its mark is deleted, so it runs on into the next one
            blocks += self._finish(paragraph, element if element.tag == "p" else Element("p"))
            paragraph = _Paragraph()
            if element.tag == "tbl":
                blocks += table_blocks(self._rows(element))
            elif element.tag == "altChunk":
                blocks += self._package.embedded(self.links[element.get("id", "")][1])
        return blocks + self._finish(paragraph, Element("p"))

    def _finish(self, paragraph: _Paragraph, element: Element) -> list[Block]:
        styles = self._package.styles
        number, text = styles.next_number(element), styled_text(paragraph.runs).strip()
        if not text:
            return [*([Block(number.strip(), number=number.strip())] if number else []), *paragraph.anchored]
        block = Block(number + text, "heading" if styles.is_heading(element) else "paragraph", number=number)
        return [block, *paragraph.anchored]

    def _rows(self, table: Element) -> Iterator[list[tuple[list[Block], int]]]:
        for row in _children(table, ("tr",)):
            if row.find("trPr/del") is None:
                skipped = int(value_of(row, "trPr/gridBefore", "0"))
                cells = [cell for cell in _children(row, ("tc",)) if cell.find("tcPr/cellDel") is None]
                yield [
                    *([([], skipped)] if skipped else []),
                    *((self.blocks(cell), int(value_of(cell, "tcPr/gridSpan", "1"))) for cell in cells),
                ]

    def _read_inline(self, parent: Iterable[Element], paragraph: _Paragraph, style: Style, caps: bool = False) -> None:
        for element in parent:
            text = ""
            match element.tag:
                case "r":
                    shown = self._formatting(element, paragraph.style)
                    if not is_on(shown.get("vanish")):
                        self._read_inline(element, paragraph, _style(shown), is_on(shown.get("caps")))
                    else:
                        self._read_inline(element.iterfind("fldChar"), _Paragraph(), style)
                case "t":
                    text = (element.text or "").upper() if caps else element.text or ""
                case "sym" | "symEx":
                    text = symbol(element.get("font", ""), int(element.get("char", "20"), 16))
                case "instrText" if _PAGE_FIELD.match(element.text or ""):
                    self._is_page_number = True
                case "fldSimple" if _PAGE_FIELD.match(element.get("instr", "")):
                    text = "1"
                case "fldChar":
                    self._read_field_mark(element, paragraph)
                case "footnoteReference" | "endnoteReference":
                    notes, note = self._package.notes, (element.tag.removesuffix("Reference"), element.get("id", ""))
                    paragraph.runs.append((note_mark(notes.setdefault(note, len(notes) + 1)), Style()))
                case "oMath":
                    text = _equation(element)
                case "ruby":
                    self._read_inline(element.iterfind("rubyBase"), paragraph, style)
                    text = "(" + "".join(part.text or "" for part in element.iterfind("rt//t")) + ")"
                case "AlternateContent":  # the same content in several forms
                    self._read_inline(element[:1], paragraph, style, caps)
                case tag if tag in _CHARACTERS:
                    text = "" if element.get("type") in ("page", "column") else _CHARACTERS[tag]
                case tag if tag in _GRAPHICS:
                    paragraph.anchored += self._read_graphic(element)
                case tag if tag not in _NOT_SHOWN:
                    self._read_inline(element, paragraph, style, caps)
            if text and all(self._fields):
                paragraph.runs.append((text, style))

    def _formatting(self, run: Element, paragraph_style: str) -> dict[str, Element]:
        styles, own = self._package.styles, run.find("rPr")
        holders = [run, *styles.lineage(value_of(own, "rStyle")), *styles.lineage(paragraph_style)]
        return {
            setting.tag: setting for holder in holders[::-1] for group in holder.findall("rPr") for setting in group
        }

    def _read_field_mark(self, mark: Element, paragraph: _Paragraph) -> None:
        kind = mark.get("fldCharType")
        if kind == "begin":
            self._fields.append(False)
            # The form fields of older versions of Word keep their state here, and have no result.
            if (box := mark.find("ffData/checkBox")) is not None:
                state = box.find("checked" if box.find("checked") is not None else "default")
                paragraph.runs.append(("☒" if is_on(state) else "☐", Style()))
            elif entries := mark.findall("ffData/ddList/listEntry"):
                paragraph.runs.append((entries[int(value_of(mark, ".//result", "0"))].get("val", ""), Style()))
        elif self._fields and kind == "separate":
            self._fields[-1] = not self._is_page_number
        elif self._fields:
            self._fields.pop()
            if self._is_page_number and all(self._fields):
                paragraph.runs.append(("1", Style()))
            self._is_page_number = False

    def _read_graphic(self, graphic: Element) -> Iterator[Block]:
        for element in _children(graphic, ("txbxContent", "textpath", *_PARTS_OF_GRAPHICS)):
            if element.tag == "txbxContent":
                for block in self.blocks(element):
                    block.role = "text box" if block.role == "paragraph" else block.role
                    yield block
            elif element.tag == "textpath":  # WordArt
                is_watermark = any("watermark" in shape.get("id", "").lower() for shape in graphic.iter("shape"))
                yield Block(element.get("string", "").strip(), "watermark" if is_watermark else "text box")
            elif link := self.links.get(element.get(_PARTS_OF_GRAPHICS[element.tag]) or element.get("link", "")):
                is_picture = link[0] == "image" and graphic.tag != "object"
                yield unread("picture" if is_picture else "object", self._package.graphic(link[1]))


@cache
def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _children(parent: Iterable[Element], tags: tuple[str, ...]) -> Iterator[Element]:
    """The outermost elements with these tags, through content controls and other wrappers."""
    for element in parent:
        if element.tag in tags:
            yield element
        elif element.tag not in _NOT_SHOWN:
            yield from _children(element[:1] if element.tag == "AlternateContent" else element, tags)


def _style(settings: dict[str, Element]) -> Style:
    position = settings["vertAlign"].get("val") if "vertAlign" in settings else None
    return Style(
        is_on(settings.get("strike")) or is_on(settings.get("dstrike")),
        "super" if position == "superscript" else "sub" if position == "subscript" else "",
    )


def _equation(element: Element) -> str:
    """On one line, with the structure that sets 2/3 apart from 23."""
    if element.tag == "t":
        return element.text or ""
    if element.tag.endswith("Pr") or element.tag in _NOT_SHOWN:
        return ""
    parts = [_equation(child) for child in element if not child.tag.endswith("Pr")]
    text = "".join(parts)
    match element.tag:
        case "f":
            return "/".join(part if part.isalnum() else f"({part})" for part in parts)
        case "sup" | "deg":
            return scripted(text, "super")
        case "sub" | "lim":
            return scripted(text, "sub")
        case "rad":
            return "".join(parts[:-1]) + f"√({''.join(parts[-1:])})"
        case "d":
            inner = value_of(element, "dPr/sepChr", "|").join(parts)
            return value_of(element, "dPr/begChr", "(") + inner + value_of(element, "dPr/endChr", ")")
        case "nary":
            return value_of(element, "naryPr/chr", "∫") + text
        case "acc" | "bar":
            return text + value_of(element, "accPr/chr", "\u0302" if element.tag == "acc" else "\u0305")
        case "m" | "eqArr" | "mr":
            return (", " if element.tag == "mr" else "; ").join(parts)
    return text


def _with_pictures_of(archive: bytes, blocks: list[Block]) -> list[Block]:
    """A web archive's pictures are named alike whatever they show, so only an equal archive has equal pictures."""
    picture = unread("picture", archive)
    return [replace(picture) if block.reason else block for block in blocks]
