"""The model that fine-tuning starts from. Nothing here imports TensorFlow."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mgel_tf.config import settings
from mgel_tf.config.settings import values_of
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.models.registry import config_from, load_config
from mgel_tf.moderation import languages
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)

# The other keys shaped what the model has learned.
_FREE: tuple[str, ...] = ("seed", "split_seed", "threshold", "windows", "disguise", "skip_quotes")
_FREE += ("languages", "nblr", "training", "joint", "members")
# These suited the first run's device and corpus. On most processors, half precision is slower.
_AFRESH = {"precision": "float32", "xla": False, "steps_per_epoch": 0}


def starting_point(
    artifact: Artifact, config: str | os.PathLike[str] | None, overrides: Mapping[str, Any]
) -> Artifact:
    """`overrides` have dotted keys. A `config` that is named too must be of the model's kind."""
    if artifact.config.classes or overrides.get("classes"):
        raise InputError(
            "--init does not work with classes; train anew, with --train for each file"
        )
    if config is not None:
        kind = artifact.config.kind
        if load_config(config).kind != kind:
            raise InputError(
                f"--init is a {kind}, with its own config; drop --config (in Python, pass None)"
            )
        log.warning("--init brings its own config, so --config is not used; --set changes it")
    return _with_overrides(artifact, settings.nested(overrides))


def asks_for_thresholds(overrides: Mapping[str, Any]) -> bool:
    """A model keeps its thresholds, however they were chosen, unless this run asks for new ones."""
    return overrides.get("threshold", "half") != "half"


def _with_overrides(artifact: Artifact, overrides: Mapping[str, Any]) -> Artifact:
    """Those under "members" go to the members themselves."""
    for key in overrides.keys() - set(_FREE):
        raise InputError(f"--init fixes config key {quoted(key)}; only {listed(_FREE)} may change")
    own = dict(overrides)
    inner = own.pop("members", {})
    if not isinstance(inner, Mapping) or not all(
        name in artifact.members and isinstance(inner[name], Mapping) for name in inner
    ):
        raise InputError(f"the model's members are {listed(artifact.members) or 'none'}")
    values = values_of(artifact.config)
    for section in values.keys() & {"training", "joint"}:
        values[section] = {**values[section], **_AFRESH}
    config = config_from(settings.merged(values, own))
    if "languages" in own:
        languages.require_known(config.languages)
    members = {n: _with_overrides(m, inner.get(n, {})) for n, m in artifact.members.items()}
    return replace(artifact, config=config, members=members)
