"""What a query needs spelt, and how most databases spell it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from glasstree.tree.schema import Level
from glasstree.wording import exact

# Whether a backslash escapes depends on a server's settings, and editors change line ends, so these are given by code.
_SPELT_BY_CODE = re.compile(r"([\\\x00-\x1f\x7f\x85\u2028\u2029])")


Selected: TypeAlias = tuple[str, str, Literal["text", "number", "integer"]]  # quoted name, expression, type


@dataclass(frozen=True, slots=True)
class SqlStep:
    """Values that are worked out once for each row, and that later steps name as `alias.name`."""

    alias: str
    comment: str
    columns: Sequence[Selected]

    @property
    def selected(self) -> str:
        return ",\n".join(f"  {expression} AS {name}" for name, expression, _ in self.columns)

    @property
    def first_value(self) -> str:
        return f"{self.alias}.{self.columns[0][0]}"


class Dialect(ABC):
    title: str
    fence = ""  # ends a step, so that the planner does not copy it into every condition that names it
    tells_text = True  # from a stored number, in a column of any type
    caveats: tuple[str, ...] = ()  # for the header

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def value(self, level: Level) -> str:
        if isinstance(level, bool):
            return "TRUE" if level else "FALSE"
        return self.text(level) if isinstance(level, str) else self.number(level)

    def number(self, number: float) -> str:
        # With no exponent it would be a DECIMAL, whose conversion to a float is not always the nearest.
        text = exact(number)
        return f"{text}e0" if "." in text and "e" not in text else text

    def text(self, text: str) -> str:
        pieces = [
            self._character(ord(piece)) if odd % 2 else self._plain(piece)
            for odd, piece in enumerate(_SPELT_BY_CODE.split(text))
            if piece
        ]
        return self._joined(pieces) if _SPELT_BY_CODE.search(text) else self._plain(text)

    def as_saved(self, column: str) -> str:
        """The column as the database writes it to a file, where a cast to text would give something else."""
        return column

    @abstractmethod
    def trimmed(self, column: str) -> str:
        """A column of any type as trimmed text that compares exactly, whatever its collation."""

    @abstractmethod
    def as_number(self, column: str, cell: str) -> tuple[str, str]:
        """The test that a cell is a finite number, and its value if so. `cell` is the trimmed `column`."""

    @abstractmethod
    def is_point_group(self, column: str, cell: str) -> str:
        """The test that a cell is text such as 1.234, and not a stored number."""

    def look_up(self, rule: str, predictions: Sequence[Level]) -> str:
        """The prediction of the rule with that number."""
        lines = (f"    WHEN {number} THEN {self.value(level)}\n" for number, level in enumerate(predictions, 1))
        return f"CASE {rule}\n{''.join(lines)}  END"

    def source(self, table: str, steps: Sequence[SqlStep]) -> tuple[str, str]:
        """What follows FROM, in which `t` is the table's row; and the name of the last step's one value."""
        return f"{table} AS t\nCROSS JOIN LATERAL {self._subquery(steps)} AS {steps[-1].alias}", steps[-1].first_value

    def _subquery(self, steps: Sequence[SqlStep]) -> str:
        sources = ["", *(f"FROM {step.alias} " for step in steps)]
        named = (
            f"\n-- {step.comment}\n{step.alias} AS (SELECT\n{step.selected}\n{(source + self.fence).strip()})"
            for step, source in zip(steps, sources, strict=False)
        )
        return f"(WITH{','.join(named)}\nSELECT * FROM {steps[-1].alias})"

    def _plain(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def _character(self, code: int) -> str:
        return f"CHR({code})"

    def _joined(self, pieces: Sequence[str]) -> str:
        return f"({' || '.join(pieces)})"
