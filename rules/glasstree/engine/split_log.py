"""Keep account of the splits of growing trees, hold each to its number of leaves, and freeze them into questions."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glasstree.engine.binning import Binned
from glasstree.engine.ranking import Cuts
from glasstree.engine.runs import Runs
from glasstree.engine.thresholds import as_questions
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.questions import Questions

# Best-first order looks at this many bits of a question's worth, so that rounding does not decide a tie.
_WORTH_BITS = 32


class Nodes(NamedTuple):
    id: Integers
    start: Integers  # where its rows lie among those of all trees
    size: Integers
    scales: Floats

    def at(self, picked: Integers) -> "Nodes":
        return Nodes._make([part.take(picked, axis=-1) for part in self])


class Splits(NamedTuple):
    """What a batch came to."""

    node: Integers
    cuts: Cuts
    next_value: Floats
    worth: Floats
    category_sides: Integers
    children: Nodes  # yes and no in turn, not yet numbered

    @staticmethod
    def joined(several: "list[Splits]") -> "Splits":
        if len(several) == 1:
            return several[0]
        nodes, cuts, next_values, worths, sides, children = zip(*several, strict=True)
        all_cuts, tables = Cuts.joined(cuts), Runs(np.array([len(each) for each in sides]))
        shifted = all_cuts.first_category + tables.starts.repeat([len(each) for each in nodes])
        return Splits(
            np.concatenate(nodes),
            all_cuts._replace(first_category=np.where(all_cuts.first_category < 0, -1, shifted)),
            np.concatenate(next_values),
            np.concatenate(worths),
            np.concatenate(sides),
            Nodes._make([np.concatenate(part, axis=-1) for part in zip(*children, strict=True)]),
        )

    def in_order(self) -> "Splits":
        """By feature and then node, however they were batched, so that random draws fall to the same nodes."""
        order = np.lexsort((self.node, self.cuts.feature))
        node, next_value, worth = self.node.take(order), self.next_value.take(order), self.worth.take(order)
        children = self.children.at((2 * order[:, None] + (0, 1)).ravel())
        return Splits(node, self.cuts.at(order), next_value, worth, self.category_sides, children)


class SplitLog:
    """Roots are numbered first, and then the two children of each split as it is added."""

    def __init__(self, binned: Binned, roots: Runs, max_leaves: int | None) -> None:
        self._binned, self._roots, self._max_leaves = binned, roots, max_leaves
        self._splits: list[Splits] = []
        self._count = len(roots)
        # For each split node: minus its worth, where its rows start, its id and that of its first child.
        self._offers: dict[int, tuple[float, int, int, int]] = {}
        self._chosen: dict[int, list[int]] = {}

    def add(self, level: list[Splits]) -> Nodes:
        """Record a level's splits, and return the children that may yet be split."""
        self._splits.append(splits := Splits.joined(level).in_order())
        children = splits.children._replace(id=np.arange(self._count, self._count + len(splits.children.id)))
        self._count += len(children.id)
        if self._max_leaves is None:
            return children
        nodes = splits.node
        fraction, power = np.frexp(splits.worth)
        worth = np.ldexp(np.rint(fraction * 2**_WORTH_BITS), power - _WORTH_BITS)
        starts = children.start[::2]
        offers = zip((-worth).tolist(), starts.tolist(), nodes.tolist(), children.id[::2].tolist(), strict=True)
        self._offers.update(zip(nodes.tolist(), offers, strict=True))
        # A split that loses to the splits known so far also loses once deeper ones are known.
        has_room = np.zeros(self._count, bool)
        for root in np.unique(self._roots.ends.searchsorted(starts, side="right")).tolist():
            self._chosen[root] = self._best_first(root, self._max_leaves - 1)
            has_room[self._chosen[root][: self._max_leaves - 2]] = True
        return children.at(np.flatnonzero(has_room.take(nodes).repeat(2)))

    def trees(self, rows: Integers, roots: Sequence[Integers]) -> Iterator[tuple[Questions, Integers]]:
        """Each tree, and the leaf of each of its root's rows."""
        everything = self._questions()
        keep: Flags = np.full(self._count, self._max_leaves is None)
        keep[[node for chosen in self._chosen.values() for node in chosen]] = True
        start = np.concatenate([self._roots.starts, *(splits.children.start for splits in self._splits)])
        size = np.concatenate([self._roots.sizes, *(splits.children.size for splits in self._splits)])
        leaves = np.flatnonzero(everything.is_leaf)
        leaves = leaves[start[leaves].argsort()]
        leaves_of = np.split(leaves, start[leaves].searchsorted(self._roots.starts[1:]))
        leaf_of_row = np.empty(int(rows.max()) + 1, np.int32)
        for root, (own, first, last) in enumerate(zip(leaves_of, self._roots.starts, self._roots.ends, strict=True)):
            questions, places = everything.pruned(keep, root)
            leaf_of_row[rows[first:last]] = places.take(own).astype(np.int32).repeat(size.take(own))
            yield questions, leaf_of_row.take(roots[root]).astype(np.intp)

    def _best_first(self, root: int, most: int) -> list[int]:
        chosen: list[int] = []
        waiting = [self._offers[root]]
        while waiting and len(chosen) < most:
            _, _, node, first_child = heapq.heappop(waiting)
            chosen.append(node)
            for child in (first_child, first_child + 1):
                if child in self._offers:
                    heapq.heappush(waiting, self._offers[child])
        return chosen

    def _questions(self) -> Questions:
        roots = len(self._roots)
        if not self._splits:
            return Questions.leaves_only(roots)
        node, cuts, next_value, worth, category_sides, children = Splits.joined(self._splits)
        sizes = children.size.reshape(-1, 2).sum(axis=1)
        questions = as_questions(self._binned, self._count, cuts._replace(node=node), next_value, sizes, category_sides)
        questions.children[node] = np.arange(roots, self._count).reshape(-1, 2)
        questions.worth[node] = worth
        return questions
