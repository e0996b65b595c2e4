"""tools/run and tools/python, with an interpreter that only notes what it is asked."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INTERPRETER = """#!/bin/sh
if [ "$2" = venv ]; then mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; else echo "$*" >> "$LOG"; fi
"""


def test_each_script_installs_what_it_needs_once(tmp_path):
    python, log = tmp_path / "python", tmp_path / "log"
    python.write_text(INTERPRETER)
    python.chmod(0o700)
    places = {"PYTHON": str(python), "MGEL_VENV": str(tmp_path / "venv"), "LOG": str(log)}

    def installs(script, *words):
        log.write_text("")
        subprocess.run([ROOT / "tools" / script, *words], env=os.environ | places, check=True)
        *before, last = log.read_text().splitlines()
        assert last.endswith(" ".join(words))
        return [line.partition(f"--editable {ROOT}")[2] for line in before]

    assert (installs("run", "predict"), installs("run", "train")) == ([""], [])
    assert (installs("run", "bulk"), installs("run", "bulk")) == (["[beam]"], [])
    assert (installs("python", "-V"), installs("python", "-V")) == (["[test]"], [])
    (tmp_path / "venv" / "installed-run").unlink()
    assert installs("run", "predict") == []
