import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import zhsim
from helpers import scores, write_csv, zhsim_command
from samples import learnable_pairs
from zhsim.search import clusters
from zhsim.search.clusters import NearMatches
from zhsim.search.matcher import Encoded
from zhsim.search.shard import MAX_EXACT_ROWS, Shard, as_batch
from zhsim.search.vectors import Vectors

FAQ = {
    "退货": ["怎么退货", "如何申请退货", "我想退货", "退货怎么申请", "可以退货吗"],
    "运费": ["运费是多少", "邮费怎么算", "快递费多少", "运费怎么算"],
    "密码": ["忘记密码了怎么办", "怎么修改密码", "密码忘了"],
    "发票": ["可以开发票吗"],
}
FAQ_ROWS = [("问题", "答案"), *((question, answer) for answer, questions in FAQ.items() for question in questions)]


@pytest.fixture
def circle(tmp_path):
    """Makes the `NearMatches` of unit vectors at some angles, which match when they are close enough."""

    def make(degrees, max_degrees):
        dense = np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1).astype(np.float32)
        encoded = Encoded([""] * len(dense), Vectors(dense, sparse.csr_array((len(dense), 0), dtype=np.float32)), None)
        bank = Shard.write(tmp_path / "bank.arrow", [as_batch(encoded, {})], MAX_EXACT_ROWS)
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


def test_an_faq_gives_true_pairs_and_its_dev_questions_are_unseen(model):
    answer_of = dict(FAQ_ROWS[1:])
    train, dev = zhsim.faq_pairs([dict(zip(FAQ_ROWS[0], row, strict=True)) for row in FAQ_ROWS[1:]], model)
    for row in [*train, *dev]:
        assert row["label"] == (answer_of.get(row["text"]) == answer_of[row["text_pair"]])
    assert set(train["text"]) - set(answer_of), "off-topic questions teach refusal"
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
