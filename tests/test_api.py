import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import mgel_tf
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


def test_takes_a_matrix_of_labels():
    matrix = np.array([LABELS["insult"], ["punch" in text for text in TEXTS]]).T
    predicted = MgelClassifier().fit(TEXTS, matrix).predict(["stupid idiot", "punch"])
    assert predicted.tolist() == [[1, 0], [0, 1]]
