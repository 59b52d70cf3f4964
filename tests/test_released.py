"""Checkpoints that earlier releases saved. Never remake these files."""

import json
import tarfile

import pytest

import zhsim
from helpers import ROOT, assert_same_results


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/released/*.tar.xz")), ids=lambda path: path.name)
def test_a_released_checkpoint_keeps_its_scores_and_saves_in_todays_format(archive, architecture, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text("utf-8"))[architecture]
    pipe = zhsim.load(tmp_path / architecture)
    assert_same_results(pipe(expected["pairs"]), expected["results"])
    pipe.save_pretrained(tmp_path / "again")
    again = zhsim.load(tmp_path / "again")
    assert_same_results(again(expected["pairs"]), expected["results"])
    assert again.model.config.format_version == type(again.model.config)().format_version
