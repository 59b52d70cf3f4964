"""The promises about scores, under default settings. Those about files are in test_saving.py."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoModel, pipeline

import zhsim
from helpers import assert_same_results, model_scores, record_backbone_batches, scores
from samples import LABELS, PAIRS, random_pairs

MANY = PAIRS + random_pairs(40)


def test_swapping_the_texts_leaves_the_score_unchanged(any_pipe):
    assert scores(any_pipe([pair[::-1] for pair in MANY])) == pytest.approx(scores(any_pipe(MANY)), abs=1e-5)


@pytest.mark.parametrize(
    "pair",
    [
        ("怎么退货", "怎么退货"),
        ("WIFI密碼？", "ｗｉｆｉ密码?"),
        ("\ufeff退货\r\n退款 ", "退货\n退款"),
        ("é", "e\u0301"),
    ],
)
def test_texts_equal_after_normalisation_score_1(pipe, pair):
    assert pipe(*pair) == {"score": 1.0, "label": "similar"}


def test_equality_is_judged_on_text_and_not_on_token_ids(make_checkpoint):
    pipe, pair = zhsim.load(make_checkpoint("eramm")), ("a,b", "a, b")
    assert pipe.tokenizer(pair[0]) == pipe.tokenizer(pair[1])
    assert pipe(*pair)["score"] == pytest.approx(model_scores(pipe.model, pipe.tokenizer, [pair])[0], abs=1e-6)
    assert pipe(*pair)["score"] < 0.99


def test_the_pipeline_agrees_with_the_bare_model(any_pipe):
    assert scores(any_pipe(MANY)) == pytest.approx(model_scores(any_pipe.model, any_pipe.tokenizer, MANY), abs=1e-5)


def test_a_score_does_not_depend_on_batching_order_or_threads(any_pipe):
    alone = pytest.approx([any_pipe(pair)["score"] for pair in MANY], abs=1e-4)
    for options in ({}, {"batch_size": 3}, {"max_batch_tokens": 1}, {"max_batch_tokens": 100_000}):
        assert scores(any_pipe(MANY, **options)) == alone
    assert scores(any_pipe(MANY[::-1]))[::-1] == alone
    with ThreadPoolExecutor(8) as pool:
        assert scores(pool.map(any_pipe, MANY)) == alone
    threads = torch.get_num_threads()
    torch.set_num_threads(2 if threads == 1 else 1)
    try:
        assert scores(any_pipe(MANY)) == alone
    finally:
        torch.set_num_threads(threads)


def test_a_model_left_in_training_mode_scores_without_dropout(pipe):
    expected = pipe(PAIRS)
    pipe.model.train()
    assert pipe(PAIRS) == expected


def test_nothing_is_cut_unless_asked(any_pipe):
    opening = "".join(f"本院认为{n}。" for n in range(100))
    pairs = [(opening + verdict, "原告胜诉") for verdict in ("原告胜诉。", "原告败诉。")]
    assert len(any_pipe.tokenizer(pairs[0][0])["input_ids"]) > 512
    won, lost = scores(any_pipe(pairs))
    assert abs(won - lost) > 1e-6
    won, lost = scores(any_pipe(pairs, max_length=512))
    assert won == pytest.approx(lost, abs=2e-7)


def test_case_width_and_script_do_not_matter_in_training_or_after_a_reload(any_pipe, tmp_path):
    spellings = ["wifi密码是123吗?dr. li问.", "WIFI密碼是123嗎?Dr. Li問.", "ＷＩＦＩ密碼是１２３嗎？ＤＲ．　Ｌｉ問．"]
    expected = any_pipe(spellings[0], "忘记密码")
    any_pipe.save_pretrained(tmp_path)
    for pipe in (any_pipe, zhsim.load(tmp_path)):
        for spelling in spellings:
            assert pipe.tokenizer(spelling, "忘记密码") == any_pipe.tokenizer(spellings[0], "忘记密码")
            assert_same_results([pipe(spelling, "忘记密码")], [expected])


@pytest.mark.parametrize("pair", [("开通VIP", "开通ETC"), ("鳜鱼", "鲅鱼"), ("😀", "😡"), ("10²", "102")], ids=str)
def test_different_words_stay_different(any_pipe, pair):
    first, second = scores(any_pipe([(text, "怎么开通") for text in pair]))
    assert abs(first - second) > 1e-6
    assert any_pipe(*pair)["score"] < 1 - 1e-6


def test_special_tokens_in_a_text_stay_text(any_pipe):
    tokenizer = any_pipe.tokenizer
    for token in [*tokenizer.all_special_tokens, "[CHAR7]"]:
        ids = tokenizer(f"退{token}货")["input_ids"]
        assert not set(ids[1:-1]) & {*tokenizer.all_special_ids, tokenizer.convert_tokens_to_ids(token)}
        assert any_pipe(f"退{token}货", "退货")["score"] < 1


def test_the_threshold_is_fitted_stored_and_applied(pipe, tmp_path):
    values = scores(pipe(MANY))
    cut = sorted(values)[10]
    labels = [int(value >= cut) for value in values]
    threshold = pipe.fit_threshold(MANY, labels)
    assert sorted(values)[9] < threshold < cut
    pipe.save_pretrained(tmp_path)
    reloaded = zhsim.load(tmp_path)
    assert reloaded.model.config.threshold == threshold
    assert [int(result["label"] == "similar") for result in reloaded(MANY)] == labels


def test_an_untrained_eramm_does_not_score_until_a_backward_pass(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("eramm", scoring=False))
    inputs = pipe.tokenizer(PAIRS, padding=True, return_tensors="pt")
    loss = pipe.model.train()(**inputs, labels=torch.tensor(LABELS)).loss
    for pairs in (PAIRS[0], ("退货", "退货"), iter(PAIRS)):
        with pytest.raises(ValueError, match=r"never been trained.*Trainer"):
            pipe(pairs)
    loss.backward()
    assert 0 < pipe(PAIRS[0])["score"] < 1


def test_an_eramm_that_loads_with_new_head_weights_does_not_score(make_checkpoint):
    assert AutoModel.from_pretrained(make_checkpoint("eramm")).config.head_trained
    assert not AutoModel.from_pretrained(make_checkpoint("eramm"), share_gate=False).config.head_trained


@pytest.mark.parametrize(
    "load",
    [
        zhsim.load,
        lambda folder: pipeline("text-similarity", model=str(folder)),
        zhsim.ErammForSequencePairClassification.from_pretrained,
        zhsim.HierBertForLongTextSimilarity.from_pretrained,
    ],
)
def test_a_bare_backbone_is_refused(backbones, load):
    with pytest.raises(ValueError, match=r"bare 'bert' model.*zhsim init eramm.*train"):
        load(backbones["bert"])


@pytest.mark.parametrize(
    "bad", [None, float("nan"), "", " \n\u3000", "\u200b\x00", 7, b"ab", ["a"], "a\ud800"], ids=ascii
)
def test_a_bad_input_is_an_error_that_names_the_row_and_side(pipe, bad):
    for side, pair in {"text": (bad, "好"), "text_pair": ("好", bad)}.items():
        with pytest.raises(ValueError, match=f"^Row 0, {side}: "):
            pipe(*pair)
        for read in (pipe, lambda rows: list(pipe(iter(rows))), pipe.tokenizer):
            with pytest.raises(ValueError, match=f"^Row 2, {side}: "):
                read([*PAIRS[:2], pair])


def test_odd_texts_get_finite_scores(any_pipe):
    texts = ["😀", "。", "\u0301", "\ufffd", "\ue000", "a" * 300, "\U0010ffff", "👨‍👩‍👧", "NaN", "null"]
    assert all(math.isfinite(s) and 0 <= s <= 1 for s in scores(any_pipe([(a, b) for a in texts for b in texts])))


def test_broken_weights_give_an_error_and_no_score(pipe):
    pipe.model.get_input_embeddings().weight.data.fill_(math.nan)
    with pytest.raises(ValueError, match="not finite"):
        pipe(PAIRS)


@pytest.mark.parametrize(
    ("name", "longest", "message"),
    [
        ("eramm", "好" * 8192, r"8,192 tokens.*HierBert"),
        ("hierbert", ("好" * 99 + "。") * 10_000, r"1,000,000 characters.*parts"),
    ],
    ids=["eramm", "hierbert"],
)
def test_a_text_past_the_limit_is_refused_before_any_work(make_checkpoint, name, longest, message):
    pipe = zhsim.load(make_checkpoint(name))
    batches = record_backbone_batches(pipe.model)
    for text in (longest + "退", longest * 5, "退" * 3_000_000):
        with pytest.raises(ValueError, match=f"Row 8, text_pair: .*{message}"):
            pipe([*PAIRS, ("退货", text)])
        with pytest.raises(ValueError, match=message):
            pipe.tokenizer(text)
    assert batches == []
    assert pipe("退货", longest + "退", truncation=True) == pipe("退货", longest)


def test_batches_keep_to_the_budget(pipe):
    batches = record_backbone_batches(pipe.model)
    pipe(random_pairs(20, longest=600), max_batch_tokens=128)
    assert 64 < max(mask.numel() for mask in batches) <= 128
