import json
from itertools import count

import pytest
import torch
from transformers import AutoTokenizer

import zhsim
from helpers import contents, zhsim_command
from samples import PAIRS, TEXT_PAIRS, TEXTS
from zhsim.training.whole_words import IGNORED, WholeWordCollator, split_passages

LINES = [f"{first}{second}" for first in TEXTS[:5] for second in TEXT_PAIRS]


def test_words_are_masked_whole_and_no_token_is_lost(backbones):
    tokenizer, words = AutoTokenizer.from_pretrained(backbones["bert"]), ["如何", "修改", "密码", "和", "地址"] * 4
    assert sum(len(passage.ids) - 2 for passage in split_passages(["".join(words)], tokenizer, 10)) == 36
    (passage,) = split_passages(["".join(words)], tokenizer, 64)
    batch = WholeWordCollator(tokenizer, count().__next__)([passage] * 500)
    is_chosen = batch["labels"] != IGNORED
    assert not is_chosen[:, [0, -1]].any()
    for word in is_chosen[:, 1:-1].split(list(map(len, words)), dim=1):
        assert torch.equal(word.all(1), word.any(1))
    assert is_chosen.sum() / (500 * 32) == pytest.approx(0.15, abs=0.02)
    assert (batch["input_ids"][is_chosen] == tokenizer.mask_token_id).float().mean() == pytest.approx(0.8, abs=0.04)


def test_pretraining_lowers_the_held_out_loss_resumes_and_gives_a_backbone(backbones, tmp_path, monkeypatch):
    texts = tmp_path / "texts.txt"
    texts.write_text("\n".join(LINES), encoding="gb18030")
    command = [
        "pretrain",
        texts,
        "--backbone",
        backbones["bert"],
        "--epochs",
        20,
        "--learning-rate",
        3e-3,
        "--save-steps",
        25,
    ]
    metrics = json.loads(zhsim_command(*command, "--output", tmp_path / "backbone").stdout)
    assert metrics["loss_after"] < 0.8 * metrics["loss_before"]
    with monkeypatch.context() as patch:
        patch.setattr("zhsim.training.pretraining.save_atomically", lambda *_: (tmp_path / "absent").read_text())
        assert zhsim_command(*command, "--output", tmp_path / "stopped").exit_code == 1
    (tmp_path / "stopped/_run/checkpoint-40/complete").unlink(missing_ok=True)
    assert "checkpoint-25" in zhsim_command(*command, "--output", tmp_path / "stopped", "--resume").stderr
    assert contents(tmp_path / "stopped")["model.safetensors"] == contents(tmp_path / "backbone")["model.safetensors"]
    pipe = zhsim.load(zhsim.from_backbone("hierbert", tmp_path / "model", backbone=tmp_path / "backbone"))
    assert 0 < pipe(PAIRS[0])["score"] < 1
