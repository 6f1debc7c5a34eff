"""Ways in which a later table differs from what the model expects, and which its figures would not show."""

from collections.abc import Iterator

import numpy as np

from glasstree.errors import Notice
from glasstree.options import Options
from glasstree.tables.dataset import Dataset
from glasstree.tree import Tree
from glasstree.tree.arrays import MISSING, UNSEEN, Floats
from glasstree.tree.schema import NumericFeature
from glasstree.wording import Vocabulary, counted, exact, percent, quoted

_MANY_OUTCOMES_MISSING = 0.1
# A column is out of range where this share of its values is outside the training range, or that share far outside.
_OUTSIDE, _FAR_OUTSIDE = 0.5, 0.05


def table_faults(tree: Tree, dataset: Dataset, options: Options) -> Iterator[Notice]:
    words, summary = Vocabulary(tree.schema), dataset.summary
    yield from _lost_columns(dataset, options)
    for feature in tree.used_features:
        values = dataset.columns[tree.schema.positions[feature.name]]
        recorded = values[~np.isnan(values) if isinstance(feature, NumericFeature) else values != MISSING]
        if not len(recorded):
            yield Notice(
                "column_empty",
                f"The rules ask about {words.name(feature.name)}, which is empty in this table. So the figures are "
                "those of the tree without it.",
                feature.name,
            )
        elif isinstance(feature, NumericFeature):
            yield from _out_of_range(words, feature, recorded)
        elif (recorded == UNSEEN).all():
            yield Notice(
                "coded_otherwise",
                f"The rules ask about {words.name(feature.name)}, and no row of this table has a value that they name. "
                "Check that the table codes it as the rules do.",
                feature.name,
            )
    if summary.rows_dropped >= _MANY_OUTCOMES_MISSING * summary.rows:
        yield Notice(
            "many_outcomes_missing",
            f"{summary.rows_dropped:,} of {counted(summary.rows, 'row')} "
            f"({percent(summary.rows_dropped / summary.rows)}) lack an outcome and are not counted. If these patients "
            "differ from the rest, as those lost to follow-up often do, the figures are biased.",
            tree.schema.target.name,
        )


def _lost_columns(dataset: Dataset, options: Options) -> Iterator[Notice]:
    found = {column.name for column in dataset.subgroups}
    lost = [(name, "results are not given by it") for name in options.subgroups if name not in found]
    if options.weight and dataset.weights is None:
        lost.append((options.weight, "its figures are not weighted, as the model's own are"))
    if options.group and dataset.groups is None:
        lost.append((options.group, "each row counts as another patient. If some repeat, the intervals are too narrow"))
    for name, consequence in lost:
        yield Notice("column_lost", f"This table has no values for {quoted(name)}, so {consequence}.", name)


def _out_of_range(words: Vocabulary, feature: NumericFeature, values: Floats) -> Iterator[Notice]:
    lowest, highest = feature.range
    beyond = np.maximum(lowest - values, values - highest)
    outside = np.count_nonzero(beyond > 0)
    if outside > _OUTSIDE * len(values) or np.mean(beyond > highest - lowest) >= _FAR_OUTSIDE:
        yield Notice(
            "out_of_range",
            f"In {outside:,} of {counted(len(values), 'row')}, {words.name(feature.name)} is outside its range in "
            f"training, {exact(lowest)} to {exact(highest)}{words.unit(feature.name)}. Check its unit, and whether "
            "a number stands for a missing value.",
            feature.name,
        )
