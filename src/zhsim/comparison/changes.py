"""From the pairs of two documents' units to the list of changes, which every view shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby, zip_longest
from typing import Literal

import regex
from rapidfuzz.distance import Indel, Levenshtein

from ..io.documents.blocks import FURNITURE, LINE, Block, Document, Reason
from ..io.documents.numbering import PAGE_NUMBER
from .pairing import Pair, Similarity, adjoins, between_staying, pair_units
from .places import Outline, Place
from .units import Unit, cut_alike, fold, split_units, without_note_numbers
from .words import FLAGS, Difference, Flag, Span, differences

type Kind = Literal["edited", "added", "removed", "moved", "renumbered", "layout", "unread"]

KINDS: tuple[Kind, ...] = ("edited", "added", "removed", "moved", "unread", "renumbered", "layout")
MINOR: tuple[Kind, ...] = ("renumbered", "layout")
_SAME_HEADER = 0.6  # of its characters
# A space that parts two numbers or two words says something. A single line break may only be where the line was full.
_PARTING = regex.compile(r"(?<=\d)(?!\r?\n\d)\s+(?=\d)|(?<=[a-zA-Z])(?!\r?\n\w)\s+(?=[a-zA-Z])")


@dataclass
class Change:
    kind: Kind
    spans: tuple[Span, Span]  # an empty one is where the other side's text would stand
    places: tuple[Place | None, Place | None]
    is_moved: bool = False
    numbers: tuple[str, str] = ("", "")  # the clause's own, with which each span opens
    cells: tuple[int | None, int | None] = (None, None)  # in their rows
    rows: tuple[Block | None, Block | None] = (None, None)
    differences: list[Difference] = field(default_factory=list)  # within the spans
    reason: Reason | None = None

    @property
    def is_stop(self) -> bool:
        """Whether a reviewer steps through it."""
        return self.kind not in (*MINOR, "unread")

    @property
    def flags(self) -> list[Flag]:
        return [flag for flag in FLAGS if any(flag in difference.flags for difference in self.differences)]


class Comparison:
    """Outside the spans of its `changes`, the two texts are the same, white space apart."""

    def __init__(self, old: Document, new: Document, similarity: Similarity | None = None) -> None:
        self.documents = old, new
        self.is_typeset = old.is_typeset or new.is_typeset
        bodies, furniture = (
            [split_units(d, (b for b in d.blocks if (b.role in FURNITURE) == is_furniture)) for d in self.documents]
            for is_furniture in (False, True)
        )
        self.outlines = [Outline(*side) for side in zip(self.documents, bodies, strict=True)]
        body = _Part(self, cut_alike(self.documents, bodies), (0, 0), similarity)
        margins = _Part(self, cut_alike(self.documents, furniture), body.ends, None)
        self.links = body.links() + margins.links()
        self.changes = [*self._unread(), *self._with_furniture(list(body.changes()), list(margins.changes()))]
        for change in self.changes:
            if change.kind in ("edited", "renumbered", "moved"):
                found = differences(*self.texts(change), change.numbers)
                change.differences = [d if change.kind == "edited" else d._replace(flags=frozenset()) for d in found]

    def texts(self, change: Change) -> tuple[str, str]:
        return self.documents[0].text[slice(*change.spans[0])], self.documents[1].text[slice(*change.spans[1])]

    @cached_property
    def counts(self) -> Counter[Kind]:
        return Counter(change.kind for change in self.changes)

    def _unread(self) -> Iterator[Change]:
        """A picture that both have, byte for byte, is no change."""
        sides = [[block for block in document.blocks if block.reason] for document in self.documents]
        for side, blocks in enumerate(sides):
            others = Counter(block.digest for block in sides[1 - side] if block.digest)
            for block in blocks:
                others[block.digest] -= 1
                if others[block.digest] < 0:
                    clause = "" if block.page else self.outlines[side].place(max(0, block.start - 1))["clause"]
                    place = Place(part="unread", clause=clause, row="", column="", page=block.page)
                    spans, places = ((block.start,) * 2, (0, 0)), (place, None)
                    step = -1 if side else 1
                    yield Change("unread", _two(spans[::step]), _two(places[::step]), reason=block.reason)

    def _with_furniture(self, body: list[Change], furniture: list[Change]) -> list[Change]:
        """Headers and footers count where both documents have them and their words were changed."""
        old, new = self.documents
        is_comparable = old.is_typeset == new.is_typeset and all(
            any(block.role in ("header", "footer") and _running_words(block.text) for block in document.blocks)
            for document in self.documents
        )
        strays: set[tuple[int, str]] = set()
        for change in furniture:
            texts = self.texts(change)
            first, second = map(_running_words, texts)
            is_watermark = all(place["part"] == "watermark" for place in change.places if place)
            is_edit = change.kind == "edited" and Indel.normalized_similarity(first, second) >= _SAME_HEADER
            if first == second or is_watermark or change.kind == "moved" or not (is_comparable or is_edit):
                side = int(change.kind == "added")
                if change.kind in ("added", "removed") and self.documents[side].is_typeset:
                    strays |= {(1 - side, fold(line)) for line in (texts[side], *LINE.findall(texts[side]))}
                change.kind, change.is_moved = "layout", False
        for change in body:  # a line that a PDF has in its margin, and the other document in its text
            side = int(change.kind == "added")
            if change.kind in ("added", "removed") and (side, fold(self.texts(change)[side])) in strays:
                change.kind = "layout"
        return body + furniture


class _Part:
    """The body of both documents, or their page furniture."""

    def __init__(
        self, comparison: Comparison, sides: list[list[Unit]], starts: tuple[int, int], similarity: Similarity | None
    ) -> None:
        self._comparison, self._sides, self._starts = comparison, sides, starts
        self._pairs = pair_units(sides[0], sides[1], similarity)
        # A table that runs over pages has its first row printed on each.
        paired = (unit for pair in self._pairs for unit in self._units(pair))
        self._table_heads = {unit.key for unit in paired if unit.block is unit.head and len(unit.block.cells) > 1}
        self.ends = _two([units[-1].end if units else start for units, start in zip(sides, starts, strict=True)])

    def links(self) -> list[tuple[Span, Span, bool]]:
        """The spans of each pair, and whether it moved."""
        return [(*self._spans(pair), pair.is_moved) for pair in self._pairs]

    def changes(self) -> Iterator[Change]:
        """In reading order. A move stands where it arrived."""
        taken = {index for pair in self._pairs for index in pair.old}
        arrivals = {index: pair for pair in self._pairs if pair.is_moved for index in pair.new}
        for before, pair in between_staying(self._pairs, *map(len, self._sides)):
            anchors = _two([end for _, end in self._spans(before)]) if before.old else self._starts
            for is_taken, run in groupby(range(before.old.stop, pair.old.start), taken.__contains__):
                if not is_taken:
                    yield self._one_sided(0, list(run), anchors[1])
            for is_taken, run in groupby(range(before.new.stop, pair.new.start), arrivals.__contains__):
                if is_taken:
                    yield from self._moves([arrivals[index] for index in run if arrivals[index].new.start == index])
                else:
                    yield self._one_sided(1, list(run), anchors[0])
            if pair.old:
                found = self._compare(pair)
                if not found and before.old and adjoins(before, pair) and self._breaks_differ(pair):
                    found = [self._change("layout", pair)]
                if found and found[0].kind == "renumbered" and self._crossed_a_number(pair):
                    found[0].kind, found[0].is_moved = "moved", True
                yield from found

    def _units(self, pair: Pair) -> tuple[Unit, Unit]:
        return self._sides[0][pair.old.start], self._sides[1][pair.new.start]

    def _spans(self, pair: Pair) -> tuple[Span, Span]:
        old, new = self._sides
        return (old[pair.old[0]].start, old[pair.old[-1]].end), (new[pair.new[0]].start, new[pair.new[-1]].end)

    def _change(self, kind: Kind, pair: Pair) -> Change:
        spans, outlines = self._spans(pair), self._comparison.outlines
        places = outlines[0].place(spans[0][0]), outlines[1].place(spans[1][0])
        return Change(kind, spans, places, pair.is_moved, _two([unit.number for unit in self._units(pair)]))

    def _one_sided(self, side: int, run: list[int], anchor: int) -> Change:
        span = self._sides[side][run[0]].start, self._sides[side][run[-1]].end
        place = self._comparison.outlines[side].place(span[0])
        key = "".join(self._sides[side][index].key for index in run)
        is_heading_again = self._comparison.documents[side].is_typeset and key in self._table_heads
        is_layout = is_heading_again or not key
        if side:
            return Change("layout" if is_layout else "added", ((anchor, anchor), span), (None, place))
        return Change("layout" if is_layout else "removed", (span, (anchor, anchor)), (place, None))

    def _moves(self, pairs: list[Pair]) -> Iterator[Change]:
        """A passage is one move. An edit within it is a change of its own, so that it is not passed over."""
        passages: list[tuple[Kind, Pair]] = []
        for pair in pairs:
            kind: Kind = "moved" if all(change.kind in MINOR for change in self._compare(pair)) else "edited"
            is_boxed = any(unit.block.role == "text box" for unit in self._units(pair))
            if kind == "moved" and is_boxed and self._comparison.is_typeset:
                kind = "layout"  # a PDF does not say where a box is anchored
            if passages and kind == passages[-1][0] != "edited" and adjoins(passages[-1][1], pair):
                first = passages.pop()[1]
                pair = Pair(range(first.old.start, pair.old.stop), range(first.new.start, pair.new.stop), True)
            passages.append((kind, pair))
        return (self._change(kind, pair) for kind, pair in passages)

    def _compare(self, pair: Pair) -> list[Change]:
        a, b = self._units(pair)
        if a.is_row and b.is_row and len(pair.old) == len(pair.new) == 1:
            return self._compare_rows(pair)
        texts = [d.text[slice(*span)] for d, span in zip(self._comparison.documents, self._spans(pair), strict=True)]
        kind = self._kind(texts, (a.number, b.number))
        return [self._change(kind, pair)] if kind else []

    def _kind(self, texts: Sequence[str], numbers: Sequence[str]) -> Kind | None:
        if texts[0] == texts[1]:
            return None
        keys = [fold(text) for text in texts]
        if any("\xad" in text for text in texts):  # a hyphen at the end of a line may or may not be the word's own
            keys = [regex.sub(r"(?<=[a-z])-(?=[a-z])", "", key) for key in keys]
        if keys[0] == keys[1]:
            if self._comparison.is_typeset:
                return None if "".join(texts[0].split()) == "".join(texts[1].split()) else "layout"
            return "layout" if _parted_alike(*texts) else "edited"
        bodies = [text.lstrip()[len(number) :] for text, number in zip(texts, numbers, strict=True)]
        if without_note_numbers(fold(bodies[0])) != without_note_numbers(fold(bodies[1])):
            return "edited"
        if not self._comparison.is_typeset and not _parted_alike(*bodies):
            return "edited"
        is_bullet = not any(map(str.isalnum, "".join(numbers))) and fold(bodies[0]) == fold(bodies[1])
        return "layout" if is_bullet else "renumbered"

    def _compare_rows(self, pair: Pair) -> list[Change]:
        a, b = units = self._units(pair)
        if a.text == b.text and a.block.cells == b.block.cells:
            return []
        is_cut_alike = len(a.block.cells) == len(b.block.cells)
        is_unruled = a.block.is_unruled != b.block.is_unruled or (a.block.is_unruled and not is_cut_alike)
        # Where a PDF's cells may be misjudged, only the same headings above them make them count.
        if is_unruled or (self._comparison.is_typeset and a.key == b.key and not is_cut_alike):
            headings = {tuple(fold(cell.text) for cell in head.cells) for head in _headings(a, b)}
            keys = [[fold(cell.text) for cell in unit.block.cells] for unit in units]
            filled = [list(filter(None, own)) for own in keys]
            if a.key == b.key and not (len(headings) == 1 and filled[0] == filled[1]):
                return [] if keys[0] == keys[1] else [self._change("layout", pair)]
            if len(headings) != 1 and not (is_cut_alike and len(filled[0]) == len(filled[1])):
                return [self._change("renumbered" if a.body == b.body else "edited", pair)]
        changes, ends = [], [a.start, b.start]
        for cells in _facing_cells(a, b):
            spans, texts = [], []
            for side, (unit, index) in enumerate(zip(units, cells, strict=True)):
                text = "" if index is None else unit.block.cells[index].text
                start = ends[side] if index is None else unit.start + unit.block.cells[index].start
                ends[side] = start + len(text)
                spans.append((start, ends[side]))
                texts.append(text)
            if kind := self._kind(texts, (a.number, b.number) if cells == (0, 0) else ("", "")):
                places = [
                    None if index is None else outline.place(unit.start, index)
                    for outline, unit, index in zip(self._comparison.outlines, units, cells, strict=True)
                ]
                kind = "added" if cells[0] is None else "removed" if cells[1] is None else kind
                changes.append(Change(kind, _two(spans), _two(places), cells=cells, rows=(a.block, b.block)))
        spans_differ = [cell.span for cell in a.block.cells] != [cell.span for cell in b.block.cells]
        if not changes and spans_differ and not self._comparison.is_typeset:
            return [self._change("layout", pair)]
        return changes

    def _breaks_differ(self, pair: Pair) -> bool:
        a, b = self._units(pair)
        return a.starts_line != b.starts_line and not self._comparison.is_typeset

    def _crossed_a_number(self, pair: Pair) -> bool:
        """Whether a sentence went from the end of one clause to the start of the next, or back."""
        own = self._units(pair)
        if bool(own[0].number) == bool(own[1].number):
            return False
        side, (i, j) = int(bool(own[1].number)), (pair.old.stop, pair.new.stop)
        for following in zip(self._sides[0][i : i + 20], self._sides[1][j : j + 20], strict=False):
            if following[0].body != following[1].body or following[side].number:
                break
            if following[1 - side].number:
                return True
        return False


def _facing_cells(a: Unit, b: Unit) -> Iterator[tuple[int | None, int | None]]:
    """The indices of the cells that stand for each other. Where a column was added, the headings say which."""
    if len(a.block.cells) == len(b.block.cells):
        yield from enumerate(range(len(a.block.cells)))
        return
    rows = _headings(a, b) or [a.block, b.block]
    keys = ([fold(cell.text) for cell in row.cells] for row in rows)
    for _, i, end, j, pair_end in Levenshtein.opcodes(*keys).as_list():
        yield from zip_longest(range(i, end), range(j, pair_end))


def _headings(a: Unit, b: Unit) -> list[Block]:
    """The first rows of both tables, if they have a cell above each of these rows' own."""
    heads = [unit.head for unit in (a, b) if unit.head and len(unit.head.cells) == len(unit.block.cells)]
    return heads if len(heads) == 2 else []


def _parted_alike(old: str, new: str) -> bool:
    return _keeps_partings(old, new) and _keeps_partings(new, old)


def _keeps_partings(text: str, other: str) -> bool:
    """Of two texts that fold alike: whether the other is parted wherever this one parts numbers or words."""
    own = accumulate(len(fold(piece)) for piece in _PARTING.split(text)[:-1])
    return set(own) <= set(accumulate(len(fold(piece)) for piece in other.split()))


def _running_words(text: str) -> str:
    """A header or footer without its page number."""
    if PAGE_NUMBER.fullmatch(text.strip()):
        return ""
    return fold(PAGE_NUMBER.sub(lambda number: number[0] if number["bare"] else "", text))


def _two[T](items: Sequence[T]) -> tuple[T, T]:
    return items[0], items[1]
