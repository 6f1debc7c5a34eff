"""Restate a source's forks as yes-or-no questions about one feature each.

The values of a feature that can reach a fork are cut into pieces on which no predicate changes. One value from each
piece is tried, and pieces that leave the same decision to be made are joined. So the questions do what the source does
by construction, whatever its predicates are.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, takewhile
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from glasstree.errors import LimitError
from glasstree.importing.predicates import Ending, Fork, Predicate, Truth, Way, given, simple_parts
from glasstree.limits import Limits
from glasstree.tree import Question
from glasstree.tree.building import Written
from glasstree.tree.conditions import FIRST, LAST, Condition, Cut, OneOf, Range, has_numbers, valid_values
from glasstree.tree.schema import Feature, Unseen, Value

# Compound predicates can multiply a tree's rules. Past so many for each node of the source, it is refused.
_FIXED_RULES, _RULES_FOR_A_NODE = 10_000, 10
_FIXED_TRIALS, _TRIALS_FOR_A_NODE = 1_000_000, 1_000
_NEW = Unseen("")

_Result = TypeVar("_Result")
# A function that yields each call to itself, so that a deep tree cannot exhaust the stack.
Recursive: TypeAlias = Generator[Any, Any, _Result]


def run(call: Recursive[_Result]) -> _Result:
    stack = [call]
    result: Any = None
    while True:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
            if not stack:
                return cast("_Result", result)


class _Undecided(NamedTuple):
    fork: Fork
    branches: tuple[tuple[Predicate, Way], ...]  # those that the row may still take
    otherwise: Way


class _Side(NamedTuple):
    condition: Condition  # with both of its ends, even where an earlier question implies one
    node: "_Node"


_Node: TypeAlias = tuple[_Side, _Side] | Ending
_Region: TypeAlias = Mapping[str, Condition]


@dataclass(frozen=True, slots=True)
class Restated:
    root: Written | None  # None where no row has an answer
    endings: list[Ending]  # one for each rule
    asked: dict[str, list[Condition]]  # by feature, both sides of each question
    reached: set[Way]
    lost: list[Ending]  # reached by some rows to which no pair of conditions can give a rule


def restate(root: Way, features: Sequence[Feature], nodes: int, limits: Limits) -> Restated:
    """`nodes` is the size of the source."""
    whole = {feature.name: valid_values(replace(feature, has_gaps=True), takes_unknown=True) for feature in features}
    work = _Restating(nodes, limits)
    node = run(work.follow(root, whole))
    written = run(work.written(node, whole, 0)) if node else None
    return Restated(written, work.endings, work.asked, work.reached, work.lost)


class _Restating:
    def __init__(self, nodes: int, limits: Limits) -> None:
        self.endings: list[Ending] = []
        self.asked: dict[str, list[Condition]] = {}
        self.reached: set[Way] = set()
        self.lost: list[Ending] = []
        self._limits = limits
        self._most_rules = min(limits.max_leaves, _FIXED_RULES + _RULES_FOR_A_NODE * nodes)
        self._rules = 0
        self._trials_left = _FIXED_TRIALS + _TRIALS_FOR_A_NODE * nodes

    def follow(self, way: Way | _Undecided, region: _Region) -> Recursive[_Node | None]:
        while isinstance(way, Fork):
            self.reached.add(way)
            way = _decided(way, way.branches, way.if_none)
        if not isinstance(way, _Undecided):
            self.reached.add(way)
            self._count_rules(way is not None)
            return way
        feature = next(simple_parts(way.branches[0][0])).feature
        parts = self._parts(way, region[feature])
        sides = []
        for condition, onwards in parts:
            if node := (yield self.follow(onwards, {**region, feature: condition})):
                sides.append(_Side(condition, node))
        if len(parts) == len(sides) == 1:
            return sides[0].node
        joined: _Node | None = yield self._joined(sides)
        return joined

    def written(self, node: _Node, region: _Region, depth: int) -> Recursive[Written]:
        self._limits.check_tree(depth=depth)
        if isinstance(node, Ending):
            self.endings.append(node)
            return node.answer
        below = []
        for condition, child in node:
            below.append((yield self.written(child, {**region, condition.feature: condition}, depth + 1)))
        yes, no = (_without_implied_ends(side.condition, region[side.condition.feature]) for side in node)
        self.asked.setdefault(yes.feature, []).extend((yes, no))
        return Question(yes, below[0], below[1], no)

    def _parts(self, way: _Undecided, arriving: Condition) -> list[tuple[Condition, Way | _Undecided]]:
        """The values that arrive, parted by what is left to decide for them."""
        feature, fork = arriving.feature, way.fork
        # Branches behind one about another feature wait their turn, or their cuts would split that one's rules too.
        first, *rest = way.branches
        leading = [
            first,
            *takewhile(lambda branch: all(each.feature == feature for each in simple_parts(branch[0])), rest),
        ]
        asked = [each for predicate, _ in leading for each in simple_parts(predicate)]
        pieces = list(_pieces(arriving, [cut for each in asked if each.feature == feature for cut in each.cuts]))
        waiting = way.branches[len(leading) :]
        self._spend(len(pieces) * (len(asked) + len(waiting)))
        groups: dict[Way | _Undecided, list[Condition]] = {}
        for piece, value in pieces:
            left = ((given(predicate, feature, value), child) for predicate, child in leading)
            groups.setdefault(_decided(fork, chain(left, waiting), way.otherwise), []).append(piece)
        parts = [(condition, onwards) for onwards, alike in groups.items() for condition in _unbroken(alike)]
        if isinstance(arriving, Range):
            return sorted(parts, key=lambda part: part[0].start if isinstance(part[0], Range) else LAST)
        places = {child: place for place, (_, child) in enumerate(way.branches)}
        return sorted(
            parts, key=lambda part: -1 if isinstance(part[1], _Undecided) else places.get(part[1], len(places))
        )

    def _joined(self, sides: list[_Side]) -> Recursive[_Node | None]:
        """One node that leads to each of these, and leaves all other values without a rule."""
        if len(sides) < 2:
            only: _Node | None = (yield self._only_for(*sides[0])) if sides else None
            return only
        return _halved(sides)

    def _only_for(self, condition: Condition, node: _Node) -> Recursive[_Node | None]:
        """A question needs two sides. So where just one has answers, each of its rules takes on the condition."""
        self._spend(1)
        if isinstance(node, Ending):
            if halves := _any_halves(condition):
                self._count_rules(1)
                return _Side(halves[0], node), _Side(halves[1], node)
            self.lost.append(node)
            return None
        if node[0].condition.feature == condition.feature:
            return node
        sides = []
        for side in node:
            if child := (yield self._only_for(condition, side.node)):
                sides.append(_Side(side.condition, child))
        joined: _Node | None = yield self._joined(sides)
        return joined

    def _count_rules(self, more: int) -> None:
        self._rules += more
        if self._rules > self._most_rules:
            raise LimitError(f"The tree would have more than {self._most_rules:,} leaves, which is the limit.")

    def _spend(self, trials: int) -> None:
        self._trials_left -= trials
        if self._trials_left < 0:
            raise LimitError("A node has too many branches, or predicates too entangled, to be stated as rules.")


def _decided(fork: Fork, branches: Iterable[tuple[Predicate, Way]], otherwise: Way) -> Way | _Undecided:
    left = []
    for predicate, child in branches:
        if not isinstance(predicate, Truth):
            left.append((predicate, child))
        elif predicate is not Truth.FALSE and (predicate is not Truth.UNKNOWN or fork.stops_at_unknown):
            otherwise = {Truth.TRUE: child, Truth.UNKNOWN: fork.if_unknown}.get(predicate)
            break
    return _Undecided(fork, tuple(left), otherwise) if left else otherwise


def _pieces(arriving: Condition, cuts: Sequence[Cut]) -> Iterator[tuple[Condition, Value]]:
    """Each with one of its values. Ranges come in order, and a gap last."""
    name = arriving.feature
    if isinstance(arriving, Range):
        inside = sorted({cut for cut in cuts if arriving.start < cut < arriving.stop})
        for start, stop in pairwise([arriving.start, *inside, arriving.stop]):
            if has_numbers(start, stop):
                yield Range.between(name, start, stop), start.first_after
    else:
        yield from ((OneOf(name, (level,)), level) for level in arriving.categories)
        if arriving.other:
            yield OneOf(name, other=True), _NEW
    if arriving.missing:
        yield OneOf(name, missing=True), None


def _unbroken(pieces: list[Condition]) -> list[Condition]:
    """As few conditions as take just these pieces."""
    runs = [[pieces[0]]]
    for last, piece in pairwise(pieces):
        if isinstance(last, Range) and isinstance(piece, Range) and has_numbers(last.stop, piece.start):
            runs.append([])
        runs[-1].append(piece)
    return list(map(_hull, runs))


def _hull(conditions: Sequence[Condition]) -> Condition:
    name, missing = conditions[0].feature, any(each.missing for each in conditions)
    if ranges := [each for each in conditions if isinstance(each, Range)]:
        return Range.between(name, ranges[0].start, ranges[-1].stop, missing)
    sets = [each for each in conditions if isinstance(each, OneOf)]
    levels = tuple(level for each in sets for level in each.categories)
    return OneOf(name, levels, missing, any(each.other for each in sets))


def _halved(sides: list[_Side]) -> _Node:
    if len(sides) == 1:
        return sides[0].node
    last = sides[-1].condition
    middle = len(sides) - 1 if last == OneOf(last.feature, missing=True) else len(sides) // 2
    yes, no = (
        _Side(_hull([side.condition for side in half]), _halved(half)) for half in (sides[:middle], sides[middle:])
    )
    return yes, no


def _any_halves(condition: Condition) -> tuple[Condition, Condition] | None:
    cuts = (
        [Cut(end, is_after) for end in (0.0, *condition.ends.values()) for is_after in (False, True)]
        if isinstance(condition, Range)
        else []
    )
    pieces = [piece for piece, _ in _pieces(condition, cuts)]
    return (_hull(pieces[:-1]), pieces[-1]) if len(pieces) > 1 else None


def _without_implied_ends(condition: Condition, arriving: Condition) -> Condition:
    if not (isinstance(condition, Range) and isinstance(arriving, Range)):
        return condition
    start = condition.start if has_numbers(arriving.start, condition.start) else FIRST
    stop = condition.stop if has_numbers(condition.stop, arriving.stop) else LAST
    return Range.between(condition.feature, start, stop, condition.missing)
