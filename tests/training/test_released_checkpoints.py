"""Runs that release 0.1.0 began, and the scores with which it finished them."""

import json
import shutil

import numpy as np
import pytest

import mgel_tf
from tests import toy

SAVED = toy.FIXTURES / "checkpoint_1"


@pytest.mark.parametrize("name", ["cnn", "bert"])
def test_a_run_of_the_first_release_goes_on_to_the_same_model(cli, name, tmp_path):
    run = json.loads((SAVED / name / "run.json").read_text())
    work = shutil.copytree(SAVED / name / "work", tmp_path / "work")
    places = f"--train={SAVED}/rows.csv", f"--work_dir={work}", f"--output={tmp_path}/model"
    assert "Resuming from step 10" in cli("train", *places, *run["flags"]).err
    scores = mgel_tf.predict(list(run["scores"]), tmp_path / "model")
    np.testing.assert_allclose(scores, list(run["scores"].values()), atol=1e-4)
