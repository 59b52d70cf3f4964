import json
import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig, BertModel

import zhsim
from helpers import scores, write_csv, zhsim_command
from samples import learnable_pairs, random_pairs
from zhsim.training.edits import edit_pairs
from zhsim.training.examples import Example, Text
from zhsim.training.student import make_student


def test_a_student_learns_its_teachers_scores_from_unlabelled_pairs(make_checkpoint, architecture, tmp_path):
    folder = make_checkpoint(architecture, threshold=0.7)
    pairs = write_csv(tmp_path / "pairs.csv", random_pairs(400, longest=8))
    flags = ["--train", pairs, "--output", tmp_path / "student", "--epochs", 8, "--learning-rate", 3e-3, "--json"]
    metrics = json.loads(zhsim_command("distill", folder, *flags).stdout)
    teacher, student, test = zhsim.load(folder), zhsim.load(tmp_path / "student"), random_pairs(200, 1, longest=8)
    untaught = type(teacher)(make_student(teacher.model, 1), teacher.tokenizer)
    before, after = (
        np.abs(np.subtract(scores(pipe(test)), scores(teacher(test)))).mean() for pipe in (untaught, student)
    )
    assert after < 0.8 * before
    assert metrics["spearman"] > 0.4
    assert 0.5 < metrics["agreement"] <= 1
    assert (student.model.config.text_config.num_hidden_layers, student.model.config.threshold) == (1, 0.7)
    assert "against the teacher" in (tmp_path / "student" / "README.md").read_text("utf-8")


def test_labels_calibrate_the_student(checkpoint, tmp_path):
    dev = learnable_pairs(40, seed=1)
    metrics = zhsim.distill(checkpoint, learnable_pairs(64), tmp_path, dev=dev, epochs=1)
    assert zhsim.load(tmp_path).model.config.threshold == metrics["threshold"] != 0.5
    assert zhsim.calibrate(dev, tmp_path)["threshold"] == pytest.approx(metrics["threshold"], abs=1e-3)


def test_a_student_must_be_shallower_than_a_trained_teacher(make_checkpoint, tmp_path):
    with pytest.raises(ValueError, match="fewer than its teacher's 2"):
        zhsim.distill(make_checkpoint("eramm"), learnable_pairs(40), tmp_path, layers=2)
    with pytest.raises(ValueError, match="never been trained"):
        zhsim.distill(make_checkpoint("eramm", scoring=False), learnable_pairs(40), tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def wide_teacher(backbones, tmp_path_factory):
    backbone = shutil.copytree(backbones["bert"], tmp_path_factory.mktemp("wide") / "backbone")
    BertModel(BertConfig.from_pretrained(backbone, hidden_size=64, initializer_range=0.02)).save_pretrained(backbone)
    zhsim.train("eramm", learnable_pairs(400), backbone.parent / "teacher", backbone=backbone, epochs=2, layers=1)
    return backbone.parent / "teacher"


def test_many_pairs_make_a_narrow_student_that_learns_from_its_teacher_alone(wide_teacher, tmp_path, monkeypatch):
    monkeypatch.setattr("zhsim.training.distillation._MIN_NARROW_PAIRS", 500)
    monkeypatch.setattr("zhsim.training.distillation._NARROW_WIDTH", 32)
    metrics = zhsim.distill(wide_teacher, [row[:2] for row in learnable_pairs(600, seed=2)], tmp_path, epochs=3)
    student = zhsim.load(tmp_path)
    assert next(student.encode(["退货"])).shape == (4, 32)
    assert metrics["spearman"] > 0.6
    assert zhsim.evaluate(learnable_pairs(200, seed=5), tmp_path)["auc"] > 0.9


def test_a_cross_encoder_can_be_the_student(make_checkpoint, tmp_path):
    start, pairs = make_checkpoint("cross-encoder", scoring=False), learnable_pairs(64)
    zhsim.distill(make_checkpoint("eramm"), pairs, tmp_path, student=start, layers=1, epochs=1)
    student = zhsim.load(tmp_path)
    assert (student.model.config.model_type, student.model.config.text_config.num_hidden_layers) == ("cross_encoder", 1)
    assert 0 < student("怎么退货", "如何退货")["score"] < 1


def test_a_student_that_cannot_be_made_is_refused(make_checkpoint, wide_teacher, tmp_path):
    for teacher, options, message in [
        (wide_teacher, {"width": 48}, "multiple of 32"),
        (wide_teacher, {"width": 96}, "up to the backbone's 64"),
        (wide_teacher, {"width": 32, "layers": 0}, "at least 1"),
        (make_checkpoint("hierbert"), {"width": 16}, "is for an ERAMM"),
        (wide_teacher, {"student": make_checkpoint("hierbert")}, "an ERAMM or a cross-encoder"),
        (wide_teacher, {"student": make_checkpoint("eramm", "xlm-roberta")}, "another vocabulary"),
    ]:
        with pytest.raises(ValueError, match=message):
            zhsim.distill(teacher, learnable_pairs(40), tmp_path, **options)
    assert list(tmp_path.iterdir()) == []


@given(st.lists(st.lists(st.integers(5, 50), max_size=12), min_size=2, max_size=8), st.integers(0, 99))
def test_an_edit_keeps_the_special_tokens_the_other_text_and_the_window(rows, seed):
    random.seed(seed)
    texts = [Text(number, len(row), [(1, *row, 2)]) for number, row in enumerate(rows)]
    examples = [Example(texts[0], text, 1) for text in texts[1:]]
    for old, new in zip(examples, edit_pairs(examples, 1), strict=True):
        [(first, *middle, last)] = new.second.segments
        assert (first, last) == (1, 2) and not {1, 2} & {*middle}
        assert new.first in (old.first, old.second)
        assert new.second.tokens <= max(text.tokens for text in texts)
