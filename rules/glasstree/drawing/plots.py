"""The plots that apply to a model, and to a later evaluation of it."""

from weakref import WeakKeyDictionary

from glasstree.drawing.charts import Plot
from glasstree.drawing.feature_plots import importances_plot
from glasstree.drawing.maps import regions_plot
from glasstree.drawing.performance_plots import calibration_plot, cutoffs_plot, decision_plot, roc_plot, size_plot
from glasstree.drawing.slices import map_axes
from glasstree.drawing.survival_plots import survival_plots
from glasstree.judging import Evaluation, calibration, cutoff_table
from glasstree.judging.decision_curve import decision_curve
from glasstree.judging.report import Report
from glasstree.outcomes import wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree

_KEPT: WeakKeyDictionary[Tree, tuple[Report, dict[str, Plot]]] = WeakKeyDictionary()


def model_plots(model: Fitted) -> dict[str, Plot]:
    return report_plots(model) | _present(map=regions_plot(model.tree) if map_axes(model.tree) else None)


def report_plots(model: Fitted) -> dict[str, Plot]:
    """All but the map. Judged on the held-back rows, or else on the training rows. They are kept with the model."""
    kept = _KEPT.get(model.tree)
    if kept is None or kept[0] is not model.report:
        kept = _KEPT[model.tree] = model.report, _report_plots(model)
    return dict(kept[1])


def _report_plots(model: Fitted) -> dict[str, Plot]:
    tree, report, options = model.tree, model.report, model.options
    is_tilted = bool(options.class_weight) or (options.method != "cart" and options.cutoff not in (None, 0.5, 1))
    curve = report.size_curve
    words, tallies, judged = wording_of(tree), tree.test if tree.how else tree.train, report.test or report.train
    rows, cutoffs = f"{words.test_noun if tree.how else words.row_noun}s", cutoff_table(tree, tallies)
    curves = tree.evidence.survival_curves(tree.is_leaf) if tree.evidence else ()
    return survival_plots(tree, curves, f"the {words.row_noun}s") | _present(
        importances=importances_plot(tree),
        size_curve=size_plot(curve, words.metric_titles, is_tilted=is_tilted) if curve else None,
        calibration=calibration_plot(tree, calibration(tree, tallies), rows) if tree.evidence else None,
        roc=roc_plot(tree, cutoffs, judged, rows) if judged else None,
        cutoffs=cutoffs_plot(tree, cutoffs, rows),
        decision=decision_plot(tree, decision_curve(cutoffs), rows),
    )


def evaluation_plots(tree: Tree, evaluation: Evaluation) -> dict[str, Plot]:
    if not evaluation.has_outcomes:
        return {}
    rows = "this table's rows"
    return survival_plots(tree, evaluation.survival_curves, rows) | _present(
        calibration=calibration_plot(tree, evaluation.calibration, rows),
        roc=roc_plot(tree, evaluation.cutoffs, evaluation.performance, rows),
        cutoffs=cutoffs_plot(tree, evaluation.cutoffs, rows),
        decision=decision_plot(tree, decision_curve(evaluation.cutoffs), rows),
    )


def _present(**plots: Plot | None) -> dict[str, Plot]:
    return {name: plot for name, plot in plots.items() if plot}
