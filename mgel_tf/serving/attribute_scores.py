"""The scores that Perspective's clients get: on Perspective's scale, and telling a policy's action.

Such a client knows only a score and its own threshold. Coral holds a comment for a moderator from
a TOXICITY of 0.8, Discourse flags one from 0.9, and Defender deletes from a SEVERE_TOXICITY of 0.8.
"""

from collections.abc import Collection, Sequence

import numpy as np

from mgel_tf.data.readers.columns import label_named
from mgel_tf.evaluation.scales import rescaled
from mgel_tf.moderation.corrections import for_labels
from mgel_tf.moderation.policy import Decision, overall
from mgel_tf.serving.service import Judged, Service

_UNDER_ALL = 0.79
BANDS = {"allow": (0.0, _UNDER_ALL), "review": (0.91, 0.94), "hide": (0.99, 1.0)}


def attribute_scores(
    service: Service, judged: Sequence[Judged], asked: Collection[str]
) -> np.ndarray:
    """[texts, labels], for a comment and then its sentences. The client reads those `asked`."""
    labels, scales = service.labels, service.model.artifact.scales
    raw = np.array([own.decision.scores for own in judged])
    scores = np.stack([rescaled(raw[:, n], scales.get(name)) for n, name in enumerate(labels)], 1)
    for row, (decision, correction, _) in zip(scores, judged, strict=True):
        if correction:  # a moderator's answer needs no scale
            given = np.array(for_labels(correction, labels))
            row[:] = np.where(np.isnan(given), row, given)
        if decision.rule != "threshold":  # else the policy has no word, and the client's own stands
            row[:] = _in_band(decision, row, labels, asked)
    whole = judged[0].decision
    if whole.rule == "correction":
        scores[1:] = scores[0]
    elif whole.rule != "threshold":  # no sentence may call for more than its comment does
        scores[1:] = np.minimum(scores[1:], scores[0])
    return scores


def _in_band(
    decision: Decision, scores: np.ndarray, labels: Sequence[str], asked: Collection[str]
) -> np.ndarray:
    """Raises the labels that tell of the action, and one that the client reads in any case."""
    low, high = BANDS[decision.action]
    severe = np.array([bool(label_named(name, ["severe_toxicity"])) for name in labels])
    spared = severe & (decision.action == "review")  # its client has no queue, and would delete
    read = np.array([name in asked for name in labels]) & ~spared
    raised = (decision.grounds | overall(labels) | (severe & (decision.action == "hide"))) & ~spared
    if read.any() and not (raised & read).any():
        raised[np.where(read, scores, -1).argmax()] = True
    return scores.clip(np.where(raised, low, 0), np.where(spared, _UNDER_ALL, high))
