"""Whether a model is still right, from the summaries of its live use. No prediction is read."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date

from pydantic import BaseModel, ConfigDict, Field

from glasstree.errors import InputError
from glasstree.judging import Finding
from glasstree.judging.live_findings import Alarm, live_alarms, standing
from glasstree.judging.live_use import Period, start_after, use_figures
from glasstree.judging.monitoring import Monitoring, Span
from glasstree_service import clock
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Conflict, Gone, Unavailable
from glasstree_service.records import ModelRecord
from glasstree_service.store import summaries
from glasstree_service.summaries import UseSummary
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.lookup import StoredModel, find_model
from glasstree_service.usecases.summarising import catch_up, read_summaries

MOST_PERIODS = 1_100
# A list does not wait for a backlog, such as that after an upgrade. The worker counts it.
_SECONDS_FOR_A_LIST = 1.0


class Periods(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    period: Period = "month"
    since: date | None = Field(default=None, description="The first day, in UTC and in clinical time.")
    until: date | None = Field(default=None, description="The day after the last.")


def monitor(service: Service, caller: Caller, model: str, wanted: Periods) -> tuple[StoredModel, Monitoring]:
    stored = inspect_model(service, caller, model)
    since, until = wanted.since or date.min, wanted.until or date.max
    if since >= until:
        raise InputError("`until` is the day after the last that you want, so it must come after `since`.")
    found = read_summaries(service, stored, wanted.period, since, until)
    if len(found) > MOST_PERIODS:
        raise InputError(f"That is {len(found):,} periods, and the most is {MOST_PERIODS:,}. Give `since` and `until`.")
    tree, by_subgroup = stored.model.tree, wanted.period in ("month", "quarter")
    today = date.fromisoformat(clock.day_of(clock.now()))
    periods = [
        Span(
            max(start, since),
            min(start_after(wanted.period, start), until),
            use_figures(tree, summary.use(stored.model, by_subgroup=by_subgroup)),
            is_complete=since <= start and start_after(wanted.period, start) <= min(until, today),
        )
        for start, summary in found.items()
    ]
    whole = UseSummary.total(list(found.values())).use(stored.model)
    total = Span(periods[0].start, periods[-1].until, use_figures(tree, whole, every_rule=True)) if periods else None
    return stored, Monitoring(periods, total, _alarms(service, stored.record.id))


def live_findings(service: Service, model_id: str, may_go_on: Callable[[], bool] = lambda: True) -> tuple[Finding, ...]:
    """A step: the caller checks permissions. A fault in the records must not hide the rest of a report or a list."""
    try:
        with suppress(Unavailable):  # on a full disk, what has been counted so far can still be read
            catch_up(service, model_id, may_go_on)
        return standing(_alarms(service, model_id))
    except Conflict as error:
        return (Finding("live_use_unreadable", f"Its live use cannot be judged. {error}"),)


def live_warnings(service: Service, records: Iterable[ModelRecord]) -> dict[str, list[Finding]]:
    """A step, for a list: the serious findings and cautions of each model. One with no news is not opened."""
    deadline, found = time.monotonic() + _SECONDS_FOR_A_LIST, {}
    with service.store.glancing() as db:
        progress_of = summaries.progress_of_all(db)

    def may_go_on() -> bool:
        return time.monotonic() < deadline

    for record in records:
        progress = progress_of.get(record.id, summaries.Progress())
        kept = None if progress.is_behind else _kept_alarms(service, record.id, progress)
        with suppress(Gone):
            findings = live_findings(service, record.id, may_go_on) if kept is None else standing(kept)
            found[record.id] = [each for each in findings if each.severity != "note"]
    return found


def listed_warnings(service: Service, caller: Caller, records: Iterable[ModelRecord]) -> dict[str, list[Finding]]:
    """Empty for a client, who may not read what the findings quote."""
    return live_warnings(service, records) if caller.may(Permission.READ_MODELS) else {}


def _alarms(service: Service, model_id: str) -> list[Alarm]:
    """Always from whole months and all of the model's use, so that every view tells the same."""
    with service.store.reading() as db:
        progress = summaries.progress(db, model_id)
        if (kept := _kept_alarms(service, model_id, progress)) is not None:
            return kept
        stored = summaries.between(db, model_id, "month", date.min, date.max)
    model = find_model(service, model_id).model
    uses = {start: UseSummary.loads(content).use(model) for start, content in sorted(stored.items())}
    alarms = live_alarms(model.tree, model.report, model.options, uses)
    service.alarms[model_id] = progress.basis, alarms
    return alarms


def _kept_alarms(service: Service, model_id: str, progress: summaries.Progress) -> list[Alarm] | None:
    """None if they have to be found afresh."""
    if not progress.through:
        return []
    basis, alarms = service.alarms.get(model_id, (None, None))
    return alarms if basis == progress.basis else None
