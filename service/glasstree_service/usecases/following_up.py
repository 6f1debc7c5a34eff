"""Record what became of the patients. A correction supersedes, and the same outcome again changes nothing."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, Literal, NamedTuple, TypeAlias

import orjson
import pandas as pd

from glasstree.errors import InputError
from glasstree.model import Model
from glasstree.tables import frame_from_rows
from glasstree.tables.apply import written_cells
from glasstree.tables.columns import names_of
from glasstree.tables.names import Names, listed
from glasstree.tables.origin import Origin, RowNames
from glasstree.tables.outcome_cells import outcome_columns, read_outcome_cells
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Gone, NotFound
from glasstree_service.events import SALT_BYTES, Act, Kind
from glasstree_service.ids import is_id
from glasstree_service.records import Outcome, Prediction, outcome_digest
from glasstree_service.store import Connection, events, outcomes, predictions
from glasstree_service.store.references import bucket, folded
from glasstree_service.usecases.lookup import StoredModel, find_record
from glasstree_service.usecases.models import find_view
from glasstree_service.usecases.permissions import authorize, refusal
from glasstree_service.usecases.staging import Reading

Change: TypeAlias = Literal["recorded", "corrected", "unchanged"]
Why: TypeAlias = Literal["not_found", "several", "conflicting"]

WHY_IN_WORDS: dict[Why, str] = {
    "not_found": "This model has no such prediction that this key may follow up.",
    "several": "This reference has several predictions. Give the id of the one that is meant.",
    "conflicting": "The table gives this prediction different outcomes. Keep the right one.",
}


class Unmatched(NamedTuple):
    row: int  # as errors number it, which in a file is as a spreadsheet does
    reference: str | None
    prediction: str | None
    why: Why


@dataclass(slots=True)
class OutcomeMatches:
    rows: int
    without_outcome: int
    changes: Counter[Change] = field(default_factory=Counter)  # of the rows that matched
    unmatched: list[Unmatched] = field(default_factory=list)


class _Report(NamedTuple):
    """One row of a table of outcomes."""

    row: int
    reference: str | None
    prediction: str | None
    cells: bytes

    def unmatched(self, why: Why) -> Unmatched:
        return Unmatched(self.row, self.reference, self.prediction, why)


def record_table(service: Service, caller: Caller, model: str, table: IO[bytes], reading: Reading) -> OutcomeMatches:
    authorize(service, caller, Permission.RECORD_OUTCOMES)
    model_id = find_record(service, model).id
    expect = ("reference", "prediction_id", "outcome")  # to find the sheet and the header
    return record_rows(service, caller, model_id, reading.read(table, expect, service.settings.limits))


def record_rows(service: Service, caller: Caller, model: str, frame: pd.DataFrame) -> OutcomeMatches:
    """One outcome that cannot be read refuses them all. If the work breaks off, sending them again finishes it."""
    authorize(service, caller, Permission.RECORD_OUTCOMES)
    stored = find_view(service, caller, model)
    reports, at_once = _reports(stored.model, frame), service.chunk_sizes.outcomes
    result = OutcomeMatches(len(frame), len(frame) - len(reports))

    reports.sort(key=lambda report: bucket(orjson.dumps(report.reference)) or 0)  # so that each bucket is read once
    matched: defaultdict[tuple[int, str], list[_Report]] = defaultdict(list)
    for start in range(0, len(reports), at_once):
        part = reports[start : start + at_once]
        with service.store.glancing() as db:
            for report, found in zip(part, _candidates(db, caller, stored, part), strict=True):
                if len(found) == 1:
                    matched[found[0]].append(report)
                else:
                    result.unmatched.append(report.unmatched("several" if found else "not_found"))

    agreed = []
    for prediction, its_reports in sorted(matched.items()):
        if len({report.cells for report in its_reports}) == 1:
            agreed.append((prediction, its_reports))
        else:
            result.unmatched += [report.unmatched("conflicting") for report in its_reports]
    for start in range(0, len(agreed), at_once):
        group = agreed[start : start + at_once]
        with service.store.writing() as db:
            changes = _keep(db, caller, stored.record.id, {prediction: each[0].cells for prediction, each in group})
        for (_, its_reports), change in zip(group, changes, strict=True):
            if change:
                result.changes[change] += 1
                result.changes["unchanged"] += len(its_reports) - 1
            else:
                result.unmatched += [report.unmatched("not_found") for report in its_reports]
    result.unmatched.sort()
    return result


def record_outcome(service: Service, caller: Caller, prediction_id: str, cells: Mapping[str, Any]) -> Change:
    authorize(service, caller, Permission.RECORD_OUTCOMES)
    with service.store.glancing() as db:
        prediction = predictions.find(db, prediction_id)
    if prediction is None:
        raise NotFound("There is no prediction with this id.")
    if not _may_follow_up(caller, prediction):
        why = "A client may record outcomes only for the predictions that its holder recorded."
        raise refusal(service, caller, why, model_id=prediction.model_id, subject=prediction.id)
    model = find_view(service, caller, prediction.model_id).model
    names = outcome_columns(model.tree.schema)
    if cells.keys() != names.keys() or any(cell in (None, "") for cell in cells.values()):
        raise InputError(f"An outcome of this model has a value for {listed(list(names))}, and nothing else.")
    [given] = read_outcome_cells(model.tree.schema, model.options, frame_from_rows([cells])).values()
    with service.store.writing() as db:
        [change] = _keep(db, caller, prediction.model_id, {(prediction.event.seq, prediction.id): orjson.dumps(given)})
    if change is None:
        raise Gone("This prediction was erased, so it takes no outcome.")
    return change


def _reports(model: Model, frame: pd.DataFrame) -> list[_Report]:
    names = Names(names_of(frame))
    # In glasstree's own tables `prediction` is the answer, and `prediction_id` the id.
    columns = names.get("reference"), names.get("prediction_id") or names.get("prediction")
    if not any(columns):
        raise InputError(
            "A table of outcomes needs a column `reference` or `prediction`, to say whose each one is. "
            f"Its columns are {listed(names_of(frame))}."
        )
    references, ids = (written_cells(frame, name) if name else [None] * len(frame) for name in columns)
    given = read_outcome_cells(model.tree.schema, model.options, frame)
    rows = RowNames(frame.index, Origin.of(frame).first_row)
    return [_Report(rows.number(at) or at, references[at], ids[at], orjson.dumps(cells)) for at, cells in given.items()]


def _candidates(
    db: Connection, caller: Caller, stored: StoredModel, reports: Sequence[_Report]
) -> list[list[tuple[int, str]]]:
    """The number and id of each prediction that a report may mean. With both an id and a reference, both must fit."""

    def is_open(prediction: Prediction) -> bool:
        return (
            bool(prediction.values) and prediction.model_id == stored.record.id and _may_follow_up(caller, prediction)
        )

    ids = {report.prediction for report in reports if report.prediction and is_id(report.prediction)}
    by_id = {each.id: each for each in filter(is_open, predictions.find_all(db, ids))}
    references = {report.reference for report in reports if report.reference and not report.prediction}
    by_reference = defaultdict(list)
    for each in filter(is_open, predictions.under_references(db, references)):
        by_reference[folded(each.reference or "")].append(each)

    def meant_by(report: _Report) -> list[Prediction]:
        reference = folded(report.reference or "")
        if report.prediction is None:
            return by_reference.get(reference, [])
        named = by_id.get(report.prediction)
        return [named] if named and reference in ("", folded(named.reference or "")) else []

    return [[(each.event.seq, each.id) for each in meant_by(report)] for report in reports]


def _may_follow_up(caller: Caller, prediction: Prediction) -> bool:
    """A client goes by its holder's name, since an outcome may arrive after the key has been replaced."""
    return caller.may(Permission.RECORD_ANY_OUTCOME) or prediction.event.actor == caller.name


def _keep(db: Connection, caller: Caller, model_id: str, given: Mapping[tuple[int, str], bytes]) -> list[Change | None]:
    """None for a prediction that has been erased."""
    seqs = [seq for seq, _ in given]
    unerased, histories = predictions.unerased_among(db, seqs), outcomes.histories(db, seqs)
    changes: list[Change | None] = []
    acts, rows = [], []
    for (seq, prediction_id), cells in given.items():
        history = histories.get(seq)
        if seq not in unerased:
            changes.append(None)
        elif history and history[-1].cells == cells:
            changes.append("unchanged")
        else:
            changes.append("corrected" if history else "recorded")
            rows.append((seq, secrets.token_bytes(SALT_BYTES), cells))
            kind = Kind.OUTCOME_CORRECTED if history else Kind.OUTCOME_RECORDED
            acts.append(Act(caller, kind, model_id, prediction_id, {"digest": outcome_digest(*rows[-1])}))
    logged = events.append_all(db, acts)
    outcomes.add_all(db, [Outcome(event.seq, *row) for event, row in zip(logged, rows, strict=True)])
    return changes
