import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import mgel_tf
from mgel_tf.evaluation.comparison import compare, in_words
from mgel_tf.evaluation.scored import Scored
from tests import toy

TARGETS = (np.arange(860) < 178).astype(np.float32)


def model(wrong):
    scores = abs(TARGETS - np.isin(np.arange(860), wrong)) * 0.8 + 0.1
    return Scored([b""] * 860, TARGETS, scores.astype(np.float32), 0.5)


def test_two_points_on_860_rows_may_be_noise():
    ours, other = model(np.r_[0:50, 200:250]), model(np.r_[50:106, 300:356])
    comparison = compare(ours, other)
    gain = [f1_score(TARGETS, m.flagged, average="macro") for m in (ours, other)] @ np.r_[1, -1]
    assert comparison["macro_f1"]["difference"] == pytest.approx(gain)
    assert "+2.1 points, may be noise: on these 860 rows" in in_words(comparison, 860)[0]


def test_pairing_finds_a_gain_that_separate_intervals_hide():
    ours, other = model(np.r_[0:50, 200:250]), model(np.r_[0:56, 200:256])
    assert ours.summary["intervals"]["macro_f1"][0] < other.summary["intervals"]["macro_f1"][1]
    assert compare(ours, other)["macro_f1"]["verdict"] == "better"
    assert compare(other, ours)["macro_f1"]["verdict"] == "worse"


@settings(max_examples=3)
@given(st.lists(st.integers(0, 859), max_size=200))
def test_a_model_does_not_differ_from_itself(wrong):
    for entry in compare(model(wrong), model(wrong)).values():
        assert (entry["interval"], entry["verdict"]) == ((0, 0), "may be noise")


def test_the_command_compares_by_name_or_else_with_the_first_label(
    cli, nblr_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr("mgel_tf.evaluation.metrics.RESAMPLES", 50)
    texts, labels = toy.corpus(200, seed=5)
    other, page = tmp_path / "<b>other", tmp_path / "report.html"
    mgel_tf.train("nblr", texts, [1 - value for value in labels["insult"]]).save(other)
    rows = toy.write_csv(tmp_path / "rows.csv", 100, seed=5)
    command = "evaluate", f"--model={nblr_folder}", f"--input={rows}"
    same = json.loads(cli(*command, f"--against={nblr_folder}", "--format=json").out)
    assert [c["f1"]["difference"] for c in same["against"]["labels"].values()] == [0, 0]
    assert cli(*command, f"--against={other}").refused("none of", "--label_columns")
    command += f"--against={other}", "--label_columns=insult"
    ran = cli(*command, f"--report={page}")
    assert "ROC AUC: the model is better by 100.0 points" in ran.out
    assert "stands for" in ran.err and "in the other model's training data" in ran.err
    assert "the model is better" in page.read_text() and "<b>" not in page.read_text()
    assert cli(*command, "--unseen").refused("the other model's training data", "none is left")
