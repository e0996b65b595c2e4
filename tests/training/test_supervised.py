import collections
import math

import numpy as np
import pytest
import tensorflow as tf

from mgel_tf.data.examples import Examples
from mgel_tf.training.input_pipeline import InputShard, drop_words, labelled_batches, masses_of
from mgel_tf.training.supervised import class_weights, cross_entropy

MASSES = masses_of(Examples.of(["a", "b", "c", "d", "e"], [1, 0, 0, 0, None]))


def test_balanced_weights_give_each_class_half():
    assert class_weights(MASSES, "balanced")[0] == pytest.approx([2 / 3, 2])


def test_the_loss_weighs_classes_and_ignores_unknown_rows():
    logits = tf.Variable([[0.0], [0.0], [0.0], [0.0], [50.0]])
    with tf.GradientTape() as tape:
        loss = cross_entropy(logits, MASSES * np.float32([1, 7]))
    assert float(loss) == pytest.approx((7 + 3) * math.log(2) / 5)
    assert tape.gradient(loss, logits).numpy()[:, 0] == pytest.approx([-0.7, 0.1, 0.1, 0.1, 0])


def lengths(count, seed=0, skip=0):
    examples = Examples.of(["x" * n for n in range(256)], [n % 2 for n in range(256)])
    batches = labelled_batches(examples, tf.strings.length, InputShard(4, skip), seed).take(count)
    pairs = list(batches.as_numpy_iterator())
    assert all((found % 2 == masses[:, 0, 1]).all() for found, masses in pairs)
    return [found.tolist() for found, _ in pairs]


def test_batches_hold_texts_of_like_length_and_every_row_in_turn():
    batches = lengths(128)
    assert all(max(batch) - min(batch) < 32 for batch in batches)
    assert collections.Counter(np.ravel(batches)) == dict.fromkeys(range(256), 2)
    assert batches[:64] != batches[64:]


def test_a_seed_fixes_the_stream_and_skipping_joins_it():
    assert lengths(100)[70:] == lengths(30, skip=70) != lengths(30, seed=1, skip=70)


def test_word_dropout_keeps_the_order_and_spares_short_texts():
    texts = tf.constant([" ".join(map(str, range(2000))), "", "没有空格的句子", "a b c"])
    long, *short = drop_words(texts, 0.4, [0, 0]).numpy()
    left = list(map(int, long.split()))
    assert left == sorted(set(left)) and len(left) == pytest.approx(1200, abs=80)
    assert short == list(texts.numpy()[1:])


def test_word_dropout_is_drawn_afresh_for_each_batch_and_resumes_alike():
    examples = Examples.of(["a b c d e f g h i j k l"] * 2, [0, 1])

    def texts(used):
        batches = labelled_batches(examples, tf.identity, InputShard(2, used), 0, 0.3).take(
            3 - used
        )
        return [tuple(batch) for batch, _ in batches.as_numpy_iterator()]

    assert len(set(texts(0))) == 3 and texts(0)[1:] == texts(1)
