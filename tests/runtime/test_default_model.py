"""The real default model. The first run downloads its backbone."""

import json
import sys

import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import pipeline

from helpers import assert_same_results, dense_part, run
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, PAIRS
from zhsim.convert.architectures import find_recipe


@pytest.mark.parametrize(
    ("text", "text_pair", "label"),
    [
        ("怎么退货", "如何申请退货", "similar"),
        ("忘记密码了怎么办", "密码忘了怎么找回", "similar"),
        ("怎么退货", "今天天气怎么样", "different"),
        ("怎么修改密码", "怎么修改收货地址", "different"),
        ("如何开通VIP", "如何开通ETC", "different"),
        (FOOTBALL, FOOTBALL_AGAIN, "similar"),
        ("主队三比一获胜，升至联赛第二", FOOTBALL, "similar"),
        (FOOTBALL, BAKING, "different"),
    ],
    ids=lambda value: value[:8],
)
def test_the_labels_suit_questions_and_articles(default, text, text_pair, label):
    assert default(text, text_pair)["label"] == label


def test_a_short_question_gets_the_backbones_own_vector(default):
    sentences = ["怎么退货", "今天天气真好。出去玩吗？", "how do i return this?"]
    peer = SentenceTransformer(find_recipe("hierbert", None)[1].backbone, device="cpu")
    expected = peer.encode(sentences, normalize_embeddings=True, convert_to_tensor=True)
    torch.testing.assert_close(dense_part(default, sentences), expected, atol=1e-4, rtol=0)
    assert default(*sentences[:2])["score"] == pytest.approx(max(float(expected[0] @ expected[1]), 0), abs=1e-4)


def test_the_pipeline_with_no_model_is_the_default(default):
    assert_same_results(pipeline("text-similarity")(PAIRS), default(PAIRS))


def test_once_built_it_loads_offline_without_its_backbone(default, assets, tmp_path):
    command = [sys.executable, "-m", "zhsim", "compare", "怎么退货", "如何申请退货", "--json"]
    done = run(*command, HF_ASSETS_CACHE=assets, HF_HUB_CACHE=tmp_path, HF_HUB_OFFLINE=1)
    assert json.loads(done.stdout)["score"] == pytest.approx(default("怎么退货", "如何申请退货")["score"], abs=1e-4)
    assert done.stderr == ""
