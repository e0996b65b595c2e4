"""How an ensemble learns its weights. A workflow has trained its members by then."""

import logging
from dataclasses import replace

import numpy as np

from mgel_tf.data.splits import Split
from mgel_tf.errors import quoted
from mgel_tf.evaluation.scored import score_all
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.mgel.model import WEIGHTS
from mgel_tf.models.mgel.weights import paper_weights, search
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run

log = logging.getLogger(__name__)


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config, names, labels = untrained.config, list(untrained.members), untrained.labels
    assert isinstance(config, MgelConfig)
    if config.ensemble.search and config.classes:  # one set of weights, so that they add up to 1
        cells = _member_scores(untrained, split).transpose(0, 2, 1).reshape(-1, len(names))
        columns = [search(names, cells, split.validation.hard().targets.ravel())] * len(labels)
    elif config.ensemble.search:
        scores = _member_scores(untrained, split).transpose(2, 0, 1)
        pairs = zip(scores, split.validation.hard().targets.T, strict=True)
        columns = [search(names, *pair) for pair in pairs]
    else:
        columns = [np.array(paper_weights(names, *config.ensemble.ratios))] * len(labels)
    for label, column in zip(labels, columns, strict=True):
        shown = (f"{name} {weight:.2f}" for name, weight in zip(names, column, strict=True))
        log.info("Weights for %s: %s", quoted(label), ", ".join(shown))
    return replace(untrained, arrays={WEIGHTS: np.array(columns, np.float32).T})


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    """It keeps its weights, which a few held-out rows would only blur."""
    return start


def _member_scores(untrained: Artifact, split: Split) -> np.ndarray:
    """[rows, members, labels], from the graph that will serve. The rows are preprocessed."""
    shape = len(untrained.members), len(untrained.labels)
    if not split.validation:
        return np.empty((0, *shape))
    config = replace(untrained.config, normalise=False)
    model = Classifier(replace(untrained, config=config, arrays={WEIGHTS: np.zeros(shape, "f4")}))
    texts = split.validation.texts
    return score_all(lambda batch: model.predict_outputs(batch)["member_scores"], texts)
