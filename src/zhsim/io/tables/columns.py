"""Tells which columns hold the texts and the label: by the flags, by their names, or by what is in them."""

import re
import statistics
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from .grid import ReadOptions, is_blank
from .labels import parse_label

_STEMS = "sentence sent s text question q query doc document 句子 句 文本 问题 問題 问句 语句 文档 文章"
_NUMBERED_PAIRS = [(stem + a, stem + b) for stem in _STEMS.split() for a, b in ("12", "ab", "一二")]
_HALF_NAMES = {name for pair in _NUMBERED_PAIRS for name in pair}
_NAME_PAIRS = [
    *_NUMBERED_PAIRS,
    *(("query", second) for second in ("document", "doc", "passage", "candidate", "title")),
    ("text", "textpair"),
    ("anchor", "positive"),
    ("premise", "hypothesis"),
    ("source", "target"),
    ("标准问", "相似问"),
    ("标准问题", "相似问题"),
]
_TEXT_NAMES = {*_STEMS.split(), "content", "title", "内容", "正文", "标准问", "标准问题", "標準問", "標準問題"}
# Those of question banks and help desks. They count where no column has one of the names above.
_EXAM_NAMES = "题干 題幹 题目 題目 试题 題目內容 题目内容 试题内容"
_HELP_DESK_NAMES = """问法 标准问法 主问题 问题标题 standardquestion 提问 咨询内容 常见问题 常見問題 用户问题 用户提问
    客户问题 问题内容 问题描述"""
_RARER_TEXT_NAMES = {*_EXAM_NAMES.split(), *_HELP_DESK_NAMES.split()}
# In order of trust: a table that has been scored has both a label and a score.
_LABEL_NAMES = [
    {"label", "labels", "goldlabel", "isduplicate", "issimilar"}
    | {"标签", "標籤", "标注", "是否相似", "是否匹配", "是否重复"},
    {"score", "similarity", "similar", "grade", "match", "相似度", "相似", "分数", "得分", "评分"},
]
_ANSWERS = """answer reply response intent 答案 回答 回复 回覆 答复 答覆 意图 解答
    标准答案 标准回答 标准回复 答案内容 回复内容 回答内容 回复话术 问题答案 解决方案"""
_ANSWER_NAMES = set(_ANSWERS.split())
_WORDINGS_NAME = re.compile(
    r"(?:(?:相似|类似|相近|近似|同义|扩展|拓展|其他|其它|用户)(?:问法?|问题|问句|说法|問法?|問題)(?:列表)?|问法"
    r"|(?:similar|alternat(?:e|ive)|other)(?:question|wording)s?|variants?|paraphrases?)[\d一二三四五六七八九十]*"
)
_ENTRY_NAMES = "entry expected label 标准问 标准问题 標準問 对应问题 正确问题 期望问题 正确答案 期望答案 标注"
_ANNOTATION = re.compile(r"(?<=.)[(\[【][^)\]】]{2,}[)\]】]\W*$|[\s_#.*-]")  # as in 问题（必填）
_OTHER_NAMES = {"id", "index", "序号", "编号", *_ANSWER_NAMES}
_NOT_TEXTS = _OTHER_NAMES.union(*_LABEL_NAMES)
_MAX_UNNAMED_GRADE = 10

Columns = Sequence[Sequence[object]]  # the first cells of each column, below any header


def is_header(cells: Sequence[object], reading: ReadOptions, sides: int) -> bool:
    """Whether a row holds the names of the text columns, or other known names and no label."""
    keys = list(map(_key, cells))
    given = (reading.get("text_column"), reading.get("pair_column"), reading.get("label_column"))
    if named := [_key(name) for name in given if name is not None and not str(name).isdigit()]:
        return any(name in keys for name in named)
    if any(first in keys and second in keys for first, second in _NAME_PAIRS):
        return True
    # A text may happen to be a known name. Its row then has a label too, or nothing but the other text.
    names = _NOT_TEXTS | _TEXT_NAMES | _HALF_NAMES | (_RARER_TEXT_NAMES if sides == 1 else set())
    known = sum(key in names for key in keys)
    is_bare_pair = sides == 2 and sum(map(bool, keys)) <= 2
    return known > is_bare_pair and all(parse_label(cell) is None for cell in cells)


def find_texts(names: list[str], columns: Columns, reading: ReadOptions, sides: int) -> list[int]:
    """The column of each text."""
    flags = (reading.get("text_column"), reading.get("pair_column"))[:sides]
    given = [None if flag is None else _locate(flag, names) for flag in flags]
    taken = [*given, None if (label := reading.get("label_column")) is None else _locate(label, names)]
    if len({*taken} - {None}) < len(taken) - taken.count(None):
        raise ValueError("the same column is named twice.")
    keys = list(map(_key, names))
    free = [i for i, cells in enumerate(columns) if i not in taken and (keys[i] or not all(map(is_blank, cells)))]
    missing = given.count(None)
    if sides == 1:
        usual, rarer = ([[i] for i in free if keys[i] in tier] for tier in (_TEXT_NAMES, _RARER_TEXT_NAMES))
        named = usual or [found for found in rarer if not _WORDINGS_NAME.fullmatch(keys[found[0]])] or rarer
        free = [i for i in free if not _WORDINGS_NAME.fullmatch(keys[i])] or free
    else:
        named = [
            [i, j] for a, b in _NAME_PAIRS if a in keys for i in free if keys[i] == a for j in free if keys[j] == b
        ]
    if missing and len(named) > 1:
        listed = "; ".join(" and ".join(names[i] for i in found) for found in named)
        raise ValueError(f"the texts could be in several places ({listed}). {_hint(sides)}")
    if missing == sides and named:
        return named[0]
    if missing == 2 and (lone := next((i for i in free if keys[i] in _HALF_NAMES), None)) is not None:
        raise ValueError(f"the column {names[lone]!r} has no partner ({_list(names)}). {_hint(sides)}")
    found = [i for i in free if keys[i] not in _NOT_TEXTS and not _is_serial(columns[i])]
    if len(found) > missing:
        worded = [i for i in found if not holds_labels(columns[i])]
        # Texts such as "007" are numbers too, and then the usual order decides.
        in_order = len(found) == missing + 1 and holds_labels(columns[found[-1]])
        found = found[:-1] if in_order else worded
    elif not any(keys) and len(free) == missing:
        found = free
    found = [i for i in found if len(columns[i]) < 2 or not set(map(parse_label, columns[i])) <= {0, 1}]
    if missing == 2 and len(found) == 1 and _ANSWER_NAMES.intersection(keys):
        raise ValueError(
            f"these are questions with answers, and not pairs. To train on them, pass `faq=True`. {_hint(2)}"
        )
    if missing and len(found) != missing:
        problem = "too few" if len(found) < missing else "several"
        raise ValueError(
            f"{problem} columns could hold the {'two texts' if sides == 2 else 'text'} ({_list(names)}). {_hint(sides)}"
        )
    rest = iter(found)
    return [next(rest) if index is None else index for index in given]


def find_label(names: list[str], columns: Columns, texts: list[int], reading: ReadOptions) -> int | None:
    if (given := reading.get("label_column")) is not None:
        return _locate(given, names)
    free = [i for i in range(len(names)) if i not in texts and _key(names[i]) not in _OTHER_NAMES]
    by_name = [[i for i in free if _key(names[i]) in tier] for tier in _LABEL_NAMES]
    by_content = [i for i in free if holds_labels(columns[i]) and _could_be_label(names[i], columns[i])]
    found = next(filter(None, [*by_name, by_content]), [])
    if len(found) > 1:
        listed = ", ".join(names[i] or f"column {i + 1}" for i in found)
        raise ValueError(f"the label could be in several columns ({listed}). Choose one with `label_column`.")
    return found[0] if found else None


def find_answers(names: list[str], text: int, given: str | int | None) -> int | None:
    """The column of an FAQ's answers. Of several, the first."""
    if given is not None:
        return _locate(given, names)
    found = (i for i, name in enumerate(names) if i != text and _key(name).rstrip("0123456789") in _ANSWER_NAMES)
    return next(found, None)


def find_expected(header: Sequence[object]) -> str | None:
    """The name of the column that has each query's right entry, or else its right answer."""
    tiers = (_ENTRY_NAMES.split(), _ANSWER_NAMES)
    return next((str(name).strip() for tier in tiers for name in header if _key(name) in tier), None)


def find_wordings(names: list[str], text: int) -> list[int]:
    """The columns with other wordings of an FAQ's question."""
    return [i for i, name in enumerate(names) if i != text and _WORDINGS_NAME.fullmatch(_key(name))]


def holds_labels(cells: Sequence[object]) -> bool:
    """Whether most cells are labels. The rest are then reported, each by its row."""
    filled = [cell for cell in cells if not is_blank(cell)]
    return 2 * sum(parse_label(cell) is not None for cell in filled) >= len(filled) > 0


def _could_be_label(name: str, cells: Sequence[object]) -> bool:
    """Numbers could be ids or counts. Under a name that is not known only 0 and 1 will do, and under none, grades."""
    values = {label for label in map(parse_label, cells) if label is not None}
    return values <= {0, 1} if name else statistics.median(values) <= _MAX_UNNAMED_GRADE and not _is_serial(cells)


def _is_serial(cells: Sequence[object]) -> bool:
    """Whether a column numbers the rows."""
    numbers = [int(str(cell)) if re.fullmatch(r"\s*(0|[1-9]\d{0,17})\s*", str(cell)) else None for cell in cells]
    return len(numbers) > 2 and all(a is not None and b == a + 1 for a, b in pairwise(numbers))


def _locate(column: str | int, names: list[str]) -> int:
    found = [i for i, name in enumerate(names) if name == column] or [
        i for i, name in enumerate(names) if _key(name) == _key(column)
    ]
    if len(found) == 1 and not isinstance(column, int):
        return found[0]
    if str(column).isdigit() and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise ValueError(f"there is {'more than one' if found else 'no'} column {column!r} ({_list(names)}).")


def _key(name: object) -> str:
    return "" if is_blank(name) else _ANNOTATION.sub("", unicodedata.normalize("NFKC", str(name)).casefold())


def _list(names: list[str]) -> str:
    if any(names):
        return "the columns are " + ", ".join(repr(name[:40]) for name in names[:20])
    return f"there is no known header, and the count of columns is {len(names)}"


def _hint(sides: int) -> str:
    return "Name them with `text_column` and `pair_column`." if sides == 2 else "Name it with `text_column`."
