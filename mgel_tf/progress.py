"""Progress bars, on standard error, for work that lasts."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(
    description: str, items: Iterable[Any] | None = None, *, total: int | None = None, unit: str
) -> tqdm:
    """A bar that appears after two seconds. In a log file it is redrawn only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 15
    quiet = logging.getLogger("mgel_tf").level > logging.INFO
    return tqdm(
        items,
        description,
        total,
        leave=False,
        unit=f" {unit}",
        delay=2,
        mininterval=interval,
        disable=quiet,
    )
