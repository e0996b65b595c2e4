"""Reads the model and the policy: at the start, and again beside the old ones at each SIGHUP."""

import dataclasses
import hashlib
import json
import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from mgel_tf.config.settings import values_of
from mgel_tf.errors import InputError, listed
from mgel_tf.models import loading
from mgel_tf.moderation.corrections import Corrections
from mgel_tf.moderation.policy import Policy
from mgel_tf.saving.artifact import Artifact
from mgel_tf.serving.retirement import Retirement
from mgel_tf.serving.service import NO_POLICY, Service

log = logging.getLogger(__name__)

_FINISHING_SECONDS = 0.5  # for the requests that the old model still answers


class Switchable(Protocol):
    service: Service

    def switch_to(self, service: Service) -> None: ...


@dataclasses.dataclass(frozen=True)
class Sources:
    """What the command line names."""

    model: str
    skip_quotes: bool = False
    policy: str | None = None
    feedback: str | None = None

    @property
    def name(self) -> str:
        """Callers see it, so it has no more of a path than the folder's own name."""
        named = self.model in loading.PRESETS or "://" in self.model
        return self.model if named else Path(os.path.abspath(self.model)).name

    def read(self) -> tuple[Artifact, Policy]:
        artifact = loading.read(self.model, self.skip_quotes)
        policy = Policy.load(self.policy, artifact) if self.policy else NO_POLICY
        if self.feedback and policy.corrections is None:
            policy = dataclasses.replace(policy, corrections=Corrections(self.feedback))
        if (corrections := policy.corrections) is not None:
            if self.feedback and corrections.path.resolve() != Path(self.feedback).resolve():
                raise InputError(
                    f"{self.policy} keeps corrections in {corrections.path}; leave --feedback out"
                )
            corrections.create()
        return artifact, policy


def version_of(artifact: Artifact) -> str:
    """A hash of all that decides a reply, so it is the same on every server that has the model."""
    members = {name: version_of(member) for name, member in artifact.members.items()}
    facts = values_of(artifact.config), artifact.labels, artifact.thresholds, artifact.scales
    digest = hashlib.sha256(json.dumps([*facts, members], sort_keys=True, default=str).encode())
    for name in sorted(artifact.arrays):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(artifact.arrays[name]).data)
    return digest.hexdigest()[:12]


def reload(app: Switchable, sources: Sources) -> bool:
    """Switches to both, or to neither. Returns whether it did."""
    old = app.service
    try:
        artifact, policy = sources.read()
        version = version_of(artifact)
        model = old.model if version == old.version else loading.build(artifact)
        new = dataclasses.replace(old, model=model, version=version, policy=policy)
        new.warm_up()
    except Exception as error:  # whatever is wrong with the new files, the old model must answer
        log.error("not reloaded: %s. Version %s and its policy stay", error, old.version)
        old.metrics.reloads.labels("failed").inc()
        return False
    app.switch_to(new)
    new.metrics.reloads.labels("done").inc()
    if new.labels != old.labels:
        log.warning("the labels are now %s", listed(new.labels))
    log.info("Reloaded: %s is version %s", new.name, new.version)
    return True


def listen_for_sighup() -> Callable[[Switchable, Sources], None]:
    """From now, SIGHUP kills no more. The result starts to act on it, and on any that came."""
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()  # the one queue that a handler may use
    signal.signal(signal.SIGHUP, lambda number, _: signals.put(number))

    def reload_on_each(app: Switchable, sources: Sources) -> None:
        retirement = Retirement()
        while signals.get():
            while not signals.empty():
                signals.get()
            retirement.watch(app.service.model)
            reload(app, sources)
            time.sleep(_FINISHING_SECONDS)
            retirement.free_unused()

    return lambda *given: threading.Thread(target=reload_on_each, args=given, daemon=True).start()
