"""A table for readers. It writes itself as HTML with classes and no styles, so that a page or a report can dress it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from glasstree.tree.intervals import Interval
from glasstree.wording import percent

NO_FIGURE = "\N{EN DASH}"


class Cell(NamedTuple):
    text: str
    detail: str = ""  # set smaller, under the text
    sort: float | None = None
    kind: str = ""  # its classes


class Row(NamedTuple):
    cells: Sequence[Cell]  # the first is the row's heading
    kind: str = ""
    id: str = ""


@dataclass(frozen=True)
class Table:
    kind: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    lead: str = ""  # under the caption: what must be known before the figures are read

    def __html__(self) -> str:
        return _template().render(table=self)

    _repr_html_ = __html__


def count(number: int, kind: str = "") -> Cell:
    return Cell(f"{number:,}", sort=number, kind=f"number {kind}".strip())


def figure(value: float | None, shown: Callable[[float], str] = percent) -> Cell:
    return Cell(NO_FIGURE if value is None else shown(value), sort=value, kind="number")


def estimated(estimate: Interval | None, shown: Callable[[float], str] = percent) -> Cell:
    """A figure over its 95% interval."""
    cell = figure(estimate.value if estimate else None, shown)
    if estimate is None or estimate.low is None or estimate.high is None:
        return cell
    return cell._replace(detail=f"{shown(estimate.low)} to {shown(estimate.high)}")


@cache
def _template() -> Template:
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template("table.html")
