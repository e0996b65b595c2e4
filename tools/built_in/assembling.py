"""Makes a built-in model of trained members, by what the held-out rows say."""

import logging
from dataclasses import replace

import numpy as np

from mgel_tf.evaluation import scales, thresholds
from mgel_tf.evaluation.flagging import NEVER, flagged
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.mgel.model import WEIGHTS
from mgel_tf.models.mgel.weights import candidates
from mgel_tf.models.registry import load_config
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import row_facts
from mgel_tf.workflows import calibration, cascade
from tools.built_in.held_out import HeldOut
from tools.built_in.label_maps import JIGSAW, LABELS, PROFANITY, TOXICITY
from tools.built_in.members import Members
from tools.built_in.rows import WRITTEN
from tools.calibration import natural_weights

log = logging.getLogger("built_in")
_OTHERS_WEIGHT = 0.25  # in calibration, of a row from outside Jigsaw: abuse is commoner in those
_LEAST_POSITIVES = 50  # with fewer, the rank of a single row moves a source's area too far
_MAX_AUC_LOSS = 0.002  # that the cascade may cost a guarded source
_FINE_SHARE = 1 / 3  # of the false alarms, for any one label but `toxicity`
_QUIET_FLAGGED = 0.005  # by any one label


def assembled(name: str, members: Members) -> Artifact:
    config, held = load_config(name), members.held_out
    assert isinstance(config, MgelConfig)
    names = list(config.members)
    artifacts, scores = zip(*(_calibrated(members, own) for own in names), strict=True)
    first = names.index(config.ensemble.first)
    windows = cascade.WindowScores(np.stack(scores, axis=1), held.starts, first)
    weights = _weights(names, windows.member_scores(0), members)
    level = _clear_below(windows, weights, members)
    log.info("%s clears below %g, and weighs %s:\n%s", name, level, names, weights)
    served = (windows.member_scores(level) * weights).sum(axis=1)
    model = Artifact(
        config,
        LABELS,
        _thresholds(name, served, members),
        row_facts(train=members.rows.whole, validation=held.rows),
        members.rows.seen,
        {WEIGHTS: weights, **members.preprocessor.arrays},
        dict(zip(names, artifacts, strict=True)),
        {  # from Jigsaw's rows, or from all where too few of those have the label
            **scales.half_toxic(LABELS, held.targets, served),
            **scales.half_toxic(LABELS, held.targets, served, _natural(held)),
        },
    )
    return cascade.with_level(model, level)


def _natural(held: HeldOut) -> np.ndarray:
    """Weights, [rows, labels], under which only Jigsaw's rows count, at their natural rate."""
    weights, rows = np.zeros_like(held.targets), held.of(JIGSAW)
    weights[rows] = np.transpose(
        [natural_weights(held.targets[rows], n) for n in range(len(LABELS))]
    )
    return weights


def _calibrated(members: Members, name: str) -> tuple[Artifact, np.ndarray]:
    """The member, and its new scores of the windows."""
    held, scores = members.held_out, members.scores(name)
    weights = np.where(held.of(JIGSAW)[:, None], _natural(held), _OTHERS_WEIGHT)
    lines = calibration.platt(held.by_row(scores), replace(held.rows, weights=weights))
    rescaled = calibration.rescaled(members.trained(name), lines)
    return rescaled, scales.rescaled(scores, (lines[:, 0], lines[:, 1]))


def _areas(scores: np.ndarray, label: int, held: HeldOut) -> dict[str, float]:
    """One label's ROC AUC on each source that can tell."""
    sources, counts = np.unique(held.source[held.targets[:, label] == 1], return_counts=True)
    areas = {own: held.area(scores, label, own) for own in sources[counts >= _LEAST_POSITIVES]}
    return {source: area for source, area in areas.items() if not np.isnan(area)}


def _weights(names: list[str], scores: np.ndarray, members: Members) -> np.ndarray:
    """[members, labels], from scores [rows, members, labels].

    Errors of rank count in proportion, so that a noisy corpus does not outvote a clean one.
    """
    held, votes = members.held_out, members.standards.votes

    def best(label: int) -> np.ndarray:
        def cost(weights: np.ndarray) -> float:
            areas = _areas(scores[:, :, label] @ weights, label, held)
            return sum(np.log(1 - a) * votes.get(s, 1) for s, a in areas.items())

        return min(candidates(names), key=cost)

    return np.array([best(label) for label in range(len(LABELS))], np.float32).T


def _clear_below(windows: cascade.WindowScores, weights: np.ndarray, members: Members) -> float:
    held, guarded = members.held_out, members.standards.guarded

    def areas(level: float) -> np.ndarray:
        scores = (windows.member_scores(level) * weights).sum(axis=1)
        return np.array([held.area(scores[:, n], n, source) for n, source in guarded])

    whole = areas(0)
    return max((at for at in cascade.LEVELS if max(whole - areas(at)) <= _MAX_AUC_LOSS), default=0)


def _thresholds(name: str, scores: np.ndarray, members: Members) -> tuple[float, ...]:
    """Swearing alone flags nothing. The finer labels take their best cut for macro F1, within
    their share of the false alarms, and `toxicity` has the rest of those.
    """
    held, standards = members.held_out, members.standards
    harmless = scores[held.of(WRITTEN) & (held.rows.targets[:, TOXICITY] < 0.3)]
    allowed, fine = standards.false_alarms[name], held.of(*standards.fine)
    quiet = (np.quantile(scores[held.of(own)], 1 - _QUIET_FLAGGED, 0) for own in standards.quiet)
    least = np.max(list(quiet), axis=0)
    pairs = zip(held.targets[fine].T, scores[fine].T, strict=True)
    best = np.array([thresholds.best_for_macro_f1(*pair, slack=1) or 0 for pair in pairs])
    chosen = np.max([best, least, np.quantile(harmless, 1 - allowed * _FINE_SHARE, 0)], axis=0)
    chosen[[TOXICITY, PROFANITY]] = NEVER
    toxicity = np.where(flagged(harmless, chosen), 1, harmless[:, TOXICITY])
    chosen[TOXICITY] = max(np.quantile(toxicity, 1 - allowed), least[TOXICITY])
    return tuple(chosen.round(3).tolist())
