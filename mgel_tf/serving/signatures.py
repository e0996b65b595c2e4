"""The functions that an export serves.

TF Serving merges many callers' rows into one batch, and an error would fail them all. So no row
raises one: a row that cannot be scored is "refused", and has the worst score for every label.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from mgel_tf.evaluation import flagging
from mgel_tf.featurizers.base import STRINGS, traced
from mgel_tf.models.classifier import Classifier
from mgel_tf.text import MAX_TEXT_BYTES

GROUP_BYTES = 1 << 16
_ROW_BYTES = 64  # what a row costs beyond its text

Outputs = dict[str, tf.Tensor]


def signatures(model: Classifier) -> dict[str, Any]:
    score: Any = traced(model.outputs)

    @tf.function(input_signature=[STRINGS, tf.TensorSpec([None], tf.bool)], autograph=False)
    def answer(texts: tf.Tensor, unread: tf.Tensor) -> Outputs:
        refused = unread | (tf.strings.length(texts) > MAX_TEXT_BYTES)
        outputs = in_groups(tf.where(refused, "", texts), score, score.structured_outputs)
        for name, own in outputs.items():
            outputs[name] = tf.where(tf.reshape(refused, [-1] + [1] * len(own.shape[1:])), 1.0, own)
        reached = tf.reduce_any(outputs["scores"] >= flagging.cuts(model.thresholds), axis=1)
        return {**outputs, "flagged": reached | refused, "refused": refused}

    @tf.function(input_signature=[STRINGS], autograph=False)
    def serve(text: tf.Tensor) -> Outputs:
        return answer(text, tf.zeros(tf.shape(text), tf.bool))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def parse(examples: tf.Tensor) -> Outputs:
        return answer(*_texts_of(examples))

    return {"serving_default": serve, "examples": parse}


def in_groups(texts: tf.Tensor, score: Callable[[tf.Tensor], Outputs], like: Outputs) -> Outputs:
    """Scores about `GROUP_BYTES` at a time, so that memory does not grow with the batch."""
    before = tf.cumsum(tf.cast(tf.strings.length(texts), tf.int64) + _ROW_BYTES, exclusive=True)
    _, _, sizes = tf.unique_with_counts(before // GROUP_BYTES)
    count = tf.maximum(tf.size(sizes), 1)  # an empty batch is one empty group
    edges = tf.cumsum(tf.pad(sizes, [[1, 1]]))

    def step(group: tf.Tensor, arrays: dict[str, tf.TensorArray]) -> tuple[Any, ...]:
        found = score(texts[edges[group] : edges[group + 1]])
        return group + 1, {name: own.write(group, found[name]) for name, own in arrays.items()}

    empty = {
        name: tf.TensorArray(tf.float32, count, infer_shape=False, element_shape=own.shape)
        for name, own in like.items()
    }
    _, full = tf.while_loop(lambda n, _: n < count, step, (0, empty), parallel_iterations=1)
    return {name: tf.ensure_shape(own.concat(), like[name].shape) for name, own in full.items()}


def _texts_of(examples: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each `tf.Example`'s one "text", and whether it has none. Only tf.data can skip an error."""

    @tf.autograph.experimental.do_not_convert
    def parsed(row: tf.Tensor, example: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        features = {"text": tf.io.FixedLenFeature([], tf.string)}
        return row, tf.io.parse_single_example(example, features)["text"]

    count = tf.size(examples)
    good = tf.data.Dataset.from_tensor_slices((tf.range(count), examples)).map(parsed)
    # A further row, so that the batch exists even if every example is bad.
    padded = good.ignore_errors().concatenate(tf.data.Dataset.from_tensors((count, "")))
    rows, texts = padded.batch(tf.cast(count, tf.int64) + 1).get_single_element()
    places = tf.scatter_nd(rows[:, None], tf.range(1, tf.size(rows) + 1), [count + 1])[:count] - 1
    return tf.gather(texts, tf.maximum(places, 0)), places < 0
