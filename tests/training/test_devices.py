"""What can be shown of GPUs, TPUs, lost workers and TensorBoard on one machine with a CPU."""

import json
import logging
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import httpx
import pytest
import tensorflow as tf

from tests import toy
from tests.cli.test_pretrain import line, shards
from tests.loopback import in_own_network
from tests.training.test_loop import regress

ROOT = Path(__file__).parents[2]
# It stands for Python, pip and mgel-tf alike, and only notes what it is asked.
RECORDER = """#!/bin/sh
case "${0##*/} $*" in
    *" -V") echo "Python $VERSION" ;;
    *" -m venv"*)
        mkdir -p "$3/bin"
        for name in python pip mgel-tf; do cp "$0" "$3/bin/$name"; done ;;
    *libtpu.get_library_path*) echo "/a folder/libtpu.so" ;;
    "pip "*) echo "$*" >> "$LOG" ;;
    *) echo "$*" >> "$LOG"; env ;;
esac
"""


def program(path, text):
    path.write_text(text)
    path.chmod(0o700)
    return str(path)


@pytest.mark.parametrize(
    ("strategy", "visible", "named", "warned"),
    [
        ("auto", None, "the CPU", True),
        ("mirrored", None, "2 CPUs", True),
        ("cpu", None, "the CPU", False),
        ("auto", "-1", "the CPU", False),
    ],
)
def test_training_names_its_device_and_a_gpu_that_it_cannot_use(
    strategy, visible, named, warned, tmp_path, monkeypatch, caplog
):
    if tf.config.list_physical_devices("GPU"):
        pytest.skip("this machine has a GPU that works")
    program(tmp_path / "nvidia-smi", "#!/bin/sh\necho Tesla T4\n")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    caplog.set_level(logging.INFO, "mgel_tf")
    regress(strategy, epochs=1)
    assert f"Training on {named}\n" in caplog.text
    assert bool(re.search(r"cannot use .*Tesla T4.*'\.\[gpu\]'", caplog.text)) == warned


def test_the_gpu_extra_is_cuda_for_the_tensorflow_that_we_need():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (extra,) = project["optional-dependencies"]["gpu"]
    assert "[and-cuda]" in extra
    assert extra.partition(";")[0].replace("[and-cuda]", "") in project["dependencies"]


def tpu(folder, version):
    python, log = program(folder / "python", RECORDER), folder / "log"
    log.write_text("")
    given = {"PYTHON": python, "MGEL_TPU_VENV": folder / "venv", "LOG": log, "VERSION": version}
    command = [ROOT / "tools" / "tpu", "text/*.txt", "encoder", "--overwrite"]
    done = subprocess.run(command, env=os.environ | given, capture_output=True, text=True)
    return done, log.read_text().splitlines()


def test_the_tpu_recipe_installs_in_order_once_and_loads_the_runtime(tmp_path):
    done, (*installs, trains) = tpu(tmp_path, "3.13.1")
    assert installs == [
        f"install --editable {ROOT} google-api-python-client oauth2client",
        "uninstall --yes tensorflow tensorflow-tpu",
        "install tensorflow-tpu==2.20.*",
    ]
    assert "--strategy=tpu" in trains
    assert trains.endswith("--train=text/*.txt --output=encoder --overwrite")
    assert set(done.stdout.splitlines()) >= {
        "PJRT_DEVICE=TPU",
        "NEXT_PLUGGABLE_DEVICE_USE_C_API=true",
        "TF_PLUGGABLE_DEVICE_LIBRARY_PATH=/a folder/libtpu.so",
    }
    assert tpu(tmp_path, "3.13.1")[1] == [trains]


def test_the_tpu_recipe_refuses_an_old_python_before_any_work(tmp_path):
    done, calls = tpu(tmp_path, "3.10.12")
    assert (done.returncode, calls, (tmp_path / "venv").exists()) == (2, [], False)
    assert re.fullmatch(r"error: .*3\.10\.12.*PYTHON=python3\.11\n", done.stderr)


def test_tensorboard_starts_and_serves_a_scalar(tmp_path):
    regress(folder=str(tmp_path), validate=lambda: {"validation_loss": 0.25}, epochs=1)
    command = [sys.executable, "-m", "tensorboard.main", f"--logdir={tmp_path}"]
    command += ["--host=127.0.0.1", "--port=0"]
    query = {"run": "tensorboard", "tag": "validation_loss"}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as board:
        try:
            said = ""
            while "http://127" not in said and (more := board.stderr.readline()):
                said += more
            assert (url := re.search(r"http://127\S+", said)), said
            for _ in range(300):  # it reads the folder in the background
                route = f"{url[0]}data/plugin/scalars/scalars"
                if (reply := httpx.get(route, params=query, trust_env=False)).is_success:
                    break
                time.sleep(0.2)
        finally:
            os.killpg(board.pid, signal.SIGKILL)
    assert [point[1:] for point in reply.json()] == [[25, 0.25]]


@pytest.mark.slow
def test_a_worker_whose_peer_dies_ends_with_one_line(tmp_path):
    words = [*line(100_000), shards(tmp_path / "text"), f"--output={tmp_path}/out"]
    cluster = {"worker": ["127.0.0.1:20001", "127.0.0.1:20002"]}

    def worker(index, *limit):
        task = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        command = ["env", "-i", f"PYTHONPATH={ROOT}", f"TF_CONFIG={task}", *limit]
        command += [sys.executable, "-m", "mgel_tf"]
        return f"{shlex.join([*command, *words])} 2> {index}.log"

    script = (
        f"{worker(0, 'timeout', '240')} & first=$!; {worker(1)} & second=$!;"
        " until grep -q 'Step 20: training' 0.log || ! kill -0 $first; do sleep 0.2; done;"
        " kill -9 $second; wait $first"
    )
    status = subprocess.run(in_own_network(script), cwd=tmp_path).returncode
    said = (tmp_path / "0.log").read_text()
    assert status == 2 and "Traceback" not in said, said
    assert "error: another worker has stopped" in said.splitlines()[-1]


def test_nblr_names_the_cpu(cli, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv")
    ran = cli("train", "--config=nblr", f"--train={rows}", f"--output={tmp_path / 'm'}")
    assert "Training on the CPU" in ran.err
