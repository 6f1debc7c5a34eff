"""Match the columns, classes and values that options name to those of the table, and give them the options' words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import Names, advice, listed, quoted
from glasstree.tables.origin import Declared
from glasstree.tables.values import number, spelling
from glasstree.tree.schema import CategoricalFeature, Level, Schema, Target, Variable, fold

_Column = TypeVar("_Column", bound=Variable)

_ONE_COLUMN = ("target", "event", "exposure", "weight", "group")
_SEVERAL_COLUMNS = ("features", "ignore", "categorical", "subgroups", "fixed", "confirmed")
_BY_COLUMN = ("ordered", "monotonic", "labels", "units", "value_labels", "missing")


def with_exact_columns(options: Options, names: Names) -> Options:
    exact: dict[str, Any] = {}
    for option in _ONE_COLUMN:
        if (name := getattr(options, option)) is not None:
            exact[option] = names.named_by(option, name)
    for option in _SEVERAL_COLUMNS:
        if several := getattr(options, option):
            exact[option] = tuple(dict.fromkeys(names.named_by(option, name) for name in several))
    for option in _BY_COLUMN:
        if (texts := getattr(options, option)) and isinstance(texts, dict):
            exact[option] = {names.named_by(option, name): text for name, text in texts.items()}
    options = options.model_copy(update=exact)
    _check_one_role_each(options)
    return options


def _check_one_role_each(options: Options) -> None:
    roles: dict[str, str] = {}
    for option in _ONE_COLUMN:
        name = getattr(options, option)
        if name is not None and roles.setdefault(name, option) != option:
            raise _two_roles(name, roles[name], option)
    for option in ("features", "ordered"):
        if options.target in (getattr(options, option) or ()):
            raise _two_roles(options.target, "target", option)
    if options.event in (options.features or ()):
        raise _two_roles(str(options.event), "event", "features")
    for name in options.ignore:
        if name == options.target or name in (options.features or ()):
            raise _two_roles(name, "target" if name == options.target else "features", "ignore")


def _two_roles(name: str, first: str, second: str) -> InputError:
    return InputError(f"Column {quoted(name)} is named by both `{first}` and `{second}`. Choose one.", column=name)


def exact_options(options: Options, schema: Schema) -> Options:
    """The options with every column and class spelled, and typed, as the schema has it."""
    options = with_exact_columns(options, Names.of(schema))
    exact: dict[str, Any] = {}
    if schema.target.horizon is not None:
        exact["horizon"] = schema.target.horizon
    if options.positive is not None:
        exact["positive"] = find_class(schema, "positive", options.positive)
    if isinstance(options.class_weight, dict):
        exact["class_weight"] = _by_class(schema, "class_weight", options.class_weight)
    return options.model_copy(update=exact) if exact else options


def _by_class(schema: Schema, option: str, given: Mapping[Any, Any]) -> dict[Level, Any]:
    found = {find_class(schema, option, level): value for level, value in given.items()}
    if len(found) < len(given):
        raise InputError(f"Option `{option}` names one class twice. Name each class once.")
    return found


def find_class(schema: Schema, option: str, level: Level) -> Level:
    target = schema.target
    code = LevelLookup(target.classes, target.keeps_case).code(level)
    if code < 0:
        labelled = [each for each, words in target.value_labels if fold(words) == fold(str(level))]
        if len(labelled) == 1:
            return labelled[0]
        hint = advice(level, target.classes, "Its classes are")
        raise InputError(f'Option `{option}`: "{target.name}" has no class {quoted(level)}.{hint}', column=target.name)
    return target.classes[code]


def with_words(
    schema: Schema,
    value_labels: Mapping[str, Mapping[str, str]],
    actions: Mapping[str, str],
    declared: Mapping[str, Declared],
) -> Schema:
    """Columns are named exactly. A codebook often lists values that the table lacks, and those are passed over."""
    schema = replace(
        schema,
        features=tuple(_labelled(feature, value_labels.get(feature.name, {}), declared) for feature in schema.features),
        target=_labelled(schema.target, value_labels.get(schema.target.name, {}), declared),
    )
    if companion := schema.target.companion:
        companion = _labelled(companion, value_labels.get(companion.name, {}), declared)
        schema = replace(schema, target=replace(schema.target, companion=companion))
    if not actions:
        return schema
    if not schema.target.classes:
        raise InputError(f"Option `actions` is for classes, and {quoted(schema.target.name)} is a number.")
    return replace(schema, target=replace(schema.target, actions=tuple(_by_class(schema, "actions", actions).items())))


def _labelled(column: _Column, labels: Mapping[str, str], declared: Mapping[str, Declared]) -> _Column:
    """The caller's words outrank the file's."""
    given = _by_value(column, labels.items()) if labels else {}
    if labels and not given:
        holds = f"Its values are {listed(column.levels)}." if column.levels else "It holds numbers."
        raise InputError(f"Option `value_labels` names no value of {quoted(column.name)}. {holds}", column=column.name)
    if in_file := declared.get(column.name):
        column = replace(column, label=column.label or in_file.label)
        given = _by_value(column, in_file.value_labels) | given
    for text, value in column.reading.bounds:
        given.setdefault(value, text)
    return replace(column, value_labels=tuple(given.items())) if given else column


def _by_value(column: Variable, labels: Iterable[tuple[Level, str]]) -> dict[Level, str]:
    if levels := column.levels:
        lookup = LevelLookup(levels, isinstance(column, CategoricalFeature | Target) and column.keeps_case)
        return {levels[code]: words for value, words in labels if (code := lookup.code(value)) >= 0}
    numbered = ((number(spelling(value)), words) for value, words in labels)
    return {
        value: words for value, words in numbered if math.isfinite(value) and value not in column.reading.gap_numbers
    }
