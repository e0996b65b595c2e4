import logging
import signal
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mgel_tf import InputError
from mgel_tf.config.sections import TrainingSettings
from mgel_tf.models import loading
from mgel_tf.training import loop
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import make_strategy
from tests import toy

X = np.random.RandomState(0).randn(240, 3).astype(np.float32)


def regress(
    strategy="cpu", folder=None, validate=dict, dropout=0.0, seen=None, weight=0.01, **settings
):
    """Fits y = x1 + x2 + x3, with the loop alone."""
    with make_strategy(strategy).scope():
        dense = keras.layers.Dense(1, kernel_initializer="zeros", dtype=settings.get("precision"))
        network = keras.Sequential([keras.Input((3,)), keras.layers.Dropout(dropout), dense])

        def loss(x):
            errors = tf.cast(network(x, training=True)[:, 0], tf.float32) - tf.reduce_sum(x, 1)
            return weight * tf.reduce_mean(errors**2)

        def batches(shard):
            return (
                tf.data.Dataset.from_tensor_slices(X)
                .repeat()
                .batch(shard.size, True)
                .skip(shard.used)
            )

        def measure():
            if seen is not None:
                seen.append(network.get_weights()[0])
            return validate()

        chosen = TrainingSettings(**{"epochs": 3, "batch_size": 8, "learning_rate": 0.1} | settings)
        made = loop.Loop(
            loop.Task(network, loss, batches, measure, 25 * chosen.epochs, 25, chosen.patience),
            chosen,
            0,
            Run(strategy, folder),
        )
    return made.run()[0]


def interrupt_at(call):
    calls = iter(range(1, 99))

    def validate():
        if next(calls) == call:
            raise KeyboardInterrupt
        return {}

    return validate


def test_two_replicas_learn_what_one_does():
    assert make_strategy("mirrored").num_replicas_in_sync == 2
    mirrored = regress("mirrored")
    np.testing.assert_allclose(mirrored, np.ones((3, 1)), atol=0.05)
    np.testing.assert_allclose(mirrored, regress(), atol=1e-4)
    with pytest.raises(InputError, match="multiple of the 2 replicas"):
        regress("mirrored", batch_size=7)


def test_float16_survives_gradients_that_overflow():
    found = regress("mirrored", weight=1e3, precision="mixed_float16")
    np.testing.assert_allclose(found, np.ones((3, 1)), atol=0.2)


@pytest.mark.parametrize("strategy", ["cpu", "mirrored"])
def test_accumulated_batches_equal_one_large_batch(strategy):
    np.testing.assert_allclose(
        regress(strategy, batch_size=2, accumulation=4), regress(), atol=1e-4
    )


def test_stops_early_and_keeps_the_best_epoch():
    costs, seen = iter([3, 1, 2, 1.5, 0]), []
    best = regress(validate=lambda: {"cost": next(costs)}, seen=seen, epochs=9, patience=2)
    assert len(seen) == 4
    np.testing.assert_array_equal(best, seen[1])


@pytest.mark.parametrize(("strategy", "place"), [("cpu", "ram://resume"), ("mirrored", None)])
def test_resumes_inside_an_epoch_bit_for_bit(strategy, place, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    caplog.set_level(logging.INFO, "mgel_tf")
    folder = place or str(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        regress(strategy, folder, interrupt_at(2), dropout=0.3, accumulation=2)
    resumed = regress(strategy, folder, dropout=0.3, accumulation=2)
    assert "Resuming from step 45" in caplog.text
    np.testing.assert_array_equal(resumed, regress(strategy, dropout=0.3, accumulation=2))


def test_a_damaged_checkpoint_is_named(tmp_path):
    regress(folder=str(tmp_path), epochs=1)
    next(tmp_path.glob("checkpoints/*.data*")).write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        regress(folder=str(tmp_path), epochs=1)


def test_tensorboard_gets_each_epochs_figures(tmp_path):
    regress(folder=str(tmp_path), validate=lambda: {"validation_loss": 0.25})
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tensors("validation_loss")
    found = [(event.step, tf.make_ndarray(event.tensor_proto)) for event in events]
    assert found == [(25, 0.25), (50, 0.25), (75, 0.25)]


def test_tensorboard_gets_loss_rate_and_speed_within_an_epoch(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        regress(folder=str(tmp_path), validate=interrupt_at(1), warm_up=0.4)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    losses, rates, speeds = (
        {event.step: float(tf.make_ndarray(event.tensor_proto)) for event in events.Tensors(tag)}
        for tag in ("loss", "learning_rate", "examples_per_second")
    )
    assert rates == pytest.approx({step: 0.1 * (step - 1) / 30 for step in (10, 20, 25)})
    assert losses[25] < losses[10] and speeds.keys() == rates.keys() and min(speeds.values()) > 0


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="learning_rate"):
        regress(learning_rate=1e30)


@pytest.mark.parametrize("device", ["GPU", "TPU"])
@pytest.mark.parametrize("config", ["nblr", "cnn_byte"])
def test_an_absent_device_is_an_error(cli, device, config, tmp_path, monkeypatch):
    if tf.config.list_physical_devices(device):
        pytest.skip(f"this machine has a {device}")
    monkeypatch.delenv("TPU_NAME", raising=False)
    rows = toy.write_csv(tmp_path / "rows.csv")
    flags = f"--config={config}", f"--strategy={device.lower()}", f"--output={tmp_path}/m"
    assert cli("train", f"--train={rows}", *flags).refused(f"sees no {device}")


@pytest.mark.slow
def test_a_killed_command_goes_on_to_the_same_model(cli, tmp_path):
    overrides = toy.small("cnn", epochs=8, patience=8)
    line = ["train", "--config=cnn_subword", f"--train={toy.write_csv(tmp_path / 'rows.csv')}"]
    line += toy.as_flags(overrides)
    command = [sys.executable, "-m", "mgel_tf", *line, f"--output={tmp_path}/killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(said for said in process.stderr if "Epoch 2: training" in said)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "killed").exists()
    assert "Resuming" not in cli(*line, "--set=seed=1", f"--output={tmp_path}/killed").err
    assert "Resuming" in cli(*line, f"--output={tmp_path}/killed", "--overwrite").err
    assert not list(tmp_path.glob("killed.training/*/checkpoints"))
    cli(*line, f"--output={tmp_path}/whole")
    killed, whole = (loading.read(tmp_path / name).arrays for name in ("killed", "whole"))
    for name in whole:
        np.testing.assert_allclose(killed[name], whole[name], atol=1e-5)
