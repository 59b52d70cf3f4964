"""The rules of docs/contributing.md that a linter does not hold."""

import re
import sys
from pathlib import Path

import pytest

import zhsim
from helpers import ROOT, run, run_python, write_csv, zhsim_command
from samples import PAIRS

MALFORMED = [("text", "text_pair"), *PAIRS * 40, ("怎么退货", "")]


def test_folders_import_only_downwards_and_io_imports_no_torch():
    assert "2 kept, 0 broken" in run(Path(sys.executable).with_name("lint-imports"), "--no-cache", cwd=ROOT).stdout


def test_a_malformed_table_is_refused_before_torch_is_imported(tmp_path):
    code = """
import sys, zhsim, zhsim.cli
try:
    zhsim.score(sys.argv[1], sys.argv[2])
except ValueError as error:
    print(error)
zhsim.cli.app(["score", sys.argv[1]], standalone_mode=False)
print("torch" in sys.modules)
"""
    done = run_python(code, write_csv(tmp_path / "pairs.csv", MALFORMED), tmp_path / "scores.xlsx")
    assert done.stdout.endswith(f"row {len(MALFORMED)}, text_pair: the text is missing.\nFalse\n")
    assert "the text is missing" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "score {table} --model {absent}",
        "evaluate {table} --model {absent}",
        "calibrate {table} --model {absent} --output {new}",
        "export {absent} {new} --check {table}",
        "train {absent} --train {table} --output {new}",
        "distill {absent} --train {table} --output {new}",
        "pretrain {table} --backbone {absent} --output {new} --text-column 2",
        "index {table} --model {absent} --output {new} --text-column 2",
        "index {table} --output {absent} --add --text-column 2",
        "index {table} --output {absent} --remove --text-column 2",
        "match {absent} {table} --text-column 2",
        "dedup {table} --model {absent} --text-column 2",
    ],
)
def test_a_table_is_checked_before_any_model_is_loaded(command, tmp_path):
    table = write_csv(tmp_path / "pairs.csv", [("text", "text_pair", "label"), *((*row, 1) for row in MALFORMED[1:])])
    paths = {"table": table, "absent": tmp_path / "absent", "new": tmp_path / "new"}
    assert "the text is missing" in zhsim_command(*(word.format(**paths) for word in command.split())).stderr


def test_the_library_names_an_argument_and_the_command_its_flag(tmp_path):
    table = write_csv(tmp_path / "pairs.csv", [("甲", "乙", "丙")] * 3)
    with pytest.raises(ValueError, match=r"Name them with `text_column` and `pair_column`\.$"):
        zhsim.score(table)
    assert zhsim_command("score", table).stderr.endswith("Name them with --text-column and --pair-column.\n")
    library = [file for file in (ROOT / "src/zhsim").rglob("*.py", recurse_symlinks=True) if file.parent.name != "cli"]
    assert len(library) > 50
    assert [file.name for file in library if re.search(r"[ \"`]--(?!help)[a-z]", file.read_text("utf-8"))] == []
