import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

CASES = json.loads(Path(__file__).with_name("sentence_splits.json").read_text(encoding="utf-8"))
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
PIECES = [
    *'好他说aB1一。！？!?.,，：；…“”‘’"「」《》（）()[] \n\r\u3000\u200b⒈㍿①ß😀',
    "http://a.cn/?",
    "Dr",
    "\r\n",
    "好" * 70,
]
messy_texts = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


@pytest.fixture(scope="module")
def tokenizer(make_checkpoint):
    return AutoTokenizer.from_pretrained(make_checkpoint("hierbert"))


def split(tokenizer, text):
    return [text[start:end] for start, end in tokenizer.split_sentences(text)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize(
    "respell",
    [str, str.upper, lambda text: text.translate(FULL_WIDTH), lambda text: text.replace("\n", "\r\n")],
    ids=["as given", "upper case", "full width", "CRLF"],
)
def test_the_cases(tokenizer, case, respell):
    assert split(tokenizer, respell(case["text"])) == list(map(respell, case["sentences"]))


@pytest.mark.parametrize(
    "marked",
    [
        "什么是VIP？|VIP怎么开通？",
        "他说：“我不去。|你去吧。”|我就去了。",
        '他说："走吧。"|我们就走了。',
        "“走吧！”|“好。”",
        "“走吧！”，他说。",
        "他来了（真的！没骗你）然后走了。",
        "请看报告.doc和v2.0。|谢谢",
        "已通过ISO 14001.|它很重要.",
        "步骤：1.提交2.审核。",
        "第一章 总则\n|第一条 为了规范本公司的日常管理，制定本办法\n|第二条 本办法适用于全体员工",
        "在吗\n|我想退货\n|谢谢",
        "这是很长的一行文字，它后面跟着一个空行\n\n|下一段",
        "网址是www.example.com/a?b=1。|好吗？",
        "It works. |Does it? |Yes!",
    ],
)
def test_more_cases(tokenizer, marked):
    assert split(tokenizer, marked.replace("|", "")) == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize(
    "parts",
    [
        ["好" * 100 + "；", "好" * 50 + "，" + "好" * 80],
        ["好" * 120 + "，", "好" * 50 + "1,000" + "好" * 80],
        ["好" * 195, "similarity" + "好" * 50],
        ["好" * 200, "好" * 200, "好"],
    ],
    ids=["semicolon before comma", "not inside a number", "not inside a word", "no break at all"],
)
def test_an_overlong_sentence_is_cut_at_its_best_break(tokenizer, parts):
    assert split(tokenizer, "".join(parts)) == parts


@given(text=messy_texts | st.text())
def test_spans_are_in_order_and_lose_no_text(tokenizer, text):
    spans = tokenizer.split_sentences(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(text[start:end].strip() == "" for start, end in zip(edges[::2], edges[1::2], strict=True))
    assert all(sentence == sentence.strip() != "" for sentence in split(tokenizer, text))


@given(text=messy_texts)
def test_the_model_is_given_every_character_in_short_sentences(tokenizer, text):
    normalized = tokenizer.normalize(text)
    pieces = tokenizer._pieces(normalized)
    assert "".join("".join(pieces).split()) == "".join(normalized.split())
    assert all(0 < len(piece) <= tokenizer.sentence_characters for piece in pieces)
