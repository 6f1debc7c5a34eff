"""Show how a table would be read, for someone who is choosing options. Nothing of the table is kept."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from typing import IO, Any

import pandas as pd
from pydantic import BaseModel

from glasstree.errors import InputError
from glasstree.options import TASKS, Options
from glasstree.tables import ColumnPreview, prepare, preview, sheets_of
from glasstree.training.safeguards import safeguarded
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.usecases import files
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.staging import Reading, Slowly, TableOrder, staged_table


class ColumnChoices(BaseModel, frozen=True):
    """What bears on how columns are read. Choices made for the columns of an earlier file are passed over."""

    known_column: str | None  # by which the reader finds the header row
    roles: dict[str, str]  # the columns chosen as `target`, `weight` and the like
    task: str | None
    event_value: str | None = None
    censored: list[str] | None = None
    missing: list[str] | dict[str, list[str]]
    confirmed: list[str] = []
    categorical: list[str]
    ignore: list[str]
    insisted_on: list[str]  # read as if `features` named them

    def options_for(self, columns: Collection[str]) -> Options | None:
        """A form is read while it is filled in, so it may lack its event yet, or keep that of another task."""
        roles = {role: column for role, column in self.roles.items() if column in columns}
        for task, its in TASKS.items():
            if self.task not in (None, task) or (self.task is None and "event" in its.options):
                roles = {role: column for role, column in roles.items() if role not in its.options}
        lists = ("categorical", "ignore", "confirmed")
        uses = {use: [each for each in getattr(self, use) if each in columns] for use in lists}
        given = {"task": self.task, "missing": self.missing, **roles, **uses}
        if "event" in roles:
            given |= {"event_value": self.event_value, "censored": self.censored}
        elif self.task == "survival":
            given["task"] = "regression"
        return Options.parse(given) if "target" in roles else None


class Previewing(TableOrder):
    choices: ColumnChoices
    form_id: str  # tells one tab's form from another's
    form: dict[str, str]  # comes back with the preview, whose page shows the form as it was filled in


def preview_table(
    service: Service, caller: Caller, table: IO[bytes] | bytes, reading: Reading, choices: ColumnChoices
) -> dict[str, Any]:
    authorize(service, caller, Permission.TRAIN)
    expect = [choices.known_column] if choices.known_column else []
    limits = service.settings.limits
    frame = reading.read(table, expect, limits)
    sheet, sheets = sheets_of(frame)
    options = choices.options_for(set(frame.columns))
    if options and expect != [options.target]:
        # Training finds the header by its target.
        if not isinstance(table, bytes):
            table.seek(0)
        frame = reading.model_copy(update={"sheet": sheet}).read(table, [options.target], limits)
        options = choices.options_for(set(frame.columns))
    found = _as_training_would(frame, options)
    features = tuple(name for name in choices.insisted_on if name in found and name not in choices.roles.values())
    if options and features:
        again = preview(frame, options.model_copy(update={"features": features}))
        found |= {column.name: column for column in again if column.name in features}
    columns = {name: asdict(column) for name, column in found.items()}
    return {
        "rows": len(frame),
        "columns": list(columns.values()),
        "target": options and columns[options.target],
        "companion": options and options.companion,
        "sheet": sheet,
        "sheets": sheets,
    }


def _as_training_would(frame: pd.DataFrame, options: Options | None) -> dict[str, ColumnPreview]:
    """With what the safeguards leave out. They need the whole table, so only the columns that can be read are tried."""
    found = {column.name: column for column in preview(frame, options)}
    if options:
        unread = (name for name, column in found.items() if column.problem)
        readable = options.model_copy(update={"ignore": (*options.ignore, *unread)})
        with suppress(InputError):  # training will say why
            for out in safeguarded(prepare(frame, readable), readable)[0].summary.left_out:
                if (column := found[out.name]).kind != "unused":
                    found[out.name] = ColumnPreview(out.name, "unused", column.gaps, column.distinct, left_out=out.why)
    return found


def preview_staged(service: Service, caller: Caller, order: Previewing, slowly: Slowly) -> dict[str, Any]:
    table = files.read(service, staged_table(service, caller, order.table_id).id)
    return {"preview": slowly(lambda: preview_table(service, caller, table, order, order.choices)), "form": order.form}
