import json
import subprocess
import sys
from pathlib import Path

import pytest

from mgel_tf import InputError
from mgel_tf.models.registry import config_from
from mgel_tf.saving import model_folder
from tests.saving.racing import number_in, numbered


def apart(*words):
    command = [sys.executable, "-m", "tests.saving.racing", *map(str, words)]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))


def holds_one_model_alone(folder):
    return [*folder.parent.iterdir()] == [folder] and len([*folder.rglob("*")]) == 9


def test_racing_saves_thresholds_and_readers_always_meet_one_whole_model(tmp_path):
    result = apart("race", tmp_path / "model", 40)
    assert result["exits"] == [0] * 5 and result["last"] >= 36
    assert holds_one_model_alone(tmp_path / "model")


def test_a_kill_between_any_two_renames_loses_no_model_and_the_next_save_tidies(tmp_path):
    found = apart("kill", tmp_path / "model")
    assert found == sorted(found) and found.count(1) == 4 and found[-1] == 2
    assert holds_one_model_alone(tmp_path / "model")


@pytest.mark.parametrize("empty_folder", [False, True])
def test_a_model_that_came_meanwhile_is_not_replaced_unasked(tmp_path, empty_folder):
    folder = tmp_path if empty_folder else tmp_path / "model"
    model_folder.require_vacant(folder, overwrite=False)
    model_folder.write(numbered(1), folder, overwrite=False)
    with pytest.raises(InputError, match="already holds a model"):
        model_folder.write(numbered(2), folder, overwrite=False)
    assert number_in(folder) == 1


def test_thresholds_chosen_for_one_model_are_not_stored_in_another(tmp_path):
    model_folder.write(numbered(2), tmp_path, overwrite=False)
    with pytest.raises(InputError, match="changed the model"):
        model_folder.amend(numbered(1), tmp_path, numbered(1), config_from)
    assert number_in(tmp_path) == 2
