"""Moderators' corrections, in a JSON Lines file that a policy and `train --init` both read.

A row is {"text": ..., "time": ..., LABEL: 0 to 1, ...}. Several processes may share one file.
"""

import contextlib
import fcntl
import hashlib
import io
import json
import logging
import mmap
import os
import threading
import unicodedata
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mgel_tf import atomic
from mgel_tf.data.readers.columns import label_named
from mgel_tf.errors import InputError, quoted
from mgel_tf.formatting import to_json
from mgel_tf.text import without_endless_marks

log = logging.getLogger(__name__)

Answers = Mapping[str, float]
_NOT_LABELS = ("text", "time", "id")
_OVERALL = ("toxicity", "label")  # either says whether a text is abusive at all


def is_overall(name: str) -> bool:
    return label_named(name, _OVERALL) is not None


def clears(answers: Answers) -> bool:
    """Whether they say "not abusive", which stands for every label that they do not name."""
    return any(value < 0.5 and is_overall(name) for name, value in answers.items())


def for_labels(answers: Answers, labels: Sequence[str]) -> list[float]:
    """The answer for each of a model's labels, or NaN. Without "toxicity", its first stands in."""
    found = dict.fromkeys(labels, 0.0 if clears(answers) else float("nan"))
    for name, value in answers.items():
        if label := label_named(name, labels) or (is_overall(name) and labels[0]):
            found[label] = value
    return list(found.values())


class Corrections:
    """Each text's standing answers. What any process adds to the file counts at the next look-up.

    Texts are the same if they differ only in case and white space. That is stricter than
    `fingerprint`, by which clearing "therapist" would clear "the rapist".
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Refuses a file with a bad row, by its line. A file that is not there yet is empty."""
        self.path = Path(path)
        if self.path.suffix.lower() != ".jsonl":
            raise InputError(f"corrections are JSON Lines, so name {self.path} with .jsonl")
        self._answers: dict[bytes, Answers] = {}
        self._version: tuple[int, ...] = ()
        self._read = self._checksum = 0  # of the bytes that `_answers` holds
        self._reading = threading.Lock()
        for fault in self._refresh():
            raise InputError(fault)

    def __len__(self) -> int:
        return len(self._answers)

    def look_up(self, texts: Sequence[str]) -> list[Answers | None]:
        self._catch_up()
        answers = self._answers
        return [answers.get(_key(text)) for text in texts] if answers else [None] * len(texts)

    def create(self) -> None:
        """Makes the file if need be, so that a server finds at its start that it cannot write."""
        with self._locked():
            pass

    def add(self, text: str, labels: Answers) -> None:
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
        self._catch_up()

    def withdraw(self, text: str) -> bool:
        """Takes the text's last row out of the file, so the one before stands. False if none."""
        key = _key(text)
        with self._locked():
            lines = self.path.read_bytes().split(b"\n")
            last = next((n for n in reversed(range(len(lines))) if _has(lines[n], key)), None)
            if last is None:
                return False
            del lines[last]
            with atomic.replacing(self.path) as new:
                new.write_bytes(b"\n".join(lines))
        self._catch_up()
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.path, self.path.exists())

    def _catch_up(self) -> None:
        """A bad row that comes later must not stop a server."""
        for fault in self._refresh()[:1]:
            log.error("%s; it does not count", fault)

    def _refresh(self) -> list[str]:
        """Parses only the new rows, unless the old ones have changed. Returns their faults."""
        with self._reading:
            try:
                status = self.path.stat()
                version = status.st_ino, status.st_size, status.st_ctime_ns
                if version == self._version:
                    return []
                content = self.path.read_bytes()
            except FileNotFoundError:
                version, content = (0, 0, 0), b""
            view = memoryview(content)
            grown = zlib.crc32(view[: self._read]) == self._checksum
            start, answers = (self._read, self._answers) if grown else (0, {})
            faults = self._take_in(content, start, answers)
            self._read = content.rfind(b"\n") + 1
            self._checksum = zlib.crc32(view[start : self._read], self._checksum if grown else 0)
            self._answers, self._version = answers, version
            return faults

    def _take_in(self, content: bytes, start: int, answers: dict[bytes, Answers]) -> list[str]:
        lines, faults = content[start:].split(b"\n"), []
        for number, line in enumerate(lines, content.count(b"\n", 0, start) + 1):
            try:
                if line.strip():
                    key, new = _parsed(line)
                    answers[key] = new if clears(new) else {**answers.get(key, {}), **new}
            except ValueError as error:
                if line is not lines[-1]:  # that may be half a row, which is still being written
                    faults.append(f"{self.path}, line {number}: {error}")
        return faults

    @contextlib.contextmanager
    def _locked(self) -> Iterator[io.FileIO]:
        """Opened anew each time, since the file may have been moved away or replaced."""
        while True:
            with io.FileIO(self.path, "a+", opener=_private) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if not os.fstat(file.fileno()).st_nlink:  # replaced while we waited
                    continue
                if file.seek(0, os.SEEK_END):
                    self._end_last_line(file)
                else:  # a new file's name must reach the disk too
                    folder = os.open(self.path.parent, os.O_RDONLY)
                    os.fsync(folder)
                    os.close(folder)
                yield file
                return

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
            with open(aside, "ab", opener=_private) as torn:
                torn.write(last + b"\n")
            file.truncate(start)
            log.warning("%s ended in half a row, which is now in %s", self.path, aside)


def _reopened(path: Path, existed: bool) -> Corrections:
    """On another machine, a missing file must not pass for an empty one."""
    if existed and not path.exists():
        raise InputError(f"this worker cannot read the policy's corrections; put them at {path}")
    return Corrections(path)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _key(text: str) -> bytes:
    if not text.isascii():
        text = unicodedata.normalize("NFC", without_endless_marks(text))
    plain = " ".join(text.casefold().split()).encode(errors="replace")
    return hashlib.blake2b(plain, digest_size=16).digest()


def _has(line: bytes, key: bytes) -> bool:
    try:
        return _parsed(line)[0] == key
    except ValueError:
        return False


def _parsed(line: bytes) -> tuple[bytes, Answers]:
    try:
        row = json.loads(line.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        raise ValueError('not a correction, such as {"text": "...", "toxicity": 0}')
    answers = {}
    for name, value in row.items():
        if name in _NOT_LABELS or value is None:
            continue
        if isinstance(value, int | float) and 0 <= value <= 1:
            answers[name] = float(value)
        elif is_overall(name):
            raise ValueError(f"{quoted(name)} is {quoted(value)}, not a number from 0 to 1")
    if not answers:
        raise ValueError('the correction has no answer, such as "toxicity": 0')
    return _key(row["text"]), answers
