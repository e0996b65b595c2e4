import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgel_tf.networks import CNN, BiLSTM


@pytest.fixture(scope="module", params=[(CNN, {"widths": (1, 4, 5)}), (BiLSTM, {"units": 3})])
def network(request):
    kind, options = request.param
    network = kind(9, 2, dimensions=4, **options)
    network.build((None, None))
    random = np.random.RandomState(0)  # biases and the padding's embedding too
    network.set_weights([random.randn(*weight.shape) for weight in network.get_weights()])
    return network


@settings(max_examples=15)
@given(ids=st.lists(st.integers(1, 8), max_size=6), padding=st.integers(1, 7))
def test_padding_never_changes_a_logit(network, ids, padding):
    padded = np.array([ids + [0] * padding, [1] * (len(ids) + padding)])
    alone = network(np.array([ids or [0]]))[0]
    np.testing.assert_allclose(network(padded)[0], alone, rtol=1e-6, atol=1e-5)  # they reach 100


def test_byte_ids_act_as_their_multi_hot_row(network):
    ids = np.array([[[2, 5, 5, 0], [3, 0, 0, 0]]])
    counts = np.eye(9)[ids].sum(axis=2)[0, :, 1:]
    table, *rest = network.get_weights()
    other = type(network).from_config({**network.get_config(), "id_count": 3})
    other.build((None, None))
    other.set_weights([np.vstack([table[:1], counts @ table[1:]]), *rest])
    np.testing.assert_allclose(network(ids), other(np.array([[1, 2]])), atol=1e-4)


def test_multi_hot_rows_are_not_taken_for_ids(network):
    with pytest.raises(ValueError, match="as_ids"):
        network(np.ones((1, 2, 9), np.float32))


def test_survives_keras_saving(network, tmp_path):
    ids = np.array([[1, 2, 3, 0]])
    network.save(tmp_path / "network.keras")
    np.testing.assert_allclose(
        keras.models.load_model(tmp_path / "network.keras")(ids), network(ids)
    )


def test_the_bilstm_equals_keras_own_with_a_mask():
    ids, network = np.array([[1, 2, 3, 0, 0], [4, 3, 2, 1, 5]]), BiLSTM(6, dimensions=4, units=3)
    logits, (table, kernel, bias, *cells) = network(ids), network.get_weights()
    both = keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True))
    both.build((None, None, 4))
    both.set_weights(cells)
    states = np.where(ids[..., None] > 0, both(table[ids], mask=keras.ops.greater(ids, 0)), -9)
    np.testing.assert_allclose(logits, states.max(axis=1) @ kernel + bias, atol=1e-5)
