"""Words as ids."""

import json
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.featurizers.embedded import EmbeddedTokenizer, with_plain_spaces

# Chinese and Japanese put no space between words, so each of their characters stands alone.
_STANDS_ALONE = r"[^\pL\pN\pM ]|[\p{Han}\p{Hiragana}\p{Katakana}]"


@keras.saving.register_keras_serializable("mgel_tf")
class Words(EmbeddedTokenizer):
    """Strings [texts] to word ids, int32 [texts, words]. 0 is padding, and 1 is unknown.

    A word is a run of letters and digits, or any other single character but a space.

    Args:
        vocabulary: the words, whose ids start at 2. Or call `adapt`.
        max_tokens: `adapt` keeps this many words, the most frequent first,
        min_count: if each occurs this often.
        max_length: texts are cut or padded to this many ids; by default, padded to the longest.
        lowercase: apply Unicode's NFKC case folding first.
    """

    def __init__(
        self,
        vocabulary: Iterable[str] | None = None,
        *,
        max_tokens: int = 30_000,
        min_count: int = 1,
        max_length: int | None = None,
        lowercase: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(max_length, lowercase, **kwargs)
        self.max_tokens = max_tokens
        self.min_count = min_count
        if vocabulary is not None:
            words = list(vocabulary)
            if isinstance(vocabulary, str) or not all(w and isinstance(w, str) for w in words):
                raise InputError("the vocabulary must be a list of words, none of them empty")
            self._keep(words)

    def adapt(self, texts: Iterable[Any]) -> None:
        """Learns the words from strings, or from a `tf.data.Dataset` of them."""
        self._keep([w.decode() for w in self._commonest(texts, self.max_tokens, self.min_count)])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "max_tokens": self.max_tokens, "min_count": self.min_count}

    def _keep(self, words: list[str]) -> None:
        # An array of strings would make each as wide as the longest.
        self.set_state({"words": np.frombuffer(json.dumps(words).encode(), np.uint8)})

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self.vocabulary = tuple(json.loads(state["words"].tobytes()))
        self._index(self.vocabulary, nothing="")

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaced = tf.strings.regex_replace(with_plain_spaces(texts), _STANDS_ALONE, r" \0 ")
        return tf.strings.split(spaced)
