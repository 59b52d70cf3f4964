import inspect
import json
import shutil
import sys
import zipfile

import pytest

import zhsim
from helpers import run, run_python, zhsim_command
from samples import FOOTBALL, PAIRS


def test_help_does_not_import_torch():
    done = run(sys.executable, "-X", "importtime", "-m", "zhsim", "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "compare" in done.stdout
    assert imported & {"typer", "torch", "transformers"} == {"typer"}


@pytest.mark.parametrize(
    "imports",
    [
        "import zhsim, transformers",
        "import transformers, zhsim",
        "import zhsim, sentence_transformers",
        "import zhsim.modeling.modeling_eramm",
        "import zhsim.configuration.saving",
    ],
)
def test_importing_zhsim_registers_everything_in_any_order(make_checkpoint, imports):
    code = f"""{imports}
import sys
from transformers import pipeline
print(pipeline("text-similarity", model=sys.argv[1])("退货", "退货")["label"])
"""
    assert run_python(code, make_checkpoint("eramm")).stdout == "similar\n"


def test_compare_prints_the_pipelines_result_and_nothing_else(pipe, checkpoint):
    expected = pipe(PAIRS[0])
    done = run(sys.executable, "-m", "zhsim", "compare", *PAIRS[0], "--model", checkpoint)
    assert (done.stdout, done.stderr) == (f"{expected['score']:.4f} {expected['label']}\n", "")
    assert json.loads(zhsim_command("compare", *PAIRS[0], "--model", checkpoint, "--json").stdout) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
def test_compare_reads_files_as_people_save_them(pipe, checkpoint, encoding, tmp_path):
    texts = [f"比赛\n\n{FOOTBALL}\n", "怎么退货"]
    for name, text in zip("ab", texts, strict=True):
        (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    result = zhsim_command("compare", "--files", tmp_path / "a", tmp_path / "b", "--model", checkpoint, "--json")
    assert json.loads(result.stdout).items() > pipe(*texts).items()


def test_errors_name_their_cause_on_standard_error(make_checkpoint, backbones, tmp_path):
    model = make_checkpoint("hierbert")
    (tmp_path / "good.txt").write_text("退货", encoding="utf-8")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "huge.txt").write_bytes(b"a" * 9_000_000)
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n")
    with zipfile.ZipFile(tmp_path / "report.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", FOOTBALL)
    damaged = shutil.copytree(model, tmp_path / "damaged")
    (damaged / "model.safetensors").write_bytes(b"cut short")

    def files(name):
        return ["compare", "--files", tmp_path / "good.txt", tmp_path / name, "--model", model]

    cases = {
        "B: the text is blank": ["compare", "退货", " ", "--model", model],
        "never been trained": ["compare", *PAIRS[0], "--model", make_checkpoint("eramm", scoring=False)],
        "zhsim init eramm": ["compare", *PAIRS[0], "--model", backbones["bert"]],
        "nowhere is not a folder": ["compare", *PAIRS[0], "--model", tmp_path / "nowhere"],
        "has no config.json": ["compare", *PAIRS[0], "--model", tmp_path],
        "weights are damaged": ["compare", *PAIRS[0], "--model", damaged],
        "absent.txt": files("absent.txt"),
        "empty.txt: the text is blank": files("empty.txt"),
        "huge.txt is over the limit": files("huge.txt"),
        "report.docx is not a docx": files("report.docx"),
        "scan.pdf is a damaged": files("scan.pdf"),
        "Choose from eramm, hierbert": ["init", "bert", tmp_path / "out"],
        "missing is not a folder": ["init", "eramm", tmp_path / "out", "--backbone", tmp_path / "missing"],
        "already exists": ["init", "eramm", model, "--backbone", backbones["bert"]],
    }
    for message, arguments in cases.items():
        result = zhsim_command(*arguments)
        assert (result.exit_code, result.stdout) == (1, ""), message
        assert message in result.stderr


def test_init_applies_its_options(backbones, tmp_path):
    result = zhsim_command(
        "init", "hierbert", tmp_path, "--backbone", backbones["bert"], "--layers", 1, "--preset", "paper"
    )
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path}\n")
    config = zhsim.load(tmp_path).model.config
    assert (config.text_config.num_hidden_layers, config.max_sentences, config.document_threshold) == (1, 80, None)


SWALLOWING = """
import signal, sys, time, zhsim.cli
class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
def bare_except():
    try:
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        pass
def as_another_error():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed")
@zhsim.cli.app.command()
def trial(place: str):
    try:
        globals()[place]()
        for _ in range(2000):
            time.sleep(0.01)
        print("went on")
    finally:
        time.sleep(0.3)
        print("cleaned up")
zhsim.cli.main()
"""


@pytest.mark.parametrize("place", ["Finalised", "bare_except", "as_another_error"])
def test_ctrl_c_ends_a_command_wherever_it_lands(place):
    default = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job ignores it
    done = run_python(default + SWALLOWING, "trial", place, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up\n", "")


def test_each_public_function_has_a_signature():
    functions = [value for name in zhsim.__all__ if inspect.isfunction(value := getattr(zhsim, name))]
    assert len(list(map(inspect.signature, functions))) > 20
