"""Give numbers monotone codes, once for all trees. Codes only speed the search up; they never change its result."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glasstree.engine.runs import Runs
from glasstree.engine.tuning import DEFAULT_TUNING, Tuning
from glasstree.tree.arrays import Column, Flags, Floats, Integers, as_numbers
from glasstree.tree.schema import Feature
from glasstree.tree.threads import in_threads

BINS = 256
# Codes can lose this many low bits, for fewer and wider bins, and bin 0 still holds the gaps alone.
MOST_SHIFT = 4
_FIRST_BIN = 1 << MOST_SHIFT

# Bins are narrower in the tails, where a few rows change a gain most.
_EVEN = np.linspace(0, 1, BINS - _FIRST_BIN + 1)[1:-1]
_QUANTILES = _EVEN - 0.1 * np.sin(2 * np.pi * _EVEN)

_ENDLESS = np.array([[-np.inf], [np.inf]])

# A step is the top half of a float32. This lists all of them but the NaNs, from lowest to highest.
_INFINITY, _SIGN = 0x7F80, 0x8000
_STEPS_IN_ORDER = np.concatenate([np.arange(_SIGN + _INFINITY, _SIGN - 1, -1), np.arange(_INFINITY + 1)])
_RANK_OF_STEP = np.zeros(1 << 16, np.intp)
_RANK_OF_STEP[_STEPS_IN_ORDER] = np.arange(len(_STEPS_IN_ORDER))


class Bins(NamedTuple):
    codes: Integers  # (rows, features): each number's bin, and then each category's code
    by_feature: NDArray[np.uint8]  # (numeric features, rows): each value's bin
    lowest: Floats  # (numeric features, bins): the range of a bin's values; NaN if unused, and endless if not known
    highest: Floats


class Binned:
    """The features of a table, laid out for growing. Ordered categories are searched as numbers: their places."""

    def __init__(self, features: Sequence[Feature], columns: Sequence[Column], tuning: Tuning = DEFAULT_TUNING) -> None:
        self.tuning = tuning
        self.features = features
        self.columns = columns
        self.rows = len(columns[0]) if columns else 0
        counts = [-1 if feature.is_ordered else len(feature.levels) for feature in features]
        self.categories = np.array(counts, np.intp)
        is_categorical = self.categories >= 0
        self.numeric = np.flatnonzero(~is_categorical)
        self.categorical = np.flatnonzero(is_categorical)
        # A run for each categorical feature: a cell for gaps, then one for each category.
        self.category_cells = Runs(self.categories[self.categorical] + 1)
        self.has_gaps = any(feature.has_gaps for feature in features if feature.is_ordered)
        self._searched = [
            as_numbers(column) if feature.is_ordered else column
            for feature, column in zip(features, columns, strict=True)
        ]
        self._numeric_columns = [self._searched[position] for position in self.numeric.tolist()]
        self._lone_values: dict[int, Floats | None] = {}
        # One gather then serves all features, which matters where calls cost more than elements.
        is_small = self.rows * len(columns) <= tuning.most_cells_stacked
        self._stacked = np.array(self._searched, np.float64) if is_small else None

    @cached_property
    def bins(self) -> Bins:
        return _bin(self._numeric_columns, self.category_codes, self.tuning)

    @cached_property
    def category_codes(self) -> Integers:
        """(categorical features, rows): 0 for a gap, and the categories from 1."""
        codes = np.empty((len(self.categorical), self.rows), np.min_scalar_type(self.categories.max(initial=0)))
        for position, out in zip(self.categorical.tolist(), codes, strict=True):
            out[:] = self.columns[position]
        codes += 1  # a gap's -1 wraps round
        return codes

    @cached_property
    def is_flag(self) -> Flags:
        return np.array([not each.is_ordered and each.levels == (0, 1) for each in self.features])

    def cells(self, shift: int) -> int:
        """The length of a node's histogram: each numeric feature's bins, and then the categories' cells."""
        return len(self.numeric) * (BINS >> shift) + self.category_cells.total

    def first_cells(self, shift: int) -> Integers:
        """Where each feature starts in that histogram, in the order of `codes`."""
        bins = np.arange(len(self.numeric) + 1) * (BINS >> shift)
        return np.concatenate([bins[:-1], self.category_cells.starts + bins[-1]])

    def codes(self, rows: Integers, shift: int) -> Integers:
        """(rows, features), with `shift` low bits dropped from the bins."""
        codes = self.bins.codes.take(rows, axis=0)
        if shift:
            is_bin = np.arange(codes.shape[1]) < len(self.numeric)
            codes >>= np.tile((is_bin * shift).astype(codes.dtype), (len(rows), 1))  # quicker than a broadcast
        return codes

    def lone_values(self, width: int) -> Floats | None:
        """(numeric features, `width` bins): the one value that all of a bin's rows have, or NaN. None if all are."""
        if width not in self._lone_values:
            lowest, highest = (ends.reshape(len(ends), width, -1) for ends in (self.bins.lowest, self.bins.highest))
            value = np.fmin.reduce(lowest, axis=2)
            is_lone = value == np.fmax.reduce(highest, axis=2)
            self._lone_values[width] = np.where(is_lone, value, np.nan) if is_lone.any() else None
        return self._lone_values[width]

    def numbers(self, rows: Integers) -> tuple[Floats, NDArray[Any]]:
        """(numeric features, rows), with infinity for a gap; and keys that sort the same way, if possible faster."""
        if self.rows <= self.tuning.most_rows_ranked:
            numbers, ranks = self._ranked
            return numbers.take(rows, axis=1), ranks.take(rows, axis=1)
        values = self._gaps_last(np.array([column.take(rows) for column in self._numeric_columns]))
        return values, values

    @cached_property
    def _ranked(self) -> tuple[Floats, NDArray[np.uint16]]:
        numbers = self._gaps_last(np.array(self._numeric_columns))
        ranks = np.empty(numbers.shape, np.uint16)
        np.put_along_axis(ranks, numbers.argsort(axis=1), np.arange(self.rows, dtype=np.uint16), axis=1)
        return numbers, ranks

    def _gaps_last(self, values: Floats) -> Floats:
        # Infinity sorts last, as NaN does, but several times faster.
        return np.fmin(values, np.inf, out=values) if self.has_gaps else values

    def values(self, features: Integers, runs: Runs, rows: Integers) -> Floats:
        """Each run's values of its own feature. Runs come in the order of their features."""
        columns = self._searched if self._stacked is None else self._stacked
        return runs.pick(columns, features, rows).astype(np.float64, copy=False)


class _Scale(NamedTuple):
    """Maps a number to its bin, by way of a step that is fine near the centre and coarse in the tails."""

    centre: float
    bin_of_step: NDArray[np.uint8]
    has_repeats: bool


def _steps(values: Floats, centre: float) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        offsets = np.subtract(values, centre, out=np.empty(len(values), np.float32), casting="same_kind")
    return offsets.view(np.uint32) >> 16


def _fit_scale(column: Floats, sampled_rows: int) -> _Scale:
    # An odd stride is less likely to fall in with a pattern in the rows.
    sample = np.sort(column[:: len(column) // sampled_rows | 1])
    sample = sample[: sample.searchsorted(np.nan)] + 0.0  # never minus zero
    if not len(sample):
        sample = np.zeros(1)
    tries = {centre: _RANK_OF_STEP.take(_steps(sample, centre)) for centre in (0.0, float(sample[len(sample) // 2]))}
    centre = max(tries, key=lambda centre: np.count_nonzero(np.diff(tries[centre])))
    firsts = tries[centre].take((_QUANTILES * len(sample)).astype(np.intp))
    # A step that fills a bin gets it to itself.
    firsts[1:] += firsts[1:] == firsts[:-1]
    in_order = np.arange(_FIRST_BIN, BINS, dtype=np.uint8).repeat(np.diff(firsts, prepend=0, append=2 * _INFINITY + 2))
    bin_of_step = np.zeros(1 << 16, np.uint8)
    bin_of_step[: _INFINITY + 1] = in_order[_INFINITY + 1 :]
    bin_of_step[_SIGN : _SIGN + _INFINITY + 1] = in_order[_INFINITY::-1]
    bin_of_step[_SIGN] = bin_of_step[0]  # the two zeros are equal
    return _Scale(centre, bin_of_step, has_repeats=bool((sample[16:] == sample[:-16]).any()))


def _bin(columns: list[Floats], category_codes: Integers, tuning: Tuning) -> Bins:
    lanes, rows = len(columns), category_codes.shape[1]
    by_feature = np.empty((lanes, rows), np.uint8)
    ranges = in_threads(
        lambda lane: _bin_column(columns[lane], by_feature[lane], tuning), range(lanes), by_feature.size
    )
    lowest, highest = np.array(ranges).reshape(lanes, 2, BINS).transpose(1, 0, 2)

    codes = np.empty((rows, lanes + len(category_codes)), category_codes.dtype)
    step = tuning.rows_binned_at_once * 8 // codes.shape[1] + 1

    def turn(start: int) -> None:
        chunk = slice(start, start + step)
        codes[chunk, :lanes], codes[chunk, lanes:] = by_feature[:, chunk].T, category_codes[:, chunk].T

    in_threads(turn, range(0, rows, step), codes.size)
    return Bins(codes, by_feature, lowest, highest)


def _bin_column(column: Floats, bins: NDArray[np.uint8], tuning: Tuning) -> Floats:
    """Fill in `bins`, and return the lowest and highest value of each."""
    scale = _fit_scale(column, tuning.sampled_rows)
    ranges = []
    for start in range(0, len(column), tuning.rows_binned_at_once):
        chunk = slice(start, start + tuning.rows_binned_at_once)
        bins[chunk] = scale.bin_of_step.take(_steps(column[chunk], scale.centre))
        if scale.has_repeats:
            ranges.append(_ranges(bins[chunk].astype(np.intp), column[chunk]))
    lowest, highest = np.array(ranges or [_ENDLESS.repeat(BINS, axis=1)]).transpose(1, 0, 2)
    return np.array([np.fmin.reduce(lowest), np.fmax.reduce(highest)])


def _ranges(bins: Integers, values: Floats) -> Floats:
    """Each bin's one value as both its ends; no ends where it has several, and NaN where it has none."""
    any_value = np.full(BINS, np.nan)
    any_value[bins] = values
    ranges = np.array([any_value, any_value])
    is_mixed = np.zeros(BINS, bool)
    is_mixed[bins.compress(any_value.take(bins) != values)] = True
    ranges[:, is_mixed] = _ENDLESS
    return ranges
