"""Each way of doing less work gives the results of the plain way."""

import copy
import itertools
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

import zhsim
from helpers import record_backbone_batches, scores
from samples import HAN, LABELS, PAIRS, contract, random_pairs
from zhsim.modeling import fast_backbone, fast_head, layers
from zhsim.modeling.batching import length_mask, pad_with_mask, unpad
from zhsim.modeling.layers import BiLstm, ComparisonLstm, attend, compare_states
from zhsim.pipelines.inputs import _WINDOW_ROWS
from zhsim.training.batches import StepSampler
from zhsim.training.examples import Example, Text


@pytest.fixture
def caching(checkpoint):
    return zhsim.load(checkpoint)


def test_the_unpadded_backbone_gives_the_loss_and_gradients_of_the_stock_one(any_pipe):
    model, tokens = any_pipe.model, []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, __: tokens.append(ids[0].numel()))
    inputs = any_pipe.tokenizer(PAIRS, padding=True, return_tensors="pt")

    def run():
        tokens.clear()
        loss = model(**inputs, labels=torch.tensor(LABELS)).loss
        return sum(tokens), (loss, torch.autograd.grad(loss, list(model.parameters())))

    unpadded_tokens, unpadded = run()
    model.backbone.set_attn_implementation("eager")
    stock_tokens, stock = run()
    torch.testing.assert_close(unpadded, stock, atol=2e-5, rtol=1e-3)
    assert unpadded_tokens <= inputs["attention_mask"].sum() < stock_tokens


def test_recomputed_attention_holds_less_and_gives_the_same_gradients(make_checkpoint, monkeypatch):
    pipe = zhsim.load(make_checkpoint("eramm"))
    model, inputs = pipe.model.train(), pipe.tokenizer(PAIRS, padding=True, return_tensors="pt")

    def run(limit):
        monkeypatch.setattr(fast_backbone, "_MAX_HELD_PRODUCTS", limit)
        torch.manual_seed(0)
        held = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: held.append(x.numel()) or x, lambda x: x):
            loss = model(**inputs, labels=torch.tensor(LABELS)).loss
        return sum(held), torch.autograd.grad(loss, list(model.parameters()))

    (less, gradients), (more, expected) = run(0), run(10**9)
    torch.testing.assert_close(gradients, expected)
    assert less < more


def test_other_backbones_get_batches_of_like_lengths(pipe):
    pipe.model.backbone.set_attn_implementation("eager")
    batches = record_backbone_batches(pipe.model)
    pipe(random_pairs(500, longest=30))
    assert len(batches) < 30
    assert sum(mask.sum() for mask in batches) > 0.93 * sum(mask.numel() for mask in batches)


def test_onednn_gives_the_plain_scores(pipe, monkeypatch):
    expected = scores(pipe(PAIRS))
    monkeypatch.setattr(fast_backbone, "_IS_FASTER", torch.backends.mkldnn.is_available())
    monkeypatch.setattr(fast_backbone, "_MIN_WEIGHTS", 1)
    with torch.profiler.profile() as profile:
        assert scores(pipe(PAIRS)) == pytest.approx(expected, abs=1e-5)
    assert any(event.key == "aten::mkldnn_linear" for event in profile.key_averages()) == fast_backbone._IS_FASTER


def test_the_mirrored_lstm_is_the_packed_one():
    torch.manual_seed(0)
    lstm, states, lengths = BiLstm(6, 4), torch.randn(3, 5, 6), [2, 5, 1]
    mask = length_mask(lengths, states.device)
    packed = torch.nn.LSTM.forward(lstm, pack_padded_sequence(states, lengths, batch_first=True, enforce_sorted=False))
    torch.testing.assert_close(lstm(states, mask)[mask], pad_packed_sequence(packed[0], batch_first=True)[0][mask])


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_padding_is_torchs_and_can_be_undone(lengths):
    rows = torch.arange(1.0, 2 * sum(lengths) + 1).view(-1, 2).split(lengths)
    padded, mask = pad_with_mask(rows)
    assert padded.equal(pad_sequence(list(rows), batch_first=True))
    torch.testing.assert_close(unpad(padded, mask), rows)


def test_the_folded_lstm_has_the_outputs_and_gradients_of_the_plain_one(monkeypatch):
    monkeypatch.setattr(layers, "_MIN_FOLDED_TOKENS", 0)
    torch.manual_seed(0)
    plain, folded, states = BiLstm(12, 4), ComparisonLstm(12, 4), torch.randn(2, 3, 5, 3, requires_grad=True)
    folded.load_state_dict(plain.state_dict())
    outputs = [lstm(compare_states(*states), length_mask([2, 5, 1], states.device)) for lstm in (plain, folded)]
    gradients = [
        torch.autograd.grad(output.sin().sum(), [states, *lstm.parameters()])
        for output, lstm in zip(outputs, (plain, folded), strict=True)
    ]
    torch.testing.assert_close((outputs[1], gradients[1]), (outputs[0], gradients[0]))


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}], ids=str)
def test_projecting_each_text_once_gives_the_plain_scores(make_checkpoint, settings, monkeypatch):
    pipe, calls = zhsim.load(make_checkpoint("eramm", **settings), cache_bytes=0), []
    pairs = list(itertools.permutations([text for pair in random_pairs(5, longest=40) for text in pair], 2))
    pipe.model.head.lstm.register_forward_hook(lambda *_: calls.append(1))
    expected, plain_calls = scores(pipe(pairs)), len(calls)
    monkeypatch.setattr(fast_head, "_MIN_WIDTH", 1)
    assert scores(pipe(pairs)) == pytest.approx(expected, abs=1e-5)
    assert len(calls) - plain_calls < plain_calls


def test_training_attention_in_bf16_is_the_plain_one():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 4, 6, 8)
    mask = length_mask([6, 2], query.device)
    by_hand = attend(query.bfloat16(), key.bfloat16(), value.bfloat16(), mask, dropout=1e-12)
    torch.testing.assert_close(by_hand.float(), attend(query, key, value, mask), atol=0.03, rtol=0)


def test_eramm_under_autocast_has_nearly_the_gradients_of_fp32(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("eramm", head_dropout=0.0))
    model, inputs = pipe.model, pipe.tokenizer(PAIRS, padding=True, return_tensors="pt")
    model.head.train()

    def gradient(is_bf16):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_bf16):
            loss = model(**inputs, labels=torch.tensor(LABELS)).loss
        return torch.autograd.grad(loss, model.head.lstm.weight_ih_l0)[0].flatten()

    assert torch.cosine_similarity(gradient(True), gradient(False), 0) > 0.98


def test_a_repeated_text_is_encoded_once_across_windows_and_calls(caching):
    texts = [character * 3 for character in HAN[:60]]
    pairs = list(itertools.permutations(texts, 2))
    batches = record_backbone_batches(caching.model)
    results = scores(caching(iter(pairs)))
    assert len(results) == len(pairs) > _WINDOW_ROWS
    assert results[::500] == pytest.approx([caching(pair)["score"] for pair in pairs[::500]], abs=1e-5)
    assert sum(len(mask) for mask in batches) == len(texts)


def test_an_edited_document_costs_only_its_new_sentence(make_checkpoint):
    checkpoint = make_checkpoint("hierbert")
    pipe = zhsim.load(checkpoint)
    pipe(contract(1250), "退货")
    batches = record_backbone_batches(pipe.model)
    score = pipe(contract(9999), "退货")["score"]
    assert sum(map(len, batches)) == 1
    assert score == pytest.approx(zhsim.load(checkpoint)(contract(9999), "退货")["score"], abs=1e-5)


def test_the_cache_is_bounded_and_eviction_changes_no_score(caching, pipe):
    pairs = random_pairs(30) * 2
    assert scores(caching(pairs, max_batch_tokens=8, cache_bytes=20_000)) == pytest.approx(
        scores(pipe(pairs)), abs=1e-5
    )
    held = caching._cache._encodings.values()
    assert 0 < sum(encoding.untyped_storage().nbytes() for encoding in held) <= 20_000


def take_a_step(pipe):
    optimizer = torch.optim.AdamW(pipe.model.parameters(), 1e-2, fused=True)
    pipe.model(**pipe.tokenizer(PAIRS, padding=True, return_tensors="pt"), labels=torch.tensor(LABELS)).loss.backward()
    optimizer.step()


@torch.no_grad()
def edit_one_embedding(pipe):
    pipe.model.get_input_embeddings().weight[pipe.tokenizer.convert_tokens_to_ids("退")] *= -1


def through_data(name, edit):
    return lambda pipe: edit(pipe.model.backbone.get_parameter(name).data, pipe.tokenizer.convert_tokens_to_ids("退"))


WORDS, LINEAR = "embeddings.word_embeddings.weight", "encoder.layer.1.output.dense.weight"
CHANGES = {
    "one embedding value through data": through_data(WORDS, lambda weight, row: weight[row, 6].add_(0.5)),
    "one value through NumPy": through_data(LINEAR, lambda weight, _: weight.numpy().put(77, 0.9)),
    "two columns swapped": through_data(LINEAR, lambda weight, _: weight[:, 40:42].copy_(weight[:, 40:42].flip(1))),
    "a step": take_a_step,
    "one row": edit_one_embedding,
    "through data": lambda pipe: pipe.model.get_input_embeddings().weight.data.neg_(),
    "a layer less": lambda pipe: pipe.model.backbone.encoder.layer.pop(1),
    "precision": lambda pipe: pipe.model.bfloat16(),
    "the tokenizer": lambda pipe: setattr(pipe.tokenizer, "segment_tokens", 4),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_cache_is_never_stale(caching, change):
    before = scores(caching(PAIRS))
    change(caching)
    fresh = type(caching)(caching.model, caching.tokenizer)
    assert scores(caching(PAIRS)) == scores(fresh(PAIRS)) != before


def test_a_call_too_small_to_repay_reading_the_weights_leaves_the_cache_alone(caching, monkeypatch):
    expected, batches = scores(caching(PAIRS)), record_backbone_batches(caching.model)
    weights = sum(weight.numel() for name, weight in caching.model.named_parameters() if "word_emb" not in name)
    monkeypatch.setattr("zhsim.modeling.model_state._WEIGHTS_PER_CHARACTER", weights // 40)
    assert caching(PAIRS[0])["score"] == pytest.approx(expected[0], abs=1e-5) and len(batches) == 1
    assert scores(caching(PAIRS)) == expected and len(batches) == 1


def test_the_cache_follows_options_settings_autocast_and_adapters(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("hierbert"))
    seen = [scores(pipe(PAIRS)), scores(pipe(PAIRS, max_length=4))]
    with torch.autocast("cpu", torch.bfloat16):
        seen.append(scores(pipe(PAIRS)))
    assert scores(pipe(PAIRS)) == seen[0]
    pipe.model.config.use_document_encoder = False
    seen.append(scores(pipe(PAIRS)))
    pipe.model.backbone = get_peft_model(
        pipe.model.backbone, LoraConfig(target_modules=["value"], init_lora_weights=False)
    ).eval()
    seen.append(scores(pipe(PAIRS)))
    with pipe.model.backbone.disable_adapter():
        assert scores(pipe(PAIRS)) == pytest.approx(seen[-2], abs=1e-6)
    assert len(set(map(tuple, seen))) == len(seen)


def test_a_pipeline_with_a_full_cache_can_be_copied(caching):
    expected = scores(caching(PAIRS))
    assert scores(copy.deepcopy(caching)(PAIRS)) == pytest.approx(expected, abs=1e-6)


def steps(edges, shares_texts):
    examples = [Example(Text(a, 1, [(a,)]), Text(b, 1, [(b,)]), 1) for a, b in edges]
    slots = list(StepSampler(examples, 32, 1, "group_by_length", False, 0, lambda: 0, shares_texts))
    return [[index for index, weight in slots[start : start + 32] if weight] for start in range(0, len(slots), 32)]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=80))
def test_an_epoch_has_each_pair_once(edges):
    assert sorted(itertools.chain(*steps(edges, shares_texts=True))) == list(range(len(edges)))


def test_texts_recur_within_a_step():
    generator = random.Random(0)
    edges = [tuple(10 * group + n for n in generator.sample(range(10), 2)) for group in range(100) for _ in range(30)]
    apart, together = (
        sum(len({text for index in step for text in edges[index]}) for step in steps(edges, shares))
        for shares in (False, True)
    )
    assert together < apart / 2
