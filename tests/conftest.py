"""Small real backbones, and the checkpoints that zhsim makes from them."""

import os
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from hypothesis import settings
from selenium import webdriver
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoModel,
    BertConfig,
    BertForMaskedLM,
    BertTokenizer,
    PreTrainedTokenizerFast,
    XLMRobertaConfig,
    XLMRobertaModel,
)

import zhsim
from samples import ALPHABET

os.environ["LANGUAGE"] = "en"  # whatever the locale
examples = int(os.environ.get("FUZZ_EXAMPLES", 200))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=examples)
settings.load_profile("seeded")

# Few positions, so that ordinary test texts need several windows. Wide weights, so that every input moves the score.
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
TINY |= {"max_position_embeddings": 34, "initializer_range": 0.2}


def save_bert(folder):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ALPHABET, *(f"##{c}" for c in ALPHABET if c.isascii())]
    BertTokenizer({token: i for i, token in enumerate(tokens)}, do_lower_case=False).save_pretrained(folder)
    BertForMaskedLM(BertConfig(vocab_size=len(tokens), **TINY)).save_pretrained(folder)


def save_xlm_roberta(folder):
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    pieces = [(token, 0.0) for token in special.values()] + [(p, -5.0) for p in ["▁", "退货", "密码", *ALPHABET]]
    backend = Tokenizer(models.Unigram(pieces, unk_id=3))
    backend.normalizer = normalizers.NFKC()
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    backend.decoder = decoders.Metaspace()
    backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(folder)
    XLMRobertaModel(XLMRobertaConfig(vocab_size=len(pieces), type_vocab_size=1, **TINY)).save_pretrained(folder)


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    folders = {}
    for name, save in {"bert": save_bert, "xlm-roberta": save_xlm_roberta}.items():
        torch.manual_seed(0)
        folders[name] = tmp_path_factory.mktemp(name)
        save(folders[name])
    return folders


@pytest.fixture(scope="session")
def make_checkpoint(backbones, tmp_path_factory):
    """Converts a tiny backbone. With `scoring`, random weights stand in for training, so that every layer counts."""
    made = {}

    def make(architecture, backbone="bert", scoring=True, **settings):
        key = repr((architecture, backbone, scoring, settings))
        if key not in made:
            folder = tmp_path_factory.mktemp(architecture) / "checkpoint"
            made[key] = zhsim.from_backbone(architecture, folder, backbone=backbones[backbone], **settings)
            if scoring:
                randomize_new_layers(folder)
        return made[key]

    return make


def randomize_new_layers(folder):
    model = AutoModel.from_pretrained(folder)
    torch.manual_seed(1)
    for name, weight in model.named_parameters():
        if not name.startswith("backbone."):
            weight.data += 0.1 * torch.randn_like(weight)
    if not model.by_sentence:
        model.config.head_trained = True
    model.save_pretrained(folder)


@pytest.fixture(scope="session", params=["eramm", "hierbert"])
def architecture(request):
    return request.param


@pytest.fixture(scope="session", params=["bert", "xlm-roberta"])
def backbone(request):
    return request.param


@pytest.fixture
def checkpoint(make_checkpoint, architecture):
    return make_checkpoint(architecture)


@pytest.fixture
def pipe(checkpoint):
    """With no cache, so that a second call does the work again."""
    return zhsim.load(checkpoint, cache_bytes=0)


@pytest.fixture
def any_pipe(make_checkpoint, architecture, backbone):
    """Each model on each kind of backbone."""
    return zhsim.load(make_checkpoint(architecture, backbone), cache_bytes=0)


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium."""
    program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs Chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync"]
    for flag in [*flags, "disable-component-update", "window-size=1300,800", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture(scope="module")
def model(make_checkpoint):
    return make_checkpoint("hierbert", scoring=False)


@pytest.fixture(scope="module")
def tiny(model):
    return zhsim.load(model)


@pytest.fixture(scope="session")
def documents(tmp_path_factory):
    """Model-written: `cases/`, and `libreoffice/`, which `soffice --convert-to` made from the fodt files there."""
    folder = tmp_path_factory.mktemp("documents")
    shutil.unpack_archive(Path(__file__).with_name("documents.tar.xz"), folder)
    return folder


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    return tmp_path_factory.getbasetemp() / "assets"


@pytest.fixture(scope="session")
def default(assets):
    """The real default model. The first run downloads its backbone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(assets))
        yield zhsim.load()
