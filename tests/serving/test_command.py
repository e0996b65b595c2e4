"""`serve` as a process, started as the Dockerfile starts it."""

import json
import re
import shlex
import signal
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

import mgel_tf

ROOT = Path(__file__).parents[2]
DOCKERFILE = re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
ENTRYPOINT = json.loads(dict(DOCKERFILE)["ENTRYPOINT"])
# So that the test does not wait ten seconds for its stalled connections.
HASTY = """import sys, mgel_tf.cli.main as cli, mgel_tf.serving.connections as connections
connections.STALL_SECONDS = 3
def run(*given, real=connections.Server.run):
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled
    print("oneDNN is", IsMklEnabled(), file=sys.stderr)
    real(*given)
connections.Server.run = run
sys.exit(cli.main())"""


def test_the_command_refuses_before_it_loads(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("MGEL_API_KEYS", raising=False)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert cli(*ENTRYPOINT[1:]).refused("MGEL_API_KEYS", "--allow_anyone")
    words = "serve", "--model=fast", "--port=0"
    assert cli(*words, f"--feedback={tmp_path / 'f.csv'}").refused(".jsonl")
    (tmp_path / "policy.toml").write_text("[hide]\ntoxicty = 0.9\n")
    assert cli(*words, f"--policy={tmp_path / 'policy.toml'}").refused("line 2", "toxicty")
    (tmp_path / "keys").write_text("# none yet\n")
    assert cli("serve", f"--keys_file={tmp_path / 'keys'}").refused("one key to a line")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("serve", f"--port={taken.getsockname()[1]}").refused("cannot listen")


def test_the_image_copies_what_pip_needs_and_does_not_run_as_root():
    copied = {name for word, rest in DOCKERFILE if word == "COPY" for name in rest.split()[:-1]}
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, folders = settings["project"], settings["tool"]["setuptools"]["package-dir"].values()
    assert copied == {"pyproject.toml", project["readme"], *project["license-files"], *folders}
    assert copied == set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    user = dict(DOCKERFILE)["USER"]
    assert int(user) and any(f"--uid {user} " in rest for _, rest in DOCKERFILE)
    assert ENTRYPOINT[0] in project["scripts"]
    assert shlex.split(dict(DOCKERFILE)["RUN"])[:2] == [ENTRYPOINT[0], "predict"]


def is_healthy(port):
    _, *words = json.loads(dict(DOCKERFILE)["HEALTHCHECK"].partition(" CMD ")[2])
    command = [sys.executable, *(word.replace("8080", str(port)) for word in words)]
    return not subprocess.run(command, capture_output=True).returncode


@pytest.mark.slow
def test_sighup_reloads_and_sigterm_finishes_a_correction(cli, nblr_folder, tmp_path):
    path, policy, secret = tmp_path / "f.jsonl", tmp_path / "p.toml", 'river\n"=🙂\u2028\ud83d'
    policy.write_text("")
    flags = [f"--model={nblr_folder}", f"--policy={policy}", f"--feedback={path}"]
    command = [sys.executable, "-c", HASTY, *ENTRYPOINT[1:], "--host=127.0.0.1", "--port=0", *flags]
    server, log = subprocess.Popen(command, stderr=subprocess.PIPE, text=True), []

    def wait_for(phrase):
        while (line := server.stderr.readline()) and phrase not in line:
            log.append(line)
        assert line, log
        return line

    def post(path, **given):
        return httpx.post(f"{url}{path}?key=sesame", trust_env=False, timeout=60, **given).json()

    def correction():
        yield b" "
        httpx.get(f"{url}/readyz", trust_env=False)  # so the first was accepted
        server.send_signal(signal.SIGTERM)
        yield json.dumps({"text": secret, "labels": {"threat": 1}}).encode()

    try:
        url = wait_for("Ready at").split()[-1]
        assert is_healthy(port := httpx.URL(url).port)
        for content, said in (('block = ["river"]', "Reloaded"), ("block = [", "not reloaded")):
            policy.write_text(content)
            server.send_signal(signal.SIGHUP)
            wait_for(said)
            assert (
                post("/v1/predict", json={"texts": [secret[:5]]})["results"][0]["action"] == "hide"
            )
        post("/v1/comments", content=b"id,river_text\n1,a river\n")
        with socket.create_connection(("127.0.0.1", port)) as stalled:
            stalled.sendall(b"POST /v1/predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")
            assert post("/v1/feedback", content=correction()) == {"stored": True}
            said = "".join(log) + server.communicate(timeout=60)[1]
    finally:
        server.kill()
    assert (server.returncode, json.loads(path.read_bytes())["text"]) == (0, secret)
    assert "TOXICITY is 'insult'" in said and "cannot answer SEVERE_TOXICITY" in said
    assert "oneDNN is False" in said
    assert not re.search("river|sesame|Traceback", said) and not is_healthy(port)
    cli("train", f"--init={nblr_folder}", f"--train={path}", f"--output={tmp_path / 'm'}")
    before, after = (mgel_tf.predict([secret], f)[0] for f in (nblr_folder, tmp_path / "m"))
    assert after[1] > before[1]
