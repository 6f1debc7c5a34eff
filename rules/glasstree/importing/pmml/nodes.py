"""A TreeModel's nodes as forks, by PMML's rules for scoring."""

import math
from collections.abc import Callable, Sequence
from typing import cast, get_args
from xml.etree.ElementTree import Element

from glasstree.importing.pmml.answers import Answers
from glasstree.importing.pmml.document import array, chosen, malformed, needed, parts, unsupported
from glasstree.importing.pmml.expressions import Expressions
from glasstree.importing.pmml.terms import ORDERS, Datum, NoAnswerError, Term, compare
from glasstree.importing.predicates import Fork, Operator, Predicate, Simple, Truth, Way, compound, simple_parts
from glasstree.importing.restating import Recursive
from glasstree.tree.conditions import Cut
from glasstree.tree.schema import Value

BLENDING = ("weightedConfidence", "aggregateNodes")
_PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
_EMBEDDED = ("Regression", "DecisionTree")


class NodeReader:
    def __init__(self, model: Element, expressions: Expressions, answers: Answers) -> None:
        self.with_surrogates: dict[str, None] = {}  # the columns whose gaps are sent on by other columns
        self.for_gaps = chosen(
            model, "missingValueStrategy", "none", "lastPrediction", "nullPrediction", "defaultChild", *BLENDING
        )
        self._keeps_last = (
            chosen(model, "noTrueChildStrategy", "returnNullPrediction", "returnLastPrediction")
            == "returnLastPrediction"
        )
        self._model, self._expressions, self._answers = model, expressions, answers
        self._count = 0

    def root(self) -> Recursive[Fork]:
        if len(tops := self._model.findall("Node")) != 1:
            raise malformed("a TreeModel needs one Node at its top")
        return Fork("the top", [(self._predicate_of(tops[0]), (yield self._way(tops[0])))])

    def _way(self, node: Element) -> Recursive[Way]:
        self._count += 1
        name = f"node {node.attrib['id']:.40}" if "id" in node.attrib else f"node {self._count} in the file's order"
        name = name.replace("node node ", "node ")
        if embedded := [each.tag for each in node if each.tag in _EMBEDDED]:
            raise unsupported(f"a model inside a node ({embedded[0]})")
        children, ending = node.findall("Node"), self._answers.of(node, name)
        if not children:
            return ending
        fork = Fork(name, stops_at_unknown=self.for_gaps != "none")
        for child in children:
            fork.branches.append((self._predicate_of(child), (yield self._way(child))))
        fork.if_none = ending if self._keeps_last and "score" in node.attrib else None
        if self.for_gaps == "lastPrediction":
            fork.if_unknown = ending
        elif self.for_gaps == "defaultChild" and "defaultChild" in node.attrib:
            ways = (
                way
                for child, (_, way) in zip(children, fork.branches, strict=True)
                if child.get("id") == node.get("defaultChild")
            )
            fork.if_unknown = next(ways, None)
        return fork

    def _predicate_of(self, node: Element) -> Predicate:
        if len(found := [each for each in node if each.tag in _PREDICATES]) != 1:
            raise malformed("a Node needs one predicate")
        return self._predicate(found[0])

    def _predicate(self, element: Element) -> Predicate:
        match element.tag:
            case "True" | "False":
                return Truth.of(element.tag == "True")
            case "SimplePredicate":
                return self._simple(element)
            case "SimpleSetPredicate":
                term, arrays = self._expressions.field(needed(element, "field")), element.findall("Array")
                if len(arrays) != 1:
                    raise malformed("a SimpleSetPredicate needs one Array")
                needed(element, "booleanOperator")
                among = set(self._expressions.constants(term, array(arrays[0])))
                is_in = chosen(element, "booleanOperator", "isIn", "isNotIn") == "isIn"
                return self._comparison(term, list(among), lambda value: (value in among) == is_in, Truth.UNKNOWN)
            case "CompoundPredicate" if parts(element):
                needed(element, "booleanOperator")
                operator = cast("Operator", chosen(element, "booleanOperator", *get_args(Operator)))
                inside = [self._predicate(each) for each in parts(element)]
                return compound(operator, self._without_surrogates(inside) if operator == "surrogate" else inside)
        raise malformed(f"a {element.tag:.40} is no predicate, or is empty")

    def _simple(self, element: Element) -> Predicate:
        term = self._expressions.field(needed(element, "field"))
        needed(element, "operator")
        operator = chosen(element, "operator", "isMissing", "isNotMissing", "equal", "notEqual", *ORDERS)
        if operator.endswith("Missing"):
            return self._comparison(term, [], lambda _: operator == "isNotMissing", Truth.of(operator == "isMissing"))
        [other] = self._expressions.constants(term, [needed(element, "value")])
        return self._comparison(term, [other], lambda value: compare(term, operator, value, other), Truth.UNKNOWN)

    def _comparison(
        self, term: Term, constants: list[Datum], holds: Callable[[Datum], bool], for_gap: Truth
    ) -> Predicate:
        def of_cell(cell: Datum) -> Truth:
            try:
                value = term.value(cell)
                return for_gap if value is None else Truth.of(holds(value))
            except NoAnswerError:
                return Truth.NO_RULE

        if term.column is None:
            return of_cell(None)
        column = self._expressions.inputs[term.column]

        def truth(value: Value) -> Truth:
            found = set(map(of_cell, column.cells(value)))
            return found.pop() if len(found) == 1 else Truth.NO_RULE

        marks = term.marks([each for each in constants if isinstance(each, float)]) if column.is_numeric else []
        return Simple(
            column.name, truth, [Cut(mark, after) for mark in marks if math.isfinite(mark) for after in (False, True)]
        )

    def _without_surrogates(self, inside: Sequence[Predicate]) -> list[Predicate]:
        """To follow a surrogate about another column, every rule below would have to be written again."""
        primary = dict.fromkeys(each.feature for each in simple_parts(inside[0]))
        for place, part in enumerate(inside):
            if any(each.feature not in primary for each in simple_parts(part)):
                self.with_surrogates |= primary
                return [*inside[:place], Truth.NO_RULE]
        return list(inside)
