"""The statistics of censored times: risks, cumulative hazards, censoring weights and concordance.

A row whose follow-up ended in a competing event can never have the event. It stays in the risk set for as long as it
would have stayed uncensored (Geskus, 2011). That gives Aalen-Johansen's risk and Fine and Gray's hazard, which with no
such rows are Kaplan-Meier's and Nelson-Aalen's. Where an event of any kind and a censoring share a time, it came first.
"""

from functools import cached_property

import numpy as np

from glasstree.engine.runs import Runs
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.schema import Companion
from glasstree.tree.tallies import ratio

# Sums of logarithms blur the digits after these, and equal risks must be equal.
SURE_DIGITS = 12


class LifeTables:
    """One for each group of rows, end to end. A line is a group's rows that left follow-up at one time."""

    def __init__(self, groups: Integers, times: Floats, happened: Flags, competed: Flags, weights: Floats) -> None:
        """Rows come in the order of their groups, and within each in the order of their times."""
        is_first = np.append(True, (groups[1:] != groups[:-1]) | (times[1:] != times[:-1]))
        firsts = np.flatnonzero(is_first)
        self.line_of_row = is_first.cumsum() - 1
        self.times, self.runs = times[firsts], Runs.of_equal(groups[firsts])
        self.groups = groups[firsts[self.runs.starts]]
        self.events, self.competed, self.censored = (
            np.bincount(self.line_of_row, weights * ending).astype(np.float64, copy=False)
            for ending in (happened, competed, ~(happened | competed))
        )
        self.rows_at_risk = self.runs.spread(np.append(firsts, len(times))[self.runs.ends]) - firsts
        so_far = self._running(self.events + self.competed + self.censored)
        self.later = np.maximum(self.runs.spread(so_far[self.runs.ends - 1]) - so_far, 0.0)
        self.outlasting: Floats = self.later + self.censored
        self.at_risk = self.outlasting + self.competed + self.events

    @cached_property
    def spared(self) -> Floats:
        """The risk set less each line's events."""
        if not self.competed.any():
            return self.outlasting
        earlier = self._before(self._running(ratio(self.competed, self.uncensored)), 0.0)
        return np.asarray(self.outlasting + self.competed + earlier * self.uncensored)

    @cached_property
    def survival(self) -> Floats:
        """1 less the risk, just after each line."""
        return self._product(self.spared / (self.spared + self.events))

    @cached_property
    def hazards(self) -> Floats:
        return self.events / (self.spared + self.events)

    @cached_property
    def uncensored(self) -> Floats:
        """The chance of not having been censored before each line's time."""
        return self._before(self._product(np.where(self.censored > 0, ratio(self.later, self.outlasting), 1.0)), 1.0)

    def pulls(self, horizon: float) -> tuple[Floats, Floats, Floats]:
        """On the risk by then, for each unit of weight at a line: of an event, a competing one, and being at risk."""
        is_early = self.times <= horizon
        to_come = (self.survival - self.runs.spread(self.survival_by(horizon))) * is_early
        competing = -ratio(to_come, self.outlasting)
        event = competing + is_early * self._before(self.survival, 1.0) / (self.spared + self.events)
        return event, competing, -(self.events * event + self.competed * competing) / self.at_risk

    def variances(self, horizon: float) -> Floats:
        """Of each group's risk by then, by the delta method. With no competing event it is Greenwood's."""
        event, competing, at_risk = self.pulls(horizon)
        squares = self.events * np.square(event) + self.competed * np.square(competing)
        return self.runs.reduce(np.add, np.maximum(squares - self.at_risk * np.square(at_risk), 0.0))

    def survival_by(self, horizon: float) -> Floats:
        return self.runs.reduce(np.minimum, np.where(self.times <= horizon, self.survival, 1.0))

    def lines_before(self, times: Floats, *, or_at: bool) -> Integers:
        """(groups, times): how many of each group's lines come before each of some rising times."""
        places = times.searchsorted(self.times, "left" if or_at else "right")
        width = len(times) + 1
        cells = np.bincount(self.runs.owners * width + places, minlength=len(self.groups) * width)
        return cells.reshape(-1, width).cumsum(axis=1)[:, :-1]

    def curves(self, times: Floats) -> Floats:
        """(groups, times): `survival` at each time."""
        lines = self.lines_before(times, or_at=True)
        return np.where(lines > 0, self.survival[self.runs.starts[:, None] + lines - 1], 1.0)

    def still_followed(self, times: Floats) -> Integers:
        """(groups, times): the number at risk."""
        lines = self.lines_before(times, or_at=False)
        at_risk = self.rows_at_risk.take(self.runs.starts[:, None] + lines, mode="clip")
        return np.where(lines < self.runs.sizes[:, None], at_risk, 0)

    def medians(self) -> Floats:
        """The first time at which survival is a half or less, or infinity."""
        return self.runs.reduce(np.minimum, np.where(self.survival <= 0.5, self.times, np.inf))

    def _running(self, amounts: Floats) -> Floats:
        sums = amounts.cumsum()
        return np.asarray(sums - self.runs.spread(np.append(0.0, sums)[self.runs.starts]))

    def _before(self, figures: Floats, at_first: float) -> Floats:
        before = np.roll(figures, 1)
        before[self.runs.starts] = at_first
        return before

    def _product(self, shares: Floats) -> Floats:
        """Only a group's last share can be zero."""
        logs = self._running(np.log(np.where(shares > 0, shares, 1.0)))
        return np.where(shares > 0, np.exp(logs), 0.0).round(SURE_DIGITS)


class Censored:
    """Rows in any order, and one life table of them all."""

    def __init__(self, outcomes: Floats, event: Companion, weights: Floats | None = None) -> None:
        """An outcome is a time, and 1 less the place of its ending among the event's values: 1 for the event."""
        self.times, places = outcomes[:, 0], 1 - outcomes[:, 1]
        self.happened, self.competed = places == 0, places >= len(event.values) - len(event.competing)
        self.weights = np.ones(len(outcomes)) if weights is None else weights
        # The order within one time matters only to sums of weights.
        self.by_time = self.times.argsort(stable=weights is not None)
        self.table = self.tables(np.zeros(len(outcomes), np.int8), self.by_time)
        self.lines = np.empty(len(outcomes), np.intp)
        self.lines[self.by_time] = self.table.line_of_row

    def tables(self, groups: Integers, rows: Integers) -> LifeTables:
        return LifeTables(groups, self.times[rows], self.happened[rows], self.competed[rows], self.weights[rows])

    @property
    def expected(self) -> Floats:
        """Each row's cumulative hazard: the events that an average row would have had in its time in the risk set."""
        table = self.table
        ahead = (table.hazards * table.uncensored).cumsum()
        afterwards = ratio(ahead[-1] - ahead, table.uncensored)
        return np.asarray(table.hazards.cumsum()[self.lines] + self.competed * afterwards[self.lines])

    def reaches(self, horizon: float) -> bool:
        """Whether the risk by then is known at all."""
        return bool(self.table.times[-1] >= horizon or not self.table.outlasting[-1])

    def fates(self, horizon: float) -> tuple[Flags, Flags, Flags]:
        """By then: the rows with the event, with a competing one, and with neither though followed that far."""
        is_case, has_competed = (ending & (self.times <= horizon) for ending in (self.happened, self.competed))
        return is_case, has_competed, (self.times >= horizon) & ~(is_case | has_competed)

    def stands_for(self, horizon: float) -> Floats:
        """A row whose fate by then is known also stands for those censored earlier, which count as none."""
        is_known = self.happened | self.competed | (self.times >= horizon)
        lines = np.minimum(self.lines, self.table.times.searchsorted(horizon))
        return ratio(is_known.astype(np.float64), self.table.uncensored[lines])

    def pseudo_risks(self, horizon: float) -> Floats:
        """Each row's part in the risk by then, by the infinitesimal jackknife. With no censoring it is 0 or 1."""
        table, lines = self.table, self.lines
        event, competing, at_risk = table.pulls(horizon)
        pulls = self.happened * event[lines] + self.competed * competing[lines] + at_risk.cumsum()[lines]
        return np.asarray(1 - table.survival_by(horizon) + table.at_risk[0] * pulls)


def ranked_pairs(risks: Floats, rows: Censored) -> tuple[Floats, Floats]:
    """For each row, the weight of the others that it can be compared with, and of those that it is rightly ranked with.

    Two rows can be compared where one had the event while the other was still free of it, as a row with a competing
    event always is (Wolbers and others, 2009). Equal risks count half.
    """
    stages = np.where(rows.competed, len(rows.table.times), rows.lines) * 2 + ~rows.happened
    ranks, span = np.unique(risks, return_inverse=True)[1], int(stages.max()) + 1
    keys, entry = np.unique(ranks * span + stages, return_inverse=True)
    ranks, stages = np.divmod(keys, span)
    amounts, is_event = np.bincount(entry, rows.weights), stages % 2 == 0

    def partners(blocks: Integers, others: Integers) -> tuple[Floats, Floats]:
        """In the block `others`: the weight that outlasts each entry's event, and that of earlier events."""
        order = (blocks * span + stages).argsort(kind="stable")
        ordered, first = (blocks * span + stages)[order], others * span
        everyone, events = (np.append(0.0, each[order].cumsum()) for each in (amounts, amounts * is_event))
        start, at, after, end = (ordered.searchsorted(first + offset) for offset in (0, stages, stages + 1, span))
        return (everyone[end] - everyone[after]) * is_event, events[at] - events[start]

    comparable = np.add(*partners(ranks * 0, ranks * 0))
    right_less_wrong = np.zeros(len(keys))
    # Two different ranks part at one bit, so each bit settles its own pairs in one sort.
    for bit in range(int(ranks.max()).bit_length()):
        blocks = ranks >> bit
        later, earlier = partners(blocks, blocks ^ 1)
        right_less_wrong += np.where(blocks & 1, later - earlier, earlier - later)
    return comparable[entry], np.maximum(comparable + right_less_wrong, 0.0)[entry] / 2
