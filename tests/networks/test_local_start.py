import numpy as np
import pytest

from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.local_start import start_local


@pytest.mark.parametrize("hidden", [64, 128])
def test_each_head_starts_on_one_neighbour(hidden):
    encoder = EnhancedBert(50, heads=4, hidden=hidden)
    encoder.build()
    start_local(encoder)
    tokens = encoder.tokens(np.random.default_rng(0).integers(1, 50, (8, 60)))
    x = encoder.norm(tokens + encoder.positions(tokens))
    _, attention = encoder.blocks[0]._self_attention_layer(x, x, return_attention_scores=True)
    steps = np.argmax(np.mean(attention, axis=0), axis=-1) - np.arange(60)
    assert (steps[:, 2:-2].T == [1, -1, 2, -2]).all()
    assert np.max(attention, axis=-1)[..., 2:-2].mean() > 0.99
