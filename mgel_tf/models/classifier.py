"""What every model is: one TensorFlow function from raw strings to probabilities."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples
from mgel_tf.explain import explanations
from mgel_tf.explain.alignment import carried_back
from mgel_tf.explain.explanations import Span, Window
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.windows import max_over_windows, window_bounds
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import MAX_TEXT_BYTES, Text, batched, decode_all, encode_all
from mgel_tf.training.run import Run


class Classifier:
    """A trained model. Get one from `mgel_tf.load` or `mgel_tf.train`.

    Attributes:
        labels: the names of the scores, in order.
        thresholds: for each label, the score from which a text is flagged.
    """

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.labels = artifact.labels
        self._prepare = Preprocessor(artifact.config, artifact.arrays)

    @property
    def thresholds(self) -> tuple[float, ...]:
        return self.artifact.thresholds

    @functools.cached_property
    def _score(self) -> Callable[[tf.Tensor], tf.Tensor]:
        return traced(self._score_texts)

    def predict(self, texts: Iterable[Text]) -> np.ndarray:
        """Probabilities, float32 [texts, labels]."""
        scores = [self._score(tf.constant(batch)) for batch in batched(encode_all(texts), len)]
        return np.concatenate([np.empty((0, len(self.labels)), np.float32), *scores])

    def explain(self, texts: Iterable[Text]) -> list[list[Span]]:
        """For each text, the spans that drove its scores, as {start, end, label, weight}."""
        return [
            spans for batch in batched(decode_all(texts), len) for spans in self._explain(batch)
        ]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a model folder. A model that is already there is replaced only on request."""
        model_folder.write(self.artifact, Path(folder), overwrite)

    def __reduce__(self) -> tuple[Any, ...]:
        # For `copy` and for scikit-learn's worker processes. Model folders hold no pickle.
        return type(self), (self.artifact,)

    def _score_texts(self, texts: tf.Tensor) -> tf.Tensor:
        """Strings [texts] to float32 [texts, labels]."""
        return self._score_read(self._accepted(texts))

    def _score_read(self, texts: tf.Tensor) -> tf.Tensor:
        """The highest score of each prepared text's windows."""
        scores = max_over_windows(texts, self.artifact.config.windows, self._score_windows)
        return tf.ensure_shape(scores, [None, len(self.labels)])

    def _accepted(self, texts: tf.Tensor) -> tf.Tensor:
        """The texts as the model reads them. One past the limit is refused."""
        within_limit = tf.reduce_all(tf.strings.length(texts) <= MAX_TEXT_BYTES)
        refusal = f"a text is past the limit of {MAX_TEXT_BYTES:,} bytes; split it"
        with tf.control_dependencies([tf.Assert(within_limit, [refusal])]):
            return self._prepare(tf.identity(texts))

    @functools.cached_property
    def _bounds(self) -> Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor, tf.Tensor]]:
        cut = self.artifact.config.windows
        return traced(lambda texts: window_bounds(texts, cut.size, cut.overlap, cut.tail))

    def _explain(self, texts: Sequence[str]) -> list[list[Span]]:
        texts = self._prepare.unquoted(texts)
        chosen = [
            (row, window, labels)
            for row, (text, scores) in enumerate(zip(texts, self.predict(texts), strict=True))
            for window, labels in self._telling(text, scores)
        ]
        found: list[list[Span]] = [[] for _ in texts]
        weights = self._word_weights([window for _, window, _ in chosen]) if chosen else []
        for (row, window, labels), own in zip(chosen, weights, strict=True):
            for label in np.flatnonzero(labels):
                found[row] += explanations.spans_in(window, own[:, label], self.labels[label])
        return list(map(explanations.joined, found))

    def _telling(self, text: str, whole: np.ndarray) -> list[tuple[Window, np.ndarray]]:
        """The windows to explain, each with a mask of its labels."""
        windows, scores, data = [Window(text, 0)], whole[None], text.encode()
        worth = explanations.telling(scores, whole, self.thresholds).any()
        if worth and len(data) > self.artifact.config.windows.size:
            starts, ends, _ = self._bounds(tf.constant([data]))
            windows = explanations.windows_at(data, starts.numpy(), ends.numpy())
            scores = self.predict([window.text for window in windows])
        masks = explanations.telling(scores, whole, self.thresholds)
        return [(window, mask) for window, mask in zip(windows, masks, strict=True) if mask.any()]

    def warm_up(self) -> None:
        """Traces what `explain` needs, which a harmless text would not."""
        self._bounds(tf.constant([""]))
        self._word_weights([Window("a first text", 0)])

    def _word_weights(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """For each window, what each word adds to the log odds, [words, labels]."""
        if not self._prepare.normaliser:
            return self._read_weights(windows)
        plain = [Window(text, 0) for text in self._prepare.normalised([w.text for w in windows])]
        words = iter(self._prepare.normalised([word for w in windows for word in w.words]))
        return [
            carried_back(own, weights, [next(words) for _ in window.words])
            for window, own, weights in zip(windows, plain, self._read_weights(plain), strict=True)
        ]

    def _read_weights(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """The same, of windows as the model reads them."""
        return [explanations.occlusion(self.predict, window) for window in windows]

    def outputs(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """What an export returns, beside the flags."""
        return {"scores": self._score_texts(texts)}

    @classmethod
    def _learn(
        cls, blank: Artifact, train: Examples, validation: Examples | None, run: Run
    ) -> Artifact:
        return dataclasses.replace(blank, arrays=cls._fit(blank.config, train, validation, run))

    # Each kind of model but the ensemble has these four, and builds itself from `artifact.arrays`.

    @classmethod
    def _fit(
        cls, config: Any, train: Examples, validation: Examples | None, run: Run
    ) -> dict[str, np.ndarray]:
        """Learns the arrays of a new model."""
        raise NotImplementedError

    def _adapt(self, parts: tuple[Examples, Examples], run: Run) -> dict[str, np.ndarray]:
        """Its arrays after learning on from these training and validation rows."""
        raise NotImplementedError

    def _score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        """Strings [windows] to probabilities, float32 [windows, labels]."""
        raise NotImplementedError

    def resources(self) -> list[Any]:
        """The lookup tables and `tf.Variable`s that scoring uses."""
        raise NotImplementedError
