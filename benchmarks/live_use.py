"""Recording by batch, disk for each prediction, and monitoring at a million predictions against ten thousand.

Requests go through the Flask app in this process, one at a time. Recording is timed by this process's CPU time. That
leaves out PostgreSQL's own, and the wait for the disk, which a batch spares.
"""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from benchmarks.made_up_tables import Shape
from benchmarks.timing import Result, cpu_seconds, duration, times
from glasstree_service import demo
from glasstree_service.access import OPERATOR
from glasstree_service.app import create_app
from glasstree_service.context import Service
from glasstree_service.settings import Settings
from glasstree_service.usecases.keys import ensure_admin_key
from glasstree_service.usecases.staging import stage_table
from glasstree_service.usecases.summarising import catch_up
from glasstree_service.usecases.training import Training, train_model
from tests.live_years import OPTIONS, population
from tests.servers import PostgreSQL

SINGLES, BATCH = 1_000, 20_000
FEW, MANY, AT_ONCE = 10_000, 1_000_000, 100_000


class Deployment:
    def __init__(self, service: Service, table: pd.DataFrame, options: dict) -> None:
        self.service, self.recorded = service, 0
        self.outcome = [options[name] for name in ("target", "event") if name in options]
        staged = stage_table(service, OPERATOR, io.BytesIO(table.to_csv(index=False).encode()))
        order = Training(table_id=staged.id, options={"max_depth": 6, "unknown": "majority"} | options)
        self.model = train_model(service, OPERATOR, order).id
        self._patient = orjson.loads(table.drop(columns=self.outcome).iloc[0].to_json())
        self._client = create_app(service).test_client()
        self._headers = {"Authorization": f"Bearer {ensure_admin_key(service)}"}

    def post(self, route: str, **request: object) -> None:
        answer = self._client.post(f"/api/v1/models/{self.model}/{route}", headers=self._headers, **request)
        assert answer.status_code < 300, answer.text
        assert answer.data

    def one_at_a_time(self, rows: list[dict]) -> None:
        for number, inputs in enumerate(rows):
            self.post("predictions", json={"inputs": inputs, "reference": f"patient {number}"})

    def as_files(self, patients: pd.DataFrame, days: np.ndarray) -> tuple[bytes, bytes]:
        """A batch, and its outcomes."""
        table = patients.assign(
            reference=[f"P-{self.recorded + number}" for number in range(len(patients))],
            seen=np.datetime64("2025-01-01") + days,
        )
        self.recorded += len(table)
        outcomes = table[["reference", *self.outcome]]
        return table.drop(columns=self.outcome).to_csv(index=False).encode(), outcomes.to_csv(index=False).encode()

    def by_batch(self, batch: bytes) -> None:
        self.post("batches?reference=reference&occurred_at=seen", data=batch)

    def monitoring_seconds(self, period: str) -> float:
        """The best of five. A new prediction comes before each, so that the findings are worked out afresh."""
        path, seconds = f"/api/v1/models/{self.model}/monitoring?period={period}", []
        for _ in range(5):
            self.post("predictions", json={"inputs": self._patient, "occurred_at": "2025-12-31"})
            seconds.append(cpu_seconds(lambda: self._client.get(path, headers=self._headers).json["periods"]))
        return min(seconds)

    def disk_bytes(self) -> int:
        self.service.store.scrub()
        if self.service.store.engine.name == "sqlite":
            return (self.service.settings.home / "glasstree.db").stat().st_size
        with self.service.store.glancing() as db:
            return db.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()


@contextmanager
def deployed(table: pd.DataFrame, options: dict, url: str | None = None) -> Iterator[Deployment]:
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Service.open(Settings(home=Path(home), database_url=url))) as service,
    ):
        yield Deployment(service, table, options)


def run() -> Iterator[Result]:
    births = pd.read_csv(demo.TABLE)
    tables = {
        "births": (births, "lowbirthweight"),
        "20 numbers of 17 digits": (Shape(BATCH).table(seed=1), "y"),
    }
    with PostgreSQL(fsync=True) as server:
        for name, (table, target) in tables.items():
            for database, url in {"SQLite": None, "PostgreSQL": server.new_database()}.items():
                with deployed(table, {"target": target}, url) as deployment:
                    yield _recording(f"{name}, {database}", deployment, table)
    yield from _monitoring(
        "classes",
        births,
        {"target": "lowbirthweight"},
        lambda rows, random: births.sample(rows, replace=True, random_state=random),
    )
    # No two of these outcomes are equal, and of all kinds they take the most bins.
    followed = partial(population, "survival")
    yield from _monitoring(
        "survival", followed(5_000, np.random.default_rng(0)), {"target": "y", **OPTIONS["survival"]}, followed
    )


def _recording(work: str, deployment: Deployment, table: pd.DataFrame) -> Result:
    patients = table.sample(BATCH, replace=True, random_state=0)
    rows = orjson.loads(orjson.dumps(patients[:SINGLES].drop(columns=deployment.outcome).to_dict("records")))  # no NaN
    batch, outcomes = deployment.as_files(patients, np.arange(BATCH) * 30 // BATCH)
    deployment.one_at_a_time(rows[:200])
    before = deployment.disk_bytes()
    single = cpu_seconds(partial(deployment.one_at_a_time, rows)) / SINGLES
    between = deployment.disk_bytes()
    batched = cpu_seconds(partial(deployment.by_batch, batch)) / BATCH
    after = deployment.disk_bytes()
    counted = cpu_seconds(partial(catch_up, deployment.service, deployment.model)) / (SINGLES + BATCH)
    figures = {
        "One prediction": duration(single),
        "A batch's rate": times(single / batched),
        "Summarising, of one's time": f"{counted / single:.1%}",
        "An outcome by table": duration(cpu_seconds(partial(deployment.post, "outcomes", data=outcomes)) / BATCH),
        "Disk for one": f"{(between - before) / SINGLES / 1000:.2f} kB",
        "In a batch": f"{(after - between) / BATCH / 1000:.2f} kB",
    }
    is_met = single >= 20 * batched and counted <= 0.05 * single and between - before <= 1500 * SINGLES
    return Result(work, figures, "20x, 5%, 1.5 kB", is_met)


def _monitoring(
    kind: str, table: pd.DataFrame, options: dict, draw: Callable[[int, np.random.Generator], pd.DataFrame]
) -> Iterator[Result]:
    """A year's predictions, each with its outcome."""
    with deployed(table, options) as few, deployed(table, options) as many:
        for deployment, rows in ((few, FEW), (many, MANY)):
            for start in range(0, rows, AT_ONCE):
                numbers = np.arange(start, min(start + AT_ONCE, rows))
                patients = draw(len(numbers), np.random.default_rng(start + 1))
                batch, outcomes = deployment.as_files(patients, numbers * 365 // rows)
                deployment.by_batch(batch)
                deployment.post("outcomes", data=outcomes)
            catch_up(deployment.service, deployment.model)
        for period in ("month", "week", "day"):
            small, large = (each.monitoring_seconds(period) for each in (few, many))
            figures = {f"{FEW:,}": duration(small), f"{MANY:,}": duration(large), "Ratio": times(large / small)}
            yield Result(f"A year's monitoring of {kind} by {period}", figures, "at most 2x", large <= 2 * small)
