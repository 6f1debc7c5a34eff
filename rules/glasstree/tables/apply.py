"""Apply a model's stored readings to later input. A cell's meaning never depends on another cell."""

import math
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.tables.cells import cell_list, cells_of, spelt
from glasstree.tables.columns import TableColumn, names_of
from glasstree.tables.dataset import Dataset, Subgroups, TableSummary
from glasstree.tables.doubts import table_notices
from glasstree.tables.excluded_columns import EMPTY, why_excluded
from glasstree.tables.infer import columns_of, marks_for_thousands, settled
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import Names, advice, listed, nearest, quoted
from glasstree.tables.origin import Origin, RowNames, as_written, is_plain
from glasstree.tables.roles import check_subgroups, numbered, read_subgroups, read_weights
from glasstree.tables.targets import labelled_rows
from glasstree.tables.thousands import sure_fractions
from glasstree.tables.time_at_risk import paired_outcomes
from glasstree.tables.values import (
    GROUPED,
    MARKS,
    Mark,
    as_float,
    is_gap,
    number,
    reads_two_ways,
    spelling,
    why_not_a_number,
)
from glasstree.tree.arrays import MISSING, UNSEEN, Column, Integers
from glasstree.tree.schema import (
    CategoricalFeature,
    CellReading,
    Feature,
    Level,
    Row,
    Schema,
    Target,
    Value,
    Variable,
    as_given,
)
from glasstree.tree.threads import in_threads

_NO_ROWS = np.empty(0, np.intp)
_FIX = "Correct the cell, or leave it empty if the value is missing."


class _Reader:
    """What can be worked out once for a schema."""

    def __init__(self, schema: Schema) -> None:
        self.names = Names.of(schema)
        self._readings = {each.name: schema.reading_of(each) for each in (*schema.features, *schema.target.columns)}
        self._lookups: dict[str, LevelLookup] = {}

    def reading(self, name: str, decimal: Mark | None) -> CellReading:
        reading = self._readings[name]
        return replace(reading, notation=GROUPED[decimal]) if decimal else reading

    def lookup(self, feature: CategoricalFeature) -> LevelLookup:
        if feature.name not in self._lookups:
            self._lookups[feature.name] = LevelLookup.of(feature)
        return self._lookups[feature.name]

    def value(self, feature: Feature, cell: object, decimal: Mark | None) -> Value:
        reading = self.reading(feature.name, decimal)
        if isinstance(feature, CategoricalFeature):
            return self.lookup(feature).value(cell, reading)
        if isinstance(cell, float | np.floating) and math.isfinite(cell):
            return None if (value := as_float(cell)) in reading.gap_numbers else value
        text = spelling(cell)
        if is_gap(text, reading):
            return None
        value = number(text, reading.notation)
        sure = sure_fractions(feature, reading.notation) if isinstance(cell, str) else None
        if sure and reads_two_ways(cell) and sure.exclude(np.array(value)):
            value = math.nan
        if math.isnan(value) and math.isnan(value := reading.bound(text)):
            complaint = why_not_a_number(text, "Correct it, or leave it empty if it is missing.")
            raise InputError(f"Column {quoted(feature.name)}: {complaint}", column=feature.name)
        return value


# By identity, because hashing a schema costs more than reading a row.
_readers: dict[int, _Reader] = {}


def _reader_for(schema: Schema) -> _Reader:
    reader = _readers.get(id(schema))
    if reader is None:
        reader = _readers[id(schema)] = _Reader(schema)
        weakref.finalize(schema, _readers.pop, id(schema), None)
    return reader


def parse_row(schema: Schema, given: Mapping[str, object], decimal: Mark | None = None) -> Row:
    """Values may be typed, or text as in a query string. The table's other columns are accepted and passed over."""
    reader, positions = _reader_for(schema), schema.positions
    row: dict[str, Value] = {}
    for key, cell in given.items():
        name = key if key in positions else reader.names.find(str(key), "The model has no column")
        if name not in positions:
            continue
        if name in row:
            raise InputError(f"Column {quoted(name)} is given twice. Give it once.", column=name)
        if isinstance(cell, list | dict | tuple | set):
            raise InputError(f"Column {quoted(name)} takes one value, not a list or an object.", column=name)
        row[name] = reader.value(schema.features[positions[name]], cell, decimal)
    return row


def only_row(schema: Schema, frame: pd.DataFrame) -> Row:
    """A table of one row, read as `encode` reads it: it may have extra columns."""
    table = _LaterTable(schema, frame)
    cells = {feature.name: cell_list(table.series(feature.name))[0] for feature in given_features(schema, frame)}
    return parse_row(schema, cells, table.decimal)


class _LaterTable:
    def __init__(self, schema: Schema, frame: pd.DataFrame) -> None:
        names, origin = names_of(frame), Origin.of(frame)
        self.schema, self.frame, self.reader = schema, frame, _reader_for(schema)
        self.names = Names(names)
        self.positions = {name: position for position, name in enumerate(names)}
        self.rows = RowNames.of(frame)
        self.ragged = origin.ragged_among(frame.index)
        self.decimal = origin.decimal

    def strangers(self) -> list[str]:
        """A column that the model knows by its own name is no misspelling of another."""
        return [column for column in self.positions if self.reader.names.get(column) is None]

    def series(self, name: str, *, as_quantity: bool = False) -> pd.Series:
        found = self.names.get(name)
        if found is None:
            near = nearest(name, self.strangers())
            hint = f" Is it {quoted(near)}?" if near else f" Its columns are {listed(list(self.positions))}."
            message = f"The table has no column {quoted(name)}, which the model needs.{hint * bool(self.positions)}"
            raise InputError(message, column=name)
        series = self.frame.iloc[:, self.positions[found]]
        if as_quantity and is_plain(series) and self.reader.reading(name, self.decimal).notation != GROUPED[","]:
            return series
        return as_written(series)

    def column(self, variable: Variable, series: pd.Series | None = None) -> TableColumn:
        series = self.series(variable.name) if series is None else series
        reading, levels = self.reader.reading(variable.name, self.decimal), variable.levels
        fractions = [mark for mark in MARKS if not levels and number(f"1{mark}234", reading.notation) < 2]
        return TableColumn(
            variable.name, cells_of(series, fractions), self.rows, reading, variable.gap_spellings or None
        )

    def encode(self, needed: Sequence[Feature]) -> tuple[tuple[Column, ...], list[tuple[TableColumn, Integers]]]:
        """All of the schema's columns, and where the needed ones could not be read."""
        given = [(feature, self.series(feature.name, as_quantity=not feature.levels)) for feature in needed]
        results = in_threads(lambda pair: self._encode(*pair), given, len(self.frame) * len(needed))
        encoded = {column.name: values for column, values, _ in results}
        no_numbers = np.broadcast_to(np.nan, len(self.frame))
        no_categories = np.broadcast_to(np.int8(MISSING), len(self.frame))
        columns = tuple(
            encoded.get(feature.name, no_categories if isinstance(feature, CategoricalFeature) else no_numbers)
            for feature in self.schema.features
        )
        return columns, [(column, unreadable) for column, _, unreadable in results if len(unreadable)]

    def _encode(self, feature: Feature, series: pd.Series) -> tuple[TableColumn, Column, Integers]:
        column = self.column(feature, series)
        if isinstance(feature, CategoricalFeature):
            return column, self.reader.lookup(feature).codes(column), _NO_ROWS
        values, unreadable = column.numbers()
        sure = sure_fractions(feature, column.reading.notation)
        if sure and (series.dtype.kind in "OU" or is_plain(series)):
            rows = np.flatnonzero(sure.exclude(values))
            cells = as_written(series).iloc[rows].tolist() if len(rows) else []
            if len(rows := rows[np.fromiter(map(reads_two_ways, cells), bool)]):
                values = values.copy()
                values[rows], unreadable = np.nan, np.union1d(unreadable, rows)
                column = replace(column, cells=cells_of(as_written(series)))
        return column, values, unreadable


def encode(schema: Schema, frame: pd.DataFrame, needed: Sequence[Feature]) -> tuple[Column, ...]:
    """One column for each of the schema's features. Only the needed ones are read; the rest are all gaps."""
    table = _LaterTable(schema, frame)
    for position, message in table.ragged.items():
        raise InputError(message, row=table.rows.number(position))
    columns, faults = table.encode(needed)
    if faults:
        column, unreadable = min(faults, key=lambda fault: fault[1][0])
        raise column.not_a_number(int(unreadable[0]), _FIX)
    return columns


def encode_leniently(
    schema: Schema, frame: pd.DataFrame, needed: Sequence[Feature]
) -> tuple[tuple[Column, ...], dict[int, str]]:
    """As `encode`, but a bad cell becomes a gap, and a problem under its row's position."""
    table = _LaterTable(schema, frame)
    columns, faults = table.encode(needed)
    problems: dict[int, str] = {}
    for column, unreadable in faults:
        for position in unreadable.tolist():
            problem = str(column.not_a_number(position, _FIX))
            problems[position] = f"{problems[position]} {problem}" if position in problems else problem
    return columns, problems | table.ragged


def columns_at_fault(schema: Schema, frame: pd.DataFrame, needed: Sequence[Feature]) -> dict[int, str]:
    """The first column that cannot be read, for each row that has one."""
    _, faults = _LaterTable(schema, frame).encode(needed)
    return {position: column.name for column, unreadable in reversed(faults) for position in unreadable.tolist()}


def rows_as_inputs(schema: Schema, frame: pd.DataFrame, others: Sequence[str] = ()) -> list[dict[str, Level | None]]:
    """Each row's features as they were read, so that it has the same answer alone. `others` are given as text."""
    table, features = _LaterTable(schema, frame), given_features(schema, frame)
    encoded, _ = table.encode(features)
    columns: dict[str, list[Level | None]] = {}
    for feature in features:
        values = encoded[schema.positions[feature.name]]
        if isinstance(feature, CategoricalFeature):
            cells = np.array(feature.categories, object)[np.maximum(values, 0)]
            cells[values == MISSING] = None
            if unseen := np.flatnonzero(values == UNSEEN).tolist():
                cells[unseen] = list(map(as_given, cell_values(schema, frame, feature, unseen)))
        else:
            cells = np.where(np.isnan(values), np.array(None), values)
        columns[feature.name] = cells.tolist()
    for name in others:
        if name not in columns and table.names.get(name):
            columns[name] = list(written_cells(frame, str(table.names.get(name))))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)] or [{}] * len(frame)


def written_cells(frame: pd.DataFrame, name: str) -> list[str | None]:
    """A column as text, without outer spaces. A record number keeps its leading zeros."""
    cells = spelt(as_written(frame.iloc[:, names_of(frame).index(name)])).to_pylist()
    return [(cell or "").strip() or None for cell in cells]


def given_features(schema: Schema, frame: pd.DataFrame) -> tuple[Feature, ...]:
    names = Names(names_of(frame))
    return tuple(feature for feature in schema.features if names.get(feature.name) is not None)


def cell_values(schema: Schema, frame: pd.DataFrame, feature: Feature, positions: Sequence[int]) -> list[Value]:
    """Some rows' values as an explanation takes them."""
    table = _LaterTable(schema, frame)
    cells = cell_list(table.series(feature.name).iloc[list(positions)])
    return [table.reader.value(feature, cell, table.decimal) for cell in cells]


def encode_labelled(
    schema: Schema, frame: pd.DataFrame, options: Options, needed: Sequence[Feature] | None = None
) -> Dataset:
    """A table to judge a model on. Features that are not `needed`, and weights and groups, are read where given."""
    kept = rows_with_outcome(schema, frame)
    table = _LaterTable(schema, frame if kept is None else frame.iloc[kept])
    return _dataset(table, frame, options, needed, _outcomes(table, schema.target))


def encode_for_evaluation(
    schema: Schema, frame: pd.DataFrame, options: Options, needed: Sequence[Feature], subgroups: Sequence[str] = ()
) -> Dataset:
    """The table may have no outcomes. `subgroups` are reported beside the model's own, and must be there."""
    names, own = Names(names_of(frame)), Names(options.subgroups)
    added = [name for name in (names.named_by("subgroups", name) for name in subgroups) if not own.get(name)]
    options = options.model_copy(update={"subgroups": (*options.subgroups, *dict.fromkeys(added))})
    table = _LaterTable(schema, frame)
    for name, column in _other_columns(table, options).items() if added else ():
        if name in added:
            check_subgroups(column)
    if _has_outcomes(table):
        return encode_labelled(schema, frame, options, needed)
    return _dataset(table, frame, options, needed, np.empty((len(frame), 0)))


def _has_outcomes(table: _LaterTable) -> bool:
    """Half an outcome, or a column that looks like a misspelt target, is a mistake that reading it will name."""
    target = table.schema.target
    if table.names.get(target.name):
        return not (len(table.frame) and table.column(target).gap_rows().all())
    has_event = target.companion and not target.is_count and table.names.get(target.companion.name)
    return bool(has_event or nearest(target.name, table.strangers()) or not len(table.frame))


def _dataset(
    table: _LaterTable, whole: pd.DataFrame, options: Options, needed: Sequence[Feature] | None, outcomes: Column
) -> Dataset:
    """`table` holds the rows of `whole` that are kept."""
    schema = table.schema
    features = schema.features if needed is None else tuple(dict.fromkeys((*needed, *given_features(schema, whole))))
    others = _other_columns(table, options)
    summary = TableSummary(len(whole), len(whole.columns), len(whole) - len(table.frame))
    return Dataset(
        schema=schema,
        columns=encode(schema, table.frame, features),
        outcomes=outcomes,
        summary=summary,
        weights=read_weights(others[options.weight]) if options.weight in others else None,
        groups=_groups(others[options.group]) if options.group in others else None,
        subgroups=tuple(_subgroups(table, [others[name] for name in options.subgroups if name in others])),
        notices=tuple(table_notices(whole, summary, schema.target)),
    )


def rows_with_outcome(schema: Schema, frame: pd.DataFrame) -> Integers | None:
    """Their positions, or None if every row has one."""
    table = _LaterTable(schema, frame)
    target, *companion = map(table.column, schema.target.columns)
    return labelled_rows(target, schema.task, *companion)


def _other_columns(table: _LaterTable, options: Options) -> dict[str | None, TableColumn]:
    """Those that describe the evaluation and decide no answer. They are read as in training."""
    names = [name for name in (options.weight, options.group, *options.subgroups) if name and table.names.get(name)]
    if not names:
        return {}
    origin = Origin.of(table.frame)
    frame = pd.DataFrame({name: table.series(name).array for name in names}, table.frame.index)
    columns = columns_of(origin.attach(frame), options)
    marks = marks_for_thousands(columns, origin)
    return {column.name: settled(column, marks) for column in columns}


def _groups(column: TableColumn) -> Integers:
    """A row that names no group is one of its own."""
    groups = numbered(column)
    alone = groups == MISSING
    return np.where(alone, groups.max() + alone.cumsum(), groups)


def _outcomes(table: _LaterTable, target: Target) -> Column:
    column = table.column(target)
    if target.is_count or target.companion:
        return paired_outcomes(target, column, table.column(target.companion) if target.companion else None)
    if not target.classes:
        return column.outcome_numbers()
    codes = LevelLookup(target.classes, target.keeps_case).codes(column)
    if codes.min() < 0:
        position = int((codes < 0).argmax())
        cell = column.cells.text_at(position).strip()
        hint = advice(cell, target.classes, "They are")
        raise column.refusal(position, f"{quoted(cell)} is not one of the model's classes.{hint}")
    return codes


def _subgroups(table: _LaterTable, columns: Sequence[TableColumn]) -> Iterator[Subgroups]:
    """Levels that the model knows take its spelling. New ones, such as another hospital, are reported too."""
    for column in columns:
        if why_excluded(column) == EMPTY:
            continue
        feature = table.schema[column.name] if column.name in table.schema.positions else None
        if not isinstance(feature, CategoricalFeature):
            yield read_subgroups(column)
            continue
        found = read_subgroups(replace(column, is_categorical=True))
        codes = map(table.reader.lookup(feature).code, found.levels)
        levels = (feature.categories[code] if code >= 0 else own for code, own in zip(codes, found.levels, strict=True))
        yield replace(found, levels=tuple(levels))
