import json
import shutil

import numpy as np
import pytest

import mgel_tf
from mgel_tf import InputError, atomic
from mgel_tf.models import loading
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.registry import KINDS
from mgel_tf.saving import encoder_folder, model_folder
from tests.toy import FIXTURES

EARLIER = sorted(FIXTURES.glob(f"format_[1-{model_folder.FORMAT_VERSION - 1}]/*"))


@pytest.fixture
def folder(nblr_folder, tmp_path):
    return shutil.copytree(nblr_folder, tmp_path / "model")


def edit(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def test_each_format_version_has_a_fixture():
    versions = {f"format_{number}" for number in range(1, model_folder.FORMAT_VERSION + 1)}
    assert {path.name for path in FIXTURES.glob("format_*")} == versions
    assert {loading.read(path).config.kind for path in FIXTURES.glob("format_*/*")} == set(KINDS)


@pytest.mark.parametrize("saved", EARLIER, ids=lambda path: path.name)
def test_a_model_of_an_earlier_format_scores_as_it_did(saved):
    """test_contract.py has those of the current one."""
    expected = json.loads((saved / "scores.json").read_text("utf-8"))
    scores = mgel_tf.load(saved).predict(list(expected))
    np.testing.assert_allclose(scores, list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("version", range(1, encoder_folder.FORMAT_VERSION + 1))
def test_an_encoder_of_any_release_gives_the_vectors_that_it_did(version):
    saved = FIXTURES / f"encoder_{version}"
    expected = json.loads((saved / "vectors.json").read_text("utf-8"))
    encoder = Encoder(encoder_folder.read(str(saved)))
    outputs = encoder.network()(encoder.inputs(np.array(list(expected), object), 32))
    np.testing.assert_allclose(outputs["sequence_output"][:, 1], list(expected.values()), atol=1e-4)


def test_replaces_a_model_only_when_told(folder):
    other = mgel_tf.train("nblr", ["good", "bad"], [0, 1])
    with pytest.raises(InputError, match="already holds a model"):
        other.save(folder)
    (folder / "notes.txt").write_text("mine")
    mgel_tf.save(other, folder, overwrite=True)
    assert loading.read(folder).labels == ("toxicity",)
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".npz", ".txt"]


def test_never_writes_into_a_folder_of_other_files(nblr, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(InputError, match="holds files but no model"):
        nblr.save(tmp_path, overwrite=True)


def test_an_interrupted_save_leaves_the_old_model_or_none(folder, tmp_path, monkeypatch):
    def interrupt(path):
        raise KeyboardInterrupt

    monkeypatch.setattr(atomic, "flush", interrupt)
    for target in (folder, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt):
            model_folder.write(loading.read(FIXTURES / "format_2/cascade"), target, overwrite=True)
    assert list(tmp_path.iterdir()) == [folder]
    assert loading.read(folder).labels == ("insult", "threat")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "version 99, newer"),
        ({"format_version": "one"}, "damaged"),
        ({"labels": ["insult"]}, "damaged"),
        ({"labels": []}, "damaged"),
        ({"thresholds": {"insult": 7, "threat": 0.5}}, "from 0 to 1"),
        ({"arrays": {"file": "../other.npz"}}, "not a name for its arrays"),
        ({"config": None}, "damaged"),
    ],
)
def test_names_a_fault_in_the_metadata(folder, changes, message):
    edit(folder, **changes)
    with pytest.raises(InputError, match=message):
        mgel_tf.load(folder)


@pytest.mark.parametrize("pattern", ["model.json", "*.npz"])
def test_names_a_cut_or_missing_file(folder, pattern):
    (path,) = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        mgel_tf.load(folder)
    path.unlink()
    with pytest.raises(InputError, match=path.name):
        mgel_tf.load(folder)
