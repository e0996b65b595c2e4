import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import mgel_tf
from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.flagging import flagged, reached
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.evaluation.thresholds import (
    best_for_macro_f1,
    for_count,
    for_false_alarms,
    for_precision,
    for_recall,
)
from tests import toy


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1, width=32)), min_size=1, max_size=8))
def test_no_other_cut_has_a_better_macro_f1(rows):
    targets, scores = np.array(rows, np.float32).T
    threshold = best_for_macro_f1(np.r_[targets, np.nan], np.r_[scores, np.float32(0.3)])
    if len(set(targets)) < 2 or len(set(scores)) < 2:
        assert threshold is None
        return
    cuts = [*flagging.cuts([threshold]), *np.unique(scores)[1:]]
    merits = [f1_score(targets, scores >= cut, average="macro") for cut in cuts]
    assert merits[0] == pytest.approx(max(merits))


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0, 1, width=32)), min_size=1, max_size=8),
    st.floats(0, 1),
)
def test_no_other_cut_finds_more_within_the_limit(rows, limit):
    targets, scores = np.array(rows, np.float32).T
    abusive = targets == 1
    for choose, allowed in (
        (for_precision, lambda flags: abusive[flags].mean() >= limit),
        (for_false_alarms, lambda flags: abusive.all() or flags[~abusive].mean() <= limit),
    ):
        cuts = (scores >= cut for cut in scores)
        most = max((abusive[flags].sum() for flags in cuts if allowed(flags)), default=0)
        threshold = choose(targets, scores, limit)
        assert (threshold is None) == (most == 0)
        if most:
            flags = reached(scores, threshold)
            assert allowed(flags) and abusive[flags].sum() == most


def test_the_middle_of_the_near_best_cuts_does_better_on_new_rows():
    draw = np.random.RandomState(0)
    scores = draw.beta(1, 3, 20_000).astype(np.float32)
    targets = (draw.rand(len(scores)) < scores).astype(np.float32)

    def merit(slack):
        few = zip(targets.reshape(100, -1), scores.reshape(100, -1), strict=True)
        cuts = [best_for_macro_f1(*rows, slack) for rows in few]
        return np.mean([Ranking(targets, scores).metrics(cut)["macro_f1"] for cut in cuts])

    assert merit(1) > merit(0) + 0.002


def test_rows_that_one_cut_separates_get_that_cut_whatever_the_slack():
    scores = np.arange(10, dtype=np.float32) / 10
    assert best_for_macro_f1((scores > 0.75) * 1.0, scores, slack=1) == pytest.approx(0.75)


def test_a_chosen_threshold_is_stored(tmp_path):
    model = mgel_tf.train("nblr", *toy.corpus(), overrides={"threshold": "macro_f1"})
    model.save(tmp_path / "model")
    assert 0.5 not in model.thresholds
    assert mgel_tf.load(tmp_path / "model").thresholds == model.thresholds


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 8)), min_size=1, max_size=8),
    st.floats(0.01, 1),
)
def test_no_other_cut_reaches_the_recall_with_fewer_flags(rows, least):
    targets, scores = np.array(rows, np.float32).T / np.float32([[1], [8]])
    threshold = for_recall(targets, scores, least)
    assert (threshold is None) == (not targets.any())
    if targets.any():
        enough = [cut for cut in scores if (scores >= cut)[targets == 1].mean() >= least]
        assert reached(scores, threshold).tolist() == (scores >= max(enough)).tolist()


@given(st.lists(st.tuples(*[st.integers(0, 8)] * 3), min_size=1, max_size=8), st.integers(0, 8))
def test_a_count_is_met_as_nearly_as_ties_allow_and_a_label_stays_off(rows, most):
    scores = np.array(rows, np.float32) / 8
    found, highest = for_count(scores, [0.5, 0.5, 1], most), scores[:, :2].max(axis=1)
    counts = [(highest >= cut).sum() for cut in highest]
    best = max((count for count in counts if count <= most), default=0)
    assert (0 if found is None else flagged(scores, found).sum()) == best
    assert found is None or found[2] == 1
