"""What many training rows have in common, measured while the table is at hand. Outsiders are told no more."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np
import pandas as pd

from glasstree.outcomes.sample import are_patients
from glasstree.tables.dataset import Dataset
from glasstree.tree import OneOf, Tree
from glasstree.tree.arrays import MISSING, Column, Flags, Floats, Integers
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, CategoricalFeature, Level, Usual, fold
from glasstree.tree.source import TreeSource
from glasstree.tree.threads import in_threads
from glasstree.wording import level_text

# A sample settles most of a long column, so that it is neither copied nor sorted. A larger one costs more to sort and
# leaves fewer rows beyond its ends, and the two balance near this many times the square root of the rows.
_SAMPLE_FACTOR = 4
_SHORT_COLUMN = 2048
# However rare, these say nothing that the name of their column does not.
_PLAIN_ANSWERS = ("yes", "no", "true", "false", "1", "0")


def usual_values(dataset: Dataset, rows: Integers) -> dict[str, Usual]:
    sample = rows if len(dataset) <= _SHORT_COLUMN else rows[:: math.isqrt(len(rows)) // _SAMPLE_FACTOR + 1]
    is_training = np.zeros(len(dataset), bool)
    is_training[rows] = True
    patients = dataset.groups if dataset.groups is not None and are_patients(dataset.groups) else None

    def of_feature(at: int) -> tuple[str, Usual]:
        feature, column = dataset.schema.features[at], dataset.columns[at]
        if isinstance(feature, CategoricalFeature):
            return feature.name, _common(feature, column, (sample, rows), patients)
        if patients is None:
            return feature.name, _usual_range(column, is_training, sample)
        return feature.name, _range_of_patients(column[rows], patients[rows])

    return dict(in_threads(of_feature, range(len(dataset.columns)), len(dataset) * len(dataset.columns)))


def usual_in_source(tree: Tree, source: TreeSource) -> dict[str, Usual]:
    """Another tool lists all its table's categories. One is common if rules that take it alone claim enough rows."""
    rows: defaultdict[tuple[str, Level], float] = defaultdict(float)
    for claim, (number, *others) in source.rules_by_claim().items():
        for way in () if others else tree.rules[number - 1].conditions:
            if isinstance(way, OneOf) and len(way.categories) == 1 and not (way.missing or way.other):
                rows[way.feature, way.categories[0]] += claim.rows or 0

    def is_common(name: str, level: Level) -> bool:
        return rows[name, level] >= FEWEST_ROWS_SHOWN or fold(level_text(level)) in _PLAIN_ANSWERS

    return {
        each.name: Usual(categories=tuple(level for level in each.levels if is_common(each.name, level)))
        for each in tree.schema.features
    }


def usual_with_table(tree: Tree, dataset: Dataset) -> dict[str, Usual]:
    """For a tree from elsewhere: the categories that are common in this table join those already known to be."""
    usual, rows = dict(tree.usual or {}), np.arange(len(dataset))
    for feature in tree.used_features:
        if isinstance(feature, CategoricalFeature):
            codes = np.maximum(dataset.columns[tree.schema.positions[feature.name]], MISSING)
            common = {*usual[feature.name].categories, *_common(feature, codes, [rows], None).categories}
            usual[feature.name] = Usual(categories=tuple(level for level in feature.categories if level in common))
    return usual


def _common(feature: CategoricalFeature, codes: Column, tries: Sequence[Integers], patients: Integers | None) -> Usual:
    """`tries` are ever larger sets of rows. A patient's rows of one category count once."""
    width = len(feature.categories) + 1
    for among in tries:
        found = codes[among].astype(np.intp) - MISSING
        if patients is not None:
            found = pd.unique(patients[among].astype(np.intp) * width + found) % width
        counts = np.bincount(found, minlength=width)[1:]
        if counts.min() >= FEWEST_ROWS_SHOWN:
            break
    return Usual(categories=tuple(feature.categories[code] for code in np.flatnonzero(counts >= FEWEST_ROWS_SHOWN)))


def _usual_range(values: Floats, is_training: Flags, sample: Integers) -> Usual:
    ordered = _recorded_in_order(values.take(sample))
    if len(ordered) < 2 * FEWEST_ROWS_SHOWN:
        ordered = _recorded_in_order(values[is_training])
    elif len(values) > _SHORT_COLUMN:
        low, high = ordered[FEWEST_ROWS_SHOWN - 1], ordered[-FEWEST_ROWS_SHOWN]
        is_beyond = values < low
        is_beyond |= values > high
        is_beyond &= is_training
        ordered = np.sort(np.concatenate([values.compress(is_beyond), [low, high] * FEWEST_ROWS_SHOWN]))
    return _between(ordered, ordered)


def _range_of_patients(values: Floats, patients: Integers) -> Usual:
    ends = pd.Series(values).groupby(patients, sort=False).agg(["min", "max"]).dropna()
    return _between(np.sort(ends["min"]), np.sort(ends["max"]))


def _between(lows: Floats, highs: Floats) -> Usual:
    """From the fifth of `lows` to the fifth last of `highs`, which both ascend."""
    if len(lows) < 2 * FEWEST_ROWS_SHOWN:
        return Usual()
    low, high = float(lows[FEWEST_ROWS_SHOWN - 1]), float(highs[-FEWEST_ROWS_SHOWN])
    low, high = _rounded(low, high - low, ROUND_CEILING), _rounded(high, high - low, ROUND_FLOOR)
    return Usual(range=(low, high) if low <= high else None)


def _recorded_in_order(values: Floats) -> Floats:
    """Sorts in place, so give it a copy."""
    values.sort()
    return values[: values.searchsorted(np.nan)]


def _rounded(end: float, width: float, way: str) -> float:
    """To two significant digits, or to more where the range is narrow beside its ends, as years are."""
    exact = Decimal(repr(end))
    leading = min(exact.adjusted(), Decimal(repr(width)).adjusted()) if 0 < width < math.inf else exact.adjusted()
    return float(exact.quantize(Decimal(1).scaleb(leading - 1), way)) + 0.0
