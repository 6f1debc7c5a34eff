"""Read the column to predict, and tell the task from it."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glasstree.errors import InputError, LimitError, Notice
from glasstree.limits import Limits
from glasstree.options import Options
from glasstree.tables import time_at_risk
from glasstree.tables.categories import Categories, categories_of_numbers
from glasstree.tables.cells import Numbers
from glasstree.tables.columns import TableColumn
from glasstree.tables.dataset import Merged
from glasstree.tables.doubts import MOST_LEVELS, check_classes, check_placeholders
from glasstree.tables.excluded_columns import words_in
from glasstree.tables.infer import interpret, quantities_of
from glasstree.tables.quantities import Quantities
from glasstree.tree.arrays import Column, Floats, Integers
from glasstree.tree.schema import Companion, Target, Task

_ROWS_TO_A_CLASS = 3
_OPENING_ROWS = 64
_COUNTED = (
    "(?:visit|admission|episode|event|attack|seizure|fall|exacerbation|hospitali[sz]ation|consultation|prescription"
    "|claim|case|death|infection|relapse)"
)
_NAMES_A_COUNT = re.compile(rf"\b(?:n|no|nr|num|number)(?: [a-z]|{_COUNTED})|\bcounts?\b|{_COUNTED}s\b")
_NAMES_A_SCALE = re.compile(r"stage|grade|class|score|scale|rank|rating|level|type|code|group|categ|digit|label|\bmrs")
# Cell counts and their like are measurements, and run higher than this.
_LARGEST_USUAL_COUNT = 20
# Unless its name says so, a count shows itself by a thin tail that is longer than a scale's.
_SHORTEST_TAIL = 7
_SHARE_IN_THE_TAIL = 0.15


@dataclass(frozen=True, slots=True, eq=False)
class Outcomes:
    target: Target
    values: Column
    merged: tuple[Merged, ...] = ()
    notices: tuple[Notice, ...] = ()


def labelled_rows(column: TableColumn, task: Task | None, companion: TableColumn | None = None) -> Integers | None:
    """The positions of the rows that have an outcome, or None if all have. A task of numbers holds despite words."""
    gaps = (column if task in (None, "classification") else replace(column, among_words=None)).gap_rows()
    if gaps.all():
        cause = f'No row has a value for the target "{column.name}".' if len(column) else "The table has no rows."
        raise InputError(cause, column=column.name)
    if companion is not None:
        gaps = gaps | companion.gap_rows()
        if task == "count":  # no events in no time say nothing of a rate
            gaps |= (column.numbers()[0] == 0) & (companion.numbers()[0] == 0)
        if gaps.all():
            raise InputError(f'No row has a value for both "{column.name}" and "{companion.name}".', column=column.name)
    return np.flatnonzero(~gaps) if gaps.any() else None


def read_outcomes(column: TableColumn, options: Options, limits: Limits, companion: TableColumn | None) -> Outcomes:
    """Neither column has gaps. `companion` is the exposure or the event."""
    task = options.implied_task
    if task is None and column.is_categorical:
        task = "classification"
    if task in (None, "classification") and not isinstance(column.cells, Numbers):
        words = interpret(column)
        assert isinstance(words, Categories)
        outcomes = _classes(column, words, limits)
        check_classes(column, words)
        return outcomes

    quantities = quantities_of(column)
    check_placeholders(column, quantities)
    if task == "survival":
        assert companion is not None
        return _times(column, quantities, companion, options)
    if task == "count":
        return _counts(column, companion)
    has_words = options.actions or column.name in options.value_labels
    if task is None and not (has_words or options.imitates) and _looks_like_a_count(column.name, quantities):
        text = (
            f'The numbers in "{column.name}" were taken as a count. If they stand for classes, set `task` to '
            "classification. If rows were followed for different lengths of time, name that column as `exposure`."
        )
        return replace(_counts(column, None), notices=(Notice("task_guessed", text, column.name),))
    categories = _as_classes(quantities, asked=task is not None) if task != "regression" else None
    notices = () if task else (_guess(column.name, categories),)
    if categories:
        return _classes(column, categories, limits, notices)
    return Outcomes(Target(name=column.name, decimals=quantities.decimals), column.outcome_numbers(), notices=notices)


def _counts(column: TableColumn, exposure: TableColumn | None) -> Outcomes:
    target = Target(name=column.name, decimals=0, is_count=True)
    if exposure is not None:
        check_placeholders(exposure, quantities_of(exposure))
        target = replace(target, companion=Companion(name=exposure.name))
    return Outcomes(target, time_at_risk.paired_outcomes(target, column, exposure))


def _times(column: TableColumn, quantities: Quantities, ending: TableColumn, options: Options) -> Outcomes:
    event = time_at_risk.event_column(ending, options)
    target = Target(name=column.name, decimals=quantities.decimals, companion=event)
    values = time_at_risk.paired_outcomes(target, column, ending)
    target, notices = time_at_risk.with_horizon(target, values, options)
    return Outcomes(target, values, notices=(*notices, *time_at_risk.event_notices(event, options)))


def _looks_like_a_count(name: str, quantities: Quantities) -> bool:
    if quantities.decimals != 0 or quantities.lowest < 0 or not 2 <= quantities.highest <= time_at_risk.LARGEST:
        return False
    words, values = words_in(name), quantities.values
    if _NAMES_A_SCALE.search(words):
        return False
    if _NAMES_A_COUNT.search(words):
        return (
            quantities.lowest <= 1 and float(np.median(values)) <= _LARGEST_USUAL_COUNT and len(pd.unique(values)) > 2
        )
    return quantities.lowest == 0 and _SHORTEST_TAIL <= quantities.highest < MOST_LEVELS and _has_a_thin_tail(values)


def _has_a_thin_tail(values: Floats) -> bool:
    return bool(np.mean(values > values.max() / 2) <= _SHARE_IN_THE_TAIL)


def _as_classes(quantities: Quantities, *, asked: bool) -> Categories | None:
    if not asked and len(pd.unique(quantities.values[:_OPENING_ROWS])) > MOST_LEVELS:
        return None
    categories = categories_of_numbers(quantities)
    levels = len(categories.levels)
    is_scale = quantities.decimals == 0 and levels <= min(MOST_LEVELS, len(quantities.values) / _ROWS_TO_A_CLASS)
    return categories if asked or levels == 2 or is_scale else None


def _guess(name: str, categories: Categories | None) -> Notice:
    if categories:
        count = len(categories.levels)
        text = (
            f'The numbers in "{name}" were taken as {count} {"class" if count == 1 else "classes"}. '
            "To predict a quantity instead, set `task` to regression."
        )
    else:
        text = (
            f'The numbers in "{name}" were taken as a quantity. If they stand for classes, set `task` to '
            "classification, and if they count events, to count."
        )
    return Notice("task_guessed", text, name)


def _classes(column: TableColumn, categories: Categories, limits: Limits, notices: tuple[Notice, ...] = ()) -> Outcomes:
    name, count = column.name, len(categories.levels)
    if count > limits.max_classes:
        raise LimitError(
            f'The target "{name}" has {count:,} classes, and the limit is {limits.max_classes:,}. '
            "Merge rare classes, or set `task` to regression if it is a quantity.",
            column=name,
        )
    if count == 1:
        notices += (Notice("one_class", f'Every row has the same "{name}", so there is nothing to learn.', name),)
    elif count >= MOST_LEVELS and len(column) < _ROWS_TO_A_CLASS * count:
        text = f'"{name}" has {count:,} classes in {len(column):,} rows. Check that it is the column to predict.'
        notices += (Notice("rare_classes", text, name),)
    target = Target(name=name, classes=categories.levels, keeps_case=categories.keeps_case)
    return Outcomes(target, categories.codes, categories.merged, notices)
