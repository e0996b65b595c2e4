"""An experiment's cache of what a BERT has computed: frozen layers' states, and final logits.

An entry is named by a hash of the weights and of the row, so no run can find another's results.
"""

import contextlib
import functools
import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.networks import EnhancedBert

_BUSY_SECONDS = 600  # that a process waits while another writes
_OPEN: ContextVar["Cache | None"] = ContextVar("cache", default=None)


class Cache:
    """Rows of float32 in SQLite, which a kill leaves whole and several processes may share."""

    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()  # TensorFlow calls from several threads
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)  # the states give the texts away
            self._table = sqlite3.connect(
                folder / "cache.sqlite", _BUSY_SECONDS, check_same_thread=False
            )
            self._table.execute("CREATE TABLE IF NOT EXISTS rows (key BLOB PRIMARY KEY, row BLOB)")
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"cannot keep a cache in {folder} ({error}); name another") from error

    def close(self) -> None:
        self._table.close()

    def hold_frozen_states(self, encoder: EnhancedBert) -> None:
        """From now on, the encoder's frozen layers see each row of tokens once."""
        frozen = (own.numpy() for own in encoder.weights if not own.trainable)
        facts = encoder.activation, encoder.epsilon, encoder.compute_dtype
        name = _digest(frozen, facts)

        def recall(inputs: Mapping[str, tf.Tensor]) -> tf.Tensor:
            present, ids = encoder.padding_mask(inputs), inputs["token_ids"]
            # A text may spell out the padding token, so a row ends at its last other one.
            lengths = tf.reduce_max(tf.where(present, tf.range(tf.shape(ids)[1]) + 1, 0), axis=1)
            tokens = tf.RaggedTensor.from_tensor(tf.strings.as_string(ids), lengths)

            def compute(rows: tf.Tensor) -> tf.Tensor:
                own = {field: tf.gather(values, rows) for field, values in inputs.items()}
                return tf.cast(encoder.frozen_states(own), tf.float32)

            keys = tf.strings.reduce_join(tokens, axis=1, separator=" ")
            states = self._through(name, keys, lengths, compute, tf.shape(ids)[1], encoder.hidden)
            return tf.cast(states, encoder.compute_dtype)

        encoder.recall = recall

    def holding_logits(
        self,
        logits: Callable[[tf.Tensor], tf.Tensor],
        arrays: Mapping[str, np.ndarray],
        settings: object,
        labels: int,
    ) -> Callable[[tf.Tensor], tf.Tensor]:
        """`logits` turns windows into [windows, labels], by the arrays and the settings alone."""
        name = _digest((arrays[own] for own in sorted(arrays)), settings)

        def recall(windows: tf.Tensor) -> tf.Tensor:
            def compute(rows: tf.Tensor) -> tf.Tensor:
                return logits(tf.gather(windows, rows))[:, None]

            ones = tf.ones_like(windows, tf.int32)
            return self._through(name, windows, ones, compute, 1, labels)[:, 0]

        return recall

    def _through(
        self,
        name: bytes,
        keys: tf.Tensor,
        lengths: tf.Tensor,
        compute: Callable[[tf.Tensor], tf.Tensor],
        steps: tf.Tensor | int,
        width: int,
    ) -> tf.Tensor:
        """[keys, steps, width]. `compute` gives the same for the rows that are not here yet."""
        missing = tf.numpy_function(functools.partial(self._missing, name), [keys], tf.int64)
        missing = tf.ensure_shape(missing, [None])
        new = tf.cond(
            tf.size(missing) > 0, lambda: compute(missing), lambda: tf.zeros([0, steps, width])
        )
        exchange = functools.partial(self._exchange, name)
        found = tf.numpy_function(exchange, [keys, lengths, missing, new], tf.float32)
        return tf.ensure_shape(tf.stop_gradient(found), [None, None, width])

    def _missing(self, name: bytes, keys: np.ndarray) -> np.ndarray:
        query = "SELECT 1 FROM rows WHERE key = ?"
        with self._lock:
            found = [self._table.execute(query, [_key(name, key)]).fetchone() for key in keys]
        return np.flatnonzero([own is None for own in found])

    def _exchange(
        self,
        name: bytes,
        keys: np.ndarray,
        lengths: np.ndarray,
        missing: np.ndarray,
        new: np.ndarray,
    ) -> np.ndarray:
        """Stores the new rows, and returns them all."""
        hashes = [_key(name, key) for key in keys]
        pairs = zip(missing, new, strict=True)
        entries = [(hashes[row], own[: lengths[row]].tobytes()) for row, own in pairs]
        rows = np.zeros((len(keys), *new.shape[1:]), np.float32)
        with self._lock:
            with self._table:
                self._table.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?)", entries)
            for row, key, length in zip(rows, hashes, lengths, strict=True):
                found = self._table.execute("SELECT row FROM rows WHERE key = ?", [key]).fetchone()
                row[:length] = np.frombuffer(found[0], np.float32).reshape(length, -1)
        return rows


@contextlib.contextmanager
def caching(folder: Path) -> Iterator[None]:
    """BERTs that are built within use the cache. They call Python, so they cannot be exported."""
    with contextlib.closing(Cache(folder)) as cache:
        token = _OPEN.set(cache)
        try:
            yield
        finally:
            _OPEN.reset(token)


def open_cache() -> Cache | None:
    return _OPEN.get()


def _key(name: bytes, row: bytes) -> bytes:
    return hashlib.sha256(name + row).digest()


def _digest(arrays: Iterable[np.ndarray], facts: object) -> bytes:
    digest = hashlib.sha256(repr(facts).encode())
    for array in arrays:
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.digest()
