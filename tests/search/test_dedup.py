import itertools
import json
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import zhsim
from helpers import record_backbone_batches, scores, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, HAN, learnable_pairs, random_pairs
from zhsim.search import clusters
from zhsim.search.clusters import NearMatches
from zhsim.search.matcher import Encoded
from zhsim.search.shard import Shard, as_batches
from zhsim.search.vectors import Vectors

FAQ = {
    "退货": ["怎么退货", "如何申请退货", "我想退货", "退货怎么申请", "可以退货吗"],
    "运费": ["运费是多少", "邮费怎么算", "快递费多少", "运费怎么算"],
    "密码": ["忘记密码了怎么办", "怎么修改密码", "密码忘了"],
    "发票": ["可以开发票吗"],
}
FAQ_ROWS = [("问题", "答案"), *((question, answer) for answer, questions in FAQ.items() for question in questions)]


@pytest.fixture(scope="module")
def model(make_checkpoint):
    return make_checkpoint("hierbert", scoring=False)


def test_the_default_model_groups_rewordings_and_not_documents_on_one_topic(default, tmp_path):
    texts = [
        "怎么退货",
        "今天天气怎么样",
        "怎麼退貨",
        "如何退货",
        FOOTBALL,
        FOOTBALL_AGAIN,
        BAKING,
        FOOTBALL.replace("第十轮", "第九轮"),
    ]
    source = write_csv(tmp_path / "bank.csv", [("id", "question"), *enumerate(texts)])
    zhsim.dedup(source, tmp_path / "out.xlsx", default)
    table = pd.read_excel(tmp_path / "out.xlsx")
    assert list(table) == ["id", "question", "cluster", "duplicate_of", "score"]
    assert list(table["cluster"]) == [1, 2, 1, 1, 3, 4, 5, 3]
    assert list(table["duplicate_of"].fillna("")) == ["", "", "怎么退货", "怎么退货", "", "", "", FOOTBALL]


@pytest.mark.parametrize(
    ("first", "second", "are_duplicates"),
    [
        ("計算 12×8 的結果", "计算 13×9 的结果", False),
        ("下列哪项属于哺乳动物？", "下列哪项不属于哺乳动物", False),
        ("下列说法正确的是", "下列说法错误的是", False),
        ("我有收到退款", "我没有收到退款", False),
        ("下列说法不正确的是", "下列说法错误的是", True),
        ("能退货吗", "能不能退货吗", True),
        ("1. 中国的首都是哪里", "27、中国的首都是哪里", True),
        ("借1,000元要多少利息", "借1000.0元的利息是多少", True),
        ("3天内怎么退货", "三天内怎么退货", True),
        (FOOTBALL * 2 + "共12人", FOOTBALL * 2 + "共13人", True),
    ],
    ids=range(10),
)
def test_other_numbers_or_a_negation_make_another_question(default, first, second, are_duplicates):
    within = zhsim.dedup([first, second], None, default, threshold=0.5)[1]
    (across,) = zhsim.dedup([second], None, default, against=[first], threshold=0.5)
    assert within.duplicate_of == across.duplicate_of == (first[:200] if are_duplicates else None)


@pytest.mark.parametrize("with_reranker", [False, True])
def test_each_member_matches_its_representative_by_the_score_shown(model, make_checkpoint, with_reranker):
    reranker = make_checkpoint("eramm") if with_reranker else None
    scorer, texts = zhsim.load(reranker or model), [text for text, _ in random_pairs(300, longest=6)]
    threshold = np.quantile(scores(scorer(list(zip(texts[1:], texts[:-1], strict=True)))), 0.9)
    members = zhsim.dedup(texts, None, model, reranker, threshold=threshold)
    kept = {member.cluster: text for text, member in zip(texts, members, strict=True) if member.duplicate_of is None}
    copies = [(text, member) for text, member in zip(texts, members, strict=True) if member.duplicate_of]
    assert len(kept) == len(members) - len(copies) == len({member.cluster for member in members})
    assert len(copies) > 50 and all(m.duplicate_of == kept[m.cluster] and m.score >= threshold for _, m in copies)
    expected = scores(scorer([(text, member.duplicate_of) for text, member in copies]))
    assert [member.score for _, member in copies] == pytest.approx(expected, abs=1e-3)


def test_a_chain_of_near_matches_does_not_join_its_ends(default):
    sentences = [f"{part}。" for part in (FOOTBALL + BAKING + FOOTBALL_AGAIN).replace("，", "。").split("。")[:-1]]
    chain = ["".join(sentences[start : start + 12]) for start in range(len(sentences) - 12)]
    threshold = min(scores(default(chain[1:], chain[:-1]))) - 0.01
    assert default(chain[0], chain[-1])["score"] < threshold
    members = zhsim.dedup(chain, None, default, threshold=threshold)
    assert members[0].cluster != members[-1].cluster
    assert len({member.cluster for member in members}) < len(chain) / 2


def test_a_large_group_is_found_whole_and_exact_copies_are_read_once(model):
    pipe, stem = zhsim.load(model, cache_bytes=0), "".join(HAN[:25])
    texts = [stem + ending for ending in HAN[:60]] + [f" {stem}{HAN[0]}"] * 5000
    threshold = min(scores(pipe([(a, b) for a in texts[:60] for b in texts[:60]]))) - 1e-4
    batches = record_backbone_batches(pipe.model)
    assert {member.cluster for member in zhsim.dedup(texts, None, pipe, threshold=threshold)} == {1}
    assert sum(map(len, batches)) == 60


@pytest.fixture
def circle(tmp_path):
    """Makes the `NearMatches` of unit vectors at some angles, which match when they are close enough."""

    def make(degrees, max_degrees):
        dense = np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1).astype(np.float32)
        encoded = Encoded([""] * len(dense), Vectors(dense, sparse.csr_array((len(dense), 0), dtype=np.float32)), None)
        bank = Shard.write(tmp_path / "bank.arrow", as_batches([encoded], itertools.count(), itertools.repeat("{}")))
        return NearMatches(
            SimpleNamespace(reranker=None), bank, bank, np.cos(np.radians(max_degrees)), lambda *_: False
        )

    return make


def test_a_border_between_clusters_spares_most_close_neighbours(circle, monkeypatch):
    generator = np.random.default_rng(0)
    near = circle(np.repeat(generator.uniform(0, 360, 60), 12) + generator.normal(0, 0.3, 720), 8)

    def split_groups():
        leaders, scores = clusters.find_representatives(near)
        assert (scores >= near.threshold).all() and (leaders[leaders] == leaders).all()
        return sum(len(set(group)) > 1 for group in leaders.reshape(60, 12))

    split = split_groups()
    monkeypatch.setattr(clusters, "_ROUNDS", 0)
    assert split < split_groups()


def test_against_another_file_only_its_texts_count(model, tmp_path):
    test, train = tmp_path / "test.txt", tmp_path / "train.txt"
    test.write_text("运费是多少\n怎麼退貨\n运费是多少\n", encoding="utf-8")
    train.write_text("你好\n怎么退货\n", encoding="gb18030")
    flags = ["--against", train, "--model", model, "--threshold", 0.999]
    lines = list(map(json.loads, zhsim_command("dedup", test, *flags).stdout.splitlines()))
    assert [(line["cluster"], line["duplicate_of"]) for line in lines] == [(1, None), (2, "怎么退货"), (1, None)]
    assert (
        "is the input"
        in zhsim_command(
            "dedup",
            test,
            *flags[2:],
            "--against",
            write_csv(tmp_path / "a.csv", [["好"]]),
            "--output",
            tmp_path / "a.csv",
        ).stderr
    )


def test_an_faq_gives_true_pairs_and_its_dev_questions_are_unseen(model):
    answer_of = dict(FAQ_ROWS[1:])
    train, dev = zhsim.faq_pairs([dict(zip(FAQ_ROWS[0], row, strict=True)) for row in FAQ_ROWS[1:]], model)
    for row in [*train, *dev]:
        assert row["label"] == (answer_of[row["text"]] == answer_of[row["text_pair"]])
    assert set(dev["label"]) == {0, 1} and 0.3 < np.mean(train["label"]) < 0.7
    assert not set(dev["text"]) & {*train["text"], *train["text_pair"]}


def test_train_takes_an_faq(model, make_checkpoint, tmp_path):
    faq = write_csv(tmp_path / "faq.csv", FAQ_ROWS, "gb18030")
    command = [
        "train",
        make_checkpoint("eramm", scoring=False),
        "--train",
        faq,
        "--epochs",
        1,
        "--miner",
        model,
        "--output",
    ]
    assert "pass --faq" in zhsim_command(*command, tmp_path / "a").stderr
    assert zhsim_command(*command, tmp_path / "a", "--faq").exit_code == 0
    assert "faq.csv paired by answer" in (tmp_path / "a" / "README.md").read_text("utf-8")
    write_csv(faq, [*FAQ_ROWS, ("发票怎么开", "")])
    assert "row 15: the answer is missing" in zhsim_command(*command, tmp_path / "b", "--faq").stderr


def test_mined_negatives_are_near_and_never_linked_to_their_text(model, make_checkpoint, tmp_path):
    pairs = [(a, b) for a, b, label in learnable_pairs(80) if label]
    pairs += [(pairs[0][1], pairs[0][0] + "。")]
    bank, pipe = [text for pair in pairs for text in pair], zhsim.load(model)
    mined = [(row["text"], row["text_pair"]) for row in zhsim.mine_negatives(pairs, bank, pipe) if not row["label"]]
    assert len(mined) > 30 and max(Counter(mined).values()) == 1
    assert not set(mined) & {*pairs, (pairs[0][0], pairs[-1][1]), *zip(bank, bank, strict=True)}
    at_random = [(text, random.Random(text).choice(bank)) for text, _ in mined]
    assert np.median(scores(pipe(mined))) > np.median(scores(pipe(at_random)))
    metrics = zhsim.train(
        make_checkpoint("eramm", scoring=False), pairs, tmp_path, negatives=bank, miner=pipe, epochs=1
    )
    assert "auc" in metrics
