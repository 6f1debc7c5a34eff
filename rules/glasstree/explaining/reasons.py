"""The fewest of a path's conditions that guarantee its class.

A leaf of another class is ruled out by each feature on which it and the rule share no value. A set of the rule's
conditions is enough exactly when it rules out every such leaf, so the reason is a smallest hitting set.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from glasstree.outcomes import Wording
from glasstree.tree import Tree
from glasstree.tree.conditions import Condition, OneOf, intersect, overlap
from glasstree.tree.nodes import Leaf, Rule
from glasstree.tree.schema import Row, Value
from glasstree.wording import joined

# For a rule of up to this many conditions the reason is the smallest. Past it, none of its conditions can be dropped.
EXACT_UP_TO = 16
CATEGORIES_NAMED = 4


def sufficient_conditions(tree: Tree, rule: Rule) -> tuple[Condition, ...]:
    if not tree.labels_under[0]:
        return rule.conditions
    rivals = ~tree.labels_under[rule.leaf.id]
    kept = {condition.feature: condition for condition in fewest_of(tree, rule.conditions, rule.leaf)}
    answers = [tree.regions.branch[node].condition for node in tree.regions.way_to(rule.leaf.id)]
    for feature in kept:
        _widen(tree, kept, [answer for answer in answers if answer.feature == feature], rivals)
    return tuple(kept.values())


def fewest_of(tree: Tree, conditions: Sequence[Condition], leaf: Leaf) -> tuple[Condition, ...]:
    """Of conditions that together guarantee a leaf's class."""
    clashes, count = _clashes(tree, conditions, ~tree.labels_under[leaf.id]), len(conditions)
    chosen = _smallest_hitting(clashes) if count <= EXACT_UP_TO else _irreducible_hitting(clashes, count)
    return tuple(condition for at, condition in enumerate(conditions) if chosen >> at & 1)


def reason_text(words: Wording, rule: Rule, conditions: Sequence[Condition]) -> str:
    said = words.conditions(conditions, most=CATEGORIES_NAMED)
    if not words.tree.labels_under[0]:
        return words.if_then(said, rule.leaf.prediction)
    predicts = f"The model {words.does(rule.leaf.prediction)}"
    if words.tree.regions.unanswered:
        predicts = f"If any rule applies, the model {words.does(rule.leaf.prediction)}"
    if not conditions:
        return f"{predicts} for every row."
    kept = {condition.feature for condition in conditions}
    idle = joined([words.name(condition.feature) for condition in rule.conditions if condition.feature not in kept])
    return f"{predicts} whenever {said}." + (
        f" The path also asks about {idle}, which cannot change the answer." if idle else ""
    )


def own_first(conditions: Sequence[Condition], row: Row) -> list[Condition]:
    """With the row's own category at the head of each list, so that a list that is cut short still shows it."""
    return [_led_by(row[each.feature], each) if isinstance(each, OneOf) else each for each in conditions]


def _led_by(value: Value, condition: OneOf) -> OneOf:
    levels = condition.categories
    if len(levels) <= CATEGORIES_NAMED or value not in condition.members:
        return condition
    at = levels.index(value)
    return replace(condition, categories=levels[at : at + 1] + levels[:at] + levels[at + 1 :])


def _clashes(tree: Tree, conditions: Sequence[Condition], rivals: int) -> list[int]:
    """For the rival leaves, the conditions that rule each out, as bits. No set in the answer holds another."""
    by_feature = {condition.feature: (1 << at, condition) for at, condition in enumerate(conditions)}
    found: list[int] = []
    # Fewest clashes first, so that a set that is found spares the search every subtree with a superset of it.
    by_size: list[list[tuple[int, int]]] = [[] for _ in range(len(conditions) + 1)]
    by_size[0].append((0, 0))
    for waiting in by_size:
        while waiting:
            node, clash = waiting.pop()
            if not tree.labels_under[node] & rivals or any(smaller & clash == smaller for smaller in found):
                continue
            if not tree.regions.children[node]:
                found.append(clash)
            for child in tree.regions.children[node]:
                region = tree.regions.condition[child]
                bit, condition = by_feature.get(region.feature, (0, region))
                grown = clash | bit if bit and not overlap(condition, region) else clash
                by_size[grown.bit_count()].append((child, grown))
    return found


def _smallest_hitting(sets: list[int]) -> int:
    """Of equally small answers, the search prefers conditions that the path asks earlier."""
    size = 0
    while (chosen := _hitting(sets, size)) is None:
        size += 1
    return chosen


def _hitting(sets: list[int], size: int) -> int | None:
    if not sets:
        return 0
    if not size:
        return None
    for bit in _bits(min(sets, key=int.bit_count)):
        rest = _hitting([each for each in sets if not each & bit], size - 1)
        if rest is not None:
            return rest | bit
        sets = [each & ~bit for each in sets]
    return None


def _irreducible_hitting(sets: list[int], count: int) -> int:
    chosen = (1 << count) - 1
    for at in reversed(range(count)):
        without = chosen & ~(1 << at)
        if all(each & without for each in sets):
            chosen = without
    return chosen


def _bits(members: int) -> Iterator[int]:
    return (1 << at for at in range(members.bit_length()) if members >> at & 1)


def _widen(tree: Tree, kept: dict[str, Condition], answers: list[Condition], rivals: int) -> None:
    """Drop the answers about one kept feature that the class does not need, such as one end of a range."""
    feature = answers[0].feature
    for at in reversed(range(len(answers))):
        if fewer := answers[:at] + answers[at + 1 :]:
            wider = reduce(intersect, fewer)
            if wider == kept[feature] or not _reaches_rival(tree, kept | {feature: wider}, rivals):
                answers, kept[feature] = fewer, wider


def _reaches_rival(tree: Tree, conditions: Mapping[str, Condition], rivals: int) -> bool:
    waiting = [0]
    while waiting:
        node = waiting.pop()
        if not tree.regions.children[node]:
            return True
        for child in tree.regions.children[node]:
            region = tree.regions.condition[child]
            condition = conditions.get(region.feature)
            if tree.labels_under[child] & rivals and (condition is None or overlap(condition, region)):
                waiting.append(child)
    return False
