"""Any number of outcomes in bounded room, as counts that add and subtract exactly.

Close numbers share a bin, which keeps how many they are, their sum and their sum of squares, all as integers. Read
back, a bin is two values with that mean and spread.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from glasstree.outcomes.sample import Sample
from glasstree.tree.arrays import Column, Flags, Floats, Integers

# A number's place in its bin is one of so many. The squares of 8 million still fit in 64 bits.
_PLACES = 2**20


def doubling_bins(values: Floats, parts: int) -> tuple[Floats, Floats]:
    """Each value's bin, by its end nearer zero and its signed width. `parts` of them lie between two powers of 2."""
    fractions, exponents = np.frexp(values)
    steps = np.trunc(fractions * 2 * parts)
    return np.ldexp(steps / (2 * parts), exponents), np.ldexp(np.sign(steps) / (2 * parts), exponents)


@dataclass(frozen=True, eq=False)
class Pool:
    """A bin's key is a label, such as a rule, then its start in each cell of an outcome, then its widths there."""

    keys: Floats  # (bins, 1 + 2 * cells), in order
    sums: Integers  # (bins, 3): of 1, of the places, and of their squares

    @classmethod
    def of(
        cls, labels: Integers, outcomes: Column, bins: tuple[Column, Column], is_apart: Flags, counts: Integers
    ) -> Self:
        """A bin for each row, until `total` merges them. `bins` are as `OutcomeKind.bins` gives them.

        A row that `is_apart` keeps its very value. A count of -1 takes a row away.
        """
        values, starts, widths = (np.asarray(each, np.float64).reshape(len(labels), -1) for each in (outcomes, *bins))
        shares = np.divide(values - starts, widths, out=np.zeros_like(values), where=widths != 0).sum(axis=1)
        is_pooled = (shares > 0) & ~is_apart
        places = np.rint(shares * _PLACES).clip(1, _PLACES - 1).astype(np.int64) * is_pooled
        cells = np.where(is_pooled[:, None], np.hstack([starts, widths]), np.hstack([values, np.zeros_like(values)]))
        return cls(np.column_stack([labels, cells + 0.0]), counts[:, None] * places[:, None] ** np.arange(3))

    @classmethod
    def total(cls, pools: Sequence[Self]) -> Self:
        keys, sums = np.concatenate([each.keys for each in pools]), np.concatenate([each.sums for each in pools])
        order = np.lexsort(keys.T[::-1])
        keys = keys[order]
        firsts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
        merged = cls(keys[firsts], np.add.reduceat(sums[order], firsts))
        return merged.only(np.flatnonzero(merged.sums.any(axis=1)))

    @classmethod
    def from_bytes(cls, content: bytes | memoryview, bins: int) -> Self:
        numbers = np.frombuffer(content, "<i8").reshape(bins, -1)
        return cls(numbers[:, 3:].view("<f8"), numbers[:, :3])

    def to_bytes(self) -> bytes:
        return np.hstack([self.sums.astype("<i8"), self.keys.astype("<f8").view("<i8")]).tobytes()

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, bins: Integers | Flags | list[int]) -> Self:
        return type(self)(self.keys[bins], self.sums[bins])

    @property
    def labels(self) -> Integers:
        return self.keys[:, 0].astype(np.intp)

    @property
    def counts(self) -> Integers:
        return self.sums[:, 0]

    def sample(self, node_of_label: Integers, *, are_classes: bool) -> Sample:
        count, total, squares = self.sums.T.astype(np.float64)
        mean = total / count
        # With this share of the rows at the upper value, both values nearly always fit in the bin.
        uppers = np.rint(count * mean / _PLACES).clip(1, np.maximum(count - 1, 1))
        lowers = count - uppers
        reach = np.sqrt(np.maximum(squares / count - mean * mean, 0.0) * lowers * uppers)
        reach = np.minimum(reach, np.minimum(np.maximum(mean - 1, 0.0) * lowers, (_PLACES - 1 - mean) * uppers))
        is_spread = reach > uppers / 2
        bins = np.append(np.arange(len(self)), np.flatnonzero(is_spread))
        places = np.append(mean + is_spread * reach / uppers, mean[is_spread] - reach[is_spread] / lowers[is_spread])
        starts, widths = np.hsplit(self.keys[bins, 1:], 2)
        outcomes = starts + widths * (places / _PLACES)[:, None]
        is_one_number = (widths != 0) & ~is_spread[bins, None]
        outcomes[is_one_number] = _as_typed(outcomes[is_one_number], widths[is_one_number])
        outcomes = outcomes if outcomes.shape[1] > 1 else outcomes[:, 0].astype(np.intp if are_classes else np.float64)
        repeats = np.append(np.where(is_spread, uppers, count), lowers[is_spread]).astype(np.int64)
        return Sample(node_of_label[self.labels[bins]], outcomes, repeats=repeats)


def _as_typed(values: Floats, widths: Floats) -> Floats:
    """Without the digits that a place does not settle, so that 2.3 comes back as 2.3 from any bin."""
    scales = 10.0 ** np.floor(np.log10(_PLACES / 4) - np.log10(np.abs(widths))).clip(0, 22)
    return np.asarray(np.where(scales < 1e22, np.rint(values * scales) / scales, values))
