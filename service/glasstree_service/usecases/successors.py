"""Try a successor on a model's recorded predictions.

The job's result holds counts alone. Who would have had another answer is worked out for each reader, and never stored.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from glasstree.errors import Notice
from glasstree.judging.succession import Followed, Pair, Rivals, succession
from glasstree.tables.outcome_cells import encode_outcomes, outcome_columns
from glasstree.wording import counted
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.events import Act, Kind
from glasstree_service.usecases.auditing import csv_rows
from glasstree_service.usecases.exporting import FollowedUp, csv_cell, followed_up
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.lookup import StoredModel, find_model
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.predicting import PredictionFilter, search_for
from glasstree_service.usecases.staging import ModelOrder, Slowly


class Traffic(BaseModel):
    """Which recorded predictions, and what counts as another answer."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    since: datetime | None = Field(default=None, description="That occurred from this time on. UTC by default.")
    until: datetime | None = Field(default=None, description="That occurred before this time.")
    tolerance: float | None = Field(default=None, ge=0, description="For numbers: how close counts as the same answer.")


class TryingSuccessor(ModelOrder, frozen=True):
    other_model_id: str
    traffic: Traffic
    heading: dict[str, Any] = Field(default_factory=dict)  # the members with which the result begins


class Tried(NamedTuple):
    recorded: FollowedUp
    answers: Pair


class _Trial:
    def __init__(self, service: Service, caller: Caller, model: str, other: str, traffic: Traffic) -> None:
        authorize(service, caller, Permission.READ_PREDICTIONS)  # even for counts: a narrow rule asks about one patient
        self._service, self._caller, self._traffic = service, caller, traffic
        self.first: StoredModel = inspect_model(service, caller, model)
        self.second = find_model(service, other)
        self.rivals = Rivals(self.first.model.tree, self.second.model.tree, traffic.tolerance)
        self.altered = 0

    def log(self, kind: Kind) -> int:
        details = {
            "successor": self.second.record.id,
            "filtered_by": sorted(self._traffic.model_dump(exclude_none=True)),
        }
        return self._service.log(Act(self._caller, kind, self.first.record.id, details=details)).seq

    def pages(self, last: int) -> Iterator[list[Tried]]:
        """Oldest first, up to the event `last`."""
        wanted = PredictionFilter(model=self.first.record.id, since=self._traffic.since, until=self._traffic.until)
        for page in followed_up(self._service, *search_for(self._service, self._caller, wanted), last):
            intact = [each for each in page if each.is_intact]
            self.altered += len(page) - len(intact)
            yield [Tried(each, self.rivals.answers(each.prediction.inputs, each.prediction.rule)) for each in intact]

    def changed(self, last: int) -> Iterator[list[Tried]]:
        return ([each for each in page if self.rivals.differ(each.answers)] for page in self.pages(last))


def try_successor(service: Service, caller: Caller, order: TryingSuccessor, slowly: Slowly) -> dict[str, Any]:
    trial = _Trial(service, caller, order.model_id, order.other_model_id, order.traffic)
    last = trial.log(Kind.SUCCESSOR_TRIED)
    return order.heading | order.traffic.model_dump(mode="json") | slowly(lambda: _summed_up(trial, last))


def first_changes(service: Service, caller: Caller, model: str, other: str, traffic: Traffic, most: int) -> list[Tried]:
    trial = _Trial(service, caller, model, other, traffic)
    return list(islice(chain.from_iterable(trial.changed(trial.log(Kind.PREDICTIONS_EXPORTED))), most))


def export_changes(service: Service, caller: Caller, model: str, other: str, traffic: Traffic) -> Iterator[bytes]:
    """The predictions that would have had another answer, as CSV, oldest first and in constant memory."""
    trial = _Trial(service, caller, model, other, traffic)
    last = trial.log(Kind.PREDICTIONS_EXPORTED)
    cells = list(outcome_columns(trial.first.model.tree.schema))
    header = ["prediction_id", "occurred_at", "reference", "first", "first_rule", "second", "second_rule", *cells]

    def line(tried: Tried) -> list[object]:
        (prediction, outcome, _), (first, second) = tried
        values = [first.prediction, first.rule, second.prediction, second.rule, *map((outcome or {}).get, cells)]
        return [prediction.id, prediction.occurred_at, prediction.reference, *map(csv_cell, values)]

    return chain([csv_rows([header])], (csv_rows(map(line, page)) for page in trial.changed(last)))


def _summed_up(trial: _Trial, last: int) -> dict[str, Any]:
    pairs: Counter[Pair] = Counter()
    judged, cells, patients, earlier = [], [], [], 0
    for (prediction, outcome, _), pair in chain.from_iterable(trial.pages(last)):
        pairs[pair] += 1
        if outcome and not (pair.first.obstacle or pair.second.obstacle):
            judged.append(pair)
            cells.append(outcome)
            patients.append(prediction.reference or prediction.event.seq)
            earlier += prediction.occurred_at < trial.second.record.created_at
    followed, model = None, trial.first.model
    if judged:
        outcomes = encode_outcomes(model.tree.schema, model.options, pd.DataFrame(cells)).outcomes
        followed = Followed(judged, outcomes, pd.Series(patients, dtype=object).factorize()[0])
    found = succession(trial.rivals, pairs, followed, list(_cautions(earlier, len(judged), trial.altered)))
    return asdict(found) | {"warnings": [notice.to_json() for notice in found.warnings]}


def _cautions(earlier: int, outcomes: int, altered: int) -> Iterator[Notice]:
    if altered:
        text = f"The figures leave out {counted(altered, 'altered record')}. Run `glasstree verify`."
        yield Notice("records_altered", text)
    if earlier:
        yield Notice(
            "may_be_training_rows",
            f"{earlier:,} of the {counted(outcomes, 'prediction')} with an outcome occurred before the successor was "
            "made. If it was trained or tuned on those patients, the figures flatter it: set `since` to a later day "
            "than any in its table.",
        )
