"""The thesis's clean-up of tweets, which is HateBERT's."""

import json
import re
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.base import Featurizer, as_batch

_TONES = "[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]"  # and the marks that choose an emoji's style
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_LINK = r"(?i)\b(?:https?://|www\.[a-z0-9])[!-~]*"
_MENTION = r"(^|[^\w@])@\w+"  # not in an e-mail address, nor in "b@d"
_SPACES = r"[\s\v\x{85}\pZ]+"


@keras.saving.register_keras_serializable("mgel_tf")
class CleanTweets(Featurizer):
    """Strings to strings: emoji become their English names, mentions `@USER` and links `URL`.

    `#` is dropped and white space is folded. An emoji that is joined from several is named part by
    part, without its skin tone. It needs no `adapt`. The names are saved with it, so a newer
    `emoji` package cannot change a model's scores.
    """

    def __init__(self, *, state: Mapping[str, np.ndarray] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.set_state(dict(state or emoji_names()))

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        cleaned = tf.strings.unicode_transcode(as_batch(texts), "UTF-8", "UTF-8")
        for pattern, new in (
            (_LINK, "URL"),
            (_MENTION, r"\1@USER"),
            (f"#|{_TONES}", ""),
            (self._emoji, r" \1 "),
            (_SPACES, " "),
        ):
            cleaned = tf.strings.regex_replace(cleaned, pattern, new)
        words = tf.strings.split(cleaned)
        names = self._names.lookup(words.values)
        named = words.with_values(tf.where(names == "", words.values, names))
        return tf.ensure_shape(tf.strings.reduce_join(named, 1, separator=" "), texts.shape[:1])

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(texts.shape[:1], "string")

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        names = json.loads(state["names"].tobytes())
        pairs = tf.lookup.KeyValueTensorInitializer(list(names), list(names.values()))
        self._names = tf.lookup.StaticHashTable(pairs, "")
        singles = "".join(sorted(symbol for symbol in names if len(symbol) == 1))
        self._emoji = f"({_FLAG}|[{singles}])\u200d?"


def emoji_names() -> dict[str, np.ndarray]:
    """Unicode's short names, as plain words."""
    import emoji

    names = {
        symbol: facts["en"].strip(":").replace("_", " ")
        for symbol, facts in emoji.EMOJI_DATA.items()
        if (len(symbol) == 1 or re.fullmatch(_FLAG, symbol)) and not re.match(_TONES, symbol)
    }
    return {"names": np.frombuffer(json.dumps(names).encode(), np.uint8)}
