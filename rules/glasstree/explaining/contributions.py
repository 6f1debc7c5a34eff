"""Which class the contributions are of, which values they need, and how they are put before a reader."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glasstree.errors import InputError, Notice
from glasstree.explaining.parts import Contributions
from glasstree.explaining.shapley import Shapley
from glasstree.outcomes import Wording
from glasstree.tree.arrays import Column, Floats
from glasstree.tree.conditions import valid_values
from glasstree.tree.nodes import Leaf
from glasstree.tree.schema import Level, Row
from glasstree.wording import counted, joined
from glasstree.wording.layout import Block, Grid
from glasstree.wording.numbers import aligned

# A contribution this small beside the largest is the rounding of a zero.
_NOISE = 1e-13
_FEATURES_NAMED = 8
_NEED_ROWS = "There are no contributions: they are measured from the average row, and the tree has no evidence."
_NOT_ASKED = "not asked on this path"
_WHY_UNASKED = "A feature that was not asked counts because other branches use it, and they make up the overall figure."


class Contributor:
    def __init__(self, words: Wording) -> None:
        tree = self._tree = words.tree
        self._words = words
        # Where a leaf has no rows, the largest effect too may be no more than its vanishing weight.
        has_empty_leaf = not all(rule.leaf.rows for rule in tree.rules)
        self._scale = float(np.abs(tree.estimates.scores).max()) * has_empty_leaf
        self._valid = {each.name: valid_values(each, takes_unknown=tree.takes_unknown) for each in tree.used_features}

    @cached_property
    def _shapley(self) -> Shapley:
        return Shapley(self._tree)

    def of_columns(self, columns: Sequence[Column], rows: int, of: Level | None) -> Floats:
        tree, words = self._tree, self._words
        if of is not None and of not in words.classes:
            known = joined(list(words.levels(words.target).values()), "or")
            raise InputError(f"`of` is one of the model's classes: {known}." if known else "`of` is for classes only.")
        if tree.evidence is None:
            raise InputError(_NEED_ROWS)
        if of is not None:
            return self._shapley.of_columns(columns, np.full(rows, words.classes.index(of)))
        return self._shapley.of_columns(columns, tree.estimates.followed[tree.route(columns, rows)])

    def of_row(self, row: Row, leaf: Leaf, asked: frozenset[str]) -> tuple[Contributions | None, list[Notice]]:
        if leaf.evidence is None:
            return None, [Notice("no_contributions", _NEED_ROWS)]
        words = self._words
        if self._tree.is_external and not leaf.rows:
            return None, [Notice("no_contributions", "There are no contributions: this rule's figures are withheld.")]
        if lacking := [name for name, valid in self._valid.items() if name not in row or not valid.holds(row[name])]:
            text = "There are no contributions: they depend on every question in the tree, so they need a known value "
            return None, [Notice("no_contributions", f"{text}for {self._named(lacking)}.", lacking[0])]
        of = words.followed(leaf)
        effects = self._shapley.of_row(row, of)
        ranked = sorted(zip(self._valid, effects, strict=True), key=lambda pair: -abs(pair[1]))
        noise = _NOISE * max(abs(ranked[0][1]), self._scale) if ranked else 0.0
        features = {name: effect for name, effect in ranked if abs(effect) > noise}
        unasked = tuple([name for name in features if name not in asked])
        for name in words.schema.positions:
            features.setdefault(name, 0.0)
        return Contributions(self._tree.estimates.label(of), self._shapley.baselines[of], features, unasked), []

    def _named(self, features: list[str]) -> str:
        rest = len(features) - _FEATURES_NAMED
        names = [self._words.name(feature) for feature in features[:_FEATURES_NAMED]]
        return joined([*names, counted(rest, "other feature")] if rest > 0 else names)


def contribution_blocks(words: Wording, leaf: Leaf, contributions: Contributions) -> list[Block]:
    scale, unit, of = words.effect_factor, words.effect_unit, words.tree.estimates.output(contributions.of)
    opening = words.movement(contributions.baseline, words.estimated(leaf, of), of)
    effects = [(name, effect * scale) for name, effect in contributions.features.items() if effect]
    if not effects:
        return ["No feature moves this row from the overall figure."]
    shown, rest = effects[:_FEATURES_NAMED], effects[_FEATURES_NAMED:]
    lines = [(words.name(name), effect, _NOT_ASKED * (name in contributions.unasked)) for name, effect in shown]
    if rest:
        lines.append((counted(len(rest), "other feature"), sum(effect for _, effect in rest), ""))
    names, sizes, notes = zip(*lines, strict=True)
    table = Grid(list(zip(names, [size + unit for size in aligned(sizes)], notes, strict=True)), right=(1,))
    return [f"{opening} for this row:", table, *[_WHY_UNASKED] * any(notes)]
