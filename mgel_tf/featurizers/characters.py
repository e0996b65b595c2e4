"""One-hot characters."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.featurizers.tokens import HotTokenizer


@keras.saving.register_keras_serializable("mgel_tf")
class Characters(HotTokenizer):
    """Strings [texts] to one-hot rows [texts, characters, alphabet].

    Padding, and a character outside the alphabet, are rows of zeros.

    Args:
        vocabulary: the alphabet, as a string or a list of characters. Or call `adapt`.
        max_tokens: `adapt` keeps this many characters, the most frequent first.
        max_length: texts are cut or padded to this many rows; by default, padded to the longest.
        lowercase: apply Unicode's NFKC case folding first.
        as_ids: return int32 ids, [texts, characters], as our networks take them.
    """

    def __init__(
        self,
        vocabulary: Iterable[str] | None = None,
        *,
        max_tokens: int = 1000,
        max_length: int | None = None,
        lowercase: bool = False,
        as_ids: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(max_length, lowercase, as_ids, **kwargs)
        self.max_tokens = max_tokens
        if vocabulary is not None:
            alphabet = list(vocabulary)
            if not all(isinstance(entry, str) and len(entry) == 1 for entry in alphabet):
                raise InputError("each entry of the vocabulary must be one character")
            self.set_state({"codes": np.array(list(map(ord, alphabet)), np.int32)})

    def adapt(self, texts: Iterable[Any]) -> None:
        """Learns the alphabet from strings, or from a `tf.data.Dataset` of them."""
        self.set_state({"codes": np.array(self._commonest(texts, self.max_tokens), np.int32)})

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "max_tokens": self.max_tokens}

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self.vocabulary = tuple(map(chr, state["codes"]))
        self._index(state["codes"].tolist(), nothing=-1)

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return tf.strings.unicode_decode(texts, "UTF-8")
