"""The object that library users hold, and the ways to get one."""

import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd

from glasstree import judging
from glasstree.audiences import Audience, model_for, shows_counts
from glasstree.drawing import Plot, diagram_svg
from glasstree.editing import Editor, as_trained, parse_edits, table_for
from glasstree.engine.contests import cuts
from glasstree.errors import GuessWarning, InputError
from glasstree.explaining import Explainer, Explanation
from glasstree.explaining.batches import Batch
from glasstree.explaining.display import model_text
from glasstree.exporting import export, model_file
from glasstree.importing.assembling import some
from glasstree.importing.files import read_model
from glasstree.judging.evaluation import evaluate_inputs
from glasstree.judging.warnings import training_warnings
from glasstree.limits import UNLIMITED, Limits
from glasstree.notebooks import ModelComparison, ModelEvaluation, model_html
from glasstree.options import Options
from glasstree.outcomes import kind_of
from glasstree.tables import encode, only_row, parse_row, prepare, read_chunks
from glasstree.tables.apply import encode_for_evaluation
from glasstree.tables.columns import names_of
from glasstree.tables.dataset import TableSummary
from glasstree.tables.files.sources import Source
from glasstree.tables.names import Names, quoted
from glasstree.tables.values import Mark
from glasstree.training.attaching import attached
from glasstree.training.fit import fit
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Flags, Integers
from glasstree.tree.building import Answer, implied_schema, in_reading_order
from glasstree.tree.candidates import Contest
from glasstree.tree.nodes import Rule
from glasstree.tree.schema import Level
from glasstree.tree.source import TreeSource
from glasstree.wording import counted

# By whether the feature is open.
_STRAYED = {
    False: (
        "For {rows} the answer is a guess: no training row brought such a value to a question about {columns}, so it "
        "went with the larger side. `Model.guessed` tells which rows."
    ),
    True: (
        "For {rows} a question about {columns} met a value that the tree does not name, so it went with all other "
        "values. Check that the table spells and codes its categories as the rules do."
    ),
}


class Model(Fitted):
    """A tree to use. It never changes, and threads can share it."""

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return cls(**{field.name: getattr(fitted, field.name) for field in fields(Fitted)})

    @classmethod
    def from_tree(cls, tree: Tree, source: TreeSource | None = None) -> Self:
        """For a tree that was not trained here, such as one of `Tree.from_nodes`."""
        target, positive = tree.schema.target, tree.voting.positive
        options = Options(
            target=target.name,
            name=tree.name,
            task=tree.schema.task,
            unknown="majority" if tree.takes_unknown else "refuse",
            positive=None if positive is None else target.classes[positive],
        )
        return cls(
            tree=tree,
            options=options,
            table=TableSummary(0, 0),
            warnings=training_warnings(tree, judging.Report(), options, source.notices if source else ()),
            report=judging.Report(),
            source=source,
        )

    @classmethod
    def from_bytes(cls, content: bytes, limits: Limits = UNLIMITED) -> Self:
        """A model file, PMML or a written tree."""
        found = read_model(content, limits)
        return cls.of(found) if isinstance(found, Fitted) else cls.from_tree(*found)

    @classmethod
    def blank(
        cls, target: str, classes: Sequence[Level] = (), *, positive: Level | None = None, name: str | None = None
    ) -> Self:
        """One leaf, for `edit` to grow into a published rule. It answers with the last class, or else the number 0."""
        leaf = Answer(classes[-1] if classes else 0.0)
        schema = implied_schema(in_reading_order(replace(leaf, probabilities=dict.fromkeys(classes, 0.0))), target)
        return cls.from_tree(
            Tree.from_nodes(leaf, schema, name=name, positive=positive), TreeSource(format="written tree")
        )

    @property
    def leaves(self) -> int:
        return self.tree.leaves

    @property
    def depth(self) -> int:
        return self.tree.depth

    @property
    def fingerprint(self) -> str:
        return self.tree.fingerprint

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.tree.schema.target.classes

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.tree.rules

    @property
    def importances(self) -> dict[str, float]:
        return dict(self.tree.importances)

    @property
    def metrics(self) -> dict[str, Any]:
        """Figures for the training rows and for rows that it was not fitted to, with intervals and the guess's."""
        return dict(judging.metrics_json(self.tree, self.report))

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.tree, fixed=self.options.fixed)

    def seen_by(self, audience: Audience) -> "Model":
        """For `external`: a model with the same predictions that shows no fact about fewer than 5 patients."""
        return self if shows_counts(audience) or self.tree.is_external else self._external

    @cached_property
    def _external(self) -> "Model":
        return Model.of(model_for(self, "external"))

    def predict(self, frame: pd.DataFrame) -> "pd.Series[Any]":
        """Each row's class, number, rate or risk by the horizon; missing where no rule applies."""
        return self._by_rule(self._answers, self._stops(frame), frame, kind_of(self.tree.schema).answer_name)

    def predict_proba(self, frame: pd.DataFrame) -> pd.DataFrame:
        estimates = self.tree.estimates
        if not estimates.scored_labels:
            raise InputError("This model gives a number or a bare class, so it has no probabilities. Use `predict`.")
        known = np.where(self.tree.is_leaf & estimates.is_known, estimates.scores.T, np.nan)
        probabilities = known.take(self._stops(frame), axis=1)
        return pd.DataFrame(probabilities.T, frame.index, list(self.classes), copy=False)

    def rule_ids(self, frame: pd.DataFrame) -> "pd.Series[Any]":
        """The number of each row's rule; missing where none applies."""
        return self._by_rule(pd.Series(np.arange(1, self.leaves + 1)), self._stops(frame), frame, "rule")

    def guessed(self, frame: pd.DataFrame) -> "pd.Series[bool]":
        """Whether each row's answer rests on a value that no training row brought to some question on its path."""
        _, strays = self.tree.route_noting_strays(self._columns(frame), len(frame))
        guesses = [rows for name, rows in strays.items() if not self.tree.schema[name].is_open]
        return pd.Series(_among(guesses, len(frame)), frame.index, name="guessed")

    def contributions(self, frame: pd.DataFrame, *, of: Level | None = None) -> pd.DataFrame:
        """Shapley values, which add up from the baseline to each row's number, or to its probability of a class."""
        values = self.explainer.contributions(self._columns(frame), len(frame), of)
        return pd.DataFrame(values, frame.index, list(self.tree.schema.positions), copy=False)

    def explain(self, inputs: "Mapping[str, Any] | pd.Series[Any] | pd.DataFrame") -> Explanation:
        """One row's prediction and why. Raises `NoRuleError` where no rule applies."""
        if isinstance(inputs, pd.DataFrame):
            if len(inputs) != 1:
                raise InputError(f"`explain` takes one row, and this table has {len(inputs):,}. Use `write_batch`.")
            return self.explainer.explain(only_row(self.tree.schema, inputs))
        if not isinstance(inputs, Mapping | pd.Series):
            raise InputError("`explain` takes one row, as a dict from column names to values.")
        return self.explainer.explain(parse_row(self.tree.schema, dict(inputs)))

    def write_batch(
        self,
        table: pd.DataFrame | str | PathLike[str],
        path: str | PathLike[str],
        *,
        sheet: str | None = None,
        names: Sequence[str] | None = None,
        decimal: Mark | None = None,
    ) -> Batch:
        """Write a CSV of a table's rows, each with its answer and explanation."""
        batch = self.batch(table, sheet=sheet, names=names, decimal=decimal)
        write_whole(path, batch)
        return batch

    def batch(self, table: pd.DataFrame | Source, **reading: Any) -> Batch:
        """The same CSV as bytes to iterate over. `reading` is as for `read_table`."""
        if isinstance(table, pd.DataFrame):
            return Batch(self.explainer, [table])
        expected = [feature.name for feature in self.tree.used_features]
        return Batch(self.explainer, read_chunks(table, expect=expected, **reading))

    def evaluate(
        self, frame: pd.DataFrame, *, name: str | None = None, subgroups: Sequence[str] | str = ()
    ) -> ModelEvaluation:
        """How the model does on another table or, if that has no outcomes, how its rows differ from training.

        `subgroups` are columns to report by, beside the model's own.
        """
        tree, columns = self.tree, [subgroups] if isinstance(subgroups, str) else subgroups
        dataset = encode_for_evaluation(tree.schema, frame, self.options, tree.used_features, columns)
        if dataset.has_outcomes:
            evaluation = judging.evaluate(tree, dataset, self.options, self.report)[0]
        else:
            evaluation = evaluate_inputs(tree, dataset, self.options)
        return ModelEvaluation.of(self, replace(evaluation, name=name))

    def with_evidence(self, frame: pd.DataFrame, target: str | None = None) -> "Model":
        """The same tree, with a labelled table's rows as its test rows. `target` names their outcome's column."""
        return Model.of(attached(self, with_target_from(target, frame, self.tree)))

    def edit(
        self, frame: pd.DataFrame | None, edits: Sequence[Mapping[str, Any]], *, target: str | None = None
    ) -> "Model":
        """A new model with these edits made and its evidence counted again. Its `revision` says what changed.

        `frame` is a trained tree's own training table. For any other tree it is a labelled table, or None.
        """
        parsed, labelled = parse_edits(edits), None if frame is None else with_target_from(target, frame, self.tree)
        return Model.of(Editor(table_for(self, labelled), parsed).result())

    def compare(
        self, other: "Model", frame: pd.DataFrame | None = None, *, tolerance: float | None = None
    ) -> ModelComparison:
        """Where two models answer differently and, given a table, for what share of its rows."""
        table = None if frame is None else judging.Paired(len(frame), self._columns(frame), other._columns(frame))
        return ModelComparison.of(judging.compare(self.tree, other.tree, table, tolerance=tolerance))

    def cuts(
        self, frame: pd.DataFrame, node: int, feature: str, among: slice = slice(None), *, apart: int = 1
    ) -> Contest:
        """Every cut of one feature at a node, best first, or a slice of them. `frame` is the training table.

        Neighbouring cuts differ by one row, and so show its outcome. `apart` leaves out cuts, though never the best,
        until they differ by that many rows.
        """
        tree = self.tree
        node = tree.node(node).id
        if tree.train is None:
            raise InputError("This tree was not trained here, so it held no contests.")
        [name] = parse_row(tree.schema, {feature: None}) or [None]
        if name is None:
            raise InputError(f'Column "{feature}" is not one of the model\'s features.', column=feature)
        inputs = as_trained(self, frame)
        return cuts(inputs.binned, inputs.objective, inputs.stops, tree, inputs.rows, node, name, among, apart)

    def export(self, format: str, *, audience: Audience = "internal", **settings: Any) -> str | bytes:
        """The rules or the diagram in one of `glasstree.exporting.FORMATS`."""
        return export(self, format, audience=audience, **settings)

    def diagram(self, *, path: Sequence[int] = (), short: bool = False, audience: Audience = "internal") -> Plot:
        """The tree as a picture that a notebook shows. `path` is an explanation's `nodes`."""
        svg = diagram_svg(model_for(self, audience).tree, path=path, audience=audience, short=short)
        return Plot(self.tree.title, "A row follows its answers to one rule.", svg)

    def save(self, path: str | PathLike[str]) -> None:
        write_whole(path, [model_file.dumps(self).encode()])

    def __repr__(self) -> str:
        return model_text(self)

    def _repr_html_(self) -> str:
        return model_html(self)

    def _columns(self, frame: pd.DataFrame) -> tuple[Column, ...]:
        return encode(self.tree.schema, frame, self.tree.used_features)

    def _stops(self, frame: pd.DataFrame) -> Integers:
        """A bare answer cannot say what an explanation would, so a warning does."""
        stops, strays = self.tree.route_noting_strays(self._columns(frame), len(frame))
        for is_open, text in _STRAYED.items():
            if names := [name for name in strays if self.tree.schema[name].is_open == is_open]:
                count = np.count_nonzero(_among([strays[name] for name in names], len(frame)))
                told = text.format(
                    rows=f"{count:,} of {counted(len(frame), 'row')}", columns=some(list(map(quoted, names)), "or")
                )
                warnings.warn(told, GuessWarning, stacklevel=3)
        return stops

    @cached_property
    def _answers(self) -> "pd.Series[Any]":
        return pd.Series(list(compress(self.tree.estimates.predictions, self.tree.is_leaf)))

    def _by_rule(self, choices: "pd.Series[Any]", stops: Integers, frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
        """Missing where no rule applies. A complete answer has the plain type that other libraries expect."""
        is_leaf = self.tree.is_leaf
        places = np.where(is_leaf, is_leaf.cumsum() - 1, -1).take(stops)
        if places.min(initial=0) >= 0:
            return pd.Series(choices.array.take(places), frame.index, name=name, copy=False)
        choices = choices.convert_dtypes() if choices.dtype.kind in "bi" else choices
        return pd.Series(choices.array.take(places, allow_fill=True), frame.index, name=name, copy=False)


def _among(picked: Iterable[Integers], count: int) -> Flags:
    flags = np.zeros(count, bool)
    for rows in picked:
        flags[rows] = True
    return flags


def write_whole(path: str | PathLike[str], parts: Iterable[bytes]) -> None:
    """A file that is already there, which may even be the input, stays as it is until the new one is complete."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        with path.open("wb") as stream:
            stream.writelines(parts)
        return
    path = path.resolve()
    with TemporaryDirectory(dir=path.parent.resolve(strict=True)) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            file.writelines(parts)
        if path.exists():  # it may have been kept from other users
            shutil.copymode(path, draft)
        draft.replace(path)


def train(
    frame: pd.DataFrame,
    target: str | None = None,
    *,
    examine: bool = False,
    limits: Limits = UNLIMITED,
    progress: Callable[[str, float], None] | None = None,
    **options: Any,
) -> Model:
    """Train a tree; `options` are those of `Options`. `examine` adds each node's contest and the tree's stability."""
    if not isinstance(frame, pd.DataFrame) or pd.api.types.is_list_like(target):
        raise InputError(
            "`train` takes a DataFrame and the name of a column. For X and y, write "
            '`train(X.assign(outcome=y), "outcome")`, or use `GlassTreeClassifier` or `GlassTreeRegressor` from '
            "`glasstree.sklearn`."
        )
    parsed = Options.parse(options if target is None else {"target": target, **options})
    return Model.of(fit(prepare(frame, parsed, limits), parsed, limits=limits, examine=examine, progress=progress))


def load(path: str | PathLike[str]) -> Model:
    return Model.from_bytes(Path(path).read_bytes())


def from_sklearn(
    fitted: Any, target: str = "y", *, feature_names: Sequence[str] | None = None, name: str | None = None
) -> Model:
    """A fitted scikit-learn tree, or a pipeline that ends in one. `target` is what texts will call its answer."""
    from glasstree.importing.scikit_learn import read_estimator  # scikit-learn is optional

    return Model.from_tree(*read_estimator(fitted, target, feature_names, name))


def with_target_from(column: str | None, frame: pd.DataFrame, tree: Tree) -> pd.DataFrame:
    """The table with that column in the place of the tree's own target."""
    if column is None:
        return frame
    names, own = names_of(frame), tree.schema.target.name
    known = Names(names)
    column = known.named_by("target", column)
    if Names(feature.name for feature in tree.used_features).get(column):
        raise InputError(f"The tree asks about {quoted(column)}, so `target` cannot name it.", column=column)
    others = [name for name in names if name == known.get(own) and name != column]
    return frame.set_axis(names, axis=1).drop(columns=others).rename(columns={column: own})
