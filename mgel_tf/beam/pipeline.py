"""Sharded files to scored rows and rejects. Every row that goes in comes out as one of them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import apache_beam as beam
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.ml.inference.base import KeyedModelHandler, PredictionResult, RunInference
from apache_beam.options.pipeline_options import PipelineOptions

from mgel_tf.beam.handler import MgelModelHandler
from mgel_tf.data.readers.columns import with_added
from mgel_tf.data.readers.files import open_file
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.formatting import to_json

COUNTS = ("read", "scored", "rejected", "unreadable_files")
_NAMESPACE, _REJECTS = "mgel_tf", "rejects"


def matches(pattern: str) -> list[str]:
    return sorted(file.path for file in FileSystems.match([pattern])[0].metadata_list)


def score_files(
    files: Sequence[str],
    output: str,
    handler: MgelModelHandler,
    reading: ReadOptions,
    options: PipelineOptions,
) -> dict[str, int]:
    """Returns the `COUNTS`."""
    pipeline = beam.Pipeline(options=options)
    read = beam.FlatMap(_rows, replace(reading, keep_bad_rows=True))
    rows = pipeline | beam.Create(files) | "Read" >> read.with_outputs(_REJECTS, main="texts")
    scored = (
        rows.texts
        | beam.Reshuffle()  # so that one large file is scored by many workers
        | RunInference(KeyedModelHandler(handler))
        | "Format" >> beam.MapTuple(_line)
    )
    for name, lines in (("scores", scored), (_REJECTS, rows[_REJECTS])):
        _ = lines | f"Write {name}" >> beam.io.WriteToText(FileSystems.join(output, name), ".jsonl")
    result = pipeline.run()
    result.wait_until_finish()
    found = result.metrics().query(MetricsFilter().with_namespace(_NAMESPACE))["counters"]
    return {name: sum(c.result for c in found if c.key.metric.name == name) for name in COUNTS}


def _rows(path: str, options: ReadOptions) -> Iterator[Any]:
    """Each good row as its cells, in JSON, and its text."""
    try:
        table = open_file(path, options, _opened)
        for row in table.rows:
            _count("read")
            try:
                yield to_json(row.cells), table.text(row)
            except InputError as error:
                yield _reject("rejected", file=path, reason=str(error), row=row.cells)
    except InputError as error:
        yield _reject("unreadable_files", file=path, reason=str(error), row=None)


def _opened(path: str) -> IO[bytes]:
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)


def _reject(count: str, **fields: Any) -> beam.pvalue.TaggedOutput:
    _count(count)
    return beam.pvalue.TaggedOutput(_REJECTS, to_json(fields))


def _line(cells: str, result: PredictionResult) -> str:
    _count("scored")
    return to_json(with_added(json.loads(cells), result.inference))


def _count(name: str) -> None:
    Metrics.counter(_NAMESPACE, name).inc()
