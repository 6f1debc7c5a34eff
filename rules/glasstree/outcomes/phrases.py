"""A tree's predictions, rules and evidence in English. Each outcome kind gives the phrases that are its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

from glasstree.errors import Notice
from glasstree.outcomes.performance import METRIC_TITLES, Metric, Performance
from glasstree.tree import Tree
from glasstree.tree.candidates import Group
from glasstree.tree.intervals import Interval
from glasstree.tree.nodes import Leaf, Node, Rule
from glasstree.tree.schema import Level, Value, fold
from glasstree.wording import Vocabulary, counted, exact, joined, level_text, quoted

ROUNDED_HERE = "A prediction is rounded here; the JSON rules give it in full."
_MOST_RULES_NAMED = 8


class Measure(NamedTuple):
    """The figure by which a table or a plot follows a rule."""

    noun: str  # risk; mean
    meaning: str  # the share of rows where...
    title: str  # for an axis
    is_share: bool
    shown: Callable[[float], str]


class FigureColumn(NamedTuple):
    """One figure of each of some tallies, for a decision table. A cell is None where there are no rows."""

    name: str
    title: str
    cells: list[Level | None]
    is_share: bool = False


class Agreement(NamedTuple):
    """How closely one rule follows the black box that its tree imitates."""

    rule: Rule
    rows: int
    text: str  # 62% agreement
    shortfall: float

    @property
    def is_bad(self) -> bool:
        return self.shortfall > 1


class Wording(Vocabulary, ABC):
    """A `tally` is one of the kind's own, and `of` is the output that a figure is about."""

    answer_noun: ClassVar[str]  # class; value
    loss_noun: ClassVar[str]  # Brier score
    effect_factor: ClassVar[int] = 1  # a change in a score is multiplied by this, and followed by `effect_unit`
    metric_titles: ClassVar[dict[str, str]] = METRIC_TITLES
    metric_meanings: ClassVar[dict[str, str]] = {}  # where they are not the usual ones
    known_class: ClassVar[str] = "True class"
    truth: ClassVar[str] = "what happened"  # that predictions are set against
    shares_noun: ClassVar[str] = "risks"
    bad_agreement: ClassVar[str] = ""  # after "a rule imitates badly where"

    def __init__(self, tree: Tree, *, numbers_lists: bool = False) -> None:
        super().__init__(tree.schema, numbers_lists=numbers_lists)
        self.tree = tree
        self.target = tree.schema.target.name
        self.classes = tree.schema.target.classes
        rows = tree.evidence
        self.actions = dict(tree.schema.target.actions)
        self.is_weighted = rows is not None and bool((rows.weight != rows.rows).any())
        self.by_weight = " by weight" * self.is_weighted
        self.overall = "across the larger rules" if tree.is_external and rows and not rows.rows.all() else "overall"
        self.row_noun = "training row" if tree.train else "attached row"  # of `tree.evidence`
        self.in_evidence = "in training" if tree.train else "in the attached table"
        self.test_noun = (
            f"{'attached' if tree.is_test_attached else 'cross-validated' if tree.folds else 'held-back'} row"
        )

    def about(self, judged: Performance) -> Self:
        """For the figures of some table, which may have weights where training had none, or lack them."""
        words = copy(self)
        words.is_weighted = self.is_weighted if judged.is_weighted is None else judged.is_weighted
        words.by_weight = " by weight" * words.is_weighted
        return words

    def never_saw(self, feature: str, value: Value) -> str:
        """Training never saw ward "East". An outsider's view cannot always tell that from a rare category."""
        what = f"{self.name(feature)} {self.value(feature, value)}"
        is_sure = self.tree.train and not self.tree.is_external
        return f"Training never saw {what}" if is_sure else f"The model does not list {what}"

    def evidence_rows(self, count: int) -> str:
        """81 training rows."""
        return counted(count, self.row_noun)

    def rows_like(self, leaf: Leaf, count: int) -> str:
        """After "the": 81 training rows like this; only training row like this."""
        return (f"only {self.row_noun}" if count == 1 else self.evidence_rows(count)) + " like this" * bool(leaf.id)

    @property
    def subject(self) -> str:
        """After "predicts": result; the risk of death by 5 years."""
        return self.name(self.target)

    @property
    def subject_title(self) -> str:
        """The same, by itself."""
        return self.title(self.target)

    @property
    def estimator(self) -> str:
        """Of its survival curves, where it has any."""
        return ""

    @property
    def answer_unit(self) -> str | None:
        """Of a raw prediction."""
        return self.schema.target.unit

    def outcome(self, prediction: Level) -> str:
        """result is fail."""
        spellings = (text for each in self.classes for text in (level_text(each), self.label(self.target, each)))
        names_a_class = fold(self.title(self.target)) in map(fold, spellings)
        return f"{'the outcome' if names_a_class else self.name(self.target)} is {self.prediction(prediction)}"

    def rule(self, rule: Rule, *, most: int | None = None) -> str:
        """If hours is at most 3.21, and sleep is at most 7.91, then result is fail."""
        return self.if_then(self.conditions(rule.conditions, most=most), rule.leaf.prediction)

    def if_then(self, conditions: str, prediction: Level) -> str:
        outcome = self.conclusion(prediction)
        return f"If {conditions}, then {outcome}." if conditions else f"In every case, {outcome}."

    def followed(self, node: Node) -> int:
        return int(self.tree.estimates.followed[node.id])

    def figure_noun(self, of: int) -> str:
        """rate of fail; mean."""
        label = self.tree.estimates.label(of)
        return self.measure(of).noun if label is None else f"rate of {self.predicted(label)}"

    def estimated(self, leaf: Leaf, of: int) -> float:
        return float(self.tree.estimates.scores[leaf.id, of])

    def rules_under(self, node: int) -> str:
        """rule 3; rules 3 and 4; rules 3 to 9."""
        ids = self.tree.regions.rules_under(node)
        return f"rule {ids[0]}" if len(ids) == 1 else f"rules {ids[0]} {'and' if len(ids) == 2 else 'to'} {ids[-1]}"

    # Estimates

    @abstractmethod
    def prediction(self, prediction: Level) -> str:
        """After the target's name: fail; about 68.4 kg."""

    def predicted(self, prediction: Level) -> str:
        """Where the sentence does not name the target: fail; stage 4; about 68.4 kg."""
        return self.prediction(prediction)

    @property
    def flagged(self) -> int | None:
        """The output that the model flags from a risk, as opposed to predicting it where it is likeliest."""
        return None

    @property
    def flags_from(self) -> float:
        """The risk at which it does, or 0."""
        return 0.0

    def is_flag(self, prediction: Level) -> bool | None:
        """None for a model that does not flag."""
        return None if self.flagged is None else prediction == self.classes[self.flagged]

    def conclusion(self, prediction: Level) -> str:
        """After a rule's "then"."""
        return self.outcome(prediction)

    def would(self, prediction: Level) -> str:
        """After "the model would": predict fail; raise no flag."""
        return f"predict {self.predicted(prediction)}"

    def does(self, prediction: Level, *, in_full: bool = False) -> str:
        """After "the model": predicts fail. `in_full` always names the target."""
        return f"predicts {f'that {self.outcome(prediction)}' if in_full else self.predicted(prediction)}"

    def action_sentence(self, prediction: Level) -> list[str]:
        action = self.actions.get(prediction, "").removesuffix(".")
        shown = action if quoted(action) == f'"{action}"' else quoted(action)
        return [f"Action: {shown}."] if action else []

    def opening(self, leaves: Sequence[Leaf]) -> str:
        """Of an explanation. A row that lacks a value may be at any of several leaves with one prediction."""
        is_set = any(leaf.id in self.tree.estimates.set_by_hand for leaf in leaves)
        return " ".join(
            [
                self.set_answer(leaves[0].prediction) if is_set else self.headline(leaves),
                *self.action_sentence(leaves[0].prediction),
            ]
        )

    def set_answer(self, prediction: Level) -> str:
        return f"The model {self.does(prediction, in_full=True)}. That answer was set by hand."

    def exceptions(self) -> list[str]:
        """To whatever is said of how training rows give a rule its answer."""
        ids = [str(self.tree.regions.rules_under(leaf)[0]) for leaf in sorted(self.tree.estimates.set_by_hand)]
        which = f"{'rules' if len(ids) > 1 else 'rule'} {joined(ids)}"
        return [f"An editor set the answer of {which} by hand, whatever the training rows show."] if ids else []

    def answer_columns(self) -> dict[str, Callable[[Level], str]]:
        """What a table puts beside a raw prediction, where the builder gave words for it."""
        columns: dict[str, Callable[[Level], str]] = {"label": self.cell} if self.labels(self.target) else {}
        return columns | ({"action": lambda prediction: self.actions.get(prediction, "")} if self.actions else {})

    def answer_key(self) -> list[str]:
        """What a reader must know, where sentences and data spell an answer differently."""
        return []

    def cell(self, prediction: Level) -> str:
        """Under a heading that names the target."""
        return self.prediction(prediction)

    def heading(self, prediction: Level) -> str:
        """By itself, as on a diagram's card."""
        return self.prediction(prediction)

    def headline(self, leaves: Sequence[Leaf]) -> str:
        return f"Predicted {self.name(self.target)}: {self.prediction(leaves[0].prediction)}."

    @abstractmethod
    def score(self, value: float, of: int = 0, *, beside: Iterable[float | None] = ()) -> str:
        """93%; 68.4 kg."""

    @abstractmethod
    def score_name(self, of: int | None) -> str:
        """chance that result is fail; birth weight. None is for each rule's likeliest output."""

    @abstractmethod
    def measure(self, of: int | None = None) -> Measure:
        """Of one output, by default the one that readers follow."""

    @property
    @abstractmethod
    def effect_unit(self) -> str: ...

    @abstractmethod
    def movement(self, start: float, end: float, of: int) -> str:
        """From 68.4 kg overall to 70.1 kg."""

    @abstractmethod
    def shift(self, leaf: Leaf, reached: Leaf, way: str) -> str:
        """What the model would do at a leaf whose score is higher or lower: predict a higher weight, 70 kg."""

    def change(self, size: float) -> str:
        """A difference between two predictions."""
        return exact(size) + self.effect_unit

    def what_a_number_is(self) -> list[str]:
        """For a program's header, where a prediction is not a value of the target."""
        return []

    def how_rules_answer(self) -> list[str]:
        """What a reader must know, where a rule need not predict what its rows mostly had."""
        return []

    def precision(self) -> list[str]:
        """What a reader must know, where sentences round a prediction."""
        return []

    @abstractmethod
    def method(self) -> str:
        """How training gave each rule its prediction."""

    # Evidence

    @abstractmethod
    def tally(self, tally: Any, of: int | None = None) -> str:
        """fail in 14 of 15 (93%); mean 68.4 kg over 15 rows."""

    def tally_again(self, tally: Any, of: int) -> str:
        """Under another tally that has named the output."""
        return self.tally(tally, of)

    def overall_tally(self, tally: Any) -> str:
        """Of a whole table whose number of rows has just been given."""
        return self.tally(tally, self.tree.focus)

    @abstractmethod
    def in_full(self, tally: Any) -> str:
        """The outcomes of a whole table, after its number of rows."""

    @abstractmethod
    def in_brief(self, tally: Any, node: Node) -> list[str]:
        """Lines for a node's card. The first can stand alone."""

    @abstractmethod
    def bars(self, low: float, high: float) -> str:
        """What the bar on a card shows, where all of them run from `low` to `high`."""

    @abstractmethod
    def sample(self, tally: Any, interval: Interval, of: int) -> str:
        """9 of 81 rows were low (11%; 95% interval 6% to 20%)."""

    def particulars(self, tally: Any) -> dict[str, float | None]:
        """Figures of the kind's own that a program gets with `sample`."""
        return {}

    def remainder(self, tally: Any, of: int) -> list[str]:
        """Sentences on what `sample` leaves out."""
        return []

    @abstractmethod
    def similar_rows(self, leaf: Leaf, tally: Any, overall: Any) -> str:
        """For an explanation: what happened to the rows like this one, and to all of them."""

    def why_predicted(self, leaf: Leaf) -> list[str]:
        """Sentences for an explanation, where the rows alone do not account for the prediction."""
        return []

    @abstractmethod
    def group(self, group: Group, of: int) -> str:
        """The rows on one side of a cut in a contest."""

    @abstractmethod
    def figure_columns(self, tallies: Sequence[Any], *, gave_estimates: bool, only: int | None) -> list[FigureColumn]:
        """`only` keeps the figures of one output where there are several."""

    @abstractmethod
    def how_well(self, judged: Performance) -> str:
        """What follows "the tree" in a summary: is right for 93%..."""

    def agreements(self) -> list[Agreement]:
        """Of the rules with enough rows, worst first. None unless the tree imitates a black box."""
        return []

    def metric_noun(self, metric: str) -> str:
        """Its title, inside a sentence."""
        if metric == "observed_to_expected":
            return "ratio of cases to those expected"
        title = self.metric_titles[metric]
        return title if title.startswith(("AUC", "Brier", "Poisson", "R²")) else title.lower()

    def cautions(self) -> Iterator[Notice]:
        """Findings on the tree's evidence that only this kind of outcome can have."""
        return iter(())


class EventWording(Wording):
    """For a prediction that is a figure about events, such as their rate, and not a value of the target."""

    @property
    def subject(self) -> str:
        return f"the {self.subject_title}"

    @property
    def subject_title(self) -> str:
        return self.score_name(0)

    def outcome(self, prediction: Level) -> str:
        return f"{self.subject} is {self.prediction(prediction)}"

    def headline(self, leaves: Sequence[Leaf]) -> str:
        return f"Predicted {self.subject_title}: {self.prediction(leaves[0].prediction)}."

    def tally(self, tally: Any, of: int | None = None) -> str:
        return f"{self.overall_tally(tally)} over {counted(tally.rows, 'row')}" if tally.rows else "no rows"

    def rules_where(self, holds: Callable[[Any], bool]) -> str:
        """rule 3; rules 3 and 7; 12 rules; every rule; or nothing. `holds` is asked of each rule's evidence."""
        ids = [str(rule.id) for rule in self.tree.rules if rule.leaf.rows and holds(rule.leaf.evidence)]
        if len(ids) == self.tree.leaves > 1:
            return "every rule"
        if len(ids) > _MOST_RULES_NAMED:
            return counted(len(ids), "rule")
        return f"rule{'s' * (len(ids) > 1)} {joined(ids)}" if ids else ""


def with_interval(metric: Metric, shown: Callable[[float], str], unit: str = "") -> str:
    if metric.low is None or metric.high is None:
        return f"{shown(metric.value)}{unit}"
    return f"{shown(metric.value)}{unit} (95% interval {shown(metric.low)} to {shown(metric.high)})"
