"""The kinds of model, each with its config. `configs/` says what each key does.

A saved model holds its whole config. A key that is added is declared with `later`, and needs a
default under which older models score as they did.
"""

import os
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mgel_tf.config import settings
from mgel_tf.config.loading import extended, read_values
from mgel_tf.config.sections import Config
from mgel_tf.errors import InputError, listed, naming, quoted
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.mgel.config import MgelConfig, SavedMember
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.sequence.config import BilstmConfig, CnnConfig
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig

if TYPE_CHECKING:
    from mgel_tf.data.splits import Split
    from mgel_tf.models.scorer import Scorer
    from mgel_tf.saving.artifact import Artifact
    from mgel_tf.training.run import Run


class Learning(Protocol):
    """A model folder's `learning` module. The rows come preprocessed."""

    def fit(self, untrained: "Artifact", split: "Split", run: "Run") -> "Artifact": ...

    def fine_tune(self, start: "Artifact", split: "Split", run: "Run") -> "Artifact": ...

    def output_layer(self, artifact: "Artifact") -> tuple[str, str]:
        """The names of the last layer's kernel and bias, for calibration. An ensemble has none."""


class Kind(NamedTuple):
    """Code is named, not imported: TensorFlow loads only once the input has been found sound."""

    config: type[Config]
    scorer: str
    learning: str
    validates: bool = True  # whether fitting needs validation rows


KINDS = {
    "nblr": Kind(NblrConfig, "nblr.model:Nblr", "nblr.learning", validates=False),
    "cnn": Kind(CnnConfig, "sequence.model:Neural", "sequence.learning"),
    "bilstm": Kind(BilstmConfig, "sequence.model:Neural", "sequence.learning"),
    "bert": Kind(BertConfig, "bert.model:Bert", "bert.learning"),
    "enhanced_bert": Kind(BertConfig, "bert.model:Bert", "bert.learning"),
    "mgel": Kind(MgelConfig, "mgel.model:Mgel", "mgel.learning"),
    "task_ensemble": Kind(TaskEnsembleConfig, "bert.model:Bert", "task_ensemble.learning"),
}
EARLIER_RUNS = ("teacher", "first_stage")  # the keys of [experiment] that name another config


def scorer_class(config: Config) -> type["Scorer"]:
    return pkgutil.resolve_name(f"mgel_tf.models.{KINDS[config.kind].scorer}")


def learning(config: Config) -> Learning:
    return pkgutil.resolve_name(f"mgel_tf.models.{KINDS[config.kind].learning}")


def load_config(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Config:
    """Reads a packaged config or a TOML file, then applies overrides with dotted keys."""
    return _changed(read_values(os.fspath(source)), settings.nested(overrides or {}))


def _changed(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    values = settings.merged(base, changes)
    experiment = values.pop("experiment", None)  # the rest of it says how to measure a model
    for key in EARLIER_RUNS if isinstance(experiment, Mapping) else ():
        if experiment.get(key):
            raise InputError(
                f"a config with 'experiment.{key}' is trained only by `experiment`, as a row of its"
                " own; run it there, and name the folder `model` of its run"
            )
    config = config_from(values)
    if isinstance(config, TaskEnsembleConfig):
        config.require_sources(added=config.tasks.keys() - base.get("tasks", {}).keys())
    return config


def config_from(values: Mapping[str, Any]) -> Config:
    kind = values.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"config key 'kind' must be one of {listed(KINDS)}, not {quoted(kind)}")
    for other in (values.keys() & KINDS.keys()) - {kind}:
        mend = f"a member's is members.NAME.{other}" if kind == "mgel" else f"use a {other} config"
        raise InputError(f"unknown config key {quoted(other)} for a {kind}; {mend}")
    if kind == "mgel" and isinstance(members := values.get("members"), Mapping):
        values = {**values, "members": {name: _member(name, members[name]) for name in members}}
    return settings.build(KINDS[kind].config, values)


def _member(name: str, values: Any) -> Config | SavedMember:
    """A saved `model`, or a config of its own, which may extend a packaged one."""
    with naming(f"member {quoted(name)}"):
        if not isinstance(values, Mapping):
            raise InputError("it is a section; set its 'model' or its 'extends'")
        if "model" in values:
            return settings.build(SavedMember, {"model": values["model"]})
        own = dict(values)
        if "extends" not in own:
            return _changed(own, {})
        return _changed(extended({"extends": own.pop("extends")}, "its config"), own)
