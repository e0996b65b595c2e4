import numpy as np
import pytest
from scipy.special import softmax

from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.local_start import start_local
from mgel_tf.networks.weights import by_name


@pytest.mark.parametrize("hidden", [64, 128])
def test_each_head_starts_on_one_neighbour(hidden):
    encoder = EnhancedBert(50, heads=4, hidden=hidden)
    encoder.build()
    start_local(encoder)
    tokens = encoder.tokens(np.random.default_rng(0).integers(1, 50, (8, 60)))
    x = np.array(encoder.norm(np.reshape(encoder.positions(tokens), (-1, hidden))))
    x, named = x.reshape(8, 60, hidden), by_name(encoder, encoder.get_weights())
    query, key = (
        np.einsum("btw,whs->bhts", x, named[f"weights/block_0/attention/{name}/kernel"])
        for name in ("query", "key")
    )
    attention = softmax(query @ key.swapaxes(2, 3) / (hidden / 4) ** 0.5, axis=-1)
    steps = np.argmax(np.mean(attention, axis=0), axis=-1) - np.arange(60)
    assert (steps[:, 2:-2].T == [1, -1, 2, -2]).all()
    assert np.max(attention, axis=-1)[..., 2:-2].mean() > 0.99
