"""Cut the space of inputs by two trees at once, and join neighbouring pieces."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse
from typing import TypeAlias

from glasstree.errors import InputError
from glasstree.tree import Tree
from glasstree.tree.conditions import LAST, Condition, Cut, OneOf, Range, intersect, is_empty, overlap, valid_values
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Schema, fold
from glasstree.wording import level_text, quoted

# The code of a condition, by the name of its feature.
CodedRegion: TypeAlias = dict[str, int]


class Codebook:
    """Conditions as numbers, since the same few meet in very many pieces and are slow to compare."""

    def __init__(self) -> None:
        self.conditions: dict[int, Condition] = {}
        self.code = cache(self._new_code)
        self.narrowed = cache(self._narrowed)

    def _new_code(self, condition: Condition) -> int:
        code = (len(self.conditions) + 1) ** 3  # so that different sets of codes seldom have one sum
        self.conditions[code] = condition
        return code

    def _narrowed(self, first: int, second: int) -> int | None:
        one, other = self.conditions[first], self.conditions[second]
        return self.code(intersect(one, other)) if overlap(one, other) else None


def spelling(level: Level, *, keep_case: bool = False) -> str:
    return fold(level_text(level), keep_case=keep_case)


def joint_schema(first: Tree, second: Tree) -> Schema:
    """The features that either tree asks about, with every value that either model knows for them."""
    joint: dict[str, Feature] = {}
    for tree, other in ((first, second), (second, first)):
        twins = {fold(feature.name): feature for feature in other.schema.features}
        for feature in tree.used_features:
            twin = twins.get(fold(feature.name), feature)
            if twin.kind != feature.kind and twin in other.used_features:
                raise InputError(
                    f"One model reads {quoted(feature.name)} as numbers and the other as categories, so their rules "
                    "cannot be compared. Train both with it listed under `categorical`.",
                    column=feature.name,
                )
            joint.setdefault(fold(feature.name), _widened(feature, twin))
    return replace(first.schema, features=tuple(sorted(joint.values(), key=lambda feature: feature.name)))


def _widened(feature: Feature, twin: Feature) -> Feature:
    feature = replace(feature, has_gaps=feature.has_gaps or twin.has_gaps)
    if not (isinstance(feature, CategoricalFeature) and isinstance(twin, CategoricalFeature)):
        return feature
    keep_case = feature.keeps_case or twin.keeps_case
    known = {spelling(level, keep_case=keep_case) for level in feature.categories}
    added = tuple(level for level in twin.categories if spelling(level, keep_case=keep_case) not in known)
    feature = replace(feature, is_open=feature.is_open or twin.is_open)
    return replace(feature, categories=feature.categories + added, is_ordered=feature.is_ordered and not added)


class Cutter:
    """One tree's questions, restated in the joint schema."""

    def __init__(self, tree: Tree, joint: Schema, codebook: Codebook, stopped_at: set[int]) -> None:
        """`stopped_at` holds the nodes where rows of the table stop."""
        features = {fold(feature.name): feature for feature in joint.features}
        self.refusing: set[str] = set()
        self._narrowed = codebook.narrowed
        self._questions: dict[int, tuple[str, list[tuple[int, int | None]]]] = {}
        for node in tree.splits:
            own, shared = tree.schema[node.feature], features[fold(node.feature)]
            refusals = [_restated(left, own, shared) for left in node.unanswered]
            if not tree.takes_unknown:
                refusals.append(_refused(own, shared, met_by_rows=node.id in stopped_at))
            ways: list[tuple[Condition, int | None]] = [(each, None) for each in filterfalse(is_empty, refusals[::-1])]
            self.refusing.update([shared.name] * bool(ways))
            ways += [(_restated(way.condition, own, shared), way.child) for way in (node.no, node.yes)]
            self._questions[node.id] = shared.name, [(codebook.code(way), to) for way, to in ways if not is_empty(way)]

    def pieces(self, region: CodedRegion) -> Iterator[tuple[CodedRegion, int]]:
        """The parts of a region, each with the node where its rows stop: a leaf, or a question that refuses them."""
        waiting = [(region, 0)]
        while waiting:
            region, node = waiting.pop()
            if node not in self._questions:
                yield region, node
                continue
            name, ways = self._questions[node]
            so_far = region.get(name)
            for code, child in ways:
                if narrowed := self._narrowed(so_far, code) if so_far else code:
                    part = region if narrowed == so_far else {**region, name: narrowed}
                    if child is None:
                        yield part, node
                    else:
                        waiting.append((part, child))


def _matching(levels: Iterable[Level], own: CategoricalFeature, shared: CategoricalFeature) -> set[Level]:
    wanted = {spelling(level, keep_case=own.keeps_case) for level in levels}
    return {level for level in shared.categories if spelling(level, keep_case=own.keeps_case) in wanted}


def _restated(condition: Condition, own: Feature, shared: Feature) -> Condition:
    if not (isinstance(own, CategoricalFeature) and isinstance(shared, CategoricalFeature)):
        return replace(condition, feature=shared.name)
    assert isinstance(condition, OneOf)
    taken = _matching(condition.categories, own, shared)
    if condition.other:
        taken |= set(shared.categories) - _matching(own.categories, own, shared)
    return replace(condition, feature=shared.name, categories=tuple(c for c in shared.categories if c in taken))


def _refused(own: Feature, shared: Feature, *, met_by_rows: bool) -> OneOf:
    """What a model has no rule for. Values that neither model knows matter only where the table has them."""
    missing = not own.has_gaps and (shared.has_gaps or met_by_rows)
    if not (isinstance(own, CategoricalFeature) and isinstance(shared, CategoricalFeature)) or own.is_open:
        return OneOf(shared.name, missing=missing)
    known = _matching(own.categories, own, shared)
    return OneOf(
        shared.name, tuple(c for c in shared.categories if c not in known), missing, met_by_rows or shared.is_open
    )


@dataclass(slots=True, eq=False)
class OverlayPiece:
    region: CodedRegion
    answers: tuple[Level | None, Level | None]
    rows: int


def joined_up(
    pieces: list[OverlayPiece], joint: Schema, codebook: Codebook, always_stated: set[str]
) -> list[OverlayPiece]:
    """Join pieces with the same answers that differ in one feature alone, for as long as any can be."""
    neighbours = _Neighbours(pieces)
    while neighbours.unvisited:
        for feature in joint.features:
            for group in neighbours.along(feature.name):
                joined = _joined_along(feature, group, codebook, may_drop=feature.name not in always_stated)
                neighbours.exchange(group, joined)
    return list(neighbours.pieces)


class _Neighbours:
    """For each feature, pieces are filed under the sum of their other codes. Only those filed together can join."""

    def __init__(self, pieces: list[OverlayPiece]) -> None:
        self.pieces: dict[OverlayPiece, None] = {}
        self.unvisited: dict[str, dict[int, list[OverlayPiece]]] = defaultdict(dict)
        self._first: dict[str, dict[int, OverlayPiece]] = defaultdict(dict)
        self._shared: dict[tuple[str, int], list[OverlayPiece]] = {}
        self.exchange([], pieces)

    def exchange(self, old: list[OverlayPiece], new: list[OverlayPiece]) -> None:
        for piece in set(old).difference(new):
            del self.pieces[piece]
        for piece in filterfalse(self.pieces.__contains__, new):
            self.pieces[piece] = None
            total = hash(piece.answers) + sum(piece.region.values())
            for name, code in piece.region.items():
                if (first := self._first[name].setdefault(rest := total - code, piece)) is not piece:
                    self.unvisited[name][rest] = filed = self._shared.setdefault((name, rest), [first])
                    filed.append(piece)

    def along(self, name: str) -> Iterator[list[OverlayPiece]]:
        """Each set of pieces that are alike but for this feature, if it has gained one since it was last given."""
        for filed in self.unvisited.pop(name, {}).values():
            alike: dict[Hashable, list[OverlayPiece]] = defaultdict(list)
            for piece in filter(self.pieces.__contains__, filed):
                alike[piece.answers, frozenset(piece.region.values()) - {piece.region[name]}].append(piece)
            yield from (group for group in alike.values() if len(group) > 1)


def _joined_along(
    feature: Feature, pieces: list[OverlayPiece], codebook: Codebook, *, may_drop: bool
) -> list[OverlayPiece]:
    name = feature.name

    def condition(piece: OverlayPiece) -> Condition:
        return codebook.conditions[piece.region[name]]

    def start(piece: OverlayPiece) -> Cut:
        return own.start if isinstance(own := condition(piece), Range) else LAST

    done: list[OverlayPiece] = []
    for piece in sorted(pieces, key=start):
        if done and (union := _union(feature, condition(done[-1]), condition(piece))):
            region = done[-1].region | {name: codebook.code(union)}
            done[-1] = OverlayPiece(region, piece.answers, done[-1].rows + piece.rows)
        else:
            done.append(piece)
    known = valid_values(feature, takes_unknown=False)
    if may_drop and len(done) == 1 and intersect(known, condition(done[0])) == known:
        del done[0].region[name]
    return done


def _union(feature: Feature, first: Condition, second: Condition) -> Condition | None:
    """Ranges come in order, and before "is missing"."""
    missing = first.missing or second.missing
    if isinstance(first, Range):
        if isinstance(second, OneOf):
            return replace(first, missing=missing)
        return Range.between(first.feature, first.start, second.stop, missing) if first.stop == second.start else None
    assert isinstance(second, OneOf)
    taken = {*first.categories, *second.categories}
    known = feature.categories if isinstance(feature, CategoricalFeature) else ()
    return OneOf(first.feature, tuple(level for level in known if level in taken), missing, first.other or second.other)
