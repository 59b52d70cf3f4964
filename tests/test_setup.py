"""scripts/setup, on a project with no dependencies so that it is quick."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from helpers import ROOT, run

PROJECT = """
[project]
name = "trial"
version = "1"
optional-dependencies = {serve = ["six"], dev = ["iniconfig"]}
scripts = {zhsim = "trial:main"}
[tool.setuptools]
py-modules = ["trial"]
"""
MAIN = """
import sys
from importlib.util import find_spec
def main():
    print("%d.%d" % sys.version_info[:2], *filter(find_spec, ["six", "iniconfig"]))
"""
run_with_uv = partial(run, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    (tmp_path / "trial.py").write_text(MAIN)
    return tmp_path


def test_it_follows_the_version_file_and_installs_only_what_a_command_needs(clone):
    def command(name):
        return run_with_uv(clone / "scripts/zhsim", name)

    (clone / ".python-version").write_text("3.15\n")
    first = command("compare")
    assert first.stdout == "3.15\n" and "Installing" in first.stderr
    assert command("compare").stderr == ""
    assert command("serve").stdout == "3.15 six\n"
    (clone / ".python-version").write_text("3.14\n")
    assert command("compare").stdout == "3.14 six\n"


def test_a_python_that_cannot_be_had_is_named(clone):
    (clone / ".python-version").write_text("3.99\n")
    done = run_with_uv(clone / "scripts/setup", check=False, UV_PYTHON_DOWNLOADS="never")
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith("Install Python 3.99")
