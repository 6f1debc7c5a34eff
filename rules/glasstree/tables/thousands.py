"""When later text such as 3.032 may be three thousand, in a column that never showed how it groups thousands."""

from typing import NamedTuple

import numpy as np

from glasstree.tables.values import UNGROUPED
from glasstree.tree.arrays import Flags, Floats
from glasstree.tree.schema import Notation, NumericFeature

_GROUP = 3  # digits


class Fractions(NamedTuple):
    """The texts of that shape which are taken for fractions. It goes by digits, so that it tells no patient's value."""

    digits: int  # at least so many before the point
    decimals: int  # and at most so many after it, before zeros

    def exclude(self, values: Floats) -> Flags:
        small = np.where(np.abs(values) < 10**_GROUP, np.abs(values), np.nan)
        return np.asarray((small < 10 ** (self.digits - 1)) | (np.abs(small.round(self.decimals) - small) > 0))

    @property
    def shapes(self) -> list[str]:
        """As for SQL's LIKE, without a sign."""
        tail = ("_" * self.decimals).ljust(_GROUP, "0")
        return [f"{'_' * digits}.{tail}" for digits in range(self.digits, _GROUP + 1)]


NO_FRACTIONS = Fractions(_GROUP + 1, 0)


def sure_fractions(feature: NumericFeature, notation: Notation) -> Fractions | None:
    """Those that look like the training values. None where no such text is in doubt."""
    if max(-feature.lowest, feature.highest) < 10**_GROUP or notation not in UNGROUPED.values():
        return None
    lowest, highest = feature.range
    digits = len(str(int(min(max(lowest, -highest, 0), 10**_GROUP))))
    decimals = _GROUP if feature.decimals is None else min(feature.decimals, _GROUP)
    return Fractions(digits, decimals) if digits > 1 or decimals < _GROUP else None
