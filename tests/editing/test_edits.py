"""Edited trees against plain Python that walks nested dicts, and against counts taken with pandas."""

import itertools
import json
import random
import re
import zipfile
from decimal import Decimal
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import glasstree
from glasstree import InputError, Model
from glasstree.editing.tidying import roundest
from glasstree.exporting import FORMATS
from glasstree.packing import build_pack, verify_pack
from glasstree.signing import Signer
from glasstree.tree import Tree
from glasstree.tree.building import Answer, Question
from glasstree.tree.conditions import OneOf, Range
from glasstree.tree.nodes import Split


def patients(rows=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 95, rows).astype(float),
            "lactate": random.gamma(2, 1.2, rows).round(3),
            "ward": random.choice(["east", "north", "south", "west"], rows),
        }
    )
    score = (frame.age > 77) * 2.0 + (frame.lactate > 3) * 1.5 + (frame.ward == "west") + random.normal(0, 0.7, rows)
    frame.loc[random.random(rows) < 0.1, "lactate"] = np.nan
    return frame.assign(died=np.where(score > 1.6, "yes", "no"), days=(score * 3 + 10).round(1))


FRAME = patients()


def trained(target="died", **options):
    options = {"max_depth": 3, "test_fraction": 0, **options}
    return glasstree.train(FRAME, target, features=["age", "lactate", "ward"], **options)


def published():
    rule = Question(
        Range("age", at_least=65),
        Answer("yes"),
        Question(OneOf("ward", ("west",)), Answer("yes"), Answer("no"), OneOf("ward", ("east", "north", "south"))),
    )
    return Model.from_tree(Tree.from_nodes(rule, "died", positive="yes"))


def reopened(model, tmp_path):
    model.save(tmp_path / "model.json")
    return glasstree.load(tmp_path / "model.json")


def tried(model, edits, fair_refusal):
    try:
        return model.edit(FRAME, edits)
    except InputError as error:
        if not re.search(fair_refusal, str(error)):
            raise
        return None


def nested(tree, number=0):
    """Each question as a function of a row, by the parent's own conditions."""
    node = tree.nodes[number]
    if not isinstance(node, Split):
        return {"id": number}
    ways = {"yes": nested(tree, node.yes.child), "no": nested(tree, node.no.child)}
    return {"id": number, "feature": node.feature, "holds": node.yes.condition.holds, **ways}


def found(node, number):
    if node["id"] == number or "yes" not in node:
        return node if node["id"] == number else None
    return found(node["yes"], number) or found(node["no"], number)


def leaf_of(node, row):
    while "yes" in node:
        value = row[node["feature"]]
        node = node["yes" if node["holds"](None if pd.isna(value) else value) else "no"]
    return node["id"]


@pytest.mark.parametrize("target", ["died", "days"])
@pytest.mark.parametrize("unknown", ["refuse", "majority"])
def test_moved_thresholds_and_pruning_agree_with_a_walk_and_a_count(target, unknown, tmp_path):
    parent, draw, checked = trained(target, unknown=unknown, min_samples_leaf=1), random.Random(1), 0
    rows = FRAME.to_dict("records")
    for _ in range(12):
        walk = nested(parent.tree)
        moved = draw.choice([split for split in parent.tree.splits if split.feature == "age"])
        pruned = draw.choice(parent.tree.splits[3:])
        threshold = moved.yes.condition.at_most + draw.randint(-8, 8)
        found(walk, moved.id)["holds"] = lambda age, threshold=threshold: age <= threshold
        del found(walk, pruned.id)["yes"]
        edits = [{"node": moved.id, "at_most": threshold}, {"node": pruned.id, "prune": True}]
        if not (child := tried(parent, edits, "no training row would")):
            continue
        leaves, checked = pd.Series([leaf_of(walk, row) for row in rows]), checked + 1
        assert leaves.nunique() == child.leaves == len(set(zip(leaves, child.rule_ids(FRAME), strict=True)))
        if target == "died":
            assert np.allclose(
                child.predict_proba(FRAME)["yes"], (FRAME.died == "yes").groupby(leaves).transform("mean")
            )
            assert child.revision.difference.rows_affected == (child.predict(FRAME) != parent.predict(FRAME)).sum()
            assert child.revision.after.metrics["accuracy"].value == (child.predict(FRAME) == FRAME.died).mean()
        else:
            assert np.allclose(child.predict(FRAME), FRAME.days.groupby(leaves).transform("mean"))
        again = reopened(child, tmp_path)
        assert (again.fingerprint, again.revision) == (child.fingerprint, child.revision)
        assert again.revision.parent == parent.fingerprint
    assert checked > 6


@pytest.mark.parametrize("options", [{}, {"unknown": "majority"}, {"test_fraction": 0.25, "class_weight": "balanced"}])
def test_an_edit_that_changes_nothing_keeps_the_fingerprint_and_the_guesses(options):
    parent = trained(max_depth=6, min_samples_leaf=2, **options)
    child = parent.edit(FRAME, [{"node": 0, "at_most": parent.tree.nodes[0].yes.condition.at_most}])
    assert child.fingerprint == parent.fingerprint
    assert child.tree.nodes == parent.tree.nodes
    assert child.importances == pytest.approx(parent.importances)


def test_gaps_and_sets_go_where_they_are_sent():
    stump = trained(max_depth=1)
    by_lactate = stump.edit(FRAME, [{"node": 0, "feature": "lactate", "at_least": 3, "missing": True}])
    assert by_lactate.rules[1].leaf.rows == (~(FRAME.lactate < 3)).sum()
    assert by_lactate.edit(FRAME, [{"node": 0, "missing": True}]).rules[1].leaf.rows == (FRAME.lactate >= 3).sum()
    by_ward = stump.edit(FRAME, [{"node": 0, "feature": "Ward", "in": ["West"]}, {"node": 0, "in": ["west", "east"]}])
    assert by_ward.rules[0].leaf.rows == FRAME.ward.isin(["west", "east"]).sum()


def test_growing_gives_what_training_would_and_new_nodes_are_numbered_on():
    deeper = trained(max_depth=2)
    grown = trained(max_leaves=1).edit(FRAME, [{"node": node, "grow": True} for node in (0, 1, 2)])
    assert grown.fingerprint == deeper.fingerprint


def test_a_feature_alone_takes_its_cut_from_the_contest():
    parent = trained(max_depth=2, examine=True)
    runner_up = parent.contests[0].candidates[1]
    child = parent.edit(FRAME, [{"node": 0, "prune": True}, {"node": 0, "feature": runner_up.feature}])
    assert (child.tree.nodes[0].yes.condition, child.tree.nodes[1].rows) == (
        runner_up.yes.condition,
        runner_up.yes.rows,
    )
    assert [contest.rows for contest in child.contests] == [node.rows for node in child.tree.nodes]


def test_no_number_comes_to_rest_on_a_few_rows():
    parent = trained("days", max_depth=7)
    for age in (40, 70, 85):
        child = parent.edit(FRAME, [{"node": 0, "at_most": age}])
        assert child.rule_ids(FRAME).value_counts().min() >= 5
        assert child.tree.nodes[1].rows == (FRAME.age <= age).sum()
        assert any("was dropped, as fewer than 5" in change for change in child.revision.changes)


def test_a_question_left_with_nothing_to_divide_is_dropped_and_named():
    parent = trained(max_leaves=1).edit(
        FRAME, [{"node": 0, "feature": "age", "at_most": 60}, {"node": 2, "feature": "age", "at_most": 70}]
    )
    child = parent.edit(FRAME, [{"node": 0, "at_most": 75}])
    assert child.leaves == 2
    assert "“Is age at most 70?” was dropped" in child.revision.changes[-1]
    assert parent.edit(FRAME, [{"node": 0, "at_most": 75}, {"node": 2, "at_most": 85}]).leaves == 3
    assert len(child.revisions) == 2


@pytest.mark.parametrize(
    ("target", "options", "answer"), [("died", {"positive": "yes", "cutoff": 0.5}, "yes"), ("days", {}, 30)]
)
def test_a_set_answer_holds_everywhere_and_says_that_it_was_set(target, options, answer, tmp_path):
    child = trained(target, max_depth=1, **options).edit(FRAME, [{"node": 1, "predict": answer}])
    child = reopened(child.edit(FRAME, [{"node": 0, "at_most": 70}]), tmp_path)
    young = FRAME[FRAME.age <= 70]
    assert set(child.predict(young)) == {answer}
    for model in (child, child.seen_by("external")):
        text = model.explain({"age": 30}).text
        assert "set by hand" in text
        assert "over the" not in text
    program = {}
    exec(child.export("py"), program)
    assert program["predict"]({"age": 30}) == answer
    assert "set the answer of rule 1 by hand" in child.export("txt")


def test_nothing_stale_survives_and_seen_rows_say_so():
    parent = glasstree.train(FRAME.drop(columns="days"), "died", examine=True)
    child = parent.edit(FRAME.drop(columns="days"), [{"node": 0, "at_most": 75}])
    assert (parent.metrics["test"]["how"], child.metrics["test"]) == ("cross_validated", None)
    assert (child.report.stability, child.report.size_curve, child.report.guidance) == (None, None, None)
    assert "edited by hand" in child.summary
    assert "edited by hand" in child.seen_by("external").summary
    assert child.seen_by("external").revision is None

    child = trained(test_fraction=0.25).edit(FRAME, [{"node": 0, "at_most": 75}])
    assert (child.metrics["test"]["how"], child.metrics["test"]["rows"]) == ("seen", 100)
    assert "which its editor had seen" in child.summary
    fresh = child.with_evidence(patients(seed=1))
    assert fresh.metrics["test"]["how"] == "attached"
    assert "edited" not in {finding.code for finding in fresh.findings}


def test_what_training_promised_is_judged_afresh(tmp_path):
    def codes(model):
        return {finding.code for finding in reopened(model, tmp_path).findings}

    parent = trained("days", max_depth=1, monotonic={"age": "increasing"})
    assert "monotonic" in codes(parent.edit(FRAME, [{"node": 0, "at_most": 75}]))
    reversed_ = parent.edit(FRAME, [{"node": 1, "predict": 99}])
    assert codes(reversed_) & {"monotonic", "not_monotonic"} == {"not_monotonic"}
    assert "monotonic" not in {finding.code for finding in reversed_.seen_by("external").findings}

    frame = patients(3000).drop(columns="days")
    parent = glasstree.train(frame, "died", positive="yes", min_sensitivity=0.6, test_fraction=0.3, max_depth=2)
    child = parent.edit(frame, [{"node": 0, "prune": True, "predict": "yes"}])
    assert child.metrics["test"]["sensitivity"] == 1
    assert codes(child) & {"sensitivity_met", "sensitivity_not_shown"} == {"sensitivity_not_shown"}
    assert parent.edit(frame, [{"tidy": True}]).predict(frame).equals(parent.predict(frame))


def test_an_edited_tree_exports_and_packs(tmp_path):
    child = trained(examine=True).edit(FRAME, [{"node": 0, "below": 75}, {"tidy": True}])
    assert all(child.export(format) for format in FORMATS)
    card = zipfile.ZipFile(BytesIO(build_pack(child, Signer.generate()))).read("report.html").decode()
    assert child.revision.parent in card
    assert "edited with these rows in view" in card
    assert "grown by exact CART" not in card


def test_a_tree_from_elsewhere_keeps_its_answers_and_is_counted_again(tmp_path):
    parent = published()
    child = reopened(parent.edit(FRAME, [{"node": 0, "at_least": 30}]), tmp_path)
    flagged = (FRAME.age >= 30) | (FRAME.ward == "west")
    assert child.predict(FRAME).eq("yes").equals(flagged.rename("died"))
    assert child.metrics["test"]["how"] == "seen"
    assert child.metrics["test"]["specificity"] == (~flagged[FRAME.died == "no"]).mean()
    assert child.revision.difference.rows_affected == (FRAME.age.between(30, 64) & (FRAME.ward != "west")).sum()
    assert "editing_table" in {warning.code for warning in child.evaluate(FRAME).warnings}
    assert "editing_table" not in {warning.code for warning in child.evaluate(patients(seed=1)).warnings}


def test_a_tree_from_elsewhere_grows_and_is_pruned_by_the_table(tmp_path):
    child = published().edit(FRAME, [{"node": 1, "prune": True}, {"node": 4, "feature": "lactate"}])
    rules = reopened(child, tmp_path).rule_ids(FRAME)
    assert child.leaves == 3
    assert child.predict(FRAME).equals(FRAME.died.groupby(rules).transform(lambda each: each.mode()[0]))


def test_a_rule_is_written_from_one_leaf_with_no_table():
    blank = Model.blank("died", ["yes", "no"], positive="yes")
    written = blank.edit(
        None,
        [
            {"node": 0, "feature": "age", "at_least": 65, "then": "yes", "else": "no"},
            {"node": 1, "feature": "ward", "in": ["west"], "otherwise": ["east", "north", "south"], "then": "yes"},
        ],
    )
    assert written.fingerprint == published().fingerprint
    assert written.tree.evidence is None
    for model in (written, written.edit(FRAME, [{"tidy": True}])):
        assert verify_pack(build_pack(model, Signer.generate())).intact


def test_a_new_question_about_yes_gives_a_misspelling_no_rule():
    edit = {"node": np.int64(0), "feature": "vomited", "in": ["yes"], "then": "yes", "else": "no"}
    model = Model.blank("scan", ["yes", "no"]).edit(None, [edit])
    assert model.predict(pd.DataFrame({"vomited": ["yes", "no", "yse"]})).fillna("").tolist() == ["yes", "no", ""]


def test_a_new_question_that_lists_no_other_side_is_reported():
    edit = {"node": 0, "feature": "ward", "in": ["east"], "then": "yes", "else": "no"}
    model = Model.blank("scan", ["yes", "no"]).edit(None, [edit])
    model = model.edit(None, [{"node": 0, "in": ["east", "west"]}])
    [told] = [each.text for each in model.findings if each.code == "categories_not_listed"]
    assert '"east" or "west"' in told


def test_the_best_cut_for_a_tree_from_elsewhere_reads_the_column_as_the_tree_does():
    marked = FRAME.assign(lactate=FRAME.lactate.fillna(-999))
    pmml = glasstree.train(marked, "died", features=["lactate"], missing=[-999], max_depth=1).export("pmml")
    parent, edits = Model.from_bytes(pmml.encode()), [{"node": 1, "feature": "lactate"}]
    doubtful = marked.assign(age=marked.age.mask(marked.index % 9 == 0, -999))
    with pytest.raises(InputError, match="age"):
        parent.edit(doubtful, [{"node": 1, "grow": True}])
    assert parent.edit(doubtful, edits).fingerprint == parent.edit(FRAME, edits).fingerprint != parent.fingerprint


def test_a_written_file_is_edited_and_its_open_sets_take_new_categories(tmp_path):
    tree = {"if": {"feature": "ward", "in": ["west"]}, "then": {"predict": "yes"}, "else": {"predict": "no"}}
    (tmp_path / "rule.json").write_text(json.dumps({"target": "died", "tree": tree}))
    parent = glasstree.load(tmp_path / "rule.json")
    child = parent.edit(FRAME, [{"node": 2, "feature": "ward", "in": ["east"], "then": "yes"}])
    child = reopened(child, tmp_path)
    assert list(child.predict(FRAME) == "yes") == list(FRAME.ward.isin(["west", "east"]))
    assert (child.source.sha256, child.source.claims) == (parent.source.sha256, ())


@pytest.mark.parametrize(
    "options",
    [{"target": "falls", "task": "count", "exposure": "days"}, {"target": "days", "event": "dead", "horizon": 12}],
    ids=["count", "survival"],
)
def test_every_edit_suits_a_count_and_a_time_to_an_event(options, tmp_path):
    frame = FRAME.assign(falls=(FRAME.age // 30 + FRAME.index % 3).astype(int), dead=FRAME.index % 4 > 0)
    settings = {"features": ["age", "lactate", "ward"], "max_depth": 2, "test_fraction": 0.2, **options}
    parent = glasstree.train(frame, examine=True, **settings)
    regrown = parent.edit(frame, [{"node": 1, "prune": True}, {"node": 1, "grow": True}])
    assert (regrown.fingerprint, regrown.report.test) == (parent.fingerprint, parent.report.test)
    edits = [{"node": 0, "feature": "age", "at_most": 50}, {"node": 1, "prune": True, "predict": 0.25}, {"tidy": True}]
    child = reopened(parent.edit(frame, edits), tmp_path)
    assert set(child.predict(frame[frame.age <= 50])) == {0.25}
    assert "set by hand" in child.explain({"age": 30}).text
    assert build_pack(child, Signer.generate())
    with pytest.raises(InputError, match="a number from 0"):
        parent.edit(frame, [{"node": 2, "predict": -1}])


def test_a_rare_category_read_from_the_table_stays_from_outsiders():
    frame = FRAME.assign(site=["Planted", *["a", "b", "c"] * 133])
    child = published().edit(frame, [{"node": 4, "feature": "site", "in": ["a"], "then": "no"}])
    assert "Planted" in child.export("txt")
    assert "Planted" not in repr(child.seen_by("external"))


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"node": 0}, "must be a list"),
        ([{"node": 0, "at_mots": 3}], 'Did you mean "at_most"'),
        ([{"node": 99, "prune": True}], "there is no node 99"),
        ([{"node": 0, "prune": True}, {"node": 1, "prune": True}], "Edit 2: an earlier edit pruned node 1"),
        ([{"node": 0, "at_most": 500}], "fewer than 5 training rows would take one of the sides of node 0"),
        ([{"node": 0, "at_most": float("nan")}], "finite"),
        ([{"node": 0, "at_most": 1, "prune": True}], "one thing"),
        ([{"node": 0, "in": ["west"]}], "is a number"),
        ([{"node": 0, "feature": "ward", "in": ["wets"]}], 'Did you mean "west"'),
        ([{"node": 0, "feature": "agee", "at_most": 3}], 'Did you mean "age"'),
        ([{"node": 0, "missing": True}], "no missing value in the training table"),
        ([{"node": 0, "predict": 3}], "is a question"),
        ([{"node": 1, "predict": "long"}], "answers with a number"),
        ([{"node": 1, "at_most": 3}], "is a leaf"),
        ([{"node": 0, "feature": "lactate", "at_most": FRAME.lactate.min(), "missing": False}], "fewer than 5"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(edits, cause):
    with pytest.raises(InputError, match=cause):
        trained("days", max_depth=1).edit(FRAME, edits)


@pytest.mark.parametrize("frame", [None, FRAME[:300], FRAME.assign(died=FRAME.died[::-1].to_numpy())])
def test_a_trained_tree_needs_its_own_table(frame):
    with pytest.raises(InputError, match=r"table that (it|the model) was trained on"):
        trained().edit(frame, [{"tidy": True}])


def roundness(number):
    """The coarsest of 1000, 500, 100 ... 0.0001 that divides it."""
    steps = [Decimal(lead).scaleb(power) for power in range(2, -6, -1) for lead in (10, 5)]
    return next(step for step in steps if Decimal(repr(number)) % step == 0)


def test_the_roundest_threshold_is_that_of_brute_force():
    draw = random.Random(0)
    for is_strict, scale, _ in itertools.product((False, True), (1, 10, 100), range(60)):
        first = draw.randint(-300, 300)
        last = first + draw.choice([1, 2, 7, 30, 200])
        allowed = [each / scale for each in range(first + is_strict, last + is_strict)]
        was = draw.choice(allowed)
        best = max(allowed, key=lambda each: (roundness(each), -round(abs(each - was), 9), -each))
        assert roundest(was, first / scale, last / scale, is_strict=is_strict) == best


def test_tidying_moves_no_row_and_no_rounder_threshold_would_do():
    parent = trained("days", max_depth=5, test_fraction=0.2)
    child = parent.edit(FRAME, [{"tidy": True}])
    assert child.fingerprint != parent.fingerprint
    assert child.rule_ids(FRAME).equals(parent.rule_ids(FRAME))
    rules = child.rule_ids(FRAME)
    for split in child.tree.splits:
        if isinstance(split.no.condition, Range):
            values, now = (
                FRAME[split.feature][rules.isin(child.tree.regions.rules_under(split.id))],
                split.yes.condition.at_most,
            )
            low, high = values[values <= now].max(), values[values > now].min()
            allowed = (each / 1000 for each in range(round(low * 1000), round(high * 1000)))
            assert roundness(now) == max(map(roundness, allowed))


def any_edit(draw, nodes):
    feature = draw.choice([{}, {}, {"feature": "age"}, {"feature": "lactate"}, {"feature": "ward"}])
    end = {draw.choice(["at_most", "below", "above", "at_least"]): draw.choice([1.5, 3, 40, 60, 77])}
    among = {"in": draw.sample(["east", "north", "south", "west"], draw.randint(1, 3))}
    gaps = draw.choice([{}, {}, {"missing": True}, {"missing": False}])
    asking = feature | draw.choice([end, end, among, {}]) | gaps
    change = draw.choice([asking] * 5 + [{"prune": True}, {"grow": True}, {"predict": "yes"}, {"tidy": True}])
    return {"node": draw.randrange(nodes), **change}


@pytest.mark.parametrize(
    "make",
    [
        published,
        lambda: trained(examine=True, ordered={"ward": ["north", "east", "south", "west"]}),
        lambda: trained(unknown="majority", test_fraction=0.2, weight="age"),
    ],
)
def test_any_run_of_edits_is_refused_or_gives_a_sound_model(make, tmp_path):
    model, draw, made = make(), random.Random(2), 0
    for _ in range(30):
        edits = [any_edit(draw, len(model.tree.nodes)) for _ in range(draw.choice([1, 1, 2]))]
        if not (child := tried(model, edits, r"^Edit \d|is a new leaf")):
            continue
        assert model.edit(FRAME, child.revision.edits).fingerprint == child.fingerprint
        before, after = (each.predict(FRAME).fillna("none") for each in (model, child))
        assert child.revision.difference.rows_affected == (before != after).sum()
        model, made = reopened(child, tmp_path), made + 1
        assert model.seen_by("external").predict(FRAME).equals(child.predict(FRAME))
    assert made > 5


def test_a_revision_keeps_only_the_largest_regions_and_counts_them_all():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd"))
    frame["y"] = frame.a + frame.b * frame.c + random.normal(size=3000) > 0
    parent = glasstree.train(frame, "y", max_leaves=400, test_fraction=0)
    child = parent.edit(frame, [{"node": 0, "feature": "d"}])
    whole, kept = parent.compare(child, frame), child.revision.difference
    assert kept.regions == len(whole.differences) > len(kept.differences) == 100
    assert [each.conditions for each in kept.differences] == [each.conditions for each in whole.differences[:100]]
    assert kept.rows_affected == (parent.predict(frame) != child.predict(frame)).sum()
