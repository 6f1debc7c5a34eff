"""One input column: which cells the source takes, what it puts in place of the others, and its feature."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from xml.etree.ElementTree import Element

from glasstree.importing.pmml.document import chosen, is_number, needed, number_at, unsupported
from glasstree.importing.pmml.terms import NUMERIC, UNNAMED, Datum, NoAnswerError, Term, as_float32, constant, through
from glasstree.tree.conditions import Cut, Range
from glasstree.tree.schema import (
    NUMERIC_GAP_WORDS,
    TEXT_GAP_SPELLINGS,
    CategoricalFeature,
    CellReading,
    Feature,
    Level,
    NumericFeature,
    Unseen,
    Value,
    fold,
)


class Input:
    def __init__(self, data: Element, mining: Element, own: Feature | None) -> None:
        """`own` is the feature as glasstree's own export describes it."""
        self.name, self.kind, self.own = needed(data, "name"), data.get("dataType", "string"), own
        self.named: dict[str, None] = {}  # text that a predicate compares it with
        self.mentioned: dict[str, None] = {}  # text in the expressions that read it
        self.thresholds: list[float] = []
        self.folds_case = False
        self._label = data.get("displayName") if data.get("displayName") != self.name else None
        listed: dict[str, list[str]] = {"valid": [], "invalid": [], "missing": []}
        for each in data.iterfind("Value"):
            listed[chosen(each, "property", *listed)].append(needed(each, "value"))
        self._gap_texts = listed["missing"]
        self._valid, self._invalid = (dict.fromkeys(self._constants(listed[key])) for key in ("valid", "invalid"))
        self._intervals = [interval(each) for each in data.iterfind("Interval")]
        optype = mining.get("optype") or data.get("optype")
        self._is_ordinal = optype == "ordinal"
        # A cell of 0.1 is not the float that a listed 0.1 becomes, so only a range can take it.
        is_exact = self.kind != "float" or all(
            float(text) in self._valid for text in filter(is_number, listed["valid"])
        )
        is_coded = optype != "continuous" and bool(self._valid) and is_exact and not self._intervals
        self.is_numeric = isinstance(own, NumericFeature) if own else self.kind in NUMERIC and not is_coded

        self._if_invalid = chosen(mining, "invalidValueTreatment", "returnInvalid", "asIs", "asMissing", "asValue")
        self._refuses_gaps = mining.get("missingValueTreatment") == "returnInvalid"
        self._for_gap, self._for_invalid = (
            constant(mining.attrib[key], self.kind) if key in mining.attrib else None
            for key in ("missingValueReplacement", "invalidValueReplacement")
        )
        self._outliers = chosen(mining, "outliers", "asIs", "asMissingValues", "asExtremeValues")
        self._usual: tuple[float, ...] = ()
        if self._outliers != "asIs" and optype == "continuous":
            ends = number_at(mining, "lowValue", -math.inf), number_at(mining, "highValue", math.inf)
            self._usual = tuple(map(as_float32, ends)) if self.kind == "float" else ends
        if self.kind not in (*NUMERIC, "string", "boolean"):
            raise unsupported(f"a field of the dataType {self.kind:.30}")

    @cached_property
    def term(self) -> Term:
        cell = Term(self.name, self.kind, lambda cell: cell, list)
        if self.is_numeric and self.own:
            return replace(cell, kind="double")
        read = through(cell, as_float32, "float") if self.kind == "float" else cell
        ends = [end for each in self._intervals for end in each.ends.values()]
        listed = [each for each in (*self._valid, *self._invalid, *ends, *self._usual) if isinstance(each, float)]
        own_marks = read.marks(filter(math.isfinite, listed)) if self.is_numeric else []
        return Term(
            self.name,
            self.kind,
            lambda given: self._treated(read.value(given)),
            lambda constants: own_marks + read.marks(constants),
            tuple(self._valid) if self._is_ordinal and self.kind == "string" else (),
        )

    def keeps_invalid(self, given: Datum) -> bool:
        cell = as_float32(given) if self.kind == "float" and isinstance(given, float) else given
        return self._if_invalid == "asIs" and cell is not None and not self._is_valid(cell)

    def cells(self, value: Value) -> list[Datum]:
        """The cells that glasstree reads as this value, as far as the file can tell them apart."""
        if isinstance(value, Unseen):
            return [UNNAMED]
        if value is None or self.is_numeric:
            return [value]
        if self.kind != "string":
            return [value if self.kind == "boolean" else float(value)]
        return [str(value)] if self.own else self._spellings[str(value) if not self.folds_case else fold(str(value))]

    def feature(self) -> Feature:
        """Once every predicate has been read."""
        if self.is_numeric:
            if isinstance(self.own, NumericFeature):
                return replace(self.own, spread=0.0).framing(self.thresholds)
            decimals = 0 if self.kind == "integer" else None
            return NumericFeature.around(
                self.thresholds, name=self.name, label=self._label, reading=self._reading(), decimals=decimals
            )
        if self.own:
            return self.own
        levels: tuple[Level, ...] = (False, True)
        if self.kind == "string":
            levels = tuple(fold(str(each[0]), keep_case=True) for each in self._spellings.values())
        elif self.kind != "boolean":
            levels = plain_numbers([*self._valid, *self._invalid, *self.thresholds])
        keeps_case = self.kind == "string" and not self.folds_case
        reading = CellReading() if self.kind == "string" else self._reading()
        return CategoricalFeature(
            name=self.name, label=self._label, has_gaps=False, categories=levels, keeps_case=keeps_case, reading=reading
        )

    @cached_property
    def _spellings(self) -> dict[str, list[Datum]]:
        others = [text for text in (*self._gap_texts, *self.mentioned) if text.strip() not in TEXT_GAP_SPELLINGS]
        if self.folds_case:
            others = [text for text in others if fold(text) not in NUMERIC_GAP_WORDS]
        spellings: dict[str, list[Datum]] = {}
        for text in map(str, dict.fromkeys((*self._valid, *self._invalid, *self.named, *others))):
            cases = (text, text.lower(), text.upper(), text.title()) if self.folds_case and text.isascii() else (text,)
            spellings.setdefault(fold(text, keep_case=not self.folds_case), []).extend(cases)
        return {key: cells for key, cells in spellings.items() if key}

    def _reading(self) -> CellReading:
        words = (fold(text) for text in self._gap_texts if not is_number(text))
        return CellReading(
            gap_numbers=tuple(float(text) for text in self._gap_texts if is_number(text)),
            gap_words=tuple(word for word in words if word not in NUMERIC_GAP_WORDS),
        )

    def _constants(self, texts: Iterable[str]) -> list[Datum]:
        """A column of numbers may list text such as NaN, which glasstree never reads as a number."""
        return [constant(text, self.kind) for text in texts if self.kind not in NUMERIC or is_number(text)]

    def _treated(self, cell: Datum) -> Datum:
        if cell is None or cell in self._gap_texts:
            return self._missing()
        if not self._is_valid(cell):
            if self._if_invalid == "returnInvalid" or (cell == UNNAMED and self.kind == "boolean"):
                raise NoAnswerError
            if self._if_invalid == "asMissing":
                return self._missing()
            return cell if self._for_invalid is None else self._for_invalid
        if self._usual and isinstance(cell, float) and not self._usual[0] <= cell <= self._usual[1]:
            return (
                min(max(cell, self._usual[0]), self._usual[1])
                if self._outliers == "asExtremeValues"
                else self._missing()
            )
        return cell

    def _is_valid(self, cell: Datum) -> bool:
        if cell in self._valid or cell in self._invalid:
            return cell in self._valid
        if self._intervals and isinstance(cell, float):
            return any(each.holds(cell) for each in self._intervals)
        return not self._valid and (cell != UNNAMED or self.kind != "boolean")

    def _missing(self) -> Datum:
        if self._refuses_gaps:
            raise NoAnswerError
        return self._for_gap


def interval(element: Element) -> Range:
    """Its margins are doubles, even for a field of floats."""
    closure = chosen(element, "closure", "closedClosed", "closedOpen", "openClosed", "openOpen")
    low, high = number_at(element, "leftMargin", -math.inf), number_at(element, "rightMargin", math.inf)
    start = Cut(low, closure.startswith("open") or math.isinf(low))
    return Range.between("", start, Cut(high, closure.endswith("Closed") and math.isfinite(high)))


def plain_numbers(data: Iterable[Datum]) -> tuple[Level, ...]:
    """In order, and whole ones as integers, as training would have them."""
    numbers = sorted({each for each in data if isinstance(each, float) and math.isfinite(each)})
    return tuple(int(each) if each.is_integer() and abs(each) < 2**53 else each for each in numbers)
