"""The kinds of model, each with its config. `configs/` says what each key does.

A saved model holds its whole config. A key that is added is declared with `later`, and needs a
default under which older models score as they did.
"""

import os
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from mgel_tf.config import settings
from mgel_tf.config.loading import extended, read_values
from mgel_tf.config.sections import Config
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.mgel.config import MgelConfig, SavedMember
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.sequence.config import BilstmConfig, CnnConfig
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier


class Kind(NamedTuple):
    config: type[Config]
    model: str  # named, not imported: TensorFlow loads only once the input has been found sound


KINDS = {
    "nblr": Kind(NblrConfig, "nblr.model:Nblr"),
    "cnn": Kind(CnnConfig, "sequence.model:Neural"),
    "bilstm": Kind(BilstmConfig, "sequence.model:Neural"),
    "bert": Kind(BertConfig, "bert.model:Bert"),
    "enhanced_bert": Kind(BertConfig, "bert.model:Bert"),
    "mgel": Kind(MgelConfig, "mgel.model:Mgel"),
    "task_ensemble": Kind(TaskEnsembleConfig, "task_ensemble.model:TaskEnsemble"),
}


def model_class(config: Config) -> type["Classifier"]:
    return pkgutil.resolve_name(f"mgel_tf.models.{KINDS[config.kind].model}")


def load_config(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Config:
    """Reads a packaged config or a TOML file, then applies overrides with dotted keys."""
    values = settings.merged(read_values(os.fspath(source)), settings.nested(overrides or {}))
    values.pop("experiment", None)  # it says how to measure a model, not how to make one
    return config_from(values)


def config_from(values: Mapping[str, Any]) -> Config:
    kind = values.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"config key 'kind' must be one of {listed(KINDS)}, not {quoted(kind)}")
    for other in (values.keys() & KINDS.keys()) - {kind}:
        raise InputError(f"unknown config key {quoted(other)} for a {kind}; use a {other} config")
    if kind == "mgel" and isinstance(members := values.get("members"), Mapping):
        values = {**values, "members": {name: _member(name, members[name]) for name in members}}
    return settings.build(KINDS[kind].config, values)


def _member(name: str, values: Any) -> Config | SavedMember:
    """A saved `model`, or a config of its own, which may extend a packaged one."""
    try:
        if not isinstance(values, Mapping):
            raise InputError("it is a section; set its 'model' or its 'extends'")
        if "model" in values:
            return settings.build(SavedMember, {"model": values["model"]})
        whole = extended(dict(values), "its config")
        whole.pop("experiment", None)
        return config_from(whole)
    except InputError as error:
        raise InputError(f"member {quoted(name)}: {error}") from error
