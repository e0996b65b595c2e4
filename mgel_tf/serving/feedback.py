"""Moderators' corrections, as a JSON Lines file that `train --init` reads."""

import contextlib
import fcntl
import io
import json
import logging
import mmap
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from mgel_tf.errors import InputError
from mgel_tf.formatting import to_json

log = logging.getLogger(__name__)


class Feedback:
    """Several servers may share one file."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".jsonl":
            raise InputError(f"corrections are JSON Lines, so name {path} with .jsonl")
        self.path = path
        with self._locked():
            pass

    def add(self, text: str, labels: Mapping[str, float]) -> None:
        """Returns once the row is on the disk."""
        row = {"text": text, "time": datetime.now(UTC).isoformat(timespec="seconds"), **labels}
        with self._locked() as file:
            size, line = file.seek(0, os.SEEK_END), f"{to_json(row)}\n".encode()
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise

    @contextlib.contextmanager
    def _locked(self) -> Iterator[io.FileIO]:
        """Opened anew each time, so that the file may be moved away for training."""
        with io.FileIO(self.path, "a+", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if file.seek(0, os.SEEK_END):
                self._end_last_line(file)
            else:  # a new file's name must reach the disk too
                folder = os.open(self.path.parent, os.O_RDONLY)
                os.fsync(folder)
                os.close(folder)
            yield file

    def _end_last_line(self, file: io.FileIO) -> None:
        """Half a row, which a kill may leave and which was never acknowledged, is set aside."""
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.rfind(b"\n") + 1
            last = content[start:]
        try:
            if last:
                json.loads(last)
                file.write(b"\n")
        except ValueError:
            aside = self.path.with_suffix(".torn")
            with open(aside, "ab", opener=lambda p, flags: os.open(p, flags, 0o600)) as torn:
                torn.write(last + b"\n")
            file.truncate(start)
            log.warning("%s ended in half a row, which is now in %s", self.path, aside)
