"""Rebuilds both built-in models. A run that was stopped goes on from its work folder.

tools/python -m tools.built_in --work=DIR [--data_dir=DIR] [--output=DIR] [--bfloat16]
"""

import argparse
import logging
from pathlib import Path

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.presets.packing import PRESETS, packed
from mgel_tf.saving import model_folder
from tools.built_in.assembling import assembled
from tools.built_in.members import Members
from tools.built_in.rows import read_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps finished steps")
    parser.add_argument("--data_dir")
    parser.add_argument("--output", type=Path, default=PRESETS["fast"].parent)
    parser.add_argument("--bfloat16", action="store_true", help="if the processor has it")
    parser.add_argument("--reserve", action="append", default=[], help="a file never to train on")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s", force=True)
    try:
        rows = read_rows(ReadOptions(data_dir=given.data_dir), given.reserve)
        members = Members(rows, given.work, given.bfloat16)
        fast, accurate = (assembled(name, members) for name in PRESETS)
        for name, stored in (("fast", packed(fast)), ("accurate", packed(accurate, fast))):
            model_folder.write(stored, given.output / name, overwrite=True)
            print(given.output / name)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
