"""Files and folders that appear whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from mgel_tf.errors import InputError


@contextlib.contextmanager
def aside(target: Path) -> Iterator[Path]:
    """A path to write at, on the target's disk. What is not renamed from there is removed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name[:100]}.", dir=target.parent))
    try:
        yield scratch / "new"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def flush(path: Path) -> None:
    """Puts a file, or a folder's files, on the disk, so that a power cut cannot outrun a rename."""
    for each in (*path.rglob("*"), path):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def require_writable(target: Path) -> None:
    """Fails now, and not after the work, if nothing can be made at `target`."""
    parent = next(folder for folder in target.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write {target}: {parent} is not a folder that you may write in")


@contextlib.contextmanager
def replacing_text(target: Path) -> Iterator[TextIO]:
    """A UTF-8 stream whose content replaces the file once the block has ended without error."""
    if target.exists() and not target.is_file():  # a pipe or a device
        with target.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            yield stream
        return
    target = target.resolve()
    with aside(target) as path:
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, path)
        flush(path)
        path.replace(target)
