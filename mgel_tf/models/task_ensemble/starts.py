"""The encoder that each task starts from. Joined, they all read one tokenizer's ids."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from mgel_tf.errors import InputError, naming, quoted
from mgel_tf.models.bert.config import EncoderSettings
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.saving.hub.encoders import architecture_of


class Starts:
    """A lone start is read only if a task needs it. Several are compared before any is tuned."""

    def __init__(self, settings: Mapping[str, EncoderSettings], texts: Sequence[bytes]) -> None:
        self._settings = settings
        self._read = functools.cache(lambda own: Encoder(starting_arrays(own, texts)))
        main, *related = settings
        for name in (name for name in related if settings[name] != settings[main]):
            if unlike := _difference(self.of(main).arrays, self.of(name).arrays):
                raise InputError(
                    f"the tasks {quoted(main)} and {quoted(name)} start from encoders that differ"
                    f" in their {unlike}; 'encoder.start' and each task's 'start' must have one"
                    " vocabulary and shape"
                )

    def of(self, task: str) -> Encoder:
        with naming(f"task {quoted(task)}"):
            return self._read(self._settings[task])


def _difference(one: Mapping[str, np.ndarray], other: Mapping[str, np.ndarray]) -> str | None:
    tokens = {name for name in (*one, *other) if name.startswith("tokens_")}
    if not all(n in one and n in other and np.array_equal(one[n], other[n]) for n in tokens):
        return "vocabulary"
    for part, first in architecture_of(one).items():
        second = architecture_of(other)[part]
        for key in sorted(first.keys() | second.keys()):
            if first.get(key) != second.get(key):
                return f"{part}'s {quoted(key)}"
    return None
