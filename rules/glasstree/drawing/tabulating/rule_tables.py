"""Tables of a tree's rules: what each says, and how it fared."""

from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest

from markupsafe import Markup

from glasstree.drawing.axes import Axis, number_axis, share_axis, worth_showing
from glasstree.drawing.palette import BLUE, GRID, MUTED
from glasstree.drawing.svg import element
from glasstree.drawing.tabulating.table import Cell, Row, Table, count, estimated, figure
from glasstree.judging.checks import NO_EVIDENCE
from glasstree.judging.report import Drift, RuleEvidence
from glasstree.judging.rule_figures import rule_evidence
from glasstree.outcomes import Wording
from glasstree.outcomes.performance import Performance
from glasstree.tree.nodes import Leaf
from glasstree.tree.source import UNCHECKED_CLAIMS, TreeSource
from glasstree.wording import joined, percent, shortened

_HELD_UP = {"held": "yes", "did_not_hold": "no", "too_few_rows": "too few", None: ""}
_MOST_AGREEMENTS, _MOST_NAMED = 20, 6
_BAR_WIDTH, _BAR_INSET = 96, 4


class RuleTables:
    words: Wording
    _most_rules: int

    def rules(
        self,
        evidence: Sequence[RuleEvidence] | None = None,
        result: Performance | None = None,
        *,
        most: int | None = None,
    ) -> Table:
        """On the held-back rows, unless `evidence` and `result` are an evaluation's. `most` cuts lists short."""
        words, tree = self.words, self.words.tree
        records = [each for each in evidence or rule_evidence(tree) if each.rule in self._listed]
        is_trained, is_tested = tree.train is not None, bool(evidence or tree.test)
        new = "New" if evidence else words.test_noun.split()[0].capitalize()
        ends = worth_showing([found for each in records for found in (each.train, each.test) if found])
        measure = words.measure()
        axis = (share_axis if measure.is_share else number_axis)("", ends or [0, 1])
        has_stated = not is_trained and bool(tree.estimates.scored_labels)
        rows = []
        for record in records:
            rule = tree.rules[record.rule - 1]
            conditions = [words.condition(condition, most=most) for condition in rule.conditions] or ["in every case"]
            cells = [
                Cell(str(rule.id), sort=rule.id),
                Cell(Markup(", <br>and ").join(conditions), kind="conditions"),
                Cell(words.cell(rule.leaf.prediction), words.actions.get(rule.leaf.prediction, "")),
            ]
            cells += [count(record.train_rows), estimated(record.train, measure.shown)] * is_trained
            cells += [figure(_stated(words, rule.leaf), measure.shown)] if has_stated else []
            if is_tested:
                cells += [
                    count(record.test_rows),
                    estimated(record.test, measure.shown),
                    Cell(_HELD_UP[record.verdict]),
                ]
            kind = "flagged" * (record.verdict == "did_not_hold")
            rows.append(Row(cells + [_bars(axis, record)] * bool(ends), kind, "" if evidence else f"rule-{rule.id}"))
        columns = ["Rule", "If", "Predicts", *["Training rows", f"Training {measure.noun}"] * is_trained]
        columns += [f"Stated {measure.noun}"] * has_stated
        is_cut = most is not None and any(len(feature.levels) > most + 1 for feature in tree.used_features)
        cut = " Long lists of categories are cut short here; the downloads give every rule whole." * is_cut
        if not ends:
            return Table("rules", self._captioned("The rules"), columns, rows, NO_EVIDENCE + cut)
        columns += [f"{new} rows", f"{new} {measure.noun}", "Held up"] * is_tested
        is_unweighted = bool(result and words.is_weighted and not words.about(result).is_weighted)
        lead = f"The {measure.noun} is {measure.meaning}{' in training only' * is_unweighted}."
        note = "Small figures and bars are 95% intervals"
        if is_trained and is_tested:
            note += f": training above, {new.lower()} rows below. A rule held up if the two differ only as by chance"
        elif is_tested:
            note += ". A rule held up if it states a figure, and that lies in the interval"
        caption = self._captioned("Each rule on the new rows" if evidence else "Each rule and its evidence")
        return Table(
            "rules", caption, [*columns, f"{axis.ticks[0][1]} to {axis.ticks[-1][1]}"], rows, f"{note}.{cut}", lead
        )

    def agreements(self) -> Table | None:
        """For a tree that imitates a black box."""
        words = self.words
        rows = [
            Row(
                [
                    Cell(str(each.rule.id), sort=each.rule.id),
                    Cell(
                        words.conditions(each.rule.conditions, most=_MOST_NAMED) or "in every case", kind="conditions"
                    ),
                    count(each.rows),
                    Cell(each.text, "imitated badly" * each.is_bad, each.shortfall),
                ],
                "flagged" * each.is_bad,
            )
            for each in words.agreements()[:_MOST_AGREEMENTS]
        ]
        judged = f"{words.test_noun}s" if words.tree.test else "training rows, which flatter the tree"
        note = (
            f"On the {judged}. A rule imitates badly where {words.bad_agreement}. Rules of under 5 rows are left out."
        )
        columns = ["Rule", "Where", "Rows", "Against the black box"]
        return Table("agreements", "Where the tree imitates least well", columns, rows, note) if rows else None

    def drift(self, drift: Drift) -> Table:
        rows = [
            Row(
                [
                    Cell(str(share.rule), sort=share.rule),
                    figure(share.train),
                    figure(share.evaluated)._replace(detail="shifted" * share.shifted),
                ],
                "flagged" * share.shifted,
            )
            for share in drift.rules
            if share.rule in self._listed
        ]
        note = (
            f"{percent(drift.moved)} of the new rows would have to change rule to match training. "
            f"Chance alone seldom gives more than {percent(drift.moved_by_chance)}."
        )
        caption = self._captioned("How rows spread over the rules")
        return Table("drift", caption, ["Rule", "Training rows", "New rows"], rows, note)

    def claims(self, source: TreeSource) -> Table | None:
        """What an imported tree's file says of itself."""
        claimed = source.rules_by_claim()
        classes = self.words.classes if any(claim.counts for claim in claimed) else ()
        rows = [
            Row(
                [
                    Cell(joined(list(map(str, rules))), sort=rules[0]),
                    Cell(claim.node),
                    *(figure(each, shortened) for each in (claim.rows, *(claim.counts or [None] * len(classes)))),
                ]
            )
            for claim, rules in claimed.items()
            if self._listed.intersection(rules)
        ]
        columns = ["Rules", "In the source", "Rows claimed", *map(self.words.predicted, classes)]
        caption = self._captioned("Counts that the source claims")
        return Table("claims", caption, columns, rows, UNCHECKED_CLAIMS) if rows else None

    @cached_property
    def _listed(self) -> set[int]:
        return {rule.id for rule in nlargest(self._most_rules, self.words.tree.rules, key=lambda rule: rule.leaf.rows)}

    def _captioned(self, caption: str) -> str:
        tree = self.words.tree
        if tree.leaves <= self._most_rules:
            return caption
        which = f"with most {self.words.row_noun}s" if tree.evidence else "that come first"
        return f"{caption}: the {self._most_rules} of {tree.leaves:,} {which}"


def _stated(words: Wording, leaf: Leaf) -> float | None:
    return words.estimated(leaf, words.followed(leaf)) if words.tree.estimates.is_known[leaf.id] else None


def _bars(axis: Axis, record: RuleEvidence) -> Cell:
    def place(value: float) -> float:
        return _BAR_INSET + axis.share(value) * (_BAR_WIDTH - 2 * _BAR_INSET)

    shapes = [element("path", d=f"M{place(axis.low):.1f},0v24M{place(axis.high):.1f},0v24", stroke=GRID)]
    for estimate, y, colour in ((record.train, 7, MUTED), (record.test, 17, BLUE)):
        if estimate and estimate.low is not None and estimate.high is not None:
            # An arrow ends an interval that goes on past the scale.
            before, after = (
                "m3,-3l-3,3l3,3m-3,-3" * (estimate.low < axis.low),
                "m-3,-3l3,3l-3,3" * (estimate.high > axis.high),
            )
            course = f"M{place(estimate.low):.1f},{y}{before}H{place(estimate.high):.1f}{after}"
            shapes.append(element("path", d=course, fill="none", stroke=colour, stroke_width=2))
        if estimate:
            shapes.append(element("circle", cx=place(estimate.value), cy=y, r=3.5, fill=colour))
    # The figures stand beside it, so a screen reader loses nothing.
    frame = f'<svg width="{_BAR_WIDTH}" height="24" viewBox="0 0 {_BAR_WIDTH} 24" aria-hidden="true">'
    return Cell(
        Markup(f"{frame}{''.join(shapes)}</svg>"),
        sort=next((each.value for each in (record.train, record.test) if each), 0.0),
        kind="bar",
    )
