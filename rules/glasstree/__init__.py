"""Decision trees for people who must answer for the result: the rules that a reviewer signs are the model."""

from glasstree.errors import GuessWarning, InputError, LimitError, NoRuleError
from glasstree.explaining import Explanation
from glasstree.limits import Limits
from glasstree.model import Model, from_sklearn, load, train
from glasstree.options import Options
from glasstree.tables import read_table

__all__ = [
    "Explanation",
    "GuessWarning",
    "InputError",
    "LimitError",
    "Limits",
    "Model",
    "NoRuleError",
    "Options",
    "from_sklearn",
    "load",
    "read_table",
    "train",
]
