import json
import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

import mgel_tf
from mgel_tf.serving.feedback import Feedback


def texts_in(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize(("end", "kept"), [('{"text": "b"}', "abc"), ('{"text": "b', "ac")])
def test_a_file_without_its_last_newline_loses_nothing(tmp_path, end, kept):
    (path := tmp_path / "f.jsonl").write_text('{"text": "a"}\n' + end)
    Feedback(path).add("c", {"x": 1})
    assert texts_in(path) == list(kept)
    assert "b" in kept or (tmp_path / "f.torn").read_text() == end + "\n"


def test_a_full_disk_leaves_the_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError("no space")

    feedback = Feedback(tmp_path / "f.jsonl")
    feedback.add("a", {"x": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        feedback.add("b", {"x": 1})
    assert texts_in(feedback.path) == ["a"] and feedback.path.stat().st_mode & 0o077 == 0


def test_the_command_refuses_before_it_loads(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("MGEL_API_KEYS", raising=False)
    assert cli("serve", "--host=0.0.0.0").refused("MGEL_API_KEYS", "--allow_anyone")
    assert cli("serve", "--port=0", f"--feedback={tmp_path / 'f.csv'}").refused(".jsonl")
    (tmp_path / "keys").write_text("# none yet\n")
    assert cli("serve", f"--keys_file={tmp_path / 'keys'}").refused("one key to a line")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("serve", f"--port={taken.getsockname()[1]}").refused("cannot listen")


def test_sigterm_finishes_a_correction_that_train_then_reads(cli, nblr_folder, tmp_path):
    path, secret = tmp_path / "f.jsonl", 'river\n"=🙂\u2028\ud83d'
    command = [sys.executable, "-m", "mgel_tf", "serve", "--port=0", f"--feedback={path}"]
    server = subprocess.Popen(
        [*command, f"--model={nblr_folder}"], stderr=subprocess.PIPE, text=True
    )
    try:
        log = ""
        while "Ready" not in log and (line := server.stderr.readline()):
            log += line
        url = re.search(r"Ready at (\S+)", log)[1]

        def body():
            yield b" "
            httpx.get(f"{url}/readyz?key=sesame", trust_env=False)  # so the first was accepted
            server.send_signal(signal.SIGTERM)
            yield json.dumps({"text": secret, "labels": {"threat": 1}}).encode()

        reply = httpx.post(f"{url}/v1/feedback", content=body(), trust_env=False, timeout=60)
        log += server.communicate(timeout=60)[1]
    finally:
        server.kill()
    assert (reply.json(), server.returncode, texts_in(path)) == ({"stored": True}, 0, [secret])
    assert "TOXICITY is 'insult'" in log and "cannot answer SEVERE_TOXICITY" in log
    assert "river" not in log and "sesame" not in log
    cli("train", f"--init={nblr_folder}", f"--train={path}", f"--output={tmp_path / 'm'}")
    before, after = (mgel_tf.predict([secret], f)[0] for f in (nblr_folder, tmp_path / "m"))
    assert (after[0], after[1] > before[1]) == (before[0], True)
