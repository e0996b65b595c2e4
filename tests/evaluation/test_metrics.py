import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from mgel_tf.evaluation.metrics import Ranking

ROWS = st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.7, 1])), max_size=30)


@given(ROWS, st.sampled_from([0.0, 0.2, 0.5, 0.9]))
def test_every_metric_equals_scikit_learns(rows, threshold):
    targets, scores = np.float32([(0, 0.3), (1, 0.3), *rows]).T
    flags = scores >= np.float32(threshold)
    expected = {
        "roc_auc": metrics.roc_auc_score(targets, scores),
        "pr_auc": metrics.average_precision_score(targets, scores),
        "mcc": metrics.matthews_corrcoef(targets, flags),
        "accuracy": metrics.accuracy_score(targets, flags),
    }
    for prefix, average in (("", "binary"), ("macro_", "macro"), ("weighted_", "weighted")):
        *found, _ = metrics.precision_recall_fscore_support(
            targets, flags, average=average, zero_division=0
        )
        expected |= {
            prefix + n: v for n, v in zip(("precision", "recall", "f1"), found, strict=True)
        }
    assert Ranking(targets, scores).metrics(threshold) == pytest.approx(expected)


def test_the_interval_of_accuracy_is_the_binomial_one():
    targets = np.arange(1000) % 2
    scores = np.where(np.arange(1000) < 800, targets, 1 - targets).astype(np.float32)
    margin = 1.96 * math.sqrt(0.8 * 0.2 / 1000)
    interval = Ranking(targets, scores).intervals(0.5)["accuracy"]
    assert interval == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.004)


def test_one_class_has_no_area():
    assert math.isnan(Ranking(np.ones(3), np.float32([0.1, 0.6, 0.7])).metrics(0.5)["roc_auc"])
