"""The rules as one SELECT. It reads each cell once, then finds the rule in a flat CASE with a WHEN for each."""

from collections.abc import Iterator
from functools import cache

from glasstree.errors import InputError
from glasstree.exporting import cell_reading
from glasstree.exporting.sql.casts import UNREADABLE, Inputs, among
from glasstree.exporting.sql.dialect import Dialect, SqlStep
from glasstree.exporting.sql.dialects import DIALECTS
from glasstree.outcomes import wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.conditions import SIGNS, Condition, OneOf, Range
from glasstree.tree.schema import CategoricalFeature, NumericFeature
from glasstree.wording import joined, one_line, quoted


def write(model: Fitted, *, dialect: str = "sqlite", table: str = "patients") -> str:
    """A dot in `table` parts a schema from a table."""
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise InputError(f"There is no SQL dialect {dialect!r}. Choose {joined(list(DIALECTS), 'or')}.")
    if not isinstance(table, str) or not all(table.split(".")) or "\0" in table:
        raise InputError(f"`table` is the name of a table, such as patients or clinic.patients, not {table!r}.")
    return _Query(model.tree, DIALECTS[dialect]).text(table)


class _Query:
    def __init__(self, tree: Tree, sql: Dialect) -> None:
        self.tree, self.sql, self.inputs = tree, sql, Inputs(tree, sql)
        schema = tree.schema
        taken = [*schema.positions, schema.target.name, *schema.other_columns]
        self.added = list(map(cell_reading.NewNames(taken).take, ("prediction", "rule")))

    def text(self, table: str) -> str:
        sql, predictions = self.sql, [rule.leaf.prediction for rule in self.tree.rules]
        table = ".".join(map(sql.name, table.split(".")))
        if self.tree.used_features:
            rules = SqlStep("applied", "The rules.", [(sql.name("rule"), self._rules(), "integer")])
            source, rule = sql.source(table, [*self.inputs.steps(), rules])
        else:
            source, rule = f"{table} AS t", "1"
        prediction_name, rule_name = map(sql.name, self.added)
        return (
            "".join(f"-- {line}".rstrip() + "\n" for line in self._header())
            + f"SELECT\n  t.*,\n  {sql.look_up(rule, predictions)} AS {prediction_name},\n  {rule} AS {rule_name}\n"
            + f"FROM {source}\n"
        )

    def _header(self) -> Iterator[str]:
        yield from cell_reading.identity(self.tree)
        yield ""
        added = joined(list(map(quoted, self.added)))
        yield f"For {self.sql.title}, in UTF-8. It adds {added} to each row: NULL where no rule applies."
        yield from cell_reading.how_cells_are_read(self.tree)
        yield from cell_reading.numbers_as_text(self.tree, "gives NULL")
        if not self.sql.tells_text and any(map(cell_reading.groups_with_points, self.tree.used_features)):
            yield "So does a stored number such as 1.234 there."
        yield from cell_reading.doubtful_points(self.tree, "gives NULL" if self.sql.tells_text else None)
        yield from cell_reading.remainder_for_letters(self.tree)
        if self.tree.used_features:
            yield "Spaces, tabs, line ends and no-break spaces are trimmed; rarer kinds of blank may not be."
            yield from self.sql.caveats

    def _rules(self) -> str:
        words, predicate = wording_of(self.tree), cache(self._predicate)
        lines = [
            f"    WHEN {' AND '.join(map(predicate, rule.conditions))} THEN {rule.id}"
            f" -- {one_line(words.conclusion(rule.leaf.prediction))}\n"
            for rule in self.tree.rules
        ]
        numbers = [self.inputs.value(each.name) for each in self.tree.used_features if isinstance(each, NumericFeature)]
        if numbers:
            lines.insert(0, f"    WHEN {UNREADABLE} IN ({', '.join(numbers)}) THEN NULL\n")
        return f"CASE\n{''.join(lines)}  END"

    def _predicate(self, condition: Condition) -> str:
        value, feature = self.inputs.value(condition.feature), self.tree.schema[condition.feature]
        match condition:
            case Range():
                tests = [f"{value} {SIGNS[name]} {self.sql.number(end)}" for name, end in condition.ends.items()]
                recorded = " AND ".join(tests) or f"{value} IS NOT NULL"
            case OneOf(_, categories, _, other) if isinstance(feature, CategoricalFeature) and (categories or other):
                named = [
                    self.inputs.category(feature, each) for each in cell_reading.named_categories(feature, condition)
                ]
                recorded = among(value, named, negated=other) if named else f"{value} IS NOT NULL"
            case _:
                return f"{value} IS NULL"
        return f"({recorded} OR {value} IS NULL)" if condition.missing else recorded
