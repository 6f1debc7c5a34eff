"""One real `glasstree serve --demo`, used as a newcomer and as an operator would."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from glasstree_service import demo
from glasstree_service.cli.key_commands import keys
from glasstree_service.serving import welcome
from tests.needs import need
from tests.ops.support import glasstree, living_processes, train_exam
from tests.servers import PATIENCE, Http, Server, environment, serving, until
from tests.service.fixtures import on_sqlite_only

EXPLANATION = "/api/v1/models/<model>/explanation"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("first") / "my data", "--demo", workers=2, trusted_proxies="127.0.0.1") as up:
        yield up


@pytest.fixture(scope="module")
def births(server):
    return server.http.get("/api/v1/models?name=births").json()["items"][0]["id"]


def test_on_linux_every_process_is_a_fork_that_shares_the_imports(server):
    """A process that started afresh would have another command line."""
    need(sys.platform == "linux", "Linux")
    pids = [pid for pid, group in living_processes().items() if group == server.process.pid]
    assert len(pids) >= 6
    assert len({Path(f"/proc/{pid}/cmdline").read_bytes() for pid in pids} - {b""}) == 1


def test_each_printed_curl_line_works_as_pasted(server, tmp_path):
    need(shutil.which("curl"), "curl")
    variables = environment(tmp_path) | {"no_proxy": "127.0.0.1"}
    explanation, rules, _, trained = (
        subprocess.run(line, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True).stdout
        for line in re.findall(r"^ +(curl .*)$", server.output, re.MULTILINE)
    )
    assert "Flagged: the risk of low birth weight" in explanation
    assert "smoking habit is smoker" in explanation
    assert len(re.findall(r"^Rule \d", rules, re.MULTILINE)) == 6
    assert (tmp_path / "births.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(trained)["target"] == "premie"


def test_the_welcome_gives_the_key_a_link_and_the_credit(server):
    assert server.output.count(server.key) == 1
    assert f"{server.url}/sign-in#" in server.output
    assert demo.CREDIT in server.output
    assert server.key not in server.log


def test_a_later_link_has_the_port_that_the_server_took(server):
    printed = CliRunner().invoke(keys, ["link"], env={"GLASSTREE_HOME": str(server.home)}).stdout
    assert printed.startswith(f"{server.url}/sign-in#")


def test_the_data_folder_is_private(server):
    assert server.home.stat().st_mode & 0o777 == 0o700
    assert {(server.home / name).stat().st_mode & 0o777 for name in ("admin.key", "glasstree.db")} == {0o600}


def test_a_key_is_needed_but_for_the_health_checks(server):
    stranger = Http(server.url)
    statuses = [stranger.get(path).status_code for path in ("/healthz", "/readyz", "/api/v1/jobs", "/api/v1/metrics")]
    assert statuses == [200, 200, 401, 401]


def test_the_log_is_json_and_holds_nothing_that_a_caller_wrote(server, births):
    secret = "77.123456"
    server.http.get(f"/api/v1/models/{births}/explanation?weeks={secret}&habit=smoker")
    server.http.get(f"/api/v1/models/{births}/explanation?weeks={secret}x")
    server.http.get(f"/api/v1/predictions/{secret}/explanation")
    server.http.get(f"/{secret}")
    server.http.request(secret, "/healthz")
    refused = server.http.post("/api/v1/models?target=a&task=regression", data=f"a,b\n1,2\n{secret}x,3\n4,5\n")
    assert secret in refused.text
    request_id = refused.headers["X-Request-Id"]
    (line,) = until(lambda: server.logged("request", request_id=request_id), "the log")
    assert (line["method"], line["route"], line["status"]) == ("POST", "/api/v1/models", 422)
    assert server.logged("request", route=EXPLANATION, status=200)
    assert secret not in server.log
    assert secret not in server.http.get("/api/v1/metrics").text
    assert secret.encode() not in (server.home / "glasstree.db-queue").read_bytes()


@pytest.mark.parametrize(("offered", "is_kept"), [("from-the-proxy-1", True), ('a "name" with spaces', False)])
def test_a_plain_request_id_is_passed_on(server, offered, is_kept):
    answer = server.http.get("/api/v1/models", headers={"X-Request-Id": offered})
    assert (answer.headers["X-Request-Id"] == offered) == is_kept


def test_a_trusted_proxy_names_the_client_and_the_scheme(server):
    train_exam(server.http)
    answer = server.http.get(
        "/api/v1/models?limit=1", headers={"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
    )
    assert urlsplit(answer.json()["next"]).scheme == "https"
    assert server.logged("request", request_id=answer.headers["X-Request-Id"], address="192.0.2.7")


def test_any_proxy_that_ends_tls_gets_secure_cookies_and_links(server):
    train_exam(server.http)
    claim = {"X-Forwarded-Proto": "https"}  # with no X-Forwarded-For, so not by the trust in 127.0.0.1
    assert urlsplit(server.http.get("/api/v1/models?limit=1", headers=claim).json()["next"]).scheme == "https"
    with Http(server.url) as browser:
        assert "; Secure" in browser.get("/sign-in", headers=claim).headers["Set-Cookie"]
        assert "; Secure" not in browser.get("/sign-in").headers["Set-Cookie"]


def test_metrics_are_summed_over_the_web_processes(server, births):
    def read(name, **labels):
        families = text_string_to_metric_families(server.http.get("/api/v1/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    before = read("glasstree_request_seconds_count", route=EXPLANATION, status="200")
    for _ in range(20):
        with server.client() as http:  # each new connection may reach either process
            assert http.get(f"/api/v1/models/{births}/explanation?weeks=35").ok
    assert read("glasstree_request_seconds_count", route=EXPLANATION, status="200") == before + 20
    assert read("glasstree_workers") == 1
    assert read("glasstree_jobs", status="running") == 0
    assert read("glasstree_audit_events_total") == server.http.get("/api/v1/audit/events").json()["items"][0]["seq"]


def test_a_pack_from_the_worker_verifies_with_no_store(server, births, tmp_path):
    pack = tmp_path / "pack.zip"
    pack.write_bytes(server.http.get(f"/api/v1/models/{births}/pack.zip").content)
    assert glasstree(tmp_path / "none", "verify", pack).exit_code == 0
    assert glasstree(tmp_path / "none", "verify", pack, "--public-key", "ab" * 32).exit_code == 1
    pack.write_bytes(pack.read_bytes()[:-100])
    assert glasstree(tmp_path / "none", "verify", pack).exit_code == 1
    assert not (tmp_path / "none").exists()


def test_a_second_service_does_not_share_the_port(server, tmp_path):
    result = glasstree(tmp_path, "serve", "--port", server.port)
    assert result.exit_code == 1
    assert f"port {server.port}: Address already in use. Give another --port" in result.output


def test_a_host_that_is_no_name_is_refused(tmp_path):
    assert "no host's name" in glasstree(tmp_path, "serve", "--host", "a..b").output


def test_a_store_that_cannot_be_opened_stops_the_start_with_one_line(tmp_path):
    with Server(tmp_path, signing_key="x") as refused:
        assert refused.process.wait(PATIENCE) == 1
        assert (refused.log.count("\n"), "GLASSTREE_SIGNING_KEY cannot be used" in refused.log) == (1, True)


def test_the_default_address_is_loopback_alone(server):
    with socket.socket() as other:
        other.bind(("127.0.0.2", server.port))  # refused if the service listened on every address


def test_commands_work_beside_the_running_service(server, tmp_path):
    secret = glasstree(server.home, "keys", "create", "Ward 4", "--role", "client").stdout.strip()
    assert server.client(secret).get("/api/v1/models").ok
    assert glasstree(server.home, "keys", "revoke", "Ward 4").exit_code == 0
    assert server.client(secret).get("/api/v1/models").status_code == 401
    assert glasstree(server.home, "worker", "--check").exit_code == 0
    assert glasstree(server.home, "backup", tmp_path / "backup").exit_code == 0
    assert "Stop the service" in glasstree(server.home, "restore", "--replace", tmp_path / "backup").output


def test_ctrl_c_leaves_one_whole_database_file_and_no_process(server):
    """It ends the service that the tests above share."""
    assert server.http.post("/api/v1/keys", json={"name": "Ward 9", "role": "client"}).ok
    os.killpg(server.process.pid, signal.SIGINT)
    assert server.process.wait(PATIENCE) == 0
    assert not (server.home / "glasstree.db-wal").exists()
    assert b"Ward 9" in (server.home / "glasstree.db").read_bytes()
    assert server.process.pid not in living_processes().values()
    assert '"level":"error"' not in server.log


@on_sqlite_only
def test_a_later_start_trains_nothing_and_prints_no_secret(service):
    first = welcome.prepare(service, "http://here", with_demo=True, at_a_terminal=False)
    secret = (service.settings.home / "admin.key").read_text().strip()
    again = welcome.prepare(service, "http://here", with_demo=True, at_a_terminal=False)
    unattended = welcome.prepare(service, "http://here", with_demo=False, at_a_terminal=False)
    assert secret in first
    assert secret not in again + unattended
    assert re.findall("curl .*", again) == re.findall("curl .*", first)
    assert "sign-in" not in unattended


@on_sqlite_only
def test_the_example_is_not_added_to_a_store_in_use(api):
    model = api.train()
    assert "births" not in welcome.prepare(api.service, "http://here", with_demo=True, at_a_terminal=False)
    assert [item["id"] for item in api.get("/models").json["items"]] == [model["id"]]


@on_sqlite_only
def test_a_deleted_example_stays_deleted(api):
    api.delete(f"/models/{demo.ensure_model(api.service)}")
    assert demo.ensure_model(api.service) is None
