"""Counts of a model's live use over some days. They add and subtract exactly, and a count of none leaves no trace."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import orjson
import pandas as pd

from glasstree.errors import InputError
from glasstree.judging.live_use import Cause, Cohort, InputState, SubgroupKey, Use
from glasstree.model import Model
from glasstree.outcomes import kind_of
from glasstree.outcomes.pools import Pool
from glasstree.outcomes.sample import Sample
from glasstree.tables import parse_row
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import Names
from glasstree.tables.outcome_cells import encode_outcomes
from glasstree.tables.values import number, spelling
from glasstree.tree import Tree
from glasstree.tree.arrays import MISSING, Integers
from glasstree.tree.schema import CellReading, Level, NumericFeature, Unseen, fold
from glasstree_service.records import NO_RULE, Outcome, Prediction

# A model's first predictions keep their outcomes' very values. Later ones are pooled, so that summaries stop growing.
KEPT_APART = 5_000

_TOP_OF_BAND = re.compile(r"(?:over \S+, )?at most (\S+)")


@dataclass(slots=True)
class UseSummary:
    """A prediction counts on the day when it occurred, and so does its latest outcome, whenever that arrived.

    A rule is its number, or `NO_RULE`. A subgroup is a column and a level, which is None where it was not given.
    """

    rules: Counter[tuple[int]] = field(default_factory=Counter)
    refusals: Counter[tuple[Cause, str | None]] = field(default_factory=Counter)  # and the feature at fault
    inputs: Counter[tuple[str, InputState]] = field(default_factory=Counter)  # of answered rows, by feature
    subgroup_rules: Counter[tuple[str, Level | None, int]] = field(default_factory=Counter)
    outcomes: dict[SubgroupKey | None, Pool] = field(default_factory=dict)  # labelled by rule; None is everyone

    @classmethod
    def loads(cls, content: bytes) -> Self:
        at = content.index(b"\n") + 1
        counters, sizes = orjson.loads(content[:at])
        summary = cls()
        for counter, (keys, counts) in zip(summary._counters, counters, strict=True):
            counter.update(dict(zip(map(tuple, keys), counts, strict=True)))
        for group, bins, size in sizes:
            summary.outcomes[group and tuple(group)] = Pool.from_bytes(memoryview(content)[at : at + size], bins)
            at += size
        return summary

    def dumps(self) -> bytes:
        """A line of JSON, and then the pools."""
        pools = [pool.to_bytes() for pool in self.outcomes.values()]
        counters = [(list(counter), list(counter.values())) for counter in self._counters]
        sizes = list(zip(self.outcomes, map(len, self.outcomes.values()), map(len, pools), strict=True))
        return b"".join([orjson.dumps([counters, sizes]), b"\n", *pools])

    @classmethod
    def total(cls, summaries: Sequence[Self]) -> Self:
        """Some may hold counts below zero, which take away."""
        whole, pools = cls(), defaultdict(list)
        for summary in summaries:
            for own, more in zip(whole._counters, summary._counters, strict=True):
                own.update(more)
            for group, pool in summary.outcomes.items():
                pools[group].append(pool)
        for counter in whole._counters:
            for key in [key for key, count in counter.items() if not count]:
                del counter[key]
        whole.outcomes = {group: pool for group, each in pools.items() if (pool := Pool.total(each))}
        return whole

    @property
    def is_empty(self) -> bool:
        return not (any(self._counters) or self.outcomes)

    @property
    def is_possible(self) -> bool:
        """False where something was taken away that had not been added."""
        are_counts = all(min(counter.values(), default=1) > 0 for counter in self._counters)
        return are_counts and all(pool.counts.min() > 0 for pool in self.outcomes.values())

    def use(self, model: Model, *, by_subgroup: bool = True) -> Use:
        """As the library judges it."""
        rules: defaultdict[SubgroupKey, dict[int, int]] = defaultdict(dict)
        for (column, level, rule), count in self.subgroup_rules.items() if by_subgroup else ():
            rules[column, level][rule] = count
        order = {(each.column, each.level): at for at, each in enumerate(model.report.subgroups)}
        groups = sorted(rules, key=lambda group: (group[0], order.get(group, len(order)), str(group[1])))
        subgroups = {group: _cohort(model.tree, rules[group], self.outcomes.get(group)) for group in groups}
        everyone = _cohort(model.tree, {rule: count for (rule,), count in self.rules.items()}, self.outcomes.get(None))
        return Use(everyone, self.refusals, self.inputs, subgroups)

    @property
    def _counters(self) -> tuple[Counter[Any], ...]:
        return self.rules, self.refusals, self.inputs, self.subgroup_rules


def _cohort(tree: Tree, rules: Mapping[int, int], outcomes: Pool | None) -> Cohort:
    made, known = np.zeros((2, tree.leaves + 1), np.int64)
    made[list(rules)] = list(rules.values())
    if outcomes is None:
        return Cohort(made, known, Sample(np.empty(0, np.intp), np.empty(0, np.intp)))
    np.add.at(known, outcomes.labels, outcomes.counts)
    ruled = outcomes.only(outcomes.labels != NO_RULE)
    return Cohort(made, known, ruled.sample(_leaves_by_rule(tree), are_classes=bool(tree.schema.target.classes)))


def _leaves_by_rule(tree: Tree) -> Integers:
    """The root stands in for `NO_RULE`."""
    return np.append(0, np.flatnonzero(tree.is_leaf))


class CountedOutcome(NamedTuple):
    prediction: Prediction
    outcome: Outcome
    times: int  # 1, or -1 to take it away
    is_apart: bool


class Counting:
    """What one model's predictions add to a summary. A change to this needs a migration that empties the summaries."""

    def __init__(self, model: Model) -> None:
        self._model = model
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

    def add_outcomes(self, days: Mapping[str, UseSummary], counted: Sequence[CountedOutcome]) -> None:
        """To the summaries of their days, which have none yet."""
        predictions, recorded, times, is_apart = zip(*counted, strict=True)
        places, distinct = pd.factorize(np.array([each.cells for each in recorded], object))
        frame = pd.DataFrame(map(orjson.loads, distinct))
        outcomes = encode_outcomes(self._schema, self._model.options, frame).outcomes[places]
        tree, rules = self._model.tree, np.array([each.rule for each in predictions])
        bins = kind_of(self._schema).bins(tree.estimates.scores[_leaves_by_rule(tree)[rules], 0], outcomes)
        pool, rows = Pool.of(rules, outcomes, bins, np.array(is_apart), np.array(times)), defaultdict(list)
        for row, prediction in enumerate(predictions):
            for group in (None, *self._subgroups_of(prediction.inputs)):
                rows[prediction.day, group].append(row)
        for (day, group), its_rows in rows.items():
            days[day].outcomes[group] = pool.only(its_rows)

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
