"""Rebuilds the built-in model `fast`: tools/python -m tools.build_fast [--data_dir=DIR]"""

import argparse
import logging
from pathlib import Path

import numpy as np

from mgel_tf.config import load_config
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.data.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.models import kinds
from tools.reserved import reserved_identities

CORPUS = "jigsaw_toxic_part"
log = logging.getLogger("build_fast")


def training_rows(options: ReadOptions) -> Examples:
    train = read_examples(f"{CORPUS}:train", options)
    return train.take(~np.isin(train.identities, reserved_identities(options, CORPUS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir")
    parser.add_argument("--output", type=Path, default=kinds.PRESETS["fast"])
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        train = training_rows(ReadOptions(data_dir=arguments.data_dir))
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    kinds.fit(load_config("fast"), train).save(arguments.output, overwrite=True)
    log.info("Wrote %s from %d rows", arguments.output, len(train))


if __name__ == "__main__":
    main()
