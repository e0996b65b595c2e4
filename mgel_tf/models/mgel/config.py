"""The ensemble's settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from mgel_tf.config.sections import Config
from mgel_tf.config.settings import Between, later
from mgel_tf.errors import InputError, listed, quoted

PAPER_MEMBERS = ("byte", "character", "subword", "nblr")
_MOST_MEMBERS = 6  # whose 3,003 sets of weights the search tries
Fraction = Annotated[float, Between(0, 1)]


@dataclass(frozen=True)
class SavedMember:
    model: str

    def files(self) -> list[str]:
        path = os.path.join(os.path.expanduser(self.model), "model.json")
        return [path] if os.path.isfile(path) else []


@dataclass(frozen=True)
class EnsembleSettings:
    search: bool = True
    ratios: tuple[Fraction, Fraction, Fraction] = (0.2, 0.2, 0.9)
    first: str = later("")
    clear_below: Fraction = later(0.0)
    max_auc_loss: Fraction = later(0.0)

    def __post_init__(self) -> None:
        if sum(self.ratios[:2]) > 1 + 1e-9:
            raise InputError("in config key 'ensemble.ratios', r1 + r2 must be at most 1")


@dataclass(frozen=True)
class MgelConfig(Config):
    members: Mapping[str, Any] = field(default_factory=dict)  # each a Config or a SavedMember
    ensemble: EnsembleSettings = EnsembleSettings()

    def __post_init__(self) -> None:
        if not 2 <= len(self.members) <= _MOST_MEMBERS:
            raise InputError(f"config section 'members' must have 2 to {_MOST_MEMBERS} members")
        for name in self.members:
            if not re.fullmatch(r"[a-z0-9_]{1,40}", name):
                raise InputError(f"rename the member {quoted(name)} with a-z, 0-9 and _ only")
        if self.ensemble.first not in ("", *self.members):
            raise InputError(f"config key 'ensemble.first' must be one of {listed(self.members)}")
        for key in ("clear_below", "max_auc_loss"):
            if getattr(self.ensemble, key) and not self.ensemble.first:
                raise InputError(f"config key 'ensemble.{key}' needs 'ensemble.first'")
        if not self.ensemble.search and set(self.members) != set(PAPER_MEMBERS):
            raise InputError(f"fixed 'ensemble.ratios' need the members {listed(PAPER_MEMBERS)}")

    def files(self) -> list[str]:
        return [path for member in self.members.values() for path in member.files()]
