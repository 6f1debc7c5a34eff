"""A real `glasstree serve` on each database: does training hold anything up, and what does running it take?"""

import http.client
import itertools
import multiprocessing
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.made_up_tables import Shape
from benchmarks.timing import Result, duration
from glasstree_service import demo
from tests.ops.support import Load, living_processes, start_training
from tests.servers import GLASSTREE, PostgreSQL, Server, environment, serving

LARGE = Shape(1_000_000)
CONNECTIONS = 4
EXPLANATIONS_A_SECOND = 100
PREDICTIONS = 5_000


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = folder / "large.csv"
        pyarrow.csv.write_csv(pa.Table.from_pandas(LARGE.table().round(4)), table)
        sizing = list(_sizing(folder, table))
        yield from _while_training("SQLite", folder / "sqlite", table, None)
        with PostgreSQL(fsync=True) as server:
            yield from _while_training("PostgreSQL", folder / "postgresql", table, server.new_database())
        yield from sizing
        yield from _commands(folder, table)


def _while_training(database: str, home: Path, table: Path, url: str | None) -> Iterator[Result]:
    """From the first byte of the upload until the model is stored."""
    with serving(home, workers=2, database_url=url) as server:
        small = Shape(5_000).table()
        model = server.http.post("/api/v1/models?target=y&max_depth=6", data=small.to_csv(index=False)).json()["id"]
        path = f"/api/v1/models/{model}/explanation?{urlencode(small.drop(columns='y').iloc[0].to_dict())}"
        yield _latencies(f"{database}: 201 for the births table", [_train_births(server) for _ in range(10)], 1)

        stop = home / "stop"
        explanations = f"{database}: {EXPLANATIONS_A_SECOND} explanations a second"
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
            explain_for = partial(apart.submit, _explain_steadily, server.port, server.key, path, stop)
            explain_for(1).result()  # warms both sides
            yield _latencies(f"{explanations}, idle", explain_for(5).result())
            measuring, started = explain_for(3600), time.perf_counter()
            try:
                _train_large(server, table, lambda: None)
            finally:
                stop.touch()
            meanwhile = f"while {LARGE.rows:,} rows train ({duration(time.perf_counter() - started)})"
            yield _latencies(f"{explanations}, {meanwhile}", measuring.result(), 0.05)


def _train_large(server: Server, table: Path, meanwhile: Callable[[], None]) -> None:
    with table.open("rb") as upload:
        job_id = start_training(server.http, upload, target="y")
    while (job := server.http.get(f"/api/v1/jobs/{job_id}").json())["ended_at"] is None:
        meanwhile()
        time.sleep(0.5)
    assert job["status"] == "done", job


def _train_births(server: Server) -> float:
    started = time.perf_counter()
    answer = server.http.post("/api/v1/models?target=lowbirthweight", data=demo.TABLE.read_bytes())
    assert answer.status_code == 201, answer.text
    return time.perf_counter() - started


def _explain_steadily(port: int, key: str, path: str, stop: Path, seconds: float) -> list[float]:
    """Each request is timed from when it was due, so that a stall counts against every request that it delays."""
    start = time.perf_counter()

    def on_one_connection(first: int) -> list[float]:
        connection, latencies = http.client.HTTPConnection("127.0.0.1", port), []
        for number in itertools.count(first, CONNECTIONS):
            due = start + number / EXPLANATIONS_A_SECOND
            if due > start + seconds or stop.exists():
                break
            time.sleep(max(0, due - time.perf_counter()))
            connection.request("GET", path, headers={"Authorization": f"Bearer {key}"})
            answer = connection.getresponse()
            assert answer.read()
            assert answer.status == 200
            latencies.append(time.perf_counter() - due)
        return latencies

    with ThreadPoolExecutor(CONNECTIONS) as threads:
        return list(itertools.chain.from_iterable(threads.map(on_one_connection, range(CONNECTIONS))))


def _latencies(work: str, seconds: list[float], most: float | None = None) -> Result:
    median, tail, worst = np.percentile(seconds, [50, 99, 100])
    figures = {
        "Requests": f"{len(seconds):,}",
        "Median": duration(median),
        "99%": duration(tail),
        "Worst": duration(worst),
    }
    return Result(work, figures, f"99% under {duration(most)}", tail < most) if most else Result(work, figures)


def _sizing(folder: Path, table: Path) -> Iterator[Result]:
    home, started = folder / "sizing", time.perf_counter()
    with serving(home, "--demo", workers=2) as server:
        yield _figure(
            "First start with the example, until /healthz answers 200", duration(time.perf_counter() - started)
        )
        idle = _megabytes(server)
        figures = {"On SQLite": f"{idle:,.0f} MB"}
        yield Result("Memory when idle, two web processes and a worker", figures, "Under 400 MB", idle < 400)

        model = server.http.get("/api/v1/models").json()["items"][0]["id"]
        load, before = Load(model, demo.ONE_BIRTH), _backed_up(home, folder / "before")[0]
        with load.running([server.client() for _ in range(CONNECTIONS)]):
            load.wait_for_more(PREDICTIONS)
        count, (size, seconds) = len(load.acknowledged), _backed_up(home, folder / "predictions")
        yield _figure("Disk for a recorded prediction of the example", f"{(size - before) / count / 1000:.1f} kB")
        yield _figure(f"`backup` of {count:,} predictions", duration(seconds))
        yield _figure(
            "`restore` of that, verified", duration(_timed(folder / "restored", "restore", folder / "predictions"))
        )

        memory, births = [], []

        def look() -> None:
            memory.append(_megabytes(server))
            if len(memory) % 10 == 1:
                births.append(_train_births(server))

        _train_large(server, table, look)
        large = f"{LARGE} trains, from {table.stat().st_size / 1e6:.0f} MB of CSV"
        yield _figure(f"Most memory seen while {large}", f"{max(memory):,.0f} MB")
        yield _figure("Slowest 201 for the births table meanwhile", duration(max(births)))
        size, seconds = _backed_up(home, folder / "large")
        yield _figure(f"`backup` of {size / 1e6:.0f} MB with that table", duration(seconds))
        yield _figure(
            "`restore` of that, verified", duration(_timed(folder / "restored-large", "restore", folder / "large"))
        )


def _commands(folder: Path, large: Path) -> Iterator[Result]:
    def cpu(*arguments: object) -> str:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        _timed(folder / "unused", *arguments)
        return duration(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)

    yield Result("`glasstree --help`", {"CPU": cpu("--help")})
    model, out = folder / "model.json", ("-o", folder / "out")
    for name, table, target in (("the births table", demo.TABLE, "lowbirthweight"), (str(LARGE), large, "y")):
        for command, *arguments in (
            ("train", table, "--target", target, "--max-depth", 6, "--no-examine", "-o", model),
            ("predict", model, table, *out),
            ("evaluate", model, table),
            ("export", model, "sql", *out),
        ):
            yield Result(f"`glasstree {command}`, for {name}", {"CPU": cpu(command, *arguments)})


def _figure(work: str, figure: str) -> Result:
    return Result(work, {"On SQLite": figure})


def _backed_up(home: Path, file: Path) -> tuple[int, float]:
    seconds = _timed(home, "backup", file)
    return file.stat().st_size, seconds


def _timed(home: Path, *arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([*GLASSTREE, *map(str, arguments)], env=environment(home), check=True, capture_output=True)
    return time.perf_counter() - started


def _megabytes(server: Server) -> float:
    """Of all the server's processes, with shared pages counted once, as Linux reports it."""
    kilobytes = 0
    for pid, group in living_processes().items():
        if group == server.process.pid:
            with suppress(OSError):
                kilobytes += sum(
                    map(int, re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M))
                )
    return kilobytes / 1024
