"""Give a tree a labelled table's rows as its test rows."""

from dataclasses import replace

import pandas as pd

from glasstree.judging import evaluate
from glasstree.judging.warnings import after_attaching
from glasstree.tables import encode_labelled
from glasstree.training.fitted import Fitted
from glasstree.training.usual import usual_with_table
from glasstree.tree.curves import Curves


def attached(model: Fitted, frame: pd.DataFrame, *, is_seen: bool = False) -> Fitted:
    """`is_seen`: whoever edited the tree had these rows before them."""
    tree = model.tree
    dataset = encode_labelled(tree.schema, frame, model.options, tree.used_features)
    evaluation, tallies = evaluate(tree, dataset, model.options, model.report)
    curves = Curves(evaluation.calibration, evaluation.cutoffs)
    is_seen |= any(notice.code == "editing_table" for notice in evaluation.warnings)
    if tree.usual and not tree.train:
        tree = replace(tree, usual=usual_with_table(tree, dataset))
    return replace(
        model,
        tree=replace(tree, test=tallies, is_test_attached=True, is_test_seen=is_seen, folds=0, curves=curves),
        table=model.table if tree.train else dataset.summary,
        warnings=(
            *(model.source.notices if model.source else ()),
            *after_attaching(tree, model.report, model.warnings, evaluation),
        ),
        report=replace(model.report, test=evaluation.performance, subgroups=evaluation.subgroups),
    )
