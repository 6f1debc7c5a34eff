"""From a source's forks to a tree, with notices of all that has no rule and all that no row can reach."""

import hashlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from glasstree.errors import InputError, Notice
from glasstree.importing.predicates import Ending, Fork, Way
from glasstree.importing.restating import Restated, restate
from glasstree.limits import Limits
from glasstree.training.usual import usual_in_source
from glasstree.tree import OneOf, Tree
from glasstree.tree.conditions import Condition
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, CategoricalFeature, Feature, Level, Schema
from glasstree.tree.source import TreeSource
from glasstree.wording import Vocabulary, counted, joined, level_text, one_line, quoted

_MOST_NAMED = 6
_NOT_LISTED = "categories_not_listed"
_OUTLAST_AN_EDIT = ("outputs_left_out", "source_not_kept")
_ONE_SIDED = "It answers for only one value of a feature on the way, and a question needs two sides."


class Imported(NamedTuple):
    tree: Tree
    source: TreeSource


def source_of(content: bytes, format: str, tool: str | None = None, notices: Sequence[Notice] = ()) -> TreeSource:
    sha256, file = hashlib.sha256(content).hexdigest(), b64encode(content).decode()
    return TreeSource(format=format, sha256=sha256, tool=tool, file=file, notices=tuple(notices))


def assemble(
    root: Way,
    schema: Schema,
    source: TreeSource,
    limits: Limits,
    *,
    name: str | None,
    positive: Level | None = None,
    is_written: bool = False,
) -> Imported:
    """The features that no question asks about become columns that an input may name, to no effect."""
    limits.check_tree(classes=len(schema.target.classes), features=len(schema.features))
    forks = _forks(root)
    restated = restate(root, schema.features, sum(len(fork.branches) for fork in forks), limits)
    if restated.root is None:
        why = f" {_ONE_SIDED}" * bool(restated.lost)
        raise InputError(f"The tree gives no row an answer that a rule can state.{why}")
    asked = restated.asked
    limits.check_tree(categories=sum(len(schema[name].levels) * len(sides) // 2 for name, sides in asked.items()))
    schema = replace(
        schema,
        features=tuple(_as_asked(feature, asked[feature.name]) for feature in schema.features if feature.name in asked),
        other_columns=(*schema.other_columns, *(each.name for each in schema.features if each.name not in asked)),
    )
    tree = Tree.from_nodes(restated.root, schema, name=name, positive=positive)
    claims = tuple(ending.claim for ending in restated.endings)
    notices = (*source.notices, *_left_out(forks, restated), *_left_without_rule(tree))
    has_claims = any(claim.rows is not None for claim in claims)
    claimed = zip(tree.rules, claims, strict=True)
    small = tuple(rule.leaf.id for rule, claim in claimed if 0 < (claim.rows or 0) < FEWEST_ROWS_SHOWN)
    source = replace(source, claims=claims if has_claims else (), small_leaves=small, notices=notices)
    return Imported(tree if is_written else replace(tree, usual=usual_in_source(tree, source)), source)


def after_editing(source: TreeSource, parent: Tree, tree: Tree, numbers: Sequence[int]) -> TreeSource:
    """Claims and most notices are about the tree that the file held. `numbers` are its nodes' numbers in the parent."""
    was = {node: parent.estimates.predictions[node] for node in source.small_leaves}
    small = tuple(rule.leaf.id for rule in tree.rules if was.get(numbers[rule.leaf.id]) == rule.leaf.prediction)
    standing = (each for each in source.notices if each.code in _OUTLAST_AN_EDIT)
    told = {each.feature for each in source.notices if each.code == _NOT_LISTED}
    unlisted = (
        not_listed(each)
        for each in tree.used_features
        if each.is_open and (each.name in told or each.name not in parent.schema.positions)
    )
    return replace(source, claims=(), small_leaves=small, notices=(*standing, *unlisted, *_left_without_rule(tree)))


def not_listed(feature: Feature) -> Notice:
    named = some([quoted(level_text(level)) for level in feature.levels], "or")
    text = (
        f"A value of {quoted(feature.name)} other than {named} counts as none of them, even if it is misspelt or coded "
        "otherwise. To refuse such rows, list all its values: under `categories`, or in an edit's `otherwise`."
    )
    return Notice(_NOT_LISTED, text, feature.name)


def _left_without_rule(tree: Tree) -> Iterator[Notice]:
    words = Vocabulary(tree.schema)
    nodes: dict[str, dict[str, list[int]]] = {}
    for split in tree.splits:
        for left in split.unanswered:
            nodes.setdefault(split.feature, {}).setdefault(words.predicate(left, most=_MOST_NAMED), []).append(split.id)
    for feature, places in nodes.items():
        told = [f"{what} (at node{'s' * (len(at) > 1)} {some(list(map(str, at)))})" for what, at in places.items()]
        text = f"No rule applies where {words.name(feature)} is {some(told, 'or')}."
        yield Notice("values_without_rule", text, feature)
    if needed := [words.name(each.name) for each in tree.used_features if not each.has_gaps]:
        yield Notice("gaps_without_rule", f"No rule applies where the path needs a missing {some(needed, 'or')}.")


def _as_asked(feature: Feature, conditions: Sequence[Condition]) -> Feature:
    feature = replace(feature, has_gaps=any(each.missing for each in conditions))
    if isinstance(feature, CategoricalFeature):
        return replace(feature, is_open=any(isinstance(each, OneOf) and each.other for each in conditions))
    return feature


def _forks(root: Way) -> list[Fork]:
    forks = [root] if isinstance(root, Fork) else []
    for fork in forks:
        forks += [child for _, child in fork.branches if isinstance(child, Fork)]
    return forks


def _left_out(forks: Sequence[Fork], restated: Restated) -> Iterator[Notice]:
    children = (child for fork in forks if fork in restated.reached for _, child in fork.branches)
    if dead := [_name(child) for child in children if child and child not in restated.reached]:
        text = f"No row can reach {counted(len(dead), 'branch', 'branches')} of the source: {some(dead)}."
        yield Notice("unreachable_branch", f"{text} The rules leave out all that no row can reach.")
    if lost := list(dict.fromkeys(map(_name, restated.lost))):
        text = f"Some rows that the source answers at {some(lost)} have no rule here."
        yield Notice("unstated_branch", f"{text} {_ONE_SIDED}")


def _name(way: Fork | Ending) -> str:
    return one_line(way.name if isinstance(way, Fork) else way.claim.node)


def some(texts: Sequence[str], word: str = "and") -> str:
    more = len(texts) - _MOST_NAMED
    return joined([*texts[:_MOST_NAMED], f"{more:,} more"] if more > 1 else texts, word)
