"""Every division of the rows: the held-back set, folds and bootstraps. A group's rows always stay together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.outcomes import kind_of
from glasstree.tables.dataset import Dataset
from glasstree.tree.arrays import Flags, Integers
from glasstree.tree.draws import Draw

FOLDS = 5
_SHARE_HELD_BACK = 0.2
# A smaller table needs all its rows to learn from, and a fifth of it would be a noisy judge.
_ROWS_TO_HOLD_BACK = 5000
_FOLLOWED_ROWS_TO_HOLD_BACK = 100
_ROWS_TO_CROSS_VALIDATE = 10
_GROUPS_TO_CROSS_VALIDATE = 3  # one to judge, one to size by and one to grow on


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers, in the table's order."""

    train: Integers
    test: Integers


def with_validation(options: Options, dataset: Dataset, positive: int | None) -> Options:
    """The options with `test_fraction` and `cross_validate` settled."""
    fraction, cross_validate = options.test_fraction, options.cross_validate
    if fraction is None:
        followed = kind_of(dataset.schema).followed_rows(dataset.outcomes, positive)
        can_spare = len(dataset) >= _ROWS_TO_HOLD_BACK and followed >= _FOLLOWED_ROWS_TO_HOLD_BACK
        fraction = _SHARE_HELD_BACK if can_spare and not cross_validate else 0.0
        cross_validate = cross_validate is not False
    has_groups_enough = dataset.groups is None or dataset.groups.max() + 1 >= _GROUPS_TO_CROSS_VALIDATE
    is_possible = not fraction and len(dataset) >= _ROWS_TO_CROSS_VALIDATE and has_groups_enough
    return options.model_copy(
        update={"test_fraction": fraction, "cross_validate": bool(cross_validate and is_possible)}
    )


def hold_back(dataset: Dataset, fraction: float, seed: int) -> Fold:
    """Hold back `fraction` of the rows, or of the groups, evenly over the outcomes. Every class stays in training."""
    rows = np.arange(len(dataset))
    if not fraction:
        return Fold(rows, rows[:0])
    units = _Units(dataset, rows)
    wanted = max(round(fraction * units.count), 1)
    if wanted >= units.count:
        raise InputError(
            f"`test_fraction` {fraction:g} would hold back every {units.noun} of the table's {units.count:,} "
            "and leave nothing to train on. Lower it, or set it to 0."
        )
    random = Draw.HOLD_BACK.stream(seed)
    evenly_spaced = (np.arange(wanted) * units.count + random.integers(units.count)) // wanted
    held = np.zeros(units.count, bool)
    held[units.by_stratum(random)[evenly_spaced]] = True
    units.keep_what_training_needs(held)
    if not held.any():
        raise InputError(
            f"Too few {units.noun}s share a class to hold any back and still train on every class. "
            "Set `test_fraction` to 0."
        )
    is_held = held[units.of_row]
    return Fold(rows[~is_held], rows[is_held])


def folds(dataset: Dataset, rows: Integers, count: int, repeats: int, seed: int) -> list[list[Fold]]:
    """For each repeat, stratified folds of `rows`: fewer than `count` only where there are fewer rows or groups."""
    units = _Units(dataset, rows)
    if units.count < 2:
        raise InputError(
            f"Cross-validation needs at least two {units.noun}s to train on, and there is one. "
            "Set `prune` to none, or give more."
        )
    count = min(count, units.count)
    random = Draw.FOLDS.stream(seed)
    divisions = []
    for _ in range(repeats):
        numbers = np.empty(units.count, np.int8)
        numbers[units.by_stratum(random)] = np.arange(units.count) % count
        of_row = numbers[units.of_row]
        divisions.append([Fold(rows[of_row != number], rows[of_row == number]) for number in range(count)])
    return divisions


def bootstraps(dataset: Dataset, rows: Integers, random: np.random.Generator) -> Iterator[Integers]:
    """Endless resamples of `rows`, or of their groups, with replacement."""
    units = _Units(dataset, rows)
    while True:
        draws = np.bincount(random.integers(units.count, size=units.count), minlength=units.count)
        yield np.repeat(rows, draws[units.of_row])


class _Units:
    """What is dealt out: groups where there are any, else rows."""

    def __init__(self, dataset: Dataset, rows: Integers) -> None:
        self.kind = kind_of(dataset.schema)
        self.outcomes = dataset.outcomes[rows]
        self.grouped = dataset.groups is not None
        self.noun = "group" if self.grouped else "row"
        self.of_row: Integers = np.arange(len(rows))
        if dataset.groups is not None:
            groups = dataset.groups[rows]
            self.of_row = (np.cumsum(np.bincount(groups) > 0) - 1)[groups]
        self.count = int(self.of_row.max()) + 1

    def by_stratum(self, random: np.random.Generator) -> Integers:
        """The units, shuffled, with like ones side by side, so that dealing them in turn is fair to each stratum."""
        strata = self.kind.strata(self.outcomes, self.of_row if self.grouped else None)
        if self.grouped:
            # Groups of like size are dealt alike, which keeps the share of rows near the share of groups.
            strata = strata * 64 + np.log2(np.bincount(self.of_row)).astype(np.intp)
        shuffled = random.permutation(self.count)
        return shuffled[np.argsort(strata.astype(np.min_scalar_type(strata.max()))[shuffled], kind="stable")]

    def keep_what_training_needs(self, held: Flags) -> None:
        for rows in self.kind.must_train_on(self.outcomes):
            units = self.of_row[rows]
            if len(units) and held[units].all():
                held[units[0]] = False
