"""Columns that weight rows, tie them together or divide the report, and are not features for that."""

from itertools import pairwise

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.tables.categories import Categories, categories_of_numbers, categories_of_texts
from glasstree.tables.cells import Numbers, Texts, recode
from glasstree.tables.columns import TableColumn
from glasstree.tables.dataset import Subgroups
from glasstree.tables.doubts import MOST_LEVELS
from glasstree.tables.excluded_columns import EMPTY, why_excluded
from glasstree.tables.infer import interpret, quantities_of, with_bounds
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.quantities import Quantities
from glasstree.tables.values import spelling
from glasstree.tree.arrays import MISSING, Floats, Integers
from glasstree.tree.schema import fold

# Scores multiply weights together, and by squared outcomes.
_SMALLEST_WEIGHT = 1e-30
_QUARTILES = (0.25, 0.5, 0.75)


def read_weights(column: TableColumn) -> Floats:
    weights = quantities_of(column).values
    column.require(weights > 0, "a weight must be above zero")
    column.require(weights >= _SMALLEST_WEIGHT, "this weight is too small to compute with")
    column.require(weights <= 1 / _SMALLEST_WEIGHT, "this weight is too large to compute with")
    return weights


def numbered(column: TableColumn) -> Integers:
    """A number for each different value, as they first appear, and MISSING for a gap."""
    cells = column.cells
    if isinstance(cells, Numbers):
        return pd.factorize(cells.values)[0]
    merged, _ = pd.factorize(np.array(list(map(fold, cells.strings)), object))
    codes = recode(cells.codes, np.where(column.gap_spellings, MISSING, merged))
    return pd.factorize(np.where(codes == MISSING, np.nan, codes))[0]


def read_groups(column: TableColumn) -> Integers:
    groups = numbered(column)
    if groups.min() == MISSING:
        raise column.refusal(int(groups.argmin()), "the group is missing. Fill it in, or drop the row.")
    return groups


def check_subgroups(column: TableColumn) -> None:
    """A report prints the levels, so they must not be names."""
    why = why_excluded(column)
    if why and (why == EMPTY or not column.is_categorical):
        raise InputError(f'Option `subgroups`: "{column.name}" cannot divide a report, as {why}.', column=column.name)


def read_subgroups(column: TableColumn) -> Subgroups:
    """In the column's declared order. A later table may have levels that it lacks, and they come last."""
    found = _levels(column)
    places = {fold(spelling(level)): place for place, level in enumerate(column.scale)}
    order = np.argsort([places.get(fold(spelling(level)), len(places)) for level in found.levels], kind="stable")
    codes = recode(found.codes, np.argsort(order)) if places else found.codes
    levels = tuple(found.levels[code] for code in order)
    lookup = LevelLookup(levels, found.keeps_case)
    labels = {lookup.code(value): words for value, words in column.value_labels}
    return Subgroups(column.name, levels, codes, tuple(map(labels.get, range(len(levels)))))


def _levels(column: TableColumn) -> Categories:
    cells = column.cells
    if isinstance(cells, Texts) and np.count_nonzero(cells.numerals) <= MOST_LEVELS:
        return categories_of_texts(column, cells)
    reading = interpret(with_bounds(column))
    if isinstance(reading, Quantities):
        categories = categories_of_numbers(reading)
        reading = categories if len(categories.levels) <= MOST_LEVELS else _quartiles(reading)
    return reading


def _quartiles(quantities: Quantities) -> Categories:
    values = quantities.values
    quartiles = np.nanquantile(values, _QUARTILES, method="lower").tolist()
    shortened = quartiles if quantities.decimals is not None else [float(f"{edge:.3g}") for edge in quartiles]
    edges = sorted({edge for edge in shortened if quantities.lowest <= edge < quantities.highest})
    edges = edges or [float(values[values < quantities.highest].max())]
    ends = list(map(spelling, edges))
    bands = (f"at most {ends[0]}", *(f"over {low}, at most {high}" for low, high in pairwise(ends)), f"over {ends[-1]}")
    codes = np.where(np.isnan(values), MISSING, np.searchsorted(edges, values)).astype(np.int8)
    return Categories(bands, codes, quantities.has_gaps)
