import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.sklearn import MgelClassifier
from tests import toy

TEXTS, LABELS = toy.corpus(120)


def test_a_plain_sequence_is_the_label_toxicity():
    model = mgel_tf.train("nblr", np.array(TEXTS), np.array(LABELS["insult"], bool))
    assert model.labels == ("toxicity",)
    assert mgel_tf.predict(iter(["you idiot"]), model)[0, 0] > 0.5


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", [1], "not one string"),
        ({"text": "a"}, [1], "not a table"),
        (["a", None], [0, 1], "text 2 is NoneType"),
        (["a", "b"], [1], "2 texts but 1 values"),
        (["a", "b"], [1, 1], "one class only"),
        (["a", "b"], [0, 3], "row 2"),
        ([], [], "no values"),
    ],
)
def test_bad_arguments_are_named(texts, labels, message):
    with pytest.raises(mgel_tf.InputError, match=message):
        mgel_tf.train("nblr", texts, labels)


def test_cross_validates():
    scores = cross_val_score(MgelClassifier(), TEXTS, LABELS["insult"], cv=2, scoring="roc_auc")
    assert scores.min() > 0.95


def test_a_grid_search_reaches_the_config():
    names = np.where(LABELS["insult"], "rude", "kind")
    search = GridSearchCV(MgelClassifier(), {"nblr__c": [1e-6, 4]}, cv=2).fit(TEXTS, names)
    assert search.best_params_ == {"nblr__c": 4}
    assert search.predict(["stupid idiot", "good music"]).tolist() == ["rude", "kind"]
    assert search.best_estimator_.model_.labels == ("rude",)
    assert clone(search.best_estimator_).overrides == {"nblr.c": 4}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_takes_a_matrix_of_labels(form):
    matrix = np.array([LABELS["insult"], ["punch" in text for text in TEXTS]]).T
    predicted = MgelClassifier().fit(TEXTS, form(matrix)).predict(["stupid idiot", "punch"])
    assert predicted.tolist() == [[1, 0], [0, 1]]


def test_pandas_and_arrow_columns_pair_by_position(nblr):
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    frame = pandas.DataFrame({"text": TEXTS, **LABELS}, index=range(900, 780, -1))
    table, plain = arrow.table({"text": TEXTS, **LABELS}), Examples.of(TEXTS, LABELS)
    for texts, labels in (
        (frame.text, frame[list(LABELS)].convert_dtypes()),
        (table["text"], table.select(list(LABELS))),
        (frame.text.astype("string"), {name: table[name] for name in LABELS}),
    ):
        assert Examples.of(texts, labels).sha256() == plain.sha256()
    assert mgel_tf.train("nblr", frame.text, frame.insult, init=nblr).labels == nblr.labels
    np.testing.assert_array_equal(nblr.predict(table["text"]), nblr.predict(TEXTS))
    assert nblr.explain(arrow.array(["idiot"])) == nblr.explain(["idiot"])


def test_an_nblr_gets_the_scale_and_still_learns_every_row(nblr):
    assert "insult" in nblr.artifact.scales
    assert nblr.artifact.data["train"]["rows"] == 300
    assert nblr.artifact.trained_on(toy.corpus()[0]).all()


def test_a_weight_counts_as_copies_of_its_row():
    texts, labels, weights = ["same"] * 2 + ["other"], [1, 0, 0], [300, 100, 100]
    model = mgel_tf.train("nblr", texts, labels, weights=weights)
    assert model.predict(["same"])[0, 0] == pytest.approx(0.75, abs=0.01)
    with pytest.raises(mgel_tf.InputError, match="from 0 up"):
        mgel_tf.train("nblr", texts, labels, weights=[1, -1, 1])


FORKS = """
import os, signal, sys
import keras, mgel_tf, numpy as np

def in_a_child(work):
    if not (child := os.fork()):
        signal.alarm(200)
        try:
            print(work(), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        os._exit(0)
    os.waitpid(child, 0)

model = mgel_tf.load(sys.argv[1])
in_a_child(lambda: model.predict(["you idiot"])[0, 0])
print(model.predict(["you idiot"])[0, 0], flush=True)
in_a_child(lambda: model.predict(["you idiot"]))
print(float(keras.saving.load_model(sys.argv[2])(np.array(["you idiot"], object))[0, 0]))
"""


def test_in_a_new_process_a_model_scores_after_a_fork_and_loads_in_keras(nblr, tmp_path):
    nblr.to_keras().save(tmp_path / "m.keras")
    command = [sys.executable, "-c", FORKS, toy.FIXTURES / "format_2/cascade", tmp_path / "m.keras"]
    child, parent, late, in_keras = subprocess.check_output(command, text=True).splitlines()
    assert float(child) == float(parent) and "forked after" in late
    assert float(in_keras) == pytest.approx(nblr.predict(["you idiot"])[0, 0])
