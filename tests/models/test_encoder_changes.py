import shutil
from dataclasses import replace

import numpy as np
import pytest

import mgel_tf
from mgel_tf.errors import InputError
from mgel_tf.models import loading
from mgel_tf.presets import changes, packing
from tests import toy

TEXTS = ["you idiot", "merci beaucoup", "Спасибо", ""]


@pytest.fixture(scope="module")
def tuned(shallow_hub):
    overrides = {"encoder.start": str(shallow_hub / "multilingual_minilm")}
    overrides |= {"encoder.tuned_layers": 1, "training.epochs": 1, "training.steps_per_epoch": 5}
    return mgel_tf.train("bert", *toy.corpus(60), overrides=overrides)


@pytest.fixture
def stored(tuned, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_WEIGHTS", 0)
    monkeypatch.delenv(changes.FOLDER, raising=False)
    return replace(tuned.artifact, arrays=packing.narrowed(tuned.artifact))


def test_only_the_changes_are_stored_and_they_give_the_model_back(tuned, stored):
    assert not [name for name in stored.arrays if "tokens" in name]
    opened = packing.widened(stored)
    assert opened.arrays.keys() == tuned.artifact.arrays.keys()
    np.testing.assert_allclose(
        loading.build(opened).predict(TEXTS), tuned.predict(TEXTS), atol=1e-4
    )


def test_a_folder_stands_in_for_the_hub(stored, tmp_path, monkeypatch):
    wanted, config = packing.widened(stored), stored.config
    monkeypatch.setenv(changes.FOLDER, str(shutil.copytree(config.encoder.start, tmp_path / "m")))
    unreachable = replace(config, encoder=replace(config.encoder, start="no/such@1"))
    opened = packing.widened(replace(stored, config=unreachable))
    assert replace(opened, config=config).same_as(wanted)


@pytest.mark.parametrize(
    ("name", "cause"), [("bert", "another encoder"), ("none", "a folder"), ("", "must be unset")]
)
def test_a_wrong_folder_is_refused(stored, shallow_hub, monkeypatch, name, cause):
    monkeypatch.setenv(changes.FOLDER, str(shallow_hub / name))
    with pytest.raises(InputError, match=f"MGEL_ENCODER_DIR.*{cause}"):
        packing.widened(stored)
