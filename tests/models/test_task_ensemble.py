import json
from pathlib import Path

import numpy as np
import pytest

import mgel_tf
from mgel_tf import InputError
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.experiments.parts import corpus_parts
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.models.task_ensemble import learning as task_ensemble
from mgel_tf.models.task_ensemble.tasks import read_tasks
from mgel_tf.saving import encoder_folder
from mgel_tf.saving.hub.encoders import read_pretrained
from tests import toy


def encoder_weights(arrays):
    return [arrays[name] for name in sorted(arrays) if name.startswith("weights/encoder_")]


@pytest.fixture
def stages(monkeypatch):
    """Each stage's rows, and the weights that it began and ended with."""
    calls = []

    def tuned(config, encoder, parts, run, real=task_ensemble.tuned, **options):
        arrays = real(config, encoder, parts, run, **options)
        calls.append((parts, encoder_weights(encoder.arrays), encoder_weights(arrays)))
        return arrays

    monkeypatch.setattr(task_ensemble, "tuned", tuned)
    return calls


@pytest.fixture
def flags(tmp_path, shallow_hub):
    short = {"training.steps_per_epoch": 10, "joint.steps_per_epoch": 10}
    return toy.as_flags(toy.small_tasks(tmp_path, shallow_hub) | {"training.epochs": 1} | short)


@pytest.mark.parametrize(("config", "main"), [("abuseval", "abuse"), ("olid", "offence")])
def test_no_measured_tweet_of_the_main_corpus_is_in_any_task(corpora, config, main):
    parts = corpus_parts(config, corpora)
    measured = np.r_[parts.validation.fingerprints, parts.test.fingerprints]
    tasks = read_tasks(load_config(f"{config}_ensemble"), parts[:2], (), corpora.data_dir)
    assert (len(tasks), next(iter(tasks))) == (3, main)
    twin = read_examples("abuseval:train" if config == "olid" else "olid:train", corpora)
    assert np.isin(twin.fingerprints, measured).any()
    for train, validation in tasks.values():
        assert len(train) > 8000 and len(validation) > 500
        assert not np.isin(train.fingerprints, measured).any()


def test_the_thesiss_rows_give_each_encoder_the_same_rows(corpora):
    def hashes(config):
        main = corpus_parts(config.split("_")[0], corpora)[:2]
        tasks = read_tasks(load_config(config), main, (), corpora.data_dir)
        return {name: [rows.sha256() for rows in pair] for name, pair in tasks.items()}

    whole = hashes("abuseval_ensemble")
    assert hashes("olid_ensemble") == whole
    assert hashes("abuseval_detoxify") == {"abuse": whole["abuse"]}


def test_texts_that_are_kept_out_reach_no_task(tmp_path, shallow_hub):
    main, out = (toy.write_csv(tmp_path / f"{n}.csv", n, seed=3) for n in (200, 20))
    parts = corpus_parts(str(main), ReadOptions())[:2]
    texts = read_examples(str(out), ReadOptions()).fingerprints

    def reached(*keep_out):
        settings = toy.small_tasks(tmp_path, shallow_hub) | {"keep_out": list(keep_out)}
        settings = {k: str(v) if isinstance(v, Path) else v for k, v in settings.items()}
        tasks = read_tasks(load_config("task_ensemble", settings), parts, (), None)
        return [np.isin(train.fingerprints, texts).any() for train, _ in tasks.values()]

    assert (reached(), reached(str(out))) == ([True, True], [False, False])


@pytest.mark.slow
def test_stages_are_joined_kept_from_measured_texts_and_reused(cli, tmp_path, flags, stages):
    # The related task's file has these rows, and so has the main one's.
    test = toy.write_csv(tmp_path / "test.csv", 20, seed=3)
    main = toy.write_csv(tmp_path / "main.csv", 200, seed=3)
    command = "train", "--config=task_ensemble", f"--train={main}", f"--output={tmp_path / 'model'}"
    command += *flags, f"--set=tasks.abuse.test={test}"
    assert "Task offence: leaving out" in cli(*command).err
    first, second, (joint_parts, begun, ended) = stages
    measured = np.r_[
        joint_parts[1].fingerprints, read_examples(str(test), ReadOptions()).fingerprints
    ]
    trained_on = np.concatenate([parts[0].fingerprints for parts, *_ in stages])
    assert not np.isin(np.r_[trained_on, second[0][1].fingerprints], measured).any()
    assert set(loading.read(tmp_path / "model").seen) == set(trained_on)
    assert all(map(np.array_equal, begun, first[2] + second[2]))
    assert all((begun[at] != ended[at]).any() for at in (0, len(first[2])))

    # Other joint settings and other related rows: only the main task's encoder still serves.
    toy.write_csv(tmp_path / "related.csv", 300, seed=4)
    assert cli(*command, "--overwrite", "--set=joint.learning_rate=0.001").status == 0
    assert [parts[0].labels for parts, *_ in stages[3:]] == [("threat",), ("insult", "threat")]


@pytest.mark.slow
def test_an_experiment_keeps_its_test_rows_out_and_writes_the_tables(cli, tmp_path, flags, stages):
    main, output = toy.write_csv(tmp_path / "main.csv", 200, seed=3), tmp_path / "results"
    command = "experiment", "--configs=abuseval_ensemble", f"--corpus={main}", "--seeds=1"
    ran = cli(*command, f"--output={output}", f"--cache={tmp_path / 'cache'}", *flags)
    test = corpus_parts(str(main), ReadOptions()).test
    assert len(stages) == 3
    assert not any(np.isin(parts[0].fingerprints, test.fingerprints).any() for parts, *_ in stages)
    tuned = json.loads((output / "results.json").read_text())["summary"][0]["tuned"]
    for table, metric in zip(
        ran.out.split("Table 5.")[1:], ("macro_f1", "weighted_f1", "accuracy"), strict=True
    ):
        assert f"{tuned[metric]['mean']:.4f}" in table


@pytest.mark.slow
def test_without_related_tasks_it_is_the_main_encoder_alone(cli, tmp_path, flags, stages):
    main = toy.write_csv(tmp_path / "main.csv", 200, seed=5)
    command = "train", "--config=task_ensemble", f"--train={main}", f"--output={tmp_path / 'model'}"
    assert cli(*command, *flags, "--set=tasks.offence.train=").status == 0
    (_, _, alone), (_, begun, _) = stages
    assert len(begun) == len(alone) and all(map(np.array_equal, begun, alone))
    assert mgel_tf.load(tmp_path / "model").predict(["a text"]).shape == (1, 2)


@pytest.mark.slow
def test_a_task_may_start_from_an_encoder_of_its_own(cli, tmp_path, shallow_hub, flags, stages):
    main, own = toy.write_csv(tmp_path / "main.csv", 200, seed=5), tmp_path / "encoder"
    arrays = read_pretrained(str(shallow_hub / "bert"))
    arrays |= {name: 2 * array for name, array in arrays.items() if name.startswith("weights/")}
    encoder_folder.write(str(own), arrays | {"pretraining_texts": np.array([7], np.uint64)}, {})
    command = "train", "--config=task_ensemble", f"--train={main}", f"--output={tmp_path / 'model'}"
    assert cli(*command, *flags).status == 0
    assert cli(*command, *flags, "--overwrite", f"--set=tasks.abuse.start={own}").status == 0
    (_, usual, _), (_, _, related), _, (_, begun, tuned), (_, joined, _) = stages
    assert all(np.array_equal(2 * one, other) for one, other in zip(usual, begun, strict=True))
    assert all(map(np.array_equal, joined, tuned + related))  # the related encoder was reused
    assert loading.read(tmp_path / "model").arrays["pretraining_texts"].tolist() == [7]


@pytest.mark.parametrize(("start", "cause"), [("roberta", "vocabulary"), ("bert", "'num_layers'")])
def test_unlike_starts_are_refused_before_any_tuning(cli, tmp_path, flags, stages, start, cause):
    command = "train", "--config=task_ensemble", f"--train={toy.write_csv(tmp_path / 'main.csv')}"
    unlike = f"--set=tasks.offence.start={toy.HUB / start}"
    ran = cli(*command, f"--output={tmp_path / 'model'}", *flags, unlike)
    assert ran.refused("'abuse' and 'offence'", cause) and not stages


def test_a_related_task_that_cannot_be_read_is_named(cli, tmp_path, flags):
    command = "train", "--config=task_ensemble", f"--train={toy.write_csv(tmp_path / 'main.csv')}"
    ran = cli(*command, f"--output={tmp_path / 'model'}", *flags, "--set=tasks.hate.train=no.csv")
    assert ran.refused("task 'hate'", "no.csv")
    ran = cli(*command, f"--output={tmp_path / 'model'}", *flags, "--set=keep_out=no.csv")
    assert ran.refused("config key 'keep_out'", "no.csv")
    absent = f"--set=tasks.offence.start={tmp_path / 'absent'}"
    ran = cli(*command, f"--output={tmp_path / 'model'}", *flags, absent)
    assert ran.refused("task 'offence'", "absent")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"main": "offense"}, "must be one of the tasks"),
        ({f"tasks.more_{n}.train": "x" for n in range(6)}, "at most 7 others"),
        ({"tasks.hate.trian": "x"}, "did you mean 'tasks.hate.train'"),
        ({"tasks.A/b.train": "x"}, "rename the task"),
        ({"tasks.offense.train": ""}, "new task 'offense' has no 'train'.*'offence'"),
        ({"keep_out": ["-"]}, "standard input"),
    ],
)
def test_a_wrong_task_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        load_config("task_ensemble", overrides)
    member = {"extends": "task_ensemble", **overrides}
    with pytest.raises(InputError, match=f"member 'joined': .*{message}"):
        load_config("mgel", {f"members.joined.{key}": value for key, value in member.items()})
