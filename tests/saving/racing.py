"""Processes that save to one folder at once. They run apart from the tests, without TensorFlow.

usage: python -m tests.saving.racing race FOLDER SAVES
       python -m tests.saving.racing kill FOLDER
"""

import contextlib
import dataclasses
import itertools
import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.models.registry import config_from
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact

WRITERS = 4
forks = multiprocessing.get_context("fork")


def numbered(number, members=("a", "b")):
    """A model whose every part says which one it is."""
    return Artifact(
        config_from({"kind": "nblr", "seed": number}),
        ("toxicity",),
        (number / 10_000,),
        {},
        np.zeros(0, np.uint64),
        {"weights": np.full(100, number)},
        {name: numbered(number, ()) for name in members},
    )


def number_in(folder):
    found = model_folder.read(folder, config_from)
    assert found.same_as(numbered(found.config.seed))
    return found.config.seed


def save_each(folder, numbers, start):
    for number in numbers:
        start.wait(60)
        model_folder.write(numbered(number), folder, overwrite=True)
        number_in(folder)


def amend_until(folder, done):
    """Stores the thresholds that it read, as `threshold` stores those that it chose."""
    while not done.wait(0.002):
        if folder.exists():
            old = numbered(number_in(folder))
            new = dataclasses.replace(old, scales={"toxicity": (1.0, 0.0)})
            with contextlib.suppress(InputError):
                model_folder.amend(new, folder, old, config_from)


def race(folder, saves):
    start, done = forks.Barrier(WRITERS), forks.Event()
    amender = forks.Process(target=amend_until, args=(folder, done))
    writers = [
        forks.Process(target=save_each, args=(folder, range(first, int(saves), WRITERS), start))
        for first in range(WRITERS)
    ]
    for process in (amender, *writers):
        process.start()
    for process in writers:
        process.join()
    done.set()
    amender.join()
    return {"exits": [p.exitcode for p in (amender, *writers)], "last": number_in(folder)}


def save_until_rename(folder, last):
    count, rename = itertools.count(), Path.replace
    Path.replace = lambda *paths: (
        os.kill(os.getpid(), signal.SIGKILL) if next(count) == last else rename(*paths)
    )
    model_folder.write(numbered(2), folder, overwrite=True)


def kill(folder):
    """Kills a save before each of its renames in turn, and says which model is then there."""
    found = []
    for last in itertools.count():
        model_folder.write(numbered(1), folder, overwrite=True)
        process = forks.Process(target=save_until_rename, args=(folder, last))
        process.start()
        process.join()
        found.append(number_in(folder))
        if process.exitcode == 0:
            break
    return found


if __name__ == "__main__":
    name, place, *rest = sys.argv[1:]
    print(json.dumps({"race": race, "kill": kill}[name](Path(place), *rest)))
    assert "tensorflow" not in sys.modules
