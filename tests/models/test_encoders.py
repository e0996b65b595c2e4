import keras
import keras_hub
import numpy as np
import pytest
import tensorflow as tf

import mgel_tf
from mgel_tf.models import encoder_folder
from mgel_tf.models.encoders import Encoder, starting_arrays
from mgel_tf.networks import EnhancedBert
from mgel_tf.schemas.bert import EncoderSettings
from tests import toy

TEXTS = tf.constant(["You stupid café", "a", "unheard of words here"])


@pytest.mark.parametrize("word_positions", [False, True])
def test_a_warm_start_gives_the_stock_berts_outputs(stock_bert, word_positions):
    settings = EncoderSettings(str(stock_bert), word_positions=word_positions)
    encoder = Encoder(starting_arrays(settings, []))
    inputs = encoder.inputs(TEXTS, 32)
    ids = inputs["token_ids"]
    stock = keras_hub.models.BertBackbone.from_preset(str(stock_bert))
    theirs = stock({"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": tf.sign(ids)})
    for name, ours in encoder.network()(inputs).items():
        np.testing.assert_allclose(ours, theirs[name], atol=1e-5)


def test_word_positions_count_once_trained_and_survive_keras_saving(tmp_path):
    network = EnhancedBert(9, num_layers=1, hidden=8, intermediate=8, max_length=8)
    one, two = (
        {"token_ids": np.array([[2, 3, 4]]), "word_ids": np.array([w])}
        for w in ([1, 1, 1], [1, 2, 2])
    )
    np.testing.assert_array_equal(*(network(x)["pooled_output"] for x in (one, two)))
    network.words.set_weights([np.random.RandomState(0).randn(8, 8)])
    assert not np.allclose(*(network(x)["sequence_output"] for x in (one, two)))
    network.save(tmp_path / "bert.keras")
    loaded = keras.models.load_model(tmp_path / "bert.keras")
    np.testing.assert_allclose(loaded(two)["sequence_output"], network(two)["sequence_output"])


def test_without_the_hub_the_error_says_how_to_supply_a_folder(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(keras_hub.models.BertBackbone, "from_preset", offline)
    with pytest.raises(mgel_tf.InputError, match="no route.*vocab.txt.*encoder.start=FOLDER"):
        mgel_tf.train("bert", *toy.corpus())


@pytest.mark.parametrize(
    ("config", "start", "message"),
    [
        ("bert", "./absent", "no encoder"),
        ("bert", ".", "cannot load"),
        ("enhanced_bert_byte", ".", "granularity"),
    ],
)
def test_a_wrong_start_is_named(config, start, message):
    with pytest.raises(mgel_tf.InputError, match=message):
        mgel_tf.train(config, *toy.corpus(), overrides={"encoder.start": start})


@pytest.mark.parametrize("place", [None, "ram://encoders/one"])
def test_an_encoder_folder_is_replaced_whole_and_only_when_told(tmp_path, place):
    folder = place or str(tmp_path / "encoder")
    for value in (1, 2):
        encoder_folder.require_vacant(folder, overwrite=value == 2)
        encoder_folder.write(folder, {"a": np.array([value])}, {})
    assert encoder_folder.read(folder)["a"] == [2]
    names = sorted(tf.io.gfile.listdir(folder))
    assert len(names) == 2
    with pytest.raises(mgel_tf.InputError, match="--overwrite"):
        encoder_folder.require_vacant(folder, overwrite=False)
    tf.io.gfile.remove(f"{folder}/{names[0]}")
    with pytest.raises(mgel_tf.InputError, match="damaged"):
        encoder_folder.read(folder)
