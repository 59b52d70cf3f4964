"""Runs the snippets of the README and the docs, in a folder with the files that they name."""

import re
import runpy
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import docx
import pandas as pd
import pytest
import torch
import typer
from reportlab.pdfgen.canvas import Canvas

import zhsim
from helpers import ROOT, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, learnable_pairs
from zhsim.cli import app
from zhsim.convert.checkpoint import build

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands
# These need a Hub or never end. Their own tests run them, so here they are only parsed.
ONLY_PARSED = ("push", "serve")
FAQ = {
    "在订单页点击退货。": ["怎么退货", "如何申请退货", "我想退货"],
    "满99元包邮。": ["运费是多少", "邮费怎么算", "快递费多少"],
}


def blocks(page, language):
    found = re.findall(r"^```(.*?)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [block for given, block in found if given == language]


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)], ids=lambda p: p.name)


def write_inputs(folder):
    faq = [(question, answer) for answer, questions in FAQ.items() for question in questions]
    pd.DataFrame(faq, columns=["问题", "答案"]).to_excel(folder / "faq.xlsx", index=False)
    for name in ("pairs.xlsx", "test.xlsx"):
        pd.DataFrame(learnable_pairs(8), columns=["句子1", "句子2", "标签"]).to_excel(folder / name, index=False)
    write_csv(folder / "questions.csv", [("问题",), *(row[:1] for row in faq)], "gbk")
    write_csv(folder / "dev.csv", learnable_pairs(8))
    (folder / "documents").mkdir()
    for name, text in {"a": FOOTBALL, "b": FOOTBALL_AGAIN, "c": BAKING}.items():
        for file in (f"{name}.txt", f"{name}.md", f"documents/{name}.txt"):
            (folder / file).write_text(text, encoding="utf-8")
        document, canvas = docx.Document(), Canvas(str(folder / f"{name}.pdf"))
        document.add_paragraph(text)
        document.save(folder / f"{name}.docx")
        canvas.drawString(50, 700, "A contract.")
        canvas.save()


def write_state_dict(file):
    names = {"backbone.": "bert.", "head.lstm.": "bilstm.", "head.classifier.": "fc."}
    names |= {"head.gates.0.": "gate_a.", "head.gates.1.": "gate_b."}
    model, _, _ = build("eramm", "google-bert/bert-base-chinese", 3, "paper", 0, {"lstm_size": 256})
    weights = model.state_dict().items()
    torch.save(
        {new + key[len(old) :]: w for key, w in weights for old, new in names.items() if key.startswith(old)}, file
    )


def with_stated_results_checked(code):
    """An expression whose comment starts with a literal must give that, to the two decimals that the docs show."""

    def checked(line):
        return f"assert rounded({line[1]}) == {line[2]}, {line[0]!r}"

    check = "import json\nrounded = lambda x: json.loads(json.dumps(x), parse_float=lambda s: round(float(s), 2))\n"
    return check + re.sub(r"""^([\w.]+\(.*\S)  # (\{.*\}|\[.*\]|".*"|[\d.]+$).*""", checked, code, flags=re.MULTILINE)


def test_a_stated_result_that_is_wrong_fails():
    exec(with_stated_results_checked('dict(score=0.834)  # {"score": 0.83}'), {})
    with pytest.raises(AssertionError):
        exec(with_stated_results_checked('dict(score=0.844)  # {"score": 0.83}'), {})


def check_result(name, arguments, printed):
    """Of the default model, on the files of `write_inputs`."""
    option = dict(pairwise(arguments))
    if name == "search" and not Path(arguments[0], "index.json").read_text().count("reranker"):
        assert printed.splitlines()[1].endswith(next(iter(FAQ)))
    elif name == "match":
        table = pd.read_excel(option["--output"], engine="calamine")
        assert all(question in FAQ[answer] for question, answer in zip(table["问题"], table["match_答案"], strict=True))
    elif name == "dedup":
        table = pd.read_excel(option["--output"], engine="calamine")
        assert len(table) == 6 and set(table["cluster"][:3]).isdisjoint(table["cluster"][3:])
    elif name == "evaluate":
        assert re.match(r"Pairs +8\nAccuracy", printed)
    elif name == "train":
        assert f"{zhsim.load(option['--output']).model.config.threshold:.4f}" in printed
    if "--html" in option:
        assert {"compare": "主教练", "overlap": "Copied"}.get(name, "ROC curve") in Path(option["--html"]).read_text(
            "utf-8"
        )


@pages_with("python")
def test_the_python_snippets_run(page, default, make_checkpoint, tmp_path, monkeypatch):
    code = "\n".join(blocks(page, "python"))
    write_inputs(tmp_path)
    for architecture in ("eramm", "hierbert"):
        shutil.copytree(make_checkpoint(architecture), tmp_path / f"my-{architecture}")
    if "best.pt" in code:
        write_state_dict(tmp_path / "best.pt")
    monkeypatch.chdir(tmp_path)
    exec(with_stated_results_checked(code), {})


@pages_with("bash")
def test_the_commands_run(page, default, make_checkpoint, tmp_path, monkeypatch):
    write_inputs(tmp_path)
    shutil.copytree(make_checkpoint("eramm"), tmp_path / "my-eramm")
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"(?:^|scripts/|-m )zhsim (.*)", "".join(blocks(page, "bash")), re.MULTILINE)
    assert lines
    for name, *arguments in (shlex.split(line, comments=True) for line in dict.fromkeys(lines)):
        if name in ONLY_PARSED:
            COMMANDS[name].make_context(name, arguments)
            continue
        if name in ("train", "pretrain"):  # each example has its own output folder in mind, and one step shows it works
            shutil.rmtree(arguments[arguments.index("--output") + 1], ignore_errors=True)
            arguments += ["--max-steps", 1, *["--layers", 1] * ("--layers" not in arguments)]
        done = zhsim_command(name, *arguments)
        assert done.exit_code == 0, done.stderr
        check_result(name, arguments, done.stdout)


def test_each_flag_in_a_synopsis_exists_and_each_link_leads_somewhere():
    for page in PAGES:
        for name, rest in re.findall(r"^zhsim (\w+)(.*)", "".join(blocks(page, "")), re.MULTILINE):
            assert set(re.findall(r"--[\w-]+", rest)) <= {flag for p in COMMANDS[name].params for flag in p.opts}, name
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                page.name,
                anchor,
            )


def test_the_readmes_first_score_is_the_default_models(default):
    assert f"{default('怎么退货', '如何申请退货')['score']:.4f} similar" in (ROOT / "README.md").read_text("utf-8")


def test_the_api_reference_has_every_public_name_as_it_is():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert page == runpy.run_path(ROOT / "scripts/api_reference.py")["render"](), "Run scripts/api_reference.py."
    assert {"load", "train", "Index"} <= set(dir(zhsim)) == set(re.findall(r"^## `zhsim\.(\w+)`", page, re.MULTILINE))
