"""What every kind of model is: one TensorFlow function from raw strings to probabilities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.explain.explanations import Window, occlusion
from mgel_tf.featurizers.class_windows import classes_over_windows
from mgel_tf.featurizers.windows import max_over_windows
from mgel_tf.models import phrase_shifts
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact


class Scorer:
    """A kind builds itself from `artifact.arrays`, and gives `score_windows` and `resources`."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact, self.labels = artifact, artifact.labels
        self.preprocessor = Preprocessor(artifact.config, artifact.arrays)
        self.phrases = phrase_shifts.stored(artifact.arrays)

    def outputs(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """Strings [texts] to "scores", float32 [texts, labels]: each text's highest window's."""
        config, texts = self.artifact.config, self.preprocessor(texts)
        if config.classes:
            scores = classes_over_windows(texts, config, self.labels, self.score_windows)
        else:
            scores = max_over_windows(texts, config.windows, self._corrected)
        return {"scores": tf.ensure_shape(scores, [None, len(self.labels)])}

    def probabilities(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(logits) if self.artifact.config.classes else tf.sigmoid(logits)

    def _corrected(self, windows: tf.Tensor) -> tf.Tensor:
        scores = self.score_windows(windows)
        if not self.phrases:
            return scores
        return phrase_shifts.shifted(scores, phrase_shifts.shifts_of(windows, self.phrases))

    def score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        """Preprocessed strings [windows] to probabilities, float32 [windows, labels]."""
        raise NotImplementedError

    def resources(self) -> list[Any]:
        """The lookup tables and `tf.Variable`s that `score_windows` uses."""
        raise NotImplementedError

    def attributions(
        self, windows: Sequence[Window], predict: Callable[[list[str]], np.ndarray]
    ) -> list[np.ndarray]:
        """For each preprocessed window, what each word adds to the log odds, [words, labels]."""
        return [occlusion(predict, window) for window in windows]
