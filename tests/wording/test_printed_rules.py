import json
import re
from dataclasses import replace
from decimal import Decimal
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from glasstree.errors import InputError
from glasstree.exporting import export, for_readers
from glasstree.exporting.vectors import make_vectors
from glasstree.wording import level_text
from tests.explaining.trees import exam_model, model_of
from tests.exporting.awkward import awkward_model, health_model
from tests.samples import HEALTH_TARGETS
from tests.wording.reader import NUMBER, Reader

FORMATS = ["txt", "md", "json", "tree"]
# Each could be taken for part of a sentence.
TRICKY = [
    *["missing", "a new value", "anything", "anything but x", "a known value", "in list 1", "recorded", "over 5"],
    *["at most 5", "a or b", "a, and b", "x is y", "then", "end.", "a. b", "always", "about 3", "one of 3 more"],
    *["(rule 1)", "x when:", 'a "b', "a\\", "\u202eabc", "a\u2028b", "a\0b", "the column", "Case matters", "plain"],
]


def assert_english_gives_the_models_answers(model, audience="internal"):
    reader = Reader(export(model, "txt", audience=audience))
    assert [number for number, _, _ in reader.rules] == [rule.id for rule in model.tree.rules]
    for vector in make_vectors(model.tree):
        found = reader.rules_for(vector.inputs)
        assert [number for number, _ in found] == [vector.rule] * (vector.rule is not None), vector
        if found and model.tree.schema.target.classes:
            assert [found[0][1]] == reader.outcomes_for(vector.inputs) == [level_text(vector.prediction)]
        elif found:
            about, number = re.match(rf"(about )?({NUMBER})", found[0][1]).groups()
            half_a_place = float(Decimal(5).scaleb(Decimal(number).as_tuple().exponent - 1)) if about else 0
            assert float(number) == pytest.approx(vector.prediction, abs=half_a_place, rel=1e-15)


@pytest.mark.parametrize("seed", range(150))
def test_the_english_read_back_gives_the_answer_on_every_vector(seed):
    audience, fewest = [("internal", 1), ("external", 5)][seed % 2]
    assert_english_gives_the_models_answers(awkward_model(seed, fewest_rows=fewest), audience)


@pytest.mark.parametrize("seed", range(60))
def test_it_does_for_ordered_categories(seed):
    audience, fewest = [("internal", 1), ("external", 5)][seed % 2]
    assert_english_gives_the_models_answers(awkward_model(seed, ordered=True, fewest_rows=fewest), audience)


@pytest.mark.parametrize("name", HEALTH_TARGETS)
def test_it_does_for_the_health_tables(name):
    assert_english_gives_the_models_answers(health_model(name, max_leaves=24))


@pytest.mark.parametrize("word", TRICKY)
def test_it_does_where_a_name_label_unit_category_or_class_reads_like_the_sentence(word):
    columns = {word: [word, word, "b", "b", "c", None], "x": [1, 9, 1, 9, None, 5], "z": [1, 1, 1, 2, 7, 9]}
    columns["y"] = [word, "q", "q", word, "r", "s"]
    assert_english_gives_the_models_answers(model_of(columns, features=[word, "x"], units={"x": word}))
    assert_english_gives_the_models_answers(model_of(columns, labels={"x": word, "z": word}, unknown="majority"))


def test_the_reader_notices_one_changed_digit(monkeypatch):
    changed = export(exam_model(), "txt").replace("at most 7.91", "at most 7.92")
    monkeypatch.setattr(for_readers, "write_text", lambda *_, **__: changed)
    with pytest.raises(AssertionError):
        assert_english_gives_the_models_answers(exam_model())


class RenderedText(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("seed", range(40))
def test_rendered_markdown_reads_as_the_plain_text(seed):
    model = awkward_model(seed)
    rendered = RenderedText(export(model, "md"))
    plain = [line.strip().removeprefix("- ") for line in export(model, "txt").split("\n") if line.strip("=-")]
    assert [line.strip() for line in rendered.text.split("\n") if line] == plain
    assert rendered.tags <= {"h1", "h2", "h3", "p", "ul", "li", "strong"}


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("format", FORMATS)
def test_an_external_copy_does_not_depend_on_any_count(seed, format):
    small = awkward_model(seed)

    def grown(times, test):
        train = small.tree.train
        counts = {"counts": train.counts * times} if small.tree.estimates.labels else {}
        more = replace(train, rows=train.rows * times, weight=train.weight * times, **counts)
        return replace(small, tree=replace(small.tree, train=more, test=test))

    model, larger = grown(5, small.tree.test), grown(70, None)
    assert export(model, format) != export(larger, format)
    assert export(model, format, audience="external") == export(larger, format, audience="external")


@pytest.mark.parametrize("format", FORMATS)
def test_an_external_copy_has_no_rate_and_every_copy_has_the_fingerprint(format):
    external = export(exam_model(), format, audience="external")
    assert not re.search(r"%|probabilit|0\.\d{3}", external)
    assert exam_model().fingerprint in external
    with pytest.raises(InputError, match="internal or external"):
        export(exam_model(), format, audience="public")


def test_json_rules_hold_conditions_words_and_counts():
    document = json.loads(export(model_of({"x": [1, 1, 1, 5, 5, 5, 9], "y": list("AAABBAA")}), "json"))
    rule = document["rules"][1]
    assert rule.pop("evidence")["train"]["count"] == 2
    assert rule == {
        "id": 2,
        "conditions": [{"feature": "x", "above": 3, "at_most": 7, "missing": False}],
        "text": "If x is over 3 and at most 7, then y is B.",
        "prediction": "B",
        "rows": 3,
        "counts": {"A": 1, "B": 2},
        "probabilities": {"A": 1 / 3, "B": 2 / 3},
    }
    assert [(entry["prediction"], entry["rules"]) for entry in document["summary"]] == [
        ("A", [1]),
        ("A", [3]),
        ("B", [2]),
    ]


def test_siblings_of_one_class_are_joined_in_the_summary():
    model = model_of({"x": [1] * 5 + [5] * 3, "y": list("AAAAAAAB")})
    assert model.leaves == 2
    assert "In every case, y is A." in export(model, "txt")
    assert [entry["rules"] for entry in json.loads(export(model, "json"))["summary"]] == [[1, 2]]


def test_a_long_list_is_printed_once_under_a_number():
    wards = [f"ward{number:02}" for number in range(20)]
    rows = [(ward, x) for ward in wards for x in (1, 9)]
    y = ["A" if ward < "ward10" else "BC"[x > 5] for ward, x in rows]
    text = export(
        model_of({"c": [ward for ward, _ in rows], "x": [x for _, x in rows], "y": y}, features=["c", "x"]), "txt"
    )
    assert re.search(r"If c is in list \d, and x is over 5, then y is C\.", text)
    assert text.count("ward15") == 2  # in its list, and among the known values


def test_the_indented_tree():
    model = model_of({"x": [1, 2, None, 7, 8, 9], "c": list("aaabab"), "y": list("AAABCB")}, units={"x": "kg"})
    assert export(model, "tree").split("\n")[3:] == [
        "|--- x <= 4 kg or missing",
        "|   |--- class: A  [rule 1: A in 3 of 3 (100%)]",
        "|--- x >  4 kg",
        "|   |--- c is a",
        "|   |   |--- class: C  [rule 2: C in 1 of 1 (100%)]",
        "|   |--- c is b",
        "|   |   |--- class: B  [rule 3: B in 2 of 2 (100%)]",
        "",
    ]


def test_each_marker_for_missing_is_stated_once():
    model = model_of({"x": [1, 2, -999, 8, 9], "y": list("AAABB")}, missing=[-999, "Unknown"])
    assert 'In any column, -999 or "unknown" means missing.' in export(model, "txt")


@pytest.mark.parametrize("word", [*TRICKY, "b", "q", "c (a)"])
@pytest.mark.parametrize("flags", [{}, {"positive": "p", "cutoff": 0.3}])
def test_the_english_reads_back_whatever_the_values_are_called(word, flags):
    columns = {"c": ["a", "a", "b", "b", "c", "d", None], "x": [1, 9, 1, 9, 5, 5, 5], "y": list("pqqpqpq")}
    labels = {"c": {"a": word, "c": word}, "y": {"p": word}, "x": {9: word}}
    model = model_of(columns, value_labels=labels, actions={"p": word}, **flags)
    assert_english_gives_the_models_answers(model)
