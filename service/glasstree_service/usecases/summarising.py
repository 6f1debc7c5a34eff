"""Keep each model's summaries in step with the log, and read them. These are steps: callers check permissions.

Recording does nothing for them. A worker counts new events twice a minute, and a reader counts what is left.
An erasure takes its predictions out in its own transaction.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date

from glasstree.errors import InputError
from glasstree.judging.live_use import Period, start_of
from glasstree_service.context import Service
from glasstree_service.errors import Conflict, Gone
from glasstree_service.events import OUTCOME_KINDS, Event, Kind
from glasstree_service.records import REMOVED, Outcome, Prediction
from glasstree_service.store import Connection, events, models, outcomes, predictions, summaries
from glasstree_service.store.events import Search
from glasstree_service.summaries import KEPT_APART, CountedOutcome, Counting, UseSummary
from glasstree_service.usecases.lookup import StoredModel, find_model

# With weeks and months added up beforehand, a year is a few rows however many predictions it holds.
_SPANS: tuple[Period, ...] = ("day", "week", "month")
_NOT_AS_LOGGED = "This model's outcomes do not match the log. Run `glasstree verify`."


def read_summaries(
    service: Service, stored: StoredModel, period: Period, since: date | None = None, until: date | None = None
) -> dict[date, UseSummary]:
    """Each period with any use, by its first day and in order. Days are in UTC, from `since` and before `until`."""
    model_id = stored.record.id
    catch_up(service, model_id)
    span: Period = "month" if period == "quarter" else period
    since, until = since or date.min, until or date.max
    with service.store.reading() as db:
        whole = summaries.between(db, model_id, span, since, start_of(span, until))
        # The spans that `since` and `until` cut are added up from their days.
        first, last = min(whole, default=until), start_of(span, until)
        cut = summaries.between(db, model_id, "day", since, first)
        cut |= summaries.between(db, model_id, "day", max(first, last), until)
    found = defaultdict(list)
    for day, content in sorted([*whole.items(), *cut.items()]):
        found[start_of(period, day)].append(UseSummary.loads(content))
    return {start: UseSummary.total(parts) if parts[1:] else parts[0] for start, parts in found.items()}


def catch_up(service: Service, model_id: str, may_go_on: Callable[[], bool] = lambda: True) -> None:
    """Count the events that are in the log now. The work is done outside the write lock, a page at a time."""
    wanted, at_once = Search(model_id=model_id, kinds=summaries.COUNTED), service.chunk_sizes.summary
    end, has_restarted = None, False
    while may_go_on():
        with service.store.reading() as db:
            progress = summaries.progress(db, model_id)
            end = progress.last_use if end is None else end
            if progress.through >= end:
                return
            page = events.search(db, wanted, progress.through, at_once, newest_first=False)
            changes = _Changes(db, find_model(service, model_id))
            changes.follow(db, page)
            contents = changes.applied(db)
        if contents is None and has_restarted:
            raise Conflict(_NOT_AS_LOGGED)
        has_restarted |= contents is None
        with service.store.writing() as db:
            if summaries.progress(db, model_id).basis == progress.basis and models.status(db, model_id) not in REMOVED:
                _store(db, model_id, contents, page[-1].seq)


def catch_up_all(service: Service, may_go_on: Callable[[], bool]) -> None:
    with service.store.glancing() as db:
        behind = [model_id for model_id, progress in summaries.progress_of_all(db).items() if progress.is_behind]
    for model_id in behind:
        with suppress(Conflict, Gone):  # its file was altered, or it has just been removed
            catch_up(service, model_id, may_go_on)


def take_out(service: Service, db: Connection, erased: Sequence[Prediction]) -> None:
    """Call it in the transaction that erases them, before their values go."""
    for model_id in {each.model_id for each in erased}:
        through = summaries.progress(db, model_id).through
        if counted := [each for each in erased if each.model_id == model_id and each.event.seq <= through]:
            contents = None
            with suppress(Conflict, Gone, InputError):  # a model that cannot be opened must not hold up an erasure
                changes = _Changes(db, find_model(service, model_id))
                contents = changes.applied(db) if changes.undo(db, counted, through) else None
            _store(db, model_id, contents, through)


def _store(
    db: Connection, model_id: str, contents: Mapping[tuple[str, date], bytes | None] | None, through: int
) -> None:
    """With no contents, the summaries no longer match the records, and are counted again from the start."""
    if contents is None:
        summaries.delete_all(db, model_id)
    else:
        summaries.replace(db, model_id, contents)
        summaries.mark_summarised(db, model_id, through)


class _Changes:
    """What some events add to each day, or take from it. An erased or altered prediction counts for nothing."""

    def __init__(self, db: Connection, stored: StoredModel) -> None:
        self._model_id = stored.record.id
        self._counting = Counting(stored.model)
        self._days: defaultdict[str, UseSummary] = defaultdict(UseSummary)
        self._outcomes: list[CountedOutcome] = []
        self._first_pooled = events.seq_after(db, self._model_id, Kind.PREDICTION_RECORDED, KEPT_APART)

    def follow(self, db: Connection, page: Sequence[Event]) -> None:
        for prediction in predictions.of_events(db, [each for each in page if each.kind == Kind.PREDICTION_RECORDED]):
            if prediction.is_intact:
                self._count_prediction(prediction, 1)
        for event in page:
            if event.kind == Kind.PREDICTION_REFUSED:
                for each in event.details["refusals"]:
                    self._days[each["day"]].refusals[each["cause"], each["feature"]] += each["rows"]
        followed_up = predictions.find_all(db, {str(each.subject) for each in page if each.kind in OUTCOME_KINDS})
        histories = outcomes.histories(db, [each.event.seq for each in followed_up])
        for prediction in followed_up:
            if prediction.is_intact and (history := histories.get(prediction.event.seq)):
                self._count_outcome(prediction, history, page[0].seq - 1, -1)
                self._count_outcome(prediction, history, page[-1].seq, 1)

    def undo(self, db: Connection, counted: Sequence[Prediction], through: int) -> bool:
        """False where a record was altered, so that what it once added is not known."""
        if not all(each.is_intact for each in counted):
            return False
        histories = outcomes.histories(db, [each.event.seq for each in counted])
        for prediction in counted:
            self._count_prediction(prediction, -1)
            self._count_outcome(prediction, histories.get(prediction.event.seq, []), through, -1)
        return True

    def applied(self, db: Connection) -> dict[tuple[str, date], bytes | None] | None:
        """The new content of each summary that changes. None if one would count less than nothing."""
        if self._outcomes:
            logged = events.numbered(db, [each.outcome.seq for each in self._outcomes])
            if not all(each.outcome.is_as_logged(logged.get(each.outcome.seq)) for each in self._outcomes):
                raise Conflict(_NOT_AS_LOGGED)
            self._counting.add_outcomes(self._days, self._outcomes)
        contents: dict[tuple[str, date], bytes | None] = {}
        for span in _SPANS:
            parts = defaultdict(list)
            for day, change in self._days.items():
                parts[start_of(span, date.fromisoformat(day))].append(change)
            for start, content in summaries.starting(db, self._model_id, span, parts).items():
                parts[start].append(UseSummary.loads(content))
            changed = {start: UseSummary.total(each) for start, each in parts.items()}
            if not all(each.is_possible for each in changed.values()):
                return None
            contents |= {(span, start): None if each.is_empty else each.dumps() for start, each in changed.items()}
        return contents

    def _count_prediction(self, prediction: Prediction, count: int) -> None:
        self._counting.add_prediction(self._days[prediction.day], prediction.rule, prediction.inputs, count)

    def _count_outcome(self, prediction: Prediction, history: Sequence[Outcome], through: int, count: int) -> None:
        """The one that stood when the log ended at `through`."""
        if standing := [each for each in history if each.seq <= through][-1:]:
            is_apart = prediction.event.seq < self._first_pooled
            self._outcomes.append(CountedOutcome(prediction, standing[0], count, is_apart))
