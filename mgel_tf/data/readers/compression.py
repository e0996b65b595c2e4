"""Compressed files and zip archives, as streams."""

import bz2
import contextlib
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from backports import zstd

from mgel_tf.errors import InputError, listed

_MAX_LAYERS = 3  # an archive can hold itself
# What people and their systems pack beside the data.
_NO_DATA = re.compile(
    r"(.*/)?(\.[^/]*|__macosx/.*|(readme|licen[cs]e)[^/]*|[^/]*\.(png|jpe?g|gif|webp|pdf|md))?",
    re.IGNORECASE,
)


def _open_zstd(stream: IO[bytes]) -> Any:
    # Reddit's dumps are packed with a window of 2 GiB, which zstd refuses unless it is told.
    return zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: 31})


_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
}


def decompressed(
    name: str, stream: IO[bytes], stack: contextlib.ExitStack
) -> tuple[IO[bytes], str]:
    """The innermost file, and its extension in lower case. `stack` closes what is opened."""
    path = PurePosixPath(name.lower())
    for _ in range(_MAX_LAYERS + 1):
        if path.suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(stream))
            member = _only_member(name, archive)
            stream, path = stack.enter_context(archive.open(member)), PurePosixPath(member.lower())
        elif path.suffix in _OPENERS:
            stream, path = stack.enter_context(_OPENERS[path.suffix](stream)), path.with_suffix("")
        else:
            return stream, path.suffix
    raise InputError(f"{name} is packed past the limit of {_MAX_LAYERS} times; unpack it")


def _only_member(name: str, archive: zipfile.ZipFile) -> str:
    members = [member for member in archive.namelist() if not _NO_DATA.fullmatch(member)]
    if len(members) != 1:
        raise InputError(
            f"{name} holds {listed(members) or 'no data'}, and a zip file is read only if it has"
            " one file of data; unpack it, and name the file to read"
        )
    return members[0]
