"""From a tree's arrays to a record for each node, and back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glasstree.exporting.model_file.checks import require, require_of_each
from glasstree.exporting.model_file.structure import FileRecord, NodeRecord, QuestionRecord, Side
from glasstree.limits import Limits
from glasstree.outcomes import OutcomeKind, kind_of
from glasstree.tree import Tree
from glasstree.tree.building import answer_fault
from glasstree.tree.conditions import Range, has_numbers
from glasstree.tree.estimates import Estimates
from glasstree.tree.nodes import Leaf
from glasstree.tree.questions import NEITHER, NO, UNTRODDEN, YES, Questions
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Schema
from glasstree.tree.tallies import Tallies, Tally

_SIDES: dict[Side | None, int] = {"yes": YES, "no": NO, "neither": NEITHER, None: UNTRODDEN}
_SIDE_NAMES = {side: name for name, side in _SIDES.items()}


def node_records(tree: Tree) -> list[NodeRecord]:
    records = []
    for node in tree.nodes:
        record = NodeRecord(id=node.id, train=node.train, test=node.test)
        if isinstance(node, Leaf):
            record.rule, record.prediction = node.rule_id, node.prediction
            record.is_set = node.id in tree.estimates.set_by_hand or None
            record.probabilities = None if node.train else list(node.probabilities) or None
        else:
            record.question = _question_record(tree.questions, node.id, tree.schema[node.feature])
        records.append(record)
    return records


def _question_record(questions: Questions, node: int, feature: Feature) -> QuestionRecord:
    yes, no = questions.children[node].tolist()
    record = QuestionRecord(
        feature=feature.name,
        missing=_SIDE_NAMES[int(questions.gap_side[node])],
        larger=_SIDE_NAMES[int(questions.larger_side[node])] or "no",
        yes=yes,
        no=no,
        worth=float(questions.worth[node]),
    )
    if isinstance(feature, CategoricalFeature):
        sides = questions.category_sides[questions.first_category[node] :][: len(feature.categories)]
        record.yes_for, record.no_for, left = (
            [feature.categories[code] for code in np.flatnonzero(sides == side).tolist()] for side in (YES, NO, NEITHER)
        )
        record.neither_for = left or None
    elif node in questions.ranges:
        first, second = questions.ranges[node]
        record.ranges = first.ends, second.ends if second else None
    elif math.isfinite(threshold := float(questions.threshold[node])):
        record.at_most = threshold
    return record


def tree_of(record: FileRecord, limits: Limits) -> Tree:
    nodes, kind = record.nodes, kind_of(record.schema)
    _check_shape(nodes, limits)
    questions = _questions(nodes, record.schema, limits, record.takes_unknown)
    train, test = _tallies(kind, [node.train for node in nodes]), _tallies(kind, [node.test for node in nodes])
    train, test = (
        rows and replace(rows, effective=effective)
        for rows, effective in zip((train, test), record.effective_rows, strict=True)
    )
    for tallies in filter(None, (train, test)):
        lengths = {len(tallies.effective_rows), len(tallies.patients)}
        require(lengths == {len(nodes)}, "its effective rows are not those of its nodes")
        with np.errstate(all="ignore"):
            for holds, complaint in tallies.checks(questions, is_weighted=record.options.get("weight") is not None):
                require_of_each(holds, complaint)
    return Tree(
        name=record.name,
        schema=record.schema,
        questions=questions,
        estimates=kind.estimate(train, record.voting).answering(_set_answers(record)) if train else _stated(record),
        train=train,
        test=test,
        is_test_attached=record.is_test_attached,
        is_edited=record.is_edited,
        is_test_seen=record.is_test_seen,
        folds=record.folds,
        curves=record.curves,
        voting=record.voting,
        takes_unknown=record.takes_unknown,
        usual=record.usual,
    )


def _check_shape(nodes: Sequence[NodeRecord], limits: Limits) -> None:
    limits.check_tree(leaves=len(nodes) // 2 + 1)
    waiting = [(0, 0)]
    for number, node in enumerate(nodes):
        require(bool(waiting), "no question leads to it", node=number)
        expected, depth = waiting.pop()
        require(node.id == expected == number, "the nodes are not a tree in reading order", node=number)
        limits.check_tree(depth=depth)
        if node.question:
            waiting += [(node.question.no, depth + 1), (node.question.yes, depth + 1)]
    require(not waiting, "a question leads to a node that is not there")


def _questions(nodes: Sequence[NodeRecord], schema: Schema, limits: Limits, takes_unknown: bool) -> Questions:
    asked = {node.id: node.question for node in nodes if node.question}
    codes = {
        feature.name: {category: code for code, category in enumerate(feature.categories)}
        for feature in schema.features
        if isinstance(feature, CategoricalFeature)
    }
    entries = sum(len(codes.get(question.feature, ())) for question in asked.values())
    limits.check_tree(categories=entries)

    questions = replace(Questions.leaves_only(len(nodes)), category_sides=np.full(entries, UNTRODDEN, np.int8))
    start, ranges = 0, {}
    for node, question in asked.items():
        require(question.feature in schema.positions, "it asks about a feature that the schema lacks", node=node)
        has_gaps = schema[question.feature].has_gaps or takes_unknown
        require(has_gaps or not question.missing, "it sends on gaps of a feature that had none", node=node)
        questions.feature[node] = schema.positions[question.feature]
        questions.children[node] = question.yes, question.no
        questions.gap_side[node] = _SIDES[question.missing]
        questions.larger_side[node] = _SIDES[question.larger]
        questions.worth[node] = question.worth
        if question.feature in codes:
            questions.first_category[node] = start
            for code, side in _category_sides(question, codes[question.feature], node).items():
                questions.category_sides[start + code] = side
            start += len(codes[question.feature])
        elif question.ranges:
            ranges[node] = _ranges(question, node)
            questions.threshold[node] = ranges[node][0].stop.number
        else:
            questions.threshold[node] = _threshold(question, node)
    return replace(questions, ranges=ranges)


def _category_sides(question: QuestionRecord, codes: dict[Level, int], node: int) -> dict[int, int]:
    listed = {YES: question.yes_for or [], NO: question.no_for or [], NEITHER: question.neither_for or []}
    named = [(category, side) for side, categories in listed.items() for category in categories]
    require(
        question.at_most is None and not question.ranges, "it has a threshold for a feature of categories", node=node
    )
    require(all(category in codes for category, _ in named), "it names a category that the schema lacks", node=node)
    sides = {codes[category]: side for category, side in named}
    require(len(sides) == len(named), "it names a category twice", node=node)
    return sides


def _ranges(question: QuestionRecord, node: int) -> tuple[Range, Range | None]:
    assert question.ranges
    first, second = (
        None if ends is None else Range(question.feature, missing=False, **ends) for ends in question.ranges
    )
    assert first
    for each in filter(None, (first, second)):
        is_sound = each == Range.between(each.feature, each.start, each.stop) and has_numbers(each.start, each.stop)
        require(is_sound, "the ends of a range are impossible", node=node)
    in_order = first.stop <= second.start if second else question.missing == "no"
    require(in_order and question.at_most is None, "its sides do not take different numbers", node=node)
    return first, second


def _threshold(question: QuestionRecord, node: int) -> float:
    require(question.yes_for is None and question.no_for is None, "it has categories for a number", node=node)
    if question.at_most is not None:
        return question.at_most
    require(question.missing == "no", "it has no threshold", node=node)
    return math.inf


def _tallies(kind: OutcomeKind, each: Sequence[Tally | None]) -> Tallies | None:
    if not any(each):
        return None
    for node, tally in enumerate(each):
        require(tally is not None, "only some nodes have these rows", node=node)
        is_own = type(tally) is kind.tallies.of_one_node
        require(
            is_own and tally is not None and tally.fits(kind.target), "its figures do not suit the target", node=node
        )
    return kind.tallies.stacked(list(filter(None, each)))


def _set_answers(record: FileRecord) -> dict[int, Level]:
    answers = {node.id: node.prediction for node in record.nodes if node.is_set and node.prediction is not None}
    for node, answer in answers.items():
        fault = answer_fault(record.schema.target, answer, ())
        require(fault is None and record.is_edited, fault or "its answer is set, but the tree is unedited", node=node)
    return answers


def _stated(record: FileRecord) -> Estimates:
    target, nodes = record.schema.target, record.nodes
    for node in nodes:
        fault = None if node.question else answer_fault(target, node.prediction, node.probabilities or ())
        require(fault is None, fault or "", node=node.id)
    predictions = [None if node.question else node.prediction for node in nodes]
    probabilities = [() if node.question else node.probabilities or () for node in nodes]
    return Estimates.stated(target.classes, predictions, probabilities, record.voting.positive)
