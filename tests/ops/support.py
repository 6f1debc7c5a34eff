"""What the tests of operations do again and again."""

import itertools
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import requests
from click.testing import CliRunner

from glasstree_service.app import create_app
from glasstree_service.cli import main
from glasstree_service.context import Service
from glasstree_service.settings import Settings
from glasstree_service.store.backends import SQLite
from glasstree_service.store.database import Store
from tests.servers import environment, until, working
from tests.service.fixtures import EXAM, STUDENT, Api

AT_ONCE = {"Prefer": "respond-async"}


def glasstree(home, *arguments, **settings):
    """Run a command in this process."""
    variables = dict.fromkeys(os.environ) | environment(home, **settings)
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False)


@contextmanager
def reopened(home, secret, database_url=None):
    with closing(Service.open(Settings(home=home, database_url=database_url))) as service, working(service):
        yield Api(service, create_app(service), secret)


def slow_table():
    """Large enough for the lane of large jobs, and for a test to act while it trains."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60_000, 8)).round(4), columns=list("abcdefgh"))
    frame["result"] = np.where(frame["a"] + frame["b"] * frame["c"] + random.normal(size=len(frame)) > 0, "yes", "no")
    return frame.to_csv(index=False).encode()


def train_exam(http):
    answer = http.post("/api/v1/models?target=result&max_depth=2", data=EXAM)
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def start_training(http, table, **options):
    options = {"target": "result", "method": "cart"} | options
    answer = http.post("/api/v1/models", params=options, data=table, headers=AT_ONCE)
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]


def job_when(http, job_id, *statuses):
    def reached():
        job = http.get(f"/api/v1/jobs/{job_id}").json()
        return job["status"] in statuses and job

    return until(reached, f"the job to be {statuses}")


def ended_job(http, job_id):
    return job_when(http, job_id, "done", "failed", "cancelled")


def process_of(command, job_id, attempt=1):
    """The pid of a job's process, once it has started."""
    return command.wait_until(lambda: command.logged("job started", job=job_id)[attempt - 1 :], "the job")[0]["pid"]


def freeze(server, pid):
    """Stop a job's process, at a moment when it does not hold SQLite's write lock."""
    with closing(Store(SQLite(server.home / "glasstree.db"))) as store, store.writing():
        os.kill(pid, signal.SIGSTOP)


def living_processes():
    """The process group of each pid."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return {int(pid): int(group) for pid, group, state in map(str.split, table.splitlines()) if state[0] != "Z"}


def children_of(pid):
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    return {int(child) for child, parent in map(str.split, table.splitlines()) if int(parent) == pid}


def every_item(http, path):
    while path:
        page = http.get(path).json()
        yield from page["items"]
        path = page["next"] and page["next"].removeprefix(http.url)


class Load:
    """Clients that record predictions without pause, and keep what was acknowledged."""

    def __init__(self, model, inputs=STUDENT):
        self.acknowledged = {}
        self.statuses = set()
        self._model = model
        self._inputs = inputs
        self._numbers = itertools.count()

    @contextmanager
    def running(self, clients):
        stopping = threading.Event()
        with ThreadPoolExecutor(len(clients)) as threads:
            runs = [threads.submit(self._predict_until, stopping, client) for client in clients]
            try:
                yield
            finally:
                stopping.set()
            for run in runs:
                run.result()

    def wait_for_more(self, count):
        wanted = len(self.acknowledged) + count
        until(lambda: len(self.acknowledged) >= wanted, "more predictions")

    def assert_all_kept(self, http):
        kept = {item["id"]: item["reference"] for item in every_item(http, "/api/v1/predictions?limit=1000")}
        assert self.acknowledged
        assert self.acknowledged.items() - kept.items() == set()
        verification = http.get("/api/v1/audit/verification").json()
        assert verification["intact"], verification

    def _predict_until(self, stopping, client):
        with client:
            while not stopping.is_set():
                reference = f"patient {next(self._numbers)}"
                body = {"inputs": self._inputs, "reference": reference}
                try:
                    answer = client.post(f"/api/v1/models/{self._model}/predictions", json=body)
                except requests.RequestException:
                    self.statuses.add(None)
                    stopping.wait(0.02)
                    continue
                self.statuses.add(answer.status_code)
                if answer.status_code == 201:
                    self.acknowledged[answer.json()["id"]] = reference
                else:
                    stopping.wait(0.02)
