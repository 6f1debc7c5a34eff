"""What a model's methods give to a person: results that print as words, and show their pictures in a notebook."""

import html
from dataclasses import fields
from typing import Self

from glasstree import judging
from glasstree.drawing import Plot, diagram_svg, evaluation_plots
from glasstree.explaining.display import model_blocks
from glasstree.judging.documents import ComparisonJson, EvaluationJson
from glasstree.outcomes import wording_of
from glasstree.outcomes.performance import metric_format
from glasstree.training.fitted import Fitted
from glasstree.wording import counted, one_line
from glasstree.wording.layout import Block, Displayed, Grid, Heading, Item, as_html

_MOST_LEAVES_DRAWN = 32
_DIFFERENCES_SHOWN = 12


def model_html(model: Fitted) -> str:
    svg = diagram_svg(model.tree, titled=False, most_leaves=_MOST_LEAVES_DRAWN)
    return as_html(model_blocks(model)) + _figure(Plot("The tree", "A row follows its answers to one rule.", svg))


class ModelEvaluation(Displayed, judging.Evaluation):
    _model: Fitted

    @classmethod
    def of(cls, model: Fitted, evaluation: judging.Evaluation) -> Self:
        own = cls(*(getattr(evaluation, field.name) for field in fields(evaluation)))
        vars(own)["_model"] = model  # beside the frozen fields, so that it is stored and compared without
        return own

    @property
    def findings(self) -> tuple[judging.Finding, ...]:
        return judging.evaluation_findings(self._model.tree, self, self._model.report)

    @property
    def summary(self) -> str:
        return str(judging.evaluation_summary(self._model.tree, self, self.findings))

    def to_json(self) -> EvaluationJson:
        return judging.evaluation_json(self._model.tree, self, self._model.report)

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(map(_figure, evaluation_plots(self._model.tree, self).values()))

    def _blocks(self) -> list[Block]:
        findings = self.findings
        figures = judging.evaluation_summary(self._model.tree, self, findings).figures
        blocks: list[Block] = [Heading(f"Evaluation of {one_line(self._model.tree.title)}", 1), one_line(figures)]
        if findings:
            blocks += [Heading("Findings"), *(Item(one_line(finding.text)) for finding in findings)]
        rows = [("", "This table", "95% interval", "Constant guess")]
        for name, metric in self.performance.metrics.items():
            shown = metric_format(name)
            ends = "" if metric.low is None or metric.high is None else f"{shown(metric.low)} to {shown(metric.high)}"
            guess = "" if metric.constant is None else shown(metric.constant)
            rows.append((wording_of(self._model.tree).metric_titles[name], shown(metric.value), ends, guess))
        return [*blocks, Heading("Figures"), Grid(rows, right=(1, 2, 3))] if self.has_outcomes else blocks


class ModelComparison(Displayed, judging.Comparison):
    @classmethod
    def of(cls, comparison: judging.Comparison) -> Self:
        return cls(*(getattr(comparison, field.name) for field in fields(comparison)))

    def to_json(self) -> ComparisonJson:
        return judging.comparison_json(self)

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [self.text]
        for title, differences in (("Other answers", self.differences), ("Other risks", self.risk_differences)):
            blocks += [Heading(title)] * bool(differences)
            for each in differences[:_DIFFERENCES_SHOWN]:
                blocks.append(Item(each.text + ("" if each.rows is None else f" ({counted(each.rows, 'row')})")))
            if len(differences) > _DIFFERENCES_SHOWN:
                blocks.append(f"... and {len(differences) - _DIFFERENCES_SHOWN:,} more; to_json() gives them all.")
        return blocks


def _figure(plot: Plot) -> str:
    caption = f"<figcaption><b>{html.escape(plot.title)}.</b> {html.escape(plot.summary)}</figcaption>"
    return (
        f'<figure class="tex2jax_ignore mathjax_ignore" style="margin:1em 0;overflow:auto">{caption}{plot.svg}</figure>'
    )
