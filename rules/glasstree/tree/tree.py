"""A tree: its questions, its estimates, and whatever evidence it has. Readers use its `nodes` and `rules`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from glasstree.errors import InputError
from glasstree.tree import building
from glasstree.tree.arrays import Column, Flags, Integers
from glasstree.tree.curves import Curves
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.nodes import Leaf, Node, Rule, Split
from glasstree.tree.questions import Questions
from glasstree.tree.regions import Regions
from glasstree.tree.routing import Router, Strays
from glasstree.tree.schema import (
    NUMERIC_GAP_WORDS,
    CategoricalFeature,
    Feature,
    Level,
    Row,
    Schema,
    Usual,
    fold,
)
from glasstree.tree.tallies import Tallies

How: TypeAlias = Literal["held_back", "cross_validated", "attached", "seen"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Tree:
    is_external: ClassVar[bool] = False  # an outsider's view, in which a tally of no rows is one that is withheld

    name: str | None
    schema: Schema
    questions: Questions
    estimates: Estimates
    train: Tallies | None = None  # the rows that gave the estimates
    test: Tallies | None = None  # rows that did not, as far as glasstree knows
    is_test_attached: bool = False  # they came from another table, and were not held back from training
    is_edited: bool = False  # by hand, since it was trained or brought in
    is_test_seen: bool = False  # by whoever edited it
    folds: int = 0  # of the cross-validation that judged it. Other trees made those predictions, so it has no `test`
    curves: Curves | None = None  # of the rows that judged it, where `test` cannot give them
    voting: Voting = field(default_factory=Voting)
    takes_unknown: bool = False  # trained with unknown=majority
    usual: dict[str, Usual] | None = None  # by feature; 0.1.0 did not measure it

    @classmethod
    def from_nodes(
        cls,
        root: building.Written,
        target: str | Schema,
        *,
        name: str | None = None,
        positive: Level | None = None,
        unknown: Literal["refuse", "majority"] = "refuse",
    ) -> Self:
        """A tree with no evidence. Given only the target's name, it knows just the categories that it names.

        Under `unknown="majority"` it takes any value, and flags as a guess those that it does not know.
        """
        if unknown not in ("refuse", "majority"):
            raise InputError(f"`unknown` is refuse or majority, not {unknown!r}.")
        nodes, takes_unknown = building.in_reading_order(root), unknown == "majority"
        schema = (
            target
            if isinstance(target, Schema)
            else building.implied_schema(nodes, target, takes_unknown=takes_unknown)
        )
        if positive is not None and positive not in schema.target.classes:
            raise InputError(f"`positive` is {positive!r}, which is not one of the tree's classes.")
        voting = Voting(None if positive is None else schema.target.classes.index(positive))
        tree = cls(
            name=name or None,
            schema=schema,
            questions=building.lay_out(nodes, schema, takes_unknown=takes_unknown),
            estimates=building.stated_estimates(nodes, schema.target, voting.positive),
            voting=voting,
            takes_unknown=takes_unknown,
        )
        building.check_conditions(nodes, tree.regions)
        return tree

    @property
    def title(self) -> str:
        return self.name or self.schema.target.title

    @property
    def depth(self) -> int:
        return len(self.questions.levels) - 1

    @property
    def leaves(self) -> int:
        return (len(self.questions) + 1) // 2

    @property
    def is_leaf(self) -> Flags:
        return self.questions.is_leaf

    @property
    def evidence(self) -> Tallies | None:
        """The rows by which texts and pictures describe the tree."""
        return self.train or self.test

    @property
    def how(self) -> How | None:
        """How it was judged on rows that it was not fitted to, if it was."""
        if self.test:
            return "seen" if self.is_test_seen else "attached" if self.is_test_attached else "held_back"
        return "cross_validated" if self.folds else None

    @property
    def focus(self) -> int | None:
        return self.estimates.focus

    @cached_property
    def used_features(self) -> tuple[Feature, ...]:
        positions = np.unique(self.questions.feature[~self.is_leaf])
        return tuple(self.schema.features[position] for position in positions)

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the impurity that the tree removed in training, largest first."""
        asks = ~self.is_leaf
        removed = np.bincount(self.questions.feature[asks], self.questions.worth[asks], len(self.schema.features))
        shares = removed / (removed.sum() or 1.0)
        return {self.schema.features[at].name: float(shares[at]) for at in np.argsort(-shares, kind="stable")}

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.questions, self.schema, takes_unknown=self.takes_unknown)

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """In reading order, so that a node's id is its index."""
        regions, estimates = self.regions, self.estimates
        train, test = (rows.each() if rows else [None] * len(regions.depth) for rows in (self.train, self.test))
        nodes: list[Node] = []
        rule_id = 0
        for node, children in enumerate(regions.children):
            shared = (node, regions.depth[node], train[node], test[node])
            if children:
                yes, no = (regions.branch[child] for child in children)
                nodes.append(Split(*shared, yes, no, tuple(regions.unanswered.get(node, ()))))
            else:
                rule_id += 1
                nodes.append(Leaf(*shared, rule_id, estimates.predictions[node], estimates.probabilities[node]))
        return tuple(nodes)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        leaves = (node for node in self.nodes if isinstance(node, Leaf))
        return tuple(Rule(tuple(self.regions.conditions_at(leaf.id).values()), leaf) for leaf in leaves)

    @cached_property
    def splits(self) -> tuple[Split, ...]:
        """The questions, nearest the root first."""
        return tuple(sorted((node for node in self.nodes if isinstance(node, Split)), key=lambda node: node.depth))

    @cached_property
    def labels_under(self) -> list[int]:
        """For each node, a bit for each label that a leaf at or below it predicts. Numbers have none."""
        bits = [bool(self.estimates.labels) << winner for winner in self.estimates.winners.tolist()]
        for split in reversed(self.splits):
            bits[split.id] = bits[split.yes.child] | bits[split.no.child]
        return bits

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of what decides predictions. Names for readers, ranges and evidence are not part of it."""
        schema = self.schema
        decisive = {
            "target": [fold(schema.target.name), schema.target.classes, *schema.target.measured],
            "features": [_how_it_is_read(feature) for feature in self.used_features],
            "missing": [
                schema.missing_numbers,
                [word for word in schema.missing_words if word not in NUMERIC_GAP_WORDS],
            ],
            "nodes": [_what_it_decides(node) for node in self.nodes],
        }
        return hashlib.sha256(json.dumps(decisive, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    def gain(self, node: int) -> float | None:
        """Of a trained question. Under class weights it is over a weight that the tallies do not hold."""
        if self.train is None or self.voting.class_weights:
            return None
        return float(self.questions.worth[node] / self.train.weight[node])

    def takes_new(self, feature: Feature) -> bool:
        """Whether its questions can send on a category that it does not list."""
        return self.takes_unknown or feature.is_open

    def node(self, number: int) -> Node:
        """For a number that a caller gave."""
        if not 0 <= number < len(self.questions):
            raise InputError(f"There is no node {number}: they are numbered from 0 to {len(self.questions) - 1}.")
        return self.nodes[number]

    def questions_above(self, node: int) -> list[Split]:
        """From the root down."""
        above = (self.nodes[self.regions.parent[at]] for at in self.regions.way_to(node))
        return [split for split in above if isinstance(split, Split)]

    def descend(self, row: Row) -> Leaf | Split:
        """One row's leaf, or the question that it cannot answer."""
        nodes = self.nodes
        node = nodes[0]
        while isinstance(node, Split):
            feature = node.feature
            branch = node.branch_for(row[feature]) if feature in row else None
            if branch is None:
                break
            node = nodes[branch.child]
        return node

    def route(self, columns: Sequence[Column], rows: Integers | int) -> Integers:
        """The same for whole columns, as node numbers. `rows` picks rows, or is their number to take them all."""
        return self._router.route(columns, rows)

    def route_noting_strays(self, columns: Sequence[Column], rows: int) -> tuple[Integers, dict[str, Integers]]:
        """Also, by feature, the rows that reached a leaf though their value was new to a question. They may repeat."""
        strays: list[Strays] = []
        stops = self._router.route(columns, rows, strays)
        if not strays:
            return stops, {}
        strayed, nodes = map(np.concatenate, zip(*strays, strict=True))
        answered = self.is_leaf[stops[strayed]]
        strayed, asked = strayed[answered], self.questions.feature[nodes[answered]]
        return stops, {self.schema.features[at].name: strayed[asked == at] for at in np.flatnonzero(np.bincount(asked))}

    @cached_property
    def _router(self) -> Router:
        return Router(self.questions, self.schema.features, self.takes_unknown)


def _how_it_is_read(feature: Feature) -> list[Any]:
    reading = feature.reading
    own = [reading.gap_numbers, reading.gap_words, reading.bounds]
    keeps_case = isinstance(feature, CategoricalFeature) and feature.keeps_case
    return [fold(feature.name), feature.kind, keeps_case, *(own if any(own) else ())]


def _what_it_decides(node: Node) -> list[Any]:
    if isinstance(node, Split):
        return [way.condition.to_json() | {"feature": fold(node.feature)} for way in (node.yes, node.no)]
    return [node.prediction, node.probabilities]
