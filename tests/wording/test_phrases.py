import pytest

from glasstree.outcomes import wording_of
from glasstree.tree.conditions import OneOf, Range
from glasstree.tree.schema import CategoricalFeature, NumericFeature, Schema, Target
from glasstree.wording import Vocabulary
from tests.explaining.trees import model_of


def number(name, **names):
    return NumericFeature(name=name, has_gaps=True, lowest=0, highest=9, spread=1, decimals=0, **names)


WORDS = Vocabulary(
    Schema(
        features=(
            number("sbp", label="systolic blood pressure", unit="mmHg"),
            number("fat", unit="%"),
            number("a1", label="age"),
            number("a2", label="age"),
            number("this or that"),
            CategoricalFeature(name="ward", has_gaps=True, categories=tuple("abcdefghijkl")),
            CategoricalFeature(name="hispanic", has_gaps=True, categories=("hispanic", "not")),
            CategoricalFeature(name="flag", has_gaps=False, categories=(False, True)),
        ),
        target=Target(name="y"),
    )
)


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (Range("sbp", above=140), "systolic blood pressure is over 140 mmHg"),
        (Range("fat", 20, 30.5), "fat is over 20 and at most 30.5%"),
        (Range("fat", None, 3, True), "fat is at most 3% or missing"),
        (Range("a1", 40, 65, True), "age (a1) is over 40 and at most 65, or missing"),
        (Range("this or that"), '"this or that" is recorded'),
        (OneOf("fat", missing=True), "fat is missing"),
        (OneOf("flag", (True,)), "flag is true"),
        (OneOf("hispanic", ("not",), True), 'hispanic is "not" or missing'),
        (OneOf("ward", ("a", "b"), True, True), "ward is a, b, a new value or missing"),
        (OneOf("ward", tuple("abcdefghij")), "ward is a known value other than k or l"),
        (OneOf("ward", tuple("abcdefghijk"), True), "ward is missing or a known value other than l"),
        (OneOf("ward", tuple("abcdefghijk"), False, True), "ward is recorded as anything but l"),
    ],
)
def test_a_condition(condition, text):
    assert WORDS.condition(condition) == text


def test_a_list_may_be_cut_short():
    assert WORDS.predicate(OneOf("ward", tuple("abcdef")), most=2) == "a, b or one of 4 other values"
    assert WORDS.predicate(OneOf("ward", tuple("abc")), most=2) == "a, b or c"


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([1, None, 7, 8], ["Is x at most 4?", "yes, or missing", "no"]),
        ([1, 2, None, None], ["Is x recorded?", "yes", "no"]),
        (["a", "a", "b", None], ["Is x a?", "yes", "no, or missing"]),
    ],
)
def test_a_question_and_its_answers(x, expected):
    tree = model_of({"x": x, "y": list("AABB")}).tree
    words, root = wording_of(tree), tree.nodes[0]
    assert [words.question(root), words.answer(root, root.yes), words.answer(root, root.no)] == expected


@pytest.mark.parametrize(
    ("y", "text"),
    [
        (["ill", "well", "well"], "ill in 1 of 3 (33%)"),
        ([1, 4, 4], "y = 1: 1 of 3 (33%)"),
        (["no", "yes", "yes"], "y = no: 1 of 3 (33%)"),
    ],
)
def test_a_class_that_says_nothing_alone_is_given_the_targets_name(y, text):
    tree = model_of({"x": [1, 2, 3], "y": y}).tree
    assert wording_of(tree).tally(tree.nodes[0].train, 0) == text


def test_a_mean_keeps_the_digits_that_tell_leaves_apart():
    tree = model_of({"x": [1, 1, 1, 9], "y": [2000.1, 2000.2, 2000.4, 2000.9]}, units={"y": "g"}).tree
    assert [wording_of(tree).prediction(rule.leaf.prediction) for rule in tree.rules] == [
        "about 2000.233 g",
        "2000.9 g",
    ]


def test_a_minority_is_not_rounded_up_to_a_half():
    tree = model_of({"x": [1] * 251, "y": ["ill"] * 125 + ["well"] * 126}).tree
    assert wording_of(tree).score(tree.nodes[0].train.probabilities[0], 0) == "49.8%"
