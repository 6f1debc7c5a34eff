"""Counts of a model's live use over some days. They add and subtract exactly, and a count of none leaves no trace."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import orjson
import pandas as pd

from glasstree.errors import InputError
from glasstree.judging.live_use import Cause, InputState
from glasstree.model import Model
from glasstree.outcomes.sample import Sample
from glasstree.tables import parse_row
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import Names
from glasstree.tables.outcome_cells import encode_outcomes
from glasstree.tables.values import number, spelling
from glasstree.tree.arrays import MISSING
from glasstree.tree.schema import CellReading, Level, NumericFeature, Unseen, fold
from glasstree_service.records import NO_RULE

Period: TypeAlias = Literal["day", "week", "month", "quarter"]
Cells: TypeAlias = str  # an outcome's named cells, as JSON

_TOP_OF_BAND = re.compile(r"(?:over \S+, )?at most (\S+)")


@dataclass(slots=True)
class UseSummary:
    """A prediction counts on the day when it occurred, and so does its latest outcome, whenever that arrived.

    A rule is its number, or `NO_RULE`. A subgroup is a column and a level, which is None where it was not given.
    """

    rules: Counter[tuple[int]] = field(default_factory=Counter)
    refusals: Counter[tuple[Cause, str | None]] = field(default_factory=Counter)  # and the feature at fault
    inputs: Counter[tuple[str, InputState]] = field(default_factory=Counter)  # of answered rows, by feature
    outcomes: Counter[tuple[int, Cells]] = field(default_factory=Counter)
    subgroup_rules: Counter[tuple[str, Level | None, int]] = field(default_factory=Counter)
    subgroup_outcomes: Counter[tuple[str, Level | None, int, Cells]] = field(default_factory=Counter)

    @classmethod
    def loads(cls, content: bytes) -> Self:
        stored = orjson.loads(content)
        return cls(*(Counter(dict(zip(map(tuple, keys), counts, strict=True))) for keys, counts in stored))

    def dumps(self) -> bytes:
        return orjson.dumps([(list(counter), list(counter.values())) for counter in self._counters()])

    def add(self, other: "UseSummary") -> None:
        """`other` may hold counts below zero, which take away."""
        for own, more in zip(self._counters(), other._counters(), strict=True):
            for key, count in more.items():
                own[key] += count
                if not own[key]:
                    del own[key]

    @property
    def is_empty(self) -> bool:
        return not any(self._counters())

    @property
    def is_possible(self) -> bool:
        """False where something was taken away that had not been added."""
        return all(min(counter.values(), default=1) > 0 for counter in self._counters())

    def _counters(self) -> Iterator[Counter[Any]]:
        return (getattr(self, each.name) for each in fields(self))


def start_of(period: Period, day: date) -> date:
    """A week starts on Monday."""
    match period:
        case "day":
            return day
        case "week":
            return day - timedelta(day.weekday())
        case "month":
            return day.replace(day=1)
        case "quarter":
            return day.replace(month=day.month - (day.month - 1) % 3, day=1)


def start_after(period: Period, start: date) -> date:
    longest = {"day": 1, "week": 7, "month": 31, "quarter": 92}[period]
    return start_of(period, start + timedelta(longest))


def sample_of(model: Model, outcomes: Mapping[tuple[int, Cells], int]) -> Sample:
    """Counted outcomes as the library judges them. Those of predictions with no single rule are left out."""
    ruled = {key: count for key, count in outcomes.items() if key[0] != NO_RULE}
    if not ruled:
        return Sample(np.empty(0, np.intp), np.empty(0, np.intp), repeats=np.empty(0, np.intp))
    rules, cells = zip(*ruled, strict=True)
    places, distinct = pd.factorize(np.array(cells, object))
    dataset = encode_outcomes(model.tree.schema, model.options, pd.DataFrame(map(orjson.loads, distinct)))
    leaves = np.array([rule.leaf.id for rule in model.rules])[np.array(rules) - 1]
    sample = dataset.sample(places, leaves)
    return Sample(sample.nodes, sample.outcomes, repeats=np.array(list(ruled.values())))


class Counting:
    """What one model's predictions add to a summary. A change to this needs a migration that empties the summaries."""

    def __init__(self, model: Model) -> None:
        self._schema = schema = model.tree.schema
        self._used = frozenset(feature.name for feature in model.tree.used_features)
        self._ranges = {each.name: each.range for each in schema.features if isinstance(each, NumericFeature)}
        self._names = Names(model.options.subgroups)
        signed = model.report.subgroups
        reading = CellReading(gap_numbers=schema.missing_numbers, gap_words=schema.missing_words)
        self._subgroups = {
            column: _Levels(
                [each.level for each in signed if each.column == column],
                schema.reading_of(schema[column]) if column in schema.positions else reading,
            )
            for column in model.options.subgroups
        }

    def add_prediction(self, summary: UseSummary, rule: int, inputs: Mapping[str, Any], count: int) -> None:
        summary.rules[rule,] += count
        for column, level in self._subgroups_of(inputs):
            summary.subgroup_rules[column, level, rule] += count
        with suppress(InputError):  # an earlier release may have taken a row that this one would not
            for key in self._unusual(inputs):
                summary.inputs[key] += count

    def add_outcome(self, summary: UseSummary, rule: int, inputs: Mapping[str, Any], cells: Cells, count: int) -> None:
        summary.outcomes[rule, cells] += count
        for column, level in self._subgroups_of(inputs):
            summary.subgroup_outcomes[column, level, rule, cells] += count

    def _unusual(self, inputs: Mapping[str, Any]) -> Iterator[tuple[str, InputState]]:
        row = parse_row(self._schema, inputs)
        for name in self._used - row.keys():
            yield name, "not_given"
        for name, value in row.items():
            if isinstance(value, float) and name in self._ranges:
                lowest, highest = self._ranges[name]
                if not lowest <= value <= highest:
                    yield name, "below" if value < lowest else "above"
            elif value is None or isinstance(value, Unseen):
                yield name, "missing" if value is None else "unseen"

    def _subgroups_of(self, inputs: Mapping[str, Any]) -> list[tuple[str, Level | None]]:
        if not self._subgroups:
            return []
        given = {self._names.get(name): cell for name, cell in inputs.items()}
        return [(column, levels.of(given.get(column))) for column, levels in self._subgroups.items()]


class _Levels:
    """The subgroups that a model's report has for one column. A new one, such as another hospital, is its own."""

    def __init__(self, signed: Sequence[Level | None], reading: CellReading) -> None:
        self._levels = [level for level in signed if level is not None]
        self._reading = reading
        self._lookup = LevelLookup(self._levels, keeps_case=False)
        bands = (_TOP_OF_BAND.fullmatch(str(level)) for level in self._levels)
        self._tops = [number(band[1]) for band in bands if band]

    def of(self, cell: object) -> Level | None:
        code = self._lookup.code(cell, self._reading)
        if code >= 0 or code == MISSING:
            return None if code == MISSING else self._levels[code]
        text = fold(spelling(cell), keep_case=True)
        if self._tops and not math.isnan(value := number(text, self._reading.notation)):
            band = bisect_left(self._tops, value)
            return self._levels[band] if band < len(self._levels) else f"over {spelling(self._tops[-1])}"
        return text
