"""A tree while it is edited. Its nodes keep their numbers, whatever is cut off or grown around them."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from glasstree.tree import Tree
from glasstree.tree.building import Answer, Question, Written
from glasstree.tree.conditions import FIRST, LAST, Condition, Cut, OneOf, Range, intersect, is_empty, valid_values
from glasstree.tree.nodes import Branch, Leaf, Split
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Schema


@dataclass(frozen=True, kw_only=True)
class Ways:
    """Where a question sends every value, even one that cannot reach it yet. True is the yes side, and None no rule."""

    feature: str
    lower: Range | None = None  # the numbers that answer yes
    upper: Range | None = None  # those that answer no; none where it asks "is it recorded?"
    sides: Mapping[Level, bool | None] = field(default_factory=dict)
    gaps: bool | None
    other: bool | None  # a category that the schema lacks
    rest: bool  # a category that `sides` lacks

    @classmethod
    def between(
        cls, yes: Condition, no: Condition, feature: Feature, *, rest: bool, unanswered: Sequence[Condition] = ()
    ) -> Self:
        """What does not reach the question now goes with the rest, should it ever arrive."""
        left = [each for each in unanswered if isinstance(each, OneOf)]
        gaps = yes.missing if yes.missing or no.missing else None if any(each.missing for each in left) else rest
        if isinstance(yes, Range):
            upper = replace(no, missing=False) if isinstance(no, Range) else None
            lower = replace(yes, missing=False)
            return cls(feature=feature.name, lower=lower, upper=upper, gaps=gaps, other=None, rest=rest)
        assert isinstance(no, OneOf)
        sides: dict[Level, bool | None] = {}
        if feature.is_ordered and yes.categories and no.categories:
            last, first = feature.levels.index(yes.categories[-1]), feature.levels.index(no.categories[0])
            sides = {level: place <= last for place, level in enumerate(feature.levels) if last < first}
        for side, condition in ((True, yes), (False, no), *((None, each) for each in left)):
            sides |= dict.fromkeys(condition.categories, side)
        other = yes.other if yes.other or no.other else None if any(each.other for each in left) else rest
        return cls(feature=feature.name, sides=sides, gaps=gaps, other=other, rest=rest)

    @property
    def cut(self) -> Cut | None:
        """Where its two ranges meet, if they do."""
        return self.lower.stop if self.lower and self.upper and self.lower.stop == self.upper.start else None

    @property
    def ends(self) -> list[float]:
        return [end for side in (self.lower, self.upper) if side for end in side.ends.values()]

    @property
    def asks_if_recorded(self) -> bool:
        return self.lower is not None and self.upper is None

    def at(self, cut: Cut) -> Self:
        """Numbers that a tree from elsewhere leaves without a rule, beyond its outer ends, stay so."""
        start, stop = self.lower.start if self.lower else FIRST, self.upper.stop if self.upper else LAST
        return replace(
            self, lower=Range.between(self.feature, start, cut), upper=Range.between(self.feature, cut, stop)
        )

    def conditions(self, arriving: Condition) -> tuple[Condition, Condition]:
        """Of the yes side and the no side, for the values of its feature that reach it."""
        name, (yes_gaps, no_gaps) = self.feature, (arriving.missing and self.gaps is side for side in (True, False))
        if self.lower:
            return replace(self.lower, missing=yes_gaps), replace(self.upper or OneOf(name), missing=no_gaps)
        assert isinstance(arriving, OneOf)
        unplaced = self.other if arriving.other else self.rest
        yes, no = (
            tuple(level for level in arriving.categories if self.sides.get(level, unplaced) is side)
            for side in (True, False)
        )
        yes_other, no_other = (arriving.other and self.other is side for side in (True, False))
        return OneOf(name, yes, yes_gaps, yes_other), OneOf(name, no, no_gaps, no_other)


class DraftSplit(NamedTuple):
    ways: Ways
    yes: int
    no: int


class Built(NamedTuple):
    """A draft as a tree, whose answers are not yet counted."""

    tree: Tree
    numbers: list[int]  # the draft's number for each of the tree's nodes


class Draft:
    """A leaf is an `Answer` where that is stated or set, and None where rows are to give it."""

    def __init__(self, parent: Tree) -> None:
        self.parent, self.schema = parent, parent.schema
        self.nodes: dict[int, DraftSplit | Answer | None] = {
            node.id: self._question(node) if isinstance(node, Split) else self._answer(node) for node in parent.nodes
        }
        self.count = len(self.nodes)
        self._above = list(parent.regions.parent)

    def add(self, leaf: Answer | None, under: int) -> int:
        self.nodes[self.count] = leaf
        self._above.append(under)
        self.count += 1
        return self.count - 1

    def with_only(self, nodes: dict[int, DraftSplit | Answer | None]) -> Self:
        """A small draft to build, and not to edit."""
        small = copy.copy(self)
        small.nodes = nodes
        return small

    def down_to(self, node: int) -> Self:
        """Just the questions on the way to a node, which is then a leaf, as is every side that leads elsewhere."""
        way = {number: split for number, split, _ in self._way_to(node)}
        leaves = dict.fromkeys((0, *(side for split in way.values() for side in (split.yes, split.no))))
        return self.with_only({**leaves, **way})

    def under(self, node: int) -> Iterator[int]:
        """The node and all below it, in reading order."""
        waiting = [node]
        while waiting:
            yield (number := waiting.pop())
            if isinstance(fork := self.nodes[number], DraftSplit):
                waiting += [fork.no, fork.yes]

    def conditions_at(self, node: int) -> dict[str, Condition]:
        """Those on the way to a node, merged to one for each feature."""
        region: dict[str, Condition] = {}
        for _, split, side in self._way_to(node):
            arriving = self.arriving(split.ways.feature, region)
            region[split.ways.feature] = intersect(arriving, split.ways.conditions(arriving)[side == split.no])
        return region

    def arriving(self, feature: str, region: Mapping[str, Condition]) -> Condition:
        return region.get(feature) or valid_values(self.schema[feature], takes_unknown=self.parent.takes_unknown)

    def split(self, ways: Ways, region: Mapping[str, Condition]) -> Split:
        """For wording."""
        yes, no = ways.conditions(self.arriving(ways.feature, region))
        return Split(0, 0, None, None, Branch(yes, 1, frozenset()), Branch(no, 2, frozenset()))

    def built(self, empty: Collection[int] = ()) -> Built:
        """A question is passed over where no value can take one of its sides, or that side is among `empty`."""
        numbers: list[int] = []
        asked: list[tuple[Condition, Condition] | Answer] = []
        stand_in = Answer(self.parent.estimates.predictions[-1])
        waiting: list[tuple[int, dict[str, Condition]]] = [(0, {})]
        while waiting:
            number, region = waiting.pop()
            node = self.nodes[number]
            if not isinstance(node, DraftSplit):
                numbers.append(number)
                asked.append(node or stand_in)
                continue
            arriving = self.arriving(node.ways.feature, region)
            conditions = node.ways.conditions(arriving)
            sides = zip((node.yes, node.no), (intersect(arriving, each) for each in conditions), strict=True)
            taken = [(child, way) for child, way in sides if not (is_empty(way) or child in empty)]
            if len(taken) < 2:
                waiting.append((taken[0][0] if taken else node.no, region))
                continue
            numbers.append(number)
            asked.append(conditions)
            waiting += [(child, region | {way.feature: way}) for child, way in reversed(taken)]
        written: list[Written] = []
        for each in reversed(asked):
            written.append(
                each if isinstance(each, Answer) else Question(each[0], written.pop(), written.pop(), each[1])
            )
        parent, positive = self.parent, self.parent.voting.positive
        tree = Tree.from_nodes(
            written[0],
            self._framed(),
            name=parent.name,
            positive=None if positive is None else parent.schema.target.classes[positive],
            unknown="majority" if parent.takes_unknown else "refuse",
        )
        return Built(tree, numbers)

    def put(self, feature: Feature) -> None:
        features = {each.name: each for each in self.schema.features} | {feature.name: feature}
        others = tuple(name for name in self.schema.other_columns if name != feature.name)
        in_order = tuple(features[name] for name in sorted(features, key=str.lower))
        self.schema = replace(self.schema, features=in_order, other_columns=others)

    def _way_to(self, node: int) -> list[tuple[int, DraftSplit, int]]:
        """From the root down: each question's number, the question, and the child that the way takes."""
        way = []
        while node:
            split = self.nodes[above := self._above[node]]
            assert isinstance(split, DraftSplit)
            way.append((above, split, node))
            node = above
        return way[::-1]

    def _framed(self) -> Schema:
        """A number whose range was never measured is drawn around its thresholds, which may have moved."""
        thresholds: dict[str, list[float]] = {}
        for node in self.nodes.values():
            if isinstance(node, DraftSplit):
                thresholds.setdefault(node.ways.feature, []).extend(node.ways.ends)

        def framed(feature: Feature) -> Feature:
            if isinstance(feature, CategoricalFeature) or feature.is_measured:
                return feature
            return feature.framing(thresholds.get(feature.name, ()))

        return replace(self.schema, features=tuple(map(framed, self.schema.features)))

    def _question(self, split: Split) -> DraftSplit:
        parent, yes, no = self.parent, split.yes, split.no
        rest = _takes_guesses(yes)
        if parent.train and not (rest or _takes_guesses(no)):
            rest = parent.nodes[yes.child].rows >= parent.nodes[no.child].rows
        feature = self.schema[split.feature]
        ways = Ways.between(yes.condition, no.condition, feature, rest=rest, unanswered=split.unanswered)
        if not (parent.train or parent.takes_unknown or yes.condition.missing or no.condition.missing):
            ways = replace(ways, gaps=None)  # nobody has said where a gap would go, and no row shows it
        return DraftSplit(ways, yes.child, no.child)

    def _answer(self, leaf: Leaf) -> Answer | None:
        if self.parent.train:
            return Answer(leaf.prediction) if leaf.id in self.parent.estimates.set_by_hand else None
        return Answer(leaf.prediction, dict(zip(self.schema.target.classes, leaf.probabilities, strict=False)))


def _takes_guesses(branch: Branch) -> bool:
    return bool(branch.untrodden) or (isinstance(branch.condition, OneOf) and branch.condition.other)
