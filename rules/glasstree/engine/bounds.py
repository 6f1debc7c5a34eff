"""Score the edges between bins, and bound what a cut inside each bin could reach."""

import numpy as np

from glasstree.engine.criteria import Crossing
from glasstree.engine.objectives import ROWS
from glasstree.engine.ranking import Ranking, Sweeps
from glasstree.tree.arrays import Floats, Integers

_ENDS = np.array([[1], [0]])  # how far back a cell's lower and upper edges lie


class Edges:
    """The cut after each bin of some sweeps. A cell is a bin of a sweep, numbered sweep by sweep."""

    def __init__(self, ranking: Ranking, sweeps: Sweeps, histogram: Integers) -> None:
        """`histogram` is (statistics, sweeps, bins). Bin 0 holds the rows that are on the yes side from the start.

        What the edges reach is noted in the ranking, and is the floor for the insides.
        """
        self._ranking, self.sweeps, objective = ranking, sweeps, ranking.objective
        self.width = histogram.shape[2]
        self._inside = histogram.reshape(len(histogram), -1)
        through = histogram[: objective.channels].cumsum(axis=2, dtype=histogram.dtype)
        self._through = through.reshape(len(through), -1)
        yes = through.astype(np.float64)
        no = ranking.totals.take(sweeps.node, axis=1)[:, :, None] - yes
        self._yes, self._no = yes.reshape(len(yes), -1), no.reshape(len(no), -1)
        yes_purity, no_purity = objective.purity(yes), objective.purity(no)
        self._purity = yes_purity + no_purity
        self._allowed = ranking.rule_out(self._purity.copy(), yes, no)
        if ranking.trends:
            ranking.follow_trends(self._allowed, yes, no, sweeps.feature[:, None], sweeps.gaps_on_no[:, None])
        peaks = np.maximum.reduceat(self._allowed.ravel(), np.arange(0, self._allowed.size, self.width))
        ranking.note(peaks, sweeps.node, sweeps.feature)
        self._floor = ranking.floor(sweeps.node, sweeps.feature)

        # Adding rows to a side never lowers its total impurity, so at best the bin's own rows add none.
        self._ceiling = objective.ceiling(histogram)
        no_purity += self._ceiling
        no_purity.ravel()[1:] += yes_purity.ravel()[:-1]
        # Less the tolerance, so that rounding can only let more bins through.
        is_hopeful = no_purity >= (self._floor - ranking.tolerance.take(sweeps.node))[:, None]
        is_hopeful &= histogram[ROWS] > 0
        is_hopeful[:, 0] = False
        self.hopeful: Integers = is_hopeful.ravel().nonzero()[0]

    def enter(self, cells: Integers, values: Floats) -> None:
        """Enter the cuts after bins whose rows all have one value."""
        sweep, purity = cells // self.width, self._allowed.take(cells)
        kept = (purity >= self._floor.take(sweep)).nonzero()[0]
        yes = self._yes.take(cells.take(kept), axis=1)
        self._ranking.enter(self.sweeps.cuts(sweep.take(kept), purity.take(kept), yes, values.take(kept)))

    def promising(self, cells: Integers) -> Integers:
        """Those of the `hopeful` cells that the criterion's own bounds cannot rule out either."""
        for may_reach in self._ranking.objective.criterion.bounds:
            if len(cells):
                cells = cells.compress(may_reach(self._crossing(cells)))
        room = np.minimum(self._yes[ROWS].take(cells), self._no[ROWS].take(cells - 1) - 1)
        return cells.compress(room >= self._ranking.min_leaf)

    def sums(self, cells: Integers) -> tuple[Integers, Integers]:
        """The statistics of each cell, and of the yes side as the cut comes to it."""
        return self._inside[: len(self._through)].take(cells, axis=1), self._through.take(cells - 1, axis=1)

    def _crossing(self, cells: Integers) -> Crossing:
        ranking, objective = self._ranking, self._ranking.objective
        sweep, ends = cells // self.width, cells - _ENDS
        node = self.sweeps.node.take(sweep)
        purity, tolerance = ranking.purity.take(node), ranking.tolerance.take(node)
        return Crossing(
            needed=np.maximum(self._floor.take(sweep) - purity - tolerance, 0.0),
            gains=np.abs(self._purity.take(ends) - (purity - tolerance)),
            yes_weight=self._yes[objective.weight_channel].take(ends),
            no_weight=self._no[objective.weight_channel].take(ends),
            ceiling=self._ceiling.take(cells),
            inside=lambda: objective.sums(self._inside.take(cells, axis=1).astype(np.float64)),
            outcomes=lambda side: objective.outcomes((self._yes, self._no)[side]).take(ends, axis=1),
        )
