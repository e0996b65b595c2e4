"""Raw text for pretraining: shards of any size that stream, or texts in memory."""

import codecs
import hashlib
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError
from mgel_tf.progress import progress

log = logging.getLogger(__name__)

_SHARD = re.compile(r".*\.(txt|tfrecords?)(-\d+-of-\d+)?(\.gz)?", re.IGNORECASE)
_OPEN_SHARDS = 16
_SHUFFLED = 100_000


@dataclass(frozen=True)
class RawText:
    shards: Sequence[str] = ()
    texts: Sequence[bytes] = ()
    feature: str = "text"  # of a TFRecord's tf.Example

    @classmethod
    def open(cls, sources: Sequence[str], options: ReadOptions) -> "RawText":
        """Text and TFRecord files, named by patterns, stream. Any other source is read now."""
        names = [name for source in sources for name in _matches(source)]
        shards = [name for name in names if is_shard(name, options)]
        if shards and len(shards) < len(names):
            raise InputError("give either .txt and .tfrecord shards or other sources, not both")
        for shard in shards:
            if not tf.io.gfile.exists(shard):
                raise InputError(f"no such file: {shard}; check its path")
        tables = (open_source(name, options) for name in names if not shards)
        texts = [t.text(row) for t in tables for row in progress("Reading", t.rows, unit="rows")]
        return cls(shards, texts, options.text_column or "text")

    def facts(self) -> dict[str, Any]:
        """What tells this corpus from another, without reading every shard."""
        digest = hashlib.sha256()
        for text in self.texts:
            digest.update(len(text).to_bytes(4, "little") + text)
        sizes = [tf.io.gfile.stat(shard).length for shard in self.shards]
        return (
            {"shards": sizes} if sizes else {"rows": len(self.texts), "sha256": digest.hexdigest()}
        )

    def stream(
        self, seed: int, shard: int = 0, shards: int = 1, repeat: bool = True
    ) -> tf.data.Dataset:
        """One worker's texts, less blank ones, in an order that differs with each pass."""
        by_file = len(self.shards) >= shards
        if self.shards:
            own = self.shards[shard::shards] if by_file else self.shards
            texts = (
                self._files(own, seed) if by_file else self._files(own, None).shard(shards, shard)
            )
        else:
            rows = tf.constant(self.texts[shard::shards], tf.string)
            texts = tf.data.Dataset.from_tensor_slices(rows)
        if shards > 1:
            part = ", ".join(self.shards[shard::shards][:3]) if by_file else f"1 row in {shards}"
            log.info("Worker %d of %d reads %s", shard + 1, shards, part)
        texts = _in_bulk(texts, lambda own: own[tf.strings.length(tf.strings.strip(own)) > 0])
        return texts.shuffle(max(_SHUFFLED, len(self.texts)), seed).repeat(None if repeat else 1)

    def sample(self, count: int, seed: int) -> list[bytes]:
        """The stream's first texts, so its cost is bounded whatever the corpus's size."""
        batches = self.stream(seed, repeat=False).take(count).batch(1024)
        try:
            texts = [text for batch in batches.as_numpy_iterator() for text in batch]
        except tf.errors.OpError as error:
            raise unreadable(error) from error
        if not texts:
            raise InputError("there is no text in what was given")
        return texts

    def _files(self, names: Sequence[str], seed: int | None) -> tf.data.Dataset:
        files = tf.data.Dataset.from_tensor_slices(list(names))
        files = files if seed is None else files.shuffle(len(names), seed)
        return files.interleave(self._texts_of, _OPEN_SHARDS)

    def _texts_of(self, name: tf.Tensor) -> tf.data.Dataset:
        packing = tf.where(tf.strings.regex_full_match(name, r"(?i).*\.gz"), "GZIP", "")
        schema = {self.feature: tf.io.FixedLenFeature([], tf.string)}
        return tf.cond(
            tf.strings.regex_full_match(name, r"(?i).*\.tfrecords?[^/]*"),
            lambda: _in_bulk(
                tf.data.TFRecordDataset(name, packing),
                lambda records: tf.io.parse_example(records, schema)[self.feature],
            ),
            lambda: _in_bulk(
                tf.data.TextLineDataset(name, packing), lambda lines: _checked(lines, name)
            ),
        )


def is_shard(name: str, options: ReadOptions) -> bool:
    """tf.data reads lines only as UTF-8, and knows no columns in them."""
    if options.input_format or not (found := _SHARD.fullmatch(name)):
        return False
    plain = codecs.lookup(options.encoding or "utf-8").name == "utf-8" and not options.text_column
    return found[1].lower() != "txt" or plain


def unreadable(error: tf.errors.OpError) -> InputError:
    cause = re.sub(r"\{\{.*?\}\}|\[\[.*?\]\]|\[Op:.*", "", error.message, flags=re.S)
    return InputError(f"cannot read a shard: {' '.join(cause.split())[-300:]}")


def _in_bulk(texts: tf.data.Dataset, work: Callable[[tf.Tensor], tf.Tensor]) -> tf.data.Dataset:
    """A call for each text would cost more than its work."""
    return texts.batch(64).map(work).unbatch()


def _checked(lines: tf.Tensor, name: tf.Tensor) -> tf.Tensor:
    valid = tf.reduce_all(tf.strings.unicode_transcode(lines, "UTF-8", "UTF-8") == lines)
    with tf.control_dependencies([tf.Assert(valid, [name, "is not UTF-8; save it as UTF-8"])]):
        return tf.strings.regex_replace(lines, r"^\x{FEFF}", "")


def _matches(source: str) -> list[str]:
    if not set("*?[") & set(source) or source.startswith("tfds:") or tf.io.gfile.exists(source):
        return [source]
    if found := sorted(tf.io.gfile.glob(source)):
        return found
    raise InputError(f"no file matches {source}")
