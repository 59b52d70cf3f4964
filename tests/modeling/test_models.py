import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, BertConfig

import zhsim
from conftest import TINY
from helpers import assert_same_results, dense_part, model_scores, run_python, scores
from samples import LABELS, PAIRS, TEXTS


def batch(pipe, labels=LABELS):
    return {**pipe.tokenizer(PAIRS, padding=True, return_tensors="pt"), "labels": torch.tensor(labels)}


def trained_parts(model):
    return {name.split(".")[0] for name, weight in model.named_parameters() if weight.grad is not None}


def test_every_weight_gets_a_gradient(any_pipe):
    any_pipe.model.train()(**batch(any_pipe)).loss.backward()
    assert [name for name, weight in any_pipe.model.named_parameters() if weight.grad is None] == []


def test_gradient_checkpointing_leaves_the_gradients_unchanged(pipe):
    def gradients():
        torch.manual_seed(0)
        return torch.autograd.grad(pipe.model.train()(**batch(pipe)).loss, list(pipe.model.parameters()))

    plain = gradients()
    pipe.model.activation_checkpointing_enable()
    assert pipe.model.backbone.is_activation_checkpointing
    torch.testing.assert_close(gradients(), plain)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64], ids=str)
def test_other_dtypes_agree_with_fp32(make_checkpoint, architecture, backbone, dtype):
    checkpoint = make_checkpoint(architecture, backbone)
    expected = pytest.approx(scores(zhsim.load(checkpoint)(PAIRS)), abs=0.03)
    loaded, cast = zhsim.load(checkpoint, dtype=dtype), zhsim.load(checkpoint)
    cast.model.to(dtype)
    for pipe in (loaded, cast):
        assert pipe.model.backbone.dtype == dtype
        assert scores(pipe(PAIRS)) == expected
        assert pipe.model(**batch(pipe)).loss.isfinite()


def test_bf16_trains_on_a_cpu_without_bf16_instructions(make_checkpoint):
    code = """
import sys, torch, zhsim
for folder in sys.argv[1:]:
    pipe = zhsim.load(folder)
    inputs = pipe.tokenizer(["退货", "密码。你好"], ["退款", "发票"], padding=True, return_tensors="pt")
    with torch.autocast("cpu", torch.bfloat16):
        loss = pipe.model.train()(**inputs, labels=torch.tensor([1, 0])).loss
    loss.backward()
    print(bool(loss.isfinite() and pipe.model.to(torch.bfloat16)(**inputs).logits.isfinite().all()))
"""
    done = run_python(code, make_checkpoint("eramm"), make_checkpoint("hierbert"), ONEDNN_MAX_CPU_ISA="AVX2")
    assert done.stdout.split() == ["True", "True"]


def test_the_padding_side_does_not_matter(any_pipe):
    left = model_scores(any_pipe.model, any_pipe.tokenizer, PAIRS, padding_side="left")
    assert left == model_scores(any_pipe.model, any_pipe.tokenizer, PAIRS)


def test_attn_implementation_reaches_the_backbone(checkpoint):
    model = AutoModel.from_pretrained(checkpoint, attn_implementation="eager")
    assert model.backbone.config._attn_implementation == "eager"


@pytest.mark.parametrize("bad", [5, -1, float("nan")])
def test_a_label_outside_0_to_1_is_refused(pipe, bad):
    with pytest.raises(ValueError, match="between 0"):
        pipe.model(**batch(pipe, [bad, *LABELS[1:]]))


def test_float_labels_give_the_loss_of_integer_ones(pipe):
    assert pipe.model(**batch(pipe, list(map(float, LABELS)))).loss == pipe.model(**batch(pipe)).loss


def test_rows_that_lose_their_sides_are_refused(pipe):
    with pytest.raises(ValueError, match="token_type_ids is missing"):
        pipe.model(batch(pipe)["input_ids"])
    with pytest.raises(ValueError, match="Row 1 of the batch lacks a text"):
        pipe.model(**pipe.tokenizer([PAIRS[0], "退货"], padding=True, return_tensors="pt"))


def test_eramm_refuses_single_texts(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("eramm"))
    with pytest.raises(ValueError, match="scores pairs"):
        pipe.model(**pipe.tokenizer("退货", return_tensors="pt"))
    with pytest.raises(ValueError, match="HierBert"):
        pipe.embed("退货")


def test_eramm_calibration_moves_the_logits_and_the_pipeline_but_not_the_loss(make_checkpoint):
    raw = zhsim.load(make_checkpoint("eramm"))
    calibrated = zhsim.load(make_checkpoint("eramm", calibration_scale=2, calibration_bias=-1))
    before, after = raw.model(**batch(raw)), calibrated.model(**batch(raw))
    expected = torch.sigmoid(2 * (before.logits[:, 1] - before.logits[:, 0]) - 1)
    torch.testing.assert_close(after.logits.softmax(-1)[:, 1], expected)
    assert scores(calibrated(PAIRS)) == pytest.approx(expected.tolist(), abs=1e-5)
    assert after.loss == before.loss


def test_a_new_eramm_reads_only_the_difference_at_first(make_checkpoint):
    lstm = AutoModel.from_pretrained(make_checkpoint("eramm", scoring=False)).head.lstm
    for weight in (lstm.weight_ih_l0, lstm.weight_ih_l0_reverse):
        assert [bool(feature.any()) for feature in weight.chunk(4, dim=1)] == [False, False, True, False]


def test_eramm_loads_as_a_sequence_classifier(make_checkpoint):
    model = AutoModelForSequenceClassification.from_pretrained(make_checkpoint("eramm"), num_labels=2)
    assert model.config.id2label == {0: "different", 1: "similar"}
    with pytest.raises(ValueError, match="num_labels must be 2"):
        AutoModelForSequenceClassification.from_pretrained(make_checkpoint("eramm"), num_labels=3)


def test_hierbert_embeds_single_texts(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("hierbert"))
    vectors = pipe.embed(TEXTS)
    torch.testing.assert_close(
        pipe.model(**pipe.tokenizer(TEXTS, padding=True, return_tensors="pt")).embeddings, vectors
    )
    torch.testing.assert_close(pipe.embed(TEXTS[0]), vectors[0])
    first, second = dense_part(pipe, TEXTS[:2])
    assert float(first @ second) == pytest.approx(pipe(*TEXTS[:2])["score"], abs=1e-5)
    assert pipe.embed([]).shape == (0, 32 + 640)


def test_a_new_hierbert_has_identity_document_layers(make_checkpoint):
    converted = AutoModel.from_pretrained(make_checkpoint("hierbert", scoring=False))
    built = zhsim.HierBertForLongTextSimilarity(zhsim.HierBertConfig(text_config=BertConfig(vocab_size=9, **TINY)))
    states, mask = torch.randn(2, 5, 32), torch.ones(2, 5, dtype=torch.bool)
    for model in (converted, built):
        assert torch.equal(model.document_encoder(states, mask), states)


DOCUMENT_PARTS = {"document_encoder", "term_projection"}


@pytest.mark.parametrize(
    ("stage", "parts"),
    [("sentence", {"backbone"}), ("document", DOCUMENT_PARTS), ("both", {"backbone", *DOCUMENT_PARTS})],
)
def test_each_hierbert_stage_trains_its_own_part_and_saves_as_it_scores(make_checkpoint, stage, parts, tmp_path):
    pipe = zhsim.load(make_checkpoint("hierbert"))
    pipe.model.set_training_stage("sentence")
    pipe.model.set_training_stage(stage)
    pipe.model(**batch(pipe)).loss.backward()
    assert trained_parts(pipe.model) == parts
    pipe.save_pretrained(tmp_path)
    assert_same_results(zhsim.load(tmp_path)(PAIRS), pipe(PAIRS))


def test_added_tokens_survive_a_save(checkpoint, tmp_path):
    model, tokenizer = AutoModel.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint)
    tokenizer.add_tokens(["花呗"])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.save_pretrained(tmp_path)
    assert not (tmp_path / "tokenizer.json").exists()
    tokenizer.save_pretrained(tmp_path)
    pipe, pairs = zhsim.load(tmp_path), [("花呗鳜", "退货")]
    assert pipe.tokenizer.encode("花呗", add_special_tokens=False) == [len(tokenizer) - 1]
    assert scores(pipe(pairs)) == pytest.approx(model_scores(model, tokenizer, pairs), abs=1e-6)
