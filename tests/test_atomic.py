import os
import signal
import stat
import subprocess
import sys

import pytest

from mgel_tf import atomic

WRITER = """
import pathlib, sys
from mgel_tf import atomic
with atomic.replacing_text(pathlib.Path(sys.argv[1])) as stream:
    print("a member's post", file=stream, flush=True)
    print("writing", flush=True)
    sys.stdin.read()
"""


def write(path, text, *mode):
    with atomic.replacing_text(path, *mode) as stream:
        stream.write(text)


@pytest.fixture
def writer(tmp_path):
    """A process that is half way through replacing out.txt."""
    (tmp_path / "out.txt").write_text("old")
    command = [sys.executable, "-c", WRITER, tmp_path / "out.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"writing\n"
        yield process


def test_sigterm_removes_the_private_scratch_folder_at_once(writer, tmp_path):
    (scratch,) = tmp_path.glob(".*")
    assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
    writer.terminate()
    assert writer.wait() == -signal.SIGTERM
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_next_write_removes_a_killed_ones_scratch_but_not_a_live_ones(writer, tmp_path):
    write(tmp_path / "other.txt", "1")
    assert len([*tmp_path.glob(".*/new")]) == 1
    writer.kill()
    writer.wait()
    write(tmp_path / "other.txt", "2")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {
        "out.txt": "old",
        "other.txt": "2",
    }


def test_a_programs_own_signal_handler_stays(tmp_path):
    before = signal.signal(signal.SIGTERM, print)
    try:
        with atomic.scratch(tmp_path):
            assert signal.getsignal(signal.SIGTERM) is print
    finally:
        signal.signal(signal.SIGTERM, before)
    write(tmp_path / "out", "")
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize(
    ("old", "limit", "new"), [(0o664, 0o600, 0o600), (0o600, 0o644, 0o600), (0o644, 0o440, 0o640)]
)
def test_a_file_is_no_wider_than_it_was_or_than_its_limit(tmp_path, old, limit, new):
    (path := tmp_path / "out").touch()
    path.chmod(old)
    write(path, "text", limit)
    assert stat.S_IMODE(path.stat().st_mode) == new


def test_a_file_that_the_shell_opened_is_added_to(tmp_path):
    (path := tmp_path / "all.txt").write_text("earlier\n")
    with path.open("a") as held:
        write(type(path)(f"/dev/fd/{held.fileno()}"), "later\n")
    assert path.read_text() == "earlier\nlater\n"


def test_a_link_keeps_pointing_at_its_file(tmp_path):
    os.symlink("real", tmp_path / "link")
    write(tmp_path / "link", "text")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "text"
