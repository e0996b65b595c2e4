"""Scores sharded JSONL, CSV or Parquet files with Apache Beam.

usage: mgel-tf bulk --input='shards/*.jsonl' --output=DIR [--model=NAME|DIR] [--policy=FILE]
                    [-- BEAM_FLAG ...]

It writes scores-*.jsonl, in no order, and rejects-*.jsonl: each bad row, with its reason.
"""

import contextlib
import importlib.util
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.errors import InputError, quoted


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("input", [], "a file, or a pattern of files; may be repeated", values)
    flags.DEFINE_string("output", None, "a new folder for the results", values)
    options.define_model(values)
    options.define_policy(values)
    options.define_keep_columns(values)
    options.define_reading(values, labelled=False)


def run(values: flags.FlagValues, beam_flags: Sequence[str]) -> None:
    options.require(values, [], "input", "output")
    if beam_flags and not beam_flags[0].startswith("--"):
        raise InputError(f"{quoted(beam_flags[0])} is no flag; put a pattern of files in quotes")
    if not importlib.util.find_spec("apache_beam"):
        raise InputError("bulk needs Apache Beam; in the checkout, pip install '.[beam]'")
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions

    from mgel_tf.beam import MgelModelHandler, pipeline

    # Beam's own default would download a runner.
    chosen = PipelineOptions(["--runner=FnApiRunner", *beam_flags])
    FileSystems.set_options(chosen)  # S3 and HDFS take their address and keys from these
    try:
        found = {pattern: pipeline.matches(pattern) for pattern in values.input}
        taken = pipeline.matches(f"{values.output.rstrip('/')}/*.jsonl")
        artifact = MgelModelHandler(values.model).read_artifact()
        policy = options.policy(values, artifact)
    except ValueError as error:  # Beam's, for a file system whose package is not installed
        raise InputError(str(error)) from error
    for pattern in (pattern for pattern, files in found.items() if not files):
        raise InputError(f"no file matches {pattern}")
    if taken:
        raise InputError(f"{values.output} already holds {taken[0]}; choose a new folder")
    handler = MgelModelHandler(values.model, skip_quotes=values.skip_quotes, policy=policy)
    files = sorted({file for own in found.values() for file in own})
    reading, kept = options.read_options(values), options.keep_columns(values)
    served = artifact.languages
    here = pipeline.is_local(chosen) and "://" not in values.output
    with (
        _staged(Path(values.output), files)
        if here
        else contextlib.nullcontext(values.output) as output
    ):
        counts = pipeline.score_files(files, output, handler, reading, kept, chosen, served)
    print("{read:,} rows: {scored:,} scored, {rejected:,} rejected".format(**counts))
    options.warn_of_unserved(counts["unserved"], counts["scored"], served)
    if counts["unreadable_files"]:
        raise InputError(
            f"{counts['unreadable_files']:,} of the files could not be read to their end; the"
            f" rejects in {values.output} say which, and why"
        )


@contextlib.contextmanager
def _staged(folder: Path, sources: Sequence[str]) -> Iterator[str]:
    """A private folder for Beam to write in. Its results move to `folder` once all are whole."""
    options.require_outside_models(folder / "scores")
    atomic.require_writable(folder / "scores")
    mode = options.output_mode(sources)
    with atomic.aside(folder / "scores") as staging:
        yield str(staging)
        with atomic.locked(folder):
            for taken in folder.glob("*.jsonl"):
                raise InputError(f"another run has written {taken} meanwhile; choose a new folder")
            for shard in sorted(staging.glob("*.jsonl")):
                with atomic.replacing(folder / shard.name, mode) as new:
                    shard.rename(new)
