"""First weights with which a new encoder's attention heads read neighbouring tokens.

From BERT's random weights, a character model spends thousands of steps on finding out which
token is next to which. A short run cannot spare them. All of these weights go on learning.
"""

import keras
import numpy as np

from mgel_tf.networks.blocks import STDDEV
from mgel_tf.networks.enhanced_bert import EnhancedBert

# For the first two layers: the steps between a head's neighbour and the next head's, and the
# neighbour's attention logit. The first is sharp, or its aim drifts before it has been of use.
_AIMS = ((1, 100.0), (3, 12.0))
_SIZE = 0.5  # of the embeddings. At BERT's, the first few steps would wash the waves out


def start_local(encoder: EnhancedBert) -> None:
    """Positions become waves in the first dimensions, and tokens keep to the rest."""
    pairs = min(encoder.hidden // encoder.heads, encoder.hidden // 4) // 2
    if not pairs:
        return
    frequencies = _frequencies(pairs, encoder.max_length)
    angles = np.outer(np.arange(encoder.max_length), frequencies)
    positions = encoder.positions.weights[0]
    waves = np.concatenate([np.cos(angles), np.sin(angles)], axis=1) * _SIZE * 2**0.5
    positions.assign(_padded(waves, positions))
    rest = (np.arange(encoder.hidden) >= 2 * pairs).astype(np.float32)
    encoder.tokens.embeddings.assign(encoder.tokens.embeddings * rest * (_SIZE / STDDEV))
    steps = np.array([(-1) ** head * (head // 2 + 1) for head in range(encoder.heads)])
    for block, (stride, peak) in zip(encoder.blocks, _AIMS, strict=False):
        query, key, value, output, up, down = (w for w in block.weights if w.name == "kernel")
        _aim(query, np.outer(steps * stride, frequencies), peak)
        _aim(key, np.zeros((encoder.heads, pairs)), peak)
        # BERT's deviation suits a width of 768. At 128, a neighbour would hardly be heard.
        gain = 1 / (STDDEV * encoder.hidden**0.5)
        value.assign(value * gain * rest[:, None, None])
        output.assign(output * gain * rest)
        up.assign(up * gain * rest[:, None])
        down.assign(down * rest)


def _frequencies(count: int, length: int) -> np.ndarray:
    """Of many draws, the one under which no two positions look much alike."""
    draws = np.random.default_rng(0).uniform(0, np.pi, (1000, count))
    distances = np.arange(1, length)
    return min(draws, key=lambda draw: np.cos(np.outer(distances, draw)).sum(axis=1).max())


def _aim(kernel: keras.Variable, angles: np.ndarray, peak: float) -> None:
    """Makes each head turn the waves by its angles. The kernel is [hidden, heads, head size]."""
    turns = np.stack([_rotation(own) for own in angles], axis=1)
    gain = (peak * kernel.shape[-1] ** 0.5 / len(turns)) ** 0.5
    kernel.assign_add(_padded(gain * turns, kernel))


def _rotation(angles: np.ndarray) -> np.ndarray:
    cos, sin = np.diag(np.cos(angles)), np.diag(np.sin(angles))
    return np.block([[cos, sin], [-sin, cos]])


def _padded(corner: np.ndarray, like: keras.Variable) -> np.ndarray:
    missing = np.subtract(like.shape, corner.shape)
    return np.pad(corner, [(0, count) for count in missing]).astype(np.float32)
