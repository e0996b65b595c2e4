"""Which column is the text, which are labels, and which of a model's labels each stands for."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from mgel_tf.data.labels import has_fractions, mostly_binary
from mgel_tf.errors import InputError, listed, quoted

log = logging.getLogger(__name__)

# The first group that a file has a name from gives its text column.
_TEXT_GROUPS = (
    {"text"},
    {"comment_text", "comment", "comments", "tweet", "tweet_text", "message", "body", "content"}
    | {"post", "sentence"},
    {"comment_content"},  # WordPress
    {"cooked"},  # Discourse: what readers see
    {"raw", "contents"},  # Discourse's source text, and Discord's data package
)
TEXT_NAMES = frozenset[str]().union(*_TEXT_GROUPS)
# "post" may be an id or a count beside "body_text", while "body" beside "flair_text" is the text.
_MAY_BE_NUMBERS = frozenset({"comment", "comments", "tweet", "message", "post", "sentence"})
LABEL_NAMES = frozenset({"label", "labels", "class", "target", "verdict", "decision"})
# Kaggle's names for the built-in labels.
KAGGLE_LABELS = {
    "toxic": "toxicity",
    "severe_toxic": "severe_toxicity",
    "obscene": "profanity",
    "identity_hate": "identity_attack",
}
_IDENTIFIER = re.compile(r"(.*_)?(id|idx|index)|unnamed:_\d+|column_\d+")
_OUR_RESULT = re.compile(r"flagged|scores|spans|.*_score")
_SEPARATORS = re.compile(r"[\s_-]+")
_LONGEST_NAME = 1000


@functools.lru_cache(4096)
def _fold(name: str) -> str:
    return _SEPARATORS.sub("_", name.strip().casefold())


def fold(name: object) -> str:
    """Column names are the same whatever their case, padding and word separator."""
    return _fold(str(name)[:_LONGEST_NAME])


def is_surely_header(names: Collection[str]) -> bool:
    """Whether a row that names the text column names a label or an id too. `names` are folded."""
    return any(name in LABEL_NAMES or name == "id" for name in names)


def unique_names(names: Sequence[str]) -> tuple[list[str], frozenset[str]]:
    """A second `tag` becomes `tag_2`. Also returns the folded names that were repeated."""
    counts, taken, unique = Counter[str](), set(map(fold, names)), []
    for name in names:
        counts[key := fold(name)] += 1
        if counts[key] > 1:
            while fold(f"{name}_{counts[key]}") in taken and len(name) < _LONGEST_NAME:
                counts[key] += 1
            name = f"{name}_{counts[key]}"
        unique.append(name)
    return unique, frozenset(key for key, count in counts.items() if count > 1)


def leaves(cells: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is no object, with its path: `a.b.c`."""
    for key, cell in cells.items():
        if isinstance(cell, dict):
            yield from leaves(cell, f"{prefix}{key}.")
        else:
            yield prefix + key, cell


def find_cell(cells: Mapping[str, Any], path: str) -> Any:
    """The value at a name or a path. What is inside a null is null. Raises `KeyError`."""
    if path in cells:
        return cells[path]
    wanted = fold(path)
    for key, cell in cells.items():
        if fold(key) == wanted:
            return cell
    for key, cell in cells.items():
        if isinstance(cell, dict | None) and wanted.startswith(prefix := f"{fold(key)}."):
            rest = (
                path.removeprefix(f"{key}.")
                if path.startswith(f"{key}.")
                else wanted[len(prefix) :]
            )
            return None if cell is None else find_cell(cell, rest)
    raise KeyError(path)


def find_column(wanted: str, columns: Collection[str], source: str) -> str:
    for column in sorted(columns, key=lambda column: column != wanted):
        if fold(column) == fold(wanted):
            return column
    raise no_column(wanted, columns, source)


def no_column(wanted: str, columns: Collection[str], source: str) -> InputError:
    return InputError(f"{source} has no column {quoted(wanted)}; it has {_listed(columns)}")


def _listed(columns: Collection[str]) -> str:
    """Among many, those that sound like a text come first, so that they are shown."""
    if len(columns) > 20:
        columns = sorted(columns, key=lambda c: not re.search("text|body|content", fold(c)))
    return listed(columns)


def find_text_column(columns: Collection[str], wanted: str | None, source: str) -> str:
    if wanted:
        return find_column(wanted, columns, source)
    groups = ([column for column in columns if fold(column) in names] for names in _TEXT_GROUPS)
    found = next(filter(None, groups), [])
    if len(found) == 1 and fold(found[0]) in _MAY_BE_NUMBERS:
        found += [c for c in columns if fold(c).endswith("_text") and "." not in c]
    if len(found) != 1:
        raise InputError(
            f"{source}: cannot tell which of {_listed(found or columns)} is the text column;"
            " name it with --text_column (and add --noheader for a table with no header)"
        )
    return found[0]


def label_candidates(cells: Collection[str]) -> list[str]:
    """The columns that are neither identifiers nor the results of `predict`."""
    candidates = [column for column in cells if not _IDENTIFIER.fullmatch(fold(column))]
    if "flagged" in cells and any(c == "scores" or c.endswith("_score") for c in cells):
        candidates = [c for c in candidates if not _OUR_RESULT.fullmatch(c)]
        if "class" in candidates and [*cells].index("class") > [*cells].index("flagged"):
            candidates.remove("class")  # the input's own columns come before ours
    return candidates


def guess_label_columns(
    cells: Mapping[str, Sequence[Any]], known: Sequence[str], source: str
) -> list[str]:
    """Picks among the columns other than the text. `known` are a model's labels, if any."""
    candidates = label_candidates(cells)
    named = [column for column in candidates if label_named(column, known)]
    _require_one_truth(cells, named, [c for c in candidates if c not in named], source)
    chosen = (
        named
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


def _require_one_truth(
    cells: Mapping[str, Sequence[Any]], named: Sequence[str], others: Sequence[str], source: str
) -> None:
    """A column that is named after a label may hold some model's scores, and not people's."""
    scores = any(has_fractions(cells[column]) for column in named)
    rivals = [
        column
        for column in others
        if fold(column) in LABEL_NAMES
        or (scores and mostly_binary(cells[column]) and not has_fractions(cells[column]))
    ]
    if named and rivals:
        raise InputError(
            f"{source}: either {listed(named)} or {listed(rivals)} could hold the true labels;"
            " choose with --label_columns"
        )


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
    return by_name.get(fold(column)) or by_name.get(KAGGLE_LABELS.get(fold(column), ""))


def beside(names: Collection[str], ours: Collection[str]) -> Iterator[str]:
    """The input's names. One that is also ours, from an earlier run say, gets a prefix."""
    for name in names:
        if name in ours:
            while name in names or name in ours:
                name = f"input_{name}"
        yield name


def with_added(cells: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    return {**dict(zip(beside(cells, added), cells.values(), strict=True)), **added}
