"""Recognise a follow-up time beside an event. Neither may predict the other, as both are known only afterwards."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glasstree.tables.dataset import Dataset
from glasstree.tree.arrays import Column, Flags, Floats, as_numbers
from glasstree.tree.schema import CategoricalFeature, Level

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNIT = "(?:time|days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?)"
_ENDING = (
    "(?:status|stat|event|death|dead|died|deceased|alive|surv|survived|survival|mortality|cens|censor|censored|delta"
    "|fail|failed|failure|rel|relapse|relapsed|recur|recurrence|recurred|progression|rejection|arrest)"
)
_ENDPOINT = "(?:os|pfs|dfs|rfs|efs)"  # overall survival and its kin, as the name of either column
_EVENT_NAME = re.compile(rf"(?:.* )?(?:fu|[a-z] ?)?{_ENDING}(?: .*)?|{_ENDPOINT}|outcome|cause|d")
# Such a column describes the patient at the start, whatever else it is called.
_AT_THE_START = re.compile(
    r".*\b(?:age|since|prior|previous|before|pre|baseline|history|marital|smoking|birth|per)\b.*"
)
_EVENT_LEVEL = re.compile("censored|dead|died|death|deceased|relapsed?")
# These say that they are a follow-up time.
_FOLLOW_UP_NAME = re.compile(
    rf".*(?:follow ?up|\bfu ?{_UNIT}|{_UNIT} ?fu\b|\b{_UNIT} (?:to|until) {_ENDING}\b|\b{_ENDING} ?{_UNIT}\b"
    rf"|\b{_UNIT} ?{_ENDING}\b).*|{_ENDPOINT}(?: ?{_UNIT})?|time|lenfol|tt[ep]|fu|survt|stop"
)
# These are a time of some sort, and their values must show the rest.
_TIME_NAME = re.compile(rf"(?:.* )?(?:{_UNIT}|[a-z]{{1,2}}time|dur|duration|survival|surv|exit)(?: .*)?|t|ttr")

_MOST_ENDINGS = 4
_FEWEST_TIMES = 12
_FEWEST_EVENTS = 5
# An event cuts follow-up short: such rows have at most this share of the others' median time, beyond chance.
_SHORTER = 0.75
_STANDARD_ERRORS = 2.5
# Another end point's time equals the target in this share of rows, and its event moves that share by this much.
_SAME_TIME, _TELLING_GAP = 0.25, 0.5


class FollowUp(NamedTuple):
    time: str
    event: str


class _Column(NamedTuple):
    name: str
    values: Column
    levels: tuple[Level, ...]

    @property
    def words(self) -> str:
        return " ".join(_WORDS.findall(self.name[:100])).lower()

    @property
    def numbers(self) -> Floats:
        return as_numbers(self.values)


def follow_ups(dataset: Dataset) -> Iterator[FollowUp]:
    """Each pair of the target and a feature in which one is an event and the other is the time until it."""
    if dataset.outcomes.ndim > 1:
        return
    target = _Column(dataset.schema.target.name, dataset.outcomes, dataset.schema.target.classes)
    may_be_event, may_be_time = _is_named_as_event(target), not target.levels
    if not (may_be_event or may_be_time):
        return
    for feature, values in zip(dataset.schema.features, dataset.columns, strict=True):
        other = _Column(feature.name, values, feature.categories if isinstance(feature, CategoricalFeature) else ())
        if may_be_event and _is_time_until(other, target):
            yield FollowUp(other.name, target.name)
        elif may_be_time and _is_named_as_event(other) and _is_time_until(target, other):
            yield FollowUp(target.name, other.name)


def other_endings(dataset: Dataset) -> Iterator[str]:
    """For survival: the times and events of other end points, such as a relapse beside death.

    Rows with neither event are censored for both at once, so such a time often equals the target.
    """
    if dataset.schema.target.horizon is None:
        return
    times = dataset.outcomes[:, 0]
    columns = [
        _Column(each.name, values, each.levels)
        for each, values in zip(dataset.schema.features, dataset.columns, strict=True)
    ]
    for time in columns:
        is_same = time.values == times
        if not time.levels and is_same.mean() >= _SAME_TIME and len(np.unique(times[is_same])) >= _FEWEST_TIMES:
            yield time.name
            yield from (event.name for event in columns if _is_named_as_event(event) and _tells(event, is_same))


def _tells(event: _Column, is_same: Flags) -> bool:
    kinds, kind_of_row = np.unique(event.numbers, return_inverse=True)
    rows = np.bincount(kind_of_row)
    shares = (np.bincount(kind_of_row, is_same) / rows)[rows >= _FEWEST_EVENTS]
    return 2 <= len(shares) <= len(kinds) <= _MOST_ENDINGS and bool(np.ptp(shares) >= _TELLING_GAP)


def _is_named_as_event(column: _Column) -> bool:
    if len(column.levels) > _MOST_ENDINGS or _AT_THE_START.fullmatch(column.words):
        return False
    has_ending = any(_EVENT_LEVEL.fullmatch(str(level).lower()) for level in column.levels)
    return has_ending or _EVENT_NAME.fullmatch(column.words) is not None


def _may_be_time(column: _Column, event: _Column | None = None) -> bool:
    """By its name, which may be after the event's, as edrel is after rel."""
    words = column.words
    is_named_after = event is not None and len(event.words) > 2 and event.words in words
    is_named = is_named_after or _FOLLOW_UP_NAME.fullmatch(words) or _TIME_NAME.fullmatch(words)
    return bool(is_named and not column.levels and not _AT_THE_START.fullmatch(words))


def _is_time_until(time: _Column, event: _Column) -> bool:
    if not _may_be_time(time, event):
        return False
    recorded = ~np.isnan(time.values + event.numbers)
    times, endings = time.values[recorded], event.numbers[recorded]
    kinds = np.unique(endings)
    if not 2 <= len(kinds) <= _MOST_ENDINGS or len(np.unique(times)) < _FEWEST_TIMES or times.min() < 0:
        return False
    says_so = _FOLLOW_UP_NAME.fullmatch(time.words) is not None
    return says_so or any(_is_cut_short(times[endings == kind], times[endings != kind]) for kind in kinds)


def _is_cut_short(times: Floats, others: Floats) -> bool:
    """By its median, and by the rank-sum test."""
    if min(len(times), len(others)) < _FEWEST_EVENTS or np.median(times) >= _SHORTER * np.median(others):
        return False
    ordered = np.sort(others)
    outlasts = (ordered.searchsorted(times, "left") + ordered.searchsorted(times, "right")).mean() / 2 / len(others)
    return bool(0.5 - outlasts > _STANDARD_ERRORS * math.sqrt((1 / len(times) + 1 / len(others)) / 12))
