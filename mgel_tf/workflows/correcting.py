"""Makes corrected texts come out right, in any kind of model, and moves no other text.

Each member of an ensemble is put right by itself. A weighted mean of their scores is then right
too, and so is a cascade's, whichever members it asks.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import Windows
from mgel_tf.data.examples import Examples
from mgel_tf.data.training_rows import says_not_abusive
from mgel_tf.evaluation.flagging import NEVER, reached
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.windows import cut_windows
from mgel_tf.models import phrase_shifts
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.mgel.model import WEIGHTS
from mgel_tf.models.phrase_shifts import KEYS, SHIFTS
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import batched
from mgel_tf.workflows.calibration import scores_of

# In log odds: how far from its threshold a score is safe, and where a corrected one is put.
_MARGIN, _BEYOND, _SURE = 0.2, 1.5, 3.0
_ROUNDS = 4  # one row's shift may reach a sentence of another


def corrected(artifact: Artifact, rows: Examples) -> Artifact:
    cuts = log_odds([own if own < NEVER else 0.5 for own in artifact.thresholds])
    goals = _goals(rows.with_labels(artifact.labels))
    return _corrected(artifact, rows.texts, np.arange(len(rows)), goals, cuts)


def are_right(artifact: Artifact, rows: Examples) -> np.ndarray:
    """Whether it flags each row as its every known label says. A label it lacks never flags."""
    labels = tuple(dict.fromkeys(artifact.labels + rows.labels))
    flags = reached(scores_of(artifact, rows), artifact.thresholds)
    flags = np.pad(flags, [(0, 0), (0, len(labels) - len(artifact.labels))])
    goals = _goals(rows.with_labels(labels).hard())
    return np.asarray(((flags == goals) | np.isnan(goals)).all(axis=1))


def _goals(rows: Examples) -> np.ndarray:
    """0, 1 or NaN, [rows, labels]. "Not abusive" clears each label that its text has no row for."""
    texts = np.unique(rows.fingerprints, return_inverse=True)[1]
    answered = np.zeros(rows.targets.shape, bool)
    np.logical_or.at(answered, texts, ~np.isnan(rows.targets))
    goals = np.where(says_not_abusive(rows)[:, None] & ~answered[texts], 0, rows.targets)
    return np.where(np.isin(goals, (0, 1)) & (rows.cell_weights > 0), goals, np.nan)


def _corrected(
    artifact: Artifact,
    texts: Sequence[bytes],
    owners: np.ndarray,
    goals: np.ndarray,
    cuts: np.ndarray,
) -> Artifact:
    """`texts` are the rows or their windows, and `owners` has the row of each."""
    config = artifact.config
    if np.isnan(goals).all():
        return artifact
    if not isinstance(config, MgelConfig):
        return _with_shifts(artifact, texts, owners, goals, cuts)
    cut = config.windows if config.ensemble.first else None
    texts, parents = _windows(Preprocessor(config, artifact.arrays), cut, texts)
    weights, members = artifact.arrays[WEIGHTS].reshape(len(artifact.members), -1), {}
    for (name, member), own in zip(artifact.members.items(), weights, strict=True):
        heard = np.where((own > 0) | (name == config.ensemble.first), goals, np.nan)
        order = [artifact.labels.index(label) for label in member.labels]
        members[name] = _corrected(member, texts, owners[parents], heard[:, order], cuts[order])
    return replace(artifact, members=members)


def _with_shifts(
    artifact: Artifact,
    texts: Sequence[bytes],
    owners: np.ndarray,
    goals: np.ndarray,
    cuts: np.ndarray,
) -> Artifact:
    """An abusive row is raised as a whole: its highest sentence may be a harmless one."""
    scorer = Classifier(artifact).scorer
    windows, parents = _windows(scorer.preprocessor, artifact.config.windows, texts)
    odds_of = traced(lambda batch: phrase_shifts.odds_of(scorer.score_windows(batch)))
    unshifted = np.concatenate([odds_of(tf.constant(own)) for own in batched(windows, len)])
    rows, strings = owners[parents], tf.constant(windows)
    starts = np.searchsorted(rows, np.arange(len(goals)))
    longest = np.lexsort(([-len(window) for window in windows], rows))[starts]
    old = phrase_shifts.stored(artifact.arrays)
    keys, places, shifts = _table(old, phrase_shifts.keys_of(strings).numpy(), len(cuts))
    abusive = np.zeros(shifts.shape, bool)  # such a phrase stays, though a benign row quotes it
    np.logical_or.at(abusive, places[longest], goals == 1)
    for _ in range(_ROUNDS):
        odds = unshifted + phrase_shifts.shifts_of(strings, {KEYS: keys, SHIFTS: shifts}).numpy()
        low = (goals == 1) & (np.maximum.reduceat(odds, starts) < cuts + _MARGIN)
        high = (goals[rows] == 0) & (odds > cuts - _MARGIN) & ~abusive[places]
        if not (low.any() or high.any()):
            break
        steps = np.zeros_like(shifts)
        np.minimum.at(steps, places, high * (np.minimum(-_SURE, cuts - _BEYOND) - odds))
        ups = np.zeros_like(shifts)
        np.maximum.at(
            ups, places[longest], low * (np.maximum(_SURE, cuts + _BEYOND) - odds[longest])
        )
        shifts += steps + ups
    used = shifts.any(axis=1)
    new = {KEYS: keys[used], SHIFTS: shifts[used]} if used.any() or old else {}
    return replace(artifact, arrays={**artifact.arrays, **new})


def _table(
    old: dict[str, np.ndarray], keys: np.ndarray, labels: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The old keys and the new, in order; each new one's place; and the shifts so far."""
    every = np.union1d(keys, old.get(KEYS, keys))
    shifts = np.zeros((len(every), labels), np.float32)
    if old:
        shifts[every.searchsorted(old[KEYS])] = old[SHIFTS]
    return every, every.searchsorted(keys), shifts


def _windows(
    preprocessor: Preprocessor, cut: Windows | None, texts: Sequence[bytes]
) -> tuple[list[bytes], np.ndarray]:
    """The texts as a model hands them on, and the text that each piece is from."""

    @traced
    def pieces(batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        plain = preprocessor(batch)
        return cut_windows(plain, cut) if cut else (plain, tf.range(tf.size(plain)))

    found = [pieces(tf.constant(batch)) for batch in batched(texts, len)]
    counts = np.concatenate([np.bincount(rows) for _, rows in found])
    windows = [window for own, _ in found for window in own.numpy()]
    return windows, np.repeat(np.arange(len(texts)), counts)
