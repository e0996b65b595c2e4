"""MGEL's bigram whole-word masking. It is stateless: a seed gives one mask."""

import tensorflow as tf

from mgel_tf.featurizers.bert.inputs import BertInputs, Inputs


def mask(inputs: Inputs, tokens: BertInputs, scheme: str, rate: float, seed: tf.Tensor) -> Inputs:
    """Hides `rate` of the tokens, span by span: 80% as [MASK], 10% as random ones, 10% as they are.

    Adds `positions`, `targets` and `weights`, each [texts, predictions]. Where the steps are fixed,
    so is that width, and a TPU sees one shape.
    """
    ids, seeds = inputs["token_ids"], tf.random.split(seed, 5)
    shape = tf.shape(ids)
    steps = ids.shape[1] or shape[1]
    room = _room(steps, rate)
    spans = _spans(inputs["word_ids"], scheme, seeds[0])
    budget = rate * tf.math.count_nonzero(inputs["word_ids"], 1, keepdims=True, dtype=tf.float32)
    chosen = _chosen(spans, budget, room, seeds[1], seeds[2])
    fate = tf.gather(tf.random.stateless_uniform(shape, seeds[3]), spans, batch_dims=1)
    draws = tf.random.stateless_uniform(shape, seeds[4], 0, len(tokens.ordinary), tf.int32)
    hidden = tf.where(fate < 0.8, tokens.special[2], tf.gather(tokens.ordinary, draws))
    if ids.shape[1] is None:  # each place costs a product with the whole vocabulary
        room = tf.maximum(tf.reduce_max(tf.math.count_nonzero(chosen, 1, dtype=tf.int32)), 1)
    weights, positions = tf.math.top_k(tf.cast(chosen, tf.float32), room)
    return {
        "token_ids": tf.ensure_shape(tf.where(chosen & (fate < 0.9), hidden, ids), ids.shape),
        "word_ids": inputs["word_ids"],
        "positions": positions,
        "targets": tf.gather(ids, positions, batch_dims=1),
        "weights": weights,
    }


def _room(steps: int | tf.Tensor, rate: float) -> int | tf.Tensor:
    """The share, and room for a last span that overshoots it."""
    wanted = steps * round(100 * rate) // 100 + 24
    return min(steps, wanted) if isinstance(steps, int) else tf.minimum(steps, wanted)


def _spans(word_ids: tf.Tensor, scheme: str, seed: tf.Tensor) -> tf.Tensor:
    """Numbers the spans that are masked whole or not at all, from 1. [texts, steps]"""
    if scheme == "token":
        return tf.where(word_ids > 0, tf.range(tf.shape(word_ids)[1]), 0)
    if scheme == "word":
        return word_ids
    # Pairs begin at the first word or at the second. A word that is left alone sits this one out.
    words = tf.reduce_max(word_ids, axis=1, keepdims=True)
    offset = tf.where(
        words > 2, tf.random.stateless_uniform(tf.shape(words), seed, 0, 2, tf.int32), 0
    )
    pairs = tf.where(word_ids > 0, (word_ids - offset + 1) // 2, 0)
    return tf.where((2 * pairs + offset <= words) | (words == 1), pairs, 0)


def _chosen(
    spans: tf.Tensor,
    budget: tf.Tensor,
    room: int | tf.Tensor,
    order_seed: tf.Tensor,
    seed: tf.Tensor,
) -> tf.Tensor:
    """Takes spans in a random order up to the share. bool [texts, steps]

    The span that crosses it is taken by chance, so that short texts too get their share on average.
    """
    shape = tf.shape(spans)
    sizes = tf.math.bincount(spans, minlength=shape[1], maxlength=shape[1], axis=-1)
    sizes = tf.where((tf.range(shape[1]) > 0) & (sizes <= room), sizes, 0)
    order = tf.argsort(tf.random.stateless_uniform(shape, order_seed), axis=1)
    ordered = tf.cast(tf.gather(sizes, order, batch_dims=1), tf.float32)
    ends = tf.cumsum(ordered, axis=1)
    chance = tf.random.stateless_uniform([shape[0], 1], seed)
    taken = (ends - ordered * (1 - chance) < budget) & (ordered > 0)
    taken &= ends <= tf.cast(room, tf.float32)
    return tf.gather(tf.gather(taken, tf.argsort(order, axis=1), batch_dims=1), spans, batch_dims=1)
