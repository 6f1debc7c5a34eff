"""Columns, values and conditions in English. Read with a column's known values, each phrase has one meaning."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse

from glasstree.tree.conditions import FIRST, LAST, Condition, End, OneOf, Range
from glasstree.tree.nodes import Branch, Split
from glasstree.tree.schema import CategoricalFeature, Level, Schema, Unlisted, Unseen, Value, Variable, fold
from glasstree.wording.numbers import exact, shortened
from glasstree.wording.text import (
    is_bare_answer,
    is_plain_name,
    is_plain_on_a_scale,
    is_plain_value,
    joined,
    level_text,
    opening_capital,
    place_of_yes,
    quoted,
)

MISSING = "missing"
NEW_VALUE = "a new value"
_END_WORDS: dict[End, str] = {"above": "over", "at_least": "at least", "below": "below", "at_most": "at most"}

# A list up to this long reads better than a statement of what it leaves out.
SHORT_LIST = 4
LONGEST_LIST_IN_A_RULE = 6
_LONGEST_NEW_VALUE = 80


class Vocabulary:
    """Columns are named as in the schema, the target too. `most` cuts lists short, for texts that need not be whole."""

    def __init__(self, schema: Schema, *, numbers_lists: bool = False, raw_values: bool = False) -> None:
        """`numbers_lists` gives each long list of categories a number, so that a document can print it once.

        `raw_values` is for programs, which know nothing of value labels.
        """
        self.lists: dict[tuple[str, tuple[Level, ...]], int] = {}
        self._numbers_lists = numbers_lists
        self.schema = schema
        self._variables: dict[str, Variable] = {each.name: each for each in (*schema.features, *schema.target.columns)}
        self._uses = Counter(text for each in self._variables.values() for text in {each.name, each.title})
        self._names: dict[str, str] = {}
        self._units: dict[str, str] = {}
        self._levels: dict[str, dict[Level, str]] = {}
        labelled = () if raw_values else (each for each in self._variables.values() if each.value_labels)
        self._labels = {each.name: _distinct_labels(each) for each in labelled}

    def title(self, column: str) -> str:
        """The label, if it has one, for a heading or a cell. A label that two columns share is told apart."""
        title = self._variables[column].title
        return f"{title} ({column})" if title != column and self._uses[title] > 1 else title

    def name(self, column: str) -> str:
        """The title as it stands in a sentence."""
        if column not in self._names:
            title = self.title(column)
            self._names[column] = title if is_plain_name(title) else quoted(title)
        return self._names[column]

    def labels(self, column: str) -> dict[Level, str]:
        """The values that have a label. No two of a column's values read alike."""
        return self._labels.get(column, {})

    def label(self, column: str, level: Level) -> str:
        """A category or class by itself, as in a table's cell."""
        return self.labels(column).get(level) or level_text(level)

    def value_key(self, column: str) -> list[str]:
        """A sentence for each label, by which a reader gets from a table's values to the words."""
        return [
            f"For {self.name(column)}, the value {_spelt(level, bare=False)} is called {quoted(label)}."
            for level, label in self.labels(column).items()
        ]

    def gloss(self, column: str, value: Level) -> str:
        """What follows a value that has to stay in sight, as a number beside its threshold does: " (severe)"."""
        label = self.labels(column).get(value)
        return "" if label is None else f" ({label if is_plain_value(label) else quoted(label)})"

    def yes_of(self, column: str) -> Level | None:
        """In a column that answers yes or no, the value that says yes."""
        known = self._variables[column].levels
        place = place_of_yes([self.label(column, level) for level in known]) if len(known) == 2 else None
        return None if place is None else known[place]

    def level(self, column: str, level: Level) -> str:
        return self.levels(column).get(level) or _spelt(level, bare=False)

    def levels(self, column: str) -> dict[Level, str]:
        """Each known category or class as it stands in a sentence. If one needs quotes, all get them."""
        if column not in self._levels:
            labels, title = self.labels(column), fold(self.title(column))
            shown = {level: labels.get(level, level) for level in self._variables[column].levels}
            is_plain = is_plain_on_a_scale if self.scale(column) else is_plain_value
            # In "airbag is airbag", only quotes tell the value from the name.
            bare = all(is_plain(text) and fold(text) != title for text in map(level_text, shown.values()))
            self._levels[column] = {level: _spelt(each, bare=bare) for level, each in shown.items()}
        return self._levels[column]

    def scale(self, column: str) -> tuple[Level, ...]:
        """Ordered categories, lowest first. Other columns have none."""
        variable = self._variables[column]
        return variable.categories if isinstance(variable, CategoricalFeature) and variable.is_ordered else ()

    def is_open(self, column: str) -> bool:
        variable = self._variables[column]
        return isinstance(variable, CategoricalFeature) and variable.is_open

    def span(self, column: str, levels: Sequence[Level]) -> str | None:
        """III or higher; from II to IV. None unless they are an unbroken part of a scale, better not listed."""
        if not (scale := self.scale(column)):
            return None
        taken = set(levels)
        places = [place for place, level in enumerate(scale) if level in taken]
        if not 1 < len(places) < len(scale) or places[-1] - places[0] >= len(places):
            return None
        lowest, highest = (self.level(column, scale[place]) for place in (places[0], places[-1]))
        if places[0] == 0:
            return f"{highest} or lower"
        if places[-1] == len(scale) - 1:
            return f"{lowest} or higher"
        return f"from {lowest} to {highest}" if len(places) > 2 else None

    def unit(self, column: str) -> str:
        """What follows a number of this column: " mmHg", "%" or nothing."""
        if column not in self._units:
            unit = self._variables[column].unit or ""
            self._units[column] = unit if unit in ("", "%") else f" {unit if is_plain_value(unit) else quoted(unit)}"
        return self._units[column]

    def value(self, column: str, value: Value, *, beside: Iterable[float | None] = ()) -> str:
        """152 mmHg; smoker; missing. A long number is shortened, but never across any of `beside`."""
        if value is None:
            return MISSING
        if isinstance(value, Unlisted) and value.given is not None:
            value = Unseen(value.given)
        if isinstance(value, Unseen):
            is_long = isinstance(value.value, str) and len(value.value) > _LONGEST_NEW_VALUE
            return _spelt(f"{value.value:.{_LONGEST_NEW_VALUE}}..." if is_long else value.value, bare=False)
        if isinstance(value, str) or self.levels(column):
            return self.level(column, value)
        return shortened(value, beside=beside) + self.unit(column) + self.gloss(column, value)

    def axis_title(self, column: str) -> str:
        unit = self.unit(column).strip()
        return f"{self.title(column)} ({unit})" if unit else self.title(column)

    def exactly(self, column: str, number: float) -> str:
        return exact(number) + self.unit(column)

    def predicate(self, condition: Condition, *, most: int | None = None, unit: bool = True) -> str:
        """What follows "is": over 40 and at most 65 years; smoker or missing."""
        if isinstance(condition, Range):
            return _range(condition, self.unit(condition.feature) if unit else "")
        extras = [NEW_VALUE] * condition.other + [MISSING] * condition.missing
        if span := self.span(condition.feature, condition.categories):
            return f"{span}, or {joined(extras, 'or')}" if extras else span
        left_out = self.left_out(condition)
        is_long = len(condition.categories if left_out is None else left_out) > LONGEST_LIST_IN_A_RULE
        if self._numbers_lists and is_long and condition.categories:
            number = self.lists.setdefault((condition.feature, condition.categories), len(self.lists) + 1)
            return joined([f"in list {number}", *extras], "or")
        return self._one_of(condition, left_out, most)

    def condition(self, condition: Condition, *, most: int | None = None) -> str:
        return f"{self.name(condition.feature)} is {self.predicate(condition, most=most)}"

    def conditions(self, conditions: Iterable[Condition], *, most: int | None = None) -> str:
        """Empty where there are none."""
        return ", and ".join(self.condition(condition, most=most) for condition in conditions)

    def ways(self, split: Split) -> tuple[Branch, Branch]:
        """Those that a reader knows as yes and no. A column that answers yes or no is never asked in the negative."""
        yes, no = split.yes.condition, split.no.condition
        parts_values = isinstance(yes, OneOf) and yes.categories
        if isinstance(yes, OneOf) and isinstance(no, OneOf) and self.is_open(split.feature) and yes.other != no.other:
            return (split.no, split.yes) if yes.other else (split.yes, split.no)
        if parts_values and isinstance(no, OneOf) and no.categories == (self.yes_of(split.feature),):
            return split.no, split.yes
        return split.yes, split.no

    def question(self, split: Split, *, most: int | None = None) -> str:
        """Is hours at most 3.21? Where gaps and new values go is left to `answer`."""
        yes, no = (branch.condition for branch in self.ways(split))
        if isinstance(yes, OneOf) and isinstance(no, OneOf) and len(yes.categories) == 1 and no.categories:
            [level], label = yes.categories, self._variables[split.feature].label
            if label and self.title(split.feature) == label and level == self.yes_of(split.feature):
                return f"{opening_capital(label).removesuffix('?')}?"
            if is_bare_answer(self.label(split.feature, level)):
                return f"{self.name(split.feature)} = {self.level(split.feature, level)}?"
        if not isinstance(yes, OneOf):
            asked = self.predicate(Range.between(yes.feature, FIRST, yes.stop if isinstance(no, Range) else LAST))
        elif not yes.categories:
            asked = MISSING
        elif isinstance(no, OneOf) and not (no.categories or (no.other and self.is_open(split.feature))):
            asked = "recorded"
        else:
            assert isinstance(no, OneOf)
            # Categories that an earlier question sent elsewhere need no mention here.
            by_exclusion = len(yes.categories) > max(SHORT_LIST, len(no.categories)) and self._are_all(split)
            asked = self._up_to(yes, no) or self._one_of(
                OneOf(yes.feature, yes.categories), no.categories if by_exclusion else None, most
            )
        return f"Is {self.name(split.feature)} {asked}?"

    def answer(self, split: Split, branch: Branch) -> str:
        """yes; no, or missing; yes, or a new value; no, and at most 7."""
        condition = branch.condition
        asks_about_gaps = any(self._is_only_gaps(way) for way in (split.yes, split.no))
        extras = [MISSING] * (condition.missing and not asks_about_gaps)
        is_plain_no = self.is_open(split.feature) and branch.child != self.ways(split)[0].child
        extras += [NEW_VALUE] * (isinstance(condition, OneOf) and condition.other and not is_plain_no)
        word = "yes" if branch.child == self.ways(split)[0].child else "no"
        if further := self._beyond_question(split, branch):
            word += f", and {further}"
        return f"{word}, or {joined(extras, 'or')}" if extras else word

    def left_out(self, condition: OneOf) -> list[Level] | None:
        """The known categories that a condition does not take, where it is worded by naming those."""
        known = self.levels(condition.feature)
        is_all_others = condition.other and self.is_open(condition.feature)
        is_short = len(condition.categories) <= max(SHORT_LIST, len(known) - len(condition.categories))
        if is_short and not is_all_others:
            return None
        rest = list(filterfalse(condition.members.__contains__, known))
        return rest if len(rest) + len(condition.members) == len(known) else None

    def listed(self, column: str, levels: Sequence[Level], most: int | None = None) -> list[str]:
        # Hiding a single value would save nothing.
        shown = levels if most is None or len(levels) <= most + 1 else levels[:most]
        words = [self.level(column, level) for level in shown]
        return words if len(shown) == len(levels) else [*words, f"one of {len(levels) - len(shown):,} other values"]

    def _is_only_gaps(self, branch: Branch) -> bool:
        taken = branch.condition
        return isinstance(taken, OneOf) and not (taken.categories or (taken.other and self.is_open(taken.feature)))

    def _are_all(self, split: Split) -> bool:
        """Whether every category that reaches the question is listed on one of its sides."""
        return not self.is_open(split.feature) and not any(
            isinstance(each, OneOf) and each.categories for each in split.unanswered
        )

    def _beyond_question(self, split: Split, branch: Branch) -> str:
        """What a side requires that its yes or no does not say, where the question leaves values without a rule."""
        condition, first = branch.condition, self.ways(split)[0]
        if isinstance(condition, OneOf):
            left = any(isinstance(each, OneOf) and each.categories for each in split.unanswered)
            is_implied = not left or not condition.categories or (branch == first and not self._is_only_gaps(split.no))
            return "" if is_implied else self.predicate(replace(condition, missing=False), most=SHORT_LIST)
        asked = (
            first.condition.stop if isinstance(first.condition, Range) and not self._is_only_gaps(split.no) else None
        )
        start, stop = condition.start, condition.stop
        rest = Range.between(split.feature, FIRST if start == asked else start, LAST if stop == asked else stop)
        return self.predicate(rest) if rest.ends else ""

    def _up_to(self, yes: OneOf, no: OneOf) -> str | None:
        """A question about a scale names only its cut, as one about a number does."""
        scale = self.scale(yes.feature)
        if not scale or len(yes.categories) == 1:
            return None
        below = scale[: scale.index(yes.categories[-1]) + 1]
        return self.span(yes.feature, below) if set(below).isdisjoint(no.categories) else None

    def _one_of(self, condition: OneOf, left_out: Sequence[Level] | None, most: int | None) -> str:
        if left_out is None:
            taken = self.listed(condition.feature, condition.categories, most)
            return joined(taken + [NEW_VALUE] * condition.other + [MISSING] * condition.missing, "or") or "impossible"
        refused = self.listed(condition.feature, left_out, most)
        if condition.other:
            if not refused:
                return "anything" if condition.missing else "recorded"
            return f"{'recorded as ' * (not condition.missing)}anything but {joined(refused, 'or')}"
        known = f"a known value other than {joined(refused, 'or')}" if refused else "a known value"
        return f"{MISSING} or {known}" if condition.missing else known


def _distinct_labels(variable: Variable) -> dict[Level, str]:
    """A label that another value shares, or is spelt as, has its own value added."""
    labels = dict(variable.value_labels)
    uses = Counter(fold(labels.get(level) or level_text(level)) for level in variable.levels)
    told = {level: f"{text} ({level_text(level)})" if uses[fold(text)] > 1 else text for level, text in labels.items()}
    texts = {told.get(level) or level_text(level) for level in variable.levels}
    return told if len(texts) == len(variable.levels) else {}


def _spelt(level: Level, *, bare: bool) -> str:
    return quoted(level) if isinstance(level, str) and not (bare or isinstance(level, Unlisted)) else level_text(level)


def worded_ends(condition: Range) -> list[tuple[str, float]]:
    if condition.at_least is not None and condition.at_least == condition.at_most:
        return [("exactly", condition.at_least)]
    return [(_END_WORDS[name], end) for name, end in condition.ends.items()]


def _range(condition: Range, unit: str) -> str:
    ends = [f"{word} {exact(end)}" for word, end in worded_ends(condition)]
    if not ends:
        return "anything" if condition.missing else "recorded"
    or_missing = f"{',' * (len(ends) - 1)} or {MISSING}" if condition.missing else ""
    return " and ".join(ends) + unit + or_missing
