"""Writes corpora's training texts as shards for `pretrain`, less every text that is measured on.

tools/python -m tools.pretraining_text --output=DIR [--without=SOURCE] CORPUS ...
"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from mgel_tf import atomic
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError
from mgel_tf.text import coarse_fingerprint
from tools.built_in.reserved import reserved_fingerprints


def write_shards(
    names: Sequence[str], options: ReadOptions, output: Path, without: Sequence[str] = ()
) -> None:
    """One shard for each corpus. A text that an earlier row has is left out."""
    taken = set(reserved_fingerprints(options, names[0], without, multilingual=True).tolist())
    output.mkdir(parents=True, exist_ok=True)
    for name in names:
        table, before = open_source(f"{name}:train", options), len(taken)
        with atomic.replacing_text(output / f"{name}.txt") as stream:
            for text in (table.text(row) for row in table.rows):
                if (key := coarse_fingerprint(text)) not in taken:
                    taken.add(key)
                    print(*text.decode(errors="replace").split(), file=stream)
        logging.info("%s: %d texts", name, len(taken) - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", metavar="CORPUS")
    parser.add_argument("--data_dir")
    parser.add_argument("--without", action="append", default=[], help="more texts to leave out")
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        options = ReadOptions(data_dir=arguments.data_dir)
        write_shards(arguments.corpora, options, arguments.output, arguments.without)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
