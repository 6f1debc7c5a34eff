import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event, select

from glasstree_service import clock
from glasstree_service.context import ChunkSizes, Service
from glasstree_service.settings import Settings
from glasstree_service.store import copying
from glasstree_service.store.tables import metadata
from glasstree_service.usecases import backing_up, files
from glasstree_service.usecases.keys import ensure_admin_key
from tests.ops.support import glasstree, reopened
from tests.service.fixtures import EXAM_TEST, everything_stored, on_sqlite_only


@pytest.fixture
def backup(api, database_url, tmp_path):
    model = api.train(name="exam")["id"]
    api.acting_as("reviewer").sign_off(model)
    api.upload(f"/models/{model}/evaluations", EXAM_TEST)
    api.predict(model, reference="kept")
    api.delete(f"/predictions/{api.predict(model, reference='erased-4471')['id']}")
    return back_up(api, database_url, tmp_path / "backup")


def back_up(api, database_url, file):
    result = glasstree(api.service.settings.home, "backup", file, database_url=database_url)
    assert result.exit_code == 0, result.output
    return file


def rows_of(service, name):
    with service.store.glancing() as db:
        return db.execute(select(table := metadata.tables[name]).order_by(*table.primary_key)).all()


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_backup_restores_into_either_database(request, api, backup, tmp_path, into):
    url = request.getfixturevalue("postgresql").new_database() if into == "postgresql" else None
    unchanged = backup.read_bytes()
    result = glasstree(tmp_path / "new", "restore", backup, database_url=url)
    assert result.exit_code == 0, result.output
    assert api.service.signer.public_key in result.output
    assert backup.read_bytes() == unchanged
    assert glasstree(tmp_path / "new", "verify", database_url=url).exit_code == 0

    with reopened(tmp_path / "new", api.secret, url) as restored:
        for name in ("models", "evaluations", "predictions", "keys", "pieces", "jobs"):
            assert rows_of(restored.service, name) == rows_of(api.service, name) != []
        assert restored.events()[:-1] == api.events()
        assert restored.events()[-1]["kind"] == "backup_restored"
        assert restored.predict("exam")["text"] == api.predict("exam")["text"]
        assert restored.train(name="exam")["version"] == 2
        assert restored.verification()["intact"]


@on_sqlite_only
def test_a_backup_is_one_private_file_without_secrets_or_erased_values(api, backup):
    content = backup.read_bytes()
    assert b"kept" in content
    assert not any(text.encode() in content for text in ("erased-4471", api.secret, api.service.signer.secret))
    assert backup.stat().st_mode & 0o777 == 0o600
    assert {path.name for path in backup.parent.iterdir()} == {"home", "backup"}


def test_a_backup_is_of_one_moment_while_others_write(api, tmp_path, monkeypatch):
    model, copy_all = api.train()["id"], copying.copy_all
    before, meanwhile = api.predict(model)["id"], []

    def predict(*_):
        with ThreadPoolExecutor() as thread:
            meanwhile.append(thread.submit(api.predict, model).result())

    def copy_with_a_write_after_each_read(source, *arguments):
        event.listen(source, "after_cursor_execute", predict)
        copy_all(source, *arguments)

    api.service.chunk_sizes = ChunkSizes(backup=2)
    with monkeypatch.context() as patch:
        patch.setattr(copying, "copy_all", copy_with_a_write_after_each_read)
        backing_up.back_up(api.service, tmp_path / "backup")
    assert meanwhile
    assert glasstree(tmp_path / "new", "restore", tmp_path / "backup").exit_code == 0
    with reopened(tmp_path / "new", api.secret) as restored:
        assert [item["id"] for item in restored.get("/predictions").json["items"]] == [before]
        assert restored.verification()["intact"]


@on_sqlite_only
def test_files_of_many_pieces_come_back_whole(api, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 10)
    content = bytes(range(256)) * 2
    file_id = files.save(api.service, content).id
    glasstree(tmp_path / "new", "restore", back_up(api, None, tmp_path / "backup"))
    with reopened(tmp_path / "new", api.secret) as restored:
        assert files.read(restored.service, file_id) == content


@on_sqlite_only
def test_nothing_is_overwritten_unasked(api, backup, tmp_path):
    assert "never overwrites" in glasstree(api.service.settings.home, "backup", backup).output
    assert "There is no folder" in glasstree(api.service.settings.home, "backup", tmp_path / "no" / "file").output
    home = tmp_path / "new"
    glasstree(home, "restore", backup)
    with reopened(home, api.secret) as restored:
        restored.predict("exam", reference="later-9902")
    assert "not empty" in glasstree(home, "restore", backup).output
    assert b"later-9902" in (home / "glasstree.db").read_bytes()
    assert glasstree(home, "restore", "--replace", backup).exit_code == 0
    assert b"later-9902" not in (home / "glasstree.db").read_bytes()
    assert glasstree(home, "verify").exit_code == 0


def erase_after_a_backup(api, database_url, file):
    """One of every kind. Gives a check of the restored service."""
    names = ("Tableford", "Draftham", "Retiring", "Keptwell")
    tables = [b"clinic,y\n" + f"{name} North,a\n{name} South,b\n".encode() * 6 for name in names]
    bare, draft, retired, kept = (api.train(table, target="y")["id"] for table in tables)
    for model, name, reference in [(draft, "Draftham", "P-0"), *((kept, "Keptwell", f"MRN-{n}") for n in range(3))]:
        last = api.predict(model, {"clinic": f"{name} North"}, reference=reference)
    key = api.post("/keys", json={"name": "leaver", "role": "reviewer"}).json
    back_up(api, database_url, file)
    api.delete(f"/models/{bare}/table")
    api.delete(f"/models/{draft}")
    api.sign_off(retired, "retired")
    api.post(f"/models/{retired}/erasure", json={"reason": "Withdrawn."})
    api.delete("/predictions", query={"reference": "MRN-1"})
    api.delete(f"/predictions/{last['id']}")
    api.delete(f"/keys/{key['id']}")

    def check(restored):
        stored = everything_stored(restored)
        gone = (b"Tableford North,a", b"Draftham", b"Retiring", b"MRN-1", b"MRN-2")
        assert [trace for trace in (*gone, b"Keptwell North,a", b"MRN-0") if trace in stored] == [
            b"Keptwell North,a",
            b"MRN-0",
        ]
        assert [each["id"] for each in restored.get("/models").json["items"]] == [kept, bare]
        restored.with_key(key["key"]).get("/models", expect=401)
        assert restored.verification()["intact"]

    return check


def test_a_restore_brings_back_nothing_that_was_erased_or_revoked_since(request, api, database_url, tmp_path):
    file, home = tmp_path / "backup", api.service.settings.home
    check = erase_after_a_backup(api, database_url, file)
    (log := tmp_path / "log.jsonl").write_bytes(api.get("/audit/events.jsonl").data)
    erasures = (home / "erasures.jsonl").read_bytes()
    assert b"MRN" not in erasures

    def restore(folder, *options):
        result = glasstree(tmp_path / folder, "restore", file, *options, database_url=url)
        assert "were repeated: 7." in result.output
        with reopened(tmp_path / folder, api.secret, url) as restored:
            check(restored)

    url = database_url and request.getfixturevalue("postgresql").new_database()
    if url is None:
        (tmp_path / "lost its database").mkdir()
        (tmp_path / "lost its database/erasures.jsonl").write_bytes(b'{"kind":"model_era' + erasures)
        restore("lost its database")
        with closing(Service.open(Settings(home=tmp_path / "new"))) as started_afresh:
            ensure_admin_key(started_afresh)
        assert "Nothing here tells" in glasstree(tmp_path / "new", "restore", file, "--replace").output
        assert "is neither" in glasstree(tmp_path / "new", "restore", file, "--replace", "--erasures", file).output
    restore("new", "--replace", "--erasures", log)
    (tmp_path / "new/erasures.jsonl").unlink()
    restore("new", "--replace")  # from the log that it replaces


@on_sqlite_only
def test_an_id_that_is_used_again_and_a_model_whose_deletion_failed_are_restored(api, tmp_path):
    model = api.train()["id"]
    made = api.predict(model, reference="kept")["id"]
    earlier = [("model_erased", model), ("prediction_erased", made)]
    lines = [json.dumps({"kind": kind, "subject": subject, "at": "2020"}) for kind, subject in earlier]
    lines.append(json.dumps({"kind": "model_deleted", "subject": model, "at": clock.now()}))
    api.acting_as("reviewer").sign_off(model)
    (old := tmp_path / "old").write_text("\n".join(lines))
    result = glasstree(tmp_path / "new", "restore", back_up(api, None, tmp_path / "backup"), "--erasures", old)
    assert "were repeated: 0." in result.output


def edited(statement):
    def edit(file):
        with closing(sqlite3.connect(file)) as db, db:
            db.executescript(statement)

    return edit


SPOILT = [
    (edited("UPDATE audit_events SET actor = 'Eve' WHERE seq = 2"), "is not intact"),
    (edited("UPDATE alembic_version SET version_num = '9999'"), "A newer release"),
    (edited("DROP TABLE alembic_version"), "is not a backup"),
    (edited("DROP TABLE jobs"), "is damaged"),
    (lambda file: file.write_bytes(file.read_bytes()[:50_000]), "is damaged"),
    (lambda file: file.write_bytes(b"hours,sleep\n" * 100), "is not a backup"),
    (lambda file: file.write_bytes(b""), "is not a backup"),
    (lambda file: file.with_name(f"{file.name}-wal").touch(), "part of it is in another file"),
]


@on_sqlite_only
def test_a_spoilt_backup_is_refused_and_the_store_is_left_as_it_was(backup, tmp_path):
    home, spoilt = tmp_path / "new", tmp_path / "spoilt"
    glasstree(home, "restore", backup)
    before = glasstree(home, "verify").output
    for spoil, complaint in SPOILT:
        spoilt.write_bytes(backup.read_bytes())
        spoil(spoilt)
        result = glasstree(home, "restore", "--replace", spoilt)
        assert result.exit_code == 1
        assert complaint in result.output
        assert glasstree(home, "verify").output == before
