"""The list of changes: that it is complete, and has nothing else."""

import json
import random

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import zhsim
from helpers import run_python
from samples import BAKING, FOOTBALL, contract
from zhsim.comparison.changes import Comparison
from zhsim.comparison.comparing import records
from zhsim.io.documents.blocks import Block, Document, table_blocks

FOLDED = ("renumbered", "layout")
SENTENCES = [f"{sentence}。" for sentence in (FOOTBALL + BAKING).split("。")[:-1]]
SENTENCES += ["无。", "甲方义务：", "功率为10MW。", "功率为10mW。", "第二条 付款", "（一）验收。", "1.1 交货。"]
CELLS = ["", "", "√", "30%", "1", "12", "2", "甲方", SENTENCES[0]]


def stops(changes):
    return [(change["kind"], change["old"], change["new"]) for change in changes if change["kind"] not in FOLDED]


def between(old, new):
    """With no model."""
    return records(Comparison(Document.from_text(old), Document.from_text(new)))


def applied(old, changes, new):
    """Takes out each change's old text, and puts in its new. Of `new`, only the white space is looked at."""
    kept = list(old)
    for change in changes:
        assert "".join(kept[change["start"] : change["end"]]) == change["old"], "wrong offsets, or an overlap"
        kept[change["start"] : change["end"]] = [""] * len(change["old"])
    text = "".join("".join(kept).split())
    for change in sorted(changes, key=lambda change: change["pair_start"]):
        at = sum(not character.isspace() for character in new[: change["pair_start"]])
        text = text[:at] + "".join(change["new"].split()) + text[at:]
    return text


def assert_complete(old, changes, new):
    assert applied(old, changes, new) == "".join(new.split())
    assert all(new[change["pair_start"] : change["pair_end"]] == change["new"] for change in changes)


def random_versions(generator):
    """Lists of sentences, line ends (None) and rows. The second has random edits, moves, deletions and insertions."""

    def item():
        row = ["项目", *generator.choices(CELLS, k=generator.choice([3, 3, 3, 2]))]
        return generator.choices([generator.choice(SENTENCES), None, row], [6, 3, 3])[0]

    old = ["合同", None, *(item() for _ in range(generator.randint(1, 30)))]
    new = old.copy()
    for _ in range(generator.randint(0, 5)):
        at = generator.randrange(len(new) + 1)
        run = new[at : at + generator.randint(1, 3)]
        del new[at : at + len(run)]
        match generator.choice(["delete", "move", "copy", "insert", "edit", "edit"]), run:
            case "move", _:
                to = generator.randrange(len(new) + 1)
                new[to:to] = run
            case "copy", _:
                new[at:at] = run * 2
            case "insert", _:
                new[at:at] = [item(), *run]
            case "edit", [str(text), *rest]:
                cut = generator.randrange(len(text))
                new[at:at] = [text[:cut] + generator.choice(["", "不", "。", "9", "\n", "，"]) + text[cut + 1 :], *rest]
            case "edit", [list(row), *rest]:
                new[at:at] = [[row[0], *generator.sample(row[1:], len(row) - 1)], *rest]
    return old, new


def as_document(items):
    blocks, line = [], ""
    for item in [*items, None]:
        if isinstance(item, str):
            line += item
            continue
        blocks += [Block(line.strip()), *table_blocks([[([Block(cell)], 1) for cell in item]] if item else [])]
        line = ""
    return Document.from_blocks(blocks)


@given(seed=st.integers(0, 2**32))
def test_applying_the_changes_gives_the_second_document(seed):
    generator = random.Random(seed)
    old, new = documents = [*map(as_document, random_versions(generator))]
    # Whatever the model says, nothing is lost.
    changes = records(Comparison(old, new, lambda pairs: [generator.random() for _ in pairs]))
    assert_complete(old.text, changes, new.text)
    if not changes:
        cells = [[[cell.text for cell in block.cells] for block in d.blocks if block.cells] for d in documents]
        assert cells[0] == cells[1]
    assert records(Comparison(old, old)) == []


@given(texts=st.tuples(*[st.text("甲乙一条第1２.。（）a \n\t~•\u200b\u0301", max_size=40)] * 2))
def test_any_two_texts_are_compared_completely(texts):
    assert_complete(texts[0], between(*texts), texts[1])


def test_the_cases(documents, default):
    cases = json.loads((documents / "cases/cases.json").read_text("utf-8"))
    assert len(cases) == 19
    for case in cases:
        files = documents / "cases" / case["a"], documents / "cases" / case["b"]
        changes = zhsim.compare_files(*files, default, score=False)["changes"]
        assert len(found := stops(changes)) <= case["most"], case["what"]
        for wanted in case["find"]:
            kind, fragment = wanted if isinstance(wanted, list) else (None, wanted)
            assert any(kind in (None, own) and fragment in "".join((a + b).split()) for own, a, b in found), wanted
        assert_complete(zhsim.read_document(files[0]), changes, zhsim.read_document(files[1]))


@pytest.mark.parametrize("name", ["contract", "no_grid", "columns", "page_field"])
def test_a_contract_has_no_changes_from_its_own_pdf(documents, name):
    files = (documents / f"libreoffice/{name}.{suffix}" for suffix in ("docx", "pdf"))
    assert stops(zhsim.compare_files(*files, score=False)["changes"]) == []


@pytest.mark.parametrize(
    "names", ["contract.docx edited.docx", "contract.docx edited_a5.pdf", "contract.pdf edited_a5.pdf"]
)
def test_a_contracts_edits_are_found_in_any_format(documents, default, names):
    changes = zhsim.compare_files(*(documents / "libreoffice" / name for name in names.split()), default)["changes"]
    found = [change for change in changes if change["kind"] not in FOLDED]
    assert [
        (c["kind"], "".join((c["words"][-1]["new"] if c["words"] else c["new"] or c["old"]).split())) for c in found
    ] == [
        ("edited", "侨"),
        ("edited", "10kw"),
        ("added", "（二）临期货物的预警；"),
        ("edited", "98"),
        ("added", "3贴标每件0.10"),
        ("edited", "六十日"),
        ("added", "第三条价格调整三.1电价上涨超过一成的，双方另行商定服务费。"),
        ("moved", "五.1"),
        ("edited", "~~不得~~"),
        ("edited", "不正常时，须马上通"),
        ("removed", "对方有权随时检查。"),
        ("edited", "√"),
        ("edited", ""),
        ("edited", "三年"),
        ("edited", "077"),
    ]
    assert [found[7][key]["clause"] for key in ("place", "pair_place")] == [
        "第三条 委托方的义务 三.1",
        "第五条 受托方的义务 五.1",
    ]
    assert (found[11]["place"]["row"], found[11]["place"]["column"]) == ("车辆", "委托方")
    assert [change["place"]["part"] for change in found[-2:]] == ["footnote", "header"]


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("货款（含税）为１００元。", "货款(含税)为100元。", "layout"),
        ("甲方付款。乙方交货。", "甲方付款。\n乙方交货。", "layout"),
        ("• 验收合格。", "验收合格。", "layout"),
        ("数量为10 5件。", "数量为105件。", "edited"),
        ("密码由甲方保管。", "密碼由甲方保管。", "edited"),
        ("第一条 付款。\n第二条 交货。", "第一条 总则。\n第二条 付款。\n第三条 交货。", "added renumbered renumbered"),
        ("第三条不适用于乙方。", "第四条不适用于乙方。", "edited"),
        ("2.5 倍赔偿。\n3.5 是上限。", "3.5 倍赔偿。\n4.5 是上限。", "edited edited"),
        ("甲方应当付款，乙方应当交货。", "甲方应当付款。乙方应当交货。", "edited"),
        (
            "第一条 甲方付款。负担运费。\n第二条 乙方交货。",
            "第一条 甲方付款。\n第二条 负担运费。乙方交货。",
            "moved renumbered",
        ),
        ("保修期为三年整。\n中间。\n保修期为五年整。", "保修期为五年整。\n中间。\n保修期为三年整。", "edited edited"),
        ("项\t甲\t乙\n运费\t√\t", "项\t备注\t甲\t乙\n运费\t\t\t√", "added edited edited"),
        ("序号\t项\t价\n1\t茶\t5\n2\t酒\t9", "序号\t项\t价\n1\t酒\t9", "removed renumbered"),
    ],
)
def test_each_difference_has_its_kind(old, new, kinds):
    assert [change["kind"] for change in between(old, new)] == kinds.split()


def test_it_is_the_sentence_that_moves_and_not_the_heading():
    duty = SENTENCES[0] + SENTENCES[1]
    changes = between(f"甲方义务：\n付款。{duty}\n乙方义务：\n交货。", f"甲方义务：\n付款。\n乙方义务：\n{duty}交货。")
    assert stops(changes) == [("moved", duty, duty)]


def test_an_edit_is_not_hidden_in_a_move():
    changes = between(FOOTBALL + BAKING * 2, BAKING * 2 + FOOTBALL.replace("扳平", "改写"))
    assert [(change["kind"], change["moved"]) for change in changes] == [
        ("moved", True),
        ("edited", True),
        ("moved", True),
    ]


@pytest.mark.parametrize("widths", [(1000, 30), (24, 37), (30, 30)])
def test_wrapped_lines_are_layout_and_an_edit_is_its_whole_sentence(widths):
    texts = FOOTBALL + BAKING, FOOTBALL + BAKING.replace("一百五十", "一百八十")
    old, new = (
        "\n".join(t[i : i + width] for i in range(0, len(t), width)) for t, width in zip(texts, widths, strict=True)
    )
    ((kind, _, sentence),) = stops(between(old, new))
    assert (kind, sentence.replace("\n", "")) == ("edited", "烤箱预热到一百八十度，烤大约五十分钟。")


@pytest.mark.parametrize(
    ("old", "new", "flag"),
    [
        ("1,280,000元", "1,380,000元", "amount"),
        ("2025年6月30日", "2025年9月30日", "date"),
        ("万分之五", "万分之三", "number"),
        ("不得", "", "negation"),
        ("应当", "可以", "obligation"),
        ("出租人", "承租人", "party"),
    ],
)
def test_what_a_reviewer_wants_first_is_marked_whole(old, new, flag):
    (change,) = between(f"合同里写的是{old}这些内容。", f"合同里写的是{new}这些内容。")
    assert (change["flags"], change["words"]) == ([flag], [{"old": old, "new": new}])


def test_the_model_reads_only_what_differs_and_pairs_a_rewording(default, tmp_path):
    old, new = "买方逾期付款的，须支付违约金。", "如果购货人没有按时给钱，就要缴纳罚款。"
    texts, asked = (
        [f"{contract(1)}\n{sentence}\n{BAKING}" for sentence in (old, new, "今天的天气非常适合去公园散步。")],
        [],
    )
    Comparison(*map(Document.from_text, texts[:2]), lambda pairs: asked.extend(pairs) or [0] * len(pairs))
    assert asked == [(old, new)]
    for name, text in zip("abc", texts, strict=True):
        (tmp_path / name).write_text(text, "utf-8")
    found = [stops(zhsim.compare_files(tmp_path / "a", tmp_path / b, default, score=False)["changes"]) for b in "bc"]
    assert found[0] == [("edited", old, new)]
    assert [kind for kind, *_ in found[1]] == ["removed", "added"]


def test_only_a_picture_that_differs_is_reported(tmp_path):
    for name, colour in {"a": "red", "b": "red", "c": "blue"}.items():
        Image.new("RGB", (9, 9), colour).save(tmp_path / "seal.png")
        document = docx.Document()
        document.add_paragraph("第一条 盖章")
        document.add_picture(str(tmp_path / "seal.png"))
        document.save(tmp_path / name)
    same, other = (zhsim.compare_files(tmp_path / "a", tmp_path / name, score=False)["changes"] for name in "bc")
    assert same == []
    assert [(change["kind"], change["reason"]) for change in other] == [("unread", "picture")] * 2
    assert other[0]["place"]["clause"] == other[1]["pair_place"]["clause"] == "第一条 盖章"


def test_light_edits_to_long_documents_need_no_torch(tmp_path):
    for name, amount in {"a": 1250, "b": 9250}.items():
        (tmp_path / name).write_text(BAKING * 400 + contract(amount), "utf-8")
    code = "import sys, zhsim; r = zhsim.compare_files('a', 'b'); print(*r, len(r['changes']), 'torch' in sys.modules)"
    assert run_python(code, cwd=tmp_path).stdout == "changes 1 False\n"
