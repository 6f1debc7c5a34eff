"""Grow trees by the method that the options name, for the training rows, for folds or for bootstraps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal, TypeAlias

import numpy as np

from glasstree.engine.grower import Grown, Stops, grow
from glasstree.engine.progress import Progress, part_of
from glasstree.judging.report import Guidance
from glasstree.training.grafting import as_trodden, real_worth
from glasstree.training.guide import Guide, GuideRows
from glasstree.training.guided import QUICK, THOROUGH, Effort, guided_path
from glasstree.training.inputs import TrainingInputs
from glasstree.training.monotonic import cut_to_order, regrown_in_order
from glasstree.training.pruning import Path, overgrown, savings
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.draws import Draw
from glasstree.tree.questions import Questions
from glasstree.tree.tallies import Tallies

Method: TypeAlias = Literal["cart", "guided"]

# Trees grow together, which is quicker, as long as their rows come to no more than this.
_ROWS_GROWN_AT_ONCE = 500_000
_CAPS_PUT_IN_ORDER = 2


@dataclass(frozen=True, eq=False)
class Unpruned:
    """A tree before pruning."""

    inputs: TrainingInputs
    rows: Integers
    grown: Grown
    merit: Floats | None = None  # what pruning goes by, where that is not the error that each question removes
    guide: Guide | None = None

    @property
    def questions(self) -> Questions:
        return self.grown.questions

    @cached_property
    def tallies(self) -> Tallies:
        return self.inputs.tally(self.questions, self.rows, self.grown.leaves, self.inputs.importance)

    @cached_property
    def errors(self) -> Floats:
        """Of each node as a leaf, on the rows that grew it and for each unit of their weight."""
        return self.tallies.losses(self.tallies) / float(self.tallies.weight[0])

    @cached_property
    def path(self) -> Path:
        return Path(self.questions, savings(self.questions, self.errors) if self.merit is None else self.merit)

    def guide_errors(self, unseen: Integers) -> Floats:
        """(2, rows): the constant guess's errors and the guide's."""
        if not self.guide:
            return np.zeros((2, 1))
        inputs, random = self.inputs, Draw.GUIDANCE.stream(self.inputs.options.seed)
        return self.guide.errors(GuideRows.of(inputs.dataset, unseen, inputs.importance, QUICK.rows, random))

    def pruned(self, leaves: int) -> Grown:
        return cut_to_order(self.inputs, self.rows, self.grown.pruned(self.path.kept(leaves)))

    def in_order(self, cap: int | None) -> "Unpruned":
        """Held to `monotonic`. Of a tree grown far past its cap, only the part that pruning could keep is worth it."""
        if not self.inputs.options.monotonic:
            return self
        grown = self.grown
        if cap and len(grown.questions) > 2 * _CAPS_PUT_IN_ORDER * cap:
            grown = grown.pruned(self.path.kept(_CAPS_PUT_IN_ORDER * cap))
        grown = regrown_in_order(self.inputs, self.rows, grown)
        return self if grown is self.grown else replace(self, grown=grown, merit=None)


def unpruned(inputs: TrainingInputs, method: Method, step: Progress) -> Unpruned:
    """The tree of all the training rows."""
    if method == "guided":
        return _guided(inputs, inputs.rows, inputs.stops, THOROUGH, step)
    return next(counterparts(inputs, method, [inputs.rows], 1, inputs.stops.max_leaves, step))


def counterparts(
    inputs: TrainingInputs, method: Method, roots: Iterable[Integers], count: int, cap: int | None, step: Progress
) -> Iterator[Unpruned]:
    """A tree for each of the first `count` arrays of rows, from which one of at most `cap` leaves can be had."""
    stops, waiting = replace(inputs.stops, max_leaves=cap), islice(roots, count)
    if method == "guided":
        for done, rows in enumerate(waiting):
            yield _guided(inputs, rows, stops, QUICK, part_of(step, done / count, (done + 1) / count))
        return
    if inputs.options.prune == "cv":
        stops = overgrown(stops)
    together = max(_ROWS_GROWN_AT_ONCE // len(inputs.rows), 1)
    for done in range(0, count, together):
        batch = list(islice(waiting, together))
        during = part_of(step, done / count, (done + len(batch)) / count)
        for rows, grown in zip(batch, grow(inputs.binned, inputs.objective, stops, batch, step=during), strict=True):
            during(1.0)
            yield Unpruned(inputs, rows, grown).in_order(cap)


def guidance() -> Guidance:
    text = (
        "The questions were chosen against the scores that a throwaway guide, made of a smooth trend and a forest of "
        f"{THOROUGH.trees} trees, gave to {THOROUGH.copies:,} perturbed copies of the training rows. Every count, rate "
        "and prediction is that of real training rows. So are the gains in a contest, and the question asked need not "
        "have the highest."
    )
    return Guidance(THOROUGH.trees, THOROUGH.copies, text)


def _guided(inputs: TrainingInputs, rows: Integers, stops: Stops, effort: Effort, step: Progress) -> Unpruned:
    """Choose the questions against a guide, then settle all else about the tree on the real rows alone."""
    dataset, criterion = inputs.dataset, inputs.criterion
    random = Draw.GUIDANCE.stream(inputs.options.seed)
    table = GuideRows.of(dataset, rows, inputs.importance, effort.rows, random).screened()
    if not table.features or len(table) < 2:
        return Unpruned(inputs, rows, Grown(Questions.leaves_only(1), np.zeros(len(rows), np.intp)))
    guide = Guide(table, effort.trees, random)
    step(0.5)
    path = guided_path(guide, stops, effort, random, part_of(step, 0.5, 1.0))
    leaves = inputs.leaves_of(path.questions, rows)
    tallies = inputs.tally(path.questions, rows, leaves, inputs.importance)
    worth = real_worth(path.questions, tallies, criterion)
    allowed = (
        (tallies.rows[path.questions.children].min(axis=1) >= stops.min_samples_leaf)
        & (tallies.rows >= stops.min_samples_split)
        & (worth >= stops.min_gain * tallies.weight)
        & tallies.is_mixed
    )
    questions, places = replace(path.questions, worth=worth).pruned(allowed)
    merit = replace(path.questions, worth=path.worth).pruned(allowed)[0].worth
    questions = as_trodden(questions, dataset.schema.features, dataset.columns, rows, places[leaves])
    return Unpruned(inputs, rows, Grown(questions, places[leaves]), merit, guide).in_order(stops.max_leaves)
