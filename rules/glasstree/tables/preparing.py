"""Turn a training table into a schema and arrays."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from glasstree.errors import InputError, LimitError
from glasstree.limits import UNLIMITED, Limits
from glasstree.options import Options
from glasstree.tables.categories import Categories, in_order
from glasstree.tables.choices import with_exact_columns, with_words
from glasstree.tables.columns import TableColumn, names_of
from glasstree.tables.dataset import Dataset, LeftOut, TableSummary
from glasstree.tables.doubts import category_notices, merge_notices, reading_notices, table_notices
from glasstree.tables.excluded_columns import EMPTY, IDENTIFIERS, why_excluded
from glasstree.tables.infer import columns_of, interpret, marks_for_thousands, settled, with_bounds
from glasstree.tables.names import Names
from glasstree.tables.origin import Origin
from glasstree.tables.quantities import Quantities
from glasstree.tables.roles import check_subgroups, numbered, read_groups, read_subgroups, read_weights
from glasstree.tables.targets import labelled_rows, read_outcomes
from glasstree.tables.values import with_markers
from glasstree.tree.schema import CategoricalFeature, CellReading, Feature, NumericFeature, Schema
from glasstree.tree.threads import in_threads

_MOST_REASONS = 5
_MOST_REFUSALS = 20

_Result = TypeVar("_Result")


class FeatureColumn(NamedTuple):
    column: TableColumn
    values: Quantities | Categories


def prepare(frame: pd.DataFrame, options: Options, limits: Limits = UNLIMITED) -> Dataset:
    names = names_of(frame)
    limits.check(rows=len(frame), columns=len(names))
    options, origin = with_exact_columns(options, Names(names)), Origin.of(frame)
    given = columns_of(frame, options)
    columns = labelled_columns(given, options, origin)
    for name in options.subgroups:
        check_subgroups(columns[name])

    target, companion = columns[options.target], columns[options.companion] if options.companion else None
    others = [column for column in columns.values() if column is not target]
    outcomes = _or_refusal(read_outcomes, target, options, limits, companion)
    results = in_threads(lambda each: _or_refusal(read_feature, each, options, origin), others, frame.size)
    refusals = [result for result in (outcomes, *results) if isinstance(result, InputError)]
    if refusals or isinstance(outcomes, InputError):
        raise _all_at_once(refusals)
    left_out = tuple(result for result in results if isinstance(result, LeftOut))
    used = sorted((each for each in results if isinstance(each, FeatureColumn)), key=lambda it: it.column.name.lower())
    if not used:
        raise _nothing_to_learn_from(left_out)

    shared = with_markers(CellReading(), options.markers_for(None))
    described = replace(outcomes.target, imitates=options.imitates, **_described(target, options, shared))
    if described.companion and companion is not None:
        described = replace(described, companion=replace(described.companion, **_described(companion, options, shared)))
    schema = Schema(
        features=tuple(_feature(values, _described(column, options, shared)) for column, values in used),
        target=described,
        missing_numbers=shared.gap_numbers,
        missing_words=shared.gap_words,
        other_columns=tuple(column.name for column in left_out),
    )
    categories = {column.name: values for column, values in used if isinstance(values, Categories)}
    merged = outcomes.merged + tuple(merge for values in categories.values() for merge in values.merged)
    summary = TableSummary(len(frame), len(names), len(frame) - len(target), left_out, merged)
    return Dataset(
        schema=with_words(schema, options.value_labels, options.actions, origin.declared),
        columns=tuple(values.codes if isinstance(values, Categories) else values.values for _, values in used),
        outcomes=outcomes.values,
        summary=summary,
        weights=read_weights(columns[options.weight]) if options.weight else None,
        groups=read_groups(columns[options.group]) if options.group else None,
        record_numbers={
            out.name: numbered(columns[out.name])
            for out in left_out
            if out.why in IDENTIFIERS or why_excluded(columns[out.name]) in IDENTIFIERS
        },
        subgroups=tuple(read_subgroups(columns[name]) for name in options.subgroups),
        notices=(
            *outcomes.notices,
            *table_notices(frame, summary, described),
            *reading_notices(schema.features),
            *merge_notices(merged),
            *category_notices(categories, options),
        ),
    )


def labelled_columns(columns: Sequence[TableColumn], options: Options, origin: Origin) -> dict[str, TableColumn]:
    """The columns, settled as if the table had only the rows with an outcome."""
    marks, named = marks_for_thousands(columns, origin), {column.name: column for column in columns}
    target, companion = named[options.target], settled(named[options.companion], marks) if options.companion else None
    kept = labelled_rows(settled(target, marks, is_target=True), options.implied_task, companion)
    rows = target.rows if kept is None else replace(target.rows, index=target.rows.index[kept])

    def read(column: TableColumn) -> TableColumn:
        return settled(column if kept is None else column.take(kept, rows), marks, is_target=column is target)

    return {column.name: column for column in in_threads(read, columns, len(target) * len(columns))}


def read_feature(column: TableColumn, options: Options, origin: Origin) -> FeatureColumn | LeftOut:
    name = column.name
    why = _why_not_chosen(name, options)
    if not why and options.features is None and name not in options.categorical and name not in options.ordered:
        why = "another column has the same name" if name in origin.twins else why_excluded(column)
    if why:
        return LeftOut(name, why)
    column = with_bounds(column)
    values = interpret(column)
    is_empty = values.lowest != values.lowest if isinstance(values, Quantities) else not values.levels
    if is_empty:
        return LeftOut(name, EMPTY)
    if column.scale and isinstance(values, Categories):
        values = in_order(column, values)
    return FeatureColumn(column, values)


def _why_not_chosen(name: str, options: Options) -> str | None:
    if name in (options.features or ()):
        return None
    if name == options.companion:
        return "it says how follow-up ended" if options.event else "it holds the rows' time at risk"
    if name == options.weight:
        return "it holds the rows' weights"
    if name == options.group:
        return "it says which rows belong together"
    if name in options.ignore:
        return "it is listed under `ignore`"
    return None if options.features is None else "it is not listed under `features`"


def _or_refusal(read: Callable[..., _Result], *arguments: Any) -> _Result | InputError:
    try:
        return read(*arguments)
    except LimitError:
        raise
    except InputError as refusal:
        return refusal


def _all_at_once(refusals: Sequence[InputError]) -> InputError:
    """A line for each column. Programs get the first one's place."""
    first, more = refusals[0], len(refusals) - _MOST_REFUSALS
    lines = [*map(str, refusals[:_MOST_REFUSALS]), *[f"So it is with {more:,} more of the columns."] * (more > 0)]
    return InputError("\n".join(lines), column=first.column, row=first.row)


def _nothing_to_learn_from(left_out: Sequence[LeftOut]) -> InputError:
    if not left_out:
        return InputError("The table has only the target. Add the columns to predict it from.")
    reasons = " ".join(f'"{column.name}" is left out because {column.why}.' for column in left_out[:_MOST_REASONS])
    return InputError(f"No column is left to predict from. {reasons} To use a column anyway, list it under `features`.")


def _described(column: TableColumn, options: Options, shared: CellReading) -> dict[str, Any]:
    """What every variable has. The schema holds the markers that all columns share."""
    name, reading = column.name, column.reading
    if shared.gap_words:
        numbers = tuple(marker for marker in reading.gap_numbers if marker not in shared.gap_numbers)
        words = tuple(marker for marker in reading.gap_words if marker not in shared.gap_words)
        reading = replace(reading, gap_numbers=numbers, gap_words=words)
    return {"name": name, "label": options.labels.get(name), "unit": options.units.get(name), "reading": reading}


def _feature(values: Quantities | Categories, described: dict[str, Any]) -> Feature:
    if isinstance(values, Categories):
        return CategoricalFeature(
            **described,
            has_gaps=values.has_gaps,
            categories=values.levels,
            keeps_case=values.keeps_case,
            is_ordered=values.is_ordered,
        )
    return NumericFeature(
        **described,
        has_gaps=values.has_gaps,
        lowest=values.lowest,
        highest=values.highest,
        spread=values.spread,
        decimals=values.decimals,
    )
