"""The decision table as a workbook to read, filter and print."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, TypeAlias

import xlsxwriter

from glasstree.explaining.rulebook import lists
from glasstree.exporting import cell_reading
from glasstree.exporting.decision_table import Column, Part, table_columns
from glasstree.outcomes import Wording, wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.schema import CategoricalFeature, Level
from glasstree.wording import counted, level_text
from glasstree.wording.layout import Item

_Line: TypeAlias = tuple[str, str]  # a label and a text

# Each part's heading and colour.
_PARTS: dict[Part, tuple[str, str]] = {
    "rule": ("", "#e4e7eb"),
    "condition": ("If", "#dbe9f6"),
    "prediction": ("Then", "#fbebc8"),
    "training": ("Training", "#e4e7eb"),
    "testing": ("Held back", "#f0f2f4"),
    "attached": ("Attached table", "#f0f2f4"),
}
_INK, _GREY, _RULING = "#1f2933", "#52606d", "#cbd2d9"
_PART_ROW, _TITLE_ROW, _FIRST_ROW = 3, 4, 5
_WIDEST_COLUMN, _NOTES_WIDTHS = 34, (28, 110)  # in characters
_LINE_HEIGHT = 15  # in points
# A row is at most 409 points high, so a longer text would be partly hidden.
_LONGEST_CELL, _LONGEST_NOTE = 600, 2000
# With no date of its own, a model's workbook is the same bytes every time.
_NO_DATE = datetime(2000, 1, 1)


def write(model: Fitted) -> bytes:
    """Text is written only by `write_string`, which never makes a formula or a link of it."""
    tree, words = model.tree, wording_of(model.tree, numbers_lists=True)
    columns = table_columns(words, share_of=tree.focus)
    long_cells = list(_moved_if_long(columns))
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"title": "Decision rules", "comments": tree.fingerprint, "created": _NO_DATE})
        _rules_sheet(book, tree, columns)
        if listed := [(item.label, item.text) for item in lists(words) if isinstance(item, Item)] + long_cells:
            _lines_sheet(book, "Lists", listed)
        _lines_sheet(book, "How to read them", _notes(words))
        for sheet in book.worksheets():
            _set_page(sheet, tree.fingerprint)
    return content.getvalue()


def _moved_if_long(columns: list[Column]) -> Iterator[_Line]:
    for column in columns:
        for place, cell in enumerate(column.cells):
            if isinstance(cell, str) and len(cell) > _LONGEST_CELL:
                column.cells[place] = 'see the sheet "Lists"'
                yield f"Rule {place + 1}, {column.title}", cell


def _rules_sheet(book: Any, tree: Tree, columns: list[Column]) -> None:
    sheet = book.add_worksheet("Rules")
    sheet.write_string(0, 0, f"Rules of {tree.title}", book.add_format({"bold": True, "font_size": 15, "color": _INK}))
    about = f"{counted(tree.leaves, 'rule')}. An empty cell takes any value. Fingerprint: {tree.fingerprint}"
    sheet.write_string(1, 0, about, book.add_format({"color": _GREY, "font_size": 9}))

    widths = list(map(_width, columns))
    for part, members in groupby(enumerate(columns), lambda entry: entry[1].part):
        heading, colour = _PARTS[part]
        for place, (at, column) in enumerate(members):
            style = _style(column, tree) | {"left": int(place == 0), "left_color": _GREY}
            top = style | {"bold": True, "bg_color": colour, "color": _INK, "text_wrap": True, "bottom_color": _GREY}
            above = book.add_format(top | {"align": "left", "bottom": 0, "text_wrap": False})
            _write_cells(sheet, _PART_ROW, at, [heading if heading and place == 0 else None], above)
            _write_cells(sheet, _TITLE_ROW, at, [column.title], book.add_format(top))
            _write_cells(sheet, _FIRST_ROW, at, column.cells, book.add_format(style))
            sheet.set_column(at, at, widths[at])

    # A line more for the titles keeps them clear of the filters' buttons.
    sheet.set_row(_TITLE_ROW, _height([column.title for column in columns], widths) + _LINE_HEIGHT)
    for row, cells in enumerate(zip(*(column.cells for column in columns), strict=True), _FIRST_ROW):
        sheet.set_row(row, _height(cells, widths))
    sheet.autofilter(_TITLE_ROW, 0, _FIRST_ROW + tree.leaves - 1, len(columns) - 1)
    sheet.freeze_panes(_FIRST_ROW, 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.repeat_rows(_PART_ROW, _TITLE_ROW)


def _write_cells(sheet: Any, first_row: int, at: int, cells: Iterable[Level | None], style: Any) -> None:
    for row, cell in enumerate(cells, first_row):
        if cell is None:
            sheet.write_blank(row, at, None, style)
        elif isinstance(cell, str | bool):
            sheet.write_string(row, at, level_text(cell), style)
        else:
            sheet.write_number(row, at, cell, style)


def _style(column: Column, tree: Tree) -> dict[str, Any]:
    is_figure = column.part in ("training", "testing", "attached")
    style = {"valign": "top", "bottom": 1, "bottom_color": _RULING, "align": "right" if is_figure else "left"}
    style |= {"indent": 1, "bold": column.part in ("rule", "prediction")}
    if column.is_share:
        return style | {"num_format": "0.0%"}
    if not tree.estimates.labels and any(isinstance(cell, float) for cell in column.cells):
        return style | {"num_format": _on_scale(tree.estimates.scale)}
    return style | ({"num_format": "#,##0"} if is_figure else {"text_wrap": True})


def _on_scale(spread: float) -> str:
    """A number format that shows about a hundredth of the target's spread. The cell holds the full figure."""
    if not 1e-4 < spread < 1e9:
        return "General"
    return ("#,##0." + "0" * (2 - math.floor(math.log10(spread)))).rstrip(".")


def _width(column: Column) -> int:
    """Wide enough for any word of the title, and for any figure: one that does not fit is shown as ####."""
    texts = [cell for cell in column.cells if isinstance(cell, str)]
    largest = max((abs(cell) for cell in column.cells if isinstance(cell, int | float)), default=0)
    figure = min(len(f"{largest:,.0f}") + 3 * any(isinstance(cell, float) for cell in column.cells), 24)
    return min(max(5, figure, *map(len, [*texts, *column.title.split()])) + 4, _WIDEST_COLUMN)


def _height(cells: Sequence[Level | None], widths: Sequence[int]) -> float:
    """Not every spreadsheet fits a row to its wrapped text on opening."""
    lines = [
        math.ceil(len(cell) / (width - 4)) + cell.count("\n")
        for cell, width in zip(cells, widths, strict=True)
        if isinstance(cell, str)
    ]
    return min(max([1, *lines]) * _LINE_HEIGHT + 3, 409)


def _notes(words: Wording) -> Iterator[_Line]:
    tree = words.tree
    yield "Model", tree.title
    yield "Fingerprint", tree.fingerprint
    yield "Predicts", words.subject_title
    yield "Reading", 'A rule applies if every cell under "If" holds. An empty cell takes any value, missing too.'
    yield "", "A missing value meets any other cell only if the cell says so. Every threshold is exact."
    yield from (("", sentence) for sentence in cell_reading.how_cells_are_read(tree))
    yield from (("", sentence) for sentence in (*words.how_rules_answer(), *words.answer_key(), *words.exceptions()))
    yield from (("", sentence) for sentence in words.value_key(words.target))
    for feature in tree.used_features:
        facts = [f"The column {feature.name}."] * (words.title(feature.name) != feature.name)
        if isinstance(feature, CategoricalFeature):
            order = ", lowest first" * feature.is_ordered
            facts.append(f"Known values{order}: {', '.join(words.listed(feature.name, feature.categories))}.")
        else:
            facts.append(f"A number, in {feature.unit}." if feature.unit else "A number.")
        yield words.title(feature.name), " ".join([*facts, *words.value_key(feature.name)])


def _lines_sheet(book: Any, name: str, lines: Iterable[_Line]) -> None:
    """A long text runs on in the rows below."""
    sheet = book.add_worksheet(name)
    rows = [
        (label if label and not start else None, text[start : start + _LONGEST_NOTE])
        for label, text in lines
        for start in range(0, len(text), _LONGEST_NOTE)
    ]
    for at, width in enumerate(_NOTES_WIDTHS):
        style = book.add_format({"bold": at == 0, "text_wrap": True, "valign": "top"})
        _write_cells(sheet, 0, at, (cells[at] for cells in rows), style)
        sheet.set_column(at, at, width)
    for row, cells in enumerate(rows):
        sheet.set_row(row, _height(cells, _NOTES_WIDTHS))


def _set_page(sheet: Any, fingerprint: str) -> None:
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.set_paper(9)  # A4
    sheet.set_margins(left=0.4, right=0.4)
    sheet.fit_to_pages(1, 0)
    sheet.set_footer(f"&L&8 {fingerprint}&R&8 Page &P of &N")
