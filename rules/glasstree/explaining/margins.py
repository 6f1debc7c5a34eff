"""How close each number on the path lies to a threshold, and whether a small error in it would change the answer."""

import math
import sys

import numpy as np

from glasstree.errors import Notice
from glasstree.explaining import precision
from glasstree.explaining.parts import Margin
from glasstree.outcomes import Wording
from glasstree.tree.conditions import Cut, Range
from glasstree.tree.nodes import Leaf, Node, Rule, Split
from glasstree.tree.schema import NumericFeature, Row
from glasstree.wording import exact, shortened

# A small error is this share of the column's standard deviation, or one in its last decimal place if that is more.
SMALL_ERROR = 0.1
# In a coarse column, such as a count from 0 to 3, one in the last place is no small error.
LARGEST_SMALL_ERROR = 0.5
# A predicted number has changed when it moves by this share of the target's standard deviation.
NOTABLE_SHIFT = 0.25


class Margins:
    def __init__(self, words: Wording) -> None:
        self._regions, self._words, self._tree = words.tree.regions, words, words.tree
        numeric = [feature for feature in self._tree.used_features if isinstance(feature, NumericFeature)]
        self._whole = {each.name for each in numeric if each.decimals == 0}
        self._scales = {each.name: (precision.unit_of_distance(each), small_error(each)) for each in numeric}

    def measure(self, rule: Rule, row: Row, spelt: dict[str, str]) -> tuple[tuple[Margin, ...], list[Notice]]:
        margins, warnings = [], []
        for condition in rule.conditions:
            feature = condition.feature
            value = row[feature]
            if not (isinstance(condition, Range) and isinstance(value, float | int)):
                continue
            ends = [(abs(end - value), end) for end in condition.ends.values()]
            if not ends:
                continue
            distance, threshold = min(ends)
            scale, error = self._scales[feature]
            change = self._change(rule.leaf, row, feature, value, error) if distance <= error * (1 + 1e-9) else None
            name, unit = self._words.name(feature), self._words.unit(feature)
            # The difference of two short decimals is short too, once the noise of binary subtraction is gone.
            distance = min(float(f"{distance:.10g}"), sys.float_info.max)
            gap = f"{shortened(distance)} {'above' if value > threshold else 'below'}"
            subject = f"At {spelt[feature]}{unit}, {name}"
            text = f"{subject} lies {gap if distance else 'right on'} its threshold of {exact(threshold)}{unit}."
            spreads = min(distance / scale, sys.float_info.max)
            margins.append(Margin(feature, threshold, distance, spreads, change is not None, text))
            if change:
                text = f"{subject} is close to a threshold: {change}."
                warnings.append(Notice("near_threshold", text, feature))
        return tuple(margins), warnings

    def _change(self, leaf: Leaf, row: Row, feature: str, value: float, error: float) -> str | None:
        """What happens at the nearest threshold within `error` that changes the answer, if one does."""
        found, is_whole = [], feature in self._whole and value % 1 == 0
        for upwards in (True, False):
            node: Node = leaf
            while (end := self._end(node, feature, upwards)) is not None:
                end = _whole_number_past(end, upwards) if is_whole else end
                # The value must pass a threshold that is on its own side, and need only reach any other.
                passes, gap = end.is_after == upwards, abs(end.number - value)
                if gap >= error * (1 - 1e-9 if passes else 1 + 1e-9):
                    break
                moved = end.first_after if upwards else end.last_before
                node = self._tree.descend({**row, feature: moved})
                is_stuck = isinstance(node, Split) and node.feature in row and bool(node.unanswered)
                if outcome := "give no answer" if is_stuck else self._outcome(leaf, node):
                    just = ("just over " if upwards else "just below ") * passes
                    where = f"if it were {just}{self._words.exactly(feature, end.number)}"
                    found.append((gap, f"{where}, the model would {outcome}"))
                    break
        return min(found)[1] if found else None

    def _end(self, node: Node, feature: str, upwards: bool) -> Cut | None:
        regions, at = self._regions, node.id
        while regions.condition[at].feature != feature:
            at = regions.parent[at]
        condition = regions.condition[at]
        assert isinstance(condition, Range)
        end = condition.stop if upwards else condition.start
        return end if math.isfinite(end.number) else None

    def _outcome(self, leaf: Leaf, reached: Node) -> str | None:
        words, labels = self._words, self._tree.labels_under
        if labels[leaf.id] and labels[reached.id] == labels[leaf.id]:
            return None
        if not isinstance(reached, Leaf):
            return f"ask about {words.name(reached.feature)}, and might answer otherwise"
        shift = abs(words.estimated(reached, 0) - words.estimated(leaf, 0))
        is_notable = labels[leaf.id] or shift > NOTABLE_SHIFT * self._tree.estimates.scale
        return words.would(reached.prediction) if is_notable else None


def _whole_number_past(end: Cut, upwards: bool) -> Cut:
    """Nobody has just over 2 children."""
    whole = np.ceil(end.first_after) if upwards else np.floor(end.last_before)
    return Cut(float(whole) + 0.0, is_after=not upwards)  # the sum turns -0 into 0


def small_error(feature: NumericFeature) -> float:
    spread = precision.unit_of_distance(feature)
    last_place = 0.0 if feature.decimals is None else 10.0**-feature.decimals
    return max(SMALL_ERROR * spread, last_place if last_place <= LARGEST_SMALL_ERROR * spread else 0.0)
