"""What Apple's GPUs and Windows forbid, forbidden here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.overrides import TorchFunctionMode
from usearch import index as usearch

import zhsim
from samples import BAKING, FOOTBALL, PAIRS, TEXTS, learnable_pairs
from zhsim.search import storage


class LikeMps(TorchFunctionMode):
    """It has no float64, and a copy that does not block can be read before it is complete."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert not (kwargs or {}).get("non_blocking"), function
        result = function(*args, **kwargs or {})
        assert getattr(result, "dtype", None) is not torch.float64, function
        return result


@pytest.fixture
def like_windows(monkeypatch):
    """A file that this process has mapped cannot be deleted, moved or renamed over, and neither can its folder."""
    if not (maps := Path("/proc/self/maps")).exists():
        pytest.skip("needs /proc to list the mapped files")

    def guarded(operation):
        def run(*paths, **options):
            if not options and any(f" {Path(path).absolute()}" in maps.read_text() for path in paths):
                raise PermissionError(f"{paths} is in use")
            return operation(*paths, **options)

        return run

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


def test_scoring_searching_and_training_need_nothing_that_mps_lacks(make_checkpoint, tmp_path):
    models = [zhsim.load(make_checkpoint("hierbert")), zhsim.load(make_checkpoint("eramm"))]
    with LikeMps():
        assert all(len(pipe([*PAIRS, (FOOTBALL, BAKING)], explain=True)) == 9 for pipe in models)
        assert zhsim.index(TEXTS, tmp_path / "index", *models).search(TEXTS[0])[0]["score"] == 1
        for pipe in models:
            inputs = pipe.tokenizer([pair[:2] for pair in learnable_pairs(4)], padding=True, return_tensors="pt")
            pipe.model(**inputs, labels=torch.tensor([0, 1, 0, 1])).loss.backward()


def test_an_export_is_written_and_saved_over_while_it_is_open(make_checkpoint, like_windows, tmp_path):
    zhsim.export(make_checkpoint("hierbert"), tmp_path / "export")
    pipe = zhsim.load(tmp_path / "export")
    pipe.model.common_direction = pipe.model.common_direction.roll(1)
    pipe.save_pretrained(tmp_path / "export")
    assert zhsim.load(tmp_path / "export").model.common_direction.equal(pipe.model.common_direction)


def test_an_index_is_updated_while_it_is_open_and_tidied_later(make_checkpoint, like_windows, tmp_path):
    reader = zhsim.index(TEXTS, tmp_path, make_checkpoint("hierbert"))
    zhsim.index(TEXTS[:3], tmp_path, replace=True)
    assert len(list(tmp_path.glob("*.arrow"))) == 2 and len(reader) == 3
    reader.add(TEXTS[3:4])
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".arrow", ".arrow", ".json", ".lock"]


def test_usearch_is_never_given_a_path(make_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_EXACT_INDEX_ROWS", 4)
    given, folder = [], tmp_path / "索引"
    for name in ("save", "view", "load"):
        method = getattr(usearch.Index, name)
        monkeypatch.setattr(usearch.Index, name, lambda self, to=None, m=method: given.append(to) or m(self, to))
    zhsim.index(TEXTS, folder, make_checkpoint("hierbert"))
    assert zhsim.Index(folder).search(TEXTS[2])[0]["text"] == TEXTS[2]
    assert given and not any(isinstance(place, str | Path) for place in given)


def test_a_gbk_console_shows_what_it_can(make_checkpoint, tmp_path):
    zhsim.index([{"question": "怎么退货😀", "answer": "点击退货👍"}], tmp_path, make_checkpoint("hierbert"))
    command = [sys.executable, "-m", "zhsim", "search", tmp_path, "怎么退货😀"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "gbk"})
    assert done.stdout.decode("gbk").split() == ["1.0000", "怎么退货\\U0001f600", "answer:", "点击退货\\U0001f44d"]
