"""How each column would be read, for someone who is choosing options."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.limits import UNLIMITED
from glasstree.options import Options
from glasstree.tables.categories import Categories
from glasstree.tables.choices import with_exact_columns
from glasstree.tables.columns import TableColumn, names_of
from glasstree.tables.dataset import LeftOut
from glasstree.tables.infer import columns_of, marks_for_thousands, settled
from glasstree.tables.names import Names
from glasstree.tables.origin import Origin
from glasstree.tables.preparing import labelled_columns, read_feature
from glasstree.tables.roles import numbered
from glasstree.tables.targets import read_outcomes
from glasstree.tree.arrays import MISSING
from glasstree.tree.schema import Level, Task
from glasstree.tree.threads import in_threads

_EXAMPLES = 8


@dataclass(frozen=True, slots=True)
class ColumnPreview:
    name: str
    kind: Literal["numeric", "categorical", "unused"]
    gaps: int
    distinct: int
    examples: tuple[Level, ...] = ()  # the first categories; never the values of a column that is left out
    lowest: float | None = None
    highest: float | None = None
    left_out: str | None = None
    problem: str | None = None  # the refusal that training would give
    task: Task | None = None  # if this were the target


def preview(frame: pd.DataFrame, options: Options | None = None) -> tuple[ColumnPreview, ...]:
    # No column's name is blank.
    options = with_exact_columns(options, Names(names_of(frame))) if options else Options.model_construct(target="")
    if not len(frame):
        raise InputError("The table has no rows.")
    columns, origin = columns_of(frame, options), Origin.of(frame)
    marks = marks_for_thousands(columns, origin)

    def shown(given: TableColumn) -> ColumnPreview:
        name, chosen, task = given.name, options, None
        as_target = Options(target=name)
        if is_target := name == options.target:
            chosen, as_target = options.model_copy(update={"features": (name,)}), options
        column = settled(given, marks, is_target=is_target)
        codes = numbered(column)
        counts = int(np.count_nonzero(codes == MISSING)), int(codes.max()) + 1
        try:
            found = read_feature(column, chosen, origin)
            if is_target:
                _task(columns, as_target, origin)
        except InputError as refusal:
            return ColumnPreview(name, "unused", *counts, problem=str(refusal))
        if isinstance(found, LeftOut):
            return ColumnPreview(name, "unused", *counts, left_out=found.why)
        with suppress(InputError):
            task = _task(columns, as_target, origin)
        values = found.values
        if isinstance(values, Categories):
            return ColumnPreview(
                name, "categorical", counts[0], len(values.levels), values.levels[:_EXAMPLES], task=task
            )
        return ColumnPreview(name, "numeric", *counts, lowest=values.lowest, highest=values.highest, task=task)

    return tuple(in_threads(shown, columns, frame.size))


def _task(columns: Sequence[TableColumn], options: Options, origin: Origin) -> Task:
    own = labelled_columns(
        [each for each in columns if each.name in (options.target, options.companion)], options, origin
    )
    return read_outcomes(own[options.target], options, UNLIMITED, own.get(options.companion or "")).target.task
