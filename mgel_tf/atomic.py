"""Files and folders that appear whole or not at all, whatever else runs or is killed.

Locks are taken on a folder's own descriptor. So no lock file is left, and a kill frees the lock.
"""

import contextlib
import errno
import os
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TextIO, TypeVar

import filelock

from mgel_tf.errors import InputError

T = TypeVar("T")
_SCRATCH_SUFFIX = ".mgel-tf-scratch"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_in_use: dict[Path, int] = {}  # each scratch folder's process, since a fork inherits this


def require_writable(target: Path) -> None:
    """Fails now, and not after the work, if nothing can be made at `target`."""
    parent = next(folder for folder in target.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write {target}: {parent} is not a folder that you may write in")


@contextlib.contextmanager
def replacing(target: Path, mode: int = 0o777) -> Iterator[Path]:
    """A path to write a file at, which replaces `target` once the block has ended without error.

    The file has the permissions of the one that it replaces, or else the usual ones. Its group and
    others get none that `mode` lacks.
    """
    target = target.resolve()
    with aside(target) as new:
        yield new
        like = (target if target.exists() else new).stat()
        try:
            os.chown(new, -1, like.st_gid)
        except OSError:  # what the old group was allowed must not pass to another
            mode &= ~stat.S_IRWXG
        flush(new)
        new.chmod(like.st_mode & 0o777 & (mode | stat.S_IRWXU))
        new.replace(target)
        _sync(target.parent)


@contextlib.contextmanager
def replacing_text(target: Path, mode: int = 0o777) -> Iterator[TextIO]:
    """`replacing`, as a UTF-8 stream. A pipe, a device or a file given by the shell is added to."""
    with contextlib.ExitStack() as stack:
        place: Path | int = target
        if (descriptor := _open_descriptor(target)) is not None:
            place = os.dup(descriptor)
        elif target.is_file() or not target.exists():
            place = stack.enter_context(replacing(target, mode))
        with open(place, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            yield stream


def write_folder(
    folder: Path,
    fill: Callable[[Path], Sequence[str]],
    check: Callable[[], None],
    owned: Callable[[], Sequence[str]],
) -> None:
    """At every moment, the folder holds the whole of the old content or the whole of the new.

    Args:
        fill: writes into an empty folder, and returns the names to move. The last is the metadata,
            whose rename switches the whole, so no other may be a name that the old content needs.
        check: refuses, if what is there may not be replaced.
        owned: the names in the folder that are ours, and go unless the new content has them.
    """
    folder = folder.resolve()
    if not folder.exists() and _write_new_folder(folder, fill):
        return
    with aside(folder / "new") as new, locked(folder):
        check()
        old = owned()
        new.mkdir()
        names = fill(new)
        flush(new)
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (new / name).replace(folder / name)
            _sync((folder / name).parent)
        for path in (folder / name for name in old if name not in names):
            path.replace(Path(tempfile.mkdtemp(dir=new)) / "old")  # goes with the scratch folder


def read_folder(metadata: Path, read: Callable[[], T]) -> T:
    """What `read` finds in one whole version of a folder. It waits only if it met a writer."""
    with contextlib.suppress(InputError, OSError), metadata.open("rb") as first:
        found = read()
        if os.path.samestat(os.fstat(first.fileno()), metadata.stat()):
            return found
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # `read` says better what is missing
            stack.enter_context(locked(metadata.parent))
        return read()


@contextlib.contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Keeps other processes and threads from a folder or a file. Says whether it has the lock."""
    descriptor, held = os.open(path, os.O_RDONLY | os.O_NONBLOCK), False
    try:
        with contextlib.suppress(OSError):  # a file system without locks must still take a model
            held = filelock.lock_descriptor(descriptor, blocking=wait, poll_interval=0.01)
        yield held
    finally:
        if held:
            filelock.unlock_descriptor(descriptor)  # closing would not free it from a fork
        os.close(descriptor)


@contextlib.contextmanager
def aside(target: Path) -> Iterator[Path]:
    """A path to write at, on the target's disk. What is not renamed from there is removed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch(target.parent) as folder:
        yield folder / "new"


@contextlib.contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, by default among the system's temporary files.

    It goes at the block's end or on SIGTERM. After SIGKILL, the next one in `parent` removes it.
    """
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    _remove_abandoned(parent)
    with _removing_on_signal(), contextlib.ExitStack() as stack:
        while True:  # until it is locked, another process may take it for abandoned
            folder = Path(tempfile.mkdtemp(_SCRATCH_SUFFIX, ".", parent))
            _in_use[folder] = os.getpid()
            stack.callback(_in_use.pop, folder)
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with contextlib.suppress(FileNotFoundError):
                stack.enter_context(locked(folder))
            if folder.exists():
                break
        yield folder


def flush(path: Path) -> None:
    """Puts a file, or a folder's files, on the disk, so that a power cut cannot outrun a rename."""
    for each in (*path.rglob("*"), path):
        _sync(each)


def _sync(path: Path) -> None:
    with contextlib.suppress(PermissionError):  # a drop folder may be written, but not opened
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write_new_folder(folder: Path, fill: Callable[[Path], object]) -> bool:
    """False if another writer has made the folder meanwhile."""
    with aside(folder) as new:
        new.mkdir()
        fill(new)
        flush(new)
        try:
            new.rename(folder)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            raise
    _sync(folder.parent)
    return True


def _open_descriptor(target: Path) -> int | None:
    """The descriptor of ours that the path stands for, as /dev/stdout and /dev/fd/3 do."""
    if target.name.isdecimal() and target.parent.resolve() == Path("/dev/fd").resolve():
        return int(target.name)
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(target.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f".*{_SCRATCH_SUFFIX}"):
        with contextlib.suppress(OSError), locked(folder, wait=False) as held:
            if held:
                shutil.rmtree(folder)


@contextlib.contextmanager
def _removing_on_signal() -> Iterator[None]:
    """Leaves alone a signal that the program handles or ignores."""
    may = threading.current_thread() is threading.main_thread()
    taken = [n for n in _STOP_SIGNALS if may and signal.getsignal(n) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _remove_and_stop)
    try:
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is _remove_and_stop:
                signal.signal(number, signal.SIG_DFL)


def _remove_and_stop(number: int, _: object) -> None:
    for folder, process in list(_in_use.items()):
        if process == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process outlives that signal
