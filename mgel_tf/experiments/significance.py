"""Which differences between an experiment's lines hold: paired t-tests over their runs."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from mgel_tf.experiments.summary import Line

LEVEL = 0.05


def paired_tests(lines: Sequence[Line]) -> list[dict[str, Any]]:
    """For every two lines that were measured on the same rows, with the better one first."""
    tests = [_test(*pair) for pair in combinations(lines, 2) if _is_paired(*pair)]
    for test, corrected in zip(tests, holm([test["p"] for test in tests]), strict=True):
        test |= {"holm_p": corrected, "holds": bool(corrected < LEVEL)}
    return tests


def holm(chances: Sequence[float]) -> np.ndarray:
    """p-values corrected for their number, by Holm's method. NaN is no test, and stays."""
    corrected = np.array(chances, float)
    order = np.argsort(corrected)[: (~np.isnan(corrected)).sum()]
    corrected[order] = np.maximum.accumulate(corrected[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def _is_paired(one: Line, other: Line) -> bool:
    return all(one[key] == other[key] for key in ("label", "row_hashes"))


def _test(one: Line, other: Line) -> dict[str, Any]:
    from scipy import stats  # which takes a second to import

    metric = one["headline"] if one["headline"] == other["headline"] else "roc_auc"
    # A seed that changes neither model, as with NBLR, is no further evidence.
    runs = dict.fromkeys(
        zip(one["row_hashes"], one["each"][metric], other["each"][metric], strict=True)
    )
    ours, theirs = np.array([run[1:] for run in runs], float).T
    varies = np.ptp(ours - theirs) > 1e-12
    difference = one["tuned"][metric]["mean"] - other["tuned"][metric]["mean"]
    better, worse = (other, one) if difference < 0 else (one, other)
    return {
        "better": better["name"],
        "worse": worse["name"],
        "metric": metric,
        "difference": abs(difference),
        "pairs": len(runs),
        "p": float(stats.ttest_rel(ours, theirs).pvalue) if varies else math.nan,
    }
