"""Rebuilds the built-in model `fast`: tools/python -m tools.build_fast [--data_dir=DIR]"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mgel_tf.config import load_config
from mgel_tf.data.catalogue import corpora
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import open_source, read_examples
from mgel_tf.data.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.models import kinds
from mgel_tf.text import identity

CORPUS = "jigsaw_toxic_part"
log = logging.getLogger("build_fast")


def reserved_sources() -> Iterator[str]:
    """The splits that a built-in model is measured on, and so must never see."""
    for corpus in corpora().values():
        yield from (f"{corpus.name}:{split}" for split in corpus.splits if split != "train")


def reserved_identities(options: ReadOptions) -> np.ndarray:
    found = []
    for source in reserved_sources():
        try:
            table = open_source(source, options)
        except InputError as error:
            if source.startswith(CORPUS):
                raise
            log.warning("%s is not at hand, so its texts cannot be kept out: %s", source, error)
            continue
        columns = [c for c in (table.text_column, "clean_version") if c in (table.columns or ())]
        found += [identity(row.cells[column]) for row in table.rows for column in columns]
    return np.array(found, np.uint64)


def training_rows(options: ReadOptions) -> Examples:
    train = read_examples(f"{CORPUS}:train", options)
    return train.take(~np.isin(train.identities, reserved_identities(options)))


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
