"""A long text's classes. Each class's highest score would not add up to 1."""

from collections.abc import Sequence

import tensorflow as tf

from mgel_tf.config.sections import Config
from mgel_tf.featurizers.windows import Scorer, cut_windows


def classes_over_windows(
    texts: tf.Tensor, config: Config, labels: Sequence[str], score: Scorer
) -> tf.Tensor:
    """The probabilities [texts, classes] of each text's least benign window.

    Where no class is benign, or every one, it is the mean of the windows.
    """
    windows, rows = cut_windows(texts, config.windows)
    scores, benign = score(windows), [float(label not in config.positive) for label in labels]
    if len(set(benign)) == 1:
        return tf.math.segment_mean(scores, rows)
    chances, count = tf.reduce_sum(scores * benign, axis=1), tf.size(rows)
    beaten = chances > tf.gather(tf.math.segment_min(chances, rows), rows)
    return tf.gather(scores, tf.math.segment_min(tf.where(beaten, count, tf.range(count)), rows))
