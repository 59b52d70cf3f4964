"""Pushes through the real Hub client, to a stand-in."""

import json
import re
import shutil

import pytest
from huggingface_hub import ModelCard

import zhsim
from helpers import run_python, run_without_zhsim, scores
from samples import PAIRS, learnable_pairs
from stand_in_hub import stand_in_hub

PUSH = """
import sys, zhsim
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments
from zhsim.cli import app
folder, run = sys.argv[1:]
app(["push", folder, "user/command"], standalone_mode=False)
model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
model.push_to_hub("user/model")
Trainer(model, TrainingArguments(run, hub_model_id="user/trainer"), processing_class=tokenizer).push_to_hub()
"""
SCORE = f"""
import json
for repo in ("user/command", "user/model", "user/trainer"):
    print(json.dumps(pipeline("text-similarity", model=repo, trust_remote_code=True)({PAIRS!r})))
"""


def snippet(card):
    return re.search("```python\n(.*?)```", card, re.DOTALL)[1]


def test_each_kind_of_push_loads_without_zhsim(checkpoint, tmp_path):
    folder = tmp_path / "trained"
    figures = zhsim.train(checkpoint, learnable_pairs(100), folder, epochs=1)
    (folder / "customers.csv").write_text("private")
    (folder / "LICENSE").write_text("MIT")
    with stand_in_hub() as hub:
        hub.repos["user/command"].files["model.safetensors.index.json"] = b"of earlier shards"
        done = run_python(PUSH, folder, tmp_path / "run", HF_HOME=tmp_path / "first", **hub.environment)
        repo = hub.repos["user/command"]
        card = repo.files["README.md"].decode()
        code = snippet((folder / "README.md").read_text("utf-8")) + snippet(card) + SCORE
        loaded = run_without_zhsim(code, home=tmp_path / "second", cwd=folder, **hub.environment)
    assert done.stdout.startswith(f"{hub.url}/user/command\n")
    assert (repo.commits, repo.private) == (1, True)
    assert set(repo.files) == {path.name for path in folder.iterdir()} - {"customers.csv"}
    assert all(repo.files["model.safetensors"] in hub.large_files.values() for repo in hub.repos.values() if repo.files)
    assert 'model="user/command"' in card
    assert ModelCard(card).data.eval_results[0].metric_value == round(figures["accuracy"], 4)
    expected = pytest.approx(scores(zhsim.load(folder)(PAIRS)), abs=1e-6)
    assert [scores(json.loads(line)) for line in loaded.stdout.splitlines()[2:]] == [expected] * 3


def test_privacy_and_stale_figures(make_checkpoint, tmp_path):
    folder = shutil.copytree(make_checkpoint("eramm"), tmp_path / "model")
    zhsim.calibrate(learnable_pairs(40), folder)
    pipe = zhsim.load(folder)
    pipe.model.config.threshold = 0.9
    pipe.save_pretrained(folder)
    code = f"""
import os, sys, pytest, zhsim
pytest.raises(ValueError, zhsim.push, "model", "user/open").match("user/open is public")
zhsim.push("model", "user/closed", public=True)
zhsim.train("model", {learnable_pairs(40)}, "more", epochs=1, push_to_hub=True, hub_model_id="user/more")
del os.environ["HF_TOKEN"]
pytest.raises(PermissionError, zhsim.push, "model", "user/other").match("hf auth login")
"""
    with stand_in_hub() as hub:
        hub.repos["user/open"].private, hub.repos["user/closed"].private = False, True
        done = run_python(code, cwd=tmp_path, HF_HOME=tmp_path / "cache", **hub.environment)
    pushed = {name: repo.private for name, repo in hub.repos.items() if repo.commits}
    assert pushed == {"user/closed": False, "user/more": True}
    assert b"ccuracy" not in hub.repos["user/closed"].files["README.md"]
    assert "they are left out" in done.stderr
