"""A fitted scikit-learn tree, with the steps before it, as rules about the original columns.

Each step that is accepted treats every column by itself and keeps numbers in order. So the steps are not imitated: they
are run on made-up rows, to see on which side of each split a category, a gap or a number falls.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import _safe_indexing

from glasstree.errors import InputError
from glasstree.importing.assembling import Imported, assemble
from glasstree.importing.predicates import Ending, Fork, Simple, Truth, Way
from glasstree.limits import UNLIMITED
from glasstree.tree import Answer, OneOf, Range
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.building import check_names, implied_schema
from glasstree.tree.conditions import Condition
from glasstree.tree.schema import CategoricalFeature, Feature, Level, NumericFeature, Schema, Value, fold
from glasstree.tree.source import Claim, TreeSource

_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_FAR = float(np.finfo(np.float32).max)  # a tree refuses any number beyond it
_SIGN = np.int64(-(2**63))


class _Probes(NamedTuple):
    """What the steps make of one column's values. None is for a value that scikit-learn refuses."""

    known: Floats  # (values, outputs): its categories, or else its lowest and highest number
    gap: Floats | None
    new: Floats | None


def read_estimator(fitted: Any, target: str, feature_names: Sequence[str] | None, name: str | None) -> Imported:
    with warnings.catch_warnings(action="ignore"):  # they would be about made-up rows
        source = _Source(getattr(fitted, "best_estimator_", fitted), feature_names)
        check_names([target, *source.names])
        root, asked = source.root(), source.features
    schema = Schema(
        features=tuple(asked[each] for each in sorted(asked, key=str.lower)),
        target=implied_schema([source.answer(0)], target).target,
        other_columns=tuple(each for each in source.names if each not in asked),
    )
    tool = f"scikit-learn {sklearn.__version__}"
    return assemble(root, schema, TreeSource(format="estimator", tool=tool), UNLIMITED, name=name)


class _Source:
    def __init__(self, fitted: Any, feature_names: Sequence[str] | None) -> None:
        self._fitted, self._steps, self._estimator = fitted, [], fitted
        while isinstance(self._estimator, Pipeline):
            self._steps += [step for _, step in self._estimator.steps[:-1] if step not in (None, "passthrough")]
            self._estimator = self._estimator[-1]
        _check_estimator(self._estimator)
        first = (self._steps or [self._estimator])[0]
        self._labels = getattr(first, "feature_names_in_", None)
        count = first.n_features_in_
        given = feature_names if feature_names is not None else self._labels
        self.names = [f"x{at}" for at in range(count)] if given is None else list(map(str, given))
        if len(self.names) != count:
            raise InputError(
                f"`feature_names` has {len(self.names)} names, and the tree was fitted on {count} columns."
            )
        self.features: dict[str, Feature] = {}  # of the columns that the tree asks about
        self._categories: dict[int, list[Any]] = {}
        self._gaps: dict[int, Any] = {}  # where scikit-learn was fitted to None, and not to NaN
        origins: list[int | None] = list(range(count))
        for step in self._steps:
            origins = self._follow(step, origins)
        usual = [next(iter(self._categories.get(at, [0.0])), np.nan) for at in range(count)]
        self._texts = [at for at, cell in enumerate(usual) if isinstance(cell, str)]
        self._usual = np.array([cell if isinstance(cell, str) else float(cell) for cell in usual], object)
        tree = self._estimator.tree_
        self._splits = np.flatnonzero(tree.children_left >= 0)
        self._asked = np.unique(tree.feature[self._splits])  # of the steps' outputs. No other is looked at
        self._output_of = np.searchsorted(self._asked, tree.feature)  # by node, its place among those
        self._usual_outputs = self._outputs({})

    def root(self) -> Way:
        tree = self._estimator.tree_
        probes = {column: self._probe(column) for column in self._worth_probing(range(len(self.names)))}
        splits_of = {
            column: self._splits[self._moved(*found)[self._output_of[self._splits]]] for column, found in probes.items()
        }
        thresholds = self._thresholds({at: nodes for at, nodes in splits_of.items() if not self._categories.get(at)})
        sides: dict[int, tuple[Condition, Condition]] = {}
        for column, nodes in splits_of.items():
            sides |= self._sides(column, probes[column], nodes, thresholds[nodes])
        ways: dict[int, Way] = {}
        for node in reversed(range(tree.node_count)):
            if tree.children_left[node] < 0:
                claim = Claim(node=f"node {node}", rows=float(tree.n_node_samples[node]))
                ways[node] = Ending(self.answer(node), claim)
            elif node in sides:
                left, right = ways.pop(tree.children_left[node]), ways.pop(tree.children_right[node])
                ways[node] = Fork(f"node {node}", [(_comparison(*sides[node]), left), (Truth.TRUE, right)])
            else:
                raise InputError(f"Node {node} of the tree asks about something that no original column changes.")
        return ways[0]

    def answer(self, node: int) -> Answer:
        value = self._estimator.tree_.value[node, 0]
        if isinstance(self._estimator, DecisionTreeRegressor):
            return Answer(float(value[0]))
        classes = self._estimator.classes_.tolist()
        return Answer(classes[value.argmax()], dict(zip(classes, value.tolist(), strict=True)))

    def _sides(
        self, column: int, probes: _Probes, nodes: Integers, thresholds: Floats
    ) -> dict[int, tuple[Condition, Condition]]:
        """The conditions of the left and the right side of each split that asks about this column."""
        name = self.names[column]
        sides: dict[int, tuple[Condition, Condition]] = {}
        known = self._go_left(probes.known[:, self._output_of[nodes]], nodes)
        gap, new = (self._ways(outputs, nodes) for outputs in (probes.gap, probes.new))
        levels = tuple(map(_trimmed, self._categories.get(column, ())))
        if levels:  # to scikit-learn, a category in another case is a new one
            self.features[name] = CategoricalFeature(name=name, has_gaps=True, categories=levels, keeps_case=True)
        else:
            self.features[name] = NumericFeature.around(thresholds[known[0] & ~known[-1]].tolist(), name=name)
        for at, node in enumerate(nodes.tolist()):
            left, right = (gap[at] is True, gap[at] is False)
            pair: tuple[Condition, Condition]
            if levels:
                goes_left = list(zip(levels, known[:, at], strict=True))
                pair = (
                    OneOf(name, tuple(level for level, goes in goes_left if goes), left, new[at] is True),
                    OneOf(name, tuple(level for level, goes in goes_left if not goes), right, new[at] is False),
                )
            elif known[:, at].all():
                pair = Range(name), OneOf(name, missing=True)
            elif not known[:, at].any():
                pair = OneOf(name, missing=True), Range(name)
            else:
                end = float(thresholds[at])
                pair = Range(name, at_most=end, missing=left), Range(name, above=end, missing=right)
            sides[node] = pair
        return sides

    def _ways(self, outputs: Floats | None, nodes: Integers) -> list[bool | None]:
        """For each split, whether these values go left. None where they are refused, or do not all go one way."""
        if outputs is None:
            return [None] * len(nodes)
        goes_left = self._go_left(outputs[:, self._output_of[nodes]], nodes)
        return [bool(each[0]) if (each == each[0]).all() else None for each in goes_left.T]

    def _go_left(self, values: Floats, nodes: Integers) -> Flags:
        """scikit-learn rounds a value to float32 before it compares."""
        tree = self._estimator.tree_
        with np.errstate(over="ignore"):
            is_low = values.astype(np.float32) <= tree.threshold[nodes]
        return np.asarray(np.where(np.isnan(values), tree.missing_go_to_left[nodes] == 1, is_low))

    def _thresholds(self, splits_of: Mapping[int, Integers]) -> Floats:
        """By node, the highest number that goes left, found by halving the floats that lie between two others."""
        count = self._estimator.tree_.node_count
        row_of = np.zeros(count, np.intp)  # a row tries one split of every column
        for nodes in splits_of.values():
            row_of[nodes] = np.arange(len(nodes))
        low, high = (_flipped(np.full(count, end).view(np.int64)) for end in (-_FAR, _FAR))
        splits = self._splits
        for _ in range(64 if splits_of else 0):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            tried = _flipped(middle).view(np.float64)
            outputs = self._outputs({column: tried[nodes] for column, nodes in splits_of.items()})
            goes_left = np.zeros(count, bool)
            goes_left[splits] = self._go_left(outputs[row_of[splits], self._output_of[splits]], splits)
            low, high = np.where(goes_left, middle, low), np.where(goes_left, high, middle)
        return _flipped(low).view(np.float64)

    def _worth_probing(self, columns: range) -> list[int]:
        """Most columns of a wide table reach no split, and are ruled out many at a time."""
        if len(columns) == 1:
            return [columns[0]]
        tried = {column: [value for kind in self._trials(column) for value in kind] for column in columns}
        with suppress(ValueError, TypeError):  # some column refuses a gap or a new category
            if not self._moved(self._outputs(tried)).any():
                return []
        middle = len(columns) // 2
        return self._worth_probing(columns[:middle]) + self._worth_probing(columns[middle:])

    def _moved(self, *outputs: Floats | None) -> Flags:
        """Which outputs differ from those of the usual row."""
        return np.asarray(
            (np.vstack([each for each in outputs if each is not None]) != self._usual_outputs).any(axis=0)
        )

    def _trials(self, column: int) -> tuple[list[Any], list[Any], list[Any]]:
        """Its known values, a gap, and new categories."""
        levels, gap = self._categories.get(column), [self._gaps.get(column, np.nan)]
        if levels is None:
            return [-_FAR, _FAR], gap, []
        if any(isinstance(level, str) for level in levels):
            return levels, gap, [max(levels, key=len) + " (new)"]
        # A coded column may also reach the tree as a number, and then a new code's way depends on its size.
        return levels, gap, [min(levels, default=0) - 1, max(levels, default=0) + 1]

    def _probe(self, column: int) -> _Probes:
        known, *doubtful = self._trials(column)
        gap, new = (self._if_accepted({column: values}) if values else None for values in doubtful)
        return _Probes(self._outputs({column: known}), gap, new)

    def _if_accepted(self, values: Mapping[int, Sequence[Any]]) -> Floats | None:
        try:
            self._fitted.predict(self._rows(values))
        except (ValueError, TypeError):
            return None
        return self._outputs(values)

    def _outputs(self, values: Mapping[int, Sequence[Any] | Floats]) -> Floats:
        rows = self._rows(values)
        for step in self._steps:
            rows = step.transform(rows)
        asked = _safe_indexing(rows, self._asked, axis=1)
        return np.asarray(asked.toarray() if hasattr(asked, "toarray") else asked, np.float64)

    def _rows(self, values: Mapping[int, Sequence[Any] | Floats]) -> Any:
        """Usual rows, but for these values at the top of some columns."""
        usual = self._usual if self._texts else self._usual.astype(float)
        cells = np.tile(usual, (max([1, *map(len, values.values())]), 1))
        for column, own in values.items():
            cells[: len(own), column] = own
        if self._labels is None:
            return cells
        frame = pd.DataFrame(cells, columns=self._labels, dtype=cells.dtype)
        return frame.astype(dict.fromkeys(np.delete(self._labels, self._texts), float)) if self._texts else frame

    def _follow(self, step: Any, origins: list[int | None]) -> list[int | None]:
        """Note the categories that a step encodes. `origins` are the original columns that still hold their values."""
        if step in (None, "passthrough") or (isinstance(step, preprocessing.FunctionTransformer) and step.func is None):
            return origins
        if isinstance(step, Pipeline):
            for _, inner in step.steps:
                origins = self._follow(inner, origins)
            return origins
        if isinstance(step, ColumnTransformer):
            return self._follow_each_part(step, origins)
        if isinstance(step, SimpleImputer | MissingIndicator) and pd.isna(step.missing_values):
            self._gaps |= {at: None for at in origins if at is not None and step.missing_values is None}
            if isinstance(step, MissingIndicator):
                return []
            return [at for at, filled in zip(origins, step.statistics_, strict=False) if not pd.isna(filled)]
        if isinstance(step, _ENCODERS):
            return self._note_categories(step, origins)
        if isinstance(step, _SCALERS):
            return []
        raise InputError(
            f"The step {type(step).__name__} cannot be stated as conditions on one column. glasstree takes one-hot, "
            "ordinal and target encoders, imputers of NaN, and linear scalers, in pipelines and column transformers."
        )

    def _follow_each_part(self, step: Any, origins: list[int | None]) -> list[int | None]:
        places = pd.DataFrame([range(step.n_features_in_)], columns=getattr(step, "feature_names_in_", None))
        if any(weight <= 0 for weight in (step.transformer_weights or {}).values()):
            raise InputError("A ColumnTransformer's weights must be above zero.")
        outputs: list[int | None] = []
        for name, part, columns in step.transformers_:
            if width := len(range(*step.output_indices_[name].indices(2**62))):
                picked = np.ravel(_safe_indexing(places, columns, axis=1))
                kept = self._follow(part, [origins[at] if at < len(origins) else None for at in picked])
                outputs += [*kept, *[None] * width][:width]
        return outputs

    def _note_categories(self, encoder: Any, origins: list[int | None]) -> list[int | None]:
        for at, categories in enumerate(encoder.categories_):
            if (column := origins[at] if at < len(origins) else None) is None:
                raise InputError(f"{type(encoder).__name__} encodes values that an earlier step has changed.")
            levels = self._categories[column] = [level for level in categories.tolist() if not pd.isna(level)]
            if len(set(map(_trimmed, levels))) < len(levels):
                raise InputError(f'Two categories of "{self.names[column]}" differ only in their outer spaces.')
            if [level for level in categories.tolist() if pd.isna(level)] == [None]:
                self._gaps[column] = None
        return []


def _comparison(left: Condition, right: Condition) -> Simple:
    def truth(value: Value) -> Truth:
        return Truth.of(left.holds(value)) if left.holds(value) or right.holds(value) else Truth.NO_RULE

    return Simple(left.feature, truth, [left.stop] if isinstance(left, Range) and left.ends else [])


def _trimmed(level: Level) -> Level:
    return fold(level, keep_case=True) if isinstance(level, str) else level


def _check_estimator(estimator: Any) -> None:
    if not isinstance(estimator, DecisionTreeClassifier | DecisionTreeRegressor):
        raise InputError(f"{type(estimator).__name__} is not one decision tree, so it has no rules to take.")
    if not hasattr(estimator, "tree_"):
        raise InputError("The tree has not been fitted. Call `fit` first.")
    if estimator.n_outputs_ > 1:
        raise InputError("The tree predicts several targets at once. Fit one tree for each.")


def _flipped(bits: Integers) -> Integers:
    """Between a float's bits and whole numbers that are in the floats' own order, either way."""
    return np.where(bits < 0, _SIGN - bits, bits)
