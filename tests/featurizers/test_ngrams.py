import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from mgel_tf import InputError
from mgel_tf.featurizers import NGrams
from mgel_tf.featurizers.tally import Tally
from tests import toy

TEXTS = toy.corpus(40)[0] + ["aaaa aa, a!", "no no no no", ""]


@pytest.fixture(scope="module")
def layer():
    layer = NGrams()
    layer.adapt(TEXTS)
    return layer


def dense(features):
    return tf.sparse.to_dense(features).numpy()


def test_has_the_features_of_scikit_learn(layer):
    peer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True),
        TfidfVectorizer(ngram_range=(1, 4), analyzer="char", sublinear_tf=True),
    )
    theirs, ours = peer.fit_transform([f" {t} " for t in TEXTS]).toarray(), dense(layer(TEXTS))
    assert ours.shape == theirs.shape
    # The columns' order differs, and products between rows do not depend on it.
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-5)


def test_hashes_never_change():
    layer = NGrams((1, 2), (2, 2))
    layer.adapt(["Hé 你🙂"])
    assert layer.get_state()["keys"].tolist() == [
        *(17075873680, 291880701707, 386497918725, 533372071891, 561572752661, 683223411974),
        *(747866814456, 902153032964, 928459099945, 931450737648, 989878650105),
    ]


def test_case_width_spacing_and_invisible_characters_do_not_count(layer):
    rows = dense(layer(["you idiot", "YOU \n\tＩdi\u200bot "]))
    np.testing.assert_allclose(rows[0], rows[1], atol=1e-6)


@given(texts=st.lists(st.text("ab é🙂\n", max_size=12) | st.binary(max_size=8), max_size=5))
def test_projecting_equals_multiplying_the_rows(layer, texts):
    weights = np.random.RandomState(0).randn(layer.features + 1, 2).astype(np.float32)
    batch = tf.constant(texts, tf.string)
    expected = dense(layer(batch)) @ weights[:-1]
    np.testing.assert_allclose(layer.project(batch, weights), expected, atol=1e-4)


def test_adapts_to_and_runs_in_a_dataset(layer):
    dataset, other = tf.data.Dataset.from_tensor_slices(TEXTS).batch(16), NGrams()
    other.adapt(dataset)
    rows = np.concatenate([dense(batch) for batch in dataset.map(other)])
    np.testing.assert_allclose(rows, dense(layer(TEXTS)), atol=1e-6)


def test_survives_saving_in_a_keras_model(layer, tmp_path):
    texts = keras.Input((), dtype="string")
    model = keras.Model(texts, keras.layers.Dense(1)(layer(texts)))
    model.save(tmp_path / "model.keras")
    loaded, batch = keras.models.load_model(tmp_path / "model.keras"), tf.constant(TEXTS)
    np.testing.assert_allclose(loaded(batch), model(batch), atol=1e-6)


def test_keeps_the_most_widespread():
    layer = NGrams((1, 1), (0, 0), min_texts=2, max_features=1)
    layer.adapt(["a b c c c c", "a b", "a"])
    assert dense(layer(["a", "b", "c"])).tolist() == [[1], [0], [0]]


def test_must_be_adapted():
    with pytest.raises(InputError, match="adapt"):
        NGrams()(["text"])


@given(st.lists(st.lists(st.integers(0, 20))))
def test_a_tally_counts_across_merges(batches):
    tally, every = Tally(), [key for batch in batches for key in batch]
    for batch in batches:
        tally.add(np.array(batch, np.int64))
        tally.most_common(1)
    assert dict(zip(*tally.most_common(99), strict=True)) == {k: every.count(k) for k in every}
