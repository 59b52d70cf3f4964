"""Reads a row as a question: its stem, its options in any order, and its answer, whichever letter that has."""

import logging
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

from ..io.tables.grid import is_blank
from ..modeling.normalization import comparable
from ..search.bank import Bank
from ..wording.equivalence import Wording
from ..wording.notation import significant_case, with_digits, without_labels

logger = logging.getLogger(__name__)

Normalize = Callable[[str], str]

_SAMPLE_ROWS = 200
_OPTION_NAME = re.compile(
    r"(?:[选選][项項]|[备備][选選](?:答案|[项項])?|options?|choices?|opt)(?:[a-j]|\d|内容|列表)?"
    r"|[a-j](?:[选選]?[项項])|(?:答案|answer)[a-j]"
)
_ANSWER_NAME = re.compile(
    r"(?:正[确確]|[参參]考|[标標][准準]|[试試][题題])?答案|正[确確][选選][项項]|回答|回[复覆]|答[复覆]"
    r"|(?:correct|right)?answers?|answerkey|correctoption|reply"
)
_MATERIAL_NAME = re.compile(
    r"(?:[阅閱][读讀]|背景)?材料|共用[题題][干幹]|案例|原文|[图圖]片|配[图圖]|passage|context|image"
)
_NOTE = re.compile(r"\(.{2,}\)|[\W_]")  # as in 答案(必填)

_MARKER = re.compile(r"(?<![A-Za-z])[(（]?([A-JＡ-Ｊ])[.．、:：)）]")
_CHOICE = re.compile(r"[A-J]+$")
_SEPARATOR = re.compile(r"\s*[\n|;；]\s*")
_OWN_ANSWER = re.compile(r"[【(（]?(?:正[确確]|[参參]考)?答案[】:：]+\s*([A-J]+)[)）。\s]*$")
_LETTERS = re.compile(r"[a-j](?:[ ,、;|/和]*[a-j])*")
# Where an option or the stem speaks of the options' letters or places, their order is part of the question.
_REFERENCE = re.compile(r"^[a-j](?:[ ,、和与或及+]+[a-j])+\D{0,4}$|[a-j](?:两?项|都|均)|选项[a-j]|前[两二三]项")
_LETTER_IN_STEM = re.compile(r"\( *[a-j]+ *\)|选项[a-j]|[a-j](?:选?项)")
_ALL_ABOVE = re.compile("以上|上述|above")
_ASKS_ORDER = re.compile("排序|顺序|排列|依次")
_VERDICTS = dict.fromkeys(["正确", "是", "√", "✓", "✔", "t", "true", "y", "yes"], "对")
_VERDICTS |= dict.fromkeys(["错误", "否", "×", "✗", "f", "false", "n", "no"], "错")


class Columns(NamedTuple):
    options: list[int]
    answer: int | None
    material: list[int]  # a passage that the stem asks about, or an FAQ entry's other wordings


@dataclass(frozen=True, slots=True)
class Question:
    stem: str  # as given, without its labels and options
    normalized: str
    wording: Wording
    details: tuple[str, ...]  # the options and the material, in a form that duplicates share
    answer: tuple[str, ...]
    shown: str  # the row's text and options, as given
    shown_answer: str


def find_columns(bank: Bank, is_answer_given: bool) -> Columns:
    """By their names, or else by what is in them."""
    names = {column: name for name, column in bank.columns.items() if column != bank.text_column}
    keys = {column: _NOTE.sub("", unicodedata.normalize("NFKC", name).casefold()) for column, name in names.items()}

    def mostly(pattern: re.Pattern[str], column: int) -> bool:
        cells = [str(row.cells[column]) for row in bank.records[:_SAMPLE_ROWS] if not is_blank(row.cells[column])]
        return 2 * sum(bool(pattern.match(cell.strip())) for cell in cells) > len(cells)

    named = (column for column, key in keys.items() if _ANSWER_NAME.fullmatch(key) and not is_answer_given)
    answer = next(named, bank.answer_column)
    has_letters = {"a", "b"} <= set(keys.values())
    options = [
        column
        for column, key in keys.items()
        if column != answer
        and (_OPTION_NAME.fullmatch(key) or (has_letters and re.fullmatch("[a-j]", key)) or mostly(_MARKER, column))
    ]
    lettered = [column for column in names if column not in options and answer in (None, column)]
    if (last := next((column for column in lettered if mostly(_CHOICE, column)), None)) is not None:
        # Letters choose among options, and those that have no known name stand between the stem and the letters.
        between = [column for column in names if bank.text_column < column < last]
        if options := options or (between if len(between) > 1 else []):
            answer = last
    material = [
        column for column, key in keys.items() if _MATERIAL_NAME.fullmatch(key) or column in bank.wording_columns
    ]
    if counted := sorted({*options, *material, *([] if answer is None else [answer])}):
        logger.info("%s: these columns count too: %s.", bank.name, ", ".join(names.get(c, str(c + 1)) for c in counted))
    return Columns(options, answer, material)


def read_question(text: str, cells: Sequence[object], columns: Columns, normalize: Normalize) -> Question:
    options = [
        option for column in columns.options for option in _cell_options(cells[column], len(columns.options) == 1)
    ]
    answer = "" if columns.answer is None or is_blank(cells[columns.answer]) else _joined(cells[columns.answer])
    material = [str(cells[column]) for column in columns.material if not is_blank(cells[column])]
    shown = " | ".join([text, *filter(None, options), *material])
    stem = without_labels(text)
    if not any(options):
        stem, options = _split_options(stem)
        if options and (own := _OWN_ANSWER.search(options[-1])):
            options[-1], answer = options[-1][: own.start()], answer or own[1]
    normalized = comparable(normalize(stem))
    keys = [_exact_form(option, normalize) for option in options]
    filled = list(filter(None, keys))
    is_ordered = filled and (
        _LETTER_IN_STEM.search(normalized)
        or any(map(_REFERENCE.search, filled))
        or any(map(_ALL_ABOVE.match, filled[:-1]))
    )
    details = (*(filled if is_ordered else sorted(filled)), *(_exact_form(part, normalize) for part in material))
    meant = _read_answer(answer, keys, normalized, normalize) if answer else ()
    return Question(stem, normalized, Wording.of(stem, normalized), details, meant, shown, answer)


def _cell_options(cell: object, holds_all: bool) -> list[str]:
    """A blank cell keeps its place, so that the letters stay right."""
    if isinstance(cell, dict):
        cell = cell["text"] if "text" in cell else list(cell.values())
    if isinstance(cell, list | tuple):
        return [_without_marker(str(option)) for option in cell]
    if is_blank(cell):
        return [""]
    if not holds_all:
        return [_without_marker(str(cell))]
    before, options = _split_options(str(cell), has_stem=False)
    if options and not before.strip():
        return options
    parts = _SEPARATOR.split(str(cell).strip().rstrip(";；"))
    return parts if all(parts) else [str(cell)]


def _without_marker(option: str) -> str:
    option = option.strip()
    marker = _MARKER.match(option)
    # The A of A、B两地 is no marker.
    return option[marker.end() :] if marker and not re.match("[A-J](?![A-Za-z])", option[marker.end() :]) else option


def _split_options(text: str, has_stem: bool = True) -> tuple[str, list[str]]:
    """What stands before A. and the options from there on, or else the whole text and none."""
    run: list[re.Match[str]] = []
    for marker in _MARKER.finditer(text):
        letter = unicodedata.normalize("NFKC", marker[1])
        if letter == "A":
            run = [marker]
        elif run and ascii_uppercase.index(letter) == len(run):
            run.append(marker)
    # Two speakers of a dialogue are marked with colons too.
    if len(run) < 2 or (has_stem and len(run) == 2 and run[0][0][-1] in ":："):
        return text, []
    options = [text[own.end() : following.start()] for own, following in pairwise(run)] + [text[run[-1].end() :]]
    before, options = text[: run[0].start()], [option.strip().rstrip(";；|") for option in options]
    return (before, options) if all(options) and (before.strip() or not has_stem) else (text, [])


def _read_answer(answer: str, options: list[str], stem: str, normalize: Normalize) -> tuple[str, ...]:
    folded = comparable(normalize(answer)).strip("。. ")
    if any(options) and _LETTERS.fullmatch(folded):
        places = [ord(letter) - ord("a") for letter in re.findall("[a-j]", folded)]
        if max(places) < len(options):
            chosen = [options[place] for place in places]
            return tuple(chosen if _ASKS_ORDER.search(stem) else sorted(chosen))
    exact = _exact_form(_without_marker(answer) if any(options) else answer, normalize)
    if not any(options):
        return (_VERDICTS.get(folded, exact),)
    # Any other answer, such as 2, may count the options, and then it holds only for their order.
    is_place = folded.isdigit() and len(folded) == 1 and int(folded) <= len(options)
    return (exact,) if exact in options and not is_place else (exact, *options)


def _joined(cell: object) -> str:
    return ", ".join(map(str, cell)) if isinstance(cell, list | tuple) else str(cell).strip()


def _exact_form(text: str, normalize: Normalize) -> str:
    """Options may differ in just a particle or a comma, so every word and inner mark counts."""
    folded = comparable(normalize(text))
    return with_digits(folded.rstrip("。.; ") or folded) + "".join(f"\0{word}" for word in significant_case(text))
