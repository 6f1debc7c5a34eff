"""Grow the tree. Cross-validation chooses its size under `prune=cv`, and its method under `method=auto`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glasstree.engine.grower import Grown
from glasstree.engine.progress import Progress, part_of
from glasstree.judging.report import Choice, Size, SizeCurve
from glasstree.training.growth import Method, Unpruned, counterparts, unpruned
from glasstree.training.holdout import FOLDS, Fold, folds
from glasstree.training.inputs import TrainingInputs
from glasstree.training.pruning import Validation
from glasstree.training.rule_out import Recipe, rule_out
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.estimates import Voting

_MOST_REPEATS = 4
# Folds are drawn again until about this many rows have been scored: one division of a small table is a noisy judge.
_ROWS_TO_SCORE = 10_000
# By how many standard errors a guide must beat the constant guess for its tree to ask anything.
_ERRORS_FOR_A_SOUND_GUIDE = 1.0
# With fewer rows, the guide is a better judge of a question than the folds are.
_ROWS_TO_SIZE_A_GUIDED_TREE = 1500
# The folds flatter the plain tree, whose size they chose, and slight the guided one, which they grow with less effort.
# So the plain tree must lead by the error of this many rows.
_LEAD_IN_ROWS = 20
_MOST_LEAD = 0.2
_ERRORS_FOR_A_METHOD = 0.5
# With under this share of the constant guess's error left, a guide has no noise to smooth, and only blurs the cuts.
# It is then the guided tree that must lead.
_NEARLY_EXACT = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    """A tree before pruning, and rows that it never saw."""

    part: Unpruned
    unseen: Integers

    @cached_property
    def judged(self) -> tuple[Floats, float]:
        """Each node's error on those rows as a leaf, and their weight."""
        inputs, questions = self.part.inputs, self.part.questions
        unseen = inputs.tally(questions, self.unseen, inputs.leaves_of(questions, self.unseen), inputs.importance)
        return self.part.tallies.losses(unseen), float(unseen.weight[0])

    @cached_property
    def guide_errors(self) -> Floats:
        return self.part.guide_errors(self.unseen)


@dataclass(frozen=True, eq=False)
class Sized:
    grown: Grown
    method: Method
    curve: SizeCurve | None = None
    choice: Choice | None = None
    # Of each method that was tried, on the first division. Judging can use them again.
    trials: Mapping[Method, Sequence[Trial]] = field(default_factory=dict)
    # Under `min_sensitivity`.
    recipe: Recipe | None = None
    voting: Voting | None = None


def sized_tree(inputs: TrainingInputs, step: Progress) -> Sized:
    if inputs.options.min_sensitivity:
        recipe, (grown, voting) = rule_out(inputs, inputs.rows, step)
        return Sized(grown, "cart", recipe=recipe, voting=voting)
    asked = inputs.options.method
    methods: list[Method] = ["guided", "cart"] if asked == "auto" else [asked or "cart"]
    if not inputs.is_sized_by_cv:
        return Sized(unpruned(inputs, methods[0], step).grown, methods[0])

    repeats = min(max(_ROWS_TO_SCORE // len(inputs.rows), 1), _MOST_REPEATS)
    first, *others = folds(inputs.dataset, inputs.rows, FOLDS, repeats, inputs.options.seed)
    steps = (part_of(step, 0.6 * at / len(methods), 0.6 * (at + 1) / len(methods)) for at in range(len(methods)))
    tried = {each: trials(inputs, each, first, during) for each, during in zip(methods, steps, strict=True)}
    choice = choose(tried) if asked == "auto" else None
    method = choice.method if choice else methods[0]
    further = [] if method == "guided" else [fold for division in others for fold in division]
    every = [*tried[method], *trials(inputs, method, further, part_of(step, 0.6, 0.7))]
    whole = unpruned(inputs, method, part_of(step, 0.7, 1.0))
    curve = size_curve(whole, method, every, len(every) // len(first))
    return Sized(whole.pruned(curve.chosen_leaves), method, curve, choice, tried)


def trials(inputs: TrainingInputs, method: Method, division: Sequence[Fold], step: Progress) -> list[Trial]:
    roots = (fold.train for fold in division)
    parts = counterparts(inputs, method, roots, len(division), inputs.stops.max_leaves, step)
    return [Trial(part, fold.test) for fold, part in zip(division, parts, strict=True)]


def choose(tried: Mapping[Method, Sequence[Trial]]) -> Choice:
    """The method that did better on the same folds, each at the size that it would choose."""
    errors = []
    for method in ("guided", "cart"):
        its = tried[method]
        most = max(len(trial.part.path.order) for trial in its) + 1
        leaves = np.arange(min(most, its[0].part.inputs.stops.max_leaves or most)) + 1
        validation = _validation(its, leaves, 1)
        errors.append(validation.errors[:, _chosen(validation, method, its, leaves - 1)])
    both = replace(validation, errors=np.transpose(errors))
    guided, plain = both.scores.tolist()
    doubt = _ERRORS_FOR_A_METHOD * float(both.standard_errors(beside=0)[1])
    margin = min(_LEAD_IN_ROWS / sum(len(trial.unseen) for trial in its), _MOST_LEAD)
    constant = float(validation.scores[0])
    if plain < (_NEARLY_EXACT + margin) * constant:
        is_plain = plain <= guided + margin * constant + doubt
    else:
        is_plain = plain < guided * (1 - margin) - doubt
    taken, other = ("plain tree (CART)", "guided tree") if is_plain else ("guided tree", "plain tree (CART)")
    if plain < guided if is_plain else guided < plain:
        text = f"Cross-validation favoured the {taken} over a {other}."
    else:
        text = f"In cross-validation a {other} was not clearly better, so the {taken} was kept."
    return Choice("cart" if is_plain else "guided", guided, plain, text)


def size_curve(whole: Unpruned, method: Method, tried: Sequence[Trial], repeats: int = 1) -> SizeCurve:
    """How each size of a tree's path did in trials, and the size that they choose."""
    inputs, leaves = whole.inputs, whole.path.sizes
    cap = inputs.stops.max_leaves or leaves[-1]
    if leaves[-1] > cap:  # the path may step over the largest size allowed
        leaves = np.union1d(leaves, cap)

    validation, allowed = _validation(tried, leaves, repeats), np.flatnonzero(leaves <= cap)
    chosen, wanted = (
        int(leaves[_chosen(validation, method, tried, among)]) for among in (allowed, np.arange(len(leaves)))
    )
    train = whole.path.errors(whole.errors, leaves)
    columns = leaves, whole.path.penalties(leaves), train, validation.scores, validation.standard_errors()
    constant, guide = _guide_errors(tried).sum(axis=1).tolist() if method == "guided" else (0.0, 0.0)
    return SizeCurve(
        score=inputs.kind.loss,
        folds=validation.folds,
        repeats=repeats,
        sizes=tuple(map(Size, *(column[allowed].tolist() for column in columns))),
        chosen_leaves=chosen,
        leaves_without_cap=wanted if wanted > cap else None,
        forest=float(validation.scores[0]) * guide / constant if constant else None,
    )


def _validation(tried: Sequence[Trial], leaves: Integers, repeats: int) -> Validation:
    errors = [trial.part.path.errors(trial.judged[0], leaves) for trial in tried]
    return Validation(np.array(errors), np.array([trial.judged[1] for trial in tried]), len(tried) // repeats)


def _chosen(validation: Validation, method: Method, tried: Sequence[Trial], among: Integers) -> int:
    if method == "cart":
        return validation.smallest_as_good(among)
    constant, guide = _guide_errors(tried)
    saved = constant - guide
    is_sound = saved.mean() > _ERRORS_FOR_A_SOUND_GUIDE * saved.std() / math.sqrt(len(saved))
    # The guide is held to no direction, so what it sees may be out of the tree's reach.
    is_out_of_reach = bool(tried[0].part.inputs.options.monotonic) and validation.scores[among].argmin() == 0
    if not is_sound or is_out_of_reach:
        return 0
    is_small = sum(len(trial.unseen) for trial in tried) < _ROWS_TO_SIZE_A_GUIDED_TREE
    return validation.largest_not_worse(among) if is_small else validation.smallest_as_good(among)


def _guide_errors(tried: Sequence[Trial]) -> Floats:
    return np.concatenate([trial.guide_errors for trial in tried], axis=1)
