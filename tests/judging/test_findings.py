import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import glasstree
from glasstree.judging import Later, evaluation_findings, evaluation_json, headline, model_findings, report_json
from glasstree.judging.subgroup_gaps import beyond_chance, gaps
from glasstree.packing import KeptEvaluation, Provenance
from glasstree.packing.card import model_card
from tests.samples import ROOT


def ward(seed, rows=2000, *, risks=(0.1, 0.8), high=0.3, sites=4):
    """Everybody with a fever has one risk, and everybody else another."""
    random = np.random.default_rng(seed)
    fever = random.random(rows) < high
    ill = random.random(rows) < np.where(fever, risks[1], risks[0])
    site = [f"site {number}" for number in random.integers(sites, size=rows)]
    return pd.DataFrame({"fever": fever * 1.0, "site": site, "state": np.where(ill, "ill", "well")})


def trained(frame, **options):
    return glasstree.train(frame, target="state", **{"max_depth": 1, "ignore": "site", "test_fraction": 0.5} | options)


def by_code(findings):
    return {finding.code: finding for finding in findings}


def test_a_sound_tree_has_only_a_note():
    model = trained(ward(0))
    assert [(finding.code, finding.severity) for finding in model.findings] == [("subgroups_not_checked", "note")]
    assert model.warnings == ()
    assert model.summary.endswith("No subgroups were checked.")


def test_every_view_tells_the_same_findings_worst_first():
    frame = ward(1, risks=(0.2, 0.7), high=0.1)
    frame.loc[:20, "state"] = None
    model = trained(frame)
    document, card = report_json(model.tree, model.report, model.warnings), model_card(model)
    codes = ["few_cases_found", "rows_dropped", "subgroups_not_checked"]
    assert [each["code"] for each in document["findings"]] == [finding.code for finding in model.findings] == codes
    assert [each["severity"] for each in document["findings"]] == ["serious", "caution", "note"]
    assert [warning.code for warning in model.warnings] == codes[:2]
    assert "The tree misses most cases" in model.summary == document["summary"]
    assert re.findall(r'<li class="(\w+)">', card) == ["serious", "caution", "note"]
    missed, found = model.report.test.confusion[0][::-1]
    assert f"only {found} of the {found + missed} rows where state is ill" in model.findings[0].text


@pytest.mark.parametrize("options", [{"cutoff": 0.02, "positive": "ill"}, {"class_weight": {"ill": 30}}])
def test_a_flagging_rule_leads_with_what_it_finds_and_faces_the_best_guess(options):
    model = trained(ward(2, 8000, risks=(0.008, 0.2)), **options)
    test = model.metrics["test"]
    assert test["constant"]["accuracy"] == sum(model.report.test.confusion[1]) / test["rows"] > 0.9
    assert re.search(r"the tree finds .* Its sensitivity .* specificity .* negative predictive value", model.summary)
    assert f"negative predictive value {test['npv']:.1%}" in model.summary
    assert "always guessing well" in model.summary


def test_weighted_figures_say_so():
    model = trained(ward(3).assign(w=lambda frame: 1 + 4 * frame.fever), weight="w")
    assert f"counting each row once; by weight it finds {model.metrics['test']['sensitivity']:.0%}" in model.summary
    assert "weighted" in by_code(model.findings)


def judged_groups(model, frame):
    evaluation = model.evaluate(frame)
    return evaluation.performance, [(group, group.test) for group in evaluation.subgroups]


def test_gaps_are_fishers_test_with_holms_allowance():
    model, later = trained(ward(0), subgroups="site"), ward(4, 600, sites=5)
    later.loc[later.site.isin(["site 1", "site 2"]) & (later.index % 2 == 0), "fever"] = 0.0
    tested = [gap for gap in gaps(model.tree, *judged_groups(model, later)) if gap.metric != "observed_to_expected"]
    right = model.predict(later) == later.state
    among = {"accuracy": later.state.notna(), "sensitivity": later.state == "ill", "specificity": later.state == "well"}
    assert len(tested) == 15
    for gap in tested:
        inside, rows = later.site == gap.group.level, among[gap.metric]
        table = [[(rows & side & right).sum(), (rows & side & ~right).sum()] for side in (inside, ~inside)]
        is_worse = right[rows & inside].mean() < right[rows].mean()
        assert gap.chance == pytest.approx(stats.fisher_exact(table, alternative="less").pvalue if is_worse else 1)
    rejected = multipletests([gap.chance for gap in tested], method="holm")[0]
    assert 0 < len(list(beyond_chance(tested))) == rejected.sum()


@pytest.mark.parametrize("kind", ["classes", "skewed numbers"])
def test_groups_that_are_alike_are_seldom_named(kind):
    def table(seed):
        frame = ward(seed, 400, sites=8)
        noise = np.random.default_rng(seed).lognormal(size=len(frame))
        return frame if kind == "classes" else frame.assign(state=frame.fever * 3 + noise)

    model = trained(table(0), subgroups="site")
    named = sum("subgroup_gap" in by_code(model.evaluate(table(seed)).warnings) for seed in range(1, 41))
    assert named <= 4


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_the_summary_names_the_group_that_is_served_worst(kind):
    frame = ward(5, 4000)
    if kind == "numbers":
        frame["state"] = frame.fever * 5 + np.random.default_rng(0).normal(size=len(frame))
    frame.loc[frame.site == "site 2", "fever"] = 0.0
    model = trained(frame, subgroups="site")
    assert by_code(model.warnings)["subgroup_gap"].feature == "site"
    assert 'where "site" is "site 2"' in model.summary
    assert "site 2" not in model.seen_by("external").summary
    assert "subgroups" not in model.seen_by("external").summary


def test_tiny_groups_get_no_figures_and_one_case_no_auc():
    later = ward(6, 300, sites=1)
    later.loc[:3, "site"] = "tiny"
    later.loc[4:43, ["site", "state"]] = "one case", "well"
    later.loc[4, "state"] = "ill"
    model = trained(ward(0), subgroups="site")
    evaluation = model.evaluate(later)
    groups = {group["level"]: group["metrics"] for group in evaluation_json(model.tree, evaluation)["subgroups"]}
    assert groups["tiny"] == {"rows": 4, "rows_without_rule": 0, "intervals": {}, "constant": {}}
    assert {"accuracy", "specificity"} <= groups["one case"].keys()
    assert not {"auc", "sensitivity", "calibration_slope"} & groups["one case"].keys()
    low, high = evaluation_json(model.tree, model.evaluate(later[4:44]))["metrics"]["intervals"]["auc"]
    assert high - low > 0.5


@pytest.mark.parametrize(
    ("risks", "told"),
    [
        ((0.1, 0.3), r"Rule 1's rate of ill fell from \d+% to \d+% in \d+ rows, .*: it would predict well"),
        ((0.3, 0.8), r"Rule 2's rate of ill rose from .* which would not change its answer"),
    ],
)
def test_a_rule_that_did_not_hold_says_which_way_and_what_follows(risks, told):
    found = by_code(trained(ward(0)).evaluate(ward(7, risks=risks)).warnings)
    assert re.search(told, found["rules_did_not_hold"].text)


@pytest.mark.parametrize(
    ("risks", "told"), [((0.3, 0.95), "too low"), ((0.03, 0.5), "too high"), ((0.22, 0.5), "too extreme")]
)
def test_bad_calibration_is_a_finding(risks, told):
    model = trained(ward(0))
    assert told in by_code(evaluation_findings(model.tree, model.evaluate(ward(8, risks=risks))))["miscalibrated"].brief
    assert "miscalibrated" not in by_code(model.evaluate(ward(8)).warnings)


def test_a_bad_evaluation_stays_in_the_report_after_a_good_one():
    model = trained(ward(0))
    bad, good = model.evaluate(ward(9, risks=(0.5, 0.5))), model.evaluate(ward(10))
    assert bad.warnings[0].code == "worse_than_reported"
    findings = model_findings(model.tree, model.report, model.warnings, [Later(bad, "2031-05-06T07:00Z"), Later(good)])
    assert [finding.code for finding in findings] == ["worse_on_evaluation", "evaluated", "subgroups_not_checked"]
    told = f"2031-05-06: accuracy {bad.performance.metrics['accuracy'].value:.0%} against"
    assert told in headline(model.tree, model.report, findings)
    kept = KeptEvaluation("1", None, "2031-05-06T07:00Z", None, bad)
    assert told in model_card(model, Provenance(evaluations=[kept])).partition("<dl>")[0]


def test_a_model_stored_without_findings_gets_them():
    model = replace(trained(ward(1, risks=(0.2, 0.7), high=0.1)), warnings=())
    assert model.findings[0].code == "few_cases_found"
    released = glasstree.load(ROOT / "tests/ops/released/0.1.0/model.json")
    assert {warning.code for warning in released.warnings} < by_code(released.findings).keys()


def test_one_answer_for_everybody_equals_the_guess_and_slights_no_group():
    frame = ward(11, 602, high=0.1)
    frame.loc[(frame.site == "site 1") & (frame.index % 3 == 0), "state"] = "ill"
    model = glasstree.train(frame, target="state", max_depth=0, ignore="site", subgroups="site", cross_validate=True)
    share = f"{(frame.state == 'well').mean():.0%}"
    assert re.search(rf"On its 602 training rows.* right for {share} .* is right for {share}\.", model.summary)
    assert "its accuracy" not in model.summary
    assert "ratio of cases to those expected" in model.summary
    assert "miscalibrated" not in by_code(model.findings)


def test_a_group_in_which_no_case_is_found_is_named():
    later = ward(12, 300, risks=(0.4, 0.8), high=0.1, sites=1)
    later.loc[:5, ["site", "fever", "state"]] = "annexe", 0.0, "ill"
    found = by_code(trained(ward(0), subgroups="site").evaluate(later).warnings)
    assert 'none of the 6 where "site" is "annexe"' in found["subgroup_cases_missed"].text


def test_a_table_without_the_weights_is_not_said_to_be_weighted():
    model = trained(ward(3).assign(w=lambda frame: 1 + 4 * frame.fever), weight="w")
    document = evaluation_json(model.tree, model.evaluate(ward(4)))
    assert "by weight" not in document["summary"]
    assert "weighted" not in [finding["code"] for finding in document["findings"]]


def test_an_explanation_says_how_its_rule_failed():
    model = trained(ward(0), test_fraction=0).with_evidence(ward(7, risks=(0.1, 0.3)))
    warning = by_code(model.explain({"fever": 1}).warnings)["rule_did_not_hold"]
    assert re.search(r"Its rate of ill fell from .* it would predict well\.", warning.text)


def test_a_summary_begins_with_what_is_serious_and_names_its_intervals_once():
    frame = ward(3).assign(drug=lambda rows: rows.state == "ill")
    leaky, sound = trained(frame).summary, trained(ward(3), cutoff=0.2, positive="ill").summary
    assert leaky.startswith('One feature alone, "drug", almost gives the outcome')
    assert sound.startswith("On 1,000 held-back rows")
    assert sound.count("95% interval") == 1 < sound.count("(")


def test_a_tree_that_flags_other_rows_than_its_folds_says_so():
    """Of the 900 without a fever, 90 are ill: just at the cut-off, so some folds fall under it."""
    frame = pd.DataFrame({"fever": [0.0] * 900 + [1.0] * 100, "state": ["ill"] * 90 + ["well"] * 830 + ["ill"] * 80})
    near, far = (glasstree.train(frame, target="state", max_depth=1, positive="ill", cutoff=at) for at in (0.1, 0.5))
    assert "for 100% of the rows" in by_code(near.findings)["unlike_its_folds"].text
    assert "only a rough guide" in near.summary
    assert "unlike_its_folds" not in by_code(far.findings)


def test_one_rule_is_summed_up_by_what_it_does_itself():
    frame = ward(4, 600, risks=(0.2, 0.2))
    model = glasstree.train(frame, target="state", max_leaves=1, positive="ill", cutoff=(frame.state == "ill").mean())
    assert "It flags every row. On its 600 training rows" in model.summary
    assert f"right for {(frame.state == 'ill').mean():.0%}" in model.summary


def test_a_group_that_is_only_sicker_is_not_said_to_be_served_worse():
    """A fever is as telling at both sites, but one has many more cases to miss."""
    random = np.random.default_rng(0)
    site = random.choice(["ward", "clinic"], 8000)
    ill = random.random(8000) < np.where(site == "ward", 0.42, 0.2)
    fever = random.random(8000) < np.where(ill, 0.6, 0.03)
    frame = pd.DataFrame({"fever": fever, "site": site, "state": np.where(ill, "ill", "well")})
    found = by_code(trained(frame, subgroups="site").findings)
    assert 'where "site" is "ward"' in found["subgroup_harder"].text
    assert not any("its accuracy" in finding.text for code, finding in found.items() if code != "subgroup_harder")
