"""Finds the thresholds that meet one goal on your rows, and stores them.

usage: mgel-tf threshold --model=NAME|DIR --input=FILE
                         [--output=DIR | --policy=FILE --action=review|hide]
                         --precision=P | --recall=R | --false_alarms=R | --share=S

Without --output or --policy, the model's own folder is changed. --share needs no labels.
"""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from absl import flags

from mgel_tf.cli import options
from mgel_tf.data.examples import Examples
from mgel_tf.data.rows import Need, read_rows
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation import thresholds
from mgel_tf.evaluation.flagging import ACTIONS, NEVER, flagged, reached
from mgel_tf.evaluation.scales import half_toxic
from mgel_tf.evaluation.scored import Scored, score_all
from mgel_tf.evaluation.verdicts import Verdicts, flag_figures
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.models.registry import config_from
from mgel_tf.moderation import levels
from mgel_tf.moderation.policy import Policy
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import encode_all

log = logging.getLogger(__name__)

_FEW_FLAGS = 30
_GOALS = {
    "precision": "the least share of flags that are abuse, such as 0.9",
    "recall": "the least share of abuse that is flagged, such as 0.9",
    "false_alarms": "the greatest share of benign texts that are flagged, such as 0.01",
    "share": "the greatest share of all texts that any label flags, such as 0.02",
}
_FOR_ONE_LABEL = {
    "precision": thresholds.for_precision,
    "recall": thresholds.for_recall,
    "false_alarms": thresholds.for_false_alarms,
}


def define(values: flags.FlagValues) -> None:
    options.define_model(values, quotes=False)
    options.define_source("input", "labelled texts that the model was not trained on", values)
    for name, meaning in _GOALS.items():
        flags.DEFINE_float(name, None, meaning, 0, 1, values)
    flags.DEFINE_string("output", None, "a folder for a copy with the new thresholds", values)
    flags.DEFINE_bool("overwrite", False, "replace a model that is in --output", values)
    flags.DEFINE_bool("only", False, "labels that --input lacks never flag", values)
    flags.DEFINE_string("policy", None, "a policy, old or new, to write the levels in", values)
    flags.DEFINE_enum("action", None, ACTIONS[1:], "whose levels to write in --policy", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "input")
    goals = [name for name in _GOALS if values[name].value is not None]
    if len(goals) != 1:
        raise InputError("give one of --precision, --recall, --false_alarms and --share")
    if bool(values.policy) != bool(values.action):
        raise InputError("give --policy together with --action=review or --action=hide")
    (_for_policy if values.policy else _for_model)(values, goals[0], getattr(values, goals[0]))


def _for_model(values: flags.FlagValues, goal: str, limit: float) -> None:
    if not values.output and values.model in loading.PRESETS:
        raise InputError(f"{values.model} is built in; name a folder for your copy with --output")
    artifact, folder = loading.read(values.model), Path(values.output or values.model)
    if not values.output and not _is_folder(values.model):
        raise InputError(f"{values.model} is no model folder; name one for your copy with --output")
    model_folder.require_vacant(folder, values.overwrite or not values.output)
    rows = _rows(values, artifact)
    scores = score_all(loading.build(artifact).predict, rows.texts)
    stored = _kept(values, artifact.labels, artifact.thresholds, rows)
    chosen = _choose(goal, limit, Verdicts(stored, scores), rows)
    _warn_of_others(stored, chosen)
    verdicts = Verdicts(stored | chosen, scores)
    _store(values, artifact, _changed(artifact, verdicts, rows), folder)
    total = f"{verdicts.flagged.sum():,} of the {len(rows):,} rows ({verdicts.flagged.mean():.1%})"
    print(f"{_table(chosen, verdicts, rows)}\n\nBy any label, {total} are flagged.")
    log.info("Saved to %s", folder)


def _for_policy(values: flags.FlagValues, goal: str, limit: float) -> None:
    if values.output:
        raise InputError("with --policy the model stays as it is; drop --output")
    path, artifact = options.output_file(values.policy, values.input), loading.read(values.model)
    policy = Policy.load(path, artifact) if path.exists() else Policy()
    rows, action = _rows(values, artifact), values.action
    scores = score_all(loading.build(artifact).predict, encode_all(policy.to_score(rows.texts)))
    stored = _kept(values, artifact.labels, levels.written(policy, artifact, action), rows)
    if goal == "share":
        start = stored
        if min(stored.values()) >= NEVER:
            start = _kept(values, artifact.labels, artifact.thresholds, rows)
        chosen = levels.for_share(policy, artifact, action, rows.texts, scores, start, limit)
    else:
        chosen = _choose(goal, limit, Verdicts(stored, scores), rows)
    _warn_of_others(stored, chosen)
    policy = levels.store(path, policy, artifact, action, stored | chosen)
    counts = Counter(own.action for own in policy.judge(artifact, rows.texts, scores))
    shares = (f"{own} {counts[own]:,} ({counts[own] / len(rows):.1%})" for own in ACTIONS)
    print(_table(chosen, Verdicts(stored, scores), rows))
    print(f"\nOf the {len(rows):,} rows, the policy would now {', '.join(shares)}.")
    log.info("Saved to %s", path)


def _kept(
    values: flags.FlagValues, labels: Sequence[str], old: Sequence[float], rows: Examples
) -> dict[str, float]:
    pairs = zip(labels, old, strict=True)
    return {name: NEVER if values.only and name not in rows.labels else own for name, own in pairs}


def _warn_of_others(stored: Mapping[str, float], chosen: Mapping[str, float]) -> None:
    if others := [label for label in stored if label not in chosen and stored[label] < NEVER]:
        log.warning("%s flag texts too, as before; --only stops that", listed(others))


def _is_folder(model: str) -> bool:
    return model not in loading.PRESETS and Path(model, model_folder.METADATA).is_file()


def _rows(values: flags.FlagValues, artifact: Artifact) -> Examples:
    """With only the labels that have a value."""
    reading = options.read_options(values, artifact.config.split_seed, artifact.config.classes)
    need: Need = "always" if values.share is None or values.only else "never"
    rows = read_rows(values.input, reading, artifact.labels, need).examples
    if artifact.config.classes and not artifact.config.positive:
        raise InputError("no class of this model flags a text; train it with --positive")
    if artifact.config.classes and rows.labels:
        rows = rows.with_labels(artifact.config.positive)
    if (trained_on := artifact.trained_on(rows.texts)).all():
        raise InputError("the model was trained on all of these rows; give other texts")
    if trained_on.any():
        log.warning("leaving out %d rows that the model was trained on", trained_on.sum())
    rows = rows.take(~trained_on)
    known = np.asarray((rows.targets >= 0).any(axis=0))
    if need == "always" and not known.any():
        raise InputError(f"{values.input} has no label values; fill them in")
    labels = tuple(label for label, has in zip(rows.labels, known, strict=True) if has)
    return Examples(rows.texts, labels, rows.targets[:, known])


def _choose(goal: str, limit: float, verdicts: Verdicts, rows: Examples) -> dict[str, float]:
    if goal == "share":
        return _for_share(limit, verdicts)
    results = verdicts.by_label(rows)
    return {label: _for_label(goal, limit, label, scored) for label, scored in results.items()}


def _for_share(share: float, verdicts: Verdicts) -> dict[str, float]:
    most = int(share * len(verdicts.scores) + 1e-6)
    found = thresholds.for_count(verdicts.scores, [*verdicts.thresholds.values()], most)
    if found is None:
        raise InputError(
            f"no threshold flags some of these {len(verdicts.scores):,} rows, yet at most"
            f" {most:,}; raise --share, or give more rows"
        )
    _warn_of_few("the model", flagged(verdicts.scores, found))
    return {
        label: own for label, own in zip(verdicts.thresholds, found, strict=True) if own < NEVER
    }


def _for_label(goal: str, limit: float, label: str, scored: Scored) -> float:
    if len(set(scored.targets)) < 2:
        raise InputError(
            f"label {quoted(label)} has one class only; leave it out with --label_columns"
        )
    found = _FOR_ONE_LABEL[goal](scored.targets, scored.scores, limit)
    if found is None:
        raise InputError(
            f"no threshold for {quoted(label)} finds any abuse within that limit; loosen it, or"
            " leave the label out with --label_columns"
        )
    _warn_of_few(quoted(label), reached(scored.scores, found))
    return found


def _warn_of_few(who: str, flags: np.ndarray) -> None:
    if flags.sum() < _FEW_FLAGS:
        log.warning("%s flags only %d rows, so new texts may fare otherwise", who, flags.sum())


def _changed(artifact: Artifact, verdicts: Verdicts, rows: Examples) -> Artifact:
    """A model that has no scale yet gets one. One that has keeps it, as its clients rely on it."""
    scales = artifact.scales
    if rows.labels:
        targets = rows.with_labels(artifact.labels).targets
        scales = {**half_toxic(artifact.labels, targets, verdicts.scores), **scales}
    return dataclasses.replace(artifact, thresholds=(*verdicts.thresholds.values(),), scales=scales)


def _store(values: flags.FlagValues, old: Artifact, new: Artifact, folder: Path) -> None:
    if _is_folder(values.model) and folder.resolve() == Path(values.model).resolve():
        model_folder.amend(new, folder, old, config_from)
    else:
        model_folder.write(new, folder, values.overwrite)


def _table(chosen: Mapping[str, float], verdicts: Verdicts, rows: Examples) -> str:
    keys = ("precision", "recall", "false_alarms") if rows.labels else ("share",)
    lines = [["label", "threshold", *(key.replace("_", " ") for key in keys)]]
    for label, threshold in chosen.items():
        flags = reached(verdicts.of_label(label), threshold)
        found = flag_figures(flags, rows.with_labels([label]) if rows.labels else rows)
        lines.append([label, figure(threshold), *(figure(found[key]) for key in keys)])
    return aligned(lines)
