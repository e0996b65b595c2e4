"""Explains a model's scores: picks the windows that tell, and weighs their words as written."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from mgel_tf.explain import explanations
from mgel_tf.explain.alignment import carried_back
from mgel_tf.explain.explanations import Span, Window
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.windows import window_bounds
from mgel_tf.text import Text, batched, decode_all

if TYPE_CHECKING:
    from mgel_tf.models.scorer import Scorer


class Explainer:
    def __init__(self, scorer: "Scorer", predict: Callable[[Sequence[str]], np.ndarray]) -> None:
        self._scorer, self._predict, self._preprocessor = scorer, predict, scorer.preprocessor
        self._artifact, cut = scorer.artifact, scorer.artifact.config.windows
        self._bounds = traced(lambda texts: window_bounds(texts, cut))

    def __call__(self, texts: Iterable[Text]) -> list[list[Span]]:
        return [spans for batch in batched(decode_all(texts), len) for spans in self._spans(batch)]

    def warm_up(self) -> None:
        self._bounds(tf.constant([""]))
        self.attributions([Window("a first text", 0)])

    def attributions(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """For each window, what each word adds to the log odds, [words, labels]."""
        if not self._preprocessor.normaliser:
            return self._scorer.attributions(windows, self._predict)
        normalised = self._preprocessor.normalised
        plain = [Window(text, 0) for text in normalised([window.text for window in windows])]
        words = iter(normalised([word for window in windows for word in window.words]))
        found = self._scorer.attributions(plain, self._predict)
        return [
            carried_back(own, weights, [next(words) for _ in window.words])
            for window, own, weights in zip(windows, plain, found, strict=True)
        ]

    def _spans(self, texts: Sequence[str]) -> list[list[Span]]:
        texts, names = self._preprocessor.unquoted(texts), self._artifact.labels
        chosen = [
            (row, window, labels)
            for row, (text, scores) in enumerate(zip(texts, self._predict(texts), strict=True))
            for window, labels in self._telling(text, scores)
        ]
        found: list[list[Span]] = [[] for _ in texts]
        weights = self.attributions([window for _, window, _ in chosen]) if chosen else []
        for (row, window, labels), own in zip(chosen, weights, strict=True):
            for label in np.flatnonzero(labels):
                found[row] += explanations.spans_in(window, own[:, label], names[label])
        return list(map(explanations.joined, found))

    def _telling(self, text: str, whole: np.ndarray) -> list[tuple[Window, np.ndarray]]:
        """The windows to explain, each with a mask of its labels."""
        windows, scores, data = [Window(text, 0)], whole[None], text.encode()
        thresholds = self._artifact.thresholds
        whole = np.where(self._artifact.benign, 0, whole)  # no word is to blame for those
        worth = explanations.telling(scores, whole, thresholds).any()
        if worth and len(data) > self._artifact.config.windows.size:
            starts, ends, _ = self._bounds(tf.constant([data]))
            windows = explanations.windows_at(data, starts.numpy(), ends.numpy())
            scores = self._predict([window.text for window in windows])
        masks = explanations.telling(scores, whole, thresholds)
        return [(window, mask) for window, mask in zip(windows, masks, strict=True) if mask.any()]
