"""Nodes that are searched together, and how finely each batch is binned, which affects speed and memory alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glasstree.engine.binning import MOST_SHIFT, Binned
from glasstree.engine.objectives import Objective
from glasstree.engine.runs import Runs, portions
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.threads import in_threads, thread_count

_CHUNK_CELLS = 300_000


@dataclass(frozen=True, eq=False)
class NodeBatch:
    binned: Binned
    objective: Objective
    rows: Integers
    runs: Runs  # one for each node
    scales: Floats  # a column for each node; none is pure

    def __len__(self) -> int:
        return len(self.runs)

    def first(self, nodes: int) -> "NodeBatch":
        runs = Runs(self.runs.sizes[:nodes])
        return NodeBatch(self.binned, self.objective, self.rows[: runs.total], runs, self.scales[:, :nodes])

    def histogram(self, shift: int) -> Integers:
        """(statistics, nodes, cells), with `shift` low bits dropped from the bins."""
        binned, cells = self.binned, self.binned.cells(shift)
        counted = self.add_up(
            lambda chunk: binned.codes(self.rows[chunk], shift), binned.first_cells(shift), len(self) * cells, cells
        )
        return counted.reshape(-1, len(self), cells)

    def add_up(self, codes: Callable[[slice], NDArray[Any]], firsts: Integers, cells: int, stride: int) -> Integers:
        """(statistics, cells). Each row goes into one cell for each lane.

        That is its node times `stride`, plus the lane's entry in `firsts`, plus the row's code. `codes` gives (rows,
        lanes) for a stretch of the batch's rows.
        """
        objective, lanes = self.objective, len(firsts)
        nodes = self.runs.owners if len(self) > 1 else np.broadcast_to(np.intp(0), len(self.rows))
        # For each node and slot, the cell of each lane's code 0.
        origins = np.add.outer(np.arange(len(self)) * stride, np.arange(objective.slots) * cells)
        origins = origins.reshape(-1, 1) + firsts
        step = max(_CHUNK_CELLS // lanes, 1)
        starts = range(0, len(self.rows), step)
        shares = thread_count() if len(starts) >= 4 else 1

        def add(share: int) -> Integers:
            added = np.zeros((objective.amounts, objective.slots * cells), objective.dtype)
            for start in starts[share::shares]:
                chunk = slice(start, start + step)
                slots, amounts = objective.terms(self.rows[chunk], self.scales, nodes[chunk])
                keys = origins.take(nodes[chunk] * objective.slots + slots, axis=0).ravel()
                keys += codes(chunk).ravel()
                for target, amount in zip(added, amounts, strict=True):
                    np.add.at(target, keys, amount.repeat(lanes) if amount.ndim else amount)
            return added

        added, *others = in_threads(add, range(shares), len(self.rows) * lanes)
        for other in others:
            added += other
        return objective.assemble(added.reshape(objective.amounts, objective.slots, cells))


SORTED = -1  # in place of a shift: the node is sorted outright

# The shift of the codes that gives a node no bins, and then 16, 64 and 256.
_SHIFTS = np.array([SORTED, MOST_SHIFT, 2, 0])
# A node with more categories than this for each of its values gets no histogram.
_EMPTIEST = 4

# What one batch may hold, so that its arrays stay near the processor.
_STATISTICS_AT_ONCE = 500_000


def plan(binned: Binned, objective: Objective, sizes: Integers) -> Iterator[tuple[Integers, int]]:
    """Each batch's nodes, as places in `sizes`, and its shift."""
    for nodes, shift in _tiers(binned, objective, sizes):
        if shift != SORTED:
            _ = binned.bins  # once, before any threads ask for them
        for part in portions(batch_shares(binned, objective, sizes.take(nodes), shift), 1):
            yield nodes[part], shift


def batch_shares(binned: Binned, objective: Objective, sizes: Integers, shift: int) -> Floats:
    cells = sizes * len(binned.features) if shift == SORTED else binned.cells(shift)
    shares: Floats = cells * (objective.channels / _STATISTICS_AT_ONCE) + sizes / binned.tuning.rows_in_a_batch
    return shares


def are_few(binned: Binned, objective: Objective, nodes: int, shift: int) -> bool:
    """Whether these nodes cost less in a batch of this shift than in one of their own."""
    return nodes * binned.cells(shift) * objective.channels <= binned.tuning.statistics_worth_a_batch


def _tiers(binned: Binned, objective: Objective, sizes: Integers) -> list[tuple[Integers, int]]:
    lanes, tuning = len(binned.features), binned.tuning
    if sizes.sum() * lanes < tuning.values_worth_bins:
        return [(np.arange(len(sizes)), SORTED)] if len(sizes) else []
    tier = np.searchsorted(tuning.rows_for_bins, sizes, side="right")
    tier[sizes * lanes * _EMPTIEST < binned.category_cells.total] = 0
    # A few nodes join the finest tier that can take them.
    for finer in range(tier.max(), 0, -1):
        if finer in tier and are_few(binned, objective, int((tier < finer).sum()), _SHIFTS[finer]):
            tier[tier < finer] = finer
    # Half as many values will do for each tier, as the table is then binned anyway.
    is_worth_it = np.bincount(tier, sizes) * lanes >= tuning.values_worth_bins / 2
    shifts = np.where(is_worth_it.take(tier), _SHIFTS.take(tier), SORTED)
    return [(np.flatnonzero(shifts == shift), shift) for shift in np.unique(shifts).tolist()]
