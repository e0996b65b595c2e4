"""The one place that makes a `tf.distribute` strategy."""

import functools
import os

import tensorflow as tf

from mgel_tf.errors import InputError


@functools.cache  # a second mirrored strategy's collective ops would clash with the first's
def make_strategy(name: str) -> tf.distribute.Strategy:
    """A device that is asked for and absent is an error, never a quiet run on the CPU."""
    if name == "tpu":
        return _tpu()
    gpus = tf.config.list_logical_devices("GPU")
    if name == "gpu" and not gpus:
        raise InputError(
            "TensorFlow sees no GPU; install tensorflow[and-cuda], or use --strategy=cpu"
        )
    if name == "mirrored" or (name == "auto" and len(gpus) > 1):
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.OneDeviceStrategy("/GPU:0" if gpus and name != "cpu" else "/CPU:0")


def _tpu() -> tf.distribute.Strategy:
    name = os.environ.get("TPU_NAME", "local")
    if name == "local" and not tf.config.list_physical_devices("TPU"):
        raise InputError(
            "TensorFlow sees no TPU; install tensorflow-tpu on a TPU VM, or set TPU_NAME"
        )
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(name)
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except (ValueError, RuntimeError, ImportError, tf.errors.OpError) as error:
        raise InputError(f"cannot reach the TPU {name} ({error}); check TPU_NAME") from error
    return tf.distribute.TPUStrategy(resolver)
