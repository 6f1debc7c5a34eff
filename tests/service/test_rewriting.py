"""Erased values leave PostgreSQL's data files, which are read here byte for byte."""

import random
from contextlib import closing, suppress
from itertools import islice

import pytest
from psycopg.errors import LockNotAvailable
from sqlalchemy import event, func, insert, make_url, select

from glasstree_service.errors import Unavailable
from glasstree_service.store import predictions, rewriting, tables
from glasstree_service.store.backends import PostgreSQL
from glasstree_service.store.database import Store
from glasstree_service.usecases.summarising import catch_up
from tests.service.fixtures import sql
from tests.service.test_erasure import CLINICS

pytestmark = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def on_disk(postgresql, database_url):
    """Every byte of the database's tables, indexes and catalogues."""

    def read():
        with postgresql.connect(database_url.rpartition("/")[2]) as connection:
            [oid] = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
            connection.execute("CHECKPOINT")
        return contents(postgresql.folder / "data/base" / str(oid))

    return read


def contents(folder):
    found = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError, IsADirectoryError):
            found.append(path.read_bytes())
    return b"".join(found)


def add(db, seqs):
    db.execute(insert(tables.predictions), [{"seq": seq, "inputs": b"<value %d>" % seq} for seq in seqs])


def test_nothing_erased_is_in_the_files_when_the_answer_comes(api, on_disk):
    model = api.train(CLINICS, target="y", subgroups="clinic")["id"]
    for reference in ("MRN-stays", "MRN-goes", "MRN-goes"):
        made = api.predict(model, {"clinic": "St Elsewhere"}, reference=reference)
        api.post(f"/predictions/{made['id']}/outcomes", json={"outcome": "a"})
    catch_up(api.service, model)
    api.finish_jobs()
    sql(api, "ANALYZE predictions, outcomes, summaries, phrasebooks, pieces")
    salts = [salt for [salt] in sql(api, "SELECT salt FROM outcomes WHERE seq > (SELECT min(seq) FROM outcomes)")]
    [(summary,)] = sql(api, "SELECT content FROM summaries WHERE span = 'day'")
    traces = [b"MRN-goes", *salts, summary]
    before = on_disk()
    assert [trace in before for trace in traces] == [True] * 4

    api.delete("/predictions", query={"reference": "MRN-goes"})
    after = on_disk()
    assert [trace in after for trace in [b"MRN-stays", *traces]] == [True] + [False] * 4
    assert api.verification()["intact"]

    api.delete(f"/models/{model}")
    after = on_disk()
    assert [trace in after for trace in (b"MRN-stays", b"Our Lady of Mistakes,b\nSt Elsewhere")] == [False, False]
    assert sql(api, "SELECT * FROM rewrites") == []
    assert api.verification()["intact"]


def test_rows_that_are_added_or_erased_between_any_two_steps(service, on_disk):
    rng, store, kept = random.Random(0), service.store, set(range(60))
    with store.writing() as db:
        add(db, kept)
    for seq in range(60, 90):
        with store.writing() as db:
            add(db, [seq])
            predictions.blank(db, [gone := rng.choice(sorted(kept))])
        kept = kept - {gone} | {seq}
        rewriting.hasten(store)
        next(rewriting.steps(store, 20))  # afresh each time, as after a crash
        with store.reading() as db:
            found = db.execute(select(tables.predictions.c["seq", "inputs"]).order_by("seq")).all()
        assert found == [(each, b"<value %d>" % each if each in kept else None) for each in range(seq + 1)]
    list(rewriting.steps(store, 20))
    files = on_disk()
    assert {seq for seq in range(90) if b"<value %d>" % seq in files} == kept


@pytest.mark.parametrize("steps_before", [0, 1, 4])
def test_a_snapshot_sees_every_row_and_holds_up_only_the_rewrite(service, steps_before):
    store = service.store
    with store.writing() as db:
        add(db, range(50))
        rewriting.request(db, tables.predictions)
    assert list(rewriting.steps(store, 20)) == [], "only an erasure is urgent"
    rewriting.hasten(store)
    list(islice(rewriting.steps(store, 20), steps_before))
    with store.reading() as backup:
        backup.execute(select(tables.keys))
        list(rewriting.steps(store, 20))
        with store.writing() as db:
            add(db, [50])
        assert backup.scalar(select(func.count()).select_from(tables.predictions)) == 50
    assert list(rewriting.steps(store, 20))
    with store.reading() as db:
        assert db.scalars(select(tables.predictions.c.seq).order_by("seq")).all() == list(range(51))
        assert db.execute(select(tables.rewrites)).all() == []


def test_a_stream_of_erasures_puts_no_table_off(service):
    store = service.store
    with store.writing() as db:
        add(db, range(30))
        rewriting.request(db, tables.summaries)
    for _ in range(4):
        with store.writing() as db:
            rewriting.request(db, tables.predictions)
        rewriting.hasten(store)
        list(islice(rewriting.steps(store, 20), 2))
    with store.reading() as db:
        assert "summaries" not in db.scalars(select(tables.rewrites.c.name)).all()


def test_a_user_who_does_not_own_the_tables_is_told_so(service, database_url):
    with service.store.writing() as db:
        db.exec_driver_sql("CREATE ROLE guest LOGIN IN ROLE pg_read_all_data, pg_write_all_data")
        rewriting.request(db, tables.predictions)
    with closing(Store(PostgreSQL(make_url(database_url).set(username="guest")))) as guest:
        rewriting.hasten(guest)
        with pytest.raises(Unavailable, match="must own the tables"):
            list(rewriting.steps(guest, 20))
    assert list(rewriting.steps(service.store, 20)), "the owner can still do it"


@pytest.fixture
def other_program(service, postgresql, database_url):
    """Its connection, while a rewrite of five predictions is due."""
    with service.store.writing() as db:
        add(db, range(5))
        rewriting.request(db, tables.predictions)
    rewriting.hasten(service.store)
    with postgresql.connect(database_url.rpartition("/")[2]) as connection:
        yield connection


def test_a_dump_that_has_its_snapshot_and_not_yet_its_locks_sees_every_row(service, other_program):
    other_program.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    list(rewriting.steps(service.store, 20))
    assert other_program.execute("SELECT count(*) FROM predictions").fetchone() == (5,)
    other_program.execute("COMMIT")
    assert list(rewriting.steps(service.store, 20))


@pytest.mark.parametrize("statement", ["TRUNCATE", "DROP"])
def test_so_does_one_that_takes_its_snapshot_at_the_last_moment(service, other_program, statement):
    begun = []

    @event.listens_for(service.store.engine, "after_cursor_execute")
    def begin_the_dump(_db, _cursor, text, *_):
        if text.startswith(statement):
            begun.append(other_program.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"))

    list(rewriting.steps(service.store, 20))
    assert len(begun) == 1
    assert other_program.execute("SELECT count(*) FROM predictions").fetchone() == (5,)


def test_no_reader_begins_while_the_moved_table_is_dropped(service, other_program):
    """LOCK TABLE fails if a child goes while it lists them, so it must be kept waiting at the parent."""
    waited = []

    @event.listens_for(service.store.engine, "before_cursor_execute")
    def try_to_begin(_db, _cursor, text, *_):
        if text.startswith("DROP"):
            with pytest.raises(LockNotAvailable) as refusal:
                other_program.execute("SELECT 1; LOCK TABLE ONLY predictions IN ACCESS SHARE MODE NOWAIT")
            waited.append(refusal)

    list(rewriting.steps(service.store, 20))
    assert len(waited) == 1
