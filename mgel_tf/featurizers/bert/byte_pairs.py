"""RoBERTa's tokens: byte-level byte-pair encoding, in core TensorFlow ops."""

import json

import numpy as np
import tensorflow as tf

SPECIAL = ("<pad>", "<unk>", "<s>", "</s>", "<mask>")
_SPACE = r"\t-\r\x{85}\pZ"
# Runs of letters are what lies between the matches. With them in the pattern, RE2's automaton
# outgrows its memory, and says so on stderr for each text.
_NOT_LETTERS = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\pN+| ?[^{_SPACE}\pL\pN]+"
_CUT = b"\xff"  # no UTF-8 has it, and no pattern matches it
_LONGEST_WORD = 2048  # bytes; merging takes quadratic time, so a longer one is cut
_NO_MERGE = np.iinfo(np.int32).max


class BytePairs:
    """keras-hub's tokenizer keeps a mutable cache in the graph, which grows with what it reads.

    State: `pieces` (JSON), and `merges`, the ids of (left, right, result) by rank, [merges, 3].
    """

    special = SPECIAL

    def __init__(self, state: dict[str, np.ndarray], add_prefix_space: bool = False) -> None:
        self.vocabulary: list[str] = json.loads(state["pieces"].tobytes())
        self._add_prefix_space = add_prefix_space
        ids = {piece: number for number, piece in enumerate(self.vocabulary)}
        self._byte_ids = np.array([ids[letter] for letter in byte_alphabet()], np.int32)
        left, right, result = state["merges"].astype(np.int64).T
        self._results = result.astype(np.int32)
        ranks = np.arange(len(result), dtype=np.int32)
        pairs = tf.lookup.KeyValueTensorInitializer(left * len(self.vocabulary) + right, ranks)
        self._ranks = tf.lookup.StaticHashTable(pairs, _NO_MERGE)

    def tables(self) -> list[tf.lookup.StaticHashTable]:
        return [self._ranks]

    def begins_word(self) -> np.ndarray:
        spaces = tuple(byte_alphabet()[byte] for byte in b" \t\n\r")
        return np.array([piece.startswith(spaces) for piece in self.vocabulary])

    def ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """int32 [texts, (pieces)]"""
        words = self._words(tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8"))
        distinct, places = tf.unique(words.values)
        return words.with_values(tf.gather(self._merged(distinct), places)).merge_dims(1, 2)

    def _words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self._add_prefix_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        for pattern, marked in (
            (f"[{_SPACE}][^{_SPACE}]", _CUT + rb"\0"),  # a run's last space goes with the next word
            (rf"([\t-\r\x{{85}}]|[^ \PZ])([^{_SPACE}])", rb"\1" + _CUT + rb"\2"),  # if it is " "
            (f"[{_SPACE}]+", _CUT + rb"\0"),
            (_NOT_LETTERS, _CUT + rb"\0" + _CUT),
        ):
            texts = tf.strings.regex_replace(texts, pattern, marked)
        return tf.strings.split(texts, _CUT)

    def _merged(self, words: tf.Tensor) -> tf.RaggedTensor:
        """All words merge at once, each its best pair, and leave the loop as they finish."""
        codes = tf.io.decode_raw(tf.strings.reduce_join(words), tf.uint8)
        lengths = tf.strings.length(words)
        starts = tf.ragged.range(lengths).values % _LONGEST_WORD == 0
        ids = tf.gather(self._byte_ids, tf.cast(codes, tf.int32))
        places = tf.range(tf.size(ids))
        nothing = tf.zeros([0], tf.int32)
        *_, ids, places = tf.while_loop(
            lambda ids, *_: tf.size(ids) > 0,
            self._merge_once,
            (ids, places, starts, nothing, nothing),
            shape_invariants=(tf.TensorShape([None]),) * 5,
        )
        order = tf.argsort(places)
        owners = tf.gather(tf.repeat(tf.range(tf.size(words)), lengths), tf.gather(places, order))
        return tf.RaggedTensor.from_value_rowids(
            tf.gather(ids, order),
            tf.cast(owners, tf.int64),
            tf.size(words, tf.int64),
            validate=False,
        )

    def _merge_once(
        self, ids: tf.Tensor, places: tf.Tensor, starts: tf.Tensor, *done: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """Of each token: its id, its first byte's place, and whether it starts a word. [tokens]"""
        wide = tf.cast(ids, tf.int64)
        ranks = self._ranks.lookup(wide * len(self.vocabulary) + tf.roll(wide, -1, 0))
        ranks = tf.where(tf.roll(starts, -1, 0), _NO_MERGE, ranks)
        words = tf.cumsum(tf.cast(starts, tf.int32)) - 1
        best = tf.gather(tf.math.segment_min(ranks, words), words)
        finished = best == _NO_MERGE
        merging = _every_other((ranks == best) & ~finished)
        merged = tf.where(merging, tf.gather(self._results, tf.where(merging, ranks, 0)), ids)
        kept, gone = (
            tf.where(own)[:, 0] for own in (~finished & ~tf.roll(merging, 1, 0), finished)
        )
        return (
            *(tf.gather(field, kept) for field in (merged, places, starts)),
            *(
                tf.concat([old, tf.gather(new, gone)], 0)
                for old, new in zip(done, (ids, places), strict=True)
            ),
        )


def _every_other(flags: tf.Tensor) -> tf.Tensor:
    """The first, third and so on of each run of True: "aaa" has two pairs, and merges the first."""
    places = tf.range(tf.size(flags))
    runs = tf.cumsum(tf.cast(~(flags & tf.roll(flags, 1, 0)), tf.int32)) - 1
    return flags & ((places - tf.gather(tf.math.segment_min(places, runs), runs)) % 2 == 0)


def byte_alphabet() -> list[str]:
    """The letter that stands for each byte in the vocabulary: itself, if it is visible."""
    visible = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    others = iter(range(0x100, 0x200))
    return [chr(byte if byte in visible else next(others)) for byte in range(0x100)]
