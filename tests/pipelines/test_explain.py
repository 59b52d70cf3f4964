from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

import zhsim
from helpers import record_backbone_batches, scores
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, FOOTBALL_REWORDED, PAIRS, contract

loaded = cache(zhsim.load)


def aligned(pipe, text, text_pair, **options):
    result = pipe(text, text_pair, explain=True, **options)
    parts = [(text[m["start"] : m["end"]], text_pair[m["pair_start"] : m["pair_end"]]) for m in result["alignment"]]
    return result, parts


def test_explaining_changes_no_score_and_reads_nothing_twice(any_pipe):
    pairs = [*PAIRS[3:5], (FOOTBALL, BAKING + FOOTBALL)]  # a short text of two sentences is scored whole
    batches = record_backbone_batches(any_pipe.model)
    plain = any_pipe(pairs)
    tokens = sum(mask.sum() for mask in batches)
    explained = list(any_pipe(iter(pairs), explain=True))
    assert scores(explained) == pytest.approx(scores(plain), abs=1e-5)
    assert sum(mask.sum() for mask in batches) == 2 * tokens
    assert list(explained[-1]) == ["score", "label", "alignment", "coverage", "pair_coverage"]
    assert list(explained[-1]["alignment"][0]) == ["start", "end", "pair_start", "pair_end", "score"]


TEXTS = st.lists(
    st.sampled_from([*"退货密碼鳜。，！ \n😀½ﬁＶa1”", "\r\n", "e\u0301", "\u200b", "[SEP]", "……", "申请退款了怎么办"]),
    max_size=30,
).map(lambda parts: "".join(parts) + "好")


@settings(max_examples=60)
@given(TEXTS, TEXTS)
def test_offsets_index_the_texts_as_given(make_checkpoint, architecture, backbone, text, other):
    pipe = loaded(make_checkpoint(architecture, backbone))
    result, parts = aligned(pipe, text, other + text)
    assert all(a.strip() and b.strip() for a, b in parts)
    assert all(m["end"] <= len(text) and 0 < m["score"] <= 1 for m in result["alignment"])
    assert 0 <= result["pair_coverage"] <= 1
    result, parts = aligned(pipe, text, " \n" + text)
    assert all(pipe.tokenizer.normalize(a).split() == pipe.tokenizer.normalize(b).split() for a, b in parts)
    visible = len("".join(text.split()))
    assert result["coverage"] >= (visible - text.count("\u200b")) / visible


def test_eramm_aligns_tokens_through_normalisation(make_checkpoint):
    _, parts = aligned(zhsim.load(make_checkpoint("eramm")), "\u200b密碼 ＶＩＰ鳜", "密码vip鳜")
    assert parts == [("密", "密"), ("碼", "码"), ("Ｖ", "v"), ("Ｉ", "i"), ("Ｐ", "p"), ("鳜", "鳜")]


def test_moved_paragraphs(default):
    result, parts = aligned(default, f"{FOOTBALL}\n{BAKING}\n{FOOTBALL_AGAIN}", f"{BAKING}\r\n\r\n{FOOTBALL}")
    assert all(a == b for a, b in parts)
    assert "".join(a for a, _ in parts) == FOOTBALL + BAKING
    share = len(FOOTBALL + BAKING) / len(FOOTBALL + BAKING + FOOTBALL_AGAIN)
    assert (result["coverage"], result["pair_coverage"]) == (pytest.approx(share), 1)


def test_rewording(default):
    result, parts = aligned(default, FOOTBALL_AGAIN + FOOTBALL + BAKING, FOOTBALL_REWORDED)
    assert [(a[:3], b[:3]) for a, b in parts] == [("昨晚的", "在昨天"), ("上半场", "上半时"), ("下半场", "易边之")]
    assert all(match["score"] < 0.8 for match in result["alignment"])


@pytest.mark.parametrize("excerpt", [BAKING[40:95], "再筛入低筋面粉"], ids=["across sentences", "a phrase"])
def test_a_short_text_within_a_long_one(default, excerpt):
    result, parts = aligned(default, excerpt, FOOTBALL + BAKING + FOOTBALL_AGAIN)
    assert result["coverage"] == 1
    assert "".join(b for _, b in parts) == excerpt


def test_the_one_changed_sentence_is_the_one_match_under_1(default):
    result, parts = aligned(default, contract(1250), contract(9250))
    changed = [pair for pair, match in zip(parts, result["alignment"], strict=True) if match["score"] < 1]
    assert changed == [(contract(1250).split("\n")[24], contract(9250).split("\n")[24])]
    assert len(parts) == 40
    assert result["score"] < 1


def test_an_added_sentence_is_not_passed_off_as_its_look_alike(default):
    clauses = contract(1250).split("\n")
    result, parts = aligned(default, "\n".join(clauses), "\n".join(clauses[:20] + clauses[21:]))
    assert [a for a, _ in parts] == clauses[:20] + clauses[21:]
    assert result["pair_coverage"] == 1


@pytest.mark.parametrize("other", [BAKING, FOOTBALL_AGAIN], ids=["another subject", "the same subject"])
def test_unrelated_texts_have_no_match(default, other):
    assert default("你好。" + FOOTBALL + "谢谢。", other + "你好。", explain=True)["alignment"] == []


def test_repeated_sentences_pair_up_in_order(make_checkpoint):
    text = "我的订单还没有发货请问什么时候可以发货。好。" * 2000
    result, _ = aligned(zhsim.load(make_checkpoint("hierbert")), text, text)
    assert [(m["start"], m["score"]) for m in result["alignment"]] == [
        (m["pair_start"], 1) for m in result["alignment"]
    ]
    assert result["coverage"] == 1


def test_the_work_on_repeated_sentences_is_linear(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("hierbert"), cache_bytes=0)

    def operations(copies):
        with FlopCounterMode(display=False) as counter:
            assert pipe(FOOTBALL * copies, FOOTBALL * copies, explain=True)["coverage"] == 1
        return counter.get_total_flops()

    assert operations(600) < 10 * operations(60)
