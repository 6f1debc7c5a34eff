"""Read the outcomes that take two columns: a count with its exposure, and a follow-up time with its event."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from glasstree.errors import InputError, Notice
from glasstree.options import Options
from glasstree.outcomes.censoring import Censored, LifeTables
from glasstree.tables.categories import Categories, categories_of_numbers
from glasstree.tables.columns import TableColumn
from glasstree.tables.excluded_columns import words_in
from glasstree.tables.infer import interpret
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import listed, quoted
from glasstree.tables.values import spelling
from glasstree.tree.arrays import Flags, Floats
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, TIMES_TO_A_TICK, Companion, Level, Target, fold
from glasstree.wording.times import moment, unit_in_name

# Sums of squares of these must neither overflow nor vanish.
_SMALLEST, LARGEST = 1e-15, 1e15
_MOST_ENDINGS = 10
# The usual values for an event, and for its absence.
_EVENTS: dict[Level, Level] = {1: 0, "yes": "no", "y": "n", "t": "f", "event": "censored", "relapse": "censored"}
_DEATHS = ("dead", "died", "death", "deceased")
_EVENTS |= dict.fromkeys(_DEATHS, "alive")
_NO_EVENT = {*_EVENTS.values(), "living", "survived"}
_NAMES_CENSORING = re.compile(r"censor|\balive\b|\blost\b|ltfu|withdr|\bmoved\b|emigrat|\bnone\b|^no event$")
# Under such a name a 1 or a yes may be either: it is censoring in CDISC's CNSR, and the event in many a "cens".
_NAMES_THE_OPPOSITE = re.compile(
    r"\b(?:cnsr|cens|censor|censored|censoring|alive|living|surv|survived|survivor|free)\b"
)
_FLAGS = (1, "yes", "y", "t")

# A chosen horizon is reached by this share of the rows, and by this share of those who do not have the event first.
_AT_RISK, _UNCENSORED = 0.25, 0.5
_CALENDAR = {
    "day": (1, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650, 7300),
    "week": (1, 2, 4, 8, 12, 26, 52, 104, 156, 260, 520),
    "month": (1, 3, 6, 12, 24, 36, 60, 120, 180, 240),
}
_MOST_TICKS = 6


def paired_outcomes(target: Target, column: TableColumn, beside: TableColumn | None) -> Floats:
    """Each count with its exposure; or each time with 1 less its ending's place in the event's values."""
    values = column.outcome_numbers()
    if not target.is_count:
        assert beside is not None
        assert target.companion
        column.require(values >= 0, "a follow-up time cannot be below zero")
        column.require((values == 0) | _is_moderate(values), "this time needs another unit")
        codes = LevelLookup(target.companion.values, False).codes(beside)
        beside.require(codes >= 0, f"the event must be one of {listed(target.companion.values)}")
        return np.column_stack([values, 1 - codes])
    column.require((values >= 0) & (values == np.floor(values)), "a count must be a whole number, 0 or more")
    column.require(values <= LARGEST, "this count is too large to compute with")
    if beside is None:
        return np.column_stack([values, np.ones(len(values))])
    exposures = beside.outcome_numbers()
    beside.require(exposures > 0, "an exposure must be above zero")
    beside.require(_is_moderate(exposures), "this exposure needs another unit")
    return np.column_stack([values, exposures])


def _is_moderate(values: Floats) -> Flags:
    return (values >= _SMALLEST) & (values <= LARGEST)


def event_column(column: TableColumn, options: Options) -> Companion:
    endings = _Endings(column)
    event = endings.event(options.event_value)
    others = [level for level in endings.levels if level != event]
    censoring = endings.censoring(others, options.censored)
    if event in censoring:
        raise endings.refusal(f"`censored` names {quoted(event)}, which is the event.")
    if not others and _key(event) in _EVENTS:  # a later table may have some
        censoring = [type(event)(_EVENTS[_key(event)])]
    competing = tuple(level for level in others if level not in censoring)
    return Companion(name=column.name, values=(event, *censoring, *competing), competing=competing)


class _Endings:
    """The values of a column that says how follow-up ended."""

    def __init__(self, column: TableColumn) -> None:
        found = interpret(column)
        self.name = column.name
        self.levels = (found if isinstance(found, Categories) else categories_of_numbers(found)).levels
        if len(self.levels) > _MOST_ENDINGS:
            raise self.refusal("It should say how follow-up ended: 1 or true for the event.")

    def event(self, chosen: Level | None) -> Level:
        """It is never guessed: R's 1 is often censoring."""
        if chosen is not None:
            return self._named("event_value", chosen)
        events = [level for level in self.levels if _key(level) not in _NO_EVENT]
        if not events:
            raise self.refusal("No row had the event, so there is no risk to estimate.")
        if len(events) > 1 or _key(events[0]) not in _EVENTS:
            raise self.refusal(
                "It should be 1 or true for the event, and 0 or false for censoring. Otherwise set `event_value` to "
                "the value that is the event."
            )
        if _key(events[0]) in _FLAGS and _NAMES_THE_OPPOSITE.search(words_in(self.name)):
            raise self.refusal(
                f"By its name, {quoted(events[0])} may mean that there was no event. Set `event_value` to the value "
                "that is the event."
            )
        return events[0]

    def censoring(self, others: Sequence[Level], chosen: Sequence[str] | None) -> list[Level]:
        if chosen is not None:
            named = [self._named("censored", value) for value in chosen]
            return [level for level in self.levels if level in named]
        if len(others) < 2:
            return [level for level in others if _key(level) not in _DEATHS]
        if found := [each for each in others if _key(each) in _NO_EVENT or _NAMES_CENSORING.search(str(_key(each)))]:
            return found
        raise self.refusal(
            "Set `censored` to those that only end follow-up, such as being alive at the last visit. The others are "
            "taken to rule the event out, as death does a relapse."
        )

    def refusal(self, why: str) -> InputError:
        return InputError(f"Option `event`: {quoted(self.name)} holds {listed(self.levels)}. {why}", column=self.name)

    def _named(self, option: str, value: Level) -> Level:
        if (code := LevelLookup(self.levels, False).code(value)) < 0:
            raise self.refusal(f"`{option}` {quoted(value)} is not among them.")
        return self.levels[code]


def _key(level: Level) -> Level:
    return fold(level) if isinstance(level, str) else level


def event_notices(event: Companion, options: Options) -> Iterator[Notice]:
    if event.competing and options.censored is None:
        yield Notice(
            "competing_events",
            f"The risks take {listed(event.competing)} in {quoted(event.name)} to rule the event out, as death does a "
            "relapse. If that is wrong they are too low: list every value that only ends follow-up under `censored`.",
            event.name,
        )


def with_horizon(target: Target, outcomes: Floats, options: Options) -> tuple[Target, tuple[Notice, ...]]:
    """Also with the times at which curves are kept."""
    assert target.companion
    rows = Censored(outcomes, target.companion)
    times, table, first = rows.times, rows.table, rows.times[rows.happened].min()
    unit = options.units.get(target.name, "")
    calendar = next((steps for word, steps in _CALENDAR.items() if word in fold(unit or target.name)), ())
    horizon, notices = options.horizon, []
    if not times.max():
        raise InputError(f"Every time in {quoted(target.name)} is 0, so nobody was followed.", column=target.name)
    if horizon is None:
        horizon = _round_horizon(table, calendar)
        when = moment(horizon, f" {unit}" if unit else unit_in_name(options.labels.get(target.name, target.name)))
        notices.append(
            Notice(
                "horizon_chosen",
                f"Risks are by {when}, a round time to which {np.count_nonzero(times >= horizon):,} of {len(times):,} "
                "rows were followed. For another, set `horizon`.",
                target.name,
            )
        )
    elif not first <= horizon <= times.max():
        raise InputError(
            f"`horizon` is {spelling(horizon)}, where this table says nothing of the risk. It must lie between the "
            f"first event and the longest follow-up: {spelling(first)} to {spelling(times.max())}.",
            column=target.name,
        )
    # The very longest times are single patients', and a curve means little there.
    end = max(horizon, float(np.sort(times)[-min(FEWEST_ROWS_SHOWN, len(times))]))
    tick = min(step for step in _round_times(end, calendar, (1, 2, 2.5, 5)) if end / step <= _MOST_TICKS)
    kept = (
        float(f"{step * tick / TIMES_TO_A_TICK:.12g}") for step in range(math.ceil(end / tick) * TIMES_TO_A_TICK + 1)
    )
    return replace(target, horizon=horizon, times=tuple(kept)), tuple(notices)


def _round_horizon(table: LifeTables, calendar: tuple[int, ...]) -> float:
    is_supported = (table.at_risk >= _AT_RISK * table.at_risk[0]) & (table.uncensored >= _UNCENSORED)
    events = table.events.cumsum()
    last = max(int(np.flatnonzero(is_supported)[-1]), int(((events > 0) & (table.times > 0)).argmax()))
    longest = float(table.times[last])
    # Where time is age, most events come late, and too round a number would miss them.
    for choices in (_round_times(longest, calendar, (1, 2, 3, 5)), _round_times(longest, (), np.arange(2, 20) / 2)):
        horizon = max(time for time in choices if time <= longest)
        if events[table.times <= horizon].max(initial=0) >= events[last] / 2:
            return horizon
    return longest


def _round_times(near: float, calendar: tuple[int, ...], digits: tuple[float, ...] | Floats) -> list[float]:
    if calendar and calendar[0] <= near < 2 * calendar[-1]:
        return [float(time) for time in calendar]
    power = math.floor(math.log10(near))
    return [float(f"{digit}e{exponent}") for exponent in (power - 1, power, power + 1) for digit in digits]
