"""A real server with two workers, as other programs use it."""

import json
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import psutil
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from streamlit.testing.v1 import AppTest

from nextclose.app.api.application import create_app
from nextclose.app.api.metrics import Metrics
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.operations.recording import refresh
from nextclose.records import runs
from tests.app.live.conftest import KEY
from tests.prices import ROOT, walk
from tests.servers import NEXTCLOSE, environment, eventually, running, serving
from tests.stored import copy_model

pytestmark = pytest.mark.xdist_group("server")
EXAMPLES = ROOT / "examples"


@pytest.fixture
def example_settings(server, monkeypatch):
    monkeypatch.setenv("NEXTCLOSE_URL", server.url)
    monkeypatch.setenv("NEXTCLOSE_KEY", KEY)


def samples(server):
    return [each for family in text_string_to_metric_families(server.get("/metrics").text) for each in family.samples]


def test_metrics_add_up_over_workers_and_logs_hold_no_key(server):
    def count():
        return sum(
            each.value
            for each in samples(server)
            if each.name.endswith("_count") and each.labels["route"] == "/v1/models"
        )

    before = count()
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: server.get(f"/v1/models?key={KEY}"), range(40)))
    assert eventually(lambda: count() == before + 40, 10)
    lines = [json.loads(line) for line in (server.folder / "log").read_text().splitlines()]
    assert replies[0].headers["X-Request-ID"] in {line["request_id"] for line in lines}
    assert KEY not in str(lines)


def test_every_worker_takes_up_a_promotion_with_no_failed_request(server, tiny):
    version = copy_model(tiny, server.folder / "home", "next")

    def versions():
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(lambda _: server.get("/v1/forecast?ticker=005930").raise_for_status(), range(40))
            return {reply.json()["model"]["version"] for reply in replies}

    before = versions()
    for command, expected in ((["promote", "next", "--force"], {version}), (["rollback"], before)):
        with running([NEXTCLOSE, "models", *command], environment(home=server.folder / "home")) as process:
            assert eventually(lambda: versions() == expected and process.poll() == 0)  # noqa: B023


def test_sigterm_finishes_a_request_in_flight(provider, home):
    provider.prices["005930"] = walk(end=str(date.today() + timedelta(days=5)))
    provider.delay = 1.5
    with serving(home=home, wait_seconds=60) as client, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(client.get, "/v1/forecast?ticker=005930")
        eventually(lambda: provider.requests)
        client.process.terminate()
        assert reply.result().json()["data"]["source"] == "yahoo"
        client.process.wait(30)


def test_workers_end_with_a_killed_supervisor(home):
    with serving("--workers", "2", home=home) as client:
        workers = psutil.Process(client.process.pid).children()
        client.process.kill()
        assert eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers), 40)
        socket.create_server(("127.0.0.1", client.base_url.port)).close()


def test_schemathesis_finds_no_fault_and_nothing_off_the_schema(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--seed", "1", "--max-examples", "15", "--phases", "examples,fuzzing", "--checks", checks]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "--header", f"Authorization: Bearer {KEY}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-4000:]


def test_operation_ids_are_stable(server):
    paths = server.get("/openapi.json").json()["paths"]
    assert {operation["operationId"] for path in paths.values() for operation in path.values()} == {
        *(
            "create_forecast",
            "create_risk",
            "create_risk_history",
            "create_size",
            "create_file_risk",
            "read_holdings_file",
            "list_universes",
            "get_forecast",
            "create_forecasts",
            "get_forecasts",
            "create_file_forecast",
            "get_prices",
            "search_tickers",
        ),
        *(
            "get_watchlist",
            "list_models",
            "get_model",
            "get_track_record",
            "get_status",
            "get_forecast_history",
            "get_health",
            "get_readiness",
            "get_metrics",
        ),
    }


def test_the_generated_typescript_client(example_settings, tmp_path):
    modules = EXAMPLES / "typescript/node_modules"
    if not modules.exists():
        pytest.skip("run `npm install` in examples/typescript")
    folder = shutil.copytree(modules.parent, tmp_path / "client", ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").symlink_to(modules)
    subprocess.run(["npm", "run", "--no-update-notifier", "build"], cwd=folder, check=True)
    assert subprocess.check_output(["node", "client.js", "KT"], cwd=folder, text=True).startswith(
        "030200 on 2025-07-01: 4"
    )


def test_the_pandas_and_streamlit_examples(example_settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it for good
    printed = subprocess.check_output([sys.executable, EXAMPLES / "screener.py", "005930", "KT", "NONE"], text=True)
    assert sorted(line.split()[0] for line in printed.splitlines()[1:]) == ["005930", "030200"]
    page = AppTest.from_file(str(EXAMPLES / "streamlit_page.py"), default_timeout=60).run()
    assert (page.metric[0].label, len(page.dataframe[0].value)) == ("80% range on 2019-01-02", 10)


def test_the_grafana_dashboard_asks_only_for_what_metrics_gives(provider, clock, tmp_path):
    provider.prices["005930"] = walk(end="2025-07-31")
    workspace = Workspace(
        Settings(home=tmp_path, watchlist="005930"), clock, observer=(metrics := Metrics()).downloaded
    )
    with TestClient(create_app(workspace, metrics)) as client:
        for _ in range(2):
            refresh(workspace)
            clock.advance(days=1)
        runs.finish(workspace.database, runs.start(workspace.database, "forecasts", clock()), clock(), runs.Report(""))
        client.post("/v1/forecasts", json={"tickers": ["005930", "?"]})
        labels = {each.name: {*each.labels} for each in samples(client)}
        assert "005930" not in client.get("/metrics").text
    for panel in json.loads((EXAMPLES / "grafana.json").read_text())["panels"]:
        query = panel["targets"][0]["expr"]
        (name,) = set(re.findall(r"nextclose_\w+", query))
        assert {
            *re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))),
            *re.findall(r"\{(\w+)=", query),
        } <= labels[name]
