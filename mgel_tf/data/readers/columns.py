"""Which column is the text, which are labels, and which of a model's labels each stands for."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from mgel_tf.data.labels import mostly_binary
from mgel_tf.errors import InputError, listed, quoted

log = logging.getLogger(__name__)

TEXT_NAMES = frozenset(
    {"text", "comment_text", "comment", "comments", "tweet", "tweet_text", "message", "body"}
    | {"content", "post", "sentence"}
)
LABEL_NAMES = frozenset({"label", "labels", "class", "target", "verdict", "decision"})
# Kaggle's names for the built-in labels.
_ALIASES = {
    "toxic": "toxicity",
    "severe_toxic": "severe_toxicity",
    "obscene": "profanity",
    "identity_hate": "identity_attack",
}
_IDENTIFIER = re.compile(r"(.*_)?(id|idx|index)|unnamed:_\d+|column_\d+")
_SEPARATORS = re.compile(r"[\s_-]+")


def fold(name: object) -> str:
    """Column names are the same whatever their case, padding and word separator."""
    return _SEPARATORS.sub("_", str(name).strip().casefold())


def find_column(wanted: str, columns: Collection[str], source: str) -> str:
    for column in sorted(columns, key=lambda column: column != wanted):
        if fold(column) == fold(wanted):
            return column
    raise InputError(f"{source} has no column {quoted(wanted)}; it has {listed(columns)}")


def find_text_column(columns: Collection[str], wanted: str | None, source: str) -> str:
    if wanted:
        return find_column(wanted, columns, source)
    found = [column for column in columns if fold(column) == "text"]
    found = found or [column for column in columns if fold(column) in TEXT_NAMES]
    if len(found) == 1 and "text" not in fold(
        found[0]
    ):  # "post" may be a number beside "body_text"
        found += [column for column in columns if fold(column).endswith("_text")]
    if len(found) != 1:
        raise InputError(
            f"{source}: cannot tell which of {listed(found or columns)} is the text column;"
            " name it with --text_column (and add --noheader for a table with no header)"
        )
    if fold(found[0]) != "text" and len(columns) > 1:
        log.info("%s: the text is the column %s", source, quoted(found[0]))
    return found[0]


def guess_label_columns(
    cells: Mapping[str, Sequence[Any]], known: Sequence[str], source: str
) -> list[str]:
    """Picks among the columns other than the text. `known` are a model's labels, if any."""
    candidates = [column for column in cells if not _IDENTIFIER.fullmatch(fold(column))]
    chosen = (
        [column for column in candidates if label_named(column, known)]
        or [column for column in candidates if fold(column) in LABEL_NAMES]
        or [column for column in candidates if len(candidates) == 1 or mostly_binary(cells[column])]
    )
    if not chosen:
        others = (
            f"none of {listed(cells)} has 0/1 or yes/no values" if cells else "it has only text"
        )
        raise InputError(f"{source}: no label column found ({others}); see --label_columns")
    if unused := [column for column in candidates if column not in chosen]:
        log.info("Columns not read as labels: %s (see --label_columns)", listed(unused))
    return chosen


def match_labels(columns: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The model's label that each column stands for. A lone stranger stands for the first."""
    matched = [label_named(column, labels) for column in columns]
    if matched == [None]:
        log.info("Column %s stands for the label %s", quoted(columns[0]), quoted(labels[0]))
        return [labels[0]]
    found = [label for label in matched if label]
    if len(set(found)) < len(columns):
        raise InputError(
            f"the columns {listed(columns)} do not each match one of the model's labels,"
            f" {listed(labels)}; rename them, or choose with --label_columns"
        )
    return found


def label_named(column: str, labels: Iterable[str]) -> str | None:
    by_name = {fold(label): label for label in labels}
    return by_name.get(fold(column)) or by_name.get(_ALIASES.get(fold(column), ""))


def beside(names: Collection[str], ours: Collection[str]) -> Iterator[str]:
    """The input's names. One that is also ours, from an earlier run say, gets a prefix."""
    for name in names:
        if name in ours:
            while name in names or name in ours:
                name = f"input_{name}"
        yield name


def with_added(cells: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    return {**dict(zip(beside(cells, added), cells.values(), strict=True)), **added}
