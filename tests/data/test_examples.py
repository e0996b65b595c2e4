from dataclasses import replace

import numpy as np

from mgel_tf.data.examples import Examples

ROWS = Examples.of(["a", "b", "c"], {"x": [1, 0.7, None], "y": [0, 0.2, 1]}, soft=True)


def test_the_hash_sees_shares_and_weights():
    shifted = replace(ROWS, targets=np.where(ROWS.targets == np.float32(0.7), 0.6, ROWS.targets))
    others = shifted, ROWS.hard(), replace(ROWS, weights=np.float32([1, 2, 1]))
    assert len({rows.sha256() for rows in (ROWS, *others)}) == 4
    assert replace(ROWS, weights=np.ones(3)).sha256() == ROWS.sha256()


def test_weights_follow_their_rows_and_labels():
    weighted = replace(ROWS, weights=np.float32([[1, 2], [3, 4], [5, 6]]))
    other = Examples.of(["d"], {"y": [1]}, weights=[7])
    joined = Examples.joined([weighted.take([2, 0]), other]).with_labels(["y", "x"])
    np.testing.assert_array_equal(joined.weights, [[6, 5], [2, 1], [7, 1]])
    np.testing.assert_array_equal(joined.targets, [[1, np.nan], [0, 1], [1, np.nan]])
