import gc
import json
import logging
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import mgel_tf
from mgel_tf.cli.main import main
from mgel_tf.data.readers.table import ReadOptions
from tests import toy

gc.set_threshold(100_000)  # as the command does
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["HF_HUB_OFFLINE"] = "1"
# Each core has a process of its own, and more threads would only wait for one another.
for pool in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(pool, "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Two logical CPUs, for the mirrored strategy. They must exist before any tensor does."""
    import tensorflow as tf

    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


def pytest_make_parametrize_id(val, argname):
    """Short names, on which both processes agree: an archive's bytes hold the time."""
    if isinstance(val, str):
        return ascii(val[:30])[1:-1]
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(items):
    """The longest files go first, so that neither process is left with one at the end."""
    longest = "test_contract", "test_learning", "test_pretrain", "test_built_in", "test_bulk"
    longest += "test_loop", "test_task_ensemble", "test_deployment", "test_multilingual"
    items.sort(key=lambda item: item.path.stem not in longest)


CORPORA = Path(os.environ.get("MGEL_DATA_DIR") or Path(__file__).parents[2] / "shared" / "data")


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def refused(self, *phrases):
        """Exit status 2, no results, and one line of error that has every phrase."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert (self.status, self.out, len(errors)) == (2, "", 1), self
        assert all(phrase in errors[0] for phrase in phrases), errors[0]
        return True


@pytest.fixture
def cli(capsys):
    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Ran(status, *capsys.readouterr())

    yield run
    log = logging.getLogger("mgel_tf")
    log.handlers, log.propagate = [], True


@pytest.fixture(autouse=True)
def no_download_leaves_this_machine(monkeypatch):
    import pooch

    def retrieve(url, *arguments, real=pooch.retrieve):
        if not url.startswith("http://127.0.0.1:"):
            pytest.skip(f"a corpus file is not in {CORPORA}")
        return real(url, *arguments)

    monkeypatch.setattr(pooch, "retrieve", retrieve)


@pytest.fixture(scope="session")
def corpora():
    if not (CORPORA / "waseem_twitter").is_dir():
        pytest.skip("needs the public corpora; set MGEL_DATA_DIR")
    return ReadOptions(data_dir=str(CORPORA))


@pytest.fixture(scope="session")
def shallow_hub(tmp_path_factory):
    """The tiny checkpoints, cut to one layer. Tracing is most of a toy's training."""
    folder = shutil.copytree(toy.HUB, tmp_path_factory.mktemp("shallow") / "hub")
    for path in folder.glob("*/config.json"):
        config = json.loads(path.read_text())
        key = "n_layers" if "n_layers" in config else "num_hidden_layers"
        path.write_text(json.dumps(config | {key: 1}))
    return folder


@pytest.fixture(scope="session")
def fast():
    return mgel_tf.load("fast")


@pytest.fixture(scope="session")
def accurate():
    return mgel_tf.load("accurate")


@pytest.fixture(scope="session")
def nblr():
    return mgel_tf.train("nblr", *toy.corpus())


@pytest.fixture(scope="session")
def nblr_folder(nblr, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nblr") / "model"
    nblr.save(folder)
    return folder
