"""Any backbone gives a short text the embedding that sentence-transformers does. The first run downloads two."""

import json
import shutil

import pytest
import torch
from huggingface_hub import constants
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedTokenizerFast, RoFormerTokenizer

import zhsim
from conftest import TINY
from helpers import assert_same_results, contents, dense_part, run_without_zhsim, scores, zhsim_command
from samples import ALPHABET, FOOTBALL, PAIRS, TEXTS
from zhsim.convert.checkpoint import build

SENTENCES = ["怎么退货", "忘记密码了怎么办", "运费是多少"]
PROMPTS = {"query": "query: ", "passage": "passage: "}
OWN_CODE = """
from transformers import BertConfig, BertModel

from .flip import flip


class FlippedConfig(BertConfig):
    model_type = "flipped"


class FlippedModel(BertModel):
    config_class = FlippedConfig

    def forward(self, *args, **kwargs):
        output = super().forward(*args, **kwargs)
        output.last_hidden_state = flip(output.last_hidden_state)
        return output
"""


def convert(source, **settings):
    model, tokenizer, _ = build("hierbert", source, None, None, 0, settings)
    return zhsim.TextSimilarityPipeline(model.eval(), tokenizer, device="cpu")


def assert_same_embeddings(pipe, peer, texts=SENTENCES, **options):
    expected = peer.encode(texts, normalize_embeddings=True, convert_to_tensor=True, **options)
    torch.testing.assert_close(dense_part(pipe, texts, **options), expected, atol=1e-4, rtol=0)


def sentence_model(backbone, folder, pooling=None, **options):
    parts = [modules.Transformer(str(backbone)), pooling or modules.Pooling(32)]
    (model := SentenceTransformer(modules=parts, device="cpu", **options)).save(str(folder), create_model_card=False)
    return model


def byte_level_tokenizer():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    backend.train_from_iterator(TEXTS, trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=["<end>"]))
    backend.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 0)])
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<end>", padding_side="left")


ENGLISH = ["how do i return this?", "will it rain tomorrow?"]


def test_e5_keeps_its_embeddings_and_gets_thresholds_for_its_high_cosines():
    pipe = convert("intfloat/e5-small-v2")
    assert_same_embeddings(pipe, SentenceTransformer("intfloat/e5-small-v2", device="cpu"), ENGLISH)
    assert pipe(*ENGLISH)["score"] > 0.6
    assert pipe(*ENGLISH)["label"] == pipe(ENGLISH[0], FOOTBALL)["label"] == "different"
    assert pipe(ENGLISH[0], "how do i return this")["label"] == "similar"


def test_mpnet_keeps_its_embeddings():
    name = "sentence-transformers/all-mpnet-base-v2"
    pipe = convert(name, threshold=0.5, remove_common_direction=False)  # or it would read all of the fitting texts
    assert_same_embeddings(pipe, SentenceTransformer(name, device="cpu"), ENGLISH)


def test_nothing_goes_by_the_backbones_name(backbones, tmp_path):
    copy = shutil.copytree(backbones["bert"], tmp_path / "copy")
    first, second = (
        zhsim.from_backbone("hierbert", tmp_path / n, backbone=b) for n, b in (("a", copy), ("b", backbones["bert"]))
    )
    assert contents(first) == contents(second)
    config = zhsim.load(zhsim.from_backbone("hierbert", tmp_path / "c", backbone=copy, layers=1)).model.config
    assert (
        config.has_exact_terms and config.mixed_threshold < config.threshold != zhsim.load(first).model.config.threshold
    )


@pytest.mark.parametrize("include_prompt", [True, False])
def test_prompts_are_kept_and_give_no_terms(backbones, include_prompt, tmp_path):
    pooling = modules.Pooling(32, include_prompt=include_prompt)
    peer = sentence_model(backbones["bert"], tmp_path / "source", pooling, prompts=PROMPTS, default_prompt_name="query")
    pipe = zhsim.load(zhsim.from_backbone("hierbert", tmp_path / "out", backbone=tmp_path / "source"))
    assert_same_embeddings(pipe, peer)
    assert_same_embeddings(pipe, peer, prompt_name="passage")
    torch.testing.assert_close(pipe.embed(SENTENCES)[:, 32:], convert(backbones["bert"]).embed(SENTENCES)[:, 32:])
    with pytest.raises(ValueError, match="no prompt 'title'"):
        pipe.embed(TEXTS, prompt_name="title")


def test_with_no_default_prompt_only_a_document_gets_one(backbones, tmp_path):
    peer = sentence_model(backbones["bert"], tmp_path, prompts=PROMPTS)
    assert_same_embeddings(pipe := convert(tmp_path), peer)
    assert pipe.embed(FOOTBALL).equal(pipe.embed(FOOTBALL, prompt_name="passage"))
    assert not pipe.embed(FOOTBALL).equal(pipe.embed(FOOTBALL, prompt_name="query"))


@pytest.mark.parametrize("model_type", ["qwen3", "modernbert", "roformer"])
def test_other_architectures_convert_and_export(backbones, model_type, tmp_path):
    tokenizer, extra = AutoTokenizer.from_pretrained(backbones["bert"]), {}
    if model_type == "qwen3":
        tokenizer, extra = byte_level_tokenizer(), {"num_key_value_heads": 1, "head_dim": 16}
    elif model_type == "roformer":
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ALPHABET, "退货", "密码", "怎么", "怎么办"]
        tokenizer = RoFormerTokenizer({word: number for number, word in enumerate(words)})
    sizes = TINY | extra | {"num_hidden_layers": 1, "vocab_size": len(tokenizer), "pad_token_id": 0}
    for part in (tokenizer, AutoModel.from_config(AutoConfig.for_model(model_type, **sizes))):
        part.save_pretrained(tmp_path / "backbone")
    pooling = modules.Pooling(32, "lasttoken" if model_type == "qwen3" else "cls")
    peer = sentence_model(
        tmp_path / "backbone", tmp_path / "source", pooling, prompts={"query": "Ask: "} if extra else {}
    )
    folder = zhsim.from_backbone("hierbert", tmp_path / "out", backbone=tmp_path / "source", document_layers=0)
    assert_same_embeddings(pipe := zhsim.load(folder), peer, prompt_name="query")
    zhsim.export(folder, tmp_path / "export")
    assert scores(zhsim.load(tmp_path / "export")(PAIRS)) == pytest.approx(scores(pipe(PAIRS)), abs=1e-4)


def test_a_backbones_own_code_runs_only_when_trusted_and_travels_with_the_checkpoint(backbones, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for part in (AutoTokenizer, AutoModel):
        part.from_pretrained(backbones["bert"]).save_pretrained(source)
    (source / "modeling.py").write_text(OWN_CODE)
    (source / "flip.py").write_text("def flip(states):\n    return states.flip(-1)\n")
    auto_map = {"AutoConfig": "modeling.FlippedConfig", "AutoModel": "modeling.FlippedModel"}
    config = json.loads((source / "config.json").read_text()) | {"model_type": "flipped", "auto_map": auto_map}
    (source / "config.json").write_text(json.dumps(config))
    arguments = ["init", "hierbert", tmp_path / "out", "--backbone", source]
    assert "--trust-remote-code" in zhsim_command(*arguments).stderr
    assert zhsim_command(*arguments, "--trust-remote-code").exit_code == 0
    shutil.rmtree(source)
    pipe = zhsim.load(tmp_path / "out", trust_remote_code=True)
    torch.testing.assert_close(dense_part(pipe, SENTENCES), dense_part(convert(backbones["bert"]), SENTENCES).flip(-1))
    code = f"""import json, transformers
pipe = transformers.pipeline("text-similarity", model=sys.argv[1], trust_remote_code=True)
pipe.save_pretrained(sys.argv[2])
print(json.dumps(pipe({PAIRS!r})))"""
    done = run_without_zhsim(code, tmp_path / "out", tmp_path / "again", home=tmp_path / "home")
    assert_same_results(json.loads(done.stdout), pipe(PAIRS))
    with pytest.MonkeyPatch.context() as new_process:
        new_process.setattr("zhsim.configuration.backbone_code._TRUSTED", {})
        with pytest.raises(ValueError, match="runs code of its own"):
            zhsim.load(tmp_path / "again")
        new_process.setenv("ZHSIM_TRUST_REMOTE_CODE", "1")
        assert_same_results(zhsim.load(tmp_path / "again")(PAIRS), pipe(PAIRS))


def test_offline_a_pooling_that_was_never_downloaded_is_not_guessed(backbones, monkeypatch, tmp_path):
    repository, commit = tmp_path / "models--acme--encoder", "0" * 40
    shutil.copytree(backbones["bert"], repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match=r"does not say whether acme/encoder has a modules\.json"):
        convert("acme/encoder")
    (absent := repository / ".no_exist" / commit).mkdir(parents=True)
    (absent / "modules.json").touch()
    assert convert("acme/encoder").model.config.sentence_pooling == ["mean"]
