"""Damage gives an error that names the file, and never an answer."""

import os
import shutil

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, pipeline

import zhsim
from samples import random_pairs
from zhsim.search import checked_file, storage

BANK = [text for text, _ in random_pairs(600, longest=30)]


def zero(file, share, size=8192):
    with file.open("rb+") as opened:
        opened.seek(min(int(share * file.stat().st_size), file.stat().st_size - size))
        opened.write(bytes(size))


def drop_weights(file, part):
    weights = load_file(file, backend="pread")
    save_file(kept := {name: weight for name, weight in weights.items() if part not in name}, file)
    assert len(kept) < len(weights)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("suffix", ["arrow", "usearch"])
def test_a_damaged_shard_is_refused(suffix, share, make_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_EXACT_INDEX_ROWS", 500)
    zhsim.index(BANK, tmp_path, make_checkpoint("hierbert"))
    zero(next(tmp_path.glob(f"*.{suffix}")), share)
    with pytest.raises(OSError, match="damaged"):
        zhsim.Index(tmp_path)
    assert len(zhsim.index(BANK[:3], tmp_path, replace=True)) == 3


def test_token_states_are_checked_when_they_are_read_and_not_at_the_start(make_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(checked_file, "BLOCK_BYTES", 2**14)
    built = zhsim.index(BANK, tmp_path, make_checkpoint("hierbert"), make_checkpoint("eramm"))
    assert zhsim.Index(tmp_path).search("退货", 600, threshold=0) == built.search("退货", 600, threshold=0)
    zero(file := next(tmp_path.glob("*.arrow")), 0.8)
    index = zhsim.Index(tmp_path)
    for read in (lambda: index.search("退货", 600, candidates=600), lambda: index.add(BANK)):
        with pytest.raises(OSError, match=f"{file.name} is damaged"):
            read()


@pytest.mark.parametrize(
    ("architecture", "part"), [("eramm", "layer.1."), ("hierbert", "layer.0."), ("hierbert", "document_encoder")]
)
def test_a_model_that_lacks_weights_does_not_load(architecture, part, make_checkpoint, tmp_path):
    folder = shutil.copytree(make_checkpoint(architecture), tmp_path / "model")
    drop_weights(folder / "model.safetensors", part)
    for load in (zhsim.load, AutoModel.from_pretrained):
        with pytest.raises(OSError, match=rf"^{folder} lacks \d+ of its weights, such as \S*{part}"):
            load(folder)


def test_a_damaged_export_does_not_load(make_checkpoint, tmp_path):
    zhsim.export(make_checkpoint("hierbert"), tmp_path)
    drop_weights(tmp_path / "pooling.safetensors", "common_direction")
    with pytest.raises(OSError, match="such as common_direction"):
        zhsim.load(tmp_path)
    graph = bytearray((tmp_path / "encoder.onnx").read_bytes())
    row = load_file(make_checkpoint("hierbert") / "model.safetensors")
    graph[graph.index(row["backbone.embeddings.word_embeddings.weight"][9].numpy().tobytes())] ^= 1
    (tmp_path / "encoder.onnx").write_bytes(graph)
    with pytest.raises(OSError, match="graphs have changed"):
        zhsim.load(tmp_path)


@pytest.mark.parametrize(
    "name", ["config", "tokenizer_config", "tokenizer", "normalization", "model.safetensors.index"]
)
def test_a_truncated_json_file_is_named(name, make_checkpoint, tmp_path):
    zhsim.load(make_checkpoint("hierbert")).save_pretrained(tmp_path, max_shard_size="100KB")
    os.truncate(file := tmp_path / f"{name}.json", file.stat().st_size // 2)
    loaders = [zhsim.load, lambda folder: pipeline("text-similarity", str(folder))]
    for load in loaders + [AutoTokenizer.from_pretrained] * (name in ("tokenizer", "normalization")):
        with pytest.raises((OSError, ValueError), match=str(file)):
            load(tmp_path)
