"""Sharded files to scored rows and rejects. Every row that goes in comes out as one of them."""

import contextlib
import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import apache_beam as beam
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.ml.inference.base import KeyedModelHandler, PredictionResult, RunInference
from apache_beam.options.pipeline_options import (
    DirectOptions,
    PipelineOptions,
    PortableOptions,
    StandardOptions,
)

from mgel_tf.beam.handler import MgelModelHandler
from mgel_tf.beam.loopback import loopback_only
from mgel_tf.data.readers.columns import with_added
from mgel_tf.data.readers.files import open_file
from mgel_tf.data.readers.limits import batch_weight
from mgel_tf.data.readers.selection import Selection
from mgel_tf.data.readers.table import ReadOptions, Row, Table
from mgel_tf.errors import InputError
from mgel_tf.formatting import to_json
from mgel_tf.moderation import languages

COUNTS = ("read", "scored", "rejected", "unreadable_files", "unserved")
_NAMESPACE, _REJECTS = "mgel_tf", "rejects"
_BATCH_WEIGHT, _LEAST_WEIGHT = 1 << 16, 64  # so a batch has at most 1,024 rows


class _RowHandler(KeyedModelHandler):
    """Batches by the size of whole rows, since their cells wait beside their texts."""

    def batch_elements_kwargs(self) -> dict[str, Any]:
        return {
            "min_batch_size": _BATCH_WEIGHT,
            "max_batch_size": _BATCH_WEIGHT,
            "element_size_fn": lambda post: max(batch_weight(post), _LEAST_WEIGHT),
        }


def is_local(options: PipelineOptions) -> bool:
    """Whether the workers are this process, or its children."""
    runner = str(options.view_as(StandardOptions).runner).lower().removesuffix("runner")
    environment = options.view_as(PortableOptions).environment_type
    return runner.endswith(("fnapi", "direct")) and environment not in ("DOCKER", "EXTERNAL")


def matches(pattern: str) -> list[str]:
    return sorted(file.path for file in FileSystems.match([pattern])[0].metadata_list)


def score_files(
    files: Sequence[str],
    output: str,
    handler: MgelModelHandler,
    reading: ReadOptions,
    keep_columns: Sequence[str] | None,
    options: PipelineOptions,
    served: Sequence[str] = (),
) -> dict[str, int]:
    """Returns the `COUNTS`. "unserved" texts are surely in none of the languages `served`."""
    pipeline = beam.Pipeline(options=options)
    read = beam.FlatMap(_rows, replace(reading, keep_bad_rows=True), keep_columns)
    rows = pipeline | beam.Create(files) | "Read" >> read.with_outputs(_REJECTS, main="texts")
    texts, workers = rows.texts, options.view_as(DirectOptions).direct_num_workers
    # So that one large file is scored by many workers. On this machine, it holds every row.
    if not is_local(options) or len(files) < (workers or os.cpu_count() or 1):
        texts = texts | beam.Reshuffle()
    results = texts | RunInference(_RowHandler(handler))
    scored = results | "Format" >> beam.MapTuple(_line, served=served)
    for name, lines in (("scores", scored), (_REJECTS, rows[_REJECTS])):
        _ = lines | f"Write {name}" >> beam.io.WriteToText(FileSystems.join(output, name), ".jsonl")
    with loopback_only() if is_local(options) else contextlib.nullcontext():
        result = pipeline.run()
        result.wait_until_finish()
    found = result.metrics().query(MetricsFilter().with_namespace(_NAMESPACE))["counters"]
    return {name: sum(c.result for c in found if c.key.metric.name == name) for name in COUNTS}


def _rows(path: str, options: ReadOptions, keep_columns: Sequence[str] | None) -> Iterator[Any]:
    """Each good row as its cells and its text. Both are bytes: Beam cannot code half an emoji."""
    try:
        table = open_file(path, options, _opened)
        kept = Selection(table, keep_columns)
        for row in table.rows:
            _count("read")
            cells = kept.of(row.cells)
            try:
                yield pickle.dumps(cells), _text(table, row)
            except InputError as error:
                yield _reject("rejected", file=path, reason=str(error), row=cells)
        kept.require_all_met()
    except InputError as error:
        yield _reject("unreadable_files", file=path, reason=str(error), row=None)


def _text(table: Table, row: Row) -> bytes:
    if (text := table.text_or_null(row)) is None:
        raise InputError(f"{table.name}, {row.place}: the text is null")
    return text


def _opened(path: str) -> IO[bytes]:
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)


def _reject(count: str, **fields: Any) -> beam.pvalue.TaggedOutput:
    _count(count)
    return beam.pvalue.TaggedOutput(_REJECTS, to_json(fields))


def _line(cells: bytes, result: PredictionResult, served: Sequence[str] = ()) -> str:
    _count("scored")
    if served and any(languages.unserved([result.example], served)):
        _count("unserved")
    return to_json(with_added(pickle.loads(cells), result.inference))


def _count(name: str) -> None:
    Metrics.counter(_NAMESPACE, name).inc()
