"""The registry of formats, and what holds for all of them."""

import io
import re
import zipfile
from dataclasses import replace

import pytest

from glasstree.errors import InputError
from glasstree.exporting import DIALECTS, FORMATS, export, file_name
from tests.exporting.awkward import awkward_model, trained_on
from tests.samples import ROOT

TABLE = "x,y\n1,A\n1,A\n1,B\n9,B\n9,B\n"
DIAGRAMS = ("dot", "svg", "png", "pdf")


def readable(content):
    if isinstance(content, str):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return "".join(book.read(name).decode() for name in book.namelist())


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_text_or_bytes_and_names_its_model(format):
    model = trained_on(TABLE, name="Ward 7")
    content = export(model, format)
    assert isinstance(content, bytes if format in ("xlsx", "png", "pdf") else str)
    if format not in DIAGRAMS:
        assert "Ward 7" in readable(content)
        assert model.fingerprint in readable(content)


@pytest.mark.parametrize("format", ["txt", "tree", "xlsx", "sql", "pmml", "py"])
def test_a_prediction_that_is_not_what_it_seems_is_explained(format):
    flagging = trained_on("x,y\n" + "1,lived\n9,lived\n" * 9 + "9,died\n", positive="died", cutoff=0.05, max_depth=1)
    assert "5% cut-off. A flag is a risk, not a fact." in readable(export(flagging, format))
    lines = [f"{x % 2},{10 + x},{int(x % 3 > 0)}" for x in range(40)]
    survival = trained_on("\n".join(["x,y,died", *lines]), event="died", horizon=30, max_depth=1)
    assert re.search("A prediction is the risk of .*by time 30", readable(export(survival, format)))


@pytest.mark.parametrize("format", ["csv", "xlsx", "sql", "pmml", "py"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TABLE, TABLE + "1,A\n9,B\n9,A\n" * 7),
        ("x,y\n" + "1,1.5\n1,2.5\n9,7.5\n" * 5, "x,y\n" + "1,1\n1,2\n1,3\n9,7.25\n9,7.75\n" * 3),
    ],
    ids=["classes", "numbers"],
)
def test_the_external_form_says_nothing_of_the_rows_behind_the_rules(format, one, other):
    def shown(table, audience):
        model = trained_on(table, prune="none")
        return readable(export(model, format, audience=audience)).replace(model.fingerprint, "")

    assert shown(one, "external") == shown(other, "external")
    if format in ("csv", "xlsx", "pmml"):
        assert shown(one, "internal") != shown(other, "internal")


@pytest.mark.parametrize(
    ("format", "settings", "message"),
    [
        ("docx", {}, "There is no format 'docx'. Choose txt, md"),
        ("sql", {"audience": "public"}, "`audience` is internal or external"),
        ("model", {"audience": "external"}, "holds counts of patients"),
        ("py", {"dialect": "sqlite"}, "has no setting `dialect`"),
    ],
)
def test_a_wrong_request_is_refused(format, settings, message):
    with pytest.raises(InputError, match=message):
        export(trained_on(TABLE), format, **settings)


def test_file_names():
    model = trained_on(TABLE, name="Früh / Geburt 2")
    stem = f"fruh-geburt-2-{model.fingerprint[:8]}"
    assert file_name(model, "model") == f"{stem}-model.json"
    assert file_name(model, "sql", dialect="mysql") == f"{stem}-mysql-rules.sql"
    assert file_name(model, "svg", audience="external") == f"{stem}-external-diagram.svg"


@pytest.mark.parametrize("name", ['../"x"\r\nSet-Cookie: a', "年齢", "1st", "-rf", "x" * 200, "㎒"])
def test_file_names_are_safe_anywhere_and_a_module_can_be_imported(name):
    model = awkward_model(1)
    model = replace(model, tree=replace(model.tree, name=name))
    names = [file_name(model, format) for format in FORMATS]
    assert len(set(names)) == len(FORMATS)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{1,90}\.[a-z]+", each) for each in names)
    assert file_name(model, "py").removesuffix(".py").isidentifier()


def test_the_docs_name_every_format_and_dialect():
    page = (ROOT / "docs" / "exports.md").read_text()
    assert [name for name in (*FORMATS, *DIALECTS) if f"`{name}`" not in page] == []
