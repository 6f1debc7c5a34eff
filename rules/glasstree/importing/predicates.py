"""A tree as its source states it: ordered branches under predicates that may be true, false or unknown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple, TypeAlias

from glasstree.tree import Answer
from glasstree.tree.conditions import Cut
from glasstree.tree.schema import Value
from glasstree.tree.source import Claim


class Truth(Enum):
    TRUE = auto()
    FALSE = auto()
    UNKNOWN = auto()  # it needs a value that is missing
    NO_RULE = auto()  # the source refuses the value, or goes on in a way that no condition can state

    @staticmethod
    def of(holds: bool) -> "Truth":
        return Truth.TRUE if holds else Truth.FALSE


@dataclass(frozen=True, slots=True, eq=False)
class Simple:
    """Any function of one feature. For a number, its truth changes only at `cuts`."""

    feature: str
    truth: Callable[[Value], Truth]
    cuts: Sequence[Cut] = ()


Operator: TypeAlias = Literal["and", "or", "xor", "surrogate"]


class Compound(NamedTuple):
    operator: Operator
    parts: tuple["Predicate", ...]


Predicate: TypeAlias = Truth | Simple | Compound


@dataclass(frozen=True, slots=True, eq=False)
class Ending:
    answer: Answer
    claim: Claim


@dataclass(slots=True, eq=False)
class Fork:
    """A row takes the first branch whose predicate is true. A way that is None leads to no answer."""

    name: str
    branches: list[tuple[Predicate, "Way"]] = field(default_factory=list)
    if_none: "Way" = None
    stops_at_unknown: bool = True  # otherwise an unknown predicate counts as false
    if_unknown: "Way" = None


Way: TypeAlias = Fork | Ending | None


def simple_parts(predicate: Predicate) -> Iterator[Simple]:
    if isinstance(predicate, Simple):
        yield predicate
    elif isinstance(predicate, Compound):
        for part in predicate.parts:
            yield from simple_parts(part)


def given(predicate: Predicate, feature: str, value: Value) -> Predicate:
    """What is left of a predicate once one feature's value is known."""
    if isinstance(predicate, Simple) and predicate.feature == feature:
        return predicate.truth(value)
    if isinstance(predicate, Compound):
        return compound(predicate.operator, [given(part, feature, value) for part in predicate.parts])
    return predicate


def compound(operator: Operator, parts: Sequence[Predicate]) -> Predicate:
    """In three-valued logic, and as simple as the parts that are already decided allow."""
    if operator == "surrogate":
        return _first_known(parts)
    if Truth.NO_RULE in parts:
        return Truth.NO_RULE
    if operator == "xor":
        if Truth.UNKNOWN in parts:
            return Truth.UNKNOWN
        undecided = [part for part in parts if not isinstance(part, Truth)]
        is_odd = parts.count(Truth.TRUE) % 2
        return Compound(operator, (*undecided, *[Truth.TRUE] * is_odd)) if undecided else Truth.of(bool(is_odd))
    decisive, idle = (Truth.FALSE, Truth.TRUE) if operator == "and" else (Truth.TRUE, Truth.FALSE)
    if decisive in parts:
        return decisive
    left = tuple(dict.fromkeys(part for part in parts if part is not idle))
    return idle if not left else left[0] if len(left) == 1 else Compound(operator, left)


def _first_known(parts: Sequence[Predicate]) -> Predicate:
    left = tuple(part for part in parts if part is not Truth.UNKNOWN)
    if not left:
        return Truth.UNKNOWN
    return left[0] if len(left) == 1 or isinstance(left[0], Truth) else Compound("surrogate", left)
