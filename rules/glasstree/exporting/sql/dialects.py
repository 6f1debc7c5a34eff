"""Where each database goes its own way."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from glasstree.exporting.cell_reading import POINT_GROUP
from glasstree.exporting.sql.dialect import Dialect, SqlStep
from glasstree.tree.schema import Level
from glasstree.wording import exact

# Tab, line breaks, space, no-break space and ideographic space.
_BLANKS = (9, 10, 11, 12, 13, 32, 160, 12288)
_NUMBER = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$'"
# POINT_GROUP without its sign, for databases that have no regular expressions.
_POINT_GROUPS = tuple(f"'[1-9]{'[0-9]' * more}.[0-9][0-9][0-9]'" for more in range(3))


class _SQLite(Dialect):
    title = "SQLite 3.38 or later"
    fence = "LIMIT -1 OFFSET 0"
    caveats = ("SQLite may be off in the 16th digit when it reads a number from text, here or as the table is loaded.",)

    def number(self, number: float) -> str:
        """SQLite may misread a literal that is long, extreme, or nearly half-way between two floats."""
        text = exact(number)
        if text.lstrip("-").isdigit():
            return text
        if 1e-22 < abs(number) < 1e22:
            for digits in (text, f"{number:.17g}"):
                if abs(Fraction(Decimal(digits)) - Fraction(number)) < 0.49 * math.ulp(math.nextafter(number, 0)):
                    return text if digits == text else f"{digits} /* {text} */"
        # Whole numbers are read exactly, and scaling by a power of two never rounds.
        fraction, exponent = math.frexp(number)
        whole_steps, rest = divmod(abs(exponent - 53), 62)
        factors = [int(fraction * 2**53), *[2**62] * whole_steps, 2**rest]
        return f"(1.0 * {(' * ' if exponent > 53 else ' / ').join(map(str, factors))}) /* {text} */"

    def trimmed(self, column: str) -> str:
        return f"TRIM({column}, CHAR({', '.join(map(str, _BLANKS))}))"

    def as_number(self, column: str, cell: str) -> tuple[str, str]:
        # Text equals a NUMERIC only if all of it is a number. A REAL as text has lost digits, so the column is used.
        value = f"CAST(IIF(TYPEOF({column}) = 'text', {cell}, {column}) AS REAL)"
        return f"CAST({cell} AS NUMERIC) = {cell} AND ABS({value}) < 9e999", value

    def is_point_group(self, column: str, cell: str) -> str:
        shapes = " OR ".join(f"LTRIM({cell}, '+-') GLOB {shape}" for shape in _POINT_GROUPS)
        return f"TYPEOF({column}) = 'text' AND ({shapes})"

    def source(self, table: str, steps: Sequence[SqlStep]) -> tuple[str, str]:
        # There is no LATERAL, but the argument of json_each may refer to the row.
        last = steps[-1].alias
        return f"{table} AS t\nLEFT JOIN json_each({self._subquery(steps)}) AS {last}", f"{last}.value"

    def _character(self, code: int) -> str:
        return f"CHAR({code})"


class _PostgreSQL(Dialect):
    title = "PostgreSQL 12 or later"
    fence = "OFFSET 0"
    caveats = ("Names must match in case. With hundreds of rules, SET jit = off first, or compiling takes long.",)

    def number(self, number: float) -> str:
        return exact(number)

    def trimmed(self, column: str) -> str:
        blanks = r"E' \t\n\013\f\r\u00a0\u3000'"
        return f'BTRIM(CAST({column} AS text) COLLATE "C", {blanks})'

    def as_saved(self, column: str) -> str:
        # COPY writes a boolean as t or f, and so does CONCAT, where a cast gives true or false.
        return f"CONCAT({column})"

    def as_number(self, column: str, cell: str) -> tuple[str, str]:
        # A cast that overflows or underflows ends the whole query, so a rare, extreme numeral is sized up first.
        is_ordinary = f"LENGTH({cell}) < 99 AND {cell} !~ '[eE][-+]?[0-9]{{3}}'"
        is_past_numeric = f"LENGTH({cell}) > 999 OR {cell} ~ '[eE][-+]?0*[1-9][0-9]{{4}}'"
        size, cast = f"ABS(CAST({cell} AS numeric))", f"CAST({cell} AS double precision)"
        value = (
            f"CASE WHEN {is_ordinary} THEN {cast}"
            f"\n      WHEN {is_past_numeric} THEN CASE WHEN {cell} ~ '[eE]-[0-9]{{5}}|^[-+0.]*[eE]' THEN 0 END"
            f"\n      WHEN {size} < 2.5e-324 THEN 0 WHEN {size} < 1.7976931348623158e308 THEN {cast} END"
        )
        return f"CASE WHEN {cell} ~ {_NUMBER} THEN {value} END IS NOT NULL", value

    def is_point_group(self, column: str, cell: str) -> str:
        is_stored = f"CAST(PG_TYPEOF({column}) AS text) IN ('real', 'double precision', 'numeric')"
        return f"NOT {is_stored} AND {cell} ~ '{POINT_GROUP}'"

    def look_up(self, rule: str, predictions: Sequence[Level]) -> str:
        found = super().look_up(rule, predictions)
        return f"CAST({found} AS double precision)" if any(type(level) is float for level in predictions) else found

    def _character(self, code: int) -> str:
        # Its text cannot hold NUL, so no row has this value.
        return super()._character(code or 0xFFFD)


class _DuckDB(Dialect):
    title = "DuckDB 1.1 or later"

    def trimmed(self, column: str) -> str:
        blanks = " || ".join(map(self._character, _BLANKS))
        return f'TRIM(CAST({column} AS VARCHAR), {blanks}) COLLATE "binary"'

    def as_number(self, column: str, cell: str) -> tuple[str, str]:
        value = f"TRY_CAST({cell} AS DOUBLE)"
        return f"REGEXP_MATCHES({cell}, {_NUMBER}) AND ISFINITE({value})", value

    def is_point_group(self, column: str, cell: str) -> str:
        is_stored = f"REGEXP_MATCHES(TYPEOF({column}), '^(FLOAT|DOUBLE|DECIMAL)')"
        return f"NOT {is_stored} AND REGEXP_MATCHES({cell}, '{POINT_GROUP}')"

    def source(self, table: str, steps: Sequence[SqlStep]) -> tuple[str, str]:
        # LATERAL would become a hash join, which shuffles the rows. So the row and each step are structs.
        row, previous, named = "STRUCT_PACK(*COLUMNS(*))", f"{table} AS t", []
        for step in steps:
            fields = ",\n".join(f"  {name} := {expression}" for name, expression, _ in step.columns)
            selected = f"SELECT {row} AS t, STRUCT_PACK(\n{fields}\n) AS {step.alias} FROM {previous}"
            row, previous = "t", f"glasstree_{step.alias}"
            named.append(f"\n-- {step.comment}\n{previous} AS ({selected})")
        return f"(WITH{','.join(named)}\nSELECT * FROM {previous})", steps[-1].first_value


class _MySQL(Dialect):
    title = "MySQL 8.0.17 or MariaDB 10.6, or later"

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def trimmed(self, column: str) -> str:
        text = f"CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin"
        trimmed = f"REGEXP_REPLACE({text}, '^[[:space:]]+|[[:space:]]+$', '')"
        # As text, a BIT(1) is the character with its code.
        return f"IF(CHARSET({column}) = 'binary' AND HEX({text}) IN ('00', '01'), RIGHT(HEX({text}), 1), {trimmed})"

    def as_number(self, column: str, cell: str) -> tuple[str, str]:
        # A cast that overflows gives the largest float.
        value, largest = f"CAST({cell} AS DOUBLE)", "'^[-+]?1[.]7976931348623157[eE][+]?308$'"
        is_finite = f"ABS({value}) < {exact(sys.float_info.max)} OR {cell} REGEXP {largest}"
        return f"{cell} REGEXP {_NUMBER} AND ({is_finite})", value

    def is_point_group(self, column: str, cell: str) -> str:
        # JSON puts a string in quotes, and a number in none.
        return f"JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({column}), '$[0]')) = 'STRING' AND {cell} REGEXP '{POINT_GROUP}'"

    def source(self, table: str, steps: Sequence[SqlStep]) -> tuple[str, str]:
        joins = (f"\n-- {step.comment}\n{self._json_table(step)}" for step in steps)
        return f"{table} AS t{''.join(joins)}", steps[-1].first_value

    def _json_table(self, step: SqlStep) -> str:
        # MariaDB has no LATERAL, but the argument of JSON_TABLE may refer to the row.
        types = {"text": "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "number": "DOUBLE", "integer": "INTEGER"}
        values = ",\n".join(f"  {expression}" for _, expression, _ in step.columns)
        columns = ",\n".join(
            f"  {name} {types[kind]} PATH '$[{at}]'" for at, (name, _, kind) in enumerate(step.columns)
        )
        return f"CROSS JOIN JSON_TABLE(JSON_ARRAY(\n{values}\n), '$' COLUMNS (\n{columns}\n)) AS {step.alias}"

    def _character(self, code: int) -> str:
        return f"CHAR({int.from_bytes(chr(code).encode())} USING utf8mb4)"

    def _joined(self, pieces: Sequence[str]) -> str:
        return f"CONCAT({', '.join(pieces)}) COLLATE utf8mb4_bin"


class _SQLServer(Dialect):
    title = "SQL Server 2017 or later"
    tells_text = False
    caveats = ("A column of type real is read as it is stored: 3.21 in it is a little over 3.21.",)

    def name(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def value(self, level: Level) -> str:
        return f"CAST({int(level)} AS bit)" if isinstance(level, bool) else super().value(level)

    def trimmed(self, column: str) -> str:
        blanks = " + ".join(map(self._character, _BLANKS))
        return f"TRIM({blanks} FROM CAST({column} AS nvarchar(max)) COLLATE Latin1_General_100_BIN2)"

    def as_number(self, column: str, cell: str) -> tuple[str, str]:
        # A float as text has six digits, so the column comes first; its cast skips no blank but a space.
        # Empty text would cast to 0.
        value = f"COALESCE(TRY_CAST({column} AS float), TRY_CAST({cell} AS float))"
        return f"{cell} LIKE N'%[0-9]%' AND {value} IS NOT NULL", value

    def is_point_group(self, column: str, cell: str) -> str:
        # It cannot ask the type of every kind of column, so a stored 1.234 gets no answer either.
        shapes = " OR ".join(f"TRIM('+-' FROM {cell}) LIKE {shape}" for shape in _POINT_GROUPS)
        return f"({shapes})"

    def look_up(self, rule: str, predictions: Sequence[Level]) -> str:
        # A CASE would work out the rule again for each of its WHENs.
        rows = ",\n".join(f"    ({number}, {self.value(level)})" for number, level in enumerate(predictions, 1))
        return f"(SELECT p.prediction FROM (VALUES\n{rows}\n  ) AS p (id, prediction) WHERE p.id = {rule})"

    def source(self, table: str, steps: Sequence[SqlStep]) -> tuple[str, str]:
        applied = (f"\n-- {step.comment}\nCROSS APPLY (SELECT\n{step.selected}\n) AS {step.alias}" for step in steps)
        return f"{table} AS t{''.join(applied)}", steps[-1].first_value

    def _plain(self, text: str) -> str:
        return f"N{super()._plain(text)}"

    def _character(self, code: int) -> str:
        return f"NCHAR({code})"

    def _joined(self, pieces: Sequence[str]) -> str:
        return f"({' + '.join(pieces)})"


DIALECTS: dict[str, Dialect] = {
    "sqlite": _SQLite(),
    "postgresql": _PostgreSQL(),
    "mysql": _MySQL(),
    "sqlserver": _SQLServer(),
    "duckdb": _DuckDB(),
}
