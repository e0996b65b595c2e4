import json
import re
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from mgel_tf.data.streams import RawText
from mgel_tf.models import loading
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.models.registry import load_config
from mgel_tf.saving import encoder_folder
from mgel_tf.saving.hub.encoders import architecture_of, read_pretrained
from mgel_tf.text import fingerprint
from mgel_tf.training.input_pipeline import InputShard
from mgel_tf.training.masked_lm import MaskedBatches
from tests import toy
from tests.loopback import in_own_network

TOKENS, HEAD = "weights/encoder_0/tokens/embeddings", "weights/masked_dense/kernel"


def shards(folder):
    tf.io.gfile.makedirs(str(folder))
    for seed in (0, 1):
        tf.io.write_file(f"{folder}/{seed}.txt", "\n".join(toy.corpus(seed=seed)[0]))
    return f"--train={folder}/*.txt"


def line(steps, **changes):
    overrides = toy.small_bert(steps=steps) | {"pretraining.validate_every": 20, **changes}
    return ["pretrain", "--config=enhanced_bert_byte", *toy.as_flags(overrides)]


@pytest.mark.slow
def test_pretrains_as_on_a_tpu_and_fine_tunes_from_it(cli, tmp_path):
    """XLA, static shapes, bfloat16, accumulation, two replicas, and no local path."""
    changes = {"xla": True, "precision": "mixed_bfloat16", "accumulation": 2, "learning_rate": 0.01}
    words = line(
        50, **{f"pretraining.{k}": v for k, v in changes.items()}, **{"encoder.max_length": 64}
    )
    ran = cli(*words, shards("ram://tpu/text"), "--output=ram://tpu/encoder", "--strategy=mirrored")
    found = re.findall(r"Step (\d+): .*validation loss ([\d.]+)", ran.err)
    assert [step for step, _ in found] == ["20", "40", "50"]
    assert float(found[-1][1]) < float(found[0][1])
    assert tf.io.gfile.glob("ram://tpu/encoder.training/*/tensorboard/events*")

    flags = (
        "--set=encoder.start=ram://tpu/encoder",
        "--set=training.epochs=1",
        f"--output={tmp_path}/m",
    )
    rows = f"--train={toy.write_csv(tmp_path / 'rows.csv')}"
    assert cli("train", "--config=enhanced_bert_subword", rows, *flags).refused("a byte encoder")
    assert "Pretraining" not in cli("train", "--config=enhanced_bert_byte", rows, *flags).err
    before, after = encoder_folder.read("ram://tpu/encoder"), loading.read(tmp_path / "m").arrays
    assert np.corrcoef(before[TOKENS].ravel(), after[TOKENS].ravel())[0, 1] > 0.99


def test_a_tpus_batches_are_static_numbers_masked_afresh_and_without_held_out_texts():
    config, corpus = load_config("enhanced_bert_byte"), RawText(texts=[b"ab cd " * 9, b"held"])
    tokens = Encoder(starting_arrays(config.encoder, corpus.texts)).inputs
    dataset = MaskedBatches(config, tokens, 64, True).training(corpus, [b"held"], InputShard(4))
    for spec in dataset.element_spec.values():
        assert spec.shape.is_fully_defined() and spec.dtype in (tf.int32, tf.float32)
    first, second = dataset.take(2).as_numpy_iterator()
    assert (first["token_ids"] != second["token_ids"]).any()
    assert (first["word_ids"].max(axis=1) == 18).all()


def test_goes_on_from_a_checkpoint_and_an_encoder_and_evaluate_knows_the_texts(
    cli, shallow_hub, tmp_path
):
    rows, others = toy.write_csv(tmp_path / "rows.csv"), toy.corpus(400)[0][300:]
    (tmp_path / "more.txt").write_text("\n".join(others[:50]), "utf-8")
    steps = (shallow_hub / "roberta", rows, "one"), (tmp_path / "one", tmp_path / "more.txt", "two")
    for start, text, output in steps:
        settings = {"encoder.start": start, "encoder.word_positions": True}
        settings |= {"pretraining.steps": 3, "pretraining.sample": 19}
        places = f"--train={text}", f"--output={tmp_path / output}"
        assert cli("pretrain", "--config=bert", *places, *toy.as_flags(settings)).status == 0
    first = read_pretrained(str(shallow_hub / "roberta"))
    one, two = (encoder_folder.read(str(tmp_path / name)) for name in ("one", "two"))
    for name in (HEAD, "weights/masked_norm/gamma", "weights/masked_output/bias"):
        assert 0 < abs(first[name] - one[name]).max() < 0.001
        assert 0 < abs(one[name] - two[name]).max() < 0.001
    assert architecture_of(two)["network"]["padding_id"] == 1

    (tmp_path / "few.csv").write_text("text,insult\nsilly goose,1\nfine day,0\n")
    settings = {"encoder.start": tmp_path / "two", "training.epochs": 1}
    places = f"--train={tmp_path}/few.csv", f"--output={tmp_path}/m"
    assert cli("train", "--config=bert", *places, *toy.as_flags(settings)).status == 0
    given = {*map(fingerprint, toy.corpus()[0] + others[:50])}
    known = sum(fingerprint(text) in given for text in toy.corpus(400)[0])
    ran = cli("evaluate", f"--model={tmp_path}/m", f"--input={toy.write_csv(rows, 400)}")
    assert f"{known} of the 400 rows are in the model's training data" in ran.err and known < 400


@pytest.mark.slow
def test_a_killed_run_goes_on_to_the_same_encoder(cli, tmp_path):
    words = [*line(100), shards(tmp_path / "text")]
    command = [sys.executable, "-m", "mgel_tf", *words, f"--output={tmp_path}/killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(said for said in process.stderr if "Step 40: training" in said)
        process.send_signal(signal.SIGKILL)
    assert "Resuming" in cli(*words, f"--output={tmp_path}/killed").err
    cli(*words, f"--output={tmp_path}/whole")
    killed, whole = (encoder_folder.read(str(tmp_path / name)) for name in ("killed", "whole"))
    for name in whole:
        np.testing.assert_allclose(killed[name], whole[name], atol=1e-4)


@pytest.mark.slow
def test_two_workers_read_different_shards_and_end_alike(tmp_path):
    words = [
        *line(20, **{"pretraining.accumulation": 2}),
        shards(tmp_path / "text"),
        f"--output={tmp_path}/out",
    ]
    script, cluster = "", {"worker": ["127.0.0.1:20001", "127.0.0.1:20002"]}
    for index in (0, 1):
        task = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        command = [
            "env",
            "-i",
            f"TF_CONFIG={task}",
            "timeout",
            "240",
            sys.executable,
            "-m",
            "mgel_tf",
        ]
        script += f"{shlex.join([*command, *words])} 2> {shlex.quote(f'{tmp_path}/{index}.log')} & "
    subprocess.run(in_own_network(script + "wait"), check=True)
    logs = [(tmp_path / f"{index}.log").read_text() for index in (0, 1)]
    assert [re.findall(r"reads .*/(\d)\.txt", log) for log in logs] == [["0"], ["1"]], logs
    first, second = (re.findall(r"have the hash (\w+)", log) for log in logs)
    assert len(first) == 1 and first == second, logs
    assert ["Saved to" in log for log in logs] == [True, False]
    assert TOKENS in encoder_folder.read(f"{tmp_path}/out")


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [
        ("--config=nblr", "no encoder to pretrain"),
        ("--set=pretraining.steps=0", "nothing to do"),
        ("--strategy=tpu", "no TPU"),
        ("--strategy=multi_worker", "TF_CONFIG"),
        ("--output=.", "holds files"),
    ],
)
def test_a_mistake_is_one_line(cli, tmp_path, monkeypatch, flag, phrase):
    for name in ("TPU_NAME", "TF_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    if "tpu" in flag and tf.config.list_physical_devices("TPU"):
        pytest.skip("this machine has a TPU")
    monkeypatch.chdir(tmp_path)
    assert cli("pretrain", shards(tmp_path / "text"), "--output=out", flag).refused(phrase)
