"""Which of the input's columns are copied to the results."""

import contextlib
from collections.abc import Sequence
from typing import Any

from mgel_tf.data.readers.columns import find_cell, fold, leaves, no_column
from mgel_tf.data.readers.table import Table


class Selection:
    """The columns or paths in `names`, or else all. A row that lacks one has a null there."""

    def __init__(self, table: Table, names: Sequence[str] | None) -> None:
        own = {fold(column): column for column in table.columns or ()}
        self._source, self._seen = table.name, list(own.values())
        self._names = (
            None if names is None else list({fold(n): own.get(fold(n), n) for n in names}.values())
        )
        self._unmet = [name for name in self._names or () if fold(name) not in own]
        self.columns = table.columns if names is None else self._names
        for name in self._unmet:
            if own and fold(name.partition(".")[0]) not in own:
                raise no_column(name, self._seen, table.name)

    def of(self, cells: dict[str, Any]) -> dict[str, Any]:
        if self._names is None:
            return cells
        kept = dict.fromkeys(self._names)
        for name in self._names:
            with contextlib.suppress(KeyError):
                kept[name] = find_cell(cells, name)
                self._unmet = self._unmet and [other for other in self._unmet if other != name]
        if self._unmet:
            self._seen = [path for path, _ in leaves(cells)]
        return kept

    def require_all_met(self) -> None:
        """JSON's rows may differ in their keys, so a misspelt name shows only at their end."""
        if self._unmet and self._seen:
            raise no_column(self._unmet[0], self._seen, self._source)
