import json

import numpy as np
import pytest

import zhsim
from helpers import scores, write_csv, zhsim_command
from samples import learnable_pairs, random_pairs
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
