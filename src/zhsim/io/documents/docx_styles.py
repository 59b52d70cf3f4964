"""What a docx's styles and lists add to a paragraph: its formatting and its automatic number."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .numbering import format_number

_LEVELS = 9
# What the Symbol and Wingdings fonts show for the codes that forms use most.
_SYMBOLS = {
    "Wingdings": dict(zip(b"\x6f\x71\xa8\x78\xfd\xfe\xfb\xfc", "☐☐☐☒☒☑✗✓", strict=True)),
    "Wingdings 2": dict(zip(b"\x2a\xa3\x4f\x50\x51\x52\x53\x54", "☐☐✗✓☒☑☒☒", strict=True)),
    "Symbol": dict(zip(b"\x2d\x57\x6d\xa3\xb0\xb1\xb3\xb4\xb8\xb9\xd6", "−Ωμ≤°±≥×÷≠√", strict=True)),
}


def value_of(element: Element | None, path: str, default: str = "") -> str:
    found = None if element is None else element.find(path)
    return default if found is None else found.get("val", default)


def is_on(element: Element | None) -> bool:
    return element is not None and element.get("val") not in ("0", "false", "off")


def symbol(font: str, code: int) -> str:
    return _SYMBOLS.get(font, {}).get(code & 0xFF if code >= 0xF000 else code, chr(code))


class Styles:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {style.get("styleId"): style for style in styles.iterfind("style")}
        self._lists = {entry.get("numId"): entry for entry in numbering.iterfind("num")}
        self._definitions = {entry.get("abstractNumId"): entry for entry in numbering.iterfind("abstractNum")}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)  # lists with one definition count together
        self._restarted: set[Element] = set()

    def lineage(self, name: str) -> Iterator[Element]:
        """A style, and those that it is based on."""
        seen = set()
        while name not in seen and (style := self._styles.get(name)) is not None:
            seen.add(name)
            yield style
            name = value_of(style, "basedOn")

    def is_heading(self, paragraph: Element) -> bool:
        holders = self._holders(paragraph)
        is_title = any(value_of(style, "name").lower() == "title" for style in holders)
        return is_title or _inherited(holders, "pPr/outlineLvl") not in ("", "9")

    def next_number(self, paragraph: Element) -> str:
        """The paragraph's automatic number with the space after it, or "". Call it once for each, in order."""
        holders = self._holders(paragraph)
        entry = self._lists.get(_inherited(holders, "pPr/numPr/numId"))
        if entry is None or (definition := self._definition(entry)) is None:
            return ""
        overrides = {int(override.get("ilvl", 0)): override for override in entry.iterfind("lvlOverride")}
        levels = {int(level.get("ilvl", 0)): level for level in definition.iterfind("lvl")}
        levels |= {depth: level for depth, override in overrides.items() for level in override.iterfind("lvl")}
        names = {style.get("styleId") for style in holders}
        linked = next((depth for depth, level in levels.items() if value_of(level, "pStyle") in names), 0)
        depth = int(_inherited(holders, "pPr/numPr/ilvl") or linked)
        if (level := levels.get(depth)) is None:
            return ""

        counts = self._counts[definition]
        for upper in range(min(depth, _LEVELS) + 1):
            override = overrides.get(upper)
            start = int(value_of(override, "startOverride") or value_of(levels.get(upper), "start", "0"))
            if override is not None and value_of(override, "startOverride") and override not in self._restarted:
                self._restarted.add(override)
                counts.pop(upper, None)
            counts[upper] = counts[upper] + (upper == depth) if upper in counts else start
        for lower in range(depth + 1, _LEVELS):
            if depth < int(value_of(levels.get(lower), "lvlRestart", str(lower))):
                counts.pop(lower, None)

        def written(place: re.Match[str]) -> str:
            upper = int(place[1]) - 1
            style = "decimal" if is_on(level.find("isLgl")) else value_of(levels.get(upper), ".//numFmt")
            return format_number(counts.get(upper, 1), style)

        label = value_of(level, "lvlText")
        if value_of(level, "numFmt") == "bullet":  # only a box or a tick says anything
            font = level.find("rPr/rFonts")
            label = "".join(symbol("" if font is None else font.get("ascii", ""), ord(mark)) for mark in label)
            return f"{label} " if label and label in "☐☑☒✓✗□√" else ""
        label = re.sub(r"%([1-9])", written, label).strip()
        return label + " " * (bool(label) and value_of(level, "suff") != "nothing")

    def _holders(self, paragraph: Element) -> list[Element]:
        return [paragraph, *self.lineage(value_of(paragraph, "pPr/pStyle"))]

    def _definition(self, entry: Element) -> Element | None:
        definition = self._definitions.get(value_of(entry, "abstractNumId"))
        if link := value_of(definition, "numStyleLink"):
            linked = self._lists.get(value_of(self._styles.get(link), "pPr/numPr/numId"))
            return self._definitions.get(value_of(linked, "abstractNumId"))
        return definition


def _inherited(holders: list[Element], path: str) -> str:
    return next(filter(None, (value_of(holder, path) for holder in holders)), "")
