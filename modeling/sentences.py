"""Splits Chinese and mixed text into sentences.

The rules see normalised text, in lower case and with ASCII marks for full-width ones, so that neither case nor width
can move a boundary. Each rule looks a bounded distance around a mark, which keeps the time linear.
"""

from collections.abc import Iterator
from itertools import pairwise

import regex

Span = tuple[int, int]

_CLOSERS = dict(zip('“‘「『([【〔《〈"', '”’」』)]】〕》〉"', strict=True))
_QUOTE_OPENERS = '“‘「『"'
_TITLE_OPENERS = "《〈"
_MAX_ENCLOSURE_CHARACTERS = 300  # an opener with no closer this near is taken as unclosed
_MAX_ASIDE_CHARACTERS = 60  # sentences inside a longer bracket are split like any others
_WRAP_WIDTHS = range(15, 121)  # the lengths at which a line may have been wrapped

_MARK = regex.compile(
    r"""(?P<url> (?:https?://|www\.) [!-~]* [a-z0-9/] )
      | (?P<stop> [。!?.]+ )
      | (?P<bracket> [“”‘’「」『』()\[\]【】〔〕《》〈〉"] )""",
    regex.VERBOSE,
)
_CITATIONS = regex.compile(r"(?:\[\d[\d,\- ]{0,20}\])*")
_RUNS_ON = regex.compile(r" ?[,;、]")
_NUMERAL = r"(?:\d{1,2}|[一二三四五六七八九十]{1,3})"
# Not where a wrapped line happens to start with a reference, as in 第三条规定的.
_CLAUSE_NUMBER = r"第[\d〇零一二三四五六七八九十百千]{1,7}[条章节](?![的第至和或及、,。;]|规定|所[列述称])"
_LIST_ITEM = regex.compile(rf"{_NUMERAL}(?:[、)]|\.(?!\d))|\({_NUMERAL}\)|{_CLAUSE_NUMBER}|[-*•·●◆■#]")
# The next three are matched backwards from a full stop.
_ABBREVIATION = regex.compile(
    r"(?r)(?<![a-z0-9'’])(?:[a-z]|mrs?|ms|dr|prof|st|jr|sr|vs|etc|al|no|vol|fig|eq|pp|inc|ltd|co|corp)"
)
_OPENING_NUMBER = regex.compile(rf"(?r)(?<=^|[\n。!?:;]|\. ) {{0,16}}{_NUMERAL}(?:\.\d{{1,2}}){{0,3}}")
_INLINE_NUMBER = regex.compile(r"(?r)(?<![a-z0-9.])\d{1,2}")
_HAN = regex.compile(r"\p{Han}")
_NATURAL_BREAKS = [  # best first, each searched backwards
    regex.compile(f"(?r){pattern}")
    for pattern in (r"[。!?;][”’」』)]*", r"[,:](?!\d|/)|\.\.\.", r"[\n、]", r"\s", r"[^a-z0-9](?!\p{M})")
]


def sentence_spans(text: str, max_characters: int) -> list[Span]:
    """The `(start, end)` of each sentence of a normalised text. Only white space falls between them."""
    ends = sorted({0, *_ends_at_stops(text), *_ends_at_lines(text), len(text)})
    return [part for span in strip_spans(text, ends) for part in _cut_overlong(text, span, max_characters)]


def strip_spans(text: str, boundaries: list[int]) -> Iterator[Span]:
    """The spans between neighbouring boundaries, less the white space at their edges. Blank ones are skipped."""
    for start, end in pairwise(boundaries):
        if stripped := text[start:end].lstrip():
            yield end - len(stripped), end - len(stripped) + len(stripped.rstrip())


def _ends_at_stops(text: str) -> Iterator[int]:
    closer_of = _match_brackets(text)
    enclosing: list[int] = []  # the openers around the current mark, innermost last
    sentence_start = 0
    for mark in _MARK.finditer(text):
        while enclosing and closer_of[enclosing[-1]] < mark.start():
            enclosing.pop()
        if mark.start() in closer_of:
            enclosing.append(mark.start())
        if mark.lastgroup != "stop":
            continue

        end, closed = mark.end(), None
        while enclosing and closer_of[enclosing[-1]] == end:
            end, closed = end + 1, enclosing.pop()
        if enclosing and _holds_sentence_open(text, enclosing[-1], closer_of[enclosing[-1]], closed):
            continue
        if closed is None:
            is_end = mark[0].strip(".") != "" or _is_full_stop(text, mark.start(), end)
        else:
            is_end = _ends_with_enclosure(text, sentence_start, closed, mark[0], end)
        if is_end:
            end = _skip_trailers(text, end)
            if not _RUNS_ON.match(text, end):
                sentence_start = end
                yield end


def _match_brackets(text: str) -> dict[int, int]:
    """Maps the offset of each opening quote or bracket to that of its closer. Unclosed ones are left out."""
    closer_of: dict[int, int] = {}
    waiting: dict[str, list[int]] = {closer: [] for closer in _CLOSERS.values()}
    for mark in _MARK.finditer(text):
        if mark.lastgroup != "bracket":
            continue
        openers = waiting.get(mark[0])
        if openers and mark.start() - openers[-1] <= _MAX_ENCLOSURE_CHARACTERS:
            closer_of[openers.pop()] = mark.start()
        elif mark[0] in _CLOSERS:
            waiting[_CLOSERS[mark[0]]].append(mark.start())
    return closer_of


def _holds_sentence_open(text: str, opener: int, closer: int, closed: int | None) -> bool:
    """Whether a stop is kept from ending the sentence by the quote or bracket that is still open around it."""
    if text[opener] in _QUOTE_OPENERS:
        return closed is not None  # a quote within a quote
    return closer - opener <= _MAX_ASIDE_CHARACTERS


def _ends_with_enclosure(text: str, sentence_start: int, opener: int, stop: str, end: int) -> bool:
    """Whether the sentence ends with a quote or bracket whose content ends in `stop`."""
    if text[opener] in _TITLE_OPENERS:
        return False
    before = text[max(sentence_start, opener - 8) : opener].rstrip()
    if text[opener] not in _QUOTE_OPENERS:
        return not before or stop == "。"
    is_reported_speech = opener < sentence_start or before.endswith((":", ","))
    return is_reported_speech or stop in ("。", ".") or text[end : end + 1] in _QUOTE_OPENERS


def _is_full_stop(text: str, start: int, end: int) -> bool:
    """Whether a run of dots ends a sentence, as against an ellipsis, a number, a name or a list marker."""
    if end - start > 1 or _OPENING_NUMBER.match(text, 0, start):
        return False
    if start and _HAN.match(text, start - 1):
        return not (text[end : end + 1].isascii() and text[end : end + 1].isalpha())  # 报告.doc
    if _ABBREVIATION.match(text, 0, start):
        return False
    if _HAN.match(text, end):
        return not _INLINE_NUMBER.match(text, 0, start)
    return text[end : end + 1].isspace()


def _skip_trailers(text: str, end: int) -> int:
    """Moves a sentence's end past the closers and citations that follow its stop."""
    while end < len(text) and text[end] in "”’」』)】〕》〉":
        end += 1
    citations = _CITATIONS.match(text, end)
    return citations.end() if citations else end


def _ends_at_lines(text: str) -> Iterator[int]:
    end = 0
    for line, following in pairwise(text.split("\n")):
        end += len(line) + 1
        if not _is_wrapped(line.rstrip(), following.rstrip()):
            yield end


def _is_wrapped(line: str, following: str) -> bool:
    """Whether a line stops only because it is full, so that its sentence goes on in the following one."""
    words = following.lstrip()
    if not words or line.endswith(":") or _LIST_ITEM.match(words):
        return False
    if line.endswith((",", "、")):
        return True
    starts_paragraph = len(following) - len(words) > len(line) - len(line.lstrip())
    return not starts_paragraph and len(line) in _WRAP_WIDTHS and len(line) >= 0.6 * len(following)


def _cut_overlong(text: str, span: Span, max_characters: int) -> Iterator[Span]:
    start, end = span
    cuts = [start]
    while end - start > max_characters:
        earliest, latest = start + max_characters // 3, start + max_characters
        breaks = (pattern.search(text, earliest, latest) for pattern in _NATURAL_BREAKS)
        start = next((found.end() for found in breaks if found), latest)
        cuts.append(start)
    return strip_spans(text, [*cuts, end])
