"""Whether a model is still right: findings, charts over time, and the way to the predictions behind them."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import islice
from typing import Any, get_args

from flask import Response, request

from glasstree.drawing.monitoring_plots import Timeline
from glasstree.drawing.performance_plots import calibration_plot
from glasstree.drawing.tabulating import Tables
from glasstree.judging.live_findings import group_name
from glasstree.judging.live_use import Period, RuleInUse, UseFigures, start_after, start_of
from glasstree.judging.monitoring import Monitoring, Span
from glasstree.model import Model
from glasstree.outcomes import kind_of
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import NotFound
from glasstree_service.usecases.monitoring import MOST_PERIODS, Periods, monitor
from glasstree_service.web.forms import filled
from glasstree_service.web.rendering import day_of, render
from glasstree_service.web.routes import Pages

pages = Pages()

_RULES_PLOTTED, _RULES_LISTED = 4, 200
_CAUSES = {
    "missing": "Refused: a gap that the rules cannot take",
    "not_given": "Refused: no value was given",
    "unseen": "Refused: a category that the rules cannot take",
    "unreadable": "Refused: it could not be read",
    "reference": "Refused: no usable reference",
    "occurred_at": "Refused: no usable time",
}
_STATES = {
    "missing": "Answered, with a gap",
    "not_given": "Answered without it",
    "unseen": "Answered, with a category that the model does not list",
    "below": "Answered, below the training range",
    "above": "Answered, above the training range",
}


@pages.get("/models/<model>/monitoring", needs=Permission.READ_MODELS)
def monitoring_page(service: Service, caller: Caller, model: str) -> Response:
    wanted = filled(Periods, request.args)
    stored, monitoring = monitor(service, caller, model, wanted)
    shown = _figures(stored.model, monitoring, monitoring.total, wanted.period) if monitoring.total else {}
    return render("monitoring", stored=stored, wanted=wanted, units=get_args(Period), monitoring=monitoring, **shown)


def _figures(model: Model, monitoring: Monitoring, total: Span, period: Period) -> dict[str, Any]:
    tree, tables, whole = model.tree, Tables(model.tree), total.figures
    reported, name = model.report.test or model.report.train, partial(_name, period)
    timeline = Timeline(tables.words, period, list(_every_period(monitoring, period)))
    alarms = sorted(monitoring.alarms_in(total), key=lambda each: (each.is_over, each.finding.severity != "serious"))
    flagged = list(dict.fromkeys(each.rule for each in alarms if each.rule and each.finding.severity != "note"))
    busiest = sorted(whole.rules.values(), key=lambda each: (each.rule not in flagged, -each.predictions))
    return {
        "tables": tables,
        "name": name,
        "reported": reported,
        "use_plot": timeline.use(whole),
        "outcome_plots": [*timeline.metrics(whole, reported), calibration_plot(tree, whole.calibration, "live use")],
        "rule_plots": [
            (tree.rules[each.rule - 1], timeline.rule_figure(each), timeline.rule_share(each))
            for each in _plotted(whole, flagged, busiest)
        ],
        "rules": sorted(busiest[:_RULES_LISTED], key=lambda each: each.rule),
        "flagged": flagged,
        "headline_metrics": kind_of(tree.schema).headline_metrics,
        "subgroup_metrics": kind_of(tree.schema).subgroup_metrics(tree),
        "group_name": partial(group_name, tables.words, model.report),
        "oddities": [
            *((feature, _CAUSES[cause], rows) for (cause, feature), rows in whole.refusals.items()),
            *((feature, _STATES[state], rows) for (feature, state), rows in whole.inputs.items()),
        ],
    }


def _plotted(whole: UseFigures, flagged: list[int], busiest: list[RuleInUse]) -> list[RuleInUse]:
    """The rule that was asked for; or those with the worst findings, and then the busiest."""
    if (asked := request.args.get("rule", type=int)) is None:
        ranked = dict.fromkeys([*flagged, *(each.rule for each in busiest if each.predictions)])
        return [whole.rules[rule] for rule in islice(ranked, _RULES_PLOTTED)]
    if asked not in whole.rules:
        raise NotFound("This model has no such rule.")
    return [whole.rules[asked]]


def _every_period(monitoring: Monitoring, period: Period) -> Iterator[tuple[str, UseFigures | None]]:
    """With the periods of no use between them, unless a stray date would make those too many to draw."""
    used = {start_of(period, span.start): span.figures for span in monitoring.periods}
    starts, last = [min(used)], max(used)
    while starts[-1] < last and len(starts) < MOST_PERIODS:
        starts.append(start_after(period, starts[-1]))
    return ((_name(period, start), used.get(start)) for start in (starts if starts[-1] == last else used))


def _name(period: Period, start: date) -> str:
    if period == "quarter":
        return f"Q{(start.month + 2) // 3} {start.year}"
    return f"{start:%b %Y}" if period == "month" else day_of(start.isoformat())
