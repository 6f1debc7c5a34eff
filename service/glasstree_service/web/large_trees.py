"""What a page shows of a tree that is too large to show whole."""

from typing import NamedTuple

from glasstree.drawing import branch_svg, diagram_svg, short_svg
from glasstree.drawing.tabulating import Tables
from glasstree.tree import Tree
from glasstree.tree.conditions import Condition
from glasstree.tree.nodes import Leaf

# A larger tree is too sparse to read in a window, so it is drawn a few levels at a time.
MOST_LEAVES_DRAWN = 32
_LEVELS = 3

# Browsers take seconds to lay out, and to sort, a table of thousands of rules.
_MOST_RULES = 500

# A feature with more categories is typed, not chosen, since its list would be megabytes.
MOST_CHOICES = 2_000


class ShownBranch(NamedTuple):
    root: int
    conditions: list[Condition]  # on the way to the root
    svg: str
    is_part: bool
    short_svg: str | None  # the whole tree, with rules of one answer joined


def tables_of(tree: Tree) -> Tables:
    return Tables(tree, most_rules=_MOST_RULES)


def branch_around(tree: Tree, number: int) -> ShownBranch:
    """A question that one part shows folded is the root of the next."""
    short = short_svg(tree, MOST_LEAVES_DRAWN)
    if tree.leaves <= MOST_LEAVES_DRAWN:
        return ShownBranch(0, [], diagram_svg(tree, titled=False), is_part=False, short_svg=short)
    way = [split.id for split in tree.questions_above(number)] + [number] * (not isinstance(tree.nodes[number], Leaf))
    root = way[::_LEVELS][-1]
    return ShownBranch(
        root,
        list(tree.regions.conditions_at(root).values()),
        branch_svg(tree, root, _LEVELS),
        is_part=True,
        short_svg=short,
    )
