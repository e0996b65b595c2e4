"""Chooses and stores a policy's levels, with regard to its other rules."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgel_tf.errors import InputError, quoted
from mgel_tf.evaluation import thresholds
from mgel_tf.evaluation.flagging import ACTIONS, NEVER, Action
from mgel_tf.moderation.policy import Model, Policy
from mgel_tf.moderation.policy_file import write_levels

log = logging.getLogger(__name__)


def written(policy: Policy, model: Model, action: Action) -> list[float]:
    """Each label's level for an action, as the file has it."""
    if not (policy.review or policy.hide):
        return [NEVER] * len(model.labels)
    return policy.levels(model)[ACTIONS.index(action) - 1]


def for_share(
    policy: Policy,
    model: Model,
    action: Action,
    texts: Sequence[bytes],
    scores: np.ndarray,
    start: Mapping[str, float],
    share: float,
) -> dict[str, float]:
    """Levels, moved together from `start`, by which at most a share of the texts get the action.

    Texts that another rule gives the action use up some of the share. Hidden ones need no review.
    """
    others = replace(policy, review={}, hide=policy.hide if action == "review" else {})
    if action == "hide" and policy.languages is None:  # the model's spare no text from hiding
        others = replace(others, languages=())
    decisions = others.judge(model, texts, scores)
    free = [d.rule == "threshold" or (d.rule, d.action) == ("level", "allow") for d in decisions]
    taken = sum(d.action == action and not own for d, own in zip(decisions, free, strict=True))
    most = int(share * len(texts) + 1e-6)
    left = np.array([decision.scores for decision in decisions])[free]
    found = thresholds.for_count(left, [*start.values()], most - taken)
    if found is None:
        raise InputError(
            f"no level keeps {action} to {most:,} of these {len(texts):,} rows, of which the other"
            f" rules give it {taken:,}; raise --share, or give more rows"
        )
    return {label: own for label, own in zip(start, found, strict=True) if own < NEVER}


def store(
    path: Path, policy: Policy, model: Model, action: Action, new: Mapping[str, float]
) -> Policy:
    """Writes the levels that change, and returns the policy as it now is."""
    old = {
        own: dict(zip(model.labels, written(policy, model, own), strict=True))
        for own in ACTIONS[1:]
    }
    tables = {own: {**levels, **(new if own == action else {})} for own, levels in old.items()}
    for label, level in tables["hide"].items():
        if level < tables["review"][label] < NEVER:
            log.warning(
                "%s is hidden from below its level to review, which is lowered", quoted(label)
            )
            tables["review"][label] = level
    if min(tables["review"].values()) >= NEVER:
        log.warning("no score sends a text to review now; --action=review sets those levels")
    changes: dict[str, dict[str, float]] = {
        own: {name: _short(level) for name, level in levels.items() if level != old[own][name]}
        for own, levels in tables.items()
    }
    write_levels(path, {own: levels for own, levels in changes.items() if levels})
    return Policy.load(path, model)


def _short(level: float) -> float:
    """The fewest digits that give the same float32."""
    return float(str(np.float32(level)))
