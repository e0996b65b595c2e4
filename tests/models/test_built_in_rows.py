import numpy as np

from tools.built_in import derived, mixes
from tools.built_in.label_maps import BENIGN, PROFANITY, TOXICITY, examples
from tools.built_in.rows import WRITTEN


def benign(*texts):
    return examples((text, BENIGN) for text in texts)


def test_an_adjective_that_ends_in_s_stands_for_an_adjective():
    swapped = derived.swapped(benign(b"I am gay", b"muslims vote"), [b"trans", b"jews"], copies=1)
    assert swapped.texts == [b"I am trans", b"jews vote"]


def test_only_a_person_in_a_harmless_row_is_given_an_identity():
    rows = examples([(b"my friend is a pig", {**BENIGN, "toxicity": 1})])
    rows = rows.joined([rows, benign(b"a teacher came", b"my kids swim", b"my car broke")])
    described = derived.described(rows, [b"irish", b"women"], copies=1)
    assert described.texts == [b"an irish teacher came", b"my irish kids swim"]


def test_nblr_takes_swearing_for_half_toxic_and_keeps_its_other_labels():
    swearing = {**BENIGN, "toxicity": 0.2, "profanity": 1}
    rows = mixes.weighted({WRITTEN: examples([(b"damn good", swearing), (b"good", BENIGN)])})
    np.testing.assert_allclose(rows.targets[:, [TOXICITY, PROFANITY]], [[0.6, 1], [0, 0]])
    assert (rows.cell_weights[:, TOXICITY] < rows.cell_weights[:, PROFANITY]).all()
