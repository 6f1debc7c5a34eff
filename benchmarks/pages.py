"""Pages, over HTTP from a real `glasstree serve`. "First" is in a process that has just started."""

import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from requests import Response

from benchmarks.timing import Result, duration
from glasstree_service import demo
from tests.random_tables import random_table
from tests.servers import Http, Server, serving

_FIRST_SECONDS, _LATER_SECONDS = 2.0, 0.2
_TARGET = "first under 2 s, later under 200 ms"
_RUNS = 7


def run() -> Iterator[Result]:
    table = random_table(0, 15_000, numeric=12, categorical=8).to_csv(index=False).encode()
    coded = random_table(1, 30_000).assign(code=[f"K{row % 10_000}" for row in range(30_000)])
    orders = {
        "births, default options": (demo.TABLE.read_bytes(), {"target": "lowbirthweight"}),
        "15,000 rows, default options": (table, {"target": "y"}),
        "500 leaves": (table, {"target": "y", "max_leaves": 500, "min_samples_leaf": 1}),
        "2,000 leaves": (table, {"target": "y", "max_leaves": 2000, "min_samples_leaf": 1}),
        "10,000 categories": (
            coded.to_csv(index=False).encode(),
            {"target": "y", "max_leaves": 8, "features": ["code", "x0"]},
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        with serving(home, wait_seconds=100) as server:
            models = {
                name: server.http.post("/api/v1/models", data=content, params=options).json()["id"]
                for name, (content, options) in orders.items()
            }
        for name, model in models.items():
            with serving(home, "--no-jobs") as server, _signed_in(server) as browser:
                yield _timed(f"Report: {name}", browser.get, f"/models/{model}", has_target="default" in name)
                yield _timed(f"Contest: {name}", browser.get, f"/models/{model}/nodes/1")
                yield _timed(f"Map: {name}", browser.get, f"/models/{model}/map")
                yield _timed(f"Edit: {name}", browser.get, f"/models/{model}/edits")
        with serving(home, "--no-jobs") as server, _signed_in(server) as browser:
            yield _timed("List of models", browser.get, "/")
            yield _timed("Log", browser.get, "/log")
            form = {"data": {"form_token": _form_token(browser)}, "files": {"file": table}}
            yield _timed("Preview of 15,000 rows", lambda path: browser.post(path, **form), "/train/columns")


def _signed_in(server: Server) -> Http:
    browser = Http(server.url)
    fields = {"form_token": _form_token(browser), "key": server.key}
    browser.post("/sign-in", data=fields, allow_redirects=False).raise_for_status()
    return browser


def _form_token(browser: Http) -> str:
    return re.findall(r'"form_token" value="(\w+)"', browser.get("/sign-in").text)[0]


def _timed(work: str, ask: Callable[[str], Response], path: str, *, has_target: bool = False) -> Result:
    seconds = []
    for _ in range(1 + _RUNS):
        start = time.perf_counter()
        page = ask(path)
        seconds.append(time.perf_counter() - start)
        assert (page.status_code, page.history) == (200, [])
    first, later = seconds[0], statistics.median(seconds[1:])
    figures = {
        "First": duration(first),
        "Later (median)": duration(later),
        "Size": f"{len(page.content) / 1e3:,.0f} kB",
    }
    met = first < _FIRST_SECONDS and later < _LATER_SECONDS
    return Result(work, figures, _TARGET, met) if has_target else Result(work, figures)
