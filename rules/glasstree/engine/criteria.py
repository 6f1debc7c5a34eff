"""What a question is scored by.

A criterion reads the summed statistics of groups of rows. It gives each group a `purity`, which is its `ceiling` less
its total impurity, so a cut's gain is the purity of its two sides less that of the node.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glasstree.tree.arrays import Flags, Floats
from glasstree.tree.questions import NO, YES


class Sums(NamedTuple):
    """Statistics of groups of rows. The last axes run over the groups."""

    weight: Floats  # at least 1, even for an empty group, so that it can divide
    outcomes: Floats  # first axis: the weight of each class, or the weighted sum of each output


class Crossing(NamedTuple):
    """Some bins, as a cut meets them on its way through their nodes. Pairs are for a bin's lower and upper edge."""

    needed: Floats  # the gain that a cut must reach
    gains: Floats  # (2, bins)
    yes_weight: Floats  # (2, bins)
    no_weight: Floats
    ceiling: Floats  # of the rows inside
    # These two are dear to gather.
    inside: Callable[[], Sums]
    outcomes: Callable[[int], Floats]  # of the yes or the no side: (outcomes, 2, bins)


class Criterion(ABC):
    tie_break: "Criterion | None" = None

    @abstractmethod
    def purity(self, group: Sums) -> Floats: ...

    def ceiling(self, group: Sums) -> Floats:
        """For classes, the purity that the rows would have if each stood alone."""
        return group.weight

    @property
    def bounds(self) -> tuple[Callable[[Crossing], Flags], ...]:
        """Tests of whether a cut inside each bin may reach the gain needed, cheapest first.

        The search has a looser bound that suits every criterion, so these only save time.
        """
        return ()


class SquaredError(Criterion):
    """Its ceiling is the sum of squares, which the objective adds up beside the outcomes."""

    def purity(self, group: Sums) -> Floats:
        return _squared_length(group.outcomes) / group.weight

    @property
    def bounds(self) -> tuple[Callable[[Crossing], Flags], ...]:
        return (_may_stray_by_spread,)


class Gini(SquaredError):
    """The squared error of an outcome of 1 for a row's class and 0 for each other class."""

    @property
    def bounds(self) -> tuple[Callable[[Crossing], Flags], ...]:
        return _may_stray_by_weight, _may_reach_by_slope


class Entropy(Criterion):
    def purity(self, group: Sums) -> Floats:
        total: Floats = _bits(group.outcomes, group.weight).sum(axis=0)
        return total

    def ceiling(self, group: Sums) -> Floats:
        return np.zeros_like(group.weight)

    @property
    def bounds(self) -> tuple[Callable[[Crossing], Flags], ...]:
        return (_may_reach_in_bits,)


class Accuracy(Criterion):
    tie_break = Gini()

    def purity(self, group: Sums) -> Floats:
        most: Floats = group.outcomes.max(axis=0)
        return most


class Poisson(Criterion):
    """Half the deviance of events, the first outcome, about one rate over their exposure, the second.

    Its ceiling is the purity of each row at its own rate, which the objective adds up beside the outcomes.
    """

    def purity(self, group: Sums) -> Floats:
        return _likelihood(*group.outcomes)

    @property
    def bounds(self) -> tuple[Callable[[Crossing], Flags], ...]:
        return (_may_reach_in_likelihood,)


def _may_stray(bins: Crossing, squares: Floats) -> Flags:
    """For squared error, given each bin's weight times its sum of squares about its mean.

    A gain is the square of how far the yes side's sum lies from its share of the node's, over a balance that is
    concave in its weight. By Cauchy-Schwarz, the sum over a share t of a bin strays from the line between the bin's
    edges by at most the root of `squares` t (1 - t). That must bridge what each edge falls short by.
    """
    balance = bins.yes_weight * bins.no_weight / (bins.yes_weight + bins.no_weight)
    short = np.maximum(np.sqrt(bins.needed) - np.sqrt(bins.gains), 0.0) * np.sqrt(balance)
    return np.asarray(4 * short[0] * short[1] <= squares)


def _may_stray_by_spread(bins: Crossing) -> Flags:
    weight, outcomes = bins.inside()
    return _may_stray(bins, np.maximum(weight * bins.ceiling - _squared_length(outcomes), 0.0))


def _may_stray_by_weight(bins: Crossing) -> Flags:
    return _may_stray(bins, np.square(bins.ceiling))


def _may_reach_by_slope(bins: Crossing) -> Flags:
    """For Gini. A cut reaches the gain where its squared distance, less that gain times its balance, is not negative.

    That is quadratic in how much of each class in the bin goes with yes. So it is at most its value with half of
    each, plus what its slope and its curvature can add.
    """
    weight, inside = bins.inside()
    yes, yes_weight, no_weight = bins.outcomes(YES)[:, 0], bins.yes_weight.mean(axis=0), bins.no_weight.mean(axis=0)
    whole = yes_weight + no_weight
    shares, needed = (yes + bins.outcomes(NO)[:, 0]) / whole, bins.needed / whole
    distance = yes + inside / 2 - yes_weight * shares
    half_slopes = distance - ((distance * shares).sum(axis=0) + needed * (no_weight - yes_weight) / 2)
    curvature = np.minimum(
        _squared_length(inside + (weight - 2 * inside) * shares),
        _squared_length(inside - weight * shares) + inside.max(axis=0) * weight,
    )
    most = _squared_length(distance) + (inside * np.abs(half_slopes)).sum(axis=0) + curvature / 4
    return np.asarray(most >= needed * (yes_weight * no_weight - weight**2 / 4))


def _may_reach_in_bits(bins: Crossing) -> Flags:
    """Each class's part is convex, so it peaks with none or all of the bin's rows of that class, and of its others."""
    corners = _bits_at_corners(bins.outcomes(YES)) + _bits_at_corners(bins.outcomes(NO))
    return np.asarray(bins.gains[0] + (corners.max(axis=(1, 2)) - corners[:, 0, 0]).sum(axis=0) >= bins.needed)


def _may_reach_in_likelihood(bins: Crossing) -> Flags:
    """Purity is convex, so it peaks with none or all of the bin's events, and none or all of its exposure."""
    sides = map(bins.outcomes, (YES, NO))
    corners = np.add(*(_likelihood(events[:, None], exposure[None]) for events, exposure in sides))
    return np.asarray(bins.gains[0] + corners.max(axis=(0, 1)) - corners[0, 0] >= bins.needed)


def _likelihood(events: Floats, exposure: Floats) -> Floats:
    logs: Floats = np.log(np.maximum(events, 1.0) / np.maximum(exposure, 1.0))
    logs *= events
    return logs


def _bits(own: Floats, weight: Floats) -> Floats:
    shares = np.maximum(own, 1.0) / weight
    np.log2(shares, out=shares)
    shares *= own
    return shares


def _bits_at_corners(side: Floats) -> Floats:
    """From (classes, edges, bins) to (classes, edges for the class, edges for the other classes, bins)."""
    own, others = side[:, :, None], (side.sum(axis=0) - side)[:, None]
    return _bits(own, np.maximum(own + others, 1.0))


def _squared_length(vectors: Floats) -> Floats:
    lengths: Floats = np.einsum("k...,k...->...", vectors, vectors)
    return lengths


CLASS_CRITERIA: dict[str, Criterion] = {"gini": Gini(), "entropy": Entropy(), "accuracy": Accuracy()}
