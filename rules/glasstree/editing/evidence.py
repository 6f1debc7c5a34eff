"""The rows that an editor works with: a trained tree's own table, any labelled table for another tree, or none."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glasstree.editing.draft import Built, Draft, DraftSplit
from glasstree.editing.edits import Edit
from glasstree.engine.contests import contests
from glasstree.errors import InputError
from glasstree.importing.assembling import after_editing
from glasstree.judging import Paired, Report
from glasstree.judging.warnings import training_warnings
from glasstree.options import Options
from glasstree.outcomes import kind_of
from glasstree.outcomes.performance import Performance
from glasstree.tables import encode, encode_labelled, prepare
from glasstree.tables.dataset import Dataset, TableSummary
from glasstree.tables.names import did_you_mean, quoted
from glasstree.training.attaching import attached
from glasstree.training.fitted import Fitted
from glasstree.training.inputs import TrainingInputs, training_inputs
from glasstree.training.recounting import performance_on, recounted
from glasstree.training.usual import usual_values
from glasstree.tree import Tree
from glasstree.tree.arrays import Integers
from glasstree.tree.building import Answer, Question, implied_rest, implied_schema, in_reading_order
from glasstree.tree.candidates import Candidate
from glasstree.tree.conditions import OneOf, Range
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, Feature, NumericFeature, Usual
from glasstree.wording import exact


class EditingTable(ABC):
    """One can serve many tries at editing its parent."""

    def __init__(self, parent: Fitted, frame: pd.DataFrame | None) -> None:
        self.parent, self._frame = parent, frame

    @property
    def frame(self) -> pd.DataFrame:
        if self._frame is None:
            raise InputError("this needs a labelled table, and none was given.")
        return self._frame

    @property
    @abstractmethod
    def rows(self) -> Integers:
        """Those that contests are held on."""

    @abstractmethod
    def best(self, draft: Draft, node: int, feature: str | None) -> Candidate | None:
        """The best cut of a node's rows, of one feature or of any."""

    @abstractmethod
    def stops(self, tree: Tree, rows: Integers) -> Integers: ...

    @abstractmethod
    def counted(self, draft: Draft, built: Built) -> Fitted:
        """The finished model, with nothing left of its parent's report."""

    @abstractmethod
    def before(self) -> Performance | None:
        """The parent's figures, on the rows that judge the edited tree."""

    @abstractmethod
    def new_feature(self, name: str, edit: Edit) -> Feature:
        """One that the tree's schema lacks."""

    @property
    def too_little(self) -> str:
        """For a side of a question to be kept."""
        return "no value"

    def built(self, draft: Draft) -> Built:
        return draft.built()

    def rows_at(self, draft: Draft, node: int) -> Integers:
        """A question that is passed over has the rows of whatever stands in its place."""
        (tree, numbers), rows = draft.down_to(node).built(), self.rows
        return rows[np.flatnonzero(np.array(numbers)[self.stops(tree, rows)] == node)]

    def _candidates(self, inputs: TrainingInputs, draft: Draft, node: int) -> Sequence[Candidate]:
        """Each feature's best cut of a node's rows, best first."""
        rows = self.rows_at(draft, node)
        if not len(rows):
            return ()
        tree = replace(draft.down_to(0).built().tree, schema=inputs.dataset.schema)
        return contests(inputs.binned, inputs.objective, inputs.stops, tree, rows)[0].candidates

    def paired(self, tree: Tree) -> Paired | None:
        if self._frame is None:
            return None
        first, second = (encode(each.schema, self.frame, each.used_features) for each in (self.parent.tree, tree))
        return Paired(len(self.frame), first, second)

    def room_around_thresholds(self, draft: Draft) -> dict[int, tuple[float, float]]:
        """By node, the nearest value on each side, where both have one. Every row counts, with an outcome or not."""
        tree, numbers = draft.built()
        columns = encode(tree.schema, self.frame, tree.used_features)
        stops = tree.route(columns, len(self.frame))
        order = stops.argsort()
        starts = stops[order].searchsorted(np.arange(len(numbers) + 1))
        ends = list(range(1, len(numbers) + 1))  # in reading order, a node and all below it are a run
        for split in reversed(tree.splits):
            ends[split.id] = ends[split.no.child]
        room = {}
        for split in tree.splits:
            if isinstance(split.no.condition, Range):
                values = columns[tree.schema.positions[split.feature]]
                lower, upper = (
                    values[order[starts[at] : starts[ends[at]]]] for at in (split.yes.child, split.no.child)
                )
                low, high = np.fmax.reduce(lower, initial=-math.inf), np.fmin.reduce(upper, initial=math.inf)
                if math.isfinite(low) and math.isfinite(high):
                    room[numbers[split.id]] = float(low), float(high)
        return room


class _TrainingTable(EditingTable):
    """A trained tree's answers are what its training rows show, so they are counted again with the rest."""

    def __init__(self, parent: Fitted, frame: pd.DataFrame | None) -> None:
        if frame is None:
            raise InputError(
                "A trained tree is edited with the table that it was trained on, whose rows give its answers."
            )
        super().__init__(parent, frame)
        self.inputs = as_trained(parent, frame)

    @property
    def rows(self) -> Integers:
        return self.inputs.rows

    def best(self, draft: Draft, node: int, feature: str | None) -> Candidate | None:
        return next(
            (each for each in self._candidates(self.inputs, draft, node) if feature in (None, each.feature)), None
        )

    def stops(self, tree: Tree, rows: Integers) -> Integers:
        return tree.route(self.inputs.dataset.columns, rows)

    def new_feature(self, name: str, edit: Edit) -> Feature:
        advice = did_you_mean(name, self.parent.tree.schema.positions)
        raise InputError(f"{quoted(name)} is not one of the features that the tree was trained with.{advice}")

    @property
    def too_little(self) -> str:
        return "no training row" if self._fewest == 1 else f"fewer than {self._fewest} training rows"

    @property
    def _fewest(self) -> int:
        """Rows that a leaf needs for an answer. A number that is drawn from very few gives away theirs."""
        return 1 if self.parent.tree.estimates.labels else min(self.inputs.stops.min_samples_leaf, FEWEST_ROWS_SHOWN)

    def built(self, draft: Draft) -> Built:
        """A question is passed over where one of its sides has too few training rows for an answer."""
        empty: set[int] = set()
        while True:
            built = draft.built(empty)
            rows = np.bincount(np.array(built.numbers)[self.stops(built.tree, self.inputs.rows)], minlength=draft.count)
            forks = {node: fork for node in draft.under(0) if isinstance(fork := draft.nodes[node], DraftSplit)}
            for node, fork in reversed(forks.items()):
                rows[node] = rows[fork.yes] + rows[fork.no]
            sides = (side for node in built.numbers if node in forks for side in (forks[node].yes, forks[node].no))
            thin = {at for at in sides if rows[at] < (1 if isinstance(draft.nodes[at], Answer) else self._fewest)}
            if not thin:
                return built
            empty |= thin

    def counted(self, draft: Draft, built: Built) -> Fitted:
        nodes = [draft.nodes[number] for number in built.numbers]
        answers = {at: node.prediction for at, node in enumerate(nodes) if isinstance(node, Answer)}
        guesses_yes = np.array([not isinstance(node, DraftSplit) or node.ways.rest for node in nodes])
        return recounted(self.parent, self.inputs, built.tree, guesses_yes, answers)

    def before(self) -> Performance:
        inputs = self.inputs
        return performance_on(self.parent.tree, inputs, inputs.held_back if len(inputs.held_back) else inputs.rows)


class _AttachedTable(EditingTable):
    """A tree from elsewhere keeps the answers that it states. The table gives only those of new leaves."""

    def __init__(self, parent: Fitted, frame: pd.DataFrame | None) -> None:
        super().__init__(parent, frame)
        self._usual: dict[str, Usual] = {}

    @cached_property
    def rows(self) -> Integers:
        return np.arange(len(self._dataset(self.parent.tree)))

    def stops(self, tree: Tree, rows: Integers) -> Integers:
        return tree.route(self._dataset(tree).columns, rows)

    def best(self, draft: Draft, node: int, feature: str | None) -> Candidate | None:
        """The table may read a column otherwise than the tree does, and then its cuts do not fit."""
        inputs = self._read([draft.schema[feature]], features=(feature,)) if feature else self._every_column
        own, read = draft.schema, inputs.dataset.schema

        def fits(name: str) -> bool:
            return own[name].kind == read[name].kind and {*own[name].levels} >= {*read[name].levels}

        candidates = self._candidates(inputs, draft, node)
        return next((each for each in candidates if each.feature not in own.positions or fits(each.feature)), None)

    def new_feature(self, name: str, edit: Edit) -> Feature:
        if self._frame is None or edit.end or edit.otherwise:
            return self._implied(name, edit)
        inputs = self._read((), features=(name,), categorical=(name,) if edit.among else ())
        [feature] = inputs.dataset.schema.features
        if isinstance(feature, NumericFeature):
            return NumericFeature.around((), name=feature.name, reading=feature.reading)
        self._usual |= usual_values(inputs.dataset, inputs.rows)
        return replace(feature, has_gaps=False)

    def counted(self, draft: Draft, built: Built) -> Fitted:
        tree = self._answered(draft, built)
        known = (self.parent.tree.usual or {}) | self._usual
        # Categories that came with a condition are no fact about a row. Those that came from the table may be rare.
        usual = {each.name: known.get(each.name, Usual(categories=each.levels)) for each in tree.schema.features}
        tree = replace(tree, is_edited=True, usual=usual if known else None)
        source = self.parent.source and after_editing(self.parent.source, self.parent.tree, tree, built.numbers)
        model = replace(
            self.parent,
            tree=tree,
            source=source,
            table=TableSummary(0, 0),
            warnings=training_warnings(tree, Report(), self.parent.options, source.notices if source else ()),
            report=Report(),
        )
        return model if self._frame is None else attached(model, self.frame, is_seen=True)

    def before(self) -> Performance | None:
        return None if self._frame is None else attached(self.parent, self.frame).report.test

    def _answered(self, draft: Draft, built: Built) -> Tree:
        waiting = [(at, number) for at, number in enumerate(built.numbers) if draft.nodes[number] is None]
        if not waiting:
            return built.tree
        advice = "Give its answer, with `predict`."
        if self._frame is None:
            raise InputError(f"Node {waiting[0][1]} is a new leaf, and there is no table to answer for it. {advice}")
        tree, dataset, kind = built.tree, self._dataset(built.tree), kind_of(built.tree.schema)
        sample = dataset.sample(slice(None), tree.route(dataset.columns, len(dataset)))
        tallies = kind.tally_of(tree.questions, sample.only(tree.is_leaf[sample.nodes]))
        estimates = kind.estimate(tallies, tree.voting)
        for at, number in waiting:
            if tallies.rows[at] < FEWEST_ROWS_SHOWN:
                raise InputError(
                    f"Node {number} is a new leaf with fewer than {FEWEST_ROWS_SHOWN} of the table's rows. {advice}"
                )
            shares = zip(self.parent.tree.estimates.scored_labels, estimates.probabilities[at], strict=False)
            draft.nodes[number] = Answer(estimates.predictions[at], dict(shares))
        return draft.built().tree

    def _dataset(self, tree: Tree) -> Dataset:
        return encode_labelled(tree.schema, self.frame, self.parent.options, tree.used_features)

    @cached_property
    def _every_column(self) -> TrainingInputs:
        return self._read(self.parent.tree.used_features)

    def _read(self, known: Sequence[Feature], **choices: Any) -> TrainingInputs:
        """As if to train on the whole table, with the `known` features read as the tree reads them."""
        schema = self.parent.tree.schema
        readings = {each.name: schema.reading_of(each) for each in known}
        options = Options(
            target=schema.target.name,
            task=schema.task,
            missing={name: (*map(exact, each.gap_numbers), *each.gap_words) for name, each in readings.items()},
            min_samples_leaf=FEWEST_ROWS_SHOWN,
            test_fraction=0,
            **{"categorical": tuple(each.name for each in known if each.levels)} | choices,
        )
        return training_inputs(prepare(self.frame, options), options)

    def _implied(self, name: str, edit: Edit) -> Feature:
        answer = Answer(0.0)
        if edit.end:
            asked = Question(Range(name, at_most=edit.end[1]), answer, answer)
        elif edit.among:
            rest = edit.otherwise or implied_rest(edit.among)
            asked = Question(OneOf(name, edit.among), answer, answer, OneOf(name, rest, other=not rest))
        else:
            raise InputError(f"with no table, {quoted(name)} has no best cut. Give a threshold, or `in`.")
        return implied_schema(in_reading_order(asked), self.parent.tree.schema.target.name).features[0]


def as_trained(model: Fitted, frame: pd.DataFrame) -> TrainingInputs:
    """Refuses a table whose training rows do not give the tree's own counts."""
    tree, options = model.tree, model.options
    inputs = replace(training_inputs(prepare(frame, options), options), voting=tree.voting)
    if tree.train and inputs.dataset.schema.features == tree.schema.features:
        leaves = inputs.leaves_of(tree.questions, inputs.rows)
        found = inputs.tally(tree.questions, inputs.rows, leaves, inputs.dataset.weights)
        if np.array_equal(found.rows, tree.train.rows) and np.allclose(found.observed, tree.train.observed):
            return inputs
    raise InputError("This is not the table that the model was trained on, or its rows are in another order.")


def table_for(parent: Fitted, frame: pd.DataFrame | None) -> EditingTable:
    if parent.tree.is_external:
        raise InputError("The external view of a model cannot be edited. Edit the model itself.")
    return (_TrainingTable if parent.tree.train else _AttachedTable)(parent, frame)
