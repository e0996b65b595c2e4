"""Rebuilds the built-in models. `accurate` shares a member with `fast`, so it rebuilds both.

tools/python -m tools.built_in fast|accurate --work=DIR [--data_dir=DIR] [--output=DIR] [--bfloat16]
"""

import argparse
import logging
from pathlib import Path

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.presets.packing import PRESETS
from mgel_tf.saving import model_folder
from tools.built_in import assembling
from tools.built_in.label_maps import read_corpora
from tools.built_in.members import Members
from tools.built_in.rows import training_corpora


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=PRESETS)
    parser.add_argument("--work", type=Path, required=True, help="keeps finished steps")
    parser.add_argument("--data_dir")
    parser.add_argument("--output", type=Path, default=PRESETS["fast"].parent)
    parser.add_argument("--bfloat16", action="store_true", help="if the processor has it")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s", force=True)
    try:
        options = ReadOptions(data_dir=given.data_dir)
        members = Members(
            training_corpora(options),
            read_corpora("validation", options),
            given.work,
            given.bfloat16,
        )
        models = {"fast": assembling.fast(members)}
        if given.model == "accurate":
            models["accurate"] = assembling.accurate(members)
        for name, record in models.items():
            model_folder.write(record, given.output / name, overwrite=True)
            print(given.output / name)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
