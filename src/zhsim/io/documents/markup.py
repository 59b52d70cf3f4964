"""Blocks from Markdown, and from the HTML that a docx can embed."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from .blocks import Block, Role, Style, styled_text, table_blocks, unread
from .numbering import format_number

_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = {"p", "div", "li", "ol", "ul", "dd", "dt", "pre", "blockquote", "section", "caption", "hr", *_HEADINGS}
_BLOCKS |= {"table", "tr", "td", "th"}
_VOID = {"br", "hr", "img", "input", "meta", "link", "col", "wbr"}
_INVISIBLE = {"script", "style", "title", "template", "xml"}
_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_SPACES = re.compile(r"[ \t\r\n]+")
_MAX_SPAN = 1000  # as in browsers
_MAX_DEPTH = 512


def read_markdown(text: str) -> list[Block]:
    from markdown_it import MarkdownIt

    # With HTML off, a tag in the text stays text. So does a footnote, which would pass for a link's definition.
    return read_html(MarkdownIt("js-default", {"html": False, "breaks": True}).disable("reference").render(text))


def read_html(html: str) -> list[Block]:
    parser = _BlockParser()
    parser.feed(html)
    return parser.finish()


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    style: Style
    role: Role
    is_hidden: bool
    keeps_spaces: bool
    blocks: list[Block]  # where its paragraphs go: the document's, or a cell's
    next_number: int = 1
    rows: list[list[tuple[list[Block], int, int]]] = field(default_factory=list)  # cells, with both of their spans

    def number(self, name: str, default: int = 1) -> int:
        value = self.attributes.get(name, "")
        return int(value) if value.isdecimal() and len(value) < 10 else default


class _BlockParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._open = [_Element("", {}, Style(), "paragraph", False, False, [])]
        self._runs: list[tuple[str, Style]] = []
        self._number = ""

    def finish(self) -> list[Block]:
        self.close()
        self._close_from(1)
        self._end_paragraph()
        return self._open[0].blocks

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS:
            self._end_paragraph()
        # HTML lets these end without a tag.
        for ended in {"td": ("td", "th"), "th": ("td", "th"), "tr": ("tr",), "li": ("li",), "p": ("p",)}.get(tag, ()):
            self._close(ended, within=("table", "ol", "ul") if tag == "li" else ("table",))
        parent, attributes = self._open[-1], {name: value or "" for name, value in attrs}
        css = attributes.get("style", "").replace(" ", "").lower()
        element = _Element(
            tag,
            attributes,
            Style(
                parent.style.is_struck or tag in ("s", "del", "strike") or "line-through" in css,
                "super" if tag == "sup" else "sub" if tag == "sub" else parent.style.script,
            ),
            "heading" if tag in _HEADINGS else parent.role,
            parent.is_hidden or tag in _INVISIBLE or "hidden" in attributes or "display:none" in css,
            parent.keeps_spaces or tag == "pre",
            parent.blocks,
        )
        if not element.is_hidden:
            self._start(element, parent)
        if tag not in _VOID and len(self._open) < _MAX_DEPTH:
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self._close(tag)

    def handle_data(self, data: str) -> None:
        if not (element := self._open[-1]).is_hidden:
            self._runs.append((data if element.keeps_spaces else _SPACES.sub(" ", data), element.style))

    def _start(self, element: _Element, parent: _Element) -> None:
        match element.tag:
            case "br":
                self._runs.append(("\n", Style()))
            case "img":
                source = element.attributes.get("src", "")
                element.blocks.append(unread("picture", source.encode(errors="replace")))
            case "input" if element.attributes.get("type") in ("checkbox", "radio"):
                self.handle_data("☒" if "checked" in element.attributes else "☐")
            case "input" if element.attributes.get("type") != "hidden":
                self.handle_data(element.attributes.get("value", ""))
            case "ol":
                element.next_number = element.number("start")
            case "li" if parent.tag == "ol":
                value = element.number("value", parent.next_number)
                self._number = format_number(value, _LIST_STYLES.get(parent.attributes.get("type", ""), "")) + ". "
                parent.next_number = value + 1
            case "tr" | "td" | "th" if table := next((e for e in reversed(self._open) if e.tag == "table"), None):
                if element.tag == "tr" or not table.rows:
                    table.rows.append([])
                if element.tag != "tr":
                    element.blocks = []
                    columns = min(element.number("colspan"), _MAX_SPAN) or 1
                    table.rows[-1].append((element.blocks, columns, element.number("rowspan")))

    def _close(self, tag: str, within: tuple[str, ...] = ()) -> None:
        for depth in range(len(self._open) - 1, 0, -1):
            if self._open[depth].tag == tag:
                self._close_from(depth)
                return
            if self._open[depth].tag in within:
                return

    def _close_from(self, depth: int) -> None:
        while len(self._open) > depth:
            if self._open[-1].tag in _BLOCKS:
                self._end_paragraph()
            element = self._open.pop()
            element.blocks.extend(table_blocks(_without_row_spans(element.rows)))

    def _end_paragraph(self) -> None:
        if text := "\n".join(map(str.strip, styled_text(self._runs).strip().split("\n"))):
            self._open[-1].blocks.append(Block(self._number + text, self._open[-1].role, number=self._number))
            self._number = ""
        self._runs = []


def _without_row_spans(rows: list[list[tuple[list[Block], int, int]]]) -> list[list[tuple[list[Block], int]]]:
    """A cell that reaches down into later rows leaves an empty one in each, as in a docx."""
    filled = []
    above: dict[int, tuple[int, int]] = {}  # by column: the columns spanned, and the first row that is free again
    for index, row in enumerate(rows):
        cells: list[tuple[list[Block], int]] = []
        column, waiting = 0, row[::-1]
        while (is_covered := above.get(column, (0, 0))[1] > index) or waiting:
            if is_covered:
                cells.append(([], above[column][0]))
            else:
                blocks, columns, height = waiting.pop()
                cells.append((blocks, columns))
                above[column] = columns, index + height
            column += cells[-1][1]
        filled.append(cells)
    return filled
