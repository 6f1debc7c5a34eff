"""Find the best set of categories. A gap counts as one more category."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations

import numpy as np

from glasstree.engine.node_batches import NodeBatch
from glasstree.engine.objectives import ROWS
from glasstree.engine.ranking import Cuts, Ranking
from glasstree.engine.runs import Runs, portions
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.questions import NO, UNTRODDEN, YES

MOST_ENUMERATED = 10  # categories at a node
RARE = 5  # past that number, categories with fewer rows than this move together

_SUMS_AT_ONCE = 400_000
_SUMS_WORTH_PADDING = 40_000


def search_subsets(batch: NodeBatch, ranking: Ranking, histogram: Integers | None) -> None:
    """`histogram`, if the rows have been counted already, is (statistics, nodes, cells)."""
    present = _Present(batch, ranking, histogram)
    sizes = present.runs.sizes
    is_many = sizes - (present.category.take(present.runs.starts) < 0) > MOST_ENUMERATED
    for lists in _of_like_length(np.where(is_many, 0, sizes), len(ranking.totals)):
        for part in portions(len(ranking.totals) << sizes.take(lists), 2 * _SUMS_AT_ONCE):
            present.try_all_subsets(lists[part])
    if is_many.any():
        lists = np.flatnonzero(is_many)
        for part in portions(len(ranking.totals) ** 2 * sizes.take(lists), 4 * _SUMS_AT_ONCE):
            present.try_in_order(lists[part])


def _of_like_length(sizes: Integers, channels: int) -> Iterator[Integers]:
    """The lists of two or more, in groups. Shorter lists are padded to join longer ones where that saves time."""
    counts, longest = np.bincount(sizes, minlength=3).tolist(), 0
    for size in range(len(counts) - 1, 1, -1):
        if longest and counts[size] * channels * 2 ** (longest - 1) > _SUMS_WORTH_PADDING:
            yield ((sizes > size) & (sizes <= longest)).nonzero()[0]
            longest = 0
        if counts[size]:
            longest = longest or size
    if longest:
        yield ((sizes > 1) & (sizes <= longest)).nonzero()[0]


class _Present:
    """For each node and categorical feature, a list of the categories that its rows have, with their statistics."""

    def __init__(self, batch: NodeBatch, ranking: Ranking, histogram: Integers | None) -> None:
        self.binned, self.ranking = batch.binned, ranking
        cells, statistics = _filled_cells(batch, histogram)
        self.statistics = statistics[: batch.objective.channels]
        layout = self.binned.category_cells
        node, code = np.divmod(cells, layout.total)
        lane = layout.ends.searchsorted(code, side="right")
        self.category = code - layout.starts.take(lane) - 1  # -1 for the gap
        self.runs = Runs.of_equal(node * len(layout) + lane)
        self.node = node.take(self.runs.starts)
        self.feature = self.binned.categorical.take(lane.take(self.runs.starts))

    def try_all_subsets(self, lists: Integers) -> None:
        ranking, sizes = self.ranking, self.runs.sizes.take(lists)
        subsets = _subsets(int(sizes.max()))
        slots = np.arange(subsets.shape[1])
        members = self.statistics.take(self.runs.starts.take(lists)[:, None] + slots, axis=1, mode="clip")
        yes = (members * (slots < sizes[:, None])).astype(np.float64) @ subsets.T
        node, feature = self.node.take(lists), self.feature.take(lists)
        purity = ranking.score(yes, ranking.totals.take(node, axis=1)[:, :, None] - yes).reshape(1, -1)
        found, which = ranking.contenders(purity, Runs(np.full(len(lists), len(subsets))), node, feature)
        subset = found % len(subsets)

        def membership(won: Integers, runs: Runs) -> Flags:
            return subsets.take(runs.places(subset.take(won) * len(slots))) > 0

        self._enter(
            lists.take(which), purity.take(found), yes.reshape(len(yes), -1).take(found, axis=1), subset, membership
        )

    def try_in_order(self, lists: Integers) -> None:
        """Cut the categories in order of their mean, or of their share of each class in turn."""
        ranking, runs = self.ranking, Runs(self.runs.sizes.take(lists))
        members = runs.places(self.runs.starts.take(lists))
        statistics, owners = self.statistics.take(members, axis=1), runs.owners
        node, feature = self.node.take(lists), self.feature.take(lists)
        totals = runs.spread(ranking.totals.take(node, axis=1))

        is_rare = (statistics[ROWS] < RARE) & (self.category.take(members) >= 0)
        is_rare &= runs.spread(runs.reduce(np.logical_or, ~is_rare & (self.category.take(members) >= 0)))
        pooled = np.where(is_rare, runs.spread(runs.reduce(np.add, statistics * is_rare)), statistics)
        keys = ranking.objective.orders(pooled.astype(np.float64), totals)
        identity = np.where(is_rare, -1, members)
        # Among equal keys the rare come first, and then the rest in their own order.
        first = (2 * owners + ~is_rare).argsort(kind="stable")
        narrow_owners = owners.astype(np.min_scalar_type(len(runs)))
        order = first.take(np.lexsort((keys.take(first, axis=1), np.broadcast_to(narrow_owners, keys.shape))))

        yes = runs.running_sums(statistics.take(order, axis=1), runs.reduce(np.add, statistics)[:, None])
        is_last = np.diff(identity.take(order), append=-2) != 0
        purity = ranking.score(yes, totals[:, None] - yes, is_last)
        found, which = ranking.contenders(purity, runs, node, feature)
        lane, at = np.divmod(found, runs.total)

        def membership(won: Integers, chosen: Runs) -> Flags:
            starts = runs.starts.take(which.take(won))
            is_yes, ahead = np.zeros(chosen.total, bool), Runs(at.take(won) + 1 - starts)
            places = order.take(ahead.places(lane.take(won) * runs.total + starts))
            is_yes[places + ahead.spread(chosen.starts - starts)] = True
            return is_yes

        self._enter(lists.take(which), purity.take(found), yes[:, lane, at], found, membership)

    def _enter(
        self,
        lists: Integers,
        purity: Floats,
        yes: Floats,
        place: Integers,
        membership: Callable[[Integers, Runs], Flags],
    ) -> None:
        """Enter the best of some cuts. `membership` says, for those that won, which categories are in `yes`."""
        if not len(lists):
            return
        ranking = self.ranking
        unset = np.full(len(lists), -1)
        cuts = Cuts(self.node.take(lists), self.feature.take(lists), purity, yes, place.astype(float), unset, unset)
        won = ranking.best_of(cuts)
        cuts, lists = cuts.at(won), lists.take(won)
        runs = Runs(self.runs.sizes.take(lists))
        category = self.category.take(runs.places(self.runs.starts.take(lists)))
        is_yes = membership(won, runs)
        is_turned = self._reads_better_turned(cuts.feature, runs, category, is_yes)

        # Each cut's sides are preceded by that of its gaps, whose category is -1.
        table = Runs(self.binned.categories.take(cuts.feature) + 1)
        sides = np.full(table.total, UNTRODDEN, np.int8)
        sides[runs.spread(table.starts + 1) + category] = np.where(is_yes != runs.spread(is_turned), YES, NO)
        ranking.enter(
            cuts._replace(
                yes=np.where(is_turned, ranking.totals.take(cuts.node, axis=1) - cuts.yes, cuts.yes),
                gap_side=sides.take(table.starts),
                first_category=table.starts + 1 + ranking.store_category_sides(sides),
            )
        )

    def _reads_better_turned(self, feature: Integers, runs: Runs, category: Integers, is_yes: Flags) -> Flags:
        """The yes side is the shorter list, or else the one with the first category; but a flag asks "is 1"."""
        is_listed = category >= 0
        surplus = runs.reduce(np.add, np.where(is_yes, 1, -1) * is_listed)
        first_is_yes = is_yes.take(runs.starts + ~is_listed.take(runs.starts))
        return np.where(surplus == 0, first_is_yes == self.binned.is_flag.take(feature), surplus > 0)


def _filled_cells(batch: NodeBatch, histogram: Integers | None) -> tuple[Integers, Integers]:
    """The cells that hold rows, numbered node by node, and their statistics."""
    if histogram is None:
        layout, codes = batch.binned.category_cells, batch.binned.category_codes.take(batch.rows, axis=1).T
        if len(batch) * layout.total > 8 * codes.size:
            # Small nodes have few of many categories.
            keys = codes + layout.starts + batch.runs.owners[:, None] * layout.total
            cells, renumbered = np.unique(keys, return_inverse=True)
            return cells, batch.add_up(renumbered.__getitem__, 0 * layout.starts, len(cells), 0)
        histogram = batch.add_up(codes.__getitem__, layout.starts, len(batch) * layout.total, layout.total)
    cells = np.flatnonzero(histogram[ROWS])
    return cells, histogram.reshape(len(histogram), -1).take(cells, axis=1)


@cache
def _subsets(length: int) -> Floats:
    """One side of each way to part a list in two, as rows of 0 and 1: shortest first, then in reading order."""
    sides = [
        side
        for size in range(1, length // 2 + 1)
        for side in combinations(range(length), size)
        if 2 * size < length or side[0] == 0
    ]
    return np.array([[slot in side for slot in range(length)] for side in sides], np.float64)
