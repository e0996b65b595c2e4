"""SentencePiece's unigram pieces as ids."""

import importlib
import io
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.featurizers.base import string_batches
from mgel_tf.featurizers.embedded import EmbeddedTokenizer, with_plain_spaces
from mgel_tf.featurizers.pieces import tokenizer_of
from mgel_tf.featurizers.tokens import FIRST_KNOWN, PADDING, UNKNOWN

_SAMPLE = 200_000  # lines; the trainer holds them all in memory
_LINE = 500  # characters; the trainer skips a much longer line


@keras.saving.register_keras_serializable("mgel_tf")
class Subwords(EmbeddedTokenizer):
    """Strings [texts] to piece ids, int32 [texts, pieces]. 0 is padding, and 1 is unknown.

    Args:
        max_tokens: `adapt` learns this many pieces, or fewer from a small corpus.
        max_length: texts are cut or padded to this many ids; by default, padded to the longest.
        lowercase: apply Unicode's NFKC case folding first.
    """

    def __init__(
        self,
        *,
        max_tokens: int = 8000,
        max_length: int | None = None,
        lowercase: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(max_length, lowercase, **kwargs)
        self.max_tokens = max_tokens

    def adapt(self, texts: Iterable[Any]) -> None:
        """Learns the pieces from strings, or from a `tf.data.Dataset` of them."""
        lines = self._sample(texts)
        if not lines:
            raise InputError("every text is blank, so there are no subwords to learn")
        self.set_state({"model": np.frombuffer(train_pieces(lines, self.max_tokens), np.uint8)})

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "max_tokens": self.max_tokens}

    def tables(self) -> list[Any]:
        return [self._pieces]

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self._pieces = tokenizer_of(state["model"].tobytes())
        pieces = self._pieces.id_to_string(tf.range(FIRST_KNOWN, self._pieces.vocab_size()))
        self.vocabulary = tuple(piece.decode() for piece in pieces.numpy())

    def _prepared(self, texts: tf.Tensor) -> tf.Tensor:
        return with_plain_spaces(super()._prepared(texts))

    def _ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self._pieces.tokenize(texts)

    def _sample(self, texts: Iterable[Any]) -> list[str]:
        """A seeded reservoir of lines."""
        prepared = (
            text.decode().strip()
            for batch in string_batches(texts, "Sampling texts")
            for text in self._prepared(tf.constant(batch)).numpy()
        )
        lines = (text[at : at + _LINE] for text in prepared for at in range(0, len(text), _LINE))
        draw, kept = random.Random(0), []
        for number, line in enumerate(lines):
            if number < _SAMPLE:
                kept.append(line)
            elif (place := draw.randint(0, number)) < _SAMPLE:
                kept[place] = line
        return kept


def train_pieces(lines: list[str], size: int) -> bytes:
    import sentencepiece

    sentencepiece.set_min_log_level(2)
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            # Repeated lines, as in spam, take the trainer quadratic time.
            sentence_iterator=iter(dict.fromkeys(lines)),
            model_writer=model,
            model_type="unigram",
            vocab_size=size + FIRST_KNOWN,
            hard_vocab_limit=False,
            # One rule, which never applies. With none, TensorFlow prints a line at each load.
            normalization_rule_tsv=str(Path(__file__).with_suffix(".tsv")),
            pad_id=PADDING,
            unk_id=UNKNOWN,
            bos_id=-1,
            eos_id=-1,
            num_threads=1,
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"cannot learn {size:,} subwords; allow at least one for each of the corpus's"
            f" {len(set().union(*lines)):,} characters ({str(error).rpartition('] ')[2][:80]})"
        ) from error
    parsed = importlib.import_module("sentencepiece.sentencepiece_model_pb2").ModelProto.FromString(
        model.getvalue()
    )
    parsed.normalizer_spec.ClearField("normalization_rule_tsv")  # a path of this machine
    return parsed.SerializeToString()
