"""The one place that makes a `tf.distribute` strategy, and tells the user of its devices."""

import contextlib
import functools
import logging
import os
import subprocess
from collections import Counter
from collections.abc import Iterator

import tensorflow as tf

from mgel_tf.errors import InputError

log = logging.getLogger(__name__)

_GET_CUDA = "install CUDA's libraries with the `gpu` extra (pip install '.[gpu]' in the checkout)"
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
        raise InputError(f"TensorFlow sees no GPU; {_GET_CUDA}, or use --strategy=cpu")
    if name == "mirrored":
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.OneDeviceStrategy("/GPU:0" if gpus and name != "cpu" else "/CPU:0")


def announce(strategy: tf.distribute.Strategy, asked: str) -> None:
    """Names the devices. TensorFlow's own word of a GPU that it cannot use is lost in its noise."""
    devices = map(tf.DeviceSpec.from_string, strategy.extended.worker_devices)
    (kind, count), *_ = Counter(device.device_type for device in devices).most_common()
    names = _gpu_names() if kind == "GPU" else ""
    replicas = strategy.num_replicas_in_sync
    others = f", as part of {replicas} replicas" if replicas > count else ""
    log.info(
        "Training on %s%s%s", f"{count} {kind}s" if count > 1 else f"the {kind}", names, others
    )
    if kind == "CPU" and asked != "cpu" and (unused := _drivers_gpu()):
        log.warning("TensorFlow cannot use this machine's GPU (%s); %s", unused, _GET_CUDA)


@contextlib.contextmanager
def explaining_lost_workers() -> Iterator[None]:
    lost = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError
    try:
        yield
    except (*lost, tf.errors.DeadlineExceededError, tf.errors.InternalError) as error:
        if not _joined:
            raise
        raise InputError(
            f"another worker has stopped, or cannot be reached ({type(error).__name__}); run the"
            " same command on all of them again, and they go on from the checkpoint"
        ) from error


def is_chief() -> bool:
    """Whether this process is the one that writes. Without a cluster, it is."""
    if not _joined:
        return True
    cluster = _joined[0].cluster_spec().as_dict()
    first = "chief" if "chief" in cluster else "worker"
    return (_joined[0].task_type, _joined[0].task_id) == (first, 0)


def _gpu_names() -> str:
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return f" ({', '.join(sorted({own.get('device_name', 'unnamed') for own in details}))})"


def _drivers_gpu() -> str:
    """The name of a GPU that NVIDIA's driver has and that the user has not hidden, or ""."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return ""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        names = subprocess.check_output(query, text=True, stderr=subprocess.DEVNULL, timeout=20)
    except (OSError, subprocess.SubprocessError):  # most machines have no such program
        return ""
    return names.strip().partition("\n")[0]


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
            "TensorFlow sees no TPU; on a TPU VM, start with tools/tpu, which installs and loads"
            " its runtime, or else set TPU_NAME"
        )
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(name)
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except (ValueError, RuntimeError, ImportError, tf.errors.OpError) as error:
        raise InputError(f"cannot reach the TPU {name} ({error}); check TPU_NAME") from error
    return tf.distribute.TPUStrategy(resolver)
