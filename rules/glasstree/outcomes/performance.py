"""How a tree did on one set of rows: its metrics, each beside the constant guess's."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from glasstree.outcomes.sample import Totals
from glasstree.tree.intervals import Interval, Z, rows_behind, wilson
from glasstree.tree.schema import FEWEST_ROWS_SHOWN
from glasstree.wording.numbers import fine_percent, rounded

# Every metric's name and what readers call it, in the order in which they are shown.
METRIC_TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "positive_likelihood_ratio": "Positive likelihood ratio",
    "negative_likelihood_ratio": "Negative likelihood ratio",
    "auc": "AUC",
    "concordance": "Concordance",
    "brier": "Brier score",
    "deviance": "Poisson deviance",
    "observed_to_expected": "Observed over expected",
    "mse": "Mean squared error",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "r2": "R²",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "skill": "Skill",
}
SHARES = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv")
_SCORES = ("auc", "concordance", "r2", "skill", "observed_to_expected", "calibration_slope", "calibration_intercept")
_LIKELIHOOD_RATIOS = ("positive_likelihood_ratio", "negative_likelihood_ratio")
_OF_THE_LINE = ("calibration_slope", "calibration_intercept")

# By metric: its figure, if the rows define one, and the constant guess's.
Figures: TypeAlias = dict[str, tuple[Interval | None, float | None]]


@dataclass(frozen=True, slots=True)
class Metric(Interval):
    constant: float | None  # what the constant guess gets on the same rows


@dataclass(frozen=True, slots=True)
class Performance:
    """A metric that the rows leave undefined is absent."""

    rows: int  # that got a prediction; every figure is over these
    rows_without_rule: int
    metrics: dict[str, Metric]
    confusion: tuple[tuple[int, ...], ...] = ()  # rows, by true class and then by predicted class
    by_class: tuple[dict[str, Metric], ...] = ()  # sensitivity to AUC, for each class against the rest
    is_weighted: bool | None = None  # 0.1.0 did not say

    @property
    def guess(self) -> int | None:
        """The class that the constant guess names."""
        sensitivities = (metrics.get("sensitivity") for metrics in self.by_class)
        return next((of for of, found in enumerate(sensitivities) if found and found.constant), None)

    def against_best_guess(self, focus: int | None) -> Self:
        """0.1.0 stored the figures of the root's own class, which a cut-off can make the worst guess of all."""
        if not self.by_class:
            return self
        shares = [self._share_of(of) for of in range(len(self.by_class))]
        best = shares.index(max(shares))
        if self.guess is not None and math.isclose(shares[self.guess], shares[best]):
            return self
        constants = [guessing(share, is_guessed=of == best) for of, share in enumerate(shares)]
        overall = {"accuracy": shares[best], "balanced_accuracy": 1 / sum(share > 0 for share in shares)}
        return replace(
            self,
            metrics=_beside(self.metrics, overall | ({} if focus is None else constants[focus])),
            by_class=tuple(map(_beside, self.by_class, constants)),
        )

    def following(self, of: int | None, focus: int | None) -> Self:
        """With the figures of the class `of` in place of those of the tree's own followed class."""
        if of == focus:
            return self
        dropped = {"observed_to_expected", *_OF_THE_LINE, *_LIKELIHOOD_RATIOS, *guessing(0, is_guessed=False)}
        of_class = {} if of is None else self.by_class[of] | metrics_of(likelihood_ratios(self.by_class[of]))
        return replace(self, metrics=of_class | _without(self.metrics, dropped))

    def well_founded(self, focus: int | None) -> Self:
        """Without the figures that rest on fewer than 5 rows, such as the sensitivity for one case."""
        if self.rows < FEWEST_ROWS_SHOWN:
            return replace(self, metrics={}, confusion=(), by_class=())
        if not self.by_class:
            return self
        thin = [self._thin_figures(of) for of in range(len(self.by_class))]
        overall = set() if focus is None else set(thin[focus])
        if any(0 < sum(line) < FEWEST_ROWS_SHOWN for line in self.confusion):
            overall |= {"balanced_accuracy", "auc"}
        return replace(
            self, metrics=_without(self.metrics, overall), by_class=tuple(map(_without, self.by_class, thin))
        )

    def _share_of(self, of: int) -> float:
        """A class's share of the weight, which the constant guess's figures give away."""
        if not sum(self.confusion[of]):
            return 0.0
        if of == self.guess:
            return self.metrics["accuracy"].constant or 0.0
        cleared = self.by_class[of].get("npv")
        return 1 - (cleared.constant or 0.0) if cleared else self.metrics["accuracy"].value

    def _thin_figures(self, of: int) -> set[str]:
        cases, flagged = sum(self.confusion[of]), sum(line[of] for line in self.confusion)
        of_both = ("auc", "balanced_accuracy", "skill", *_OF_THE_LINE, *_LIKELIHOOD_RATIOS)
        rests_on = (
            (cases, ("sensitivity", "observed_to_expected", *of_both)),
            (self.rows - cases, ("specificity", *of_both)),
            (flagged, ("ppv",)),
            (self.rows - flagged, ("npv",)),
        )
        return {name for rows, names in rests_on if rows < FEWEST_ROWS_SHOWN for name in names}


def metric_bounds(name: str) -> tuple[float, float]:
    lowest = -math.inf if name in ("r2", "skill", *_OF_THE_LINE) else 0.0
    return lowest, 1.0 if name in ("auc", "concordance", "r2", "skill", *SHARES) else math.inf


def _beside(metrics: dict[str, Metric], constants: Mapping[str, float | None]) -> dict[str, Metric]:
    return {name: replace(metric, constant=constants.get(name, metric.constant)) for name, metric in metrics.items()}


def _without(metrics: dict[str, Metric], names: set[str]) -> dict[str, Metric]:
    return {name: metric for name, metric in metrics.items() if name not in names}


def guessing(prevalence: float, *, is_guessed: bool) -> dict[str, float | None]:
    """The constant guess's figures for one class against the rest."""
    return {
        "sensitivity": float(is_guessed),
        "specificity": float(not is_guessed),
        "ppv": prevalence if is_guessed else None,
        "npv": None if is_guessed else 1 - prevalence,
    }


def likelihood_ratios(of_class: Mapping[str, Metric]) -> Figures:
    """How many times as often a case is flagged as another row is, and how many times as often it is not."""
    found, cleared = of_class.get("sensitivity"), of_class.get("specificity")
    if not (found and cleared):
        return {}
    rows = rows_behind(found), rows_behind(cleared)
    shares = (found.value, 1 - cleared.value), (1 - found.value, cleared.value)
    return {name: (_ratio(pair, rows), None) for name, pair in zip(_LIKELIHOOD_RATIOS, shares, strict=True)}


def _ratio(shares: tuple[float, float], rows: tuple[float, float]) -> Interval | None:
    """On the log scale. For the interval, a share of 0 or 1 is moved in by half a row."""
    if shares[1] <= 0 or shares[0] == shares[1] in (0, 1):
        return None
    top, bottom = (
        share if 0 < share < 1 else (share * n + 0.5) / (n + 1) for share, n in zip(shares, rows, strict=True)
    )
    reach = math.exp(min(Z * math.sqrt((1 - top) / top / rows[0] + (1 - bottom) / bottom / rows[1]), 100))
    value = shares[0] / shares[1]
    return Interval(value, min(top / bottom / reach, value), max(top / bottom * reach, value))


def ranking_interval(share: float, variance: float, cases: float, fewest: int) -> Interval:
    """For an AUC or a concordance. Wilson's form keeps it inside 0 to 1, and wide for a perfect ranking of few rows.

    The variance sees only how the cases differ from each other, and under `fewest` may not differ at all.
    """
    if min(share, 1 - share) < 1e-12:
        return wilson(float(round(share)), cases)
    if variance <= 1e-24:
        return Interval(share, share, share)
    as_if = share * (1 - share) / variance
    return wilson(share, min(as_if, cases) if cases < fewest else as_if)


def metric_format(metric: str) -> Callable[[float], str]:
    if metric in SHARES:
        return fine_percent
    if metric in _LIKELIHOOD_RATIOS:
        return lambda ratio: rounded(ratio, 2)
    return "{:z.2f}".format if metric in _SCORES else rounded


def metrics_of(figures: Mapping[str, tuple[Interval | None, float | None]]) -> dict[str, Metric]:
    return {
        name: Metric(found.value, found.low, found.high, None if constant is None or math.isinf(constant) else constant)
        for name, (found, constant) in figures.items()
        if found
    }


def mapped(interval: Interval | None, change: Callable[[float], float]) -> Interval | None:
    if interval is None:
        return None
    if interval.low is None or interval.high is None:
        return Interval(change(interval.value), None, None)
    return Interval(change(interval.value), *sorted((change(interval.low), change(interval.high))))


def share_removed(totals: Totals, left: str, whole: str) -> Interval | None:
    return mapped(totals.ratio(left, whole), lambda ratio: 1 - ratio)
