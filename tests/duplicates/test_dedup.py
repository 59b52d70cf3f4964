import json
import random
import re
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

import zhsim
from helpers import record_backbone_batches, scores, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, contract, random_pairs
from zhsim.io.tables import writers

CITIES = ["北京", "上海", "广州", "成都"]
EXAM = [
    ("1.中国的首都是（ ）", "北京", "上海", "广州", "A"),
    ("【单选题】中国的首都是（　）。", "上海", "广州", "北京", "C"),
    ("中国的首都是（ ）", "上海", "广州", "北京", "A"),
    ("下列说法正确的是", "地球是圆的", "太阳绕地球转", "月亮会发光", "A"),
    ("下列说法正确的是", "水往高处流", "鲸是哺乳动物", "铁比水轻", "B"),
]


def clusters(members):
    return [member.cluster for member in members]


def test_a_workbook_has_the_rows_and_a_sheet_of_pairs_to_review(default, tmp_path):
    texts = ["怎么退货", "怎么开启自动续费", "请问如何退貨？", "怎么关闭自动续费", FOOTBALL, FOOTBALL_AGAIN]
    texts += [FOOTBALL.replace("第十轮", "第九轮"), "快递费贵吗", "邮寄很花钱吗"]
    source = write_csv(tmp_path / "bank.csv", [("id", "question"), *enumerate(texts)])
    result = zhsim.dedup(source, tmp_path / "out.xlsx", default)
    table, review = pd.read_excel(tmp_path / "out.xlsx", None, engine="openpyxl").values()
    assert list(table)[:5] == ["id", "question", "cluster", "duplicate_of", "score"]
    assert list(table["cluster"]) == [1, 2, 1, 3, 4, 5, 6, 7, 8]
    assert table.loc[2, ["duplicate_of", "duplicate_of_row", "score"]].tolist() == ["怎么退货", 1, 1]
    assert list(table["nearest_row"].fillna(0)) == [0, 4, 0, 2, 7, 0, 5, 9, 8]
    assert list(table["difference"][[1, 3]]) == ["[开启] → [关闭]", "[关闭] → [开启]"]
    assert review[["row", "other_row"]].values.tolist() == [[5, 7], [2, 4], [8, 9]]
    assert result.summary == (9, 1, 6, 0) and result.review_pairs[1].differences == [("开启", "关闭")]


@pytest.mark.parametrize("threshold", [None, 0])
def test_no_templated_row_is_lost_and_each_copy_is_found(tiny, threshold):
    generator = random.Random(0)
    facts = [(order, generator.choice("已未")) for order in generator.sample(range(1000, 9999), 300)]
    rows = [f"您的订单{order}{state}发货，请注意查收。" for order, state in facts] + ["您的订单已发货，请注意查收。"]
    rows += [f"计算：{a}{sign}{b}=?" for (a, b), sign in product(permutations([3, 4, 12], 2), "+-×÷")]
    rows += [contract(1250), contract(1520)]
    copies = [f"您好！您的订单 {order} {state}发货, 请注意查收" for order, state in facts]
    result = zhsim.dedup(rows + copies, None, tiny, threshold=threshold)
    assert [member.duplicate_of_row for member in result] == [None] * len(rows) + list(range(1, 301))


def test_names_roles_and_a_form_letters_one_sentence_keep_rows_apart(tiny):
    rows = [f"{a}到{b}的{kind}票多少钱" for (a, b), kind in product(permutations(CITIES, 2), ["高铁", "飞机"])]
    rows += [
        f"您好，感谢您的留言。您的问题是：{problem}。祝您生活愉快。"
        for problem in ("快递没到", "发票写错了", "冰箱漏水")
    ]
    result = zhsim.dedup(rows, None, tiny)
    assert result.summary == (27, 0, 27, 0)


def test_a_threshold_finds_a_rewording_among_look_alikes(default):
    rows = [f"订单{order}什么时候发货" for order in range(1000, 1040)]
    rewordings = [f"麻烦查下单号{order}哪天寄出" for order in range(1000, 1005)]
    assert clusters(zhsim.dedup(rows + rewordings, None, default, threshold=0.4))[40:] == [1, 2, 3, 4, 5]


def exam_as(form, row):
    stem, *options, answer = row
    marked = " ".join(f"{letter}.{option}" for letter, option in zip("ABC", options, strict=True))
    return {
        "columns": {
            "题干": stem,
            **dict(zip(["选项A", "选项B", "选项C"], options, strict=True)),
            "正确答案（必填）": answer,
        },
        "letters": {"question": stem, **dict(zip("ABC", options, strict=True)), "answer": answer},
        "unknown names": {"题目": stem, **dict(zip("甲乙丙", options, strict=True)), "key": answer},
        "one cell": {"题干": stem, "选项": marked, "答案": options["ABC".index(answer)]},
        "lines": {"题干": stem, "选项": "\n".join(options), "答案": answer},
        "list": {"question": stem, "choices": options, "answer": answer},
        "in the text": {"题干": f"{stem}\n{marked} 答案：{answer}"},
    }[form]


@pytest.mark.parametrize("form", ["columns", "letters", "unknown names", "one cell", "lines", "list", "in the text"])
@pytest.mark.parametrize("threshold", [None, 0])
def test_options_count_in_any_order_and_two_answers_are_a_conflict(tiny, form, threshold):
    result = zhsim.dedup([exam_as(form, row) for row in EXAM], None, tiny, threshold=threshold)
    assert clusters(result) == [1, 1, 2, 3, 4]
    assert [member.review for member in result[:3]] == ["conflict", None, "conflict"]
    assert re.fullmatch(r"\[(A: )?北京\] → \[(A: )?上海\]", result[0].difference)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("哪些是水果", "苹果", "白菜", "梨", "A和C", "D"), ("哪些是水果", "白菜", "苹果", "梨", "A和C", "D")),
        (("首都是（A）", "北京", "上海", "广州", "成都", ""), ("首都是（A）", "上海", "北京", "广州", "成都", "")),
        (("首都是", "北京", "上海", "广州", "成都", "1"), ("首都是", "上海", "北京", "广州", "成都", "1")),
        (("从北到南排序", *CITIES, "ABDC"), ("从北到南排序", *CITIES, "ADBC")),
        (("选出正确的", "他笑了", "好", "对", "行", ""), ("选出正确的", "他笑", "好", "对", "行", "")),
        (("子代的类型", "Aa", "bb", "cc", "dd", "A"), ("子代的类型", "AA", "bb", "cc", "dd", "A")),
    ],
    ids=["letters", "answer in the stem", "numbered answer", "order", "particle", "case"],
)
def test_options_and_answers_that_only_look_the_same_keep_rows_apart(tiny, first, second):
    rows = [dict(zip(["题干", *"ABCD", "答案"], row, strict=True)) for row in (first, second, first)]
    assert clusters(zhsim.dedup(rows, None, tiny)) == [1, 2, 1]


def test_an_faq_entry_with_other_wordings_is_kept(tiny):
    rows = [
        {"标准问": "怎么退货", "相似问": wording, "答案": "点退货"} for wording in ("我想退货", "不想要了", "我想退货")
    ]
    assert clusters(zhsim.dedup(rows, None, tiny)) == [1, 2, 1]


def test_the_row_with_the_answer_is_kept_and_another_passage_is_another_question(tiny):
    rows = [
        ("本文的主旨是", "春天", ""),
        ("本文的主旨是", "春天", "对"),
        ("本文的主旨是", "春天", "√"),
        ("本文的主旨是", "秋天", "对"),
    ]
    result = zhsim.dedup([dict(zip(["题干", "材料", "答案"], row, strict=True)) for row in rows], None, tiny)
    assert [member.duplicate_of_row for member in result] == [2, None, 2, None]


@pytest.mark.parametrize(
    ("first", "second", "by_default", "with_threshold"),
    [
        ("怎么退货", "如何申请退货", False, True),
        ("怎么退货", "如何退货", True, True),
        ("計算 12×8 的結果", "计算 8×12 的结果", False, False),
        ("下列哪项属于哺乳动物？", "下列哪项不属于哺乳动物", False, False),
        ("怎么开启自动续费", "怎么关闭自动续费", False, False),
        (FOOTBALL * 2 + "共12人", FOOTBALL * 2 + "共13人", False, False),
    ],
    ids=range(6),
)
def test_a_threshold_merges_rewordings_but_no_other_number_or_negation(
    default, first, second, by_default, with_threshold
):
    for threshold, expected in ((None, by_default), (0.5, with_threshold)):
        within = zhsim.dedup([first, second], None, default, threshold=threshold)[1]
        (across,) = zhsim.dedup([second], None, default, against=[first], threshold=threshold)
        assert within.duplicate_of == across.duplicate_of == (first if expected else None)
        assert within.nearest_row == across.nearest_row == (None if expected else 1)


def test_a_model_with_a_low_threshold_merges_no_more(model):
    pipe = zhsim.load(model)
    pipe.model.config.set_threshold(0.01)
    assert clusters(zhsim.dedup(["怎么退货", "运费是多少", "账号被冻结了"], None, pipe)) == [1, 2, 3]


def test_only_the_rows_that_the_wording_leaves_alone_are_encoded_in_a_large_table(model):
    pipe = zhsim.load(model, cache_bytes=0)
    batches = record_backbone_batches(pipe.model)
    zhsim.dedup([*(f"订单{order}已发货" for order in range(2500)), "天气怎么样", "账号被冻结了"], None, pipe)
    assert sum(map(len, batches)) == 2


@pytest.mark.parametrize("with_reranker", [False, True])
def test_each_member_matches_its_representative_by_the_score_shown(model, make_checkpoint, with_reranker):
    reranker = make_checkpoint("eramm") if with_reranker else None
    scorer, texts = zhsim.load(reranker or model), [text for text, _ in random_pairs(300, longest=6)]
    texts = [text for text, member in zip(texts, zhsim.dedup(texts, None, model), strict=True) if not member.score]
    threshold = np.quantile(scores(scorer(list(zip(texts[1:], texts[:-1], strict=True)))), 0.9)
    members = zhsim.dedup(texts, None, model, reranker, threshold=threshold)
    kept = {member.cluster: text for text, member in zip(texts, members, strict=True) if member.duplicate_of is None}
    copies = [(text, member) for text, member in zip(texts, members, strict=True) if member.duplicate_of]
    assert len(kept) == len(members) - len(copies) == len({member.cluster for member in members})
    assert len(copies) > 50 and all(m.duplicate_of == kept[m.cluster] and m.score >= threshold for _, m in copies)
    expected = scores(scorer([(text, member.duplicate_of) for text, member in copies]))
    assert [member.score for _, member in copies] == pytest.approx(expected, abs=1e-3)


def test_a_chain_of_near_matches_does_not_join_its_ends(default):
    prose = re.sub("[一二两三四五十百万不没]", "", FOOTBALL + BAKING + FOOTBALL_AGAIN)  # which would keep rows apart
    sentences = [f"{part}。" for part in prose.replace("，", "。").split("。")[:-1]]
    chain = ["".join(sentences[start : start + 12]) for start in range(len(sentences) - 12)]
    threshold = min(scores(default(chain[1:], chain[:-1]))) - 0.01
    assert default(chain[0], chain[-1])["score"] < threshold
    members = zhsim.dedup(chain, None, default, threshold=threshold)
    assert members[0].cluster != members[-1].cluster
    assert len({member.cluster for member in members}) < len(chain) / 2


def test_a_large_group_is_found_whole_and_exact_copies_are_read_once(model):
    pipe, stem = zhsim.load(model, cache_bytes=0), "如何申请退货运费发票地址快递账号密码会员订单天气"
    endings = [first + second for first in "鱼本院原告胜" for second in "货费票址递号码员单气"]
    texts = [stem + ending for ending in endings] + [f" {stem}{endings[0]}"] * 500
    threshold = min(scores(pipe([(a, b) for a in texts[:60] for b in texts[:60]]))) - 1e-4
    batches = record_backbone_batches(pipe.model)
    assert {member.cluster for member in zhsim.dedup(texts, None, pipe, threshold=threshold)} == {1}
    assert sum(map(len, batches)) == 60


def test_against_another_file_only_its_texts_count(model, tmp_path):
    test, train = tmp_path / "test.txt", tmp_path / "train.txt"
    test.write_text("运费是多少\n如何退貨\n运费是多少\n订单已发货\n", encoding="utf-8")
    train.write_text("你好\n怎么退货\n订单未发货\n", encoding="gb18030")
    done = zhsim_command("dedup", test, "--against", train, "--model", model)
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert [(line["cluster"], line["duplicate_of_row"]) for line in lines] == [(1, None), (2, 2), (1, None), (3, None)]
    assert (lines[3]["nearest_row"], lines[3]["difference"]) == (3, "[已] → [未]")
    assert re.search(r"1 of 4 rows are duplicates, and \d are to review\.\n$", done.stderr)


def test_review_pairs_that_overflow_a_sheet_go_on_in_another_and_stay_text(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "_XLSX_ROWS", 4)
    result = zhsim.dedup([f"=1+1 {city}的门店地址和电话" for city in CITIES], tmp_path / "out.xlsx", tiny)
    _, first, second = pd.read_excel(tmp_path / "out.xlsx", None, engine="openpyxl").values()
    assert [*first["text"], *second["text"]] == [pair.text for pair in result.review_pairs] and len(second) == 2
