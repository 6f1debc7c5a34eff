"""Match the columns and classes that options name to those of the table."""

from typing import Any

from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import Names, advice, quoted
from glasstree.tree.schema import Level, Schema, fold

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
        weights = {find_class(schema, "class_weight", level): weight for level, weight in options.class_weight.items()}
        if len(weights) < len(options.class_weight):
            raise InputError("Option `class_weight` names one class twice. Give each class one weight.")
        exact["class_weight"] = weights
    return options.model_copy(update=exact) if exact else options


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
