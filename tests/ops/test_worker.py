"""Jobs under a real `glasstree serve` on SQLite, with real signals."""

import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from glasstree_service.jobs.lifecycle import end
from glasstree_service.store.backends import SQLite
from glasstree_service.store.database import Store
from glasstree_service.store.queue import queue_client
from tests.needs import need
from tests.ops.support import children_of, ended_job, freeze, living_processes, process_of, start_training, train_exam
from tests.servers import serving, until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    # Past any test's patience, so that only a worker's own restart can bring a job back in time.
    with serving(tmp_path_factory.mktemp("worker"), job_attempts=2, worker_timeout_seconds=1000) as server:
        yield server


# Each spawned process imports the main script again, so each chooses as it would on macOS.
AS_ON_MACOS = """
import multiprocessing, sys
from unittest import mock

with mock.patch.object(sys, "platform", "darwin"):
    import glasstree_service.processes
from glasstree_service.cli import main

if __name__ == "__main__":
    main()
"""


def trainings_of(http, model_id):
    return http.get(f"/api/v1/audit/events?kind=model_trained&model={model_id}").json()["items"]


def niceness_of_threads(pid):
    threads = need(list(Path(f"/proc/{pid}/task").glob("*")), "Linux's /proc")
    return [os.getpriority(os.PRIO_PROCESS, int(thread.name)) for thread in threads]


def test_a_large_job_yields_to_others_and_stops_when_cancelled(server, slow):
    job_id = start_training(server.http, slow)
    pid = process_of(server, job_id)
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    until(lambda: max(niceness_of_threads(pid)) > usual, "a lower priority", ignoring=ProcessLookupError)
    assert os.getpriority(os.PRIO_PROCESS, pid) == usual, "the thread that writes must not yield"
    until(lambda: server.http.get(f"/api/v1/jobs/{job_id}").json()["progress"] > 0, "progress")
    freeze(server, pid)
    waiting = start_training(server.http, slow)

    train_exam(server.http)
    assert server.http.get(f"/api/v1/jobs/{waiting}").json()["status"] == "queued"
    for each in (waiting, job_id):
        assert server.http.delete(f"/api/v1/jobs/{each}").json()["status"] == "cancelled"
    until(lambda: pid not in living_processes(), "the job's process to end")
    assert server.http.get(f"/api/v1/models/{job_id}").status_code == 404
    train_exam(server.http)
    assert '"level":"error"' not in server.log


def test_a_job_that_the_queue_wrongly_takes_for_running_is_run(server, slow):
    ahead = start_training(server.http, slow)
    freeze(server, process_of(server, ahead))
    job_id = start_training(server.http, slow, max_depth=1)
    worker = server.logged("worker started")[-1]["worker"]
    claim = "UPDATE workflow_status SET status = 'PENDING', executor_id = ? WHERE workflow_uuid = ?"
    with closing(sqlite3.connect(server.home / "glasstree.db-queue", isolation_level=None)) as queue:
        until(lambda: queue.execute(claim, (worker, job_id)).rowcount, "the queue", ignoring=sqlite3.OperationalError)
    server.http.delete(f"/api/v1/jobs/{ahead}")
    assert ended_job(server.http, job_id)["status"] == "done"


def test_a_job_that_the_queue_has_lost_is_run(server, slow):
    """As after a restore, an upgrade from 0.1.0, or a web process's death between its two writes."""
    ahead = start_training(server.http, slow)
    freeze(server, process_of(server, ahead))
    job_id = start_training(server.http, slow, max_depth=1)
    with closing(Store(SQLite(server.home / "glasstree.db"))) as store, queue_client(store) as queue:
        assert queue.list_workflows(workflow_ids=[job_id])
        queue.delete_workflow(job_id)
        # As deleting a draft does, which tells the queue nothing.
        with store.writing() as db:
            end(db, ahead, "cancelled")
    assert ended_job(server.http, job_id)["status"] == "done"


def test_the_queue_has_no_log_to_checkpoint(server):
    """DBOS writes it from many connections, which take no turns, so a checkpoint could corrupt it."""
    train_exam(server.http)
    with closing(sqlite3.connect(server.home / "glasstree.db-queue")) as queue:
        assert queue.execute("SELECT count(*) FROM sqlite_master").fetchone() > (0,)
        assert queue.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_refused_cell_reaches_neither_the_queue_nor_the_log(server):
    table = b"hours,result\n1,2\n2,Zebulon-7731\n3,4\n"
    answer = server.http.post("/api/v1/models?target=result&task=regression", data=table)
    assert "Zebulon-7731" in answer.json()["detail"]
    (job,) = server.http.get("/api/v1/jobs?limit=1").json()["items"]
    with closing(Store(SQLite(server.home / "glasstree.db"))) as store, queue_client(store) as queue:
        (workflow,) = until(lambda: queue.list_workflows(workflow_ids=[job["id"]], status="SUCCESS"), "its workflow")
        (step,) = queue.list_workflow_steps(job["id"])
    assert workflow.input == {"args": (job["id"],), "kwargs": {}}
    assert (workflow.output, workflow.error, step["output"], step["error"]) == (None,) * 4
    assert "Zebulon" not in server.log


def test_an_error_that_ends_a_jobs_process_is_logged_without_its_text(server):
    """The database will not take the job's refusal, so an error escapes with the refusal, and its cell, behind it."""
    refuse = "CREATE TRIGGER refuse BEFORE UPDATE ON jobs WHEN new.status = 'failed' BEGIN SELECT RAISE(FAIL, ''); END"
    with closing(Store(SQLite(server.home / "glasstree.db"))) as store:
        with store.writing() as db:
            db.exec_driver_sql(refuse)
        job_id = start_training(server.http, b"hours,result\n1,2\n2,Ozymandias\n3,4\n", task="regression")
        server.wait_until(lambda: server.logged("job stopped", job=job_id, exit_code=1), "the process to die")
        with store.writing() as db:
            db.exec_driver_sql("DROP TRIGGER refuse")
    assert ended_job(server.http, job_id)["status"] == "failed"
    assert "IntegrityError" in str(server.logged("job met a fault", job=job_id))
    assert "Ozymandias" not in server.log


def test_a_hung_job_fails_at_the_time_limit_and_frees_its_lane(tmp_path, slow):
    with serving(tmp_path, job_timeout_seconds=2) as server:
        hung = start_training(server.http, slow)
        pid = process_of(server, hung)
        freeze(server, pid)
        process_of(server, start_training(server.http, slow))
        problem = ended_job(server.http, hung)["problem"]
        assert (problem["status"], "time limit of 2 s" in problem["detail"]) == (413, True)
        assert pid not in living_processes()
        assert len(server.logged("job started", job=hung)) == 1


def test_a_job_that_keeps_dying_fails_with_a_reason(server, slow):
    job_id = start_training(server.http, slow)
    for attempt in (1, 2):
        os.kill(process_of(server, job_id, attempt), signal.SIGKILL)
    job = ended_job(server.http, job_id)
    assert job["status"] == "failed"
    assert "died 2 times, most likely for lack of memory" in job["problem"]["detail"]
    assert server.http.get(f"/api/v1/models/{job_id}").status_code == 404


def test_a_killed_worker_is_restarted_and_gives_exactly_one_model(server, slow):
    job_id = start_training(server.http, slow)
    pid = process_of(server, job_id)
    os.kill(server.logged("worker started")[-1]["pid"], signal.SIGKILL)
    until(lambda: pid not in living_processes(), "the job's process to follow its worker")
    job = ended_job(server.http, job_id)
    assert (job["status"], job["progress"], job["model_id"]) == ("done", 1, job_id)
    assert len(server.logged("job started", job=job_id)) == 2
    assert len(trainings_of(server.http, job_id)) == 1


def test_a_killed_web_process_is_replaced(server):
    (granian,) = children_of(server.process.pid) - {server.logged("worker started")[-1]["pid"]}
    (web,) = children_of(granian)
    os.kill(web, signal.SIGKILL)
    until(lambda: children_of(granian) - {web}, "another")
    server.wait_for("/healthz")
    train_exam(server.http)


def test_a_job_outlives_the_process_that_forked_it(server, slow):
    job_id = start_training(server.http, slow, max_depth=1)
    pid = process_of(server, job_id)
    (forker,) = children_of(server.logged("worker started")[-1]["pid"])
    os.kill(forker, signal.SIGKILL)
    until(lambda: pid not in living_processes(), "the job's process to follow it")
    assert ended_job(server.http, job_id)["status"] == "done"
    train_exam(server.http)
    assert len(trainings_of(server.http, job_id)) == 1


@pytest.mark.drill
def test_off_linux_the_processes_are_spawned_and_work_together(tmp_path):
    (tmp_path / "main.py").write_text(AS_ON_MACOS)
    with serving(tmp_path / "home", program=[sys.executable, tmp_path / "main.py"]) as spawned:
        train_exam(spawned.http)
        worker = spawned.logged("worker started")[0]["pid"]
        assert b"spawn_main" in subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(worker)])
        assert spawned.stop() == 0
        assert '"level":"error"' not in spawned.log


@pytest.mark.drill
def test_a_job_whose_worker_keeps_dying_fails_with_a_reason(tmp_path, slow):
    with serving(tmp_path, job_attempts=2) as server:
        job_id = start_training(server.http, slow)
        for attempt in (1, 2):
            process_of(server, job_id, attempt)
            os.kill(server.logged("worker started")[-1]["pid"], signal.SIGKILL)
        assert "died 2 times" in ended_job(server.http, job_id)["problem"]["detail"]
        assert len(server.logged("job started", job=job_id)) == 2


@pytest.mark.drill
def test_a_job_outlives_kill_9_and_ctrl_c_and_sigterm_drains(tmp_path, slow):
    with serving(tmp_path, job_attempts=2) as killed:
        job_id = start_training(killed.http, slow)
        process_of(killed, job_id)
        killed.kill()

    with serving(tmp_path, job_attempts=2) as interrupted:
        freeze(interrupted, process_of(interrupted, job_id))
        os.killpg(interrupted.process.pid, signal.SIGINT)
        assert interrupted.process.wait() == 0
        assert interrupted.logged("job queued again", job=job_id)

    # Had Ctrl-C counted as a second death, the job would now fail.
    with (
        serving(tmp_path, drain_seconds=100, wait_seconds=100, job_attempts=2) as drained,
        ThreadPoolExecutor() as threads,
    ):
        assert ended_job(drained.http, job_id)["status"] == "done"
        assert len(trainings_of(drained.http, job_id)) == 1
        waiting = threads.submit(drained.client().post, "/api/v1/models?target=result&method=cart", data=slow)
        until(lambda: len(drained.logged("job started")) == 2, "the request's job")
        assert drained.stop() == 0
        assert waiting.result().status_code == 201
        until(lambda: drained.process.pid not in living_processes().values(), "no process to be left")


@pytest.mark.drill
def test_sigterm_to_every_process_queues_a_job_again_at_no_cost(tmp_path, slow):
    """As systemd stops a service."""
    with serving(tmp_path, job_attempts=1) as stopped:
        job_id = start_training(stopped.http, slow)
        process_of(stopped, job_id)
        os.killpg(stopped.process.pid, signal.SIGTERM)
        assert stopped.process.wait() == 0
    with serving(tmp_path, "--no-jobs") as idle:
        assert idle.http.get(f"/api/v1/jobs/{job_id}").json()["status"] == "queued"
    with serving(tmp_path, job_attempts=1) as restarted:
        assert ended_job(restarted.http, job_id)["status"] == "done"


def test_kill_9_of_the_service_leaves_no_process_behind(server, slow):
    """Last, as it ends the service that the others share."""
    process_of(server, start_training(server.http, slow))
    server.stop(signal.SIGKILL)
    until(lambda: server.process.pid not in living_processes().values(), "no orphan to be left")
    assert list(Path("/dev/shm").glob(f"glasstree-{server.process.pid}-*")) == []
