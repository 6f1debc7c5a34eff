"""Recorded predictions in bulk: with their inputs, answers and outcomes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple

import orjson

from glasstree.explaining.batches import apart_from
from glasstree.tables.names import Names
from glasstree.tables.outcome_cells import outcome_columns
from glasstree.tree.schema import Level
from glasstree.wording import level_text
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.events import Act, Event, Kind
from glasstree_service.records import NO_RULE, Outcome, Prediction
from glasstree_service.store import events, models, outcomes, predictions
from glasstree_service.store.events import Search
from glasstree_service.store.predictions import Narrowing
from glasstree_service.usecases.answers import altered, recorded_json
from glasstree_service.usecases.auditing import csv_rows
from glasstree_service.usecases.lookup import StoredModel
from glasstree_service.usecases.models import find_view
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.predicting import PredictionFilter, search_for

_ABOUT = ("prediction_id", "model_id", "recorded_at", "recorded_by", "occurred_at", "reference")


class FollowedUp(NamedTuple):
    prediction: Prediction
    outcome: Mapping[str, Level] | None
    is_intact: bool  # otherwise it was altered, and none of its values may be used


def export_predictions(service: Service, caller: Caller, wanted: PredictionFilter) -> Iterator[bytes]:
    """As CSV, oldest first, up to the event that records this export, in constant memory. Erased ones are left out."""
    authorize(service, caller, Permission.READ_OWN_PREDICTIONS)
    search, narrowing = search_for(service, caller, wanted)
    filters = sorted(wanted.model_dump(exclude_none=True))
    last = service.log(Act(caller, Kind.PREDICTIONS_EXPORTED, search.model_id, details={"filtered_by": filters})).seq
    layout = _Layout(service, [find_view(service, caller, each) for each in _models_of(service, search)])

    def lines() -> Iterator[bytes]:
        yield csv_rows([layout.header])
        for page in followed_up(service, search, narrowing, last):
            if wanted.reference:  # so that the patient's own trail in the log shows it
                with service.store.writing() as db:
                    read = (each.prediction for each in page)
                    events.append_all(db, [Act(caller, Kind.PREDICTION_READ, each.model_id, each.id) for each in read])
            yield csv_rows(layout.rows(page))

    return lines()


def followed_up(service: Service, search: Search, narrowing: Narrowing, last: int) -> Iterator[list[FollowedUp]]:
    """Pages of the predictions up to the event `last`, oldest first. A step: its caller checks and logs the reading."""
    after, at_once = None, service.chunk_sizes.export
    while True:
        with service.store.reading() as db:
            found = predictions.search(db, search, after, at_once, narrowing, newest_first=False)
            page = [each for each in found if each.values and each.event.seq <= last]
            latest = outcomes.latest(db, [each.event.seq for each in page])
        yield [_with_outcome(each, *latest.get(each.event.seq, (None, None))) for each in page]
        if len(found) < at_once or (after := found[-1].event.seq) >= last:
            return


def _with_outcome(prediction: Prediction, outcome: Outcome | None, its_event: Event | None) -> FollowedUp:
    is_intact = prediction.is_intact and (outcome is None or outcome.is_as_logged(its_event))
    return FollowedUp(prediction, orjson.loads(outcome.cells) if outcome and is_intact else None, is_intact)


def _models_of(service: Service, search: Search) -> list[str]:
    if search.model_id:
        return [search.model_id]
    with service.store.glancing() as db:
        ids = [record.id for record in reversed(models.newest(db, None, None, None, None))]
        return [each for each in ids if events.search(db, replace(search, model_id=each), None, 1)]


class _Layout:
    """One set of columns for several models. A cell that a row's model does not have is empty."""

    def __init__(self, service: Service, views: Sequence[StoredModel]) -> None:
        self._service = service
        self._models = {view.record.id: view.model for view in views}
        own = {its_id: [*m.tree.schema.positions, *m.options.subgroups] for its_id, m in self._models.items()}
        self._finders = {its_id: cache(Names(dict.fromkeys(names)).get) for its_id, names in own.items()}
        self._inputs = _each_once(own.values())
        self._chances = _each_once(map(level_text, m.tree.estimates.scored_labels) for m in self._models.values())
        self._cells = _each_once(outcome_columns(m.tree.schema) for m in self._models.values())
        self._cells = self._cells or ["outcome"]
        answer = ["prediction", *(f"probability_{label}" for label in self._chances), "rule", *self._cells, "problem"]
        self.header = [*_ABOUT, *apart_from([*_ABOUT, *answer], self._inputs), *answer]
        self._of_rule = cache(self._answer_of_rule)

    def rows(self, page: Sequence[FollowedUp]) -> Iterator[list[object]]:
        for prediction, outcome, is_intact in page:
            if prediction.model_id not in self._models:  # it is being erased
                continue
            about = [prediction.id, prediction.model_id, prediction.event.at, prediction.event.actor]
            if not is_intact:
                yield [*about, *[None] * (len(self.header) - len(about) - 1), str(altered())]
                continue
            find = self._finders[prediction.model_id]
            inputs = {find(name): cell for name, cell in prediction.inputs.items()}
            values = [
                *map(inputs.get, self._inputs),
                *self._answer(prediction),
                *map((outcome or {}).get, self._cells),
            ]
            yield [*about, prediction.occurred_at, prediction.reference, *map(csv_cell, values), None]

    def _answer(self, prediction: Prediction) -> Sequence[object]:
        if (rule := prediction.rule) != NO_RULE:
            return self._of_rule(prediction.model_id, rule)
        recorded = orjson.loads(recorded_json(self._service, prediction))
        return [recorded["prediction"], *[None] * len(self._chances), None]

    def _answer_of_rule(self, model_id: str, rule: int) -> Sequence[object]:
        """A model never changes, so this is what was recorded, as this caller may see it."""
        tree = self._models[model_id].tree
        leaf = tree.rules[rule - 1].leaf
        chances = dict(zip(map(level_text, tree.estimates.scored_labels), leaf.probabilities, strict=False))
        return [leaf.prediction, *map(chances.get, self._chances), rule]


def _each_once(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def csv_cell(value: object) -> object:
    """Numbers and truths are spelt as a batch spells them."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return level_text(value) if isinstance(value, bool) else value
