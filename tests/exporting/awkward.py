"""Random models that are hard to export: awkward names, tiny and huge numbers, gaps, markers and single leaves.

They are put together directly, not trained, so they have shapes that a table would seldom give. Every third has
what only a tree from elsewhere can: both kinds of end, and values, gaps and new categories left without a rule.
"""

import math
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
from hypothesis import strategies as st

import glasstree
from glasstree.judging.report import Report
from glasstree.options import Options
from glasstree.outcomes import kind_of
from glasstree.outcomes.sample import Sample
from glasstree.tables.dataset import TableSummary
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.conditions import FIRST, LAST, Cut, Range
from glasstree.tree.estimates import Voting
from glasstree.tree.questions import LEAF, NEITHER, NO, UNTRODDEN, YES, Questions
from glasstree.tree.schema import (
    CategoricalFeature,
    CellReading,
    NumericFeature,
    Schema,
    Target,
    Usual,
)
from tests.samples import HEALTH_TARGETS, shared_table

NAMES = [
    *["age", "sbp", "x", "Body mass (kg/m²)", "select", "order", "null", "prediction", "Rule", "row", "class", "1st"],
    *['say "ah"', "it's", "back`tick", "a]b[c", "100%", "%s", "a<b", "R&D", "back\\slash", "dot.ted", "?", ":name"],
    *["two\nlines", "tab\there", "=1+1", "-- note", "/* open", "shut */", "{x}", "a|b", "'''", '"""', "if", "a and b"],
    *["年齢", "возраст", "العمر", "größe", "c", "$1", "#", "<b>bold</b>", "@cmd"],
]
WORDS = [
    *["yes", "No", "Male", "never smoked", "None", "NULL", "missing", "01234", "<1", "5+", "2 to 4", "a, b", "or"],
    *["O'Brien", '<5 "mg"', "A&E", "50%", "a_b", "back\\slash", "ends in \\", "\\n", "two\nlines", "cr\r\nlf", "a\tb"],
    *["=SUM(A1)", "+1 grade", "-", "@home", "'); DROP TABLE patients; --", "]]>", "{0}", "%(x)s", "a|b", "*bold*"],
    *["resume", "résumé", "Ünal", "strasse", "straße", "ΟΔΟΣ", "İzmir", "Да", "是", "لا", "🙂", "🙁", "a b", "a  b"],
]
OTHER_LEVELS = [(False, True), (0, 1), (1, 2, 3, 4), (-1, 0, 7, 250, 1000000), (0.5, 1.5, 2.25), (0.1, 1, 2.5)]
GENOTYPES = ("AA", "Aa", "aa")
SCALES = [1.0, 1.0, 1.0, 100.0, 1e-3, 1e-9, 1e-40, 1e-300, 1e9, 1e17, 1e40, 1e300]


def awkward_models(most_leaves=12):
    return st.builds(awkward_model, st.integers(0, 2**32), st.integers(1, most_leaves))


def awkward_model(seed, leaves=None, *, ordered=False, foreign=None, fewest_rows=1):
    random, foreign = Random(seed), seed % 3 == 2 and not ordered if foreign is None else foreign
    leaves = leaves or random.choice([1, 2, 3, 5, 8, 12, 20])
    schema = _schema(random, features=random.randint(1, 6) if leaves < 100 else 20)
    if ordered:
        scales = (replace(each, is_ordered=True) if each.levels else each for each in schema.features)
        schema = replace(schema, features=tuple(scales))
    if foreign:
        opened = (replace(each, is_open=random.random() < 0.5) if each.levels else each for each in schema.features)
        schema = replace(schema, features=tuple(opened))
    questions = (_ForeignGrower if foreign else _Grower)(random, schema).grow(leaves)
    classes = schema.target.classes
    positive = random.randrange(len(classes)) if classes and random.random() < 0.3 else None
    voting = Voting(positive, None if positive is None else random.choice([None, 0.2]))
    train = _sample(random, questions, len(classes), fewest=fewest_rows)
    test = _sample(random, questions, len(classes), fewest=0) if random.random() < 0.6 else None
    kind = kind_of(schema)
    trained = kind.tally_of(questions, train)
    tree = Tree(
        name=random.choice([None, "births", *NAMES]),
        schema=schema,
        questions=questions,
        estimates=kind.estimate(trained, voting),
        train=trained,
        test=test and kind.tally_of(questions, test),
        voting=voting,
        takes_unknown=random.random() < 0.3,
        usual={each.name: Usual(categories=getattr(each, "categories", ())) for each in schema.features},
    )
    variables = (*schema.features, schema.target)
    options = Options(
        target=schema.target.name,
        name=tree.name,
        positive=None if positive is None else classes[positive],
        cutoff=voting.cutoff,
        unknown="majority" if tree.takes_unknown else "refuse",
        missing=(*schema.missing_numbers, *schema.missing_words),
        labels={each.name: each.label for each in variables if each.label},
        units={each.name: each.unit for each in variables if each.unit},
        test_fraction=0.2 if test else 0.0,
        prune="none",
    )
    rows = train.rows + (test.rows if test else 0)
    return Fitted(
        tree=tree,
        options=options.resolved(schema.task, rows),
        table=TableSummary(rows, len(variables)),
        warnings=(),
        report=Report(kind.performance(tree, train), test and kind.performance(tree, test)),
    )


@cache
@cache
def health_model(name, /, **options):
    return glasstree.train(glasstree.read_table(shared_table("health", name)), target=HEALTH_TARGETS[name], **options)


def trained_on(text, **options):
    """A model of a small CSV table whose target is `y`."""
    return glasstree.train(glasstree.read_table(text.encode()), **{"target": "y"} | options)


def _schema(random, features):
    target, *names = random.sample(NAMES, features + 1)
    classes = () if random.random() < 0.3 else _levels(random)[:4]
    return Schema(
        features=tuple(
            _with_reading(_feature(random, name, must_split=at == 0)) for at, name in enumerate(sorted(names))
        ),
        target=Target(name=target, classes=classes, keeps_case=classes == GENOTYPES, decimals=None if classes else 2),
        missing_numbers=random.choice([(), (), (-999.0,), (-9.5, 99.0)]),
        missing_words=random.choice([(), (), ("unknown",), ("don't know", "é?")]),
    )


def _with_reading(feature):
    """Half of the features read cells in a way of their own."""
    random = Random(repr(feature))
    if random.random() < 0.5:
        return feature
    reading = CellReading(gap_numbers=(-77.0,), gap_words=("-77", "not done"))
    if not feature.levels and random.random() < 0.5:
        reading = replace(reading, bounds=(("<5", feature.lowest), ("> 89", feature.highest)))
    return replace(feature, reading=reading)


def _feature(random, name, must_split):
    shared = {"name": name, "has_gaps": random.random() < 0.5, "label": random.choice([None] * 150 + WORDS)}
    if random.random() < (0.2 if must_split else 0.5):
        levels = _levels(random)
        return CategoricalFeature(**shared, categories=levels, keeps_case=levels == GENOTYPES)
    scale, decimals = random.choice(SCALES), None
    if scale == 100.0:
        decimals = 0
    lowest = random.choice([-2.0, 0.0, 1.0]) * scale
    unit = random.choice([None, None, None, "mmHg", "%", "<µg>"])
    return NumericFeature(**shared, unit=unit, lowest=lowest, highest=3 * scale, spread=scale, decimals=decimals)


def _levels(random):
    kind = random.random()
    if kind < 0.3:
        return random.choice(OTHER_LEVELS)
    return GENOTYPES if kind < 0.4 else tuple(sorted(random.sample(WORDS, random.choice([2, 3, 4, 7, 15]))))


class _Grower:
    """Splits leaves at random. A region holds, for each feature, its open values and whether a gap can arrive."""

    def __init__(self, random, schema):
        self.random, self.features = random, schema.features
        self.nodes, self.category_sides, self.ranges = [], [], {}

    def grow(self, leaves):
        whole = {
            at: (
                tuple(range(len(each.categories))) if each.kind == "categorical" else (each.lowest, each.highest),
                each.has_gaps,
            )
            for at, each in enumerate(self.features)
        }
        open_leaves = [self._leaf(whole)]
        for _ in range(leaves * 20):
            if len(open_leaves) == leaves:
                break
            at = self.random.randrange(len(open_leaves))
            if children := self._split(*open_leaves[at]):
                open_leaves[at : at + 1] = children
        arrays = {name: np.array([node[name] for node in self.nodes]) for name in self.nodes[0]}
        grown = Questions(**arrays, category_sides=np.array(self.category_sides, np.int8), ranges=self.ranges)
        return grown.pruned(np.ones(len(grown), bool))[0]

    def _leaf(self, region):
        number = len(self.nodes)
        sides = {"gap_side": UNTRODDEN, "larger_side": YES, "first_category": -1}
        self.nodes.append({"feature": LEAF, "children": (number, number), "threshold": math.nan, "worth": 0.0} | sides)
        return number, region

    def _split(self, number, region):
        random, at = self.random, self.random.randrange(len(self.features))
        feature, (values, has_gaps) = self.features[at], region[at]
        question = {"feature": at, "larger_side": random.choice([YES, NO]), "worth": random.random()}
        question["gap_side"] = random.choice([YES, NO, UNTRODDEN]) if has_gaps else UNTRODDEN
        is_recorded = has_gaps and values and random.random() < 0.15
        if is_recorded:
            question["gap_side"] = NO
        cut = self._by_category if feature.kind == "categorical" else self._by_number
        if not (values and (parts := cut(feature, values, question, is_recorded))):
            return None
        self._vary(number, feature, question, parts)
        gaps_go = question["larger_side"] if question["gap_side"] == UNTRODDEN else question["gap_side"]
        children = [self._leaf(region | {at: (parts[side], has_gaps and gaps_go == side)}) for side in (YES, NO)]
        self.nodes[number] |= question | {"children": tuple(child for child, _ in children)}
        return children

    def _vary(self, number, feature, question, parts):
        """A trained tree has nothing more to a question."""

    def _by_number(self, feature, ends, question, is_recorded):
        if is_recorded:
            question["threshold"] = math.inf
            return [ends, ()]
        low, high = ends
        threshold = float(f"{self.random.uniform(low, high):.{self.random.choice([1, 3, 3, 17])}g}")
        if feature.decimals == 0:
            threshold = float(math.floor(threshold))
        if low < 0 < high and self.random.random() < 0.2:
            threshold = 0.0
        question["threshold"] = threshold
        return [(low, threshold), (threshold, high)] if low < threshold < high else None

    def _by_category(self, feature, codes, question, is_recorded):
        choices = [YES] if is_recorded else [YES, YES, NO, NO, UNTRODDEN]
        sides = {code: self.random.choice(choices) for code in codes}
        if feature.is_ordered:
            cut = len(feature.categories) if is_recorded else self.random.choice(codes)
            sides = {code: YES if code <= cut else NO for code in range(len(feature.categories))}
        if not is_recorded and not {YES, NO} <= {sides[code] for code in codes}:
            return None
        question["first_category"] = len(self.category_sides)
        self.category_sides += [sides.get(code, UNTRODDEN) for code in range(len(feature.categories))]
        goes = {code: question["larger_side"] if side == UNTRODDEN else side for code, side in sides.items()}
        return [tuple(code for code in codes if goes[code] == side) for side in (YES, NO)]


class _ForeignGrower(_Grower):
    def _vary(self, number, feature, question, parts):
        random = self.random
        if not parts[NO]:
            return
        if feature.has_gaps and random.random() < 0.3:
            question["gap_side"] = NEITHER
        if feature.levels:
            side = random.choice([YES, NO])
            if len(parts[side]) > 1 and random.random() < 0.5:
                self.category_sides[question["first_category"] + parts[side][0]] = NEITHER
                parts[side] = parts[side][1:]
            sides = self.category_sides[question["first_category"] :]
            if all(sides[code] != UNTRODDEN for part in parts for code in part) and random.random() < 0.3:
                question["larger_side"] = NEITHER
            return
        (low, threshold), (_, high) = parts
        first, second = (Cut(threshold, random.random() < 0.3),) * 2
        start, stop = FIRST, LAST
        if random.random() < 0.3 and low < (inside := low / 2 + threshold / 2) < threshold:
            start, parts[YES] = Cut(inside, random.random() < 0.5), (inside, threshold)
        if random.random() < 0.4 and threshold < (inside := threshold / 2 + high / 2) < high:
            if random.random() < 0.5:
                second, parts[NO] = Cut(inside, random.random() < 0.5), (inside, high)
            else:
                stop, parts[NO] = Cut(inside, random.random() < 0.5), (threshold, inside)
        self.ranges[number] = Range.between(feature.name, start, first), Range.between(feature.name, second, stop)


def _sample(random, questions, classes, fewest):
    leaves = np.flatnonzero(questions.is_leaf)
    generator = np.random.default_rng(random.getrandbits(32))
    sizes = generator.integers(fewest, 9, len(leaves))
    sizes[0] += 1
    nodes = leaves.repeat(sizes)
    if classes:
        return Sample(nodes, (nodes + generator.poisson(0.6, len(nodes))) % classes)
    return Sample(nodes, (nodes % 7 - 2 + generator.normal(size=len(nodes))) * random.choice([1.0, 30.0, 1e-12, 1e20]))
