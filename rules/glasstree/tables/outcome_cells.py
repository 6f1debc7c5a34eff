"""An outcome that arrives apart from its row, as a small record of named cells such as {"outcome": "died"}."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.tables.apply import encode_labelled, rows_with_outcome
from glasstree.tables.columns import names_of
from glasstree.tables.dataset import Dataset
from glasstree.tables.names import Names, listed, quoted
from glasstree.tables.origin import Origin, as_written
from glasstree.tree.arrays import Column
from glasstree.tree.schema import Companion, Level, Schema, Variable


def outcome_columns(schema: Schema) -> dict[str, str]:
    """The name of each cell of an outcome, and the column of the training table that held it."""
    cells = ("outcome", "exposure" if schema.target.is_count else "event")
    return {cell: column.name for cell, column in zip(cells, schema.target.columns, strict=False)}


def encode_outcomes(schema: Schema, options: Options, frame: pd.DataFrame) -> Dataset:
    """The outcomes alone, with no features. Rows that have none are dropped."""
    return encode_labelled(replace(schema, features=()), _as_in_training(schema, frame), options, ())


def read_outcome_cells(schema: Schema, options: Options, frame: pd.DataFrame) -> dict[int, dict[str, Level]]:
    """By position, for each row that has an outcome. Cells take the model's spelling, so equal outcomes are equal."""
    positions = rows_with_outcome(schema, _as_in_training(schema, frame))
    outcomes, names = encode_outcomes(schema, options, frame).outcomes, outcome_columns(schema)
    columns = map(_spelt, schema.target.columns, np.atleast_2d(outcomes.T))
    cells = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    return dict(zip((np.arange(len(frame)) if positions is None else positions).tolist(), cells, strict=True))


def _spelt(column: Variable, values: Column) -> list[Level]:
    if not column.levels:
        return list((values + 0.0).tolist())
    codes = 1 - values if isinstance(column, Companion) else values  # the event comes first among its values
    return [column.levels[code] for code in codes.astype(np.intp).tolist()]


def _as_in_training(schema: Schema, frame: pd.DataFrame) -> pd.DataFrame:
    """A cell's column has the cell's name, or else the name that it had in training."""
    given, columns = names_of(frame), outcome_columns(schema)
    names, renamed = Names(given), {}
    for cell, trained_as in columns.items():
        if (found := names.get(cell) or names.get(trained_as)) is None:
            raise InputError(f"The table has no column {quoted(cell)}. Its columns are {listed(given)}.", column=cell)
        renamed[trained_as] = as_written(frame.iloc[:, given.index(found)]).array
    return Origin.of(frame).attach(pd.DataFrame(renamed, frame.index))
