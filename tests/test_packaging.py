"""Installs zhsim as users do. The dependencies are borrowed from the environment that runs the tests."""

import json
import shutil
import sys
import sysconfig
import venv
import zipfile

import pytest

import zhsim
from helpers import ROOT, run
from samples import PAIRS


@pytest.fixture
def source(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)


def wheel(source):
    run(sys.executable, "-m", "build", source)  # by way of the source distribution
    [file] = (source / "dist").glob("*.whl")
    assert {name.split("/")[0] for name in zipfile.ZipFile(file).namelist() if "dist-info" not in name} == {"zhsim"}
    return file


def git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_runs_outside_the_checkout(package, source, backbones, make_checkpoint, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment)
    run(sys.executable, "-m", "pip", "--python", environment, "install", "--no-deps", package(source))
    shutil.rmtree(source)
    # A path file's folder is searched for packages but not for more path files, so the editable install stays out.
    [site_packages] = environment.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = run(environment / "bin/python", "-c", "import zhsim; print(zhsim.__file__)", cwd=tmp_path).stdout
    assert found.startswith(str(environment))

    command = environment / "bin/zhsim"
    run(command, "init", "hierbert", "model", "--backbone", backbones["bert"], cwd=tmp_path)
    result = json.loads(run(command, "compare", *PAIRS[0], "--model", "model", "--json", cwd=tmp_path).stdout)
    assert result == zhsim.load(make_checkpoint("hierbert", scoring=False))(PAIRS[0])
