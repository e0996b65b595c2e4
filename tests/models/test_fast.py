import numpy as np

import mgel_tf
from mgel_tf.data.sources import read_examples
from mgel_tf.models import kinds
from tools import build_fast
from tools.reserved import reserved_identities

LABELS = ("toxicity", "severe_toxicity", "identity_attack", "insult", "profanity", "threat")


def test_has_six_labels_in_8_mb():
    assert kinds.read("fast").labels == LABELS
    assert sum(path.stat().st_size for path in kinds.PRESETS["fast"].iterdir()) <= 8_000_000


def test_tells_plain_cases_apart():
    post = "The bridge was rebuilt in stone after the flood, as the parish records show. " * 200
    texts = [
        "Thanks for the source!",
        "you",
        post,
        "You are an idiot",
        post + "Shut up, you idiot.",
    ]
    assert (mgel_tf.predict(texts)[:, 0] > 0.5).tolist() == [False, False, False, True, True]
    assert mgel_tf.predict(["I will kill you"])[0, LABELS.index("threat")] > 0.5


def test_saw_no_validation_test_or_audit_text(corpora):
    reserved = reserved_identities(corpora, build_fast.CORPUS)
    assert np.isin(read_examples("jigsaw_toxic_part:train", corpora).identities, reserved).any()
    assert not np.isin(kinds.read("fast").seen, reserved).any()
