"""Takes the disguises off a post."""

import html.entities
import json
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from mgel_tf.featurizers.base import Featurizer, as_batch, string_batches, traced
from mgel_tf.featurizers.normalization import letters, lexicon, markup
from mgel_tf.featurizers.normalization.respelling import replaced, table_of
from mgel_tf.featurizers.normalization.word_keys import WordCounts

_CONTROLS = ((r"[\x00-\x08\x0E-\x1F\x7F]+", ""), (r"\r\n?|[\v\f]", "\n"))
_SPACES = ((r"\s\s+|[\t\n]", " "), ("^ | $", ""))


@keras.saving.register_keras_serializable("mgel_tf")
class Normalise(Featurizer):
    """Strings to plain lower-case strings. Call `adapt` first.

    Markup, links and invisible characters go. Look-alike and accented letters become plain ones,
    and emoji their names. A word that is spaced out, stretched, or spelled with digits or stars
    is mended if it then spells a word that `adapt` met.
    """

    def adapt(self, texts: Iterable[Any], abusive: Sequence[bool] | None = None) -> None:
        """Learns the common words. With `abusive`, it also mends misspellings of the rude ones."""
        entities = {f"&{name}": text for name, text in html.entities.html5.items() if ";" in name}
        pairs = {"entities": entities, **letters.letter_pairs()}
        self._pairs = {name: table_of(own) for name, own in pairs.items()}
        plain = traced(self._plain)
        batches = (plain(tf.constant(b)).numpy() for b in string_batches(texts, "Counting words"))
        read = [text.decode() for batch in batches for text in batch]
        counts = WordCounts(read, [False] * len(read) if abusive is None else abusive)
        packed = json.dumps(pairs | counts.pairs(), ensure_ascii=False).encode()
        self.set_state(
            {"pairs": np.frombuffer(packed, np.uint8), "parting": counts.parting_model()}
        )

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        mended = lexicon.mended(self._plain(as_batch(texts)), self._pairs, self._parter)
        return tf.ensure_shape(replaced(mended, _SPACES), texts.shape[:1])

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(texts.shape[:1], "string")

    def tables(self) -> list[Any]:
        return [*self._pairs.values(), self._parter]

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self._pairs = {n: table_of(own) for n, own in json.loads(state["pairs"].tobytes()).items()}
        self._parter = tf_text.SentencepieceTokenizer(state["parting"].tobytes(), tf.string)

    def _plain(self, texts: tf.Tensor) -> tf.Tensor:
        others = tf.where(~tf.strings.regex_full_match(texts, r"[\x00-\x7F]*"))
        checked = tf.strings.unicode_transcode(tf.gather_nd(texts, others), "UTF-8", "UTF-8")
        valid = replaced(tf.tensor_scatter_nd_update(texts, others, checked), _CONTROLS)
        bare = markup.without_markup(valid, self._pairs["entities"])
        return letters.plain_letters(bare, self._pairs)
