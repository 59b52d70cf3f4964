"""Pushes through the real Hub client, to a stand-in."""

import json
import re
import shutil
from functools import partial

import pytest
from huggingface_hub import ModelCard, constants

import zhsim
from helpers import run_python, run_without_zhsim, scores
from samples import PAIRS, learnable_pairs
from stand_in_hub import stand_in_hub

PUSH = """
import os, sys, zhsim
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments
from zhsim.cli import app
folder, run = sys.argv[1:]
app(["push", folder, "user/command", "--endpoint", os.environ["HF_ENDPOINT"]], standalone_mode=False)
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
    metrics = zhsim.train(checkpoint, learnable_pairs(100), folder, epochs=1)
    private = {"customers.csv", "LICENSE_KEYS.txt", "LICENSE.key"}
    for name in private:
        (folder / name).write_text("private")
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
    assert set(repo.files) == {path.name for path in folder.iterdir()} - private
    assert all(repo.files["model.safetensors"] in hub.large_files.values() for repo in hub.repos.values() if repo.files)
    assert 'model="user/command"' in card
    assert ModelCard(card).data.eval_results[0].metric_value == round(metrics["accuracy"], 4)
    expected = pytest.approx(scores(zhsim.load(folder)(PAIRS)), abs=1e-6)
    assert [scores(json.loads(line)) for line in loaded.stdout.splitlines()[2:]] == [expected] * 3


@pytest.fixture
def hub(monkeypatch):
    """A stand-in that this process reaches only where it is named."""
    monkeypatch.setenv("HF_TOKEN", "stand-in")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    with stand_in_hub() as hub:
        yield hub


@pytest.fixture
def folder(make_checkpoint, tmp_path):
    folder = shutil.copytree(make_checkpoint("eramm"), tmp_path / "model")
    zhsim.calibrate(learnable_pairs(40), folder)
    return folder


def test_a_repository_keeps_its_privacy(hub, folder, tmp_path, monkeypatch):
    push = partial(zhsim.push, folder, endpoint=hub.url)
    hub.repos["user/open"].private, hub.repos["user/closed"].private = False, True
    with pytest.raises(ValueError, match="user/open is public"):
        push("user/open")
    with pytest.raises(ValueError, match="all of its files and its history"):
        push("user/closed", public=True)
    push("user/new", public=True)
    options = {"epochs": 1, "push_to_hub": True, "hub_model_id": "user/more", "endpoint": hub.url}
    zhsim.train(folder, learnable_pairs(40), tmp_path / "more", **options)
    assert {name: (repo.private, repo.commits) for name, repo in hub.repos.items()} == {
        "user/open": (False, 0),
        "user/closed": (True, 0),
        "user/new": (False, 1),
        "user/more": (True, 1),
    }
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
    with pytest.raises(PermissionError, match="hf auth login"):
        push("user/other")


def test_a_mirror_is_sent_nothing(hub, folder, tmp_path, monkeypatch):
    downloads = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", downloads)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr("zhsim.configuration.saving._THIS_MACHINE", ())  # so that the stand-in counts as another
    pipe = zhsim.load(folder)
    pushes = [
        partial(zhsim.push, folder, "user/a"),
        partial(zhsim.train, folder, learnable_pairs(40), tmp_path / "more", push_to_hub=True),
        partial(pipe.model.save_pretrained, tmp_path / "saved", push_to_hub=True),
        *(partial(part.push_to_hub, "user/a") for part in (pipe, pipe.model, pipe.tokenizer, pipe.model.config)),
    ]
    for push in pushes:
        with pytest.raises(ValueError, match=f"HF_ENDPOINT is {hub.url}"):
            push()
    with stand_in_hub() as named:
        zhsim.push(folder, "user/a", endpoint=named.url)
        zhsim.push(folder, "user/a", endpoint=named.url)
    assert hub.requests == [] and named.repos["user/a"].commits == 2 and not (tmp_path / "more").exists()


def test_a_card_that_was_edited_on_the_hub_stays_and_its_figures_follow_the_model(hub, folder, caplog):
    files = hub.repos["user/a"].files

    def push():
        zhsim.push(folder, "user/a", endpoint=hub.url)
        return files["README.md"].decode()

    push()
    with (folder / "README.md").open("a", encoding="utf-8") as card:
        card.write("Written here.\n")
    assert "Written here." in push() and "ccuracy" in push()
    files["README.md"] = edited = files["README.md"].replace(b"Written here.", b"Written there.")
    assert push().encode() == edited
    pipe = zhsim.load(folder)
    pipe.model.config.threshold = 0.9
    pipe.save_pretrained(folder)
    for card in (push(), push()):
        assert "Written there." in card and "ccuracy" not in card and "0.900" in card
    assert "they are left out" in caplog.text and "its text stays" in caplog.text
    files["README.md"] = b"Someone's own."
    assert push() == "Someone's own."
    files["README.md"] = b"---\nlicense: mit\n---\n"
    assert "license: mit" in push() and "Written here." in push()
