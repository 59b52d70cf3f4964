"""Reads the rows of an FAQ sheet, and queries that are labelled with its entries."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from .columns import find_answers, find_expected
from .grid import ReadOptions, is_blank
from .sources import Source, open_grids
from .table import Table

_SEPARATOR = re.compile(r"\s*(?:##+|[|｜\r\n]+)\s*")
_SEPARATOR_OR_SEMICOLON = re.compile(rf"{_SEPARATOR.pattern}|\s*[;；]\s*")
_MAX_WORDING_CHARACTERS = 60
# Lines that go on, that are an exam's options, or that belong to a formula.
_PART_OF_A_QUESTION = re.compile(r".*[,，、:：=+<>-]$|[(（]?[A-Ha-h][.．、)）]|[=+<>-]|.$")
_GENERIC_WORDS = """
    你好 您好 抱歉 对不起 不好意思 谢谢 感谢 敬请 谅解 理解 可以 支持 需要 正确 错误 当然 暂时 目前 免费 收费
    联系 咨询 拨打 致电 转接 在线 人工 官方 客服 热线 电话 我们 工作人员 管理员 人员 商家 门店 专员 处理 解决 核实 协助
    详见 详情 参见 查看 关注 具体 官网 网站 页面 显示 公告 说明 实际 情况 为准 如有 疑问 问题 相关 帮助 进行 同上 待定
    稍后 重试 再试 稍等 耐心 等待 建议 直接
    请 亲 您 为 以 或 是 否 对 错 能 会 有 没 无 不 暂 很 行 好 要 用 的 了 哦 呢 啊 哈
    yes no true false please contact support
"""
_GENERIC = re.compile(
    "|".join(
        [*_GENERIC_WORDS.split(), r"[\d.]+个?(?:元|块|天|小时|分钟|周|月|年|次|%|工作日)(?:以?内)?|\d[\d-]{4,}|\W"]
    )
)


@dataclass(frozen=True, slots=True)
class FaqRow:
    questions: list[str]  # the standard one first
    answer: str  # "" where there is none


def read_faq_row(cells: Sequence[object], text: int, wordings: list[int], answer: int | None) -> FaqRow:
    question = str(cells[text])
    parts = [part for part in _SEPARATOR.split(question.strip()) if part]
    is_list = all(len(part) <= _MAX_WORDING_CHARACTERS and not _PART_OF_A_QUESTION.match(part) for part in parts)
    others = [part for column in wordings for part in _split(cells[column]) if any(map(str.isalnum, part))]
    questions = [*(parts if is_list and len(parts) > 1 else [question]), *others]
    has_answer = answer is not None and not is_blank(cells[answer])
    return FaqRow(list(dict.fromkeys(questions)), str(cells[answer or 0]).strip() if has_answer else "")


def _split(cell: object) -> list[str]:
    if isinstance(cell, list | tuple):
        return [part for item in cell for part in _split(item)]
    return [] if is_blank(cell) or cell == "无" else _SEPARATOR_OR_SEMICOLON.split(str(cell).strip())


def is_generic(answer: str) -> bool:
    """Whether unrelated questions could share it, as they do 是的, 请联系客服, 7天 and an exam's B."""
    text = unicodedata.normalize("NFKC", answer).casefold()
    if len(text) > _MAX_WORDING_CHARACTERS or (text.isascii() and any(map(str.isdigit, text)) and "%" not in text):
        return False  # a long answer, or an entry's id
    return len(rest := _GENERIC.sub("", text)) <= 1 or bool(re.fullmatch("a?b?c?d?e?", rest))


@dataclass(frozen=True, slots=True)
class LabelledQuery:
    origin: str
    text: str
    expected: str  # a wording or the answer of its entry, or "" where the FAQ has none for it


def read_queries(source: Source, reading: ReadOptions) -> list[LabelledQuery]:
    """With no known header, the second of two columns is the label."""
    with open_grids(source, reading, 1) as (grid,):
        top = [grid.columns] if grid.columns else [cells for _, cells in islice(grid.rows(), 3)]
        label = reading.get("label_column") or next(filter(None, map(find_expected, top)), None)
        if top and label is None and max(map(len, top)) != 2:
            raise ValueError(
                f"{grid.name}: no column has each query's right entry or answer. Name it with `label_column`."
            )
        defaults: ReadOptions = {"label_column": label} if label else {"text_column": 1, "label_column": 2}
        table = Table(grid, options := defaults | reading, 1)
        column = find_answers(table.names, table.text_columns[0], options["label_column"]) or 0
        return [
            LabelledQuery(row.origin, row.texts[0], "" if is_blank(cell := row.cells[column]) else str(cell).strip())
            for row in table
        ]
