"""What a list of edits did to a tree: who changes answer, and what it costs."""

from dataclasses import dataclass

from pydantic import JsonValue

from glasstree.judging.comparison import Paired, compare
from glasstree.judging.report import Comparison, Report
from glasstree.outcomes import kind_of, wording_of
from glasstree.outcomes.performance import Performance, metric_format
from glasstree.tree import Tree
from glasstree.wording import counted, joined

# An edit near the root of a large tree makes thousands, and every later version would carry them.
_REGIONS_KEPT = 100


@dataclass(frozen=True, slots=True)
class Revision:
    parent: str  # its fingerprint
    edits: tuple[dict[str, JsonValue], ...]  # given again to the parent with the same table, they make the same tree
    changes: tuple[str, ...]  # each edit in words, and then any question that they left with nothing to divide
    difference: Comparison  # the parent is its first model
    before: Performance | None  # the parent's figures, on the same rows as `after`; None without a table
    after: Performance | None
    cost: str

    def __repr__(self) -> str:
        return "\n".join([*self.changes, self.difference.text, self.cost])


def revision_of(
    parent: Tree,
    tree: Tree,
    edits: tuple[dict[str, JsonValue], ...],
    changes: tuple[str, ...],
    table: Paired | None,
    before: Performance | None,
    report: Report,
) -> Revision:
    after = report.test or report.train
    difference = compare(parent, tree, table, names=("the parent", "the edited tree")).listing(slice(_REGIONS_KEPT))
    cost = _cost(parent, tree, before, after) if before and after else "With no table, nothing shows what this costs."
    return Revision(parent.fingerprint, edits, changes, difference, before, after, cost)


def _cost(parent: Tree, tree: Tree, before: Performance, after: Performance) -> str:
    kind, words = kind_of(tree.schema), wording_of(tree)
    moves = []
    for name in dict.fromkeys((*kind.subgroup_metrics(tree), kind.loss)):
        if name in before.metrics and name in after.metrics and parent.focus == tree.focus:
            was, now = (metric_format(name)(each.metrics[name].value) for each in (before, after))
            if was != now:
                moves.append(f"{words.metric_noun(name)} from {was} to {now}")
    rows = counted(after.rows + after.rows_without_rule, words.test_noun if tree.test else words.row_noun)
    sentences = [f"On {rows}, which the editor had seen, the edits move {joined(moves) or 'none of the main figures'}."]
    if tree.focus is not None and before.confusion and after.confusion:
        (missed, mistaken), (misses, mistakes) = (_errors(each, tree.focus) for each in (before, after))
        if (missed, mistaken) != (misses, mistakes):
            sentences.append(
                f"The edited tree misses {misses:,} of the rows where {words.outcome(words.classes[tree.focus])} and "
                f"flags {mistakes:,} wrongly; its parent misses {missed:,} and flags {mistaken:,} wrongly."
            )
    if before.rows_without_rule != after.rows_without_rule:
        sentences.append(
            f"Rows with no rule, which the figures leave out, go from {before.rows_without_rule:,} to "
            f"{after.rows_without_rule:,}."
        )
    return " ".join(sentences)


def _errors(judged: Performance, of: int) -> tuple[int, int]:
    found = judged.confusion[of][of]
    return sum(judged.confusion[of]) - found, sum(line[of] for line in judged.confusion) - found
