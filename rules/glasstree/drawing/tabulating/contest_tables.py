"""The table of why a question won."""

from glasstree.drawing.tabulating.table import Cell, Row, Table, count, figure
from glasstree.outcomes import Wording
from glasstree.tree.candidates import Candidate, Contest
from glasstree.tree.nodes import Node, Split
from glasstree.wording import counted, rounded

_MOST_CATEGORIES = 8


class ContestTables:
    words: Wording

    def contest(self, contest: Contest, *, most: int | None = None) -> Table:
        """`most` leaves out the weaker cuts, but never the one that the tree asks."""
        tree = self.words.tree
        node = tree.nodes[contest.node]
        rows = [
            self._candidate(node, cut)
            for rank, cut in enumerate(contest.candidates)
            if most is None or rank < most or _is_asked(node, cut)
        ]
        place = self.words.rules_under(node.id).capitalize()
        note = f"{place}: {counted(contest.rows, 'training row')}, with an impurity of {rounded(contest.impurity, 4)}."
        if not contest.candidates:
            note += " No feature offers a cut that the options allow."
        elif len(rows) < len(contest.candidates):
            note += f" Not shown: {counted(len(contest.candidates) - len(rows), 'weaker cut')}."
        if isinstance(node, Split) and not any(_is_asked(node, cut) for cut in contest.candidates):
            rows.append(self._asked(node))
            rows.sort(key=lambda row: -(row.cells[1].sort or 0.0))
        subject = self.words.question(node, most=_MOST_CATEGORIES) if isinstance(node, Split) else place
        columns = ["Cut", "Gain", "Rows that meet it", "The rest"]
        return Table("contest", f"Node {node.id}: {subject}", columns, rows, note)

    def _candidate(self, node: Node, cut: Candidate) -> Row:
        is_asked, of = _is_asked(node, cut), self.words.followed(node)
        cells = [
            Cell(self.words.condition(cut.yes.condition, most=_MOST_CATEGORIES), "asked" * is_asked),
            Cell(rounded(cut.gain, 4), "tied" * cut.tied, cut.gain, "number"),
            *(count(group.rows)._replace(detail=self.words.group(group, of)) for group in (cut.yes, cut.no)),
        ]
        return Row(cells, "marked" * is_asked)

    def _asked(self, split: Split) -> Row:
        """A guided or edited tree may ask a cut that is not its feature's best."""
        tree = self.words.tree
        cells = [
            Cell(self.words.condition(split.yes.condition, most=_MOST_CATEGORIES), "asked"),
            figure(tree.gain(split.id), lambda each: rounded(each, 4)),
            *(count(tree.nodes[branch.child].rows) for branch in (split.yes, split.no)),
        ]
        return Row(cells, "marked")


def _is_asked(node: Node, cut: Candidate) -> bool:
    return isinstance(node, Split) and cut.yes.condition == node.yes.condition
