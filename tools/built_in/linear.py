"""Fits the NBLR member. One weight vector cannot suit every corpus, so Jigsaw's rows lead."""

import dataclasses

import numpy as np
from scipy import sparse

from mgel_tf.data.examples import Examples
from mgel_tf.featurizers import NGrams
from mgel_tf.models.nblr.config import NblrConfig, NblrSettings
from mgel_tf.models.nblr.model import feature_matrix, solve
from tools.built_in.label_maps import LABELS, joined

_OTHERS = 0.25  # the weight of a row from outside Jigsaw
# Jigsaw's attacks are slurs, and the others' are often polite. The mean of two fits finds both.
_OTHERS_FOR_HATE = (0.0, 1.0)
_BORROWED = 1 / 3  # insults are few, so their weights lean on toxicity's


def fitted(
    config: NblrConfig, rows: Examples, jigsaw: np.ndarray, mentions: Examples
) -> dict[str, np.ndarray]:
    """`jigsaw` marks its rows. The `mentions` weigh as much, but add nothing to the vocabulary."""
    ngrams = NGrams(**dataclasses.asdict(config.ngrams))
    ngrams.adapt(rows.texts)
    every, leading = joined([rows, mentions]), np.append(jigsaw, [True] * len(mentions))
    features = feature_matrix(ngrams, every.texts)
    return ngrams.get_state() | weights_of(features, every.targets, leading, config.nblr)


def weights_of(
    features: sparse.csr_array, targets: np.ndarray, leading: np.ndarray, settings: NblrSettings
) -> dict[str, np.ndarray]:
    def fit(column: np.ndarray, others: float) -> np.ndarray:
        counts = np.where(leading, 1, others).astype(np.float32) * (column >= 0)
        used = counts > 0
        return np.append(*solve(features[used], column[used], settings, counts[used]))

    fits = {}
    for label, column in zip(LABELS, targets.T, strict=True):
        each = _OTHERS_FOR_HATE if label == "identity_attack" else (_OTHERS,)
        fits[label] = np.mean([fit(column, others) for others in each], axis=0)
    fits["insult"] += _BORROWED * (fits["toxicity"] - fits["insult"])
    table = np.stack(list(fits.values()), axis=1)
    return {"weights": table[:-1].astype(np.float16), "biases": table[-1].astype(np.float32)}
