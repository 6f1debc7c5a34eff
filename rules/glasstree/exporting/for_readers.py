"""The exports that other packages word and draw: the rules in English, and the diagram."""

from collections.abc import Sequence

from glasstree.drawing import diagram
from glasstree.explaining.rulebook import rulebook
from glasstree.training.fitted import Fitted
from glasstree.wording.layout import as_markdown, as_text


def write_text(model: Fitted) -> str:
    """One sentence a rule, each on its own line."""
    return as_text(rulebook(model.tree, counts=not model.tree.is_external, source=model.source)) + "\n"


def write_markdown(model: Fitted) -> str:
    """Rendered, it reads exactly as the plain text does."""
    return as_markdown(rulebook(model.tree, counts=not model.tree.is_external, source=model.source)) + "\n"


def write_diagram(model: Fitted, format: str, path: Sequence[int] = (), *, short: bool = False) -> str | bytes:
    return diagram(model.tree, format, path=path, short=short)
