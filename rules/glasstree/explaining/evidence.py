"""The rows behind a rule, in figures and words. Explanations and printed rules share it."""

from typing import NotRequired

from typing_extensions import TypedDict

from glasstree.explaining.parts import Evidence, EvidenceJson
from glasstree.judging.report import RuleEvidence
from glasstree.outcomes import Wording
from glasstree.tree import Tree
from glasstree.tree.conditions import ConditionJson
from glasstree.tree.nodes import Leaf, Rule
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, Level
from glasstree.wording import counted, level_text

# With fewer independent rows than this, the 95% interval of an even split is over 40 points wide.
THIN_LEAF = 20

WITHHELD = f"This rule rests on fewer than {FEWEST_ROWS_SHOWN} patients, so its counts and rates are withheld."


NO_TABLE = "This rule has no evidence: no table has been run through the tree."


class RuleJson(TypedDict):
    """Counts and rates are absent from rules for outsiders, and null where they are withheld."""

    id: int
    conditions: list[ConditionJson]
    text: str
    prediction: Level
    rows: NotRequired[int | None]
    counts: NotRequired[dict[str, int] | None]
    probabilities: NotRequired[dict[str, float] | None]
    evidence: NotRequired[EvidenceJson]  # in the exported rules


def is_thin(tree: Tree, leaf: Leaf) -> bool:
    return _independent_rows(tree, leaf) < THIN_LEAF


def few_rows(words: Wording) -> str:
    """What a thin rule has: under 20 training rows."""
    is_plain = not (words.tree.evidence and words.tree.evidence.effective)
    return f"under {THIN_LEAF} {'' if is_plain else 'independent '}{words.row_noun}s"


def why_uncertain(tree: Tree, leaf: Leaf) -> str:
    """For a thin rule."""
    if not leaf.rows:
        return "With so few rows behind it, this answer is uncertain."
    if leaf.rows < THIN_LEAF:
        return f"With only {counted(leaf.rows, 'row')} behind it, this figure is uncertain."
    worth = counted(_independent_rows(tree, leaf), "independent one")
    return f"Its {leaf.rows:,} rows count as only about {worth}, so this figure is uncertain."


def why_no_rows(words: Wording) -> str:
    """For a rule that no row describes."""
    tree = words.tree
    if tree.train:
        return WITHHELD
    return _without_test_rows(words) if tree.test else NO_TABLE


def leaf_evidence(words: Wording, leaf: Leaf, figures: RuleEvidence) -> Evidence:
    if not leaf.rows:
        return Evidence(figures, None, None, thin=True, text=why_no_rows(words))
    of, sentences = words.followed(leaf), []
    if leaf.train and figures.train:
        sentences += [f"In training, {words.sample(leaf.train, figures.train, of)}.", *words.remainder(leaf.train, of)]
        if words.tree.train and (patients := int(words.tree.train.patients[leaf.id])) < leaf.train.rows:
            sentences.append(f"The rows are from {counted(patients, 'patient')}.")
    if leaf.test and figures.test:
        where = "the attached table" if words.tree.is_test_attached else "testing"
        sentences.append(f"In {where}, {words.sample(leaf.test, figures.test, of)}.")
    elif leaf.test:
        sentences.append(_without_test_rows(words))
    train, test = (
        tally.rows_by_label[of] if tally and tally.rows_by_label else None for tally in (leaf.train, leaf.test)
    )
    own = tuple(words.particulars(tally) if tally and tally.rows else {} for tally in (leaf.train, leaf.test))
    return Evidence(figures, train, test, thin=is_thin(words.tree, leaf), text=" ".join(sentences), particulars=own)


def rule_json(rule: Rule, text: str, classes: tuple[Level, ...] | None) -> RuleJson:
    """`classes` is empty for regression, and None to leave out counts and rates."""
    conditions = [condition.to_json() for condition in rule.conditions]
    document: RuleJson = {"id": rule.id, "conditions": conditions, "text": text, "prediction": rule.leaf.prediction}
    if classes is None:
        return document
    leaf, names = rule.leaf, [level_text(level) for level in classes]
    train = leaf.train if leaf.rows else None
    return document | {
        "rows": train.rows if train else None,
        "counts": (dict(zip(names, train.rows_by_label, strict=True)) or None) if train else None,
        "probabilities": dict(zip(names, leaf.probabilities, strict=False)) or None,
    }


def _independent_rows(tree: Tree, leaf: Leaf) -> int:
    return round(tree.evidence.effective_rows[leaf.id]) if tree.evidence else 0


def _without_test_rows(words: Wording) -> str:
    if words.tree.is_external:
        return f"Its test figures are withheld, since they could describe fewer than {FEWEST_ROWS_SHOWN} patients."
    return f"No {'attached' if words.tree.is_test_attached else 'test'} row met this rule."
