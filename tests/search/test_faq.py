"""FAQ matching with the real default model, on a small model-written bank."""

import json
import random

import pytest
import xlsxwriter

import zhsim
from helpers import scores, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN
from zhsim.io.tables.faq import is_generic
from zhsim.runtime.loading import load
from zhsim.search.bank import Bank
from zhsim.search.contradictions import contradicts
from zhsim.wording.phrasing import canonical

ENTRIES = {
    "在订单页点击退货。": ["如何申请退货", "东西不想要了怎么办", "买错了能寄回去吗"],
    "满99元包邮。": ["运费是多少", "包邮吗", "快递费谁出"],
    "在登录页点击找回。": ["怎么修改密码", "登录不上去了", "收不到验证码"],
    "在订单页申请。": ["可以开发票吗", "报销凭证哪里下载", "抬头写错了"],
}
GENERIC = [("签收后7天内可以退货吗", "可以。"), ("有发票能保修吗", "可以。"), ("北京门店几点营业", "请联系客服")]
SHEETS = {
    "columns": [("标准问", "相似问1", "相似问2", "相似问3", "答案"), *((*own, "", a) for a, own in ENTRIES.items())],
    "annotated": [
        ("*问题（必填）", "相似问法（选填，用##分隔）", "答案（必填）"),
        *((own[0], "##".join(own[1:]), a) for a, own in ENTRIES.items()),
    ],
    "bars": [("question", "answer"), *((" | ".join(own), a) for a, own in ENTRIES.items())],
    "lines": [("问题", "回复"), *(("\r\n".join(own), a) for a, own in ENTRIES.items())],
    "rows": [("问题", "答案"), *((text, a) for a, own in ENTRIES.items() for text in own)],
    "repeated": [("标准问", "相似问", "答案"), *((own[0], text, a) for a, own in ENTRIES.items() for text in own[1:])],
    "once merged": [
        ("标准问", "相似问", "答案"),
        *(row for a, own in ENTRIES.items() for row in ((own[0], own[1], a), ("", own[2], ""))),
    ],
}
QUERIES = ["我想把货退了", "邮费多少钱", "密码忘了", "能不能开票", "今天天气怎么样"]


@pytest.fixture(autouse=True)
def loaded_once(default, monkeypatch):
    monkeypatch.setattr(
        "zhsim.runtime.loading.load", lambda model, **options: load(model, **options) if model else default
    )


@pytest.fixture
def index(tmp_path):
    return zhsim.index(write_csv(tmp_path / "faq.csv", [*SHEETS["rows"], *GENERIC]), tmp_path / "index")


def nearest(index, queries=QUERIES):
    hits = [hit for own in index.search_many(queries, 2, threshold=0) for hit in own]
    return [(hit["text"], hit["matched"]) for hit in hits], pytest.approx(scores(hits), abs=1e-4)


def test_every_usual_sheet_gives_the_same_entries(tmp_path):
    sources = [write_csv(tmp_path / f"{name}.csv", rows, "gb18030") for name, rows in SHEETS.items()]
    with xlsxwriter.Workbook(merged := tmp_path / "merged.xlsx") as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ("标准问", "相似问", "答案"))
        for number, (answer, (question, *others)) in enumerate(ENTRIES.items()):
            sheet.write_column(row := 2 * number + 1, 1, others)
            sheet.merge_range(row, 0, row + 1, 0, question)
            sheet.merge_range(row, 2, row + 1, 2, answer)
    first, *others = (zhsim.index(source, tmp_path / source.stem) for source in [*sources, merged])
    for index in (first, *others):
        assert (index.entry_count, index.question_count) == (4, 12), index.folder
        assert nearest(index)[0] == nearest(first)[0] and nearest(index)[1].expected == nearest(first)[1]
        for answer, own in ENTRIES.items():
            (hit,) = index.search(own[2])
            assert (hit["text"], hit["matched"], hit["score"]) == (own[0], own[2], 1) and answer in hit[
                "fields"
            ].values()


def test_an_exam_question_or_a_passage_is_not_split_into_wordings():
    questions = [
        "下列哪个是首都？\nA.北京\nB.上海",
        "已知|x|=2，求x",
        "收到货以后，\n多久可以退",
        f"{FOOTBALL}\n{BAKING}",
    ]
    bank = Bank.read([{"问题": text, "答案": "A"} for text in questions], {})
    assert [row.questions for row in bank.faq_rows] == [[text] for text in questions]


def test_only_a_real_answer_joins_rows(index):
    assert (len(index), index.entry_count) == (15, 7)
    assert all(
        map(
            is_generic,
            [
                "是的",
                "不可以哦～",
                "请联系客服。",
                "亲，请拨打客服热线400-123-4567咨询",
                "7天",
                "ABD",
                "暂不支持，敬请谅解",
            ],
        )
    )
    assert not any(map(is_generic, ["在订单页申请。", "满99元包邮", "A0075", "17", "退货", "请联系客服补发配件"]))


@pytest.mark.parametrize(
    ("query", "entry"),
    [
        ("邮费多少钱", "运费是多少"),
        ("你好请问 运废 多少", "运费是多少"),
        ("fapiao", "可以开发票吗"),
        ("zenme xiugai mima", "怎么修改密码"),
        ("亲，验证码一直收不到啊，谢谢", "怎么修改密码"),
        ("签收后七天内能退货么", "签收后7天内可以退货吗"),
        ("签收后30天内可以退货吗", None),
        ("没有发票能保修吗", None),
        ("上海门店几点营业", None),
        ("今天天气怎么样", None),
        (FOOTBALL, None),
        (BAKING, None),
    ],
    ids=lambda value: str(value)[:12],
)
def test_it_answers_rewordings_and_refuses_the_rest(index, query, entry):
    assert [hit["text"] for hit in index.search(query)] == [entry] * bool(entry)
    assert len(index.search(query, 1, threshold=0)) == 1


def test_a_contradiction_is_just_a_number_a_negation_or_a_name():
    contradicted = """
        如何开通etc/如何开通vip 怎么关闭续费/怎么开启续费 上海到北京的运费/北京到上海的运费
        华为手机怎么退/小米手机怎么退 可以用微信付款吗/可以用支付宝付款吗
        工商银行的卡能绑定吗/招商银行的卡能绑定吗 非会员能包邮吗/会员能包邮吗
    """
    reworded = (
        "邮费是多少/运费是多少 wifi怎么连/无线网怎么连 钱怎么还没到账/退款什么时候到账 几天内能退货/7天内能退货吗"
    )
    for pairs, expected in ((contradicted, True), (reworded, False)):
        assert [pair for pair in pairs.split() if contradicts(*map(canonical, pair.split("/"))) != expected] == []
    assert not contradicts("定8点闹钟", "定7点闹钟", ["6点叫醒我"])


def test_a_plain_list_finds_passages_and_every_row_that_fits(tmp_path):
    index = zhsim.index(
        [FOOTBALL, BAKING, FOOTBALL_AGAIN, "足球", "烤箱说明", "怎么退货", "如何退货", "怎么退货"], tmp_path
    )
    assert index.search("戚风蛋糕要烤多长时间？")[0]["row"] == 2
    assert index.search("替补上场的中场球员进了几个球")[0]["row"] == 1
    assert [hit["row"] for hit in index.search("怎么退货")] == [6, 8, 7]
    assert index.search("房贷利率是多少") == []


def test_updates_in_any_order_give_the_results_of_a_new_index(index, tmp_path):
    rows = [dict(zip(SHEETS["rows"][0], row, strict=True)) for row in [*SHEETS["rows"][1:], *GENERIC]]
    updated, generator, start = (
        zhsim.index([{"问题": "客服几点上班", "答案": "九点"}], tmp_path / "updated"),
        random.Random(0),
        0,
    )
    while start < len(rows):
        updated.add(rows[start : (start := start + generator.randint(1, 5))])
    updated.remove(["客服几点上班"])
    assert nearest(updated)[0] == nearest(index)[0] and nearest(updated)[1].expected == nearest(index)[1]


def test_removing_a_wording_keeps_its_entry(tmp_path):
    index = zhsim.index(write_csv(tmp_path / "faq.csv", SHEETS["columns"]), tmp_path / "index")
    assert index.remove(["包邮吗", "怎么修改密码"]) == 2
    for opened in (index, zhsim.Index(index.folder)):
        assert (opened.entry_count, opened.question_count) == (3, 8)
        assert opened.search("快递费谁出")[0]["fields"]["答案"] == "满99元包邮。"


def test_match_gives_an_unanswered_row_its_nearest_entry(index, tmp_path):
    done = zhsim_command(
        "match", index.folder, write_csv(tmp_path / "asked.csv", [["问题"], ["邮费多少钱"], ["没有发票能保修吗"]])
    )
    answered, refused = map(json.loads, done.stdout.splitlines())
    assert (answered["match"], answered["nearest"]) == ("运费是多少", None)
    assert (refused["match"], refused["match_答案"], refused["nearest"]) == (None, None, "有发票能保修吗")
    assert refused["nearest_score"] < index.threshold < answered["score"]


def test_evaluate_and_calibrate_take_entries_or_answers(index, tmp_path):
    rows = [("邮费多少钱", "运费是多少"), ("怎么改密码", "在登录页点击找回。"), ("可以开发票吗", "如何申请退货")]
    rows += [("今天天气怎么样", ""), ("怎么修改昵称", ""), ("有发票能保修吗", "可以。")]
    queries, report = write_csv(tmp_path / "queries.csv", [("用户问题", "标准问"), *rows]), tmp_path / "report.html"
    index.set_threshold(0.995)
    metrics = json.loads(zhsim_command("evaluate", queries, "--index", index.folder, "--json", "--html", report).stdout)
    assert metrics == {
        **{"queries": 6, "answerable": 4, "threshold": 0.995, "top_1": 0.75, "precision": 0.5, "recall": 0.25},
        **{"f1": pytest.approx(1 / 3), "answered": pytest.approx(1 / 3), "refused": 1},
        "confused": [{"expected": "如何申请退货", "found": "可以开发票吗", "queries": 1}],
    }
    assert "queries.csv, row 4" in report.read_text("utf-8")
    write_csv(queries, [rows[n] for n in (0, 1, 3, 4, 5)])
    assert zhsim_command("calibrate", queries, "--index", index.folder, "--precision", 1).exit_code == 0
    after = zhsim.evaluate(queries, index=index.folder)
    assert (after["precision"], after["recall"]) == (1, 1) and after["threshold"] == index.threshold < 0.995
    assert zhsim.index(tmp_path / "faq.csv", index.folder, replace=True).threshold == after["threshold"]
    write_csv(queries, [("问题", "答案"), ("运费", "不包邮")])
    assert "row 2: no entry has '不包邮'" in zhsim_command("evaluate", queries, "--index", index.folder).stderr


def test_the_audit_finds_conflicts_misplaced_wordings_and_gaps(index, tmp_path):
    added = [
        ("请问运费是多少呢", "一律10元。"),
        ("发票抬头写错了怎么改", "在登录页点击找回。"),
        ("签收后15天内可以退货吗", "不行"),
    ]
    index.add([{"问题": question, "答案": answer} for question, answer in added])
    log = ["怎么注销账号", "你们招人吗", "如何注销账号", "怎么注销账号", "包邮吗", "账号怎么注销"]
    found = zhsim.audit(index, log)
    assert [{clash[side]["answer"] for side in ("first", "second")} for clash in found["conflicts"]] == [
        {"满99元包邮。", "一律10元。"}
    ]
    assert ("发票抬头写错了怎么改", "可以开发票吗") in [
        (c["first"]["wording"], c["second"]["entry"]) for c in found["misplaced"]
    ]
    assert [entry["row"] for entry in found["single"]] == [13, 14, 15, 16, 18]
    assert [(gap["count"], gap["queries"][0]) for gap in found["unanswered"]] == [(4, log[0]), (1, log[1])]
    done = zhsim_command("audit", index.folder, "--unanswered", write_csv(tmp_path / "log.csv", zip(log)))
    assert "4 × 怎么注销账号" in done.stdout and "→ 一律10元。" in done.stdout


def test_a_reranker_that_adds_nothing_is_said_to_and_changes_nothing(index, make_checkpoint, tmp_path):
    flags = ["--train", write_csv(tmp_path / "train.csv", SHEETS["columns"]), "--faq", "--epochs", 1]
    done = zhsim_command("train", make_checkpoint("eramm", scoring=False), *flags, "--output", tmp_path / "reranker")
    assert "The reranker adds nothing" in done.stderr
    reranked = zhsim.index(tmp_path / "faq.csv", tmp_path / "reranked", reranker=tmp_path / "reranker")
    assert nearest(reranked)[1].expected == nearest(index)[1]


def test_a_reranker_that_helps_is_given_weight(index, make_checkpoint, monkeypatch, tmp_path):
    reranked = zhsim.index(tmp_path / "faq.csv", tmp_path / "reranked", reranker=make_checkpoint("eramm"))
    wrong = [f"怎么修改{word}" for word in ("昵称", "头像", "生日", "性别", "邮箱", "签名", "备注", "评价")]
    reranked.set_threshold(0.2)
    monkeypatch.setattr(reranked.matcher, "rerank", lambda pairs: (0.0 for _ in pairs))  # it knows these for strangers
    assert all(reranked.search_many(wrong))
    zhsim.calibrate([("包邮吗", "包邮吗"), *((query, "") for query in wrong)], index=reranked)
    assert reranked.searcher().snapshot.settings["reranker_weight"] >= 1
