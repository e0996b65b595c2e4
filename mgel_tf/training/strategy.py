"""The one place that makes a `tf.distribute` strategy."""

import functools
import os

import tensorflow as tf

from mgel_tf.errors import InputError

_joined: list[tf.distribute.cluster_resolver.ClusterResolver] = []  # a process joins once


def make_strategy(name: str, tpu: str | None = None) -> tf.distribute.Strategy:
    """A device that is asked for and absent is an error, never a quiet run on the CPU."""
    if name == "auto" and len(tf.config.list_logical_devices("GPU")) > 1:
        name = "mirrored"
    return _strategy(name, tpu or os.environ.get("TPU_NAME", "local"))


@functools.cache  # a second mirrored strategy's collective ops would clash with the first's
def _strategy(name: str, tpu: str) -> tf.distribute.Strategy:
    if name == "tpu":
        return _tpu(tpu)
    if name == "multi_worker":
        return _workers()
    gpus = tf.config.list_logical_devices("GPU")
    if name == "gpu" and not gpus:
        raise InputError(
            "TensorFlow sees no GPU; install tensorflow[and-cuda], or use --strategy=cpu"
        )
    if name == "mirrored":
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.OneDeviceStrategy("/GPU:0" if gpus and name != "cpu" else "/CPU:0")


def is_chief() -> bool:
    """Whether this process is the one that writes. Without a cluster, it is."""
    if not _joined:
        return True
    cluster = _joined[0].cluster_spec().as_dict()
    first = "chief" if "chief" in cluster else "worker"
    return (_joined[0].task_type, _joined[0].task_id) == (first, 0)


def _workers() -> tf.distribute.Strategy:
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        if not resolver.cluster_spec():
            raise ValueError("it names no cluster")
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except (ValueError, TypeError, AttributeError, tf.errors.OpError) as error:
        raise InputError(f"cannot join the workers of TF_CONFIG ({error}); correct it") from error
    _joined.append(resolver)
    return strategy


def _tpu(name: str) -> tf.distribute.Strategy:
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
