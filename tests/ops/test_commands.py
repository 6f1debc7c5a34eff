import re
import sqlite3
from contextlib import closing
from pathlib import Path

import click
import pytest

from glasstree_service.access import OPERATOR
from glasstree_service.cli import main
from glasstree_service.settings import Settings
from glasstree_service.usecases.auditing import make_checkpoint
from tests.ops.support import glasstree
from tests.samples import ROOT
from tests.servers import free_port
from tests.service.fixtures import on_sqlite_only


@pytest.fixture
def run(api):
    return lambda *arguments: glasstree(api.service.settings.home, *arguments)


def edit(api, statement):
    with closing(sqlite3.connect(api.service.settings.home / "glasstree.db")) as db, db:
        db.execute(statement)


@on_sqlite_only
def test_keys_are_made_listed_and_revoked(api, run):
    secret = run("keys", "create", "Dr Ode", "--role", "reviewer", "--expires", "2999-01-31").stdout.strip()
    api.with_key(secret).get("/audit/events")
    _, newest, first = run("keys", "list").stdout.splitlines()
    assert newest.split()[1:] == ["reviewer", "active", "2999-01-31T00:00:00", "Dr", "Ode"]
    assert first.split()[1:] == ["admin", "active", "never", "admin"]
    assert run("keys", "link", "Dr Ode", "--url", "https://trees.example/").stdout.startswith(
        "https://trees.example/sign-in#"
    )

    run("keys", "create", "Dr Ode", "--role", "client")
    assert "Several keys have this name" in run("keys", "revoke", "Dr Ode").output
    assert run("keys", "revoke", newest.split()[0]).exit_code == 0
    api.with_key(secret).get("/models", expect=401)
    assert "No working key" in run("keys", "revoke", "nobody").output
    assert "already passed" in run("keys", "create", "Late", "--role", "client", "--expires", "2001-01-01").output
    assert api.events(kind="key_revoked")[0]["actor"] == "(command line)"


@on_sqlite_only
def test_verify_exits_with_0_only_when_intact(api, run, tmp_path):
    api.predict(api.train()["id"])
    run("keys", "link")
    checkpoint = tmp_path / "checkpoint.json"
    checkpoint.write_text(make_checkpoint(api.service, OPERATOR).model_dump_json())
    assert run("verify", "--checkpoint", checkpoint).exit_code == 0
    assert "not signed by" in run("verify", "--checkpoint", checkpoint, "--public-key", "ab" * 32).output
    assert "is not a checkpoint" in run("verify", "--checkpoint", __file__).output

    edit(api, "DELETE FROM audit_events WHERE seq > (SELECT seq FROM predictions)")
    assert (run("verify").exit_code, run("verify", "--checkpoint", checkpoint).exit_code) == (0, 1)
    edit(api, "UPDATE audit_events SET actor = 'Eve' WHERE seq = 2")
    result = run("verify")
    assert result.exit_code == 1
    assert re.match(r"NOT intact\. Event 2", result.output)


@pytest.mark.parametrize("command", [["verify"], ["backup", "file"], ["keys", "list"], ["worker", "--check"]])
def test_a_mistyped_folder_is_not_taken_for_an_empty_store(tmp_path, command):
    result = glasstree(tmp_path / "typo", *command)
    assert result.exit_code == 1
    assert "There is no database in" in result.output
    assert not (tmp_path / "typo").exists()


@on_sqlite_only
def test_a_database_from_a_newer_release_is_refused_by_name(api, run):
    edit(api, "UPDATE alembic_version SET version_num = '0042'")
    assert re.search("A newer release .* 0042", run("verify").output)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"max_jobs": "many"}, "GLASSTREE_MAX_JOBS: "),
        ({"trusted_proxies": "10.0.0.0/8, nginx"}, "GLASSTREE_TRUSTED_PROXIES: 'nginx' does not"),
        ({"database_url": "hunter2"}, "GLASSTREE_DATABASE_URL is not a URL"),
        ({"database_url": f"postgresql://u:hunter2@127.0.0.1:{free_port()}/x"}, "cannot be reached"),
        ({"database_url": "sqlite:///x", "signing_key": "hunter2"}, "GLASSTREE_SIGNING_KEY"),
    ],
    ids=["number", "proxy", "url", "absent server", "signing key"],
)
def test_a_bad_setting_is_named_and_not_quoted(tmp_path, settings, complaint):
    result = glasstree(tmp_path, "verify", **settings)
    assert result.exit_code == 1
    assert complaint in result.output
    assert "hunter2" not in result.output


def usages(command, words):
    if isinstance(command, click.Group):
        for name, inner in command.commands.items():
            yield from usages(inner, f"{words} {name}")
    else:
        yield words, [name for option in command.params for name in option.opts if name.startswith("--")]


def test_the_manual_has_every_command_and_option():
    lines = "".join(Path(ROOT, "docs", name).read_text() for name in ("operations.md", "commands.md")).splitlines()
    for words, options in usages(main, "glasstree"):
        (row,) = (line for line in lines if line.startswith(f"| `{words}"))
        assert set(re.findall(r"--[a-z-]+", row)) == set(options), words


def test_the_manual_has_every_setting_with_its_default():
    manual = Path(ROOT, "docs", "operations.md").read_text()
    documented = dict(re.findall(r"^\| `GLASSTREE_(\w+)` \| *(.*?) *\|", manual, re.MULTILINE))
    defaults = {name.upper(): field.default for name, field in Settings.model_fields.items()}
    assert documented == {name: f"`{default}`" if default else "" for name, default in defaults.items()}
