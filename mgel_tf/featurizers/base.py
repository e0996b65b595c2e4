"""What every featurizer shares: strings in, and a learned state that survives saving."""

import base64
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.progress import progress
from mgel_tf.text import batched, encode_all

STRINGS = tf.TensorSpec([None], tf.string, name="text")


class Featurizer(keras.layers.Layer):
    """A preprocessing layer whose state, a few named arrays, comes from `adapt`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Keras would otherwise refuse a list of strings, or try to make numbers of it.
        self._convert_input_args = False
        self._allow_non_tensor_positional_args = True
        self.supports_jit = False
        self._state: tuple[tuple[str, np.ndarray], ...] = ()
        self.built = True

    def __call__(self, texts: Any, **kwargs: Any) -> Any:
        self.require_state()
        if not (tf.is_tensor(texts) or isinstance(texts, keras.KerasTensor)):
            texts = tf.constant(encode_all(texts), tf.string)
        return super().__call__(texts, **kwargs)

    def get_config(self) -> dict[str, Any]:
        # A layer's output shape depends on its state, and Keras asks for that shape before it
        # loads weights or assets. So the state travels in the config.
        archive = io.BytesIO()
        np.savez_compressed(archive, allow_pickle=False, **self.get_state())
        return {**super().get_config(), "state": base64.b64encode(archive.getvalue()).decode()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        layer = cls(**{key: value for key, value in config.items() if key != "state"})
        if state := dict(np.load(io.BytesIO(base64.b64decode(config["state"])))):
            layer.set_state(state)
        return layer

    def require_state(self) -> None:
        if not self._state:
            raise InputError(f"{type(self).__name__} has no vocabulary yet; call adapt(texts)")

    def get_state(self) -> dict[str, np.ndarray]:
        return dict(self._state)

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        with tf.init_scope():
            self._restore(state)
        self._state = tuple(state.items())

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        """Builds the layer's tables from its state."""
        raise NotImplementedError

    def tables(self) -> list[Any]:
        """What a SavedModel must hold to run this layer."""
        return [v for v in vars(self).values() if isinstance(v, tf.lookup.StaticHashTable)]


def traced(function: Callable[[tf.Tensor], Any]) -> Callable[[tf.Tensor], Any]:
    """A function of a batch of strings, as a graph. Unlike `tf.function`, it can be made many
    times, as in cross-validation, with no warning about retracing.
    """
    return tf.function(function, autograph=False).get_concrete_function(STRINGS)


def as_batch(texts: tf.Tensor) -> tf.Tensor:
    """Accepts [texts, 1], as Keras often shapes a column of strings, beside [texts]."""
    if texts.shape.rank == 2 and texts.shape[1] == 1:
        return texts[:, 0]
    if texts.shape.rank not in (1, None):
        raise InputError(f"expected a batch of strings, not the shape {texts.shape}; batch them")
    return tf.ensure_shape(texts, [None])


def string_batches(texts: Iterable[Any], description: str) -> Iterator[list[bytes]]:
    """Encoded batches of a sequence of strings, or of a `tf.data.Dataset`, batched or not."""
    total = None
    if isinstance(texts, tf.data.Dataset):
        if getattr(texts.element_spec, "dtype", None) != tf.string:
            raise InputError("expected a dataset of strings alone; map it to its texts first")
        flat = texts.map(lambda batch: tf.reshape(batch, [-1]))
        encoded: Iterable[bytes] = (text for batch in flat.as_numpy_iterator() for text in batch)
    else:
        encoded = encode_all(texts)
        total = len(encoded)
    with progress(description, total=total, unit="texts") as bar:
        for batch in batched(encoded, len):
            yield batch
            bar.update(len(batch))
