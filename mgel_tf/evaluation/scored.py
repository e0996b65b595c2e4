"""A model's scores beside the truth, label by label, and the figures that follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.flagging import reached
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.progress import progress
from mgel_tf.text import MAX_TEXT_BYTES, batched

Scorer = Callable[[Sequence[bytes]], np.ndarray]
_LENGTHS = (0, 100, 300, 1000, 3000, MAX_TEXT_BYTES + 1)


@dataclass(frozen=True, eq=False)
class Scored:
    """The rows for which one label is known."""

    texts: Sequence[bytes]
    targets: np.ndarray
    scores: np.ndarray
    threshold: float

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.targets, self.scores)

    @cached_property
    def flagged(self) -> np.ndarray:
        return reached(self.scores, self.threshold)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `evaluate` prints. The papers' threshold, 0.5, stands beside any other."""
        return {
            "rows": len(self.targets),
            "positives": int(self.targets.sum()),
            "threshold": self.threshold,
            **self.ranking.metrics(self.threshold),
            **({} if self.threshold == 0.5 else {"at_half": self.ranking.metrics(0.5)}),
            "intervals": self.ranking.intervals(self.threshold),
            "false_alarms_by_length": self._false_alarms_by_length(),
        }

    def _false_alarms_by_length(self) -> list[dict[str, Any]]:
        """A text takes its highest window's score, so false alarms tend to grow with length."""
        lengths = np.array([len(text) for text in self.texts])
        bands = [
            (low, high, self.flagged[(self.targets == 0) & (low <= lengths) & (lengths < high)])
            for low, high in pairwise(_LENGTHS)
        ]
        return [
            {"bytes": [low, high - 1], "clean_rows": len(flags), "share": float(flags.mean())}
            for low, high, flags in bands
            if len(flags)
        ]


def score_all(scorer: Scorer, texts: Sequence[bytes]) -> np.ndarray:
    batches = []
    with progress("Scoring", total=len(texts), unit="texts") as bar:
        for batch in batched(texts, len):
            batches.append(scorer(batch))
            bar.update(len(batch))
    return np.concatenate(batches)


def score_examples(
    scorer: Scorer, thresholds: Mapping[str, float], examples: Examples
) -> dict[str, Scored]:
    """`thresholds` has the scorer's labels, in the order of its scores."""
    return by_label(score_all(scorer, examples.texts), thresholds, examples)


def by_label(
    all_scores: np.ndarray, thresholds: Mapping[str, float], examples: Examples
) -> dict[str, Scored]:
    truth = dict(zip(examples.labels, examples.targets.T, strict=True))
    results = {}
    for label, scores in zip(thresholds, all_scores.T, strict=True):
        if label in truth and (known := ~np.isnan(truth[label])).any():
            texts = list(compress(examples.texts, known))
            results[label] = Scored(texts, truth[label][known], scores[known], thresholds[label])
    return results
