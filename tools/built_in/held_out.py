"""The validation rows, on which the built-in models are calibrated, weighed and thresholded."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import Windows
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.featurizers.windows import cut_windows
from mgel_tf.models import loading
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact
from tools.built_in.label_maps import CLEAN_SENTENCES, JIGSAW, joined

# Here a row with no label is taken as not toxic: too rough to train on, but enough to compare by.
_MOSTLY_CIVIL = ("cad", "fox_news", CLEAN_SENTENCES)


class HeldOut:
    """`targets` is [rows, labels], and `corpus` names each row's."""

    def __init__(
        self, corpora: Mapping[str, Examples], prepare: Preprocessor, cut: Windows
    ) -> None:
        rows = prepare.rows(joined(corpora.values()))
        self.corpus = np.repeat(list(corpora), [len(own) for own in corpora.values()])
        self.jigsaw, self.targets = self.corpus == JIGSAW, rows.targets
        civil = np.isin(self.corpus, _MOSTLY_CIVIL) & ~(self.targets == 1).any(axis=1)
        self.targets[civil, 0] = 0
        windows, owners = cut_windows(tf.constant(rows.texts), cut.size, cut.overlap, cut.tail)
        self._windows, self._firsts = windows.numpy(), np.unique(owners, return_index=True)[1]

    def window_scores(self, member: Artifact) -> np.ndarray:
        return loading.build(uncut(member)).predict(self._windows)

    def by_row(self, window_scores: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(window_scores, self._firsts)

    def area(self, scores: np.ndarray, label: int, rows: np.ndarray) -> float:
        """The ROC AUC of one label's scores on some rows. NaN where a class is absent."""
        rows = rows & (self.targets[:, label] >= 0)
        return Ranking(self.targets[rows, label], scores[rows]).metrics(0.5)["roc_auc"]


def uncut(member: Artifact) -> Artifact:
    """A window runs on to the end of a word, and must not be cut again for that."""
    windows = replace(member.config.windows, size=1024)
    return replace(member, config=replace(member.config, windows=windows))
