"""A model's rules as a document: what a reviewer signs. It holds all that is needed to apply them by hand."""

from collections.abc import Iterator
from itertools import groupby

from glasstree.explaining.evidence import few_rows, is_thin, leaf_evidence
from glasstree.judging import rule_evidence
from glasstree.judging.checks import NO_EVIDENCE, UNKNOWN_ROWS
from glasstree.outcomes import Wording, wording_of
from glasstree.tree import Tree
from glasstree.tree.schema import NUMERIC_GAP_WORDS, CategoricalFeature, Level
from glasstree.tree.source import UNCHECKED_CLAIMS, TreeSource
from glasstree.wording import counted, joined, one_line, quoted, shortened
from glasstree.wording.layout import Block, Heading, Item
from glasstree.wording.readings import stored_readings


def joined_rules(tree: Tree) -> list[int]:
    """The largest subtrees whose rules all predict one class: by class, then in reading order. Numbers have none."""
    labels, parent = tree.labels_under, tree.regions.parent
    largest = (node for node, bits in enumerate(labels) if not node or labels[parent[node]] != bits)
    return sorted((node for node in largest if labels[node].bit_count() == 1), key=labels.__getitem__)


def prediction_under(tree: Tree, node: int) -> Level:
    return tree.rules[tree.regions.rules_under(node)[0] - 1].leaf.prediction


def rulebook(tree: Tree, *, counts: bool, source: TreeSource | None = None) -> list[Block]:
    words = wording_of(tree, numbers_lists=True)
    blocks: list[Block] = [Heading(f"Rules of {one_line(tree.title)}", 1), identity(tree)]
    if counts:
        blocks.append(_rows_behind(words))
    blocks += summary_by_outcome(words, counts=counts)
    blocks += [Heading("Rules"), *rule_items(words, counts=counts)]
    blocks += [Heading("How to read them"), *map(Item, _guide(words, counts))]
    return blocks + lists(words) + _known_values(words) + (_source(words, source) if source and counts else [])


def summary_by_outcome(words: Wording, *, counts: bool) -> list[Block]:
    return [Heading("Summary by outcome"), *_summary(words, counts)] if words.tree.labels_under[0] else []


def identity(tree: Tree) -> str:
    return f"Fingerprint: {tree.fingerprint}"


def rule_items(words: Wording, *, counts: bool, first: int | None = None) -> Iterator[Item]:
    tree = words.tree
    for rule, figures in zip(tree.rules[:first], rule_evidence(tree), strict=False):
        details = words.action_sentence(rule.leaf.prediction)
        if counts and tree.evidence:
            evidence = leaf_evidence(words, rule.leaf, figures)
            details += [evidence.text, *["Few rows."] * evidence.thin]
            details += ["It did not hold up in testing."] * (figures.verdict == "did_not_hold")
        yield Item(words.rule(rule), f"Rule {rule.id}.", " ".join(details))


def lists(words: Wording) -> list[Block]:
    items = [
        Item(f"For {words.name(column)}: {joined(words.listed(column, levels), 'or')}.", f"List {number}.")
        for (column, levels), number in words.lists.items()
    ]
    return [Heading("Lists"), *items] if items else []


def joined_rule_text(words: Wording, node: int) -> str:
    conditions = words.conditions(words.tree.regions.conditions_at(node).values())
    return words.if_then(conditions, prediction_under(words.tree, node))


def _rows_behind(words: Wording) -> str:
    tree, root = words.tree, words.tree.nodes[0]
    if root.evidence is None:
        return NO_EVIDENCE
    overall = words.overall_tally(root.evidence)
    edited = " It was edited by hand, with those rows in view." * (tree.is_edited and tree.how != "attached")
    if root.train is None:
        return f"In the {words.evidence_rows(root.rows)} overall: {overall}. {UNKNOWN_ROWS}{edited}"
    tested = (
        f" and tested on {root.test.rows:,} {'attached ones' if tree.is_test_attached else 'others'}"
        if root.test
        else ""
    )
    if tree.folds:
        tested = " and judged by cross-validation"
    return f"Trained on {counted(root.rows, 'row')}{tested}.{edited} In training overall: {overall}."


def _guide(words: Wording, counts: bool) -> Iterator[str]:
    tree = words.tree
    yield "A row gets the one rule whose conditions it meets. Every threshold is exact."
    gap_words = joined([quoted(word) for word in NUMERIC_GAP_WORDS if word], "or")
    yield f"An empty cell is missing, and among numbers so is {gap_words}, in capitals too."
    yield from stored_readings(tree.schema, tree.used_features)
    yield "A missing value meets a condition only where the condition says so."
    if tree.takes_unknown:
        yield (
            "A category or gap that training never saw goes with the larger side, as the conditions state. "
            "That is a guess, and can miss a patient at high risk."
        )
    if tree.regions.unanswered or not tree.train:
        yield "A row that meets no rule gets no prediction."
    elif not tree.takes_unknown:
        yield "A row that meets no rule, as with a category that training never saw, gets no prediction."
    yield from (*words.how_rules_answer(), *words.answer_key(), *words.precision(), *words.exceptions())
    if not counts:
        yield "Counts and rates are left out, since small counts can identify patients."
    elif tree.evidence and any(is_thin(tree, rule.leaf) for rule in tree.rules):
        yield f'"Few rows" marks a rule with {few_rows(words)}.'


def _summary(words: Wording, counts: bool) -> Iterator[Block]:
    tree = words.tree
    found = joined_rules(tree)
    if len(found) == 1:
        yield joined_rule_text(words, found[0])
        return
    yield "Neighbouring rules that give the same answer are joined. This holds for every row that meets a rule."
    found.sort(key=lambda node: tree.estimates.output(prediction_under(tree, node)) != tree.focus)
    for prediction, group in groupby(found, lambda node: prediction_under(tree, node)):
        yield Heading(f"The model {words.does(prediction, in_full=True)} when:", 3)
        for node in group:
            rows = f"; {words.evidence_rows(tree.nodes[node].rows)}" if counts and tree.evidence else ""
            conditions = words.conditions(tree.regions.conditions_at(node).values())
            yield Item(f"{conditions} ({words.rules_under(node)}{rows})")
        yield from words.action_sentence(prediction)
    predicted = {rule.leaf.prediction for rule in tree.rules}
    if never := [words.predicted(level) for level in words.classes if level not in predicted]:
        yield Heading("Never predicted:", 3)
        yield from map(Item, never)


def _source(words: Wording, source: TreeSource) -> list[Block]:
    tool = f", which names {quoted(source.tool)} as its maker" if source.tool else ""
    digest = f" Its SHA-256 is {source.sha256}." if source.sha256 else ""
    blocks: list[Block] = [Heading("Source"), f"Imported from: {one_line(source.format)}{tool}.{digest}"]
    blocks += [Item(notice.text) for notice in source.notices]
    claimed = source.rules_by_claim()
    blocks += [Heading("Counts that the source claims"), UNCHECKED_CLAIMS] * bool(claimed)
    for claim, rules in claimed.items():
        by_class = zip(words.classes, claim.counts, strict=False)
        parts = ", ".join(f"{words.level(words.target, level)}: {shortened(count)}" for level, count in by_class)
        rows = f"{shortened(claim.rows or 0)} row{'s' * (claim.rows != 1)} at its {one_line(claim.node)}"
        which = f"rule{'s' * (len(rules) > 1)} {joined(list(map(str, rules)))}"
        blocks.append(Item(f"For {which}, {rows}{f' ({parts})' * bool(parts)}."))
    return blocks


def _known_values(words: Wording) -> list[Block]:
    features = words.tree.used_features
    categorical = [feature for feature in features if isinstance(feature, CategoricalFeature)]
    blocks: list[Block] = []
    if labelled := [feature.name for feature in features if words.title(feature.name) != feature.name]:
        blocks += [
            Heading("Columns"),
            *(Item(f"The column {quoted(name)} is called {words.name(name)}.") for name in labelled),
        ]
    if categorical:
        blocks += [Heading("Known values"), "Outer spaces do not matter, nor does case unless a line says so."]
    for feature in categorical:
        known = joined(words.listed(feature.name, feature.categories), "or")
        notes = " These are in order, lowest first." * feature.is_ordered + " Case matters." * feature.keeps_case
        blocks.append(Item(f"For {words.name(feature.name)}: {known}.{notes}"))
    key = [line for name in (*(feature.name for feature in features), words.target) for line in words.value_key(name)]
    return blocks + [Heading("Value labels"), *map(Item, key)] * bool(key)
