"""Where a training run happens. Unlike its config, this does not define the model."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

STRATEGIES = ("auto", "cpu", "gpu", "mirrored", "tpu")


@dataclass(frozen=True)
class Run:
    strategy: str = "auto"
    # For checkpoints and TensorBoard. A string, since `pathlib` would spoil "gs://".
    folder: str | None = None
    tpu: str | None = None
    # For a kind that reads further corpora: their folder, and the test texts' identities.
    data_dir: str | None = None
    test: frozenset[int] = frozenset()
    _root: str | None = None

    @property
    def checkpoints(self) -> str | None:
        return self.within("checkpoints").folder

    @property
    def tensorboard(self) -> str | None:
        return self.within("tensorboard").folder

    def within(self, name: str) -> "Run":
        folder = self.folder and f"{self.folder.rstrip('/')}/{name}"
        return replace(self, folder=folder, _root=self._root or self.folder)

    def sharing(self, folder: str) -> "Run":
        """Its `shared` folders then lie in this one."""
        return replace(self, _root=folder)

    def shared(self, name: str) -> "Run":
        """A folder at the top of the work folder, for what several runs may use."""
        return replace(self, folder=self._root or self.folder).within(name)


def run_id(*facts: Any) -> str:
    """Names a folder, so that work is reused only where all the facts match."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]
