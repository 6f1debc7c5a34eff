"""How an export that runs reads a cell, and what it says of itself.

SQL, PMML and import-free Python cannot normalise text as `glasstree.tables` does. But the categories are known, so
they trim a cell and lower its case, and look up in a short list the other spellings that it may have.
"""

import math
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from glasstree.outcomes import Wording, wording_of
from glasstree.tables import parse_row
from glasstree.tables.thousands import NO_FRACTIONS, Fractions, sure_fractions
from glasstree.tables.values import LATER_TRUTHS
from glasstree.tables.values import number as number_in
from glasstree.tree import Tree
from glasstree.tree.conditions import OneOf
from glasstree.tree.schema import (
    NUMERIC_GAP_WORDS,
    CategoricalFeature,
    Feature,
    Level,
    NumericFeature,
    Schema,
    Unseen,
    fold,
)
from glasstree.wording import counted, exact, joined, one_line, quoted
from glasstree.wording.readings import stored_readings

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# Text such as 1.234, in the syntax that all the exports' patterns share.
POINT_GROUP = "^[-+]?[1-9][0-9]{0,2}[.][0-9]{3}$"


def holds_words(feature: Feature) -> bool:
    """Whether its categories are text. All other features are read as numbers, with true as 1 in a category."""
    return isinstance(feature, CategoricalFeature) and all(isinstance(level, str) for level in feature.levels[:1])


def holds_truths(feature: Feature) -> bool:
    return any(isinstance(level, bool) for level in feature.levels[:1])


def groups_with_points(feature: Feature) -> bool:
    """Whether the model reads the text 1.234 as a thousand. An export would find a fraction, so it gives no answer."""
    return isinstance(feature, NumericFeature) and feature.reading.notation == "1.234,5"


def doubts_points(feature: Feature) -> bool:
    """Whether the model refuses some text such as 1.234, as it could be a thousand."""
    return not groups_with_points(feature) and fractions_of(feature) is not None


def fractions_of(feature: Feature) -> Fractions | None:
    """Of the texts such as 1.234, the only ones that an export may answer. None for all of them."""
    if not isinstance(feature, NumericFeature):
        return None
    return NO_FRACTIONS if groups_with_points(feature) else sure_fractions(feature, feature.reading.notation)


def spelt_numbers(feature: Feature) -> dict[str, float]:
    """Cells that no cast reads as the model does: bounds, and categories as their training column wrote them."""
    spelt, notation = dict(feature.reading.bounds), feature.reading.notation
    if notation != "1234.5" and not holds_words(feature):
        marks = str.maketrans(".,", ",.") if notation.endswith(",5") else {}
        for number in map(float, feature.levels):
            for form in (f"{number:{group}.{places}f}".translate(marks) for group in ("", ",") for places in range(5)):
                if form != exact(number) and number_in(form, notation) == number:
                    spelt[form] = number
    return spelt


def key(feature: CategoricalFeature, category: Level) -> str:
    """What a cell of text comes to once it is read."""
    return fold(str(category), keep_case=feature.keeps_case)


def named_categories(feature: CategoricalFeature, condition: OneOf) -> Sequence[Level]:
    """Those that a condition takes; or, if it takes new values too, those that it does not."""
    if not condition.other:
        return condition.categories
    taken = set(condition.categories)
    return [category for category in feature.categories if category not in taken]


def ascii_lower(text: str) -> str:
    """The least that a database's LOWER does."""
    return text.translate(_ASCII_LOWER)


def gap_words(schema: Schema, feature: Feature) -> list[str]:
    """A trimmed cell is missing if it is one of these in lower case, even where only ASCII letters are lowered."""
    reading = schema.reading_of(feature)
    words = [*([""] if holds_words(feature) else NUMERIC_GAP_WORDS), *reading.gap_words]
    if holds_words(feature) or holds_truths(feature):
        words += [text for marker in reading.gap_numbers for text in _numerals(marker)]
    return list(dict.fromkeys(ascii_lower(text) for word in words for text in _forms(word)))


def other_spellings(schema: Schema, feature: CategoricalFeature, lower: Callable[[str], str]) -> dict[str, Level]:
    """Trimmed cells that are a known category, though `lower` does not make them its key."""
    texts = list(spelt_numbers(feature))
    for category in feature.categories:
        number, own = number_in(category) if isinstance(category, str) else float(category), key(feature, category)
        forms = (*_forms(str(category)), *_numerals(number), *_truth_words(category))
        texts += [text for text in forms if (text if feature.keeps_case else lower(text)) != own]
    read = {text: parse_row(schema, {feature.name: text})[feature.name] for text in dict.fromkeys(texts)}
    return {text: value for text, value in read.items() if value is not None and not isinstance(value, Unseen)}


def _forms(text: str) -> list[str]:
    if text.isascii():
        return [text]
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    return [unicodedata.normalize(form, cased) for form in ("NFC", "NFD") for cased in cases]


def _numerals(number: float) -> list[str]:
    """As a number is written when a column of integers, floats or decimals is turned into text; and signed."""
    if math.isnan(number):
        return []
    texts = (exact(number), repr(number), f"{number:.2f}")
    plain = [text for text in dict.fromkeys(texts) if float(text) == number and len(text) <= len(repr(number)) + 1]
    return plain + [f"+{text}" for text in plain if not text.startswith("-")]


def _truth_words(category: Level) -> list[str]:
    return [text for word, truth in LATER_TRUTHS.items() if truth == category for text in (word, word.upper())]


class NewNames:
    """For what an export adds beside the user's own columns."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(fold, taken))

    def take(self, name: str) -> str:
        while fold(name) in self._taken:
            name = f"glasstree_{name}"
        self._taken.add(fold(name))
        return name


def identity(tree: Tree) -> list[str]:
    """The first lines of a header. Users' text in them cannot break the line."""
    what = f"{counted(tree.leaves, 'rule')} for the column {quoted(tree.schema.target.name)}"
    meaning = what_a_prediction_is(wording_of(tree))
    return [f"Model: {one_line(tree.title)} ({what}).", *meaning, f"Fingerprint: {tree.fingerprint}"]


def what_a_prediction_is(words: Wording) -> list[str]:
    """Where it is not what it seems: a bare "died" may be a flag on a risk of 2%."""
    return [one_line(each) for each in words.what_a_number_is() or (*words.how_rules_answer(), *words.answer_key())]


def how_cells_are_read(tree: Tree) -> list[str]:
    """Sentences that hold for every export that runs."""
    schema, features = tree.schema, tree.used_features
    if not features:
        return ["The model asks no question, so every row gets the same answer."]
    if tree.regions.unanswered or not tree.train:
        sentences = ["No rule applies where the path needs a value or gap that no branch takes."]
    elif tree.takes_unknown:
        sentences = ["A category or gap that training never saw goes with the larger side, as the rules state."]
    else:
        sentences = ["No rule applies where the path needs a category or gap that training never saw."]
    if any(map(holds_words, features)):
        cased = [quoted(each.name) for each in features if isinstance(each, CategoricalFeature) and each.keeps_case]
        exception = f", except that case counts in {joined(cased)}" if cased else ""
        sentences.append(f"Categories match whatever their case and outer spaces{exception}. Empty text is missing.")
    return [*sentences, *stored_readings(schema, features)]


def numbers_as_text(tree: Tree, refusal: str) -> list[str]:
    if not any(isinstance(feature, NumericFeature) for feature in tree.used_features):
        return []
    grouped = [quoted(each.name) for each in tree.used_features if groups_with_points(each)]
    return [
        f"Numbers may be text, in which {joined(['empty', *map(quoted, NUMERIC_GAP_WORDS[1:])])} are missing.",
        f"Other text {refusal}. Unlike in glasstree, so does a decimal comma or a thousands separator.",
        *[f"In {joined(grouped)}, points group thousands, so text such as 1.234 {refusal} too."] * bool(grouped),
    ]


def doubtful_points(tree: Tree, refusal: str | None) -> list[str]:
    """`refusal` is None for an export that cannot tell text from a stored number, and so has to answer both."""
    if not (names := [quoted(each.name) for each in tree.used_features if doubts_points(each)]):
        return []
    opening = f"In {joined(names)}, text such as 3.032 could be 3032"
    if refusal is None:
        return [f"{opening}. glasstree refuses it, but here it is a fraction, so give these as numbers."]
    return [f"{opening}. As in glasstree, it {refusal} unless the training values had such digits."]


def remainder_for_letters(tree: Tree) -> list[str]:
    worded = [each for each in tree.used_features if isinstance(each, CategoricalFeature) and holds_words(each)]
    texts = (text for each in worded for text in (*each.categories, *tree.schema.reading_of(each).gap_words))
    if all(str(text).isascii() for text in texts):
        return []
    return ["Letters beyond ASCII match as listed, or in lower, upper or title case; in other mixes they may not."]
