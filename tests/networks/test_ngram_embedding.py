import keras
import numpy as np
import pytest

from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.models.registry import load_config
from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.ngram_embedding import NgramEmbedding
from tests import toy


def test_the_hashes_are_those_that_saved_models_have():
    layer = NgramEmbedding(1000, 4)
    layer.embeddings.assign(np.arange(1000.0)[:, None])
    # The bigram that ends at 9 is 9 * 1021 + 8 + 2, and the trigram 199 * 1021 + 7 + 3.
    assert np.asarray(layer(np.array([[7, 8, 9]])))[0, 2].tolist() == [199, 189, 973, 438]


@pytest.mark.parametrize("seed", range(3))
def test_a_vector_depends_on_its_token_and_the_four_before_alone(seed):
    draw, layer = np.random.RandomState(seed), NgramEmbedding(1 << 20, 6)
    layer.embeddings.assign(draw.rand(1 << 20, 2))
    ids = draw.randint(1, 250_000, (1, 12))
    shifted = np.asarray(layer(np.hstack([[[5, 6]], ids[:, 1:9], [[0, 0]]])))
    assert (np.asarray(layer(ids))[0, 5:9] == shifted[0, 6:10]).all()


def test_added_to_a_pretrained_encoder_they_change_no_output():
    def outputs(buckets):
        changes = {"encoder.start": toy.HUB / "bert", "encoder.ngram_buckets": buckets}
        encoder = Encoder(starting_arrays(load_config("bert", changes).encoder, []))
        network = encoder.network()
        assert network.get_config()["ngram_buckets"] == buckets
        return np.asarray(network({"token_ids": np.array([[2, 9, 8, 3]])})["sequence_output"])

    assert (outputs(0) == outputs(64)).all()


def test_a_keras_file_keeps_them(tmp_path):
    network = EnhancedBert(20, num_layers=1, hidden=8, intermediate=8, ngram_buckets=16)
    inputs = {"token_ids": np.array([[7, 8, 9]]), "word_ids": np.array([[1, 1, 2]])}
    before = np.asarray(network(inputs)["sequence_output"])
    network.ngrams.embeddings.assign(np.random.RandomState(0).rand(16, 2))
    network.save(tmp_path / "own.keras")
    loaded = np.asarray(keras.models.load_model(tmp_path / "own.keras")(inputs)["sequence_output"])
    after = np.asarray(network(inputs)["sequence_output"])
    assert (loaded == after).all() and (after != before).any()
