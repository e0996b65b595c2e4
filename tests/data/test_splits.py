import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import PAPER_FRACTIONS, hold_out, stratified_parts


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 9))
def test_each_part_gets_its_share_of_each_class(positives, negatives, seed):
    targets = np.float32([[1]] * positives + [[0]] * negatives)
    parts = stratified_parts(targets, PAPER_FRACTIONS, seed)
    for rows in (parts[:positives], parts[positives:]):
        assert (
            abs(np.bincount(rows, minlength=3) - len(rows) * np.array(PAPER_FRACTIONS)).max() <= 1
        )


def test_a_seeds_split_never_changes():
    assert stratified_parts(np.zeros((10, 1)), PAPER_FRACTIONS, 0).tolist() == [
        0,
        2,
        0,
        2,
        0,
        1,
        1,
        0,
        0,
        1,
    ]


def test_copies_of_a_text_are_held_out_together():
    texts = [form.format(n) for n in range(100) for form in ("post {}", "POST, {}!")]
    train, held = hold_out(Examples.of(texts, [n // 100 for n in range(200)]), seed=0)
    assert (len(train), len(held)) == (180, 20)
    assert not set(train.fingerprints) & set(held.fingerprints)
