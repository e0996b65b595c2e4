"""The validation rows, on which the built-in models are calibrated, weighed and thresholded."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import Windows
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.evaluation.scored import score_all
from mgel_tf.featurizers.windows import cut_windows
from mgel_tf.models import loading
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact


class HeldOut:
    """`targets` is [rows, labels], and `source` names each row's."""

    def __init__(
        self, sources: Mapping[str, Examples], preprocessor: Preprocessor, cut: Windows
    ) -> None:
        self.rows = preprocessor.rows(Examples.joined(list(sources.values())))
        self.source = np.repeat(list(sources), [len(own) for own in sources.values()])
        self.targets = self.rows.hard().targets
        windows, owners = cut_windows(tf.constant(self.rows.texts), cut)
        self._windows, self.starts = windows.numpy(), np.unique(owners, return_index=True)[1]

    def window_scores(self, member: Artifact) -> np.ndarray:
        return score_all(loading.build(member).predict, self._windows.tolist())

    def by_row(self, window_scores: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(window_scores, self.starts)

    def of(self, *sources: str) -> np.ndarray:
        return np.isin(self.source, sources)

    def area(self, scores: np.ndarray, label: int, source: str) -> float:
        """The ROC AUC of one label's scores on a source's rows. NaN where a class is absent."""
        rows = self.of(source) & (self.targets[:, label] >= 0)
        return Ranking(self.targets[rows, label], scores[rows]).metrics(0.5)["roc_auc"]
