"""The fields of a PMML model: what goes in, how text is read, and what comes out."""

import sys
from collections.abc import Iterator

from glasstree.exporting import cell_reading
from glasstree.exporting.pmml.markup import NOT_IN_XML, Lines, element, verbatim
from glasstree.tree import Tree
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Variable
from glasstree.wording import level_text

OUTER_BLANKS = r"^[\s\p{Z}]+|[\s\p{Z}]+$"
_NUMERAL = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_LARGEST = sys.float_info.max


class Fields:
    """Classes are text or doubles: for "no prediction" pypmml gives false as a boolean, and -2^63 as an integer."""

    def __init__(self, tree: Tree) -> None:
        self.schema, self.target, self.features = tree.schema, tree.schema.target, tree.used_features
        self.texts = [
            feature
            for feature in self.features
            if cell_reading.spelt_numbers(feature)
            or cell_reading.groups_with_points(feature)
            or any(isinstance(level, str | bool) for level in feature.levels[:1])
        ]
        self._target_type = "string" if any(isinstance(each, str | bool) for each in self.target.classes) else "double"
        self._target_optype = "categorical" if self.target.classes else "continuous"
        self._new_name = cell_reading.NewNames(variable.name for variable in (*self.features, self.target)).take
        self._trimmed = {each.name: self._new_name(f"trimmed({each.name})") for each in self.texts}
        self.read_as = {
            each.name: self._new_name(f"{'category' if each.levels else 'number'}({each.name})") for each in self.texts
        }
        # Each is missing where its cell is neither a gap nor a number that can be read. No rule then applies.
        self.checks = {each.name: self._new_name(f"readable({each.name})") for each in self.texts if not each.levels}

    def dictionary(self) -> Lines:
        classes = [element("Value", value=level) for level in self.target.classes]
        target = _data_field(self.target, self._target_optype, self._target_type, classes)
        fields = [*map(self._input, self.features), target]
        return element("DataDictionary", fields, numberOfFields=len(fields))

    def mining_schema(self) -> Lines:
        inputs = [element("MiningField", name=feature.name) for feature in self.features]
        return element("MiningSchema", [*inputs, element("MiningField", name=self.target.name, usageType="target")])

    def output(self, scored_labels: tuple[Level, ...]) -> Lines:
        def field(name: str, optype: str, kind: str, **what: Level) -> Lines:
            return element("OutputField", name=self._new_name(name), optype=optype, dataType=kind, **what)

        fields = [
            field("prediction", self._target_optype, self._target_type, feature="predictedValue"),
            field("rule", "categorical", "string", feature="entityId"),
        ]
        for level in scored_labels:
            name = f"probability_{level_text(level)}"
            fields.append(field(name, "continuous", "double", feature="probability", value=level))
        return element("Output", fields)

    def transformations(self) -> Lines:
        fields = [field for feature in self.texts for field in self._derived(feature)]
        return element("LocalTransformations", fields) if fields else []

    def _input(self, feature: Feature) -> Lines:
        if feature.name in self.read_as:
            return _data_field(feature, "categorical", "string", [])
        # Codes too are continuous, as pypmml finds no categorical double equal to any value.
        numbers = self.schema.reading_of(feature).gap_numbers
        markers = [element("Value", value=marker, property="missing") for marker in numbers]
        # Infinity is no number, and so gets no prediction.
        finite = element("Interval", closure="closedClosed", leftMargin=-_LARGEST, rightMargin=_LARGEST)
        return _data_field(feature, "continuous", "double", [finite] * (not feature.levels) + markers)

    def _derived(self, feature: Feature) -> Iterator[Lines]:
        # Functions of text refuse a missing value, so until the last step a gap is blank.
        given = element("FieldRef", field=feature.name, mapMissingTo=" ")
        trimmed = _apply("replace", given, _constant(OUTER_BLANKS), _constant(""))
        known = "".join((*map(str, feature.levels), *self.schema.reading_of(feature).gap_words))
        for control in sorted(set(NOT_IN_XML.findall(known))):
            trimmed = _apply("replace", trimmed, _constant(f"\\u{ord(control):04x}"), _constant(control))
        yield element(
            "DerivedField", [trimmed], name=self._trimmed[feature.name], optype="categorical", dataType="string"
        )
        name = self.read_as[feature.name]
        if isinstance(feature, CategoricalFeature):
            yield element("DerivedField", [self._category(feature)], name=name, optype="categorical", dataType="string")
        else:
            yield from self._number(feature, name)

    def _number(self, feature: Feature, name: str) -> Iterator[Lines]:
        """For a column that is taken as text, for its bounds or its thousands. A field's type is PMML's only cast."""
        cell = value = element("FieldRef", field=self._trimmed[feature.name])
        for text, number in feature.reading.bounds:
            value = _apply("if", _apply("equal", cell, _constant(text)), _constant(repr(number)), value)
        numeral, parsed = (self._new_name(f"{step}({feature.name})") for step in ("numeral", "parsed"))
        value = self._unless_gap(feature, value)
        yield element("DerivedField", [value], name=numeral, optype="categorical", dataType="string")
        yield self._check(feature, numeral)
        yield element(
            "DerivedField", [element("FieldRef", field=numeral)], name=parsed, optype="continuous", dataType="double"
        )
        value = element("FieldRef", field=parsed)
        for marker in self.schema.reading_of(feature).gap_numbers:
            differs = _apply("notEqual", element("FieldRef", field=parsed), _constant(repr(marker), "double"))
            value = _apply("if", differs, value)
        yield element("DerivedField", [value], name=name, optype="continuous", dataType="double")

    def _check(self, feature: Feature, numeral: str) -> Lines:
        given = element("FieldRef", field=numeral, mapMissingTo="0")
        is_readable = _apply("matches", given, _constant(_NUMERAL))
        if cell_reading.groups_with_points(feature):
            cell = element("FieldRef", field=self._trimmed[feature.name])
            is_grouped = _apply("matches", cell, _constant(cell_reading.POINT_GROUP))
            is_readable = _apply("and", is_readable, _apply("not", is_grouped))
        value = _apply("if", is_readable, _constant("yes"))
        return element("DerivedField", [value], name=self.checks[feature.name], optype="categorical", dataType="string")

    def _category(self, feature: CategoricalFeature) -> Lines:
        cell = element("FieldRef", field=self._trimmed[feature.name])
        lowered = _apply("lowercase", cell)
        value = cell if feature.keeps_case else lowered
        if spellings := cell_reading.other_spellings(self.schema, feature, str.lower):
            rows = [
                [f"<row><cell>{verbatim(text)}</cell><key>{verbatim(cell_reading.key(feature, category))}</key></row>"]
                for text, category in spellings.items()
            ]
            pair = element("FieldColumnPair", field=self._trimmed[feature.name], column="cell")
            mapped = element("MapValues", [pair, element("InlineTable", rows)], outputColumn="key", dataType="string")
            value = _apply("if", _apply("isIn", cell, *map(_constant, spellings)), mapped, value)
        return self._unless_gap(feature, value)

    def _unless_gap(self, feature: Feature, value: Lines) -> Lines:
        cell = element("FieldRef", field=self._trimmed[feature.name])
        if spellings := feature.gap_spellings:
            value = _apply("if", _apply("isNotIn", cell, *map(_constant, spellings)), value)
        gaps = dict.fromkeys(word.lower() for word in cell_reading.gap_words(self.schema, feature))
        # An `if` with no third part gives a missing value.
        return _apply("if", _apply("isNotIn", _apply("lowercase", cell), *map(_constant, gaps)), value)


def _data_field(variable: Variable, optype: str, kind: str, values: list[Lines]) -> Lines:
    shown = {"displayName": variable.label} if variable.label else {}
    return element("DataField", values, name=variable.name, **shown, optype=optype, dataType=kind)


def _apply(function: str, *arguments: Lines) -> Lines:
    return element("Apply", arguments, function=function)


def _constant(text: str, kind: str = "string") -> Lines:
    return [f'<Constant dataType="{kind}">{verbatim(text)}</Constant>']
