"""Rebuilds the built-in model `fast`: tools/python -m tools.build_fast [--data_dir=DIR]"""

import argparse
import dataclasses
import logging
from pathlib import Path

import numpy as np

from mgel_tf.config import load_config
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.data.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.evaluation.scales import half_toxic
from mgel_tf.models import kinds, storage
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
        options = ReadOptions(data_dir=arguments.data_dir)
        train, held_out = training_rows(options), read_examples(f"{CORPUS}:validation", options)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    model = kinds.fit(load_config("fast"), train)
    scales = half_toxic(model.labels, held_out.targets, model.predict(held_out.texts))
    storage.write(dataclasses.replace(model._record, scales=scales), arguments.output, True)
    log.info("Wrote %s from %d rows", arguments.output, len(train))


if __name__ == "__main__":
    main()
