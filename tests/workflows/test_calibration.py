import html
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.scales import half_toxic, rescaled
from mgel_tf.models import loading
from mgel_tf.text import encode_all
from mgel_tf.workflows import calibration, cascade
from tests import toy

CASCADE = toy.FIXTURES / "format_2" / "cascade"


def test_platt_finds_the_line_and_heeds_weights():
    draw = np.random.RandomState(0)
    odds = draw.normal(0, 1, (20_000, 1))
    targets = (draw.rand(*odds.shape) < expit(2 * odds - 1)).astype(np.float32)
    rows = Examples([b""] * len(odds), ("a",), targets)
    assert calibration.platt(expit(odds), rows)[0] == pytest.approx([2, -1], abs=0.06)
    doubled = calibration.platt(expit(odds), replace(rows, weights=1 + targets[:, 0]))
    assert doubled[0] == pytest.approx([2, np.log(2) - 1], abs=0.06)
    assert calibration.platt(expit(odds[:15]), rows.take(np.arange(15))).tolist() == [[1, 0]]


def test_calibrate_makes_a_timid_model_sure():
    texts, labels = toy.corpus(600)
    timid, sure = (
        mgel_tf.train("nblr", texts, labels, overrides={"nblr.c": 0.01, "calibrate": calibrate})
        for calibrate in (False, True)
    )
    probes, truth = toy.corpus(100, seed=1)
    before, after = (model.predict(probes)[:, 0] for model in (timid, sure))
    assert abs(after - truth["insult"]).mean() < abs(before - truth["insult"]).mean() / 2
    assert np.corrcoef(logit(before), logit(after))[0, 1] > 0.9999


def test_the_level_is_chosen_on_the_scores_that_are_served():
    artifact = cascade.with_level(loading.read(CASCADE), 0.1)
    texts = encode_all([*toy.corpus(40)[0], "we read the garden page " * 40 + "you idiot", ""])
    windows = cascade.WindowScores.of(artifact, texts)
    served = loading.build(artifact).predict_outputs(texts)["member_scores"]
    np.testing.assert_allclose(windows.member_scores(0.1), served, atol=1e-6)
    assert abs(windows.member_scores(0) - served).max() > 1e-3


def test_a_level_that_costs_too_much_is_passed_over(monkeypatch):
    # The first member misses one abusive text, with 0.035, that the second finds.
    scores = np.float32([[0.035, 0.9], [0.5, 0.1], [0.001, 0.001], [0.9, 0.9]])
    windows = cascade.WindowScores(np.repeat(scores[..., None], 2, axis=2), np.arange(4), 0)
    monkeypatch.setattr(cascade.WindowScores, "of", lambda *_: windows)
    artifact = replace(loading.read(CASCADE), arrays={"shares": np.full((2, 2), 0.5)})
    rows = Examples.of(list("abcd"), {"insult": [1, 0, 0, 1]})
    levels = [cascade.tuned(artifact, [rows], most).config.ensemble.clear_below for most in (0, 1)]
    assert levels == [0.03, 0.1]


def test_the_half_toxic_scale_undoes_a_rare_labels_prior():
    draw = np.random.RandomState(0)
    chances = 1 / (1 + np.exp(-draw.normal(-3, 2, (20_000, 2))))
    targets = (draw.rand(*chances.shape) < chances).astype(np.float32)
    targets[:, 1] = np.nan
    scales = half_toxic(["known", "unknown"], targets, chances)
    assert list(scales) == ["known"]
    assert rescaled(targets[:, 0].mean(), scales["known"]) == pytest.approx(0.5, abs=0.02)


def test_a_rare_labels_scale_is_its_own_beside_a_common_one():
    draw = np.random.RandomState(0)
    chances = 1 / (1 + np.exp(-draw.normal([-1, -6], 2, (40_000, 2))))
    targets = (draw.rand(*chances.shape) < chances).astype(np.float32)
    scales = half_toxic(["common", "rare"], targets, chances)
    assert rescaled(targets[:, 1].mean(), scales["rare"]) == pytest.approx(0.5, abs=0.05)


def test_train_stores_the_scale_and_the_report_shows_it(cli, tmp_path):
    train, model = toy.write_csv(tmp_path / "rows.csv", 600), tmp_path / "m"
    cli("train", f"--train={train}", f"--output={model}")
    assert list(loading.read(model).scales) == ["insult", "threat"]
    cli("evaluate", f"--model={model}", f"--input={train}", f"--report={tmp_path / 'r.html'}")
    page = html.unescape((tmp_path / "r.html").read_text("utf-8"))
    assert page.count(">On Perspective's scale") == 2  # as a column's heading
