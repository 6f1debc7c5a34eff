"""The one place that decides what an outsider may see: no fact about fewer than 5 patients.

The external view of a model is a model that gives the same predictions, with all such facts taken out. Texts, pictures
and errors that are made from it cannot give away what it does not hold.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nlargest
from typing import Any, Literal, Self, TypeAlias, get_args
from weakref import WeakKeyDictionary

import numpy as np

from glasstree.errors import InputError, Notice
from glasstree.judging.report import Report
from glasstree.judging.summary import FIGURES_WITHHELD
from glasstree.judging.warnings import training_warnings
from glasstree.tables.dataset import TableSummary
from glasstree.tables.lookup import LevelLookup
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.arrays import UNSEEN, Flags, Floats, Integers
from glasstree.tree.candidates import Contest
from glasstree.tree.conditions import Condition, OneOf
from glasstree.tree.estimates import Estimates
from glasstree.tree.nodes import Split
from glasstree.tree.questions import UNTRODDEN, Questions
from glasstree.tree.schema import (
    FEWEST_ROWS_SHOWN,
    CategoricalFeature,
    Feature,
    Level,
    MaskedFeature,
    NumericFeature,
    Unlisted,
    Usual,
)
from glasstree.tree.tallies import Tallies
from glasstree.wording import counted, joined, quoted

# An external export or picture has conditions and predictions only.
Audience: TypeAlias = Literal["internal", "external"]

_MOST_CONTESTS_READ = 64
_REFUSED = "These rules cannot be exported for audience=external."

_VIEWS: WeakKeyDictionary[Fitted, Fitted] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class _ExternalTree(Tree):
    """It keeps the whole tree's fingerprint, which the withheld figures are part of."""

    is_external = True

    whole_fingerprint: str
    telling_rules: list[int]  # those that predict a number which comes from too few rows

    @property
    def fingerprint(self) -> str:
        return self.whole_fingerprint

    @cached_property
    def without_rare_classes(self) -> Self | None:
        """A caller needs every class, to read probabilities and send outcomes. A copy needs those that it predicts."""
        target, evidence = self.schema.target, self.nodes[0].evidence
        if len(target.classes) <= 2 or not isinstance(target.classes[0], str) or not (self.train or self.usual):
            return None
        rows = evidence.rows_by_label if evidence else [0] * len(target.classes)
        predicted = {self.focus, *self.estimates.winners[self.is_leaf].tolist()}
        rare = [
            target.classes[at] for at, count in enumerate(rows) if count < FEWEST_ROWS_SHOWN and at not in predicted
        ]
        if not rare:
            return None
        names: dict[Level, Level] = dict(zip(rare, _stand_ins(len(rare), target.classes), strict=True))
        target = replace(
            target,
            classes=tuple(names.get(level, level) for level in target.classes),
            value_labels=tuple(pair for pair in target.value_labels if pair[0] not in names),
            actions=tuple(pair for pair in target.actions if pair[0] not in names),
        )
        estimates = replace(self.estimates, labels=target.classes)
        return replace(self, schema=replace(self.schema, target=target), estimates=estimates)


def shows_counts(audience: str) -> bool:
    if audience not in get_args(Audience):
        raise InputError(f"`audience` is internal or external, not {audience!r}.")
    return audience == "internal"


def model_for(model: Fitted, audience: Audience) -> Fitted:
    if shows_counts(audience) or model.tree.is_external:
        return model
    return _VIEWS.get(model) or _VIEWS.setdefault(model, _external_model(model))


def tree_for(tree: Tree, audience: Audience) -> Tree:
    """For an export or a picture, which anyone may come to read."""
    if shows_counts(audience):
        return tree
    view = tree if isinstance(tree, _ExternalTree) else _external_tree(tree)
    if rules := view.telling_rules:
        raise InputError(
            f"{_REFUSED} In {counted(len(rules), 'rule')}, such as rule {rules[0]}, the number predicted comes from "
            f"fewer than {FEWEST_ROWS_SHOWN} patients and would give theirs away. Prune the tree, or train it again "
            f"with a larger `min_samples_leaf`."
        )
    return view.without_rare_classes or view


def shares_metrics(tree: Tree) -> bool:
    """A figure for the whole table, less those of the rules that are shown, would describe the rest."""
    is_test_small = tree.test is not None and tree.test.patients[tree.is_leaf].sum() < FEWEST_ROWS_SHOWN
    return not (is_test_small or _small_leaves(tree).any())


def refuse_if_unlisted(view: Tree) -> None:
    """For a copy of the rules, which has to name every category that it sends one way or the other."""
    names = [quoted(feature.name) for feature in view.used_features if isinstance(feature, MaskedFeature)]
    if not names:
        return
    cause = f"categories of {joined(names)} that fewer than {FEWEST_ROWS_SHOWN} patients"
    if view.usual is None:
        cause += " may have: glasstree 0.1.0 trained this model, and did not count them. Train it again"
    elif view.train is None:
        cause += " may have: the tree's source does not count them. Attach a labelled table in which they are common"
    else:
        cause += ' have. Join those into one category, such as "other", or use `ignore`, and train again'
    raise InputError(f"{_REFUSED} They would name {cause}.")


def _external_model(model: Fitted) -> Fitted:
    tree = _external_tree(model.tree, model.contests, model.source.small_leaves if model.source else ())
    # A marker is often a stray cell that the builder copied from the table, and labels would name rare categories.
    options = model.options.model_copy(update={"missing": (), "value_labels": {}})
    if shares_metrics(model.tree):
        report = replace(model.report, subgroups=(), characteristics=(), sketch=())
        warnings = training_warnings(tree, report, options)
    else:
        report, warnings = Report(), (Notice("figures_withheld", FIGURES_WITHHELD),)
    table = TableSummary(tree.nodes[0].rows, model.table.columns)
    return Fitted(tree=tree, options=options, table=table, warnings=warnings, report=report)


def _external_tree(tree: Tree, contests: Sequence[Contest] = (), small_in_source: Sequence[int] = ()) -> _ExternalTree:
    usual = _proven_usual(tree, contests) if tree.usual is None else tree.usual
    questions, small = tree.questions, _small_leaves(tree)
    features: list[Feature] = []
    sides: list[Integers] = [np.empty(0, np.int8)]
    starts, size = np.full(len(questions), -1), 0
    for position, feature in enumerate(tree.schema.features):
        asking = np.flatnonzero(questions.feature == position)
        if isinstance(feature, NumericFeature):
            features.append(_with_usual_range(tree, feature, questions.threshold[asking]))
            continue
        # A scale is declared, and names its levels whether or not any row has them.
        known = feature.categories if feature.is_ordered else usual[feature.name].categories
        masked, its_sides = _with_common_categories(tree, feature, set(known), asking)
        features.append(masked)
        sides.append(its_sides.ravel())
        starts[asking] = size + np.arange(len(asking)) * len(masked.categories)
        size += its_sides.size
    worth = np.array([_roughly(each, 1) for each in questions.worth.tolist()]) if small.any() else questions.worth
    train = _shown(tree.train, questions, ~small) if tree.train and small.any() else tree.train
    thin = small | np.isin(np.arange(len(questions)), small_in_source)
    estimates = tree.estimates.with_answers_only(thin)
    is_telling = thin & (not estimates.labels)
    is_telling[list(estimates.set_by_hand)] = False
    return _ExternalTree(
        name=tree.name,
        schema=replace(tree.schema, features=tuple(features)),
        questions=replace(questions, first_category=starts, category_sides=np.concatenate(sides), worth=worth),
        estimates=_of_shown_rows(estimates, tree.is_leaf, train) if train and small.any() else estimates,
        train=train and train.without_single_rows(),
        test=tree.test and _shown(tree.test, questions, ~_small_tests(tree.test, questions, thin)),
        is_test_attached=tree.is_test_attached,
        is_edited=tree.is_edited,
        is_test_seen=tree.is_test_seen,
        folds=tree.folds,
        voting=tree.voting,
        takes_unknown=tree.takes_unknown,
        usual=tree.usual,
        whole_fingerprint=tree.fingerprint,
        telling_rules=(np.flatnonzero(is_telling[tree.is_leaf]) + 1).tolist(),
    )


def _with_usual_range(tree: Tree, feature: NumericFeature, thresholds: Floats) -> NumericFeature:
    if tree.usual and (ends := tree.usual[feature.name].range):
        # Where one row is far out, the standard deviation is that row's value in disguise.
        spread = _roughly(min(feature.spread, ends[1] - ends[0]), 2)
        return replace(feature, lowest=ends[0], highest=ends[1], spread=spread)
    spread = 0.0 if tree.usual else _roughly(feature.spread, 1)
    marks = thresholds[np.isfinite(thresholds)].tolist()
    return NumericFeature.around(marks, spread, **_fields(feature), decimals=feature.decimals)


def _with_common_categories(
    tree: Tree, feature: CategoricalFeature, known: set[Level], asking: Integers
) -> tuple[CategoricalFeature, Integers]:
    """The feature, and the side of each of its categories at the questions that ask about it."""
    questions, levels = tree.questions, feature.categories
    sides = questions.category_sides[questions.first_category[asking, None] + np.arange(len(levels))]
    is_common = np.array([level in known for level in levels])
    common = tuple(level for level in levels if level in known)
    feature = replace(feature, value_labels=tuple(pair for pair in feature.value_labels if pair[0] in known))
    if is_common.all() or not len(asking):
        return replace(feature, categories=common), sides[:, is_common]

    larger = questions.larger_side[asking, None].astype(sides.dtype)
    ways = np.where(sides == UNTRODDEN, larger, sides)[:, ~is_common]
    rare = [level for level in levels if level not in known]
    # Rare categories that all go where a new one goes need no mention at all.
    can_be_worded = feature.is_open or (tree.takes_unknown and (sides[:, is_common] == larger).any(axis=1).all())
    if can_be_worded and (ways == larger).all() and common:
        lookup = LevelLookup(common, feature.keeps_case)
        if all(lookup.code(level) == UNSEEN for level in rare):
            return replace(feature, categories=common), sides[:, is_common]

    groups, group_of = np.unique(ways, axis=1, return_inverse=True)
    codes = is_common.cumsum() - 1
    codes[~is_common] = len(common) + group_of.ravel()
    masked = MaskedFeature(
        **_fields(feature),
        keeps_case=feature.keeps_case,
        is_open=feature.is_open,
        categories=(*common, *_stand_ins(groups.shape[1], known)),
        readable=levels,
        read_as=tuple(codes.tolist()),
    )
    return masked, np.hstack([sides[:, is_common], groups])


def _proven_usual(tree: Tree, contests: Sequence[Contest]) -> dict[str, Usual]:
    """With no counts, a category is known to be common only where it alone sent enough rows one way."""
    if tree.train is None:  # somebody wrote it down, so its categories come from no row
        categorical = (each for each in tree.schema.features if isinstance(each, CategoricalFeature))
        return {feature.name: Usual(categories=feature.categories) for feature in categorical}
    proven: dict[str, set[Level]] = {name: set() for name in tree.schema.positions}
    for condition, rows in _sides(tree, contests):
        if isinstance(condition, OneOf) and len(condition.categories) == 1 and rows >= FEWEST_ROWS_SHOWN:
            proven[condition.feature].update(condition.categories)
    return {name: Usual(categories=tuple(levels)) for name, levels in proven.items()}


def _sides(tree: Tree, contests: Sequence[Contest]) -> Iterator[tuple[Condition, int]]:
    """The values and the number of training rows on each side of a question or a cut, unless gaps are among them."""
    for node in tree.nodes:
        for branch in (node.yes, node.no) if isinstance(node, Split) else ():
            if isinstance(way := branch.condition, OneOf) and (not way.missing or None in branch.untrodden):
                trodden = tuple(level for level in way.categories if level not in branch.untrodden)
                yield OneOf(way.feature, trodden), tree.nodes[branch.child].rows
    for node in nlargest(min(len(contests), _MOST_CONTESTS_READ), tree.nodes, key=lambda node: node.rows):
        for cut in contests[node.id].candidates:
            yield from ((group.condition, group.rows) for group in (cut.yes, cut.no) if not group.condition.missing)


def _stand_ins(count: int, taken: Collection[Level]) -> list[Unlisted]:
    words = "an unlisted value"
    while any(str(level).startswith(words) for level in taken):
        words = f"({words})"
    return [Unlisted(words + f" of group {number}" * (count > 1)) for number in range(1, count + 1)]


def _fields(feature: Feature) -> dict[str, Any]:
    return {name: getattr(feature, name) for name in ("name", "label", "unit", "value_labels", "reading", "has_gaps")}


def _shown(tallies: Tallies, questions: Questions, kept: Flags) -> Tallies:
    effective = tallies.effective and replace(
        tallies.effective, by_node=tuple((tallies.effective_rows * kept).tolist()), patients=None
    )
    return replace(tallies.of_leaves(questions, questions.is_leaf & kept).without_single_rows(), effective=effective)


def _small_leaves(tree: Tree) -> Flags:
    return tree.is_leaf & (tree.train.patients < FEWEST_ROWS_SHOWN if tree.train else False)


def _small_tests(test: Tallies, questions: Questions, small_leaves: Flags) -> Flags:
    """Where these hold too few rows between them, the next smallest joins them, or subtraction would show them."""
    patients = test.patients
    small = small_leaves | (questions.is_leaf & (patients < FEWEST_ROWS_SHOWN))
    others = np.flatnonzero(questions.is_leaf & ~small)
    if len(others) and 0 < patients[small].sum() < FEWEST_ROWS_SHOWN:
        small[others[patients[others].argmin()]] = True
    return small


def _of_shown_rows(estimates: Estimates, is_leaf: Flags, shown: Tallies) -> Estimates:
    """A question keeps only what the rows of the leaves that are not withheld give."""
    scores = np.where(is_leaf[:, None], estimates.scores, shown.observed)
    return replace(estimates, scores=scores, scale=_roughly(estimates.scale, 1))


def _roughly(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
