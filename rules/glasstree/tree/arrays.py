"""The array types in use, and the memory behind them."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

# A feature's values: float64 with NaN for a gap, or signed integers that index its categories.
Column: TypeAlias = NDArray[Any]
MISSING = -1
UNSEEN = -2


def as_numbers(column: Column) -> Floats:
    """An ordered feature's values, with NaN for a gap: its numbers, or each category's place in the order."""
    return column if column.dtype.kind == "f" else np.where(column == MISSING, np.nan, column)


@cache
def keep_freed_memory() -> None:
    """Spare the page faults of many short-lived arrays, which can triple their cost.

    glibc hands freed blocks back to the system until it has seen a larger one freed, up to 32 MB (see mallopt(3)).
    """
    np.empty(31 << 20, np.uint8)
