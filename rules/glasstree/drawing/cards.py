"""What a diagram or a map says of each node, in words and colours."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from glasstree.drawing.palette import (
    BLUE,
    GRID,
    INK,
    OTHER_CLASSES,
    PANEL,
    PAPER,
    RULE,
    VERMILION,
    class_colours,
    shade,
    share_of_range,
    tint,
)
from glasstree.outcomes import wording_of
from glasstree.tree import Tree
from glasstree.tree.nodes import Branch, Leaf, Node, Split
from glasstree.tree.schema import Level
from glasstree.tree.tallies import Tally
from glasstree.wording import counted

_MEAN_MARK = 0.02


class Entry(NamedTuple):
    label: str
    colour: str


class Card(NamedTuple):
    kind: Literal["question", "leaf", "joined", "folded"]
    caption: str
    heading: str
    details: Sequence[str]
    bar: Sequence[tuple[float, str]]  # shares of its length, with their colours
    fill: str
    stroke: str


class Cards:
    """For an external audience there is no count or rate, whether in words, shades or the widths of lines."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.words = wording_of(tree)
        self.with_counts = tree.evidence is not None and not tree.is_external
        self.colours = class_colours(tree)  # none where rules predict numbers, which are shaded instead
        leaves = [rule.leaf for rule in tree.rules]
        scores = [self.words.estimated(leaf, 0) for leaf in leaves]
        self.means = min(scores), max(scores)
        shaded = [] if self.colours else leaves
        ends = [end for leaf in shaded if leaf.evidence and leaf.rows for end in leaf.evidence.extent]
        self._focus = tree.focus if self.with_counts else None
        self._highest_risk = max(self._risk(leaf) for leaf in leaves)
        self._reach = min(ends, default=0.0), max(ends, default=0.0)

    def card(self, node: Node, most_categories: int | None = None) -> Card:
        if isinstance(node, Split):
            question = self.words.question(node, most=most_categories)
            return Card("question", "", question, self._details(node), self._bar(node.evidence), PAPER, RULE)
        return self._answer("leaf", node, node)

    def joined(self, node: Split) -> Card:
        """A card for all the rules under a question, which give one class."""
        return self._answer("joined", node, self._leaves_under(node)[0])

    def folded(self, node: Split, caption: str) -> Card:
        """A card that stands for a question and all below it."""
        heading = self.words.rules_under(node.id).capitalize()
        return Card("folded", caption, heading, self._details(node), self._bar(node.evidence), PANEL, RULE)

    def leaf_colours(self, leaf: Leaf) -> tuple[str, str]:
        if not self.colours:
            return shade(BLUE, share_of_range(self.words.estimated(leaf, 0), *self.means) * 0.7), BLUE
        colour = self.colours[self.tree.estimates.output(leaf.prediction)]
        return tint(colour, 0.16), colour

    def thickness(self, branch: Branch) -> float:
        nodes = self.tree.nodes
        return 1 + 4 * nodes[branch.child].rows / (nodes[0].rows or 1) if self.with_counts else 1.5

    def subtitle(self) -> str:
        tree = self.tree
        facts = [f"Predicts {self.words.subject}", counted(tree.leaves, "rule")]
        facts += [self.words.evidence_rows(tree.nodes[0].rows)] * self.with_counts
        facts += ["no evidence"] * (not tree.evidence)
        return " · ".join([*facts, f"fingerprint {tree.fingerprint[:12]}"])

    def key(self) -> list[Entry]:
        entries = [
            Entry(self._named(level), colour)
            for level, colour in zip(self.words.classes, self.colours, strict=True)
            if colour != OTHER_CLASSES
        ]
        others = self.colours.count(OTHER_CLASSES)
        return entries + [Entry(counted(others, "other class", "other classes"), OTHER_CLASSES)] * bool(others)

    def notes(self) -> list[str]:
        notes = ["A darker rule predicts more."] * (not self.colours and self.tree.leaves > 1)
        if self._highest_risk and self.tree.leaves > 1:
            orange = (
                "are flagged"
                if self.words.flags_from
                else f"are above the overall {self.words.score_name(self._focus)}"
            )
            notes.append(f"Orange cards {orange}: the darker, the higher the risk. The bluest have the lowest.")
        if self.with_counts:
            notes.append(self.words.bars(*self._reach))
        notes += self.words.how_rules_answer() + self.words.exceptions()
        if self.tree.leaves > 1 and (self.tree.regions.unanswered or not self.tree.train):
            notes.append("A value or a gap that no branch takes gets no prediction.")
        elif self.tree.leaves > 1 and not self.tree.takes_unknown:
            notes.append("A new category, or a gap that no branch takes, gets no prediction.")
        return notes

    def _answer(self, kind: Literal["leaf", "joined"], node: Node, leaf: Leaf) -> Card:
        words, (fill, stroke) = self.words, self.leaf_colours(leaf)
        if self._highest_risk:
            fill = self._risk_colour(node, leaf)
        details = [*words.action_sentence(leaf.prediction), *self._details(node)]
        if self._highest_risk and kind == "joined":
            risks = sorted(self._risk(each) for each in self._leaves_under(node) if each.rows)
            if risks and risks[0] < risks[-1]:
                details.append(f"{' to '.join(map(words.measure().shown, (risks[0], risks[-1])))} by rule")
        if self.with_counts and node.train and node.test:
            where = words.test_noun.removesuffix(" row").replace("-", " ")
            details.append(f"{where}: {words.tally_again(node.test, words.followed(node))}")
        caption = words.rules_under(node.id).capitalize()
        return Card(kind, caption, words.heading(leaf.prediction), details, self._bar(node.evidence), fill, stroke)

    def _risk_colour(self, node: Node, leaf: Leaf) -> str:
        """Blue below the cut-off, or the overall risk. The square root keeps 5% apart from 15% on a scale to 80%."""
        risk, middle = self._risk(node), self.words.flags_from or self._risk(self.tree.nodes[0])
        is_flag = self.words.is_flag(leaf.prediction)
        if risk > middle if is_flag is None else is_flag:
            return shade(VERMILION, 0.1 + 0.9 * math.sqrt(share_of_range(risk, middle, self._highest_risk)))
        return shade(BLUE, 0.35 * (1 - share_of_range(risk, 0.0, middle)))

    def _risk(self, node: Node) -> float:
        """As the card states it, or 0 where no class is followed."""
        return node.evidence.observed[self._focus] if self._focus is not None and node.evidence else 0.0

    def _leaves_under(self, node: Node) -> list[Leaf]:
        return [self.tree.rules[number - 1].leaf for number in self.tree.regions.rules_under(node.id)]

    def _named(self, level: Level) -> str:
        label = self.words.label(self.words.target, level)
        return (
            self.words.predicted(level)
            if label[:1].isdigit() or self.words.yes_of(self.words.target) is not None
            else label
        )

    def _details(self, node: Node) -> list[str]:
        return self.words.in_brief(node.evidence, node) if self.with_counts else []

    def _bar(self, tally: Tally | None) -> list[tuple[float, str]]:
        if not (self.with_counts and tally and tally.rows):
            return []
        if self.colours:
            shares = dict.fromkeys(self.colours, 0.0)
            for colour, share in zip(self.colours, tally.observed, strict=True):
                shares[colour] += share
            return [(share, colour) for colour, share in shares.items() if share]
        low, mean, high = (share_of_range(each, *self._reach) for each in sorted((*tally.extent, *tally.observed)))
        band, rest = tint(BLUE, 0.75), 1 - _MEAN_MARK
        before = [(low * rest, GRID), ((mean - low) * rest, band)]
        after = [((high - mean) * rest, band), ((1 - high) * rest, GRID)]
        return [part for part in (*before, (_MEAN_MARK, INK), *after) if part[0] > 0]
