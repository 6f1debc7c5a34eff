"""Whether the tree serves some group worse than the others, by more than chance gives among so many comparisons.

The tests need only each group's figures and intervals, so they honour weights and groups, and serve old reports.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import NormalDist
from typing import NamedTuple

from glasstree.judging.checks import Results, some_of
from glasstree.judging.harm import Finding
from glasstree.judging.report import Subgroup
from glasstree.judging.shortfalls import TRAITS, shortfall
from glasstree.outcomes import Wording, kind_of, wording_of
from glasstree.outcomes.performance import SHARES, Metric, Performance, metric_format
from glasstree.tree import Tree
from glasstree.tree.intervals import Z, rows_behind
from glasstree.tree.schema import FEWEST_ROWS_SHOWN
from glasstree.wording import counted, level_text, quoted

_CHANCE = 0.05
_MOST_NAMED = 5
# These follow how alike a group's rows are, or how many events they have, more than how well the tree does there.
_NOT_COMPARED = ("auc", "concordance", "deviance")
# A gap in these is the outcome's doing, and not the tree's, where the best constant guess has this share of it too.
_FOLLOW_THE_OUTCOME, _SHARED = ("accuracy", "mae"), 2 / 3
_NOT_CHECKED = "No subgroups were checked"


class Gap(NamedTuple):
    group: Subgroup
    judged: Performance
    metric: str
    chance: float  # of so poor a figure, were the group like the rest of its column


def subgroup_findings(
    tree: Tree, results: Results, groups: Sequence[tuple[Subgroup, Performance | None]]
) -> Iterator[Finding]:
    words, overall = wording_of(tree).about(results.performance), results.performance
    if not groups:
        advice = "so nothing shows whether the tree serves every group equally well. Name columns under `subgroups`."
        yield Finding("subgroups_not_checked", f"{_NOT_CHECKED}, {advice}", brief=f"{_NOT_CHECKED}.")
        return
    judged = [(group, result) for group, result in groups if result]
    tested = list(gaps(tree, overall, judged))
    worst: dict[int, Gap] = {}
    harder = []
    for gap in sorted(beyond_chance(tested), key=lambda gap: -_size(gap, overall)):
        # A group that is most of the table is near the overall figure, however far it is from the rest.
        if _size(gap, overall) < max(1 - gap.judged.rows / overall.rows, 0.1):
            continue
        if _is_the_outcomes(gap, overall):
            harder.append(gap)
        else:
            worst.setdefault(id(gap.group), gap)
    for column in dict.fromkeys(gap.group.column for gap in worst.values()):
        found = [gap for gap in worst.values() if gap.group.column == column]
        yield _gap_finding(words, results, found, len(worst), len(tested))
    told = {id(gap.group) for gap in worst.values() if gap.metric == "sensitivity"}
    yield from _cases_missed(words, overall, [pair for pair in judged if id(pair[0]) not in told])
    if harder := [gap for gap in harder if id(gap.group) not in worst]:
        yield _harder_finding(words, overall, harder)
    if worst or harder:
        return
    columns = some_of(
        [_name(words, column) for column in dict.fromkeys(group.column for group, _ in groups)], "column", "or"
    )
    if tested:
        brief = f"No group by {columns} is shown to do worse than the rest."
        text = f"{brief} That is after {counted(len(tested), 'comparison')}; a gap in a small group can go unseen."
        yield Finding("no_subgroup_gap", text, brief=brief)
    else:
        brief = f"{_NOT_CHECKED}: by {columns}, there are too few rows, or too few rules, to compare groups."
        yield Finding("subgroups_not_checked", brief, brief=brief)


def gaps(tree: Tree, overall: Performance, judged: Sequence[tuple[Subgroup, Performance]]) -> Iterator[Gap]:
    """Each group against the rest of its column, on each metric for which both have enough rows."""
    names = [
        name for name in kind_of(tree.schema).subgroup_metrics(tree) if name in TRAITS and name not in _NOT_COMPARED
    ]
    if len(set(tree.estimates.winners[tree.is_leaf].tolist())) == 1:
        # With one class for everybody, a group's accuracy says only how common that class is there.
        names = [name for name in names if name not in SHARES]
    for _, of_column in groupby(judged, lambda pair: pair[0].column):
        column = [(group, result, result.well_founded(tree.focus).metrics) for group, result in of_column]
        for name in (name for name in names if name in overall.metrics):
            known = [each for each in column if name in each[1].metrics]
            figures = [(result.metrics[name], result.rows / overall.rows) for _, result, _ in known]
            chances = _of_shares(figures) if name in SHARES else _of_ratios(figures, overall.metrics[name])
            for (group, result, founded), chance in zip(known, chances, strict=True):
                if name in founded and chance is not None:
                    yield Gap(group, result, name, chance)


def beyond_chance(tested: Sequence[Gap]) -> Iterator[Gap]:
    """By Holm's method: where no group does worse, at most 1 report in 20 names one."""
    for passed, gap in enumerate(sorted(tested, key=lambda gap: gap.chance)):
        if gap.chance * (len(tested) - passed) > _CHANCE:
            return
        yield gap


def _of_shares(figures: Sequence[tuple[Metric, float]]) -> Iterator[float | None]:
    """Fisher's exact test, on as many plain rows as each share is worth."""
    sizes = [max(round(rows_behind(share)), 1) for share, _ in figures]
    hits = [round(share.value * size) for (share, _), size in zip(figures, sizes, strict=True)]
    rows, all_hits = sum(sizes), sum(hits)
    for size, hit in zip(sizes, hits, strict=True):
        yield _at_most(hit, size, all_hits, rows) if rows - size >= FEWEST_ROWS_SHOWN else None


def _at_most(hits: int, drawn: int, all_hits: int, rows: int) -> float:
    """The hypergeometric's lower tail. From its mean upwards the chance is no finding, and is given as 1."""
    if hits * rows >= drawn * all_hits:
        return 1.0
    term = math.exp(_log_ways(all_hits, hits) + _log_ways(rows - all_hits, drawn - hits) - _log_ways(rows, drawn))
    tail = 0.0
    while term > tail * 1e-12:
        tail += term
        term *= hits * (rows - all_hits - drawn + hits) / ((all_hits - hits + 1) * (drawn - hits + 1))
        hits -= 1
    return tail


def _log_ways(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)


def _of_ratios(figures: Sequence[tuple[Metric, float]], overall: Metric) -> Iterator[float | None]:
    """A normal test of square roots, which are nearly symmetric. No group's rows count as steadier than the table's."""
    whole = _log_error(overall)
    errors = [max(_log_error(figure), whole / math.sqrt(share)) if whole else 0.0 for figure, share in figures]
    total = sum(figure.value * share for figure, share in figures)
    shares = sum(share for _, share in figures)
    for (figure, share), error in zip(figures, errors, strict=True):
        others = shares - share
        if not error or others < 1e-9:
            yield None
        elif figure.value * shares <= total:
            yield 1.0
        else:
            rest = max(total - figure.value * share, 0.0) / others
            spread = math.hypot(error, whole / math.sqrt(others) * math.sqrt(rest / figure.value))
            yield NormalDist().cdf(-2 * (1 - math.sqrt(rest / figure.value)) / spread)


def _log_error(ratio: Metric) -> float:
    """By the nearer end, since cross-validation may have widened the other."""
    if not (ratio.high and ratio.value):
        return 0.0
    return math.log(min(ratio.high / ratio.value, ratio.value / ratio.low if ratio.low else math.inf)) / Z


def _size(gap: Gap, overall: Performance) -> float:
    return shortfall(gap.metric, gap.judged.metrics[gap.metric].value, overall.metrics[gap.metric].value)


def _is_the_outcomes(gap: Gap, overall: Performance) -> bool:
    here, everywhere = (each.metrics[gap.metric].constant for each in (gap.judged, overall))
    if gap.metric not in _FOLLOW_THE_OUTCOME or here is None or everywhere is None:
        return False
    return shortfall(gap.metric, here, everywhere) >= _SHARED * _size(gap, overall)


def _told(words: Wording, overall: Performance, gap: Gap) -> str:
    shown, name = metric_format(gap.metric), gap.metric
    return (
        f"where {subgroup_phrase(words, gap.group)} ({counted(gap.judged.rows, 'row')}), its {words.metric_noun(name)} "
        f"is {shown(gap.judged.metrics[name].value)}{words.by_weight} against {shown(overall.metrics[name].value)} "
        "overall"
    )


def _all_told(words: Wording, overall: Performance, found: Sequence[Gap]) -> str:
    more = [counted(len(found) - _MOST_NAMED, "other group") + " likewise"] * (len(found) > _MOST_NAMED)
    return "; ".join([*(_told(words, overall, gap) for gap in found[:_MOST_NAMED]), *more])


def _harder_finding(words: Wording, overall: Performance, found: Sequence[Gap]) -> Finding:
    opening = "The tree errs more for some, but so does a constant guess"
    text = f"{opening}: {_all_told(words, overall, found)}. The outcome itself varies more there."
    return Finding("subgroup_harder", text, found[0].group.column, f"{opening}: {_told(words, overall, found[0])}.")


def _gap_finding(words: Wording, results: Results, found: Sequence[Gap], groups: int, tests: int) -> Finding:
    brief = "It serves one group worse:" if groups == 1 else f"It serves {groups} groups worse. Most of all,"
    text = (
        f"On the {results.rows}, the tree does worse for some than for others: "
        f"{_all_told(words, results.performance, found)}. That is more than chance gives among "
        f"{counted(tests, 'comparison')}."
    )
    brief += f" {_told(words, results.performance, found[0])}."
    return Finding("subgroup_gap", text, found[0].group.column, brief)


def _cases_missed(
    words: Wording, overall: Performance, judged: Sequence[tuple[Subgroup, Performance]]
) -> Iterator[Finding]:
    """A group in which no case is found is told even where chance could explain it."""
    of = words.tree.focus
    if of is None or not overall.confusion[of][of]:
        return
    missed = [
        f"the {cases:,} where {subgroup_phrase(words, group)}"
        for group, result in judged
        if result.confusion
        and not result.confusion[of][of]
        and (cases := sum(result.confusion[of])) >= FEWEST_ROWS_SHOWN
    ]
    if missed:
        rows, groups = words.outcome(words.classes[of]), some_of(missed, "group", "or")
        text = f"Of the rows where {rows}, the tree finds none of {groups}."
        yield Finding(
            "subgroup_cases_missed", f"{text} Even if chance explains that, check before use there.", brief=text
        )


def subgroup_phrase(words: Wording, group: Subgroup) -> str:
    """site is "north"."""
    column, level = group.column, group.level
    if level is None:
        return f"{_name(words, column)} is missing"
    spelt = words.level(column, level) if column in words.schema.positions else quoted(group.label or level_text(level))
    return f"{_name(words, column)} is {spelt}"


def _name(words: Wording, column: str) -> str:
    """A column of subgroups need not be a feature."""
    return words.name(column) if column in words.schema.positions else quoted(column)
