"""What must hold between the parts of a model file, so that no later step has to doubt them."""

import hashlib
from base64 import b64decode
from collections.abc import Sequence
from operator import lt

import numpy as np

from glasstree.errors import InputError
from glasstree.exporting.model_file.structure import NodeRecord
from glasstree.judging.report import Report
from glasstree.limits import Limits
from glasstree.outcomes.performance import METRIC_TITLES, SHARES, Performance
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.arrays import Flags
from glasstree.tree.candidates import Contest
from glasstree.tree.conditions import Condition, Range, is_empty
from glasstree.tree.estimates import Voting
from glasstree.tree.nodes import Leaf
from glasstree.tree.schema import TIMES_TO_A_TICK, CategoricalFeature, Level, Schema, Target, Usual, fold
from glasstree.tree.tallies import Tallies

_MOST_TIMES = 1000
_MOST_DECIMALS = 400


def require(holds: bool, complaint: str, *, node: int | None = None) -> None:
    if not holds:
        where = "" if node is None else f" at node {node}"
        raise InputError(f"The model file is inconsistent{where}: {complaint}. Export the model again.")


def check_schema(schema: Schema, voting: Voting, limits: Limits) -> None:
    classes = schema.target.classes
    limits.check_tree(features=len(schema.features), classes=len(classes))
    names = [fold(variable.name, keep_case=True) for variable in (*schema.features, schema.target)]
    require(len(set(names)) == len(names), "two columns have one name")
    require(_are_levels(classes, schema.target.keeps_case), "the classes are repeated or of mixed kinds")
    require(0 <= (schema.target.decimals or 0) <= _MOST_DECIMALS, "the target's decimals are impossible")
    require(_is_one_kind(schema.target, schema.other_columns), "the target is of no one kind")
    for reading in map(schema.reading_of, (*schema.features, *schema.target.columns)):
        require(all(word == fold(word) for word in reading.gap_words), "a missing marker is not trimmed and lower-case")
        are_bounds = all(text == text.strip() and {*text} & {*"<>≤≥+"} for text, _ in reading.bounds)
        require(are_bounds, "a bound has no sign")
    for feature in schema.features:
        if isinstance(feature, CategoricalFeature):
            sound = _are_levels(feature.categories, feature.keeps_case)
            require(sound, f"the categories of {feature.name!r} are repeated or of mixed kinds")
        else:
            sound = feature.lowest <= feature.highest and feature.spread >= 0
            sound &= 0 <= (feature.decimals or 0) <= _MOST_DECIMALS
            require(sound, f"the range, spread or decimals of {feature.name!r} are impossible")

    require(voting.positive is None or 0 <= voting.positive < len(classes), "`positive` is not one of the classes")
    require(voting.cutoff is None or (voting.positive is not None and 0 < voting.cutoff <= 1), "the cut-off is no risk")
    if (weights := voting.class_weights) is not None:
        require(len(weights) == len(classes) and min(weights, default=-1) >= 0, "the class weights do not fit")


def _is_one_kind(target: Target, other_columns: Sequence[str]) -> bool:
    companion, times, horizon = target.companion, target.times, target.horizon
    if target.imitates and (companion or target.is_count or horizon is not None):
        return False
    if horizon is None:
        is_exposure = companion is None or (target.is_count and not companion.values)
        return is_exposure and not times and not (target.is_count and target.classes)
    if companion is None or companion.name not in other_columns:
        return False
    first_competing = len(companion.values) - len(companion.competing)
    is_event = first_competing > 0 and companion.values[first_competing:] == companion.competing
    is_grid = len(times) % TIMES_TO_A_TICK == 1 and len(times) <= _MOST_TIMES and all(map(lt, times, times[1:]))
    return is_event and is_grid and times[0] == 0 < horizon <= times[-1] and not (target.is_count or target.classes)


def _are_levels(levels: Sequence[Level], keeps_case: bool) -> bool:
    kinds = {float if type(level) is int else type(level) for level in levels}
    if any(type(level) is int and level.bit_length() > 1023 for level in levels):  # past any float
        return False
    distinct = {fold(level, keep_case=keeps_case) if isinstance(level, str) else level for level in levels}
    return len(kinds) <= 1 and len(distinct) == len(levels)


def check_tree(tree: Tree, records: Sequence[NodeRecord], fingerprint: str) -> None:
    if tree.train:
        require_of_each(tree.train.rows > 0, "it has no training rows")
    if tree.usual is not None:
        _check_usual(tree.schema, tree.usual)
    for rule in tree.rules:
        require(not any(map(is_empty, rule.conditions)), "no row can reach it", node=rule.leaf.id)
    for node, record in zip(tree.nodes, records, strict=True):
        stated = (node.rule_id, node.prediction) if isinstance(node, Leaf) else (None, None)
        require((record.rule, record.prediction) == stated, "its rule or prediction does not follow", node=node.id)
    require(tree.fingerprint == fingerprint, "its rules do not have the fingerprint that it states")


def _check_usual(schema: Schema, usual: dict[str, Usual]) -> None:
    require(usual.keys() == schema.positions.keys(), "`usual` is not about its features")
    for feature in schema.features:
        common, ends = usual[feature.name].categories, usual[feature.name].range
        if isinstance(feature, CategoricalFeature):
            sound = ends is None and set(common) <= set(feature.categories)
        else:
            sound = not common and (ends is None or feature.lowest <= ends[0] <= ends[1] <= feature.highest)
        require(sound, f"the usual values of {feature.name!r} are not among its values")


def require_of_each(holds: Flags, complaint: str) -> None:
    require(bool(holds.all()), complaint, node=int(holds.argmin()))


def check_account(model: Fitted) -> None:
    """The options, report and contests must be about this tree."""
    tree, options, report = model.tree, model.options, model.report
    schema = tree.schema
    cutoff = tree.voting.cutoff if options.min_sensitivity else options.cutoff
    same_voting = (cutoff, options.unknown == "majority") == (tree.voting.cutoff, tree.takes_unknown)
    require(same_voting and options.task in (None, schema.task), "the options are not those of the tree")
    require(fold(options.target) == fold(schema.target.name), "the options name another target")
    companion = schema.target.companion
    is_same = (options.companion, options.horizon) == (companion.name if companion else None, schema.target.horizon)
    require(is_same, "the options name another event, exposure or horizon")

    require((report.train is None) == (tree.train is None), "the report and the nodes differ on training rows")
    require((report.test is None) == (tree.how is None), "the report and the nodes differ on held-back rows")
    require(tree.is_edited == bool(model.revisions), "it does not list its edits, or lists some and is unedited")
    require(not tree.is_test_seen or bool(tree.is_edited and tree.test), "it has no editor or test rows to be seen")
    if tree.folds:
        require(bool(tree.train and tree.curves and not tree.test), "its cross-validation does not suit its nodes")
    for performance, counted in ((report.train, tree.train), (report.test, tree.test or tree.train)):
        if performance and counted:
            require(performance.rows == counted.rows[0], "the report's rows are not those of the nodes")
            _check_performance(performance, schema)
            if performance.confusion and not (tree.folds and performance is report.test):
                agrees = list(map(list, performance.confusion)) == _confusion(tree, counted)
                require(agrees, "the report's counts are not those of the nodes")
    for subgroup in report.subgroups:
        for performance in filter(None, (subgroup.train, subgroup.test)):
            _check_performance(performance, schema)
    _check_characteristics(report, schema)
    if stability := report.stability:
        known = schema.positions.keys() >= {*stability.features, *stability.first_questions}
        require(known, "the report names a feature that the schema lacks")
    if curve := report.size_curve:
        require(curve.score in METRIC_TITLES, "the size curve has an unknown score")
        require(any(size.leaves == curve.chosen_leaves for size in curve.sizes), "the size curve lacks the chosen size")

    _check_source(model)
    require(len(model.contests) in (0, len(tree.nodes)), "only some nodes have a contest")
    known_levels = {
        feature.name: frozenset(feature.categories) if isinstance(feature, CategoricalFeature) else None
        for feature in schema.features
    }
    for node, contest in enumerate(model.contests):
        require(contest.node == node and contest.rows == tree.nodes[node].rows, "its contest is another's", node=node)
        _check_contest(contest, known_levels, len(schema.target.classes))


def _check_source(model: Fitted) -> None:
    claims, tree = model.source.claims if model.source else (), model.tree
    fits = all(len(claim.counts) in (0, len(tree.schema.target.classes)) for claim in claims)
    fits &= {*(model.source.small_leaves if model.source else ())} <= {rule.leaf.id for rule in tree.rules}
    require(fits and len(claims) in (0, tree.leaves), "its source's claims are about another tree")
    if model.source and model.source.file is not None:
        try:
            digest = hashlib.sha256(b64decode(model.source.file)).hexdigest()
        except ValueError:
            digest = "not Base64"
        require(digest == model.source.sha256, "its source does not have the hash that it states")


def _confusion(tree: Tree, tallies: Tallies) -> list[list[int]]:
    leaves, classes = tree.is_leaf, len(tree.schema.target.classes)
    by_prediction = np.zeros((classes, classes), np.int64)
    np.add.at(
        by_prediction, tree.estimates.winners[leaves], np.array([each.rows_by_label for each in tallies.each()])[leaves]
    )
    return list(by_prediction.T.tolist())


def _check_characteristics(report: Report, schema: Schema) -> None:
    for each in report.characteristics:
        spreads = (each.overall, *each.by_class)
        fits = len(each.by_class) == len(report.characteristics[0].by_class) in (0, len(schema.target.classes))
        fits &= all(len(s.counts) in (0, len(each.categories)) and 0 <= s.missing <= s.rows for s in spreads)
        require(fits and each.feature in schema.positions, "the report's characteristics are of another table")


def _check_performance(performance: Performance, schema: Schema) -> None:
    classes, confusion = len(schema.target.classes), performance.confusion
    square = len(confusion) in (0, classes) and all(len(row) == classes and min(row) >= 0 for row in confusion)
    require(square and len(performance.by_class) in (0, classes), "the report is for other classes")
    added = not confusion or sum(map(sum, confusion)) == performance.rows
    require(added and min(performance.rows, performance.rows_without_rule) >= 0, "the report's counts do not add up")
    names = {name for metrics in (performance.metrics, *performance.by_class) for name in metrics}
    require(names <= METRIC_TITLES.keys(), "the report has an unknown metric")
    shares = (each[name] for each in (performance.metrics, *performance.by_class) for name in SHARES if name in each)
    require(all(None not in (share.low, share.high) for share in shares), "a share in the report lacks its interval")


def _check_contest(contest: Contest, known_levels: dict[str, frozenset[Level] | None], classes: int) -> None:
    for candidate in contest.candidates:
        feature, yes, no = candidate.feature, candidate.yes, candidate.no
        sound = feature in known_levels and yes.rows + no.rows == contest.rows
        for group in (yes, no):
            sound = (
                sound
                and group.condition.feature == feature
                and _suits(group.condition, known_levels[feature])
                and len(group.counts) == classes
                and (sum(group.counts) == group.rows and min(group.counts) >= 0 if classes else group.rows >= 0)
            )
        require(sound, "a cut in its contest does not fit the schema or the node's rows", node=contest.node)


def _suits(condition: Condition, levels: frozenset[Level] | None) -> bool:
    if isinstance(condition, Range):
        return levels is None
    return not condition.categories or (levels is not None and levels.issuperset(condition.categories))
