"""Diagrams, plots and tables, shared by the exports, the pages and the pack."""

from glasstree.drawing.charts import Plot
from glasstree.drawing.diagrams import branch_svg, diagram, diagram_svg, printable_parts, short_svg
from glasstree.drawing.feature_plots import contributions_plot, cuts_plot
from glasstree.drawing.maps import regions_plot
from glasstree.drawing.palette import class_colours
from glasstree.drawing.plots import evaluation_plots, model_plots, report_plots
from glasstree.drawing.slices import map_axes, typical_values

__all__ = [
    "Plot",
    "branch_svg",
    "class_colours",
    "contributions_plot",
    "cuts_plot",
    "diagram",
    "diagram_svg",
    "evaluation_plots",
    "map_axes",
    "model_plots",
    "printable_parts",
    "regions_plot",
    "report_plots",
    "short_svg",
    "typical_values",
]
