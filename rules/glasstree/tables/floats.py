"""Widen a short float to the number that it prints as, which a CSV file holds. Otherwise 1.1 would be over 1.1."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from glasstree.tree.arrays import Floats

_CHUNK_ROWS = 16_384
_FRACTION_BITS = 23
# By a float32's sign and exponent: the most decimals whose steps are wider than the floats' own. So at most one number
# with that many decimals rounds to the float, and with one decimal more, some number does.
_DECIMALS = np.tile(np.ceil((150 - np.arange(256)) * np.log10(2)) - 1, 2)
# Up to 12 decimals, a float32 is scaled exactly. Zero has the lowest exponent.
_SCALES = np.where((_DECIMALS >= 0) & (_DECIMALS < 12), 10.0**_DECIMALS, np.nan)
_SCALES[::256] = 1


def as_printed(values: NDArray[Any]) -> Floats:
    """For each, the shortest decimal that rounds to it. The result is contiguous."""
    if values.dtype == np.float16:
        distinct, places = np.unique(values, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[places]
    if values.dtype != np.float32:
        return np.ascontiguousarray(values, np.float64)
    widened = np.empty(len(values))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(values), _CHUNK_ROWS):
            _widen(np.ascontiguousarray(values[start : start + _CHUNK_ROWS]), widened[start : start + _CHUNK_ROWS])
    return widened


def _widen(singles: NDArray[np.float32], widened: Floats) -> None:
    """Arithmetic is 20 times as quick as text, which is left for very large and very small numbers."""
    scales = _SCALES.take(singles.view(np.uint32) >> _FRACTION_BITS, mode="clip")
    exact, recorded = singles.astype(np.float64), singles == singles

    def rounds_to_another() -> NDArray[np.bool_]:
        np.divide(np.rint(np.multiply(exact, scales, out=widened), out=widened), scales, out=widened)
        return np.asarray((widened.astype(np.float32) != singles) & recorded)

    if (wrong := rounds_to_another()).any():
        scales *= wrong.view(np.uint8) * np.uint8(9) + np.uint8(1)
        if (wrong := rounds_to_another()).any():
            widened[wrong] = pa.array(singles[wrong]).cast(pa.string()).cast(pa.float64())
