"""The findings that follow from a tree's figures, whatever rows they are of."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from glasstree.judging.harm import Finding
from glasstree.judging.report import Drift, Report, RuleEvidence, Stability
from glasstree.judging.rule_figures import are_beyond_chance
from glasstree.judging.stability import first_feature
from glasstree.outcomes import Wording, kind_of, wording_of
from glasstree.outcomes.performance import Metric, Performance, metric_format
from glasstree.outcomes.phrases import with_interval
from glasstree.tree import Tree
from glasstree.tree.curves import CalibrationBin
from glasstree.tree.schema import FEWEST_ROWS_SHOWN
from glasstree.wording import counted, joined, percent, quoted, rounded

UNKNOWN_ROWS = "glasstree cannot know whether the source trained on those rows."
_IF_IT_DID = "If it did, they flatter the tree."
_TO_FLAG = "`positive` and either `min_sensitivity`, the share of cases to find, or `cutoff`"
NO_EVIDENCE = "The tree has no evidence: no table came with it, so it has no figures of its own."

_FEWEST_ROWS_TO_JUDGE = 100
_FEWEST_NEW_ROWS = 50
_FEWEST_NEW_ROWS_OF_A_CLASS = 10
_SKILL_LOST_TO_OVERFITTING = 0.1
_STABLE_SHARE = 0.6
_UNLIKE_FOLDS = 0.1  # of the rows would have to change class
_MOST_LISTED = 8
_MOST_RULES_TOLD = 4
# Few cases are found below these sensitivities: of the followed class, and of any class where none is followed.
_FEW_FOLLOWED, _FEW_OF_ANY = 0.5, 0.25
# Calibration is bad outside these bounds, where chance does not explain it.
_SOUND_TOTALS, _SOUND_SLOPES = (0.8, 1.25), (0.7, 1.4)
# Or where estimates are this far out on average: in risk, or in standard deviations of a number.
_RISK_OFF, _NUMBER_OFF = 0.05, 0.1


class Results(NamedTuple):
    """What a tree did on one set of rows."""

    performance: Performance
    rows: str  # what readers call them
    calibration: Sequence[CalibrationBin] = ()
    rules: Sequence[RuleEvidence] = ()
    is_pooled: bool = False  # from the trees of a cross-validation


def of_new_rows(tree: Tree, results: Results) -> Iterator[Finding]:
    words = wording_of(tree).about(results.performance)
    if not tree.train:
        yield Finding("source_rows_unknown", f"These figures are from the {results.rows}. {UNKNOWN_ROWS} {_IF_IT_DID}")
    yield from _few_rows(words, results)
    # The folds of a one-rule tree differ only by chance, which is no fault of calibration.
    if tree.leaves > 1 or not results.is_pooled:
        yield from _miscalibrated(words, results)
    if tree.leaves > 1:
        yield from _against_the_constant(words, results)
        yield from _failed_rules(words, results)


def of_any_rows(tree: Tree, results: Results) -> Iterator[Finding]:
    words = wording_of(tree).about(results.performance)
    if tree.leaves > 1:
        yield from _few_cases_found(words, results)
    if words.is_weighted:
        yield Finding(
            "weighted",
            "Rows are weighted. Rates, scores and their intervals go by weight, while counts are of rows, so a rate "
            "need not equal the counts beside it.",
        )


def of_training(tree: Tree, report: Report) -> Iterator[Finding]:
    if report.train is None:
        return
    words = wording_of(tree)
    yield from [_single_leaf(words, report)] if tree.leaves == 1 else _never_predicted(words)
    if report.test is None:
        yield _no_test_rows(report.train)
    else:
        yield from _overfitted(words, report.train, report.test)
        if tree.how == "cross_validated":
            yield from _unlike_its_folds(words, report.train, report.test)
    if tree.how == "cross_validated" and report.train.rows < _FEWEST_ROWS_TO_JUDGE:
        brief = f"With {counted(report.train.rows, 'row')} the table is too small to judge the tree by."
        yield Finding("too_small", f"{brief} Other rows could give other rules and other figures.", brief=brief)
    if report.stability and report.stability.same_first_question < _STABLE_SHARE:
        yield _unstable(words, report.stability)


def of_editing(tree: Tree) -> Iterator[Finding]:
    if tree.is_edited and (tree.train or tree.is_test_seen) and tree.how != "attached":
        brief = "It was edited by hand with these rows in view, so only a new table can test it."
        stale = " Any cross-validation or stability of its parent does not carry over." * bool(tree.train)
        yield Finding("edited", f"{brief}{stale} Evaluate it on other patients.", brief=brief)


def drifted(drift: Drift | None) -> Iterator[Finding]:
    if drift and drift.drifted:
        most = max(drift.rules, key=lambda rule: abs(rule.evaluated - rule.train))
        yield Finding(
            "drift",
            f"These rows differ from the training rows: {percent(drift.moved)} of them would have to change rule for "
            f"the two to spread alike. Rule {most.rule} differs most: it took {percent(most.train)} of the training "
            f"rows, and takes {percent(most.evaluated)} here.",
        )


def how_rule_moved(words: Wording, evidence: RuleEvidence) -> tuple[str, bool]:
    """For a rule that did not hold up: which way its figure moved, and whether its answer would then change."""
    tree, leaf = words.tree, words.tree.rules[evidence.rule - 1].leaf
    assert evidence.test
    assert evidence.estimate is not None
    before, after, kind = evidence.estimate, evidence.test.value, kind_of(tree.schema)
    of = words.followed(leaf)
    moved = (
        f"{words.figure_noun(of)} {'rose' if after > before else 'fell'} from {words.score(before, of)} to "
        f"{words.score(after, of)}{words.by_weight} in {counted(evidence.test_rows, 'row')}"
    )
    answer, tolerance = kind.answer_at(tree, leaf.id, after), kind.tolerance(tree)
    if tolerance is not None:
        changes = abs(after - before) > tolerance
        return f"{moved}, so it predicts too {'low' if after > before else 'high'}", changes
    if answer is None:
        return f"{moved}, which could change its answer", True
    if answer == leaf.prediction:
        return f"{moved}, which would not change its answer", False
    return f"{moved}, which would change its answer: it would {words.would(answer)}", True


def some_of(items: Sequence[str], noun: str, word: str = "and", *, plural: str | None = None) -> str:
    """A long list ends in "3 other classes"."""
    if len(items) > _MOST_LISTED:
        others = counted(len(items) - _MOST_LISTED + 1, f"other {noun}", plural and f"other {plural}")
        items = [*items[: _MOST_LISTED - 1], others]
    return joined(items, word)


def _single_leaf(words: Wording, report: Report) -> Finding:
    searched = report.size_curve is not None and len(report.size_curve.sizes) > 1
    why = "In cross-validation no tree reliably beat it." if searched else "The table and options allow no question."
    if report.min_sensitivity:
        why = "In cross-validation no tree cleared any rows and safely reached the target. A lower target might."
    text = "The model is the constant guess: one rule for every row."
    if words.flagged is not None:
        text += f" It flags {'every' if _is_predicted(words.tree, words.flagged) else 'no'} row."
    return Finding("no_better_than_constant", text if words.tree.is_edited else f"{text} {why}", brief=text)


def _no_test_rows(train: Performance) -> Finding:
    consequence = "its figures come from the rows that it was trained on, which flatter it."
    if train.rows < _FEWEST_ROWS_TO_JUDGE:
        return Finding(
            "too_small",
            f"With {counted(train.rows, 'row')} the table is too small to judge the tree by. No rows were held "
            f"back, so {consequence}",
        )
    return Finding("not_validated", f"No rows were held back from the tree, so {consequence}")


def _against_the_constant(words: Wording, results: Results) -> Iterator[Finding]:
    metrics = results.performance.metrics
    skill, score = metrics.get("skill"), metrics.get(kind_of(words.schema).loss)
    if skill is None or score is None or score.constant is None:
        return
    ours, guess = rounded(score.value, beside=[score.constant]), rounded(score.constant, beside=[score.value])
    figures = f"its {words.loss_noun} is {ours} against the guess's {guess}, and lower is better"
    if skill.value <= 0:
        yield Finding(
            "no_better_than_constant",
            f"On the {results.rows} the tree is no better than the constant guess: {figures}.",
            brief=f"Its {words.loss_noun} is no better than the constant guess's.",
        )
    elif skill.low is not None and skill.low <= 0:
        yield Finding(
            "not_shown_better",
            f"On the {results.rows} the tree beats the constant guess by no more than chance could give: {figures}.",
            brief="It is not shown to be better than the constant guess.",
        )


def _few_rows(words: Wording, results: Results) -> Iterator[Finding]:
    judged, rows = results.performance, results.rows
    scarce = [
        f"{counted(sum(line), 'row')} of {words.predicted(level)}"
        for level, line in zip(words.classes, judged.confusion, strict=True)
        if sum(line) < _FEWEST_NEW_ROWS_OF_A_CLASS
    ]
    if judged.rows < _FEWEST_NEW_ROWS:
        yield Finding("few_test_rows", f"The {rows} number only {judged.rows}, too few to judge the tree closely.")
    elif scarce:
        few = some_of(scarce, "small class", plural="small classes")
        yield Finding("few_test_rows", f"The {rows} include only {few}, too few to judge the tree there.")


def _few_cases_found(words: Wording, results: Results) -> Iterator[Finding]:
    """A class that no rule predicts is a finding of its own."""
    tree, judged = words.tree, results.performance
    followed = range(len(judged.confusion)) if tree.focus is None else [tree.focus]
    found = []
    for of in followed:
        line, share = judged.confusion[of], judged.by_class[of].get("sensitivity")
        is_few = share and share.value < (_FEW_OF_ANY if tree.focus is None else _FEW_FOLLOWED)
        if share and is_few and sum(line) >= FEWEST_ROWS_SHOWN and (_is_predicted(tree, of) or not tree.train):
            found.append(
                f"{f'only {line[of]:,}' if line[of] else 'none'} of the {sum(line):,} rows where "
                f"{words.outcome(words.classes[of])} ({percent(share.value)}{words.by_weight})"
            )
    if not found:
        return
    few = some_of(found, "class", plural="classes")
    text = f"Among the {results.rows}, the tree finds {few}."
    if tree.focus is None:
        yield Finding("few_cases_found", text, brief=f"It finds {few}.")
        return
    if tree.voting.cutoff is None:
        advice = f"To flag more, train with {_TO_FLAG}."
    else:
        advice = "To flag more, lower `cutoff`, or train with a higher `min_sensitivity` in its place."
    text += " Do not use it to rule that out." + f" {advice}" * bool(tree.train)
    yield Finding("few_cases_found", text, brief="It misses most cases, so it cannot rule them out.")


def _miscalibrated(words: Wording, results: Results) -> Iterator[Finding]:
    metrics, measure = results.performance.metrics, words.measure()
    total, slope, faults = metrics.get("observed_to_expected"), metrics.get("calibration_slope"), []
    estimates = words.shares_noun if measure.is_share else "predictions"
    if total and _is_outside(total, _SOUND_TOTALS):
        times = with_interval(total, "{:.2f}".format, " times the cases that they foretold")
        faults.append((f"too {'low' if total.value > 1 else 'high'}", f"there were {times}"))
    if slope and _is_outside(slope, _SOUND_SLOPES):
        fault = "too extreme" if slope.value < 1 else "too close to the average"
        faults.append((fault, f"the calibration slope is {with_interval(slope, '{:z.2f}'.format)}, where 1 is right"))
    bins = results.calibration
    allowed = _RISK_OFF if measure.is_share else _NUMBER_OFF * words.tree.estimates.scale
    if sum(each.rows * _surely_off(each) for each in bins) > allowed * sum(each.rows for each in bins):
        worst = max(bins, key=lambda each: each.rows * _surely_off(each))
        said, seen = measure.shown(worst.predicted), measure.shown(worst.observed.value)
        faults.append(("", f"where it said {said}, the {measure.noun} in {counted(worst.rows, 'row')} was {seen}"))
    if faults:
        verdict = f"{estimates} are {joined([fault for fault, _ in faults if fault]) or 'well off'}"
        text = f"On the {results.rows} the tree's {verdict}: {'; '.join(figures for _, figures in faults)}."
        yield Finding("miscalibrated", f"{text} Do not quote them as they stand.", brief=f"Its {verdict}.")


def _is_outside(ratio: Metric, sound: tuple[float, float]) -> bool:
    if ratio.low is None or ratio.high is None:
        return False
    return not (sound[0] <= ratio.value <= sound[1] or ratio.low <= 1 <= ratio.high)


def _surely_off(each: CalibrationBin) -> float:
    """How far a bin's estimate lies outside the interval of what happened."""
    low, high = each.observed.low, each.observed.high
    return 0.0 if low is None or high is None else max(low - each.predicted, each.predicted - high, 0.0)


def _overfitted(words: Wording, train: Performance, test: Performance) -> Iterator[Finding]:
    trained, tested = train.metrics.get("skill"), test.metrics.get("skill")
    if not (trained and tested and tested.high is not None):
        return
    if trained.value > max(tested.high, tested.value + _SKILL_LOST_TO_OVERFITTING):
        yield Finding(
            "overfitted",
            f"The tree is overfitted: its skill is {trained.value:.2f} on its training rows but {tested.value:z.2f} on "
            f"the {words.test_noun}s, where 0 is the constant guess and 1 is perfect. The rules' training figures "
            "flatter them.",
        )


def _unlike_its_folds(words: Wording, train: Performance, test: Performance) -> Iterator[Finding]:
    """A large rule whose risk is near the cut-off can fall on one side of it here, and on the other in the folds."""
    given = [[sum(rows) / judged.rows for rows in zip(*judged.confusion, strict=True)] for judged in (train, test)]
    gaps = [abs(own - folds) for own, folds in zip(*given, strict=True)]
    if sum(gaps) / 2 < _UNLIKE_FOLDS:
        return
    focus = words.tree.focus
    of = focus if focus is not None and len(gaps) == 2 else gaps.index(max(gaps))
    own = [
        f"{words.metric_noun(name)} {metric_format(name)(train.metrics[name].value)}"
        for name in (("accuracy",) if focus is None else ("sensitivity", "specificity"))
        if name in train.metrics
    ]
    yield Finding(
        "unlike_its_folds",
        f"This tree {words.does(words.classes[of])} for {percent(given[0][of])} of the rows, but the trees that were "
        f"cross-validated did so for {percent(given[1][of])}, so their figures are only a rough guide to it. On its "
        f"training rows, which flatter it, it has {joined(own)}{words.by_weight}. Evaluate it on other rows.",
        brief="This tree answers unlike those that were cross-validated, so their figures are only a rough guide."
        * (words.tree.leaves > 1),
    )


def _failed_rules(words: Wording, results: Results) -> Iterator[Finding]:
    """Those whose answer would change come first, and then the largest. A verdict is of one rule; this is of all."""
    failed = [(each, *how_rule_moved(words, each)) for each in results.rules if each.verdict == "did_not_hold"]
    if not failed:
        return
    numbers = some_of([str(each.rule) for each, _, _ in failed], "rule")
    opening = f"{'Rule' if len(failed) == 1 else 'Rules'} {numbers} did not hold up on the {results.rows}"
    failed.sort(key=lambda told: (not told[2], -told[0].test_rows))
    told = [f"Rule {each.rule}'s {moved}." for each, moved, _ in failed[:_MOST_RULES_TOLD]]
    changing = [str(each.rule) for each, _, changes in failed if changes]
    if rest := failed[_MOST_RULES_TOLD:]:
        told.append(
            f"Of the other {len(rest):,}, the answer could change for {sum(each[2] for each in rest) or 'none'}."
        )
    judged = [each for each in results.rules if each.test and each.verdict]
    among, marked = counted(len(judged), "rule"), "About 1 sound rule in 20 is marked so by chance"
    if not are_beyond_chance(judged, are_shares=words.measure().is_share):
        yield Finding("rules_within_chance", " ".join([f"{opening}, but chance could give that among {among}.", *told]))
        return
    text = " ".join([f"{opening}.", *told, f"{marked}, but this is more than chance gives among {among}."])
    doubted = f"{'Rule' if len(changing) == 1 else 'Rules'} {some_of(changing, 'rule')}"
    brief = f"{doubted} did not hold up, by enough to put the answer in doubt." if changing else ""
    yield Finding("rules_did_not_hold", text, brief=brief)


def _is_predicted(tree: Tree, of: int) -> bool:
    """From the arrays, since reading out every node would slow training by a third."""
    return of in tree.estimates.winners[tree.is_leaf]


def _never_predicted(words: Wording) -> Iterator[Finding]:
    tree = words.tree
    absent = [words.predicted(level) for of, level in enumerate(words.classes) if not _is_predicted(tree, of)]
    if not absent:
        return
    advice = f"Read the rules' risks or, to flag the rows most at risk, train with {_TO_FLAG}."
    if imitated := tree.schema.target.imitates:
        advice = f"So the tree cannot explain that answer of {quoted(imitated)}. A larger tree might."
    elif tree.voting.cutoff is not None:
        risks = tree.estimates.scores[tree.is_leaf, tree.voting.positive]
        least, most, cutoff = (percent(float(risk)) for risk in (risks.min(), risks.max(), tree.voting.cutoff))
        advice = f"The rules' risks run from {least} to {most}, and the cut-off is {cutoff}."
    brief = f"No rule predicts {some_of(absent, 'class', 'or', plural='classes')}."
    if words.flagged is not None and len(words.classes) == 2:
        brief = f"{'Every' if _is_predicted(tree, words.flagged) else 'No'} rule raises a flag."
    elif len(absent) == len(words.classes) - 1 > 1:
        brief = f"Every rule {words.does(words.tree.rules[0].leaf.prediction)}."
    yield Finding("class_never_predicted", f"{brief} {advice}", brief=brief)


def _unstable(words: Wording, stability: Stability) -> Finding:
    first, firsts, bootstraps = first_feature(words.tree), stability.first_questions, stability.bootstraps
    text = (
        f"The first question is unstable: of {bootstraps} trees grown on resampled rows, "
        f"{round(firsts.get(first, 0.0) * bootstraps)} began with {words.name(first)}"
    )
    if rival := next((name for name in firsts if name != first), None):
        text += f" and {round(firsts[rival] * bootstraps)} with {words.name(rival)}"
    return Finding("unstable_first_question", f"{text}. Do not read it as the most important factor.", first)
