"""Checkpoints, exports and indexes that earlier releases saved. Never remake these files."""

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


def test_a_released_export_and_index_keep_their_results(tmp_path):
    with tarfile.open(ROOT / "tests/released/format_2.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text("utf-8"))
    assert_same_results(zhsim.load(tmp_path / "export")(expected["export"]["pairs"]), expected["export"]["results"])
    index = zhsim.Index(tmp_path / "index")
    hits = [
        hit | {name: pytest.approx(hit[name], abs=1e-5) for name in ("score", "relevance")}
        for hit in expected["index"]["hits"]
    ]
    assert index.search(expected["index"]["query"], 20, threshold=0) == hits
    assert index.add(["怎么退货"]) == range(18, 19)
