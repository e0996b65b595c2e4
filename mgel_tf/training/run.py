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

    @property
    def checkpoints(self) -> str | None:
        return self.within("checkpoints").folder

    @property
    def tensorboard(self) -> str | None:
        return self.within("tensorboard").folder

    def within(self, name: str) -> "Run":
        return replace(self, folder=self.folder and f"{self.folder.rstrip('/')}/{name}")


def fingerprint(*facts: Any) -> str:
    """Names a folder, so that work is reused only where all the facts match."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]
