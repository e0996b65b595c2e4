"""MGEL's multi-hot byte quantization."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.featurizers.tokens import HotTokenizer

WIDEST = 4  # bytes in a UTF-8 character
_NO_BYTE = -1


@keras.saving.register_keras_serializable("mgel_tf")
class MultiHotBytes(HotTokenizer):
    """Strings [texts] to counts [texts, characters, bytes]: a row counts its character's bytes.

    Padding is a row of zeros, and a byte outside the vocabulary counts nowhere.

    Args:
        vocabulary: the byte that each column counts. Or call `adapt`.
        positions: give a byte a column for each place in a character, listed in the vocabulary as
            256 x place + byte. Without it, as in the paper, two characters that have the same
            bytes in another order get the same row.
        max_length: texts are cut or padded to this many rows; by default, padded to the longest.
        lowercase: apply Unicode's NFKC case folding first.
        as_ids: return int32 ids, [texts, characters, 4], as our networks take them.
    """

    _ID_SHAPE = (WIDEST,)

    def __init__(
        self,
        vocabulary: Iterable[int] | None = None,
        *,
        positions: bool = False,
        max_length: int | None = None,
        lowercase: bool = False,
        as_ids: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(max_length, lowercase, as_ids, **kwargs)
        self.positions = positions
        if vocabulary is not None:
            entries, allowed = list(vocabulary), range(256 * WIDEST if positions else 256)
            if not all(entry in allowed for entry in entries):
                raise InputError(f"the vocabulary must be whole numbers from 0 to {allowed[-1]}")
            self.set_state({"bytes": np.array(entries, np.int32)})

    def adapt(self, texts: Iterable[Any]) -> None:
        """Learns the bytes in use from strings, or from a `tf.data.Dataset` of them."""
        found = [byte for byte in self._commonest(texts, None) if byte != _NO_BYTE]
        self.set_state({"bytes": np.array(found, np.int32)})

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "positions": self.positions}

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self.vocabulary = tuple(state["bytes"].tolist())
        self._index(self.vocabulary, nothing=_NO_BYTE)

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Each character's bytes, [texts, (characters), 4]."""
        characters = tf.strings.unicode_split(texts, "UTF-8")
        raw = tf.io.decode_raw(characters.values, tf.uint8, fixed_length=WIDEST)
        codes = tf.reshape(tf.cast(raw, tf.int32), [-1, WIDEST])
        codes += 256 * tf.range(WIDEST) if self.positions else 0
        present = tf.sequence_mask(tf.strings.length(characters.values), WIDEST)
        return characters.with_values(tf.where(present, codes, _NO_BYTE))
