"""Every kind of model learns from labels, from soft labels and from a teacher, in one run each."""

import keras
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mgel_tf.data.examples import Examples
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.text import encode_all
from mgel_tf.training.run import Run
from mgel_tf.workflows import training
from mgel_tf.workflows.teaching import Teacher
from tests import toy
from tests.models.recipes import NAMES, recipe

# Half of the networks learn in one of the loop's other modes.
MODES = {
    "cnn_byte": ("mirrored", {"precision": "mixed_float16"}),
    "bilstm_word": ("mirrored", {"precision": "mixed_bfloat16", "class_weight": "balanced"}),
    "cnn_subword": ("mirrored", {"xla": True}),
    "bilstm_byte": ("cpu", {"xla": True}),
}
# Validation has a graph of its own, which takes a second to trace.
VALIDATED = {*MODES, "roberta"}
SLOW = {"cnn_byte", "bilstm_character", "enhanced_bert_byte", "mgel_tiny"}
DOUBTFUL = "thanks thanks thanks thanks"


def rows_and_pile():
    """No labelled row has the word "loser", so only the teacher can tell of it."""
    texts, labels = toy.corpus()
    rows, taught = Examples.of(texts, labels), np.array(["loser" in text for text in texts])
    votes = Examples.of([DOUBTFUL] * 30, {"insult": [0.7] * 30, "threat": [0] * 30}, soft=True)
    return Examples.joined([rows.take(~taught), votes]), rows.take(taught).texts


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in NAMES]
)
def test_learns_each_label_and_is_saved_whole(name, nblr, shallow_hub, tmp_path):
    (config, overrides), (rows, pile) = recipe(name, tmp_path, shallow_hub), rows_and_pile()
    strategy, settings = MODES.get(name, ("auto", {}))
    if settings:
        overrides = toy.small(name, **settings) | {"input.max_length": 48}
    measured = Examples.of(*toy.corpus(200, seed=1))
    probes = Examples.of([DOUBTFUL], {label: [None] for label in rows.labels})
    measured = Examples.joined([measured, probes])
    validation = measured if name in VALIDATED else Examples.none(rows.labels)
    if name == "task_ensemble":  # it needs some, and learns no text that it is validated on
        validation = measured.take(np.arange(200))
    artifact, _, scores = training.train(
        load_config(config, overrides),
        rows,
        validation,
        Run(strategy),
        training.Output(tmp_path / "model"),
        Teacher(nblr.artifact, encode_all(pile), cache=str(tmp_path.parent / "teacher")),
    )
    assert artifact.labels == ("insult", "threat")
    assert loading.read(tmp_path / "model").same_as(artifact)
    if name not in VALIDATED:
        scores = loading.load(tmp_path / "model").predict(measured.texts)
    for column, targets in zip(scores.T, measured.targets.T, strict=True):
        assert roc_auc_score(targets[targets >= 0], column[targets >= 0]) > 0.95
    assert ((scores[:-1, 0] > 0.5) == measured.targets[:-1, 0]).mean() > 0.85
    assert scores[-1, 0] == pytest.approx(0.7, abs=0.15)
    assert keras.config.dtype_policy().name == "float32"
