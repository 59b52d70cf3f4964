"""Evaluation and calibration."""

import json
import re
import shutil

import numpy as np
import pytest
from huggingface_hub import ModelCard
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import spearmanr
from sklearn import metrics as reference

import zhsim
from helpers import contents, model_scores, scores, write_csv, zhsim_command
from samples import learnable_pairs, random_pairs
from zhsim.quality.fitting import cross_fit, fit
from zhsim.quality.metrics import Predictions, measure

ROWS = learnable_pairs(60)


def predictions(labels, values):
    return Predictions(np.array(labels, dtype=float), np.array(values), np.array(values) >= 0.5, are_probabilities=True)


def overconfident(count, seed):
    """Scores whose true log-odds are a bent line of their own."""
    random = np.random.default_rng(seed)
    margins = random.uniform(-6, 5, count)
    return predictions(
        random.random(count) < expit(0.4 * margins - 0.7 + 2.5 * np.maximum(margins - 3, 0)), expit(margins)
    )


@pytest.fixture
def own_copy(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "model")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10)), max_size=30))
def test_the_figures_agree_with_scikit_learn_and_scipy(rows):
    labels, tenths = np.array([(0, 1), (1, 9), *rows]).T
    metrics, called = measure(predictions(labels, tenths / 10), resamples=0), tenths >= 5
    for name in ("accuracy", "precision", "recall", "f1"):
        assert metrics[name] == pytest.approx(getattr(reference, f"{name}_score")(labels, called))
    assert metrics["auc"] == pytest.approx(reference.roc_auc_score(labels, tenths))
    assert list(metrics["confusion_matrix"].values()) == reference.confusion_matrix(labels, called).ravel().tolist()
    grades = (labels + np.arange(len(labels)) % 3) / 4
    expected = {"pairs": len(labels), "spearman": pytest.approx(spearmanr(grades, tenths).statistic)}
    assert measure(predictions(grades, tenths / 10), resamples=0) == expected


def test_a_few_pairs_with_no_mistake_do_not_prove_a_model_perfect():
    metrics = measure(Predictions(np.array([1, 0] * 6), np.array([0.9, 0.2] * 6), np.array([True, False] * 6), False))
    assert metrics["intervals"]["accuracy"] == [0.75, 1]


def test_calibration_error_and_intervals():
    metrics = measure(predictions([1] * 600 + [0] * 400 + [0] * 1000, [0.85] * 1000 + [0.05] * 1000))
    assert metrics["calibration_error"] == pytest.approx((0.25 + 0.05) / 2)
    half_width = 1.96 * (0.8 * 0.2 / 2000) ** 0.5
    assert metrics["intervals"]["accuracy"] == pytest.approx([0.8 - half_width, 0.8 + half_width], abs=0.003)


def test_figures_that_are_undefined_are_left_out():
    assert not {"auc", "precision"} & set(measure(predictions([1, 1], [0.1, 0.2])))


def test_calibration_holds_on_other_pairs_and_keeps_their_order():
    raw = overconfident(20_000, seed=1)
    calibrated = fit(overconfident(4000, seed=0)).apply(raw)
    before, after = measure(raw, resamples=0), measure(calibrated, resamples=0)
    assert before["calibration_error"] > 0.1 > 0.02 > after["calibration_error"]
    assert after["auc"] == pytest.approx(before["auc"])
    assert after["accuracy"] > before["accuracy"] + 0.02


def test_calibration_stretches_scores_that_lie_close_together():
    raw = overconfident(2000, seed=0)
    timid = predictions(raw.labels, expit(0.3 + logit(raw.scores) / 1000))
    assert fit(timid).apply(timid).scores == pytest.approx(fit(raw).apply(raw).scores, abs=1e-3)


def test_a_target_precision_gets_the_most_recall():
    raw = overconfident(3000, seed=0)
    metrics = measure(fit(raw, 0.95).apply(raw), resamples=0)
    precisions, recalls, _ = reference.precision_recall_curve(raw.labels, raw.scores)
    assert metrics["precision"] >= 0.95
    assert metrics["recall"] == pytest.approx(recalls[precisions >= 0.95].max())
    with pytest.raises(ValueError, match=r"The best on this data is 0\.500"):
        fit(predictions([0, 1], [0.9, 0.1]), 0.95)


def test_a_pairs_own_label_does_not_reach_its_cross_fitted_score():
    raw = predictions([0, 0, 0, 0, 0, 1, 1, 1, 1, 1], [0.1, 0.1, 0.1, 0.1, 0.7, 0.8, 0.9, 0.9, 0.9, 0.9])
    assert not fit(raw).apply(raw).decisions[4]
    assert cross_fit(raw).decisions[4]


def test_calibrate_stores_what_it_fitted(own_copy, tmp_path):
    pairs = random_pairs(900, longest=6)
    raw = np.array(scores(zhsim.load(own_copy)(pairs)))
    labels = np.random.default_rng(0).random(len(pairs)) < (raw.argsort().argsort() / len(pairs)) ** 2
    file = write_csv(tmp_path / "dev.csv", [(*pair, int(label)) for pair, label in zip(pairs, labels, strict=True)])
    first = json.loads(zhsim_command("calibrate", file, "--model", own_copy, "--json").stdout)
    pipe = zhsim.load(own_copy)
    is_eramm = pipe.model.config.model_type == "eramm"
    expected = fit(Predictions(labels * 1.0, raw, labels, is_eramm))
    assert pipe.model.config.threshold == first["threshold"] == pytest.approx(expected.threshold, abs=1e-3)
    expected_scores = expected.apply(Predictions(labels, raw, labels, is_eramm)).scores
    assert scores(pipe(pairs)) == pytest.approx(expected_scores, abs=1e-3)
    assert model_scores(pipe.model, pipe.tokenizer, pairs[:50]) == pytest.approx(expected_scores[:50], abs=1e-3)
    assert zhsim.calibrate(file, own_copy)["threshold"] == pytest.approx(first["threshold"], abs=1e-3)  # no compounding

    zhsim.calibrate(file, own_copy, precision=0.8)
    assert zhsim.evaluate(file, own_copy)["precision"] >= 0.8


def test_calibrate_can_leave_the_model_as_it_is(own_copy, tmp_path):
    before = contents(own_copy)
    threshold = zhsim.calibrate(ROWS, own_copy, output=tmp_path / "copy")["threshold"]
    assert zhsim.load(tmp_path / "copy").model.config.threshold == threshold
    with pytest.raises(ValueError, match="both similar and different"):
        zhsim.calibrate(ROWS[::2], own_copy)
    assert contents(own_copy) == before


@pytest.mark.parametrize(("options", "message"), [({}, "`output`"), ({"precision": 95}, "such as 0.95")])
def test_calibrate_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        zhsim.calibrate(ROWS, **options)


def test_evaluate_prints_the_models_own_figures(checkpoint, tmp_path):
    file = write_csv(tmp_path / "test.csv", ROWS)
    metrics = json.loads(zhsim_command("evaluate", file, "--model", checkpoint, "--json").stdout)
    results, labels = zhsim.load(checkpoint)([row[:2] for row in ROWS]), [row[2] for row in ROWS]
    assert metrics["pairs"] == len(ROWS)
    assert metrics["accuracy"] == reference.accuracy_score(labels, [r["label"] == "similar" for r in results])
    assert metrics["auc"] == pytest.approx(reference.roc_auc_score(labels, scores(results)))
    assert ("calibration_error" in metrics) == ("eramm" in str(checkpoint))
    assert re.search(
        rf"Accuracy +{metrics['accuracy']:.4f}", zhsim_command("evaluate", file, "--model", checkpoint).stdout
    )


def test_the_card_keeps_its_owners_edits_and_only_current_figures(own_copy, tmp_path):
    def sets():
        return {result.dataset_name for result in ModelCard.load(card).data.eval_results}

    card, odd_name = own_copy / "README.md", "<script>[a](b).csv"
    card.write_text(
        card.read_text("utf-8").replace("language: zh", "language: zh\nlicense: mit") + "\n我的说明\n", "utf-8"
    )
    zhsim.calibrate(write_csv(tmp_path / "dev.csv", ROWS), own_copy)
    for _ in range(2):
        accuracy = zhsim.evaluate(write_csv(tmp_path / odd_name, ROWS[:31]), own_copy, card=True)["accuracy"]
    text = ModelCard.load(card).text
    assert sets() == {"dev.csv", odd_name}
    assert text.count(r"\<script\>\[a\](b).csv**, 31 pairs") == 1
    assert f"| {round(accuracy, 4)} |" in text
    assert str(tmp_path) not in card.read_text("utf-8")
    zhsim.calibrate(write_csv(tmp_path / "other.csv", ROWS[10:]), own_copy)
    assert sets() == {"other.csv"}
    assert (ModelCard.load(card).data.license, "我的说明" in ModelCard.load(card).text) == ("mit", True)


@pytest.mark.parametrize("top", [1, 4], ids=["labels", "grades"])
def test_the_report_in_a_browser(make_checkpoint, top, browser, tmp_path):
    attack = "<script>document.title='ran'</script><img src=x>"
    rows = [(a, b, n % (top + 1)) for n, (a, b, _) in enumerate(ROWS[:15])] + [(attack, attack, 0)]
    page = tmp_path / "report.html"
    metrics = zhsim.evaluate(rows, make_checkpoint("eramm"), html=page)
    browser.get(page.as_uri())
    shown = browser.page_source
    assert shown.count("&lt;script&gt;") == 2
    assert not re.search("<script|<img|https?:", shown)
    assert f"{metrics['auc' if top == 1 else 'spearman']:.4f}" in shown
    assert shown.count("<svg") == (5 if top == 1 else 2)
    assert "nan" not in shown
