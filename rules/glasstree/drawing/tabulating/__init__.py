"""The tables that a model's page and its model card both show. A method gives None where its table does not apply."""

from glasstree.drawing.tabulating.contest_tables import ContestTables
from glasstree.drawing.tabulating.input_tables import InputTables
from glasstree.drawing.tabulating.performance_tables import PerformanceTables
from glasstree.drawing.tabulating.rule_tables import RuleTables
from glasstree.drawing.tabulating.table import Table
from glasstree.outcomes import Wording, wording_of
from glasstree.tree import Tree

__all__ = ["Table", "Tables"]


class Tables(ContestTables, InputTables, PerformanceTables, RuleTables):
    def __init__(self, tree: Tree, words: Wording | None = None, *, most_rules: int | None = None) -> None:
        """Of a tree with over `most_rules`, the tables list only the largest."""
        self.words, self._most_rules = words or wording_of(tree), most_rules or tree.leaves
