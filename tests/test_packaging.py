"""Installs zhsim as users do. The dependencies are borrowed from the environment that runs the tests."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
import zipfile

import httpx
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


def install(package, source, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment)
    run(sys.executable, "-m", "pip", "--python", environment, "install", "--no-deps", package(source))
    shutil.rmtree(source)
    # A path file's folder is searched for packages but not for more path files, so the editable install stays out.
    [site_packages] = environment.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = run(environment / "bin/python", "-c", "import zhsim; print(zhsim.__file__)", cwd=tmp_path).stdout
    assert found.startswith(str(environment))
    return environment


def test_the_space_starts_from_a_built_wheel(source, make_checkpoint, tmp_path):
    python = install(wheel, source, tmp_path) / "bin/python"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{(port := probe.getsockname()[1])}"
    settings = {
        "ZHSIM_MODEL": str(make_checkpoint("hierbert")),
        "GRADIO_SERVER_PORT": str(port),
        "PYTHONUNBUFFERED": "1",
    }
    space = shutil.copytree(ROOT / "examples/space", tmp_path / "space")
    with subprocess.Popen(
        [python, "app.py"], cwd=space, env=os.environ | settings, stdout=subprocess.PIPE, text=True
    ) as app:
        try:
            assert any(url in line for line in app.stdout)
            config = httpx.get(f"{url}/config", trust_env=False).json()
            assert not config["analytics_enabled"] and "去重" in config["i18n_translations"]["zh"].values()
            call = {"data": ["货款一千元。", None, "货款九千元。", None]}
            event = httpx.post(
                f"{url}/gradio_api/call/compare", json=call, headers={"accept-language": "zh"}, trust_env=False
            ).json()
            result = httpx.get(f"{url}/gradio_api/call/compare/{event['event_id']}", trust_env=False, timeout=60).text
            assert "1 处改动" in json.loads(result.rpartition("data: ")[2])[0]
        finally:
            app.kill()


def test_an_install_from_git_runs_outside_the_checkout(source, backbones, make_checkpoint, tmp_path):
    command = install(git_url, source, tmp_path) / "bin/zhsim"
    run(command, "init", "hierbert", "model", "--backbone", backbones["bert"], cwd=tmp_path)
    result = json.loads(run(command, "compare", *PAIRS[0], "--model", "model", "--json", cwd=tmp_path).stdout)
    assert result == zhsim.load(make_checkpoint("hierbert", scoring=False))(PAIRS[0])
