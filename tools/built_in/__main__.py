"""Rebuilds the built-in models. A run that was stopped goes on from its work folder.

tools/python -m tools.built_in --work=DIR [--data_dir=DIR] [--output=DIR] [--bfloat16]
"""

import argparse
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.models.registry import load_config
from mgel_tf.presets.packing import PRESETS, packed
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from tools.built_in import distilling
from tools.built_in.assembling import assembled
from tools.built_in.english import EnglishMembers
from tools.built_in.multilingual import rows as multilingual
from tools.built_in.multilingual.members import MultilingualMembers
from tools.built_in.rows import read_rows


def built(
    options: ReadOptions, reserve: Sequence[str], work: Path, bfloat16: bool
) -> Iterator[tuple[str, Artifact]]:
    """Each model's name, and what the package stores of it."""
    rows = read_rows(options, reserve)
    normaliser = checkpoints.kept(
        str(work / "normaliser"),
        lambda: Preprocessor.learned(load_config("fast"), rows.whole).arrays,
    )
    graded = rows._replace(sources=distilling.graded(rows.sources, str(work / "teacher")))
    english = EnglishMembers("accurate", graded, normaliser, work, bfloat16)
    fast = assembled("fast", english)
    yield "fast", packed(fast)
    yield "accurate", packed(assembled("accurate", english), fast)
    name, more = "multilingual", multilingual.read_rows(graded, options, reserve)
    members = MultilingualMembers(name, more, normaliser, work / name, bfloat16)
    yield name, packed(assembled(name, members), fast)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps finished steps")
    parser.add_argument("--data_dir")
    parser.add_argument("--output", type=Path, default=PRESETS["fast"].parent)
    parser.add_argument("--bfloat16", action="store_true", help="if the processor has it")
    parser.add_argument("--reserve", action="append", default=[], help="a file never to train on")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s", force=True)
    options = ReadOptions(data_dir=given.data_dir)
    try:
        for name, stored in built(options, given.reserve, given.work, given.bfloat16):
            model_folder.write(stored, given.output / name, overwrite=True)
            print(given.output / name, flush=True)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
