"""The commands that need no server give what the library gives."""

import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest
from click.testing import CliRunner

import glasstree
from glasstree.packing import verify_pack
from glasstree.signing import Signer
from glasstree_service import demo
from glasstree_service.cli import main

TRAIN = ["train", "births.csv", "--target", "lowbirthweight", "--ignore", "gained", "--max-depth", "3"]
# What Windows lacks, and what an install of the library alone does.
ABSENT = "fcntl pwd grp resource sklearn authlib requests zstandard"
ABSENT += " flask werkzeug sqlalchemy alembic dbos granian psycopg pydantic_settings"
BARE = f"""
import sys
sys.modules.update(dict.fromkeys({ABSENT.split()}))
from glasstree_service.cli import main
main(prog_name="glasstree")
"""


def run(*arguments, expect=0, **options):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == expect, result.output
    return result


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    shutil.copy(demo.TABLE, folder / "births.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("GLASSTREE_HOME", str(folder / "home"))
        printed = run(*TRAIN, "--units", '{"weeks": "wk"}', "-o", "model.json", "--card", "card.html").stdout
        yield folder, printed, glasstree.load("model.json")
    assert not (folder / "home").exists()


def test_train_gives_the_librarys_model_its_summary_and_its_card(trained):
    folder, printed, model = trained
    table = glasstree.read_table("births.csv")
    assert model.fingerprint == glasstree.train(table, "lowbirthweight", ignore="gained", max_depth=3).fingerprint
    assert (printed, model.options.units) == (f"{model!r}\n", {"weeks": "wk"})
    assert model.fingerprint in (folder / "card.html").read_text()
    piped = run("train", "-", *TRAIN[2:], "--json", "--no-examine", input=(folder / "births.csv").read_bytes())
    assert json.loads(piped.stdout)["fingerprint"] == model.fingerprint


def test_explain_and_evaluate_print_words_or_json(trained):
    _, _, model = trained
    table = glasstree.read_table("births.csv")
    row = table.dropna().iloc[0].drop("lowbirthweight").astype(str).to_dict()
    pairs = [f"{name}={value}" for name, value in row.items()]
    assert run("explain", "model.json", *pairs).stdout == f"{model.explain(row)!r}\n"
    assert json.loads(run("explain", "model.json", *pairs, "--json").stdout)["text"] == model.explain(row).text
    assert "Sensitivity" in run("evaluate", "model.json", "births.csv").stdout
    by_sex = json.loads(run("evaluate", "model.json", "births.csv", "--subgroups", "sex", "--json").stdout)
    assert {each["level"] for each in by_sex["subgroups"] if each["column"] == "sex"} == {"female", "male"}
    found = json.loads(run("evaluate", "model.json", "births.csv", "--json").stdout)
    assert found["metrics"]["accuracy"] == (model.predict(table) == table.lowbirthweight).mean()


def test_predict_writes_every_row_and_says_by_its_exit_code_that_one_had_no_answer(trained):
    _, _, model = trained
    table = glasstree.read_table("births.csv")
    assert pd.read_csv(io.StringIO(run("predict", "model.json", "births.csv").stdout)).prediction.equals(
        model.predict(table).rename("prediction")
    )
    spoilt = table.head(3).astype({"weeks": object}).assign(weeks=[39, "soon", 35]).to_csv(index=False)
    result = run("predict", "model.json", "-", "-o", "out.csv", input=spoilt, expect=3)
    assert result.stderr == "3 rows, of which 1 got no answer.\n"
    assert pd.read_csv("out.csv").problem.notna().tolist() == [False, True, False]


def test_an_imported_tree_is_judged_by_a_column_of_another_name(trained):
    folder, _, _ = trained
    tree = {"if": {"feature": "weeks", "below": 37}, "then": {"predict": "low"}, "else": {"predict": "not low"}}
    (folder / "written.json").write_text(json.dumps({"target": "small", "tree": tree}))
    found = json.loads(run("evaluate", "written.json", "births.csv", "--target", "lowbirthweight", "--json").stdout)
    table = pd.read_csv("births.csv")
    assert found["metrics"]["accuracy"] == ((table.weeks < 37) == (table.lowbirthweight == "low")).mean()


def test_a_header_can_be_given_with_commas_and_a_name_may_hold_an_equals_sign(trained):
    rows = "".join(f"{old},{'a=b' if odd else 'c'},{old}\n" for old in ("old", "young") for odd in range(2)) * 5
    run("train", "-", "--names", "age>=65, age, frail", "--target", "frail", "-o", "signs.json", input=rows)
    for old in ("old", "young"):
        explained = json.loads(run("explain", "signs.json", f"age>=65={old}", "age=a=b", "--json").stdout)
        assert [(step["feature"], step["value"]) for step in explained["path"]] == [("age>=65", old)]


def test_help_names_what_each_option_takes():
    shown = run("train", "--help").stdout + run("export", "--help").stdout
    for usage in (
        "--task [classification|regression|count|survival]",
        "--method [auto|cart|guided]",
        "--class-weight [balanced|JSON]",
        "--safeguards [true|false]",
        "--max-depth INTEGER",
        "--positive TEXT",
        "--dialect [sqlite|postgresql|",
    ):
        assert usage in shown


def test_a_file_that_is_read_is_not_overwritten_under_another_name(trained):
    """As on a disk that takes Births.csv for births.csv."""
    os.link("births.csv", "alias.csv")
    assert "being read" in run("predict", "model.json", "births.csv", "-o", "alias.csv", expect=2).stderr


def test_output_goes_through_a_pipe_or_a_link_and_replaces_neither(trained):
    folder, _, model = trained
    pipe, link = folder / "pipe", folder / "link"
    os.mkfifo(pipe)
    link.symlink_to("linked.sql")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for output in (pipe, link):
            run("export", "model.json", "sql", "-o", str(output))
        assert reader.read() == (folder / "linked.sql").read_bytes() == model.export("sql").encode()


def test_export_writes_formats_and_a_signed_pack(trained):
    _, _, model = trained
    assert run("export", "model.json", "sql", "--dialect", "mysql").stdout == model.export("sql", dialect="mysql")
    signer = Signer.generate()
    pack = run("export", "model.json", "pack", env={"GLASSTREE_SIGNING_KEY": signer.secret}).stdout_bytes
    assert verify_pack(pack, public_key=signer.public_key).intact


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["train", "births.csv", "--target", "weesk"], 1, 'Did you mean "weeks"'),
        ([*TRAIN, "--cutoff", "high"], 1, "cutoff"),
        ([*TRAIN, "--labels", "weeks"], 1, "JSON"),
        ([*TRAIN, "-o", "births.csv"], 2, "being read"),
        ([*TRAIN, "-o", "both", "--card", "both"], 2, "twice"),
        (["predict", "model.json", "births.csv", "-o", "births.csv"], 2, "being read"),
        ([*TRAIN, "-o", "nowhere/model.json"], 2, "no folder"),
        (["explain", "model.json", "weeks"], 2, "COLUMN=VALUE"),
        (["explain", "births.csv", "weeks=35"], 1, "model file"),
        (["export", "model.json", "docx"], 2, "'card', 'pack'"),
        (["export", "model.json", "pack", "--audience", "external"], 2, "internal review"),
    ],
)
def test_a_mistake_gets_one_line_and_an_exit_code(trained, arguments, code, cause):
    result = run(*arguments, expect=code)
    assert (result.stdout, cause in result.stderr.splitlines()[-1]) == ("", True), result.stderr


def test_they_need_neither_posix_nor_the_service_and_draw_a_bar_at_a_terminal(trained):
    ours, terminal = pty.openpty()
    command = [sys.executable, "-c", BARE]
    subprocess.run([*command, *TRAIN, "--card", "bare.html"], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # which is how a terminal ends
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert b"100%" in shown
    refused = subprocess.run([*command, "serve"], capture_output=True, text=True)
    assert (refused.returncode, refused.stderr.count("\n"), '".[service]"' in refused.stderr) == (1, 1, True)
