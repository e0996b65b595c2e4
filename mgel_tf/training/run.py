"""Where a training run happens. Unlike its config, this does not define the model."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

from mgel_tf.config.sections import Config, OptimizerSettings
from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError

STRATEGIES = ("auto", "cpu", "gpu", "mirrored", "tpu")


@dataclass(frozen=True)
class Run:
    strategy: str = "auto"
    # For checkpoints and TensorBoard. A string, since `pathlib` would spoil "gs://".
    folder: str | None = None
    tpu: str | None = None
    # For a kind that reads further corpora: their folder, and the test texts' fingerprints.
    data_dir: str | None = None
    test: frozenset[int] = frozenset()
    _root: str | None = None

    @property
    def checkpoints(self) -> str | None:
        return self.within("checkpoints").folder

    @property
    def tensorboard(self) -> str | None:
        return self.within("tensorboard").folder

    def compiles(self, settings: OptimizerSettings) -> bool:
        """Whether XLA compiles the step, which then needs static shapes and cannot call Python."""
        return settings.xla or self.strategy == "tpu"

    def within(self, name: str) -> "Run":
        folder = self.folder and f"{self.folder.rstrip('/')}/{name}"
        return replace(self, folder=folder, _root=self._root or self.folder)

    def sharing(self, folder: str) -> "Run":
        """Its `shared` folders then lie in this one."""
        return replace(self, _root=folder)

    def shared(self, name: str) -> "Run":
        """A folder at the top of the work folder, for what several runs may use."""
        return replace(self, folder=self._root or self.folder).within(name)


IN_MEMORY = Run()  # it writes no checkpoint


def run_id(*facts: Any) -> str:
    """Names a folder, so that work is reused only where all the facts match."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]


def data_facts(config: Config, **parts: Examples) -> dict[str, Any]:
    """The size and hash of all that a model learns from or is measured on."""
    files = {f"file_{n}": {"sha256": _sha256(path)} for n, path in enumerate(config.files())}
    return row_facts(**parts) | files


def row_facts(**parts: Examples) -> dict[str, Any]:
    return {name: {"rows": len(p), "sha256": p.sha256()} for name, p in parts.items() if p}


def _sha256(path: str) -> str:
    import tensorflow as tf

    digest = hashlib.sha256()
    try:
        with tf.io.gfile.GFile(path, "rb") as stream:
            while block := stream.read(1 << 24):
                digest.update(block)
    except tf.errors.OpError as error:
        raise InputError(f"cannot read {path} ({error.message}); check its path") from error
    return digest.hexdigest()
