"""What the four granularities all do."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from mgel_tf import InputError
from mgel_tf.featurizers import Characters, MultiHotBytes, Subwords, Words
from mgel_tf.text import encode_all
from tests import toy

TEXTS = toy.corpus(60)[0]
PROBES = tf.constant(encode_all([*TEXTS[:3], *toy.AWKWARD[:8]]))
KINDS = [Words, Subwords, Characters, MultiHotBytes]


@pytest.fixture(scope="module", params=KINDS)
def layer(request):
    layer = request.param()
    layer.adapt(TEXTS)
    return layer


def test_adapts_to_a_dataset_as_to_a_list(layer):
    for dataset in (rows := tf.data.Dataset.from_tensor_slices(TEXTS), rows.batch(7)):
        other = type(layer)()
        other.adapt(dataset)
        assert other.vocabulary == layer.vocabulary


def test_runs_in_a_dataset(layer):
    (mapped,) = tf.data.Dataset.from_tensors(PROBES).map(layer)
    np.testing.assert_array_equal(mapped, layer(PROBES))
    np.testing.assert_array_equal(layer(PROBES[:, None]), layer(PROBES))


def test_survives_keras_saving_and_a_saved_model(layer, tmp_path):
    texts = keras.Input((), dtype="string")
    model = keras.Model(texts, layer(texts))
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(PROBES), layer(PROBES))
    loaded.export(tmp_path / "saved", verbose=False)
    served = tf.saved_model.load(str(tmp_path / "saved"))
    np.testing.assert_array_equal(served.serve(PROBES), layer(PROBES))


def test_empty_texts_are_one_step_of_padding(layer):
    output = layer(["", ""]).numpy()
    assert output.shape[:2] == (2, 1) and not output.any()
    assert layer([]).shape[0] == 0


def test_max_length_cuts_and_pads(layer):
    fixed = type(layer).from_config({**layer.get_config(), "max_length": 3})
    np.testing.assert_array_equal(fixed(PROBES), layer(PROBES)[:, :3])
    assert fixed([""]).shape[1] == 3


@pytest.mark.parametrize("kind", KINDS)
def test_must_be_adapted(kind):
    with pytest.raises(InputError, match="adapt"):
        kind()(["text"])
    with pytest.raises(InputError, match="adapt"):
        kind().token_ids(tf.constant(["text"]))


def test_words_split_at_signs_and_between_chinese_characters():
    layer = Words(["you", "'", "re", "café", "🙂", "你", "好", "a1"])
    assert layer(["YOU're\u00a0Café🙂\n你好 a1 new"]).numpy().tolist() == [[*range(2, 10), 1]]


def test_the_most_frequent_words_and_characters_are_kept():
    words, characters = Words(max_tokens=3, min_count=2), Characters(max_tokens=2)
    for each in (words, characters):
        each.adapt(["b b a a c", "bb"])
    assert (words.vocabulary, characters.vocabulary) == (("a", "b"), (" ", "b"))
    assert characters(["bc "]).numpy().tolist() == [[[0, 1], [0, 0], [1, 0]]]


def test_subwords_spell_a_new_word_from_pieces(capfd):
    layer = Subwords(max_tokens=40)
    layer.adapt(TEXTS)
    pieces = [layer.vocabulary[number - 2] for number in layer(["Idiotsong"]).numpy()[0]]
    assert len(layer.vocabulary) <= 40 and len(pieces) > 1
    assert "".join(pieces) == "▁idiotsong"
    assert b"subwords.tsv" not in layer.get_state()["model"].tobytes()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("size", "texts", "message"), [(3, TEXTS, "one for each"), (99, [" "], "blank")]
)
def test_subwords_that_cannot_be_learned(size, texts, message):
    with pytest.raises(InputError, match=message):
        Subwords(max_tokens=size).adapt(texts)


@pytest.mark.parametrize(
    ("kind", "vocabulary"),
    [
        (Words, ["a", "a"]),
        (Words, "ab"),
        (Characters, ["ab"]),
        (MultiHotBytes, [256]),
        (MultiHotBytes, ["K"]),
    ],
)
def test_a_wrong_vocabulary_is_refused(kind, vocabulary):
    with pytest.raises(InputError, match="vocabulary"):
        kind(vocabulary)
