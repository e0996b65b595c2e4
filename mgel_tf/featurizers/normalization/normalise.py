"""Takes the disguises off a post."""

import html.entities
import json
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.base import Featurizer, as_batch, string_batches, traced
from mgel_tf.featurizers.normalization import letters, markup, vocabulary
from mgel_tf.featurizers.normalization.deobfuscation import Deobfuscator
from mgel_tf.featurizers.normalization.dictionary import Dictionary
from mgel_tf.featurizers.normalization.respelling import (
    Rewrite,
    matches,
    only_where,
    replaced,
    table_of,
)
from mgel_tf.featurizers.pieces import tokenizer_of

State = dict[str, np.ndarray]

_CONTROLS = ((r"[\x00-\x08\x0E-\x1F\x7F]+", ""), (r"\r\n?|[\v\f]", "\n"))
_SPACES = ((r"[ \t]{2,}|\t", " "), (r" ?\n\s*", "\n"), (r"^\s|\s$", ""))


@keras.saving.register_keras_serializable("mgel_tf")
class Normalise(Featurizer):
    """Strings to plain lower-case strings, with their line breaks. Call `adapt` first.

    Markup, ordinary links and invisible characters go, and emoji become their names. A word that
    is spaced out, stretched, accented, or spelled with digits, stars or look-alike letters is
    deobfuscated if it then spells a word that `adapt` met. A real word, name or figure stays.
    """

    def adapt(self, texts: Iterable[Any], abusive: Sequence[bool] | None = None) -> None:
        """Learns the common words. With `abusive`, it also reads typos of the abusive ones."""
        entities = {f"&{name}": text for name, text in html.entities.html5.items() if ";" in name}
        fixed = {"entities": entities, **letters.letter_pairs()}
        self._build_tables(fixed | {"words": {}, "abusive": {}})
        plain = traced(lambda batch: tf.strings.lower(self._plain(batch)))
        batches = (plain(tf.constant(b)).numpy() for b in string_batches(texts, "Counting words"))
        read = [text.decode() for batch in batches for text in batch]
        flags = [False] * len(read) if abusive is None else abusive
        learned, segmenter = vocabulary.learn(read, flags)
        self.set_state(_state(fixed | learned, segmenter))

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        deobfuscated = Deobfuscator(self._tables, self._segmenter, self._dictionary)
        plain = deobfuscated(self._plain(as_batch(texts)))
        spaces = (*_SPACES, (r"\n", " ")) if "one_line" in self.get_state() else _SPACES
        plain = _beyond_ascii(plain, lambda rest: tf.strings.lower(rest, "utf-8"))
        return tf.ensure_shape(replaced(plain, spaces), texts.shape[:1])

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(texts.shape[:1], "string")

    def set_state(self, state: State) -> None:
        super().set_state(upgraded(state))

    def tables(self) -> list[Any]:
        return [*self._tables.values(), self._segmenter]

    def _restore(self, state: State) -> None:
        self._build_tables(json.loads(state["pairs"].tobytes()))
        self._segmenter = tokenizer_of(state["segmenter"].tobytes(), tf.string)

    def _build_tables(self, pairs: vocabulary.Pairs) -> None:
        self._tables = {name: table_of(own) for name, own in pairs.items()}
        self._dictionary = Dictionary()

    def _plain(self, texts: tf.Tensor) -> tf.Tensor:
        def plain_letters(texts: tf.Tensor) -> tf.Tensor:
            named = letters.plain_symbols(texts, self._tables)
            return _beyond_ascii(
                named, lambda rest: letters.plain_words(rest, self._tables, self._dictionary)
            )

        valid = _beyond_ascii(texts, lambda t: tf.strings.unicode_transcode(t, "UTF-8", "UTF-8"))
        bare = markup.without_markup(replaced(valid, _CONTROLS), self._tables)
        return _beyond_ascii(bare, plain_letters)


def upgraded(state: State) -> State:
    """A layer's state as it is stored today, from that or from model format 2's."""
    if "parting" not in state:
        return state
    old = json.loads(state["pairs"].tobytes())
    learned, segmenter = vocabulary.from_format_2(old, state["parting"].tobytes())
    fixed = {"entities": old["entities"], **letters.letter_pairs(old["symbols"])}
    # Its model never learned what a line break is.
    return _state(fixed | learned, segmenter) | {"one_line": np.array(True)}


def _state(pairs: vocabulary.Pairs, segmenter: bytes) -> State:
    packed = json.dumps(pairs, ensure_ascii=False).encode()
    return {
        "pairs": np.frombuffer(packed, np.uint8),
        "segmenter": np.frombuffer(segmenter, np.uint8),
    }


def _beyond_ascii(texts: tf.Tensor, rewrite: Rewrite) -> tf.Tensor:
    """Most posts are ASCII, and skip the work."""
    return only_where(~matches(texts, r"[\x00-\x7F]*"), texts, rewrite)
