"""The rules as a decision table: a row for each rule, and a column for each feature that the tree asks about."""

import csv
import io
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

from glasstree.exporting.cell_reading import NewNames
from glasstree.outcomes import Wording, wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree.schema import Level
from glasstree.tree.tallies import Tally
from glasstree.wording import Vocabulary, level_text
from glasstree.wording.spreadsheets import safe_cell

Part: TypeAlias = Literal["rule", "condition", "prediction", "training", "testing", "attached"]


@dataclass(frozen=True, slots=True)
class Column:
    part: Part
    name: str  # for programs
    title: str  # for readers, under the heading of its part
    cells: list[Level | None]  # None where a rule does not ask about the feature, or a figure has no rows
    is_share: bool = False


def write(model: Fitted) -> str:
    """Plain CSV has no place for a heading, so the model's name and fingerprint are its last two columns."""
    tree = model.tree
    columns = table_columns(wording_of(tree), raw_values=True)
    names = NewNames(feature.name for feature in tree.used_features)
    header = [column.name if column.part == "condition" else names.take(column.name) for column in columns]
    header += map(names.take, ("model", "fingerprint"))
    text = io.StringIO()
    rows = ([*cells, tree.title, tree.fingerprint] for cells in zip(*(column.cells for column in columns), strict=True))
    # With lines that end in CR LF, a cell that holds either character is quoted.
    csv.writer(text).writerows(map(_text, row) for row in (header, *rows))
    return text.getvalue()


def _text(cell: Level | None) -> str:
    return safe_cell(cell) if isinstance(cell, str) else "" if cell is None else level_text(cell)


def table_columns(words: Wording, *, share_of: int | None = None, raw_values: bool = False) -> list[Column]:
    """Features stand in the order in which the tree first asks about them. `share_of` keeps one class's shares only."""
    tree = words.tree
    leaves = [rule.leaf for rule in tree.rules]
    predicate = cache((Vocabulary(tree.schema, raw_values=True) if raw_values else words).predicate)
    conditions: dict[str, list[Level | None]] = {
        name: [None] * len(leaves) for name in dict.fromkeys(split.feature for split in tree.splits)
    }
    for rule in tree.rules:
        for condition in rule.conditions:
            conditions[condition.feature][rule.id - 1] = predicate(condition)

    target = words.subject_title + (f" ({words.answer_unit})" if words.answer_unit else "")
    is_risk = not words.classes and words.measure().is_share
    columns = [
        Column("rule", "rule", "Rule", [leaf.rule_id for leaf in leaves]),
        *(Column("condition", name, words.title(name), cells) for name, cells in conditions.items()),
        Column("prediction", "prediction", target, [leaf.prediction for leaf in leaves], is_risk),
    ]
    for name, cell in words.answer_columns().items():
        columns.append(Column("prediction", name, name.capitalize(), [cell(leaf.prediction) for leaf in leaves]))
    if tree.is_external:
        return columns
    if trained := [leaf.train for leaf in leaves if leaf.train]:
        columns += _figures(words, "training", "", trained, share_of)
    if tested := [leaf.test for leaf in leaves if leaf.test]:
        columns += _figures(words, "attached" if tree.is_test_attached else "testing", "test_", tested, share_of)
    return columns


def _figures(words: Wording, part: Part, prefix: str, tallies: list[Tally], share_of: int | None) -> list[Column]:
    figures = words.figure_columns(tallies, gave_estimates=part == "training", only=share_of)
    return [
        Column(part, f"{prefix}rows", "Rows", [tally.rows for tally in tallies]),
        *(Column(part, prefix + each.name, each.title, each.cells, each.is_share) for each in figures),
    ]
