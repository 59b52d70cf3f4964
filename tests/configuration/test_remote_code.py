"""Checkpoints in processes that cannot import zhsim."""

import ast
import json
import shutil
import sys

import pytest

import zhsim
from helpers import ROOT, contents, run, run_python, run_without_zhsim, scores
from samples import LABELS, PAIRS
from stand_in_hub import stand_in_hub

PREAMBLE = f"""
import json, torch
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments, pipeline
PAIRS, LABELS = {PAIRS!r}, {LABELS!r}
"""
SCORE = """
pipes = [pipeline("text-similarity", model=name, trust_remote_code=True) for name in sys.argv[1:]]
print(json.dumps([[result["score"] for result in pipe(PAIRS)] for pipe in pipes]))
"""
TRAIN = """
source, output = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=True)
model = AutoModel.from_pretrained(source, trust_remote_code=True)
rows = [{**tokenizer(*pair), "label": label} for pair, label in zip(PAIRS, LABELS)]
arguments = TrainingArguments(output, max_steps=40, learning_rate=3e-3, save_steps=40, disable_tqdm=True)
trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
losses = [trainer.evaluate(rows)["eval_loss"]]
trainer.train()
losses.append(trainer.evaluate(rows)["eval_loss"])
logits = torch.tensor(trainer.predict(rows).predictions)
trainer.save_model(output + "/trainer")
model.save_pretrained(output + "/model")
pipeline(model=output + "/model", trust_remote_code=True).save_pretrained(output + "/pipeline")
print(json.dumps([losses, (logits.softmax(-1) if logits.shape[1] == 2 else logits)[:, -1].tolist()]))
"""


def last_line(done):
    return json.loads(done.stdout.splitlines()[-1])


def code_of(folder):
    return {name: content for name, content in contents(folder).items() if name.endswith(".py")}


@pytest.mark.parametrize(("name", "encoder"), [("eramm", "bert"), ("hierbert", "xlm-roberta")])
def test_load_fine_tune_save_and_load_again_offline(make_checkpoint, name, encoder, tmp_path):
    original = make_checkpoint(name, encoder, scoring=False)
    source, output = shutil.copytree(original, tmp_path / "source"), tmp_path / "output"
    (before, after), trained = last_line(run_without_zhsim(PREAMBLE + TRAIN, source, output, home=tmp_path / "first"))
    assert after < before / 2

    shutil.rmtree(source)
    shutil.rmtree(tmp_path / "first")
    folders = [output / save for save in ("checkpoint-40", "trainer", "model", "pipeline")]
    reloaded = last_line(run_without_zhsim(PREAMBLE + SCORE, *folders, home=tmp_path / "second"))
    for folder, remote_scores in zip(folders, reloaded, strict=True):
        assert remote_scores == pytest.approx(trained, abs=1e-5)
        assert scores(zhsim.load(folder)(PAIRS)) == pytest.approx(trained, abs=1e-5)
        assert code_of(folder) == code_of(original)


@pytest.mark.parametrize("python", ["3.11", "3.15"])
def test_the_oldest_and_the_newest_python_score_with_only_transformers_installed(python, make_checkpoint, tmp_path):
    uv, environment = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "environment"
    run(*uv, "venv", "--no-project", "--python", python, environment)
    pins = ROOT / "scripts/constraints.txt"
    run(*uv, "pip", "install", "--python", environment, "--constraint", pins, "torch", "transformers")
    folders = [make_checkpoint("eramm"), make_checkpoint("hierbert")]
    code = (
        f"import sys; assert sys.version.startswith('{python}.')\nfrom transformers import pipeline\n{PAIRS = }{SCORE}"
    )
    done = run(environment / "bin/python", "-c", "import json; " + code, *folders, HF_HOME=tmp_path, HF_HUB_OFFLINE=1)
    assert last_line(done) == [pytest.approx(scores(zhsim.load(folder)(PAIRS)), abs=1e-5) for folder in folders]


def test_every_push_carries_the_code(make_checkpoint, tmp_path):
    push = """
from transformers import AutoModel, pipeline
folder, scratch = sys.argv[1:]
model = AutoModel.from_pretrained(folder, trust_remote_code=True)
model.push_to_hub("user/model")
model.save_pretrained(scratch, push_to_hub=True, repo_id="user/saved")
pipeline("text-similarity", model="user/model", trust_remote_code=True).push_to_hub("user/pipeline")
model.config.push_to_hub("user/config")
pipeline("text-similarity", model=folder).tokenizer.push_to_hub("user/tokenizer")
model.push_to_hub("user/public", private=False)
"""
    checkpoint = make_checkpoint("eramm")
    expected = pytest.approx(scores(zhsim.load(checkpoint)(PAIRS)), abs=1e-6)
    with stand_in_hub() as hub:
        run_python(
            "import sys, zhsim" + push, checkpoint, tmp_path / "saved", HF_HOME=tmp_path / "first", **hub.environment
        )
        again = 'AutoModel.from_pretrained("user/model", trust_remote_code=True).push_to_hub("user/again")'
        repos = ["user/model", "user/saved", "user/pipeline", "user/again"]
        done = run_without_zhsim(PREAMBLE + again + SCORE, *repos, home=tmp_path / "second", **hub.environment)
    assert last_line(done) == [expected] * len(repos)
    assert [name for name, repo in hub.repos.items() if repo.commits and not repo.private] == ["user/public"]


def test_the_code_imports_only_torch_transformers_and_their_dependencies(checkpoint):
    imported = set()
    for source in code_of(checkpoint).values():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {
        "huggingface_hub",
        "numpy",
        "regex",
        "tokenizers",
        "torch",
        "transformers",
    }


def test_the_folders_import_only_downwards_and_share_no_file_name():
    folders = ["configuration", "modeling", "pipelines"]
    modules = [path for folder in folders for path in (ROOT / folder).glob("[!_]*.py")]
    assert len({path.name for path in modules}) == len(modules) > 0
    for path in modules:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level > 1:
                assert node.module.split(".")[0] in folders[: folders.index(path.parent.name)], path
