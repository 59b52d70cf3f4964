"""Checkpoints in the text-classification pipeline and in sentence-transformers."""

import json

import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

import zhsim
from helpers import run_without_zhsim, scores
from samples import BAKING, FOOTBALL, PAIRS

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
print(json.dumps([classified, crossed.tolist(), cosines.clamp(0, 1).tolist()]))
"""
    done = run_without_zhsim(code, eramm, hierbert, home=tmp_path)
    expected = [pytest.approx(scores(zhsim.load(model)(LONG_PAIRS)), abs=1e-5) for model in (eramm, eramm, hierbert)]
    assert json.loads(done.stdout) == expected


def test_cross_encoder_must_be_told_of_two_labels(make_checkpoint):
    with pytest.raises(ValueError, match="num_labels must be 2"):
        CrossEncoder(str(make_checkpoint("eramm")))


def test_sentence_transformer_knows_the_size_cuts_nothing_and_saves(make_checkpoint, tmp_path):
    folder = make_checkpoint("hierbert", sentence_pooling=["mean", "max"])
    encoder = SentenceTransformer(str(folder))
    assert encoder.get_embedding_dimension() == 64
    with pytest.raises(ValueError, match="over this model's limit"):
        encoder.encode("退" * 1_000_001)
    encoder.save(str(tmp_path), create_model_card=False)
    vector = SentenceTransformer(str(tmp_path)).encode(FOOTBALL, convert_to_tensor=True)
    torch.testing.assert_close(vector, zhsim.load(tmp_path).embed(FOOTBALL))
    torch.testing.assert_close(vector, zhsim.load(folder).embed(FOOTBALL))
