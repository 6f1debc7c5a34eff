"""Change a tree by hand, count its evidence again, and say what the change did."""

from glasstree.editing.editor import Editor
from glasstree.editing.edits import Edit, parse_edits
from glasstree.editing.evidence import as_trained, table_for

__all__ = ["Edit", "Editor", "as_trained", "parse_edits", "table_for"]
