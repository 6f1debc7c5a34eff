"""Find a feature that alone almost gives the target, as one recorded after the outcome often does."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from glasstree.errors import Notice
from glasstree.outcomes import Wording, kind_of, wording_of
from glasstree.tables.dataset import Dataset
from glasstree.tree import Tree
from glasstree.tree.arrays import MISSING, Column, Flags, Integers
from glasstree.tree.draws import Draw
from glasstree.wording import percent

_TELLING_SHARE = 0.9
# One value gives a class away where nearly all its rows have the class, and they are most of those that do.
_PURITY, _COVERAGE, _FEWEST_CASES = 0.95, 0.6, 20
_SLACK = 0.8  # a sample need only come this near those shares, for all the rows to be counted
_SAMPLE_ROWS = 1000
# A sample must hold this many rows outside the commonest class; with far fewer, chance alone can separate them.
_RARE_ROWS_WANTED = 100
_FEWEST_RARE_ROWS = 10
_FEWEST_ROWS = 30
# A tree leans on a leak, so its leading features are tried first, and the others only if one of them tells.
_SUSPECTS = 2


def likely_leaks(tree: Tree, dataset: Dataset, rows: Integers, seed: int) -> tuple[Notice, ...]:
    kind = kind_of(tree.schema)
    rare = kind.informative_rows(tree.train) if tree.train else 0
    # A black box's answers are worked out from the features, so one of them may rightly tell all.
    if tree.schema.target.imitates:
        return ()
    if tree.leaves == 1 or len(rows) < _FEWEST_ROWS or rare < _FEWEST_RARE_ROWS:
        return ()
    size = min(max(_SAMPLE_ROWS, _RARE_ROWS_WANTED * len(rows) // rare), len(rows))
    # The sample comes shuffled, so a file sorted by its target gives nothing away among equal values.
    sample = rows[Draw.LEAKS.stream(seed).choice(len(rows), size, replace=False)]
    outcomes, words = dataset.outcomes[sample], wording_of(tree)

    def evidence(name: str) -> str | None:
        column = dataset.columns[tree.schema.positions[name]]
        share = kind.share_told(outcomes[np.argsort(column[sample], kind="stable")])
        if share >= _TELLING_SHARE:
            return f"it accounts for about {percent(round(share, 2))} of the variation"
        return next(_telling_values(words, name, dataset, rows, sample), None) if words.classes else None

    if not any(map(evidence, islice(tree.importances, _SUSPECTS))):
        return ()
    return tuple(
        Notice(
            "likely_leak",
            f"{words.name(name)} alone almost gives the outcome: {found}. If it is recorded after the "
            "outcome, or worked out from it, the model will fail on new patients; list it under `ignore`.",
            name,
        )
        for name in tree.importances
        if (found := evidence(name))
    )


def _telling_values(words: Wording, name: str, dataset: Dataset, rows: Integers, sample: Integers) -> Iterator[str]:
    """Being recorded at all counts as a value. The commoner class of two is no news, so it is passed over."""
    column, levels = dataset.columns[words.schema.positions[name]], words.schema[name].levels

    def is_gap(values: Column) -> Flags:
        return np.asarray(values == MISSING if levels else np.isnan(values))

    readings = [is_gap] * words.schema[name].has_gaps + [np.asarray]
    for reading in readings:
        for value, of in _likely_pairs(reading(column[sample]), dataset.outcomes[sample]):
            has_value, is_case = reading(column[rows]) == value, dataset.outcomes[rows] == of
            both, holders, cases = map(np.count_nonzero, (has_value & is_case, has_value, is_case))
            if both >= max(_PURITY * holders, _COVERAGE * cases, _FEWEST_CASES) and cases <= len(rows) / 2:
                if reading is is_gap:
                    spelt = "missing" if value else "recorded"
                else:
                    spelt = words.value(name, levels[int(value)] if levels else value)
                yield (
                    f"where it is {spelt}, {words.outcome(words.classes[of])} in {both:,} of {holders:,} training "
                    f"rows, against {cases - both:,} of the other {len(rows) - holders:,}"
                )


def _likely_pairs(values: Column, outcomes: Column) -> Iterator[tuple[float, int]]:
    """Each value and class that may go together."""
    (distinct, codes), cases = np.unique(values, return_inverse=True), np.bincount(outcomes)
    pairs, both = np.unique(codes * len(cases) + outcomes, return_counts=True)
    code, of = np.divmod(pairs, len(cases))
    least = _SLACK * np.maximum(_PURITY * np.bincount(codes)[code], _COVERAGE * cases[of])
    is_likely = (both >= least) & (_SLACK * cases[of] <= len(outcomes) / 2)
    return zip(distinct[code[is_likely]].tolist(), of[is_likely].tolist(), strict=True)
