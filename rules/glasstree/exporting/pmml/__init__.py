"""The tree as a PMML 4.4 TreeModel."""

import re
from dataclasses import replace
from importlib.metadata import version

from pydantic_core import to_json

from glasstree.exporting import cell_reading
from glasstree.exporting.pmml.fields import Fields
from glasstree.exporting.pmml.markup import NOT_IN_XML, Lines, attributes, element, text_element
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.conditions import Condition, OneOf, Range
from glasstree.tree.nodes import Leaf, Node, Split
from glasstree.tree.schema import CategoricalFeature, Level, Target
from glasstree.wording import joined, level_text, quoted

# Evaluators differ on quotes, backslashes and runs of blanks inside an Array.
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')
_DEEPEST_INDENT = 40
_OPERATORS = {"above": "greaterThan", "at_least": "greaterOrEqual", "below": "lessThan", "at_most": "lessOrEqual"}


def write(model: Fitted) -> str:
    tree, counts = model.tree, not model.tree.is_external
    fields = Fields(tree)
    parts = [
        fields.mining_schema(),
        fields.output(tree.estimates.scored_labels if counts else ()),
        fields.transformations(),
    ]
    tree_model = element(
        "TreeModel",
        [*parts, _nodes(tree, fields, counts=counts)],
        modelName=tree.title,
        functionName="classification" if tree.estimates.labels else "regression",
        splitCharacteristic="binarySplit",
        # Each predicate says what it does with a gap, and a row that meets neither gets no prediction.
        missingValueStrategy="none",
        noTrueChildStrategy="returnNullPrediction",
    )
    inside = [_header(tree, fields), fields.dictionary(), tree_model]
    document = element("PMML", inside, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *document, ""])


def _header(tree: Tree, fields: Fields) -> Lines:
    notes = cell_reading.how_cells_are_read(tree)
    if len(fields.texts) < len(fields.features):
        notes.append("Give numbers as numbers and gaps as null: the evaluator decides what text in their place means.")
    if grouped := [quoted(each.name) for each in fields.features if cell_reading.groups_with_points(each)]:
        notes.append(f"In {joined(grouped)}, points group thousands, so a cell such as 1.234 gets no prediction.")
    notes += cell_reading.doubtful_points(tree, None)
    if fields.texts:
        notes += cell_reading.remainder_for_letters(tree)
    shown = [tree.schema.target.name, *tree.schema.target.classes, *(feature.name for feature in fields.features)]
    if NOT_IN_XML.search("".join(map(str, shown))):
        notes.append("XML cannot hold control characters, so in names and classes Unicode's symbols stand for them.")
    inside = [
        element("Extension", name="fingerprint", value=tree.fingerprint, extender="glasstree"),
        *[element("Extension", name="columns", value=_columns(tree), extender="glasstree")] * (not tree.is_external),
        element("Application", name="glasstree", version=version("glasstree")),
        *(text_element("Annotation", note) for note in notes),
    ]
    return element("Header", inside, description=" ".join(cell_reading.identity(tree)))


def _columns(tree: Tree) -> str:
    """How cells are read, so that glasstree can import the file as the same model. Ranges are patients' values."""
    features = tuple(
        each if isinstance(each, CategoricalFeature) else replace(each, lowest=0.0, highest=0.0, spread=0.0)
        for each in tree.used_features
    )
    own = tree.schema.target
    target = Target(
        name=own.name,
        label=own.label,
        unit=own.unit,
        value_labels=own.value_labels,
        classes=own.classes,
        keeps_case=own.keeps_case,
    )
    return to_json(replace(tree.schema, features=features, target=target, other_columns=()), ensure_ascii=True).decode()


def _nodes(tree: Tree, fields: Fields, *, counts: bool) -> Lines:
    lines: Lines = []
    predicates = {0: element("True")}
    next_depths = [*(node.depth for node in tree.nodes[1:]), 0]
    for node, next_depth in zip(tree.nodes, next_depths, strict=True):
        indent = _indent(node.depth)
        inside = predicates.pop(node.id)
        if isinstance(node, Split):
            checks = [_simple(name, "isNotMissing") for name in fields.checks.values() if node.depth == 0]
            for branch in (node.yes, node.no):
                predicates[branch.child] = _compound("and", [*checks, _predicate(branch.condition, fields)])
        elif counts:
            # PMML requires a count. Where there were no training rows, the shares stand for them.
            amounts = node.train.rows_by_label if node.train else node.probabilities
            figures = zip(tree.schema.target.classes, amounts, node.probabilities, strict=False)
            for level, count, share in figures:
                inside += element("ScoreDistribution", value=level, recordCount=count, probability=share)
        lines.append(f"{indent}<Node{attributes(_about(node, counts=counts))}>")
        lines += [f"{indent}  {line}" for line in inside]
        lines += [f"{_indent(depth)}</Node>" for depth in range(node.depth, next_depth - 1, -1)]
    return lines


def _indent(depth: int) -> str:
    return "  " * min(depth, _DEEPEST_INDENT)


def _about(node: Node, *, counts: bool) -> dict[str, Level]:
    """A leaf's id is the number of its rule, which the output field `rule` gives."""
    about: dict[str, Level] = {"id": f"node {node.id}"}
    if isinstance(node, Leaf):
        about = {"id": node.rule_id, "score": node.prediction}
    return about | ({"recordCount": node.train.rows} if counts and node.train else {})


def _predicate(condition: Condition, fields: Fields) -> Lines:
    field = fields.read_as.get(condition.feature, condition.feature)
    feature = fields.schema[condition.feature]
    match condition:
        case Range():
            tests = [_simple(field, _OPERATORS[name], value=end) for name, end in condition.ends.items()]
            ways = [_compound("and", tests or [_simple(field, "isNotMissing")])]
        case OneOf() if isinstance(feature, CategoricalFeature):
            named = cell_reading.named_categories(feature, condition)
            values = [cell_reading.key(feature, level) for level in named] if field != feature.name else list(named)
            tests = _among(field, values, negated=condition.other)
            ways = [_compound("and", tests or [_simple(field, "isNotMissing")])] if condition.other else tests
        case _:
            ways = []
    return _compound("or", [_simple(field, "isMissing")] * condition.missing + ways)


def _among(field: str, values: list[str] | list[Level], *, negated: bool) -> list[Lines]:
    """Tests of which one must hold; or, negated, of which all must."""
    if len(values) < 2 or not all(_FITS_AN_ARRAY.fullmatch(str(value)) for value in values):
        return [_simple(field, "notEqual" if negated else "equal", value=value) for value in values]
    is_text = isinstance(values[0], str)
    listed = " ".join(f'"{value}"' if is_text else level_text(value) for value in values)
    array = text_element("Array", listed, n=len(values), type="string" if is_text else "real")
    return [element("SimpleSetPredicate", [array], field=field, booleanOperator="isNotIn" if negated else "isIn")]


def _simple(field: str, operator: str, **value: Level) -> Lines:
    return element("SimplePredicate", field=field, operator=operator, **value)


def _compound(operator: str, parts: list[Lines]) -> Lines:
    return parts[0] if len(parts) == 1 else element("CompoundPredicate", parts, booleanOperator=operator)
