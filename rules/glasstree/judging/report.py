"""What is known of how well a tree does. These are plain records: no NaN, no infinity and no patient's row."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

from glasstree.errors import Notice
from glasstree.options import Direction
from glasstree.outcomes.performance import Performance
from glasstree.tree.conditions import Condition
from glasstree.tree.curves import CalibrationBin, Cutoff, SurvivalCurve
from glasstree.tree.intervals import Interval
from glasstree.tree.schema import Level

Verdict: TypeAlias = Literal["held", "did_not_hold", "too_few_rows"]


@dataclass(frozen=True, slots=True)
class Subgroup:
    column: str
    level: Level | None  # None for the rows where the column is missing
    train: Performance | None
    test: Performance | None
    label: str | None = None  # the level's, since the schema has none for a column that is no feature


@dataclass(frozen=True, slots=True)
class Size:
    """One tree of the pruning path. Lower scores are better."""

    leaves: int
    penalty: float  # the least cost per leaf at which pruning gives a tree no larger
    train: float
    cross_validated: float
    standard_error: float  # of the cross-validated score


@dataclass(frozen=True, slots=True)
class SizeCurve:
    score: str  # a metric, weighted by `class_weight` too, where that is given
    folds: int
    repeats: int
    sizes: tuple[Size, ...]  # from one leaf up to the cap
    chosen_leaves: int
    leaves_without_cap: int | None = None  # what would have been chosen, where the cap forbade it
    forest: float | None = None  # for a guided tree, the cross-validated score of the folds' guides


@dataclass(frozen=True, slots=True)
class Stability:
    """What became of the tree when it was grown again on resampled training rows."""

    bootstraps: int
    same_first_question: float  # share of bootstraps that first ask about the same feature as the tree
    first_questions: dict[str, float]  # by feature, the share that ask about it first; largest first
    features: dict[str, float]  # by feature, the share that ask about it anywhere; largest first
    changed_predictions: float  # mean share of training rows given another class, or moved by over `tolerance`
    mean_shift: float  # mean absolute change in a row's risk, or in its predicted number
    tolerance: float | None  # regression only


@dataclass(frozen=True, slots=True)
class Guidance:
    """How a tree was guided."""

    forest_trees: int
    scored_rows: int  # perturbed copies of the training rows
    text: str


@dataclass(frozen=True, slots=True)
class Choice:
    """Which tree `method=auto` took, and each method's cross-validated score, on the size curve's scale."""

    method: Literal["cart", "guided"]
    guided: float
    cart: float
    text: str


@dataclass(frozen=True, slots=True)
class Trend:
    """How the risk or number must move as a feature rises."""

    feature: str
    direction: Direction


@dataclass(frozen=True, slots=True)
class Spread:
    """One feature over some rows. Under 5 rows it has neither counts nor quartiles."""

    rows: int
    missing: int
    counts: tuple[int, ...] = ()  # of each listed category
    quartiles: tuple[float, float, float] | None = None


@dataclass(frozen=True, slots=True)
class Characteristic:
    feature: str
    categories: tuple[Level, ...]  # the commonest
    overall: Spread
    by_class: tuple[Spread, ...]  # none where the classes are many


@dataclass(frozen=True, slots=True)
class Report:
    """The part that needs the table. Rules, calibration and cut-offs follow from the tree's tallies on demand."""

    train: Performance | None = None  # None for a tree that was not trained here, or where it is withheld
    test: Performance | None = None  # of rows that the tree was not fitted to; `Tree.how` says which
    size_curve: SizeCurve | None = None  # under prune=cv
    subgroups: tuple[Subgroup, ...] = ()
    stability: Stability | None = None  # for an examined tree that asks a question
    guidance: Guidance | None = None
    choice: Choice | None = None
    characteristics: tuple[Characteristic, ...] = ()  # of the whole table, for an examined tree
    sketch: tuple[int, ...] = ()  # of the training rows, by which an evaluation knows them
    # What was asked of the tree. The findings say whether it holds.
    min_sensitivity: float | None = None
    monotonic: tuple[Trend, ...] = ()

    def against_best_guess(self, focus: int | None) -> Self:
        train, test = (judged and judged.against_best_guess(focus) for judged in (self.train, self.test))
        return replace(self, train=train, test=test)


@dataclass(frozen=True, slots=True)
class RuleEvidence:
    """A rule's rate of the class `of`, or its mean, in training and on new rows."""

    rule: int
    of: Level | None  # the class whose risk readers follow, else the predicted one; None for regression
    train_rows: int
    train: Interval | None
    test_rows: int
    test: Interval | None
    verdict: Verdict | None  # None when there are no new rows at all, or no estimate to hold them to
    estimate: float | None = None  # what the rule says that figure is, where it says


@dataclass(frozen=True, slots=True)
class RuleShare:
    rule: int
    train: float
    evaluated: float
    shifted: bool  # by more than chance


@dataclass(frozen=True, slots=True)
class Drift:
    """How a table's rows spread over the rules, against the training rows."""

    moved: float  # the share of rows that would have to change rule for the spreads to match
    moved_by_chance: float  # what tables of these sizes from one population stay under, 99 times in 100
    drifted: bool
    rules: tuple[RuleShare, ...]


@dataclass(frozen=True, slots=True)
class Evaluation:
    """A model's results on a later or outside table."""

    performance: Performance
    rows_dropped: int  # for having no target
    rules: tuple[RuleEvidence, ...]
    calibration: tuple[CalibrationBin, ...]
    cutoffs: tuple[Cutoff, ...]
    subgroups: tuple[Subgroup, ...]  # this table's figures are under `test`
    drift: Drift | None  # None for a tree with no training rows to drift from
    warnings: tuple[Notice, ...]
    characteristics: tuple[Characteristic, ...] = ()
    survival_curves: tuple[SurvivalCurve, ...] = ()
    has_outcomes: bool = True  # without them there are row counts, drift and warnings, and no metrics
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Difference:
    """A region in which two models answer differently. None is no answer, since no rule applies."""

    conditions: tuple[Condition, ...]
    first: Level | None
    second: Level | None
    text: str
    rows: int | None  # None without a table, as is the share
    share: float | None


@dataclass(frozen=True, slots=True)
class Comparison:
    differences: tuple[Difference, ...]  # most rows first
    rows: int | None
    rows_affected: int | None
    share_affected: float | None
    tolerance: float | None  # regression only: predictions this close count as the same
    text: str
    positive: Level | None  # the one class whose risk is followed in both models
    risk_differences: tuple[Difference, ...]  # where the answers agree and the risks do not; these hold risks
    mean_risk_shift: float | None  # mean absolute change in a row's risk, given a table
    regions: int  # how many differences there are, listed or not
    risk_regions: int

    def listing(self, shown: slice) -> Self:
        return replace(self, differences=self.differences[shown], risk_differences=self.risk_differences[shown])
