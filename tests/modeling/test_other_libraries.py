"""Checkpoints in the text-classification pipeline and in sentence-transformers."""

import json

import pandas
import pytest
import torch
from datasets import Dataset
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import Trainer, TrainingArguments

import zhsim
from helpers import assert_same_results, run_without_zhsim, scores
from samples import BAKING, FOOTBALL, PAIRS, TEXTS, learnable_pairs

LONG_PAIRS = [*PAIRS, (FOOTBALL * 4 + BAKING, FOOTBALL * 4)]


def test_they_give_the_models_own_scores_without_zhsim(make_checkpoint, tmp_path):
    eramm = make_checkpoint("eramm", calibration_scale=2, calibration_bends=[[-1.0, 0.5]])
    hierbert = make_checkpoint("hierbert")
    code = f"""
import json
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import pipeline
(eramm, hierbert), pairs = sys.argv[1:], {LONG_PAIRS!r}
classify = pipeline("text-classification", model=eramm, trust_remote_code=True, top_k=None)
results = classify([{{"text": a, "text_pair": b}} for a, b in pairs], batch_size=4)
classified = [next(r["score"] for r in result if r["label"] == "similar") for result in results]
crossed = CrossEncoder(eramm, num_labels=2, trust_remote_code=True).predict(pairs, apply_softmax=True)[:, 1]
encoder = SentenceTransformer(hierbert, trust_remote_code=True)
cosines = encoder.similarity_pairwise(*(encoder.encode(list(texts)) for texts in zip(*pairs)))
print(json.dumps([classified, crossed.tolist(), cosines.tolist()]))
"""
    done = run_without_zhsim(code, eramm, hierbert, home=tmp_path)
    firsts, seconds = map(zhsim.load(hierbert).embed, zip(*LONG_PAIRS, strict=True))
    expected = [scores(zhsim.load(eramm)(LONG_PAIRS))] * 2 + [(firsts * seconds).sum(1).tolist()]
    assert json.loads(done.stdout) == [pytest.approx(values, abs=1e-5) for values in expected]


def test_cross_encoder_ranks_by_the_models_score(make_checkpoint):
    folder = make_checkpoint("eramm", calibration_scale=2, calibration_bends=[[-1.0, 0.5]])
    expected = scores(zhsim.load(folder)([("退货", text) for text in TEXTS]))
    ranked = CrossEncoder(str(folder)).rank("退货", TEXTS)
    assert [hit["score"] for hit in ranked] == pytest.approx(sorted(expected, reverse=True), abs=1e-5)
    assert [expected[hit["corpus_id"]] for hit in ranked] == sorted(expected, reverse=True)


def test_a_data_frame_is_its_rows(pipe):
    expected = pipe(PAIRS)
    frame = pandas.DataFrame(PAIRS, columns=["q1", "q2"], index=range(len(PAIRS), 0, -1)).assign(label=1)
    assert pipe(frame) == pipe(frame.rename(columns={"q1": "text", "q2": "text_pair"}).assign(note="无")) == expected
    with pytest.raises(ValueError, match="two columns of text, and there are 3"):
        pipe(frame.assign(note="无"))


def test_load_takes_the_arguments_of_from_pretrained(checkpoint, tmp_path):
    options = {"subfolder": checkpoint.name, "cache_dir": tmp_path, "trust_remote_code": True}
    assert_same_results(zhsim.load(checkpoint.parent, **options)(PAIRS), zhsim.load(checkpoint)(PAIRS))


def test_a_stock_trainer_gets_metrics_and_a_threshold(pipe, tmp_path):
    rows = learnable_pairs(40)
    dev = Dataset.from_list([pipe.tokenizer(a, b) | {"label": label} for a, b, label in rows])
    arguments = TrainingArguments(tmp_path, train_sampling_strategy="group_by_length", dataloader_pin_memory=False)
    options = {"eval_dataset": dev, "processing_class": pipe.tokenizer, "compute_metrics": zhsim.compute_metrics}
    trainer = Trainer(pipe.model, arguments, **options)
    metrics, threshold = trainer.evaluate(), zhsim.fit_threshold(trainer)
    trainer.save_model()
    expected = zhsim.evaluate(rows, tmp_path)
    assert (metrics["eval_auc"], metrics["eval_accuracy"]) == pytest.approx((expected["auc"], expected["accuracy"]))
    assert threshold == pytest.approx(pipe.fit_threshold([row[:2] for row in rows], dev["label"]), abs=1e-5)


def test_sentence_transformer_knows_the_size_cuts_nothing_and_saves(make_checkpoint, tmp_path):
    folder = make_checkpoint("hierbert", sentence_pooling=["mean", "max"])
    encoder = SentenceTransformer(str(folder))
    assert encoder.get_embedding_dimension() == 64 + 640
    with pytest.raises(ValueError, match="over this model's limit"):
        encoder.encode("退" * 1_000_001)
    encoder.save(str(tmp_path), create_model_card=False)
    vector = SentenceTransformer(str(tmp_path)).encode(FOOTBALL, convert_to_tensor=True)
    torch.testing.assert_close(vector, zhsim.load(tmp_path).embed(FOOTBALL))
    torch.testing.assert_close(vector, zhsim.load(folder).embed(FOOTBALL))
