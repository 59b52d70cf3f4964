import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoConfig, AutoModel, AutoTokenizer

import zhsim
from conftest import TINY
from helpers import assert_same_results, contents, dense_part, model_scores, scores
from samples import PAIRS
from zhsim.modeling.layers import POOLINGS

SENTENCES = ["怎么退货", "忘记密码了怎么办", "运费是多少"]


def test_the_first_layers_keep_the_backbones_weights(backbones, backbone, architecture, tmp_path):
    zhsim.from_backbone(architecture, tmp_path, backbone=backbones[backbone], layers=1)
    ids = torch.tensor([AutoTokenizer.from_pretrained(tmp_path).encode("怎么退货")])
    expected = AutoModel.from_pretrained(backbones[backbone])(ids, output_hidden_states=True).hidden_states[1]
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path).backbone(ids).last_hidden_state, expected)


def test_conversion_repeats_exactly_and_records_no_local_path(backbones, architecture, tmp_path):
    first, second = (zhsim.from_backbone(architecture, tmp_path / n, backbone=backbones["bert"]) for n in "ab")
    assert contents(first) == contents(second)
    assert [name for name, data in contents(first).items() if str(tmp_path.parent).encode() in data] == []


@pytest.mark.parametrize(
    "model_type", ["albert", "deberta-v2", "distilbert", "electra", "ernie", "modernbert", "mpnet"]
)
def test_other_encoders_work(backbones, architecture, model_type, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(backbones["bert"])
    config = AutoConfig.for_model(model_type, vocab_size=len(tokenizer), pad_token_id=0, **TINY)
    for part in (tokenizer, AutoModel.from_config(config)):
        part.save_pretrained(tmp_path / "backbone")
    settings = {"head_trained": True} if architecture == "eramm" else {}
    folder = zhsim.from_backbone(architecture, tmp_path / "out", backbone=tmp_path / "backbone", layers=1, **settings)
    pipe = zhsim.load(folder)
    alone = [model_scores(pipe.model, pipe.tokenizer, [pair])[0] for pair in PAIRS]
    assert scores(pipe(PAIRS)) == pytest.approx(alone, abs=1e-5)


def sentence_model(backbone, folder, *later_modules):
    model = SentenceTransformer(modules=[modules.Transformer(str(backbone)), *later_modules], device="cpu")
    model.save(str(folder), create_model_card=False)
    return model.encode(SENTENCES, normalize_embeddings=True, convert_to_tensor=True)


@pytest.mark.parametrize(
    "make_modules",
    [
        *(lambda mode=mode: [modules.Pooling(32, mode)] for mode in POOLINGS),
        lambda: [modules.Pooling(32, ["mean_sqrt_len_tokens", "cls"]), modules.Dense(64, 16), modules.Normalize()],
    ],
    ids=[*POOLINGS, "two poolings, dense, normalize"],
)
def test_a_sentence_transformers_model_keeps_its_pooling(backbones, make_modules, tmp_path):
    expected = sentence_model(backbones["bert"], tmp_path / "source", *make_modules())
    folder = zhsim.from_backbone("hierbert", tmp_path / "out", backbone=tmp_path / "source")
    torch.testing.assert_close(dense_part(zhsim.load(folder), SENTENCES), expected)


def test_the_pooling_flags_of_older_sentence_transformers_are_read(backbones, tmp_path):
    expected = sentence_model(backbones["bert"], tmp_path / "source", modules.Pooling(32, "cls"))
    flags = {"word_embedding_dimension": 32, "pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (tmp_path / "source/1_Pooling/config.json").write_text(json.dumps(flags))
    folder = zhsim.from_backbone("hierbert", tmp_path / "out", backbone=tmp_path / "source")
    torch.testing.assert_close(dense_part(zhsim.load(folder), SENTENCES), expected)


def test_a_module_that_cannot_be_kept_is_refused(backbones, tmp_path):
    sentence_model(backbones["bert"], tmp_path / "source", modules.Pooling(32), modules.LayerNorm(32))
    with pytest.raises(ValueError, match="LayerNorm module"):
        zhsim.from_backbone("hierbert", tmp_path / "out", backbone=tmp_path / "source")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("esim2", {}, "Choose from eramm, hierbert"),
        ("eramm", {"preset": "fast"}, "Choose from paper"),
        ("eramm", {"layers": 3}, "from 1 to 2"),
        ("eramm", {"use_gates": False}, "no setting 'use_gates'"),
        ("hierbert", {"sentence_pooling": ["median"]}, "Choose from cls"),
        ("hierbert", {"document_heads": 5}, "must divide"),
    ],
)
def test_bad_arguments_are_refused_and_leave_nothing(backbones, name, arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        zhsim.from_backbone(name, tmp_path / "out", backbone=backbones["bert"], **arguments)
    assert list(tmp_path.iterdir()) == []


def test_an_unfit_backbone_is_refused(backbones, make_checkpoint, tmp_path):
    partial = shutil.copytree(backbones["bert"], tmp_path / "partial")
    weights = load_file(partial / "model.safetensors")
    save_file(
        {key: value.clone() for key, value in weights.items() if "layer.1" not in key}, partial / "model.safetensors"
    )
    wordless = shutil.copytree(backbones["bert"], tmp_path / "wordless", ignore=shutil.ignore_patterns("tokenizer*"))
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    messages = {partial: "lacks 16", wordless: "no vocabulary", tmp_path / "t5": "encoder-decoder"}
    for folder, message in {**messages, make_checkpoint("hierbert"): "zhsim checkpoint already"}.items():
        with pytest.raises(OSError if folder == partial else ValueError, match=message):
            zhsim.from_backbone("eramm", tmp_path / "out", backbone=folder)


@pytest.mark.parametrize("file", ["weights.pt", "weights.safetensors"])
def test_a_training_scripts_state_dict_becomes_a_checkpoint(pipe, architecture, backbones, file, tmp_path):
    weights = torch.nn.DataParallel(pipe.model).state_dict()
    weights = {key.replace("backbone.", "bert."): value for key, value in weights.items()}
    weights["module.bert.pooler.dense.bias"] = torch.zeros(32)
    if file.endswith(".pt"):
        torch.save({"epoch": 3, "model_state_dict": weights}, tmp_path / file)
    else:
        save_file(weights, tmp_path / file)
    options = {"backbone": backbones["bert"], "key_map": {"bert.": "backbone."}}
    folder = zhsim.from_state_dict(architecture, tmp_path / file, tmp_path / "out", **options)
    assert_same_results(zhsim.load(folder)(PAIRS), pipe(PAIRS))


def test_weights_trained_with_the_backbones_own_vocabulary_load(pipe, architecture, backbones, tmp_path):
    weights, key = pipe.model.state_dict(), "backbone.embeddings.word_embeddings.weight"
    weights[key] = weights[key][: AutoConfig.from_pretrained(backbones["bert"]).vocab_size]
    folder = zhsim.from_state_dict(architecture, weights, tmp_path, backbone=backbones["bert"])
    assert_same_results(zhsim.load(folder)(PAIRS), pipe(PAIRS))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"head.classifier.bias": None}, r"Missing \(1\): head.classifier.bias"),
        ({"fc.bias": torch.zeros(2)}, r"Unexpected \(1\): fc.bias"),
        ({"head.classifier.bias": torch.zeros(3)}, r"head.classifier.bias is \[3\], not \[2\]"),
        ({"head.classifier.bias": torch.full([2], torch.nan)}, "Not finite"),
        ({"module.head.classifier.bias": torch.zeros(2)}, "would become head.classifier.bias"),
    ],
)
def test_weights_that_do_not_fit_are_refused(make_checkpoint, backbones, changes, message, tmp_path):
    weights = load_file(make_checkpoint("eramm") / "model.safetensors") | changes
    weights = {key: value for key, value in weights.items() if value is not None}
    with pytest.raises(ValueError, match=message):
        zhsim.from_state_dict("eramm", weights, tmp_path / "out", backbone=backbones["bert"])
    assert list(tmp_path.iterdir()) == []


def test_a_pickled_object_is_never_unpickled(backbones, tmp_path):
    torch.save(torch.nn.Linear(2, 2), tmp_path / "whole_model.pt")
    with pytest.raises(ValueError, match="never unpickled"):
        zhsim.from_state_dict("eramm", tmp_path / "whole_model.pt", tmp_path / "out", backbone=backbones["bert"])
