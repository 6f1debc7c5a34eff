"""A PMML TreeModel, of version 3.0 to 4.4."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from xml.etree.ElementTree import Element

from pydantic import TypeAdapter, ValidationError

from glasstree.errors import InputError, Notice
from glasstree.exporting.model_file.checks import check_schema
from glasstree.exporting.pmml.fields import Fields
from glasstree.importing.assembling import Imported, assemble, some, source_of
from glasstree.importing.pmml.answers import Answers
from glasstree.importing.pmml.document import parse
from glasstree.importing.pmml.expressions import Expressions
from glasstree.importing.pmml.nodes import BLENDING, NodeReader
from glasstree.importing.restating import run
from glasstree.limits import Limits
from glasstree.tree import Tree
from glasstree.tree.building import check_names
from glasstree.tree.estimates import Voting
from glasstree.tree.schema import Schema
from glasstree.wording import one_line, quoted

_LONGEST_NAME = 100
_ROWS_IN_THE_FILE = Notice(
    "source_not_kept",
    "The source file holds rows to verify it by, which may be patients'. So only its hash is kept, and not the file.",
)
_FIELDS = ("DataDictionary", "TransformationDictionary", "TreeModel/MiningSchema", "TreeModel/LocalTransformations")


def read_pmml(content: bytes, limits: Limits) -> Imported:
    root = parse(content, limits)
    # glasstree's own export describes its columns. That is believed only if it would write the file's fields again.
    if (stated := root.find("Header/Extension[@extender='glasstree'][@name='columns']")) is not None:
        with suppress(ValidationError, InputError):
            own = TypeAdapter(Schema).validate_json(stated.get("value", ""))
            check_schema(own, Voting(), limits)
            imported = _read(root, content, own, limits)
            if _has_fields_of(root, imported.tree, limits):
                return imported
    return _read(root, content, None, limits)


def _read(root: Element, content: bytes, own: Schema | None, limits: Limits) -> Imported:
    [model] = root.findall("TreeModel")
    if model.get("isScorable") in ("false", "0"):
        raise InputError("The PMML says that its tree is not for scoring (isScorable is false).")
    expressions = Expressions(root, model, {each.name: each for each in own.features} if own else {})
    limits.check_tree(features=len(expressions.active))
    answers = Answers(root, model, own.target if own else None, limits)
    nodes = NodeReader(model, expressions, answers)
    top = run(nodes.root())
    check_names([answers.target.name, *expressions.inputs])
    order = [each.name for each in own.features] if own else sorted(expressions.inputs, key=str.lower)
    if set(order) != expressions.inputs.keys():
        raise InputError("The PMML describes other columns than its tree asks about.")
    schema = replace(
        own or Schema(features=(), target=answers.target),
        features=tuple(expressions.inputs[name].feature() for name in order),
        other_columns=tuple(name for name in expressions.active if name not in expressions.inputs),
    )
    application = next(root.iterfind("Header/Application"), Element("Application"))
    tool = _short(" ".join(application.get(key, "") for key in ("name", "version")))
    source = source_of(content, f"PMML {root.get('version')}", tool, list(_notices(model, expressions, answers, nodes)))
    if next(root.iter("ModelVerification"), None) is not None:
        source = replace(source, file=None, notices=(*source.notices, _ROWS_IN_THE_FILE))
    return assemble(top, schema, source, limits, name=_short(model.get("modelName", "")))


def _notices(model: Element, expressions: Expressions, answers: Answers, nodes: NodeReader) -> Iterator[Notice]:
    if columns := list(map(quoted, nodes.with_surrogates)):
        text = (
            f"Where {some(columns, 'or')} is missing, the source may go on by surrogate questions about other columns."
        )
        yield Notice("surrogates", f"{text} Those rows have no rule here.")
    if nodes.for_gaps in BLENDING:
        text = f"Where a value is missing, the source blends several leaves ({nodes.for_gaps})."
        yield Notice("blended_gaps", f"{text} Those rows have no rule here.")
    if answers.has_improper_shares:
        text = "Some of the source's probabilities do not add up to 1, so those rules give only their class."
        yield Notice("probabilities_dropped", text)
    if columns := [quoted(name) for name in expressions.active if expressions.can_refuse(name)]:
        text = f"The source refuses a whole row for a value of {some(columns, 'or')} that it does not declare valid."
        yield Notice("validity_on_path", f"{text} The rules check only the values on a row's own path.")
    if any(each.get("feature") in ("transformedValue", "decision") for each in model.iterfind("Output/OutputField")):
        text = "The source works out further outputs from the tree's answer. The rules give the tree's own answer."
        yield Notice("outputs_left_out", text)


def _has_fields_of(root: Element, tree: Tree, limits: Limits) -> bool:
    fields = Fields(tree)
    inside = ["<TreeModel>", *fields.mining_schema(), *fields.transformations(), "</TreeModel>"]
    again = parse("\n".join(['<PMML version="4.4">', *fields.dictionary(), *inside, "</PMML>"]).encode(), limits)
    return _fields_in(again) == _fields_in(root)


def _fields_in(root: Element) -> list[object]:
    found = (each for path in _FIELDS for part in root.iterfind(path) for each in part.iter())
    return [(each.tag, each.attrib, len(each) or each.text) for each in found]


def _short(text: str) -> str | None:
    return one_line(text.strip()[:_LONGEST_NAME]) or None
