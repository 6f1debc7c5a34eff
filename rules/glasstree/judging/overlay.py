"""Cut the space of inputs by two trees at once, and join neighbouring pieces."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle, filterfalse
from typing import NamedTuple, Self, TypeAlias

from glasstree.errors import InputError
from glasstree.tree import Tree
from glasstree.tree.conditions import LAST, Condition, Cut, OneOf, Range, intersect, is_empty, overlap, valid_values
from glasstree.tree.nodes import Split
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Schema, fold
from glasstree.wording import level_text, quoted

# Conditions by the name of their feature.
Region: TypeAlias = dict[str, Condition]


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

    def __init__(self, tree: Tree, joint: Schema, stopped_at: set[int]) -> None:
        """`stopped_at` holds the nodes where rows of the table stop."""
        features = {fold(feature.name): feature for feature in joint.features}
        self.ways: dict[int, list[tuple[Condition, int | None]]] = {}
        self.refusing: set[str] = set()
        self._intersect = cache(intersect)  # the same two conditions meet in many pieces
        for node in tree.nodes:
            if isinstance(node, Split):
                own, shared = tree.schema[node.feature], features[fold(node.feature)]
                self.ways[node.id] = [(_restated(way.condition, own, shared), way.child) for way in (node.yes, node.no)]
                refusals = [_restated(left, own, shared) for left in node.unanswered]
                if not tree.takes_unknown:
                    refusals.append(_refused(own, shared, met_by_rows=node.id in stopped_at))
                for refused in filterfalse(is_empty, refusals):
                    self.ways[node.id].append((refused, None))
                    self.refusing.add(shared.name)

    def pieces(self, region: Region) -> Iterator[tuple[Region, int]]:
        """The parts of a region, each with the node where its rows stop: a leaf, or a question that refuses them."""
        waiting = [(region, 0)]
        while waiting:
            region, node = waiting.pop()
            if node not in self.ways:
                yield region, node
                continue
            for condition, child in reversed(self.ways[node]):
                so_far = region.get(condition.feature)
                if so_far is not None and not overlap(so_far, condition):
                    continue
                narrowed = condition if so_far is None else self._intersect(so_far, condition)
                if is_empty(narrowed):
                    continue
                if child is None:
                    yield region | {condition.feature: narrowed}, node
                else:
                    waiting.append((region | {condition.feature: narrowed}, child))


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


@dataclass(frozen=True, slots=True)
class OverlayPiece:
    region: Region
    answers: tuple[Level | None, Level | None]
    rows: int


def joined_up(pieces: list[OverlayPiece], joint: Schema, always_stated: set[str]) -> list[OverlayPiece]:
    """Join pieces with the same answers that differ in one feature alone, for as long as any can be."""
    marked = [_Marked.of(piece) for piece in pieces]
    visits, unchanged = cycle(joint.features), 0
    while unchanged < len(joint.features):
        feature, before = next(visits), len(marked)
        marked = _joined_by(feature, marked, may_drop=feature.name not in always_stated)
        unchanged = 1 if len(marked) < before else unchanged + 1
    return [each.piece for each in marked]


class _Marked(NamedTuple):
    """A piece's hashes, by which the few that might be joined are found without comparing conditions."""

    piece: OverlayPiece
    by_feature: dict[str, int]
    total: int

    @classmethod
    def of(cls, piece: OverlayPiece) -> Self:
        hashes = {name: hash(condition) for name, condition in piece.region.items()}
        return cls(piece, hashes, hash(piece.answers) + sum(hashes.values()))


def _joined_by(feature: Feature, marked: list[_Marked], *, may_drop: bool) -> list[_Marked]:
    name = feature.name
    rests = [total - by_feature.get(name, 0) for _, by_feature, total in marked]
    sharing, alone = Counter(rests), []
    alike: dict[Hashable, list[OverlayPiece]] = defaultdict(list)
    for each, rest in zip(marked, rests, strict=True):
        if sharing[rest] == 1:
            alone.append(each)
        else:
            others = frozenset(condition for other, condition in each.piece.region.items() if other != name)
            alike[each.piece.answers, others].append(each.piece)
    return alone + [_Marked.of(piece) for group in alike.values() for piece in _joined_along(feature, group, may_drop)]


def _joined_along(feature: Feature, pieces: list[OverlayPiece], may_drop: bool) -> list[OverlayPiece]:
    name = feature.name
    if len(pieces) == 1 or any(name not in piece.region for piece in pieces):
        return pieces

    def start(piece: OverlayPiece) -> Cut:
        condition = piece.region[name]
        return LAST if isinstance(condition, OneOf) else condition.start

    done: list[OverlayPiece] = []
    for piece in sorted(pieces, key=start):
        if done and (union := _union(feature, done[-1].region[name], piece.region[name])):
            done[-1] = OverlayPiece(done[-1].region | {name: union}, piece.answers, done[-1].rows + piece.rows)
        else:
            done.append(piece)
    known = valid_values(feature, takes_unknown=False)
    if may_drop and len(done) == 1 and intersect(known, done[0].region[name]) == known:
        return [replace(done[0], region={key: value for key, value in done[0].region.items() if key != name})]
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
