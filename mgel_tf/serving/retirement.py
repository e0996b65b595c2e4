"""Gives back the memory of a model that a reload has replaced."""

import ctypes
import gc
import weakref
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier


class Retirement:
    """TensorFlow keeps a lookup table for the life of the process, unless it is told otherwise."""

    def __init__(self) -> None:
        self._tables: dict[weakref.ref[Classifier], list[Any]] = {}

    def watch(self, model: "Classifier") -> None:
        import tensorflow as tf

        tables = (own for own in model.resources() if isinstance(own, tf.lookup.StaticHashTable))
        self._tables[weakref.ref(model)] = [table.resource_handle for table in tables]

    def free_unused(self) -> None:
        """A model that still answers a request waits for the next call."""
        import tensorflow as tf

        gc.collect()  # a model's graph is full of cycles
        for gone in [model for model in self._tables if model() is None]:
            for handle in self._tables.pop(gone):
                tf.raw_ops.DestroyResourceOp(resource=handle)
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc keeps what is freed
            trim(0)
