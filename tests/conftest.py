import gc
import logging
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import mgel_tf
from mgel_tf.cli.main import main
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.presets import packing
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
def stock_bert(tmp_path_factory):
    """The folder of a made-up stock BERT."""
    import keras_hub

    from mgel_tf.networks.weights import seeded

    letters = "abcdefghijklmnopqrstuvwxyz"
    words = [w for w in (*toy.PLAIN, *toy.INSULTS, *toy.THREATS) if len(w) > 1 and w.isascii()]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters]
    vocabulary += [f"##{letter}" for letter in letters]
    folder = tmp_path_factory.mktemp("stock")
    with seeded(0):  # a global seed would stay, and change how tf.data shuffles in other tests
        keras_hub.models.BertBackbone(len(vocabulary), 1, 2, 32, 32).save_to_preset(folder)
    keras_hub.tokenizers.BertTokenizer(vocabulary, lowercase=True).save_to_preset(folder)
    return folder


@pytest.fixture(scope="session")
def fast():
    return mgel_tf.load("fast")


@pytest.fixture(scope="session")
def accurate():
    try:
        packing.base_folder()
    except mgel_tf.InputError:
        pytest.skip("needs the base that `predict --model=accurate` downloads from the hub")
    return mgel_tf.load("accurate")


@pytest.fixture(scope="session")
def nblr():
    return mgel_tf.train("nblr", *toy.corpus())


@pytest.fixture(scope="session")
def nblr_folder(nblr, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nblr") / "model"
    nblr.save(folder)
    return folder
