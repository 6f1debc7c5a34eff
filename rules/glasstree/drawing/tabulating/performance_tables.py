"""Tables of how well a tree does."""

import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import groupby, zip_longest

from glasstree.drawing.tabulating.table import Cell, Row, Table, count, estimated, figure
from glasstree.judging.report import Stability, Subgroup
from glasstree.outcomes import Wording, kind_of
from glasstree.outcomes.performance import Metric, Performance, metric_format
from glasstree.tree.curves import Cutoff
from glasstree.tree.schema import FEWEST_ROWS_SHOWN
from glasstree.wording import counted, exact, joined, level_text, percent, quoted

_OF_ONE_CLASS = ("sensitivity", "specificity", "ppv", "npv")
_ABBREVIATIONS = {
    "Positive predictive value": "PPV",
    "Negative predictive value": "NPV",
    "Root mean squared error": "RMSE",
    "Mean absolute error": "MAE",
}
_TEST_TITLES = {
    "held_back": "Held back",
    "cross_validated": "Cross-validated",
    "attached": "Attached table",
    "seen": "Seen by its editor",
}
_INTERVALS = "Small figures are 95% intervals."
_BY_WEIGHT = " Rates and scores are by weight; counts are of rows."
_PREDICTIVE_VALUES = "PPV and NPV are the positive and negative predictive values."
_MOST_CLASSES_ABREAST = 12
_MOST_ERRORS = 30
_MOST_CUTOFFS = 32
_MOST_FEATURES = 12

_MEANINGS = {
    "accuracy": "rows given the right class",
    "balanced_accuracy": "as if classes were equally common",
    "sensitivity": "positive rows that are flagged",
    "specificity": "other rows that are not flagged",
    "ppv": "flagged rows that are positive",
    "npv": "unflagged rows that are not positive",
    "positive_likelihood_ratio": "a flag multiplies the odds by this",
    "negative_likelihood_ratio": "no flag multiplies the odds by this",
    "calibration_slope": "1 is right; under 1, estimates are too extreme",
    "calibration_intercept": "0 is right; over 0, estimates are too low",
    "auc": "ranking: 0.5 is chance, 1 is perfect",
    "concordance": "the earlier event has the higher risk: 0.5 is chance, 1 is perfect",
    "deviance": "error of the expected counts; lower is better",
    "brier": "squared error of the risks; lower is better",
    "observed_to_expected": "over 1 where estimates are too low",
    "r2": "share of the variation explained",
    "skill": "0 is the constant guess, 1 is perfect",
}


class PerformanceTables:
    words: Wording

    def performance(self, results: Mapping[str, Performance | None], followed: int | None = None) -> Table:
        """A pair of columns for each set of rows: the tree's figures, and the constant guess's.

        `followed` is the class that the figures are about, where that is not the tree's own.
        """
        judged = {label: result for label, result in results.items() if result}
        rows = [Row([Cell("Rows"), *(count(result.rows) for result in judged.values() for _ in range(2))])]
        if any(result.rows_without_rule for result in judged.values()):
            refused = (cell for result in judged.values() for cell in (count(result.rows_without_rule), figure(None)))
            rows.append(Row([Cell("Rows to which no rule applied"), *refused], "flagged"))
        meanings = _MEANINGS | self.words.metric_meanings
        for name, title in self.words.metric_titles.items():
            metrics = [result.metrics.get(name) for result in judged.values()]
            if any(metrics):
                shown = metric_format(name)
                pairs = ((estimated(each, shown), figure(each.constant if each else None, shown)) for each in metrics)
                rows.append(Row([Cell(title, meanings.get(name, "")), *(cell for pair in pairs for cell in pair)]))
        columns = [title for label in judged for title in (label, f"{label}, constant guess")]
        note = f"{_INTERVALS} The constant guess gives every row the same answer."
        weighted = [label for label, result in judged.items() if self._weighted(result)]
        note += self._followed(followed)
        if len(weighted) == len(judged):
            note += _BY_WEIGHT
        elif weighted:
            note += f" Only under {joined([quoted(label) for label in weighted])} are rates and scores by weight."
        return Table("performance", f"Performance: {', '.join(judged).lower()}", ["Measure", *columns], rows, note)

    @property
    def test_title(self) -> str:
        """Over the figures of the rows that judged the tree."""
        return _TEST_TITLES[self.words.tree.how or "held_back"]

    def confusion(self, result: Performance) -> Table | None:
        names = [self.words.label(self.words.target, level) for level in self.words.classes]
        if not result.confusion:
            return None
        caption = f"Confusion matrix, on {counted(result.rows, 'row')}"
        if len(names) > _MOST_CLASSES_ABREAST:
            errors = [
                (rows, true, said) for true, line in enumerate(result.confusion) for said, rows in enumerate(line)
            ]
            commonest = sorted((each for each in errors if each[0] and each[1] != each[2]), key=lambda each: -each[0])
            rows = [
                Row([Cell(names[true]), Cell(names[said]), count(rows)])
                for rows, true, said in commonest[:_MOST_ERRORS]
            ]
            note = "There are too many classes for a grid, so these are the commonest mismatches."
            return Table("confusion", caption, [self.words.known_class, "Predicted", "Rows"], rows, note)
        words = self.words
        is_flagging = words.flagged is not None and len(names) == 2
        answers = list(map(words.cell, words.classes)) if is_flagging else [f"Predicted {name}" for name in names]
        rows = [
            Row([Cell(names[true]), *(count(rows, "right" * (true == said)) for said, rows in enumerate(line))])
            for true, line in enumerate(result.confusion)
        ]
        return Table(
            "confusion",
            caption,
            [words.known_class, *answers],
            rows,
            "Each row counts once, whatever its weight." * words.about(result).is_weighted,
        )

    def by_class(self, result: Performance) -> Table | None:
        """None for two classes, where the overall figures already say it, and for a black box's."""
        if len(result.by_class) <= 2 or self.words.schema.target.imitates:
            return None
        names = [*_OF_ONE_CLASS, "auc"]
        rows = [
            Row([Cell(self.words.label(self.words.target, level)), count(sum(line)), *_measured(metrics, names)])
            for level, line, metrics in zip(self.words.classes, result.confusion, result.by_class, strict=True)
        ]
        caption = f"Each class against the rest, on {counted(result.rows, 'row')}"
        columns = ["Class", "Rows", *self._short_titles(names)]
        return Table("by-class", caption, columns, rows, f"{_INTERVALS} {_PREDICTIVE_VALUES}{self._weighted(result)}")

    def cutoffs(self, cutoffs: Sequence[Cutoff], result: Performance | None = None) -> Table | None:
        """`result` is of the same rows, where they are not the tree's own."""
        if len(cutoffs) < 2:
            return None
        rows, curves = [], self.words.tree.curves
        # Each fold's tree has risks of its own, so together they have too many to read.
        is_pooled = bool(self.words.tree.folds and curves and cutoffs == curves.cutoffs)
        stride = math.ceil(len(cutoffs) / _MOST_CUTOFFS) if is_pooled else 1
        for at, (line, following) in enumerate(zip_longest(cutoffs, cutoffs[1:])):
            if at % stride and following and not line.in_use:
                continue
            cutoff = _as_option(line.cutoff, following.cutoff if following else -1)
            cells = [Cell(cutoff, "in use" * line.in_use, line.cutoff), count(line.flagged)]
            rows.append(
                Row(
                    cells + [estimated(getattr(line, name), metric_format(name)) for name in _OF_ONE_CLASS],
                    "marked" * line.in_use,
                )
            )
        columns = ["Flag a risk from", "Rows flagged", *self._short_titles(_OF_ONE_CLASS)]
        note = f"{_INTERVALS} {_PREDICTIVE_VALUES}{self._followed()}{self._weighted(result)}"
        caption = "Cut-offs, in cross-validation" if is_pooled else "Every cut-off that the tree allows"
        return Table("cutoffs", caption, columns, rows, note)

    def subgroups(self, subgroups: Sequence[Subgroup]) -> list[Table]:
        """A table for each column, on new rows where there are any."""
        is_tested = any(group.test for group in subgroups)
        new = f"{self.words.test_noun}s" if any(group.train for group in subgroups) else "the evaluated rows"
        judged = next((result for group in subgroups if (result := group.test or group.train)), None)
        names = kind_of(self.words.schema).subgroup_metrics(self.words.tree)
        tables = []
        for column, groups in groupby(subgroups, lambda group: group.column):
            rows = []
            for group in groups:
                result = group.test if is_tested else group.train
                cells = _measured(result.well_founded(self.words.tree.focus).metrics if result else {}, names)
                rows.append(Row([Cell(self._level(group)), count(result.rows if result else 0), *cells]))
            title = self.words.title(column) if column in self.words.schema.positions else column
            caption = f"By {title}, on {new if is_tested else 'training rows'}"
            columns = [title, "Rows", *self._short_titles(names)]
            note = f"{_INTERVALS} A dash is a figure that would rest on fewer than {FEWEST_ROWS_SHOWN} rows."
            note += " PPV is the positive predictive value." * ("ppv" in names) + self._weighted(judged)
            tables.append(Table("subgroups", caption, columns, rows, note))
        return tables

    def stability(self, stability: Stability | None) -> Table | None:
        if stability is None:
            return None
        words, used = self.words, {feature.name for feature in self.words.tree.used_features}
        ranked = [*stability.features, *sorted(used - stability.features.keys())]
        rows = [
            Row(
                [
                    Cell(words.title(name), "in this tree" * (name in used)),
                    figure(stability.first_questions.get(name, 0.0)),
                    figure(stability.features.get(name, 0.0)),
                ],
                "marked" * (name in used),
            )
            for at, name in enumerate(ranked)
            if at < _MOST_FEATURES or name in used
        ]
        change = (
            "another class"
            if stability.tolerance is None
            else f"a prediction over {words.change(stability.tolerance)} away"
        )
        note = (
            f"The first question was about the same feature in {percent(stability.same_first_question)} of these "
            f"trees. On average they gave {percent(stability.changed_predictions)} of the training rows {change}."
        )
        caption = f"The tree grown again on {counted(stability.bootstraps, 'resample')} of the training rows"
        return Table("stability", caption, ["Feature", "Asked first in", "Asked anywhere in"], rows, note)

    def _short_titles(self, metrics: Sequence[str]) -> list[str]:
        return [_ABBREVIATIONS.get(title := self.words.metric_titles[name], title) for name in metrics]

    def _level(self, group: Subgroup) -> str:
        if group.level is None:
            return "(missing)"
        return self.words.labels(group.column).get(group.level) or group.label or level_text(group.level)

    def _weighted(self, result: Performance | None) -> str:
        return _BY_WEIGHT * (self.words.about(result) if result else self.words).is_weighted

    def _followed(self, followed: int | None = None) -> str:
        words, focus = self.words, self.words.tree.focus if followed is None else followed
        return "" if focus is None else f" A positive row is one where {words.outcome(words.classes[focus])}."


def _measured(metrics: Mapping[str, Metric], names: Sequence[str]) -> list[Cell]:
    return [estimated(metrics.get(name), metric_format(name)) for name in names]


def _as_option(risk: float, next_lower: float) -> str:
    """Rounded down, and no further than the next risk, so that as a model's `cutoff` it flags the same rules."""
    floors = (Context(digits, ROUND_FLOOR).create_decimal(f"{risk:.15g}") for digits in range(3, 16))
    floor = next((each for each in floors if float(each) > next_lower), Decimal(risk))
    return f"{exact(float(floor * 100))}%"
