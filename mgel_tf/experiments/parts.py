"""The train, validation and test rows of an experiment."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mgel_tf.data import splits
from mgel_tf.data.corpora.catalogue import SPLITS, corpora
from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import is_corpus, read_examples
from mgel_tf.errors import InputError

log = logging.getLogger(__name__)


class Parts(NamedTuple):
    train: Examples
    validation: Examples
    test: Examples


def corpus_parts(corpus: str, options: ReadOptions) -> Parts:
    """A catalogue corpus has its own splits. Any other source is cut in MGEL's fractions."""
    if corpus in corpora() and is_corpus(corpus):
        return named_parts({split: f"{corpus}:{split}" for split in SPLITS}, options)
    examples = read_examples(corpus, options)
    numbers = splits.grouped_parts(examples, splits.PAPER_FRACTIONS, options.split_seed)
    return _checked(Parts(*(examples.take(numbers == number) for number in range(3))))


def named_parts(sources: Mapping[str, str], options: ReadOptions) -> Parts:
    """Without a validation source, a tenth of train is held out."""
    train = read_examples(sources["train"], options)

    def read(split: str) -> Examples:
        rows = read_examples(sources[split], options, train.labels, quiet=is_corpus(sources[split]))
        return rows.with_labels(train.labels)

    if "validation" in sources:
        return _checked(Parts(train, read("validation"), read("test")))
    return _checked(Parts(*splits.hold_out(train, options.split_seed), read("test")))


def _checked(parts: Parts) -> Parts:
    parts.train.require_both_classes()
    for name, part in parts._asdict().items():
        if len(part.one_class_labels()) == len(part.labels):
            raise InputError(f"the {name} part's {len(part):,} rows lack a class; give more rows")
    if shared := int(np.isin(parts.test.fingerprints, parts.train.fingerprints).sum()):
        log.warning("%d of the %d test rows are also training texts", shared, len(parts.test))
    return parts
