"""scikit-learn estimators. Their parameters are the training options, and `model_` is the fitted `Model`."""

from inspect import Parameter, Signature
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from glasstree.errors import InputError
from glasstree.model import Model, train
from glasstree.options import TASKS, Options
from glasstree.tables import encode_labelled
from glasstree.tables.columns import names_of
from glasstree.tree.arrays import Column, Floats, Integers
from glasstree.tree.schema import Task

# scikit-learn does its own judging, and needs an answer for every row of a fold.
_OWN_DEFAULTS: dict[str, Any] = {"test_fraction": 0.0, "unknown": "majority"}


def _initialiser(task: Task) -> Any:
    """scikit-learn reads an estimator's parameters from the signature of its `__init__`."""
    foreign = {name for its in TASKS.values() for name in its.options} - set(TASKS[task].options) | {"target", "task"}
    defaults = {
        name: _OWN_DEFAULTS.get(name, None if isinstance(field.default, dict | tuple) else field.default)
        for name, field in Options.model_fields.items()
        if name not in foreign
    }
    keywords = (Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in defaults.items())
    signature = Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *keywords])

    def initialise(self: Any, **options: Any) -> None:
        if misplaced := sorted(foreign & options.keys()):
            raise TypeError(f"`{misplaced[0]}` is no option of {type(self).__name__}. `glasstree.train` takes it.")
        signature.bind(self, **options)
        vars(self).update(defaults | options)

    initialise.__signature__ = signature  # type: ignore[attr-defined]
    return initialise


class _GlassTree(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]
    model_: Model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        shares = self.model_.importances
        return np.array([shares.get(name, 0.0) for name in self._columns])

    def _fit(self, features: Any, y: Any, sample_weight: Any, *, numeric: bool) -> Column:
        """The outcomes of the rows that were trained on."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame = self._frame(features, reset=True)
        self._columns = names_of(frame)
        target = _unused(y.name if isinstance(getattr(y, "name", None), str) else "y", frame)
        outcomes = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float if numeric else None)
        check_consistent_length(frame, outcomes, sample_weight)
        options = {name: value for name, value in self.get_params().items() if value is not None}
        frame = frame.assign(**{target: outcomes})
        if sample_weight is not None:
            if "weight" in options:
                raise InputError("`weight` and `sample_weight` both give the rows' weights. Drop one of them.")
            weights, options["weight"] = check_array(sample_weight, ensure_2d=False), _unused("sample_weight", frame)
            if weights.ndim != 1 or not weights.any():
                raise InputError("`sample_weight` needs one weight for each row, and they must not all be zero.")
            frame, outcomes = frame.assign(**{options["weight"]: weights})[weights != 0], outcomes[weights != 0]
        self._check_outcomes(outcomes)
        self.model_ = train(frame, target, task=self._task, **options)
        return np.asarray(outcomes)

    def _check_outcomes(self, outcomes: Column) -> None:
        pass

    def _leaves(self, features: Any) -> Integers:
        check_is_fitted(self)
        frame = self._frame(features, reset=False).set_axis(self._columns, axis=1)
        rules = self.model_.rule_ids(frame)
        if rules.hasnans:
            self.model_.explain(frame[rules.isna().to_numpy()].iloc[:1])  # raises, with the cause
        return np.flatnonzero(self.model_.tree.is_leaf).take(rules.to_numpy(np.intp) - 1)

    def _frame(self, features: Any, *, reset: bool) -> pd.DataFrame:
        """A frame stays as it is, with its text and gaps. Anything else must be numbers."""
        if not isinstance(features, pd.DataFrame):
            kept = (np.float64, np.float32, np.float16)  # widening a short float would change how it prints
            features = validate_data(self, features, reset=reset, dtype=kept, ensure_all_finite="allow-nan")
            return pd.DataFrame(features).add_prefix("x")
        validate_data(self, features, reset=reset, skip_check_array=True)
        is_named = all(isinstance(name, str) for name in features.columns)
        return features if is_named else features.set_axis([f"x{at}" for at in range(features.shape[1])], axis=1)


class GlassTreeClassifier(ClassifierMixin, _GlassTree):  # type: ignore[misc]
    _task = "classification"
    __init__ = _initialiser("classification")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        self.classes_ = np.unique(self._fit(X, y, sample_weight, numeric=False))
        model = self.model_
        if len(self.classes_) != len(model.classes):
            raise InputError("Two values of y are one class, or a gap, to glasstree. Spell each class one way.")
        labelled = pd.DataFrame({model.options.target: self.classes_})
        # Where each of scikit-learn's classes stands among the model's.
        self._places = encode_labelled(model.tree.schema, labelled, model.options, ()).outcomes
        return self

    def predict(self, X: Any) -> Column:  # noqa: N803
        leaves = self._leaves(X)
        return np.asarray(self.classes_[np.argsort(self._places)][self.model_.tree.estimates.winners][leaves])

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        leaves = self._leaves(X)
        return self.model_.tree.estimates.scores[:, self._places].take(leaves, axis=0)

    def _check_outcomes(self, outcomes: Column) -> None:
        check_classification_targets(outcomes)


class GlassTreeRegressor(RegressorMixin, _GlassTree):  # type: ignore[misc]
    _task = "regression"
    __init__ = _initialiser("regression")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        self._fit(X, y, sample_weight, numeric=True)
        return self

    def predict(self, X: Any) -> Floats:  # noqa: N803
        leaves = self._leaves(X)
        return self.model_.tree.estimates.scores[:, 0].take(leaves)


def _unused(name: str, frame: pd.DataFrame) -> str:
    while name.lower() in {str(column).lower() for column in frame.columns}:
        name += "_"
    return name
