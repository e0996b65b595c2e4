"""The texts that models are measured on, and so must never be trained on."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from mgel_tf.data.corpora.catalogue import corpora
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError
from mgel_tf.text import coarse_fingerprint

log = logging.getLogger("reserved")


def reserved_sources(multilingual: bool = False) -> Iterator[str]:
    """An English model is not measured on the corpora that only `multilingual` learns from."""
    for corpus in corpora().values():
        if multilingual or corpus.use != "multilingual":
            yield from (f"{corpus.name}:{split}" for split in corpus.splits if split != "train")


def reserved_fingerprints(
    options: ReadOptions, required: str, more: Sequence[str] = (), multilingual: bool = False
) -> np.ndarray:
    """Of every validation, test and audit row at hand. `required` and `more` must be."""
    found = []
    for source in (*reserved_sources(multilingual), *more):
        try:
            table = open_source(source, options)
        except InputError as error:
            if source.startswith((required, *more)):
                raise
            log.warning("%s is not at hand, so its texts cannot be kept out: %s", source, error)
            continue
        columns = [c for c in (table.text_column, "clean_version") if c in (table.columns or ())]
        found += [coarse_fingerprint(row.cells[column]) for row in table.rows for column in columns]
    return np.array(found, np.uint64)
