"""The tree in the indented form that scikit-learn prints, but with exact thresholds and with gaps accounted for."""

from glasstree.explaining.rulebook import identity
from glasstree.exporting.cell_reading import what_a_prediction_is
from glasstree.outcomes import Wording, wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree.conditions import SIGNS, Condition, Range
from glasstree.tree.nodes import Leaf, Split
from glasstree.wording import one_line


def write(model: Fitted) -> str:
    tree = model.tree
    words = wording_of(tree)
    lines = [f"Tree of {one_line(tree.title)}", identity(tree), *what_a_prediction_is(words), ""]
    answers: dict[int, str] = {}
    for node in tree.nodes:
        if node.id:
            lines.append(_indented(node.depth - 1, answers.pop(node.id)))
        if isinstance(node, Split):
            answers |= {branch.child: _condition(words, branch.condition) for branch in (node.yes, node.no)}
        else:
            lines.append(_indented(node.depth, _leaf(words, node)))
    return "\n".join(lines) + "\n"


def _indented(depth: int, text: str) -> str:
    return f"{'|   ' * depth}|--- {text}"


def _condition(words: Wording, condition: Condition) -> str:
    feature = condition.feature
    if isinstance(condition, Range) and condition.ends:
        ends = " and ".join(f"{SIGNS[name]:<2} {words.exactly(feature, end)}" for name, end in condition.ends.items())
        return f"{words.name(feature)} {ends}{' or missing' * condition.missing}"
    return words.condition(condition)


def _leaf(words: Wording, leaf: Leaf) -> str:
    answer = words.conclusion(leaf.prediction)
    if words.flagged is None:
        answer = f"{words.answer_noun}: {words.prediction(leaf.prediction)}"
    text = f"{answer}  [rule {leaf.rule_id}"
    if words.tree.is_external or leaf.evidence is None:
        return f"{text}]"
    return f"{text}{'' if leaf.train else ', in the attached table'}: {words.in_brief(leaf.evidence, leaf)[0]}]"
