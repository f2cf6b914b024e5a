"""The Model Context Protocol with its own package's client, and the batch for spreadsheets."""

import asyncio
import codecs
import io
import json
import re
import subprocess
from contextlib import asynccontextmanager

import httpx2
import pandas as pd
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.app.live.conftest import KEY, MARKUP
from tests.prices import ROOT
from tests.servers import NEXTCLOSE, environment

pytestmark = pytest.mark.xdist_group("server")
GUIDE = (ROOT / "docs/guides/assistants-and-sheets.md").read_text("utf-8")
BOOK = [{"ticker": "삼전", "shares": 50}, {"ticker": "AAPL", "value": 8000, "currency": "USD"}]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def over_http(server):
    """As older clients speak it, with a handshake."""
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}, timeout=60, trust_env=False)
    async with http, Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode="legacy") as client:
        yield client


def over_standard_input(server):
    pasted = json.loads(re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1])["mcpServers"]["nextclose"]
    settings = environment(home=server.folder / "home", source=server.folder / "prices.parquet")
    return Client(StdioServerParameters(command=NEXTCLOSE, args=pasted["args"], env=settings))


@pytest.mark.parametrize("connect", [over_http, over_standard_input])
def test_each_tool_gives_the_apis_figures_or_says_what_to_try(server, connect):
    calls = {
        "search": ("search", {"query": "ㅅㅅㅈㅈ"}),
        "forecast": ("forecast", {"ticker": "케이티"}),
        "stop": ("stop", {"ticker": "030200", "price": "-5%", "chance": 0.25}),
        "size": ("size", {"ticker": "030200", "loss": 500_000}),
        "risk": ("risk", {"positions": BOOK, "given": {"KS11": -0.05}}),
        "record": ("record", {"ticker": "030200", "horizon": 1}),
        "Ask the user which of these: 005930 삼성전자": ("forecast", {"ticker": "삼송전자"}),
        "An earlier as_of": ("stop", {"ticker": "333330"}),
        "set skip_errors": ("risk", {"positions": [*BOOK, {"ticker": "333330", "shares": 1}]}),
        "use ticker, horizon, live, as_of": ("forecast", {"ticker": "030200", "date": "2024-01-02"}),
        "is not a ticker": ("forecast", {"ticker": str(server.folder / "prices.parquet")}),
        "valid list": ("risk", {"positions": str(server.folder / "log")}),
    }

    async def converse():
        async with connect(server) as client:
            return (await client.list_tools()).tools, {
                key: await client.call_tool(*call) for key, call in calls.items()
            }

    tools, results = asyncio.run(converse())
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == set(list(calls)[:6])
    said = {}
    for key, result in results.items():
        (text,) = (each.text for each in result.content)
        assert (result.is_error, len(text) < 1800) == (key != calls[key][0], True), text
        assert not result.is_error or key in text
        said[key] = result.structured_content
    assert (said["search"]["sure"], said["search"]["matches"][0]["ticker"]) == (None, "005930")
    for name in ("forecast", "stop", "size", "risk"):
        assert (said[name]["currency"], said[name]["time"][:23]) == ("KRW", "the close of 2025-06-30")
        assert "The range is the product" in said[name]["caution"]
        assert any("No quote was used" in notice for notice in said[name]["notices"])  # so it asked for one

    made = server.get("/v1/forecast?ticker=030200&ticks=true&touch=-5%25&stop_chance=0.25").json()
    assert said["forecast"]["closes"][-1]["range_80_percent"] == [
        made["forecast"][-1][edge] for edge in ("lo_80", "hi_80")
    ]
    by_chance, by_price = said["stop"]["stops"]
    assert (by_chance["stop_of_a_long"], by_price["price"]) == (made["stops"][0]["below"], 42_250)
    assert said["size"]["shares"] == server.post("/v1/size", json=calls["size"][1]).json()["shares"]
    risk = server.post(
        "/v1/risk", json=calls["risk"][1] | {"positions": [BOOK[0] | {"ticker": "005930"}, BOOK[1]]}
    ).json()
    assert said["risk"]["ahead"][-1]["var_99"] == pytest.approx(risk["risk"][-1]["var"], rel=1e-3)
    # Over standard input the runtime is another, whose last digits reorder some paths.
    scenario, width = said["risk"]["change_in_value_if_given"], risk["scenario"]["hi_80"] - risk["scenario"]["lo_80"]
    for figure in ("lo_80", "median", "hi_80"):
        assert scenario[figure] == pytest.approx(risk["scenario"][figure], abs=0.01 * width)
    assert said["record"]["recorded_beforehand"]["forecasts"] == 5


def test_the_route_needs_a_key_and_refuses_foreign_headers_and_a_large_body(server):
    def status(headers, **body):
        accepts = {"Accept": "application/json, text/event-stream"}
        return server.post("/mcp", headers=accepts | headers, json=LIST | body).status_code

    assert [status({"Origin": origin}) for origin in (server.url, server.other_origin)] == [200, 200]
    assert status({"Authorization": "Bearer wrong"}) == 401
    assert (status({"Origin": "https://shop.example"}), status({"Host": "shop.example"})) == (403, 421)
    assert status({}, params={"cursor": "x" * 4_100_000}) == 413
    assert server.get("/mcp").status_code == 405


def test_a_batch_for_a_spreadsheet(server):
    reply = server.get("/v1/forecasts?tickers=005930, 111110,999990&tickers=AAPL&horizon=1&format=csv")
    assert reply.content.startswith(codecs.BOM_UTF8 + b"ticker,name,currency,")
    rows = pd.read_csv(io.BytesIO(reply.content), dtype=str).fillna("")
    assert rows[["ticker", "name", "currency", "error"]].to_numpy().tolist() == [
        ["005930", "삼성전자", "KRW", ""],
        ["111110", MARKUP, "KRW", ""],
        ["999990", "", "", "unknown_ticker"],
        ["AAPL", "", "USD", ""],
    ]
    posted = server.post("/v1/forecasts", json={"tickers": ["005930"], "horizon": 1}).json()
    assert server.get("/v1/forecasts?tickers=005930&horizon=1").json() == posted
    assert float(rows["hi_80"][0]) == posted["forecasts"][0]["forecast"][0]["hi_80"]
    assert server.get(f"/v1/forecasts?tickers=005930&key={KEY}", headers={"Authorization": ""}).status_code == 401


def test_the_guides_script_for_google_sheets(server):
    google = """
    const curl = (url, {headers}) => require("child_process").execFileSync(
      "curl", ["-s", "-w", "%{http_code}", "-H", `Authorization: ${headers.Authorization}`, url], {encoding: "utf8"});
    const UrlFetchApp = {fetch(...asked) {
      const text = curl(...asked);
      return {getResponseCode: () => Number(text.slice(-3)), getContentText: () => text.slice(0, -3)};
    }};
    const PropertiesService = {getScriptProperties: () => ({getProperty: (name) => process.env[name]})};
    """
    script = re.search(r"```js\n(.*?)```", GUIDE, re.DOTALL)[1]
    call = 'console.log(JSON.stringify(NEXTCLOSE([["005930"], ["삼성물산"], [""], ["999990"]])))'
    settings = environment() | {"NEXTCLOSE_URL": server.url, "NEXTCLOSE_KEY": KEY}
    rows = json.loads(subprocess.check_output(["node", "-e", google + script + call], env=settings))
    assert [row[:2] for row in rows[1:]] == [
        ["005930", "삼성전자"],
        ["028260", "삼성물산"],
        ["999990", "unknown_ticker"],
    ]
