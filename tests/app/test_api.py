import asyncio
import io
import json
import re
import threading
from datetime import date
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest

from nextclose.app.api import bodies, schemas
from nextclose.app.api.middleware import MAX_JSON_BYTES
from nextclose.app.serving.batcher import Batcher
from nextclose.errors import BusyError, NextcloseError
from nextclose.market.bars import NoticeCode
from nextclose.records import decisions
from tests.prices import long_table, market_of, shared, walk
from tests.servers import eventually
from tests.stored import copy_model


@pytest.fixture
def folder(tmp_path, clock):
    clock.set("2100-01-01")
    (folder := tmp_path / "prices").mkdir()
    walk().to_csv(folder / "005930.csv")
    walk("AAPL", seed=1).to_csv(folder / "AAPL.csv")
    walk(days=5).to_csv(folder / "111110.csv")
    return folder


@pytest.fixture
def client(open_client, folder):
    return open_client(source=folder)


def bars(frame):
    return json.loads(frame.reset_index().assign(Date=frame.index.strftime("%Y-%m-%d")).to_json(orient="records"))


def test_kt_from_a_file(open_client, clock):
    clock.set("2100-01-01")
    client = open_client(source=shared("data/030200.csv"))
    made = client.post("/v1/forecast", json={"ticker": "030200"}).json()
    assert (made["as_of"], made["last_close"], made["model"]["name"]) == ("2024-11-22", 44500, "starter")
    assert [row["date"] for row in made["forecast"]] == list(pd.bdate_range("2024-11-25", "2024-12-06").strftime("%F"))
    assert [notice["code"] for notice in made["notices"]] == ["stale_prices"]
    early, late = (
        client.post("/v1/forecast", json={"ticker": "030200", "as_of": day}) for day in ("2015-06-01", "2025-06-02")
    )
    assert early.json()["code"] == "look_ahead"
    # That day is past the file's end, whose sequel the newest starter knows.
    assert late.json()["model"]["trained_until"] == made["model"]["trained_until"] == "2022-12-30"


def test_every_way_of_asking_gives_the_same_forecast(client, folder):
    posted = client.post("/v1/forecast", json={"ticker": "005930"}).json()
    assert schemas.Forecast.model_validate(posted).model_dump(mode="json", exclude_unset=True) == posted
    others = [
        client.get("/v1/forecast?ticker=005930.KS").json(),
        client.post("/v1/forecasts", json={"tickers": ["A005930"]}).json()["forecasts"][0],
        client.post("/v1/forecast", json={"ticker": "005930", "bars": bars(walk())[::-1]}).json(),
        client.post("/v1/forecast/file", files={"file": ("mine.csv", (folder / "005930.csv").read_bytes())}).json(),
    ]
    assert [each["forecast"] for each in others] == [posted["forecast"]] * 4
    assert client.get("/v1/forecast?ticker=005930&horizon=3").json()["forecast"] == posted["forecast"][:3]


def test_a_forecast_does_not_depend_on_its_batch(open_client, tmp_path):
    frames = market_of(30, days=700) | {"AAPL": walk("AAPL", days=30)}
    client = open_client(source=long_table(tmp_path / "all.parquet", frames))
    together = client.post("/v1/forecasts", json={"tickers": list(frames)}).json()["forecasts"]
    for made in together[::6]:
        alone = client.get("/v1/forecast", params={"ticker": made["ticker"] + " "}).json()  # no remembered reply
        for rows in zip(alone["forecast"], made["forecast"], strict=True):
            assert rows[0].pop("date") == rows[1].pop("date")
            assert rows[0].pop("prob_up") == pytest.approx(rows[1].pop("prob_up"), abs=0.0011)
            assert rows[0] == pytest.approx(rows[1], rel=1.1e-5)


@pytest.mark.parametrize("model", ["starter", "garch", "arima"])
def test_later_prices_cannot_change_a_forecast(client, model):
    asked = {"ticker": "005930", "model": model}
    past = client.post("/v1/forecast", json=asked | {"as_of": "2025-05-17"}).json()
    cut = client.post("/v1/forecast", json=asked | {"bars": bars(walk()[:"2025-05-17"])}).json()
    assert (past["as_of"], past["forecast"]) == ("2025-05-16", cut["forecast"])


def test_refusals_are_problem_replies(client):
    nan = json.dumps({"ticker": "X", "bars": [{"date": "2025-01-02", "close": float("nan")}]})
    as_json = {"Content-Type": "application/json"}

    def post(path="/v1/forecast", **body):
        return client.post(path, json=body)

    replies = {
        (422, "invalid_request"): [
            post(ticker="../005930"),
            post(ticker="005930", horizon=11, model="20241230-a9fd02"),
            post(ticker="005930", asof="2025-01-02"),
            post(ticker="005930", as_of=20250102),
            post(),
            client.get("/v1/forecast?ticker=005930&horizon=0"),
            *(
                client.post("/v1/forecast", content=body, headers=as_json)
                for body in (nan, "{", "[" * 99_999, b"\xff", r'{"ticker": "\ud800"}')
            ),
            client.post("/v1/forecast/file", data={"market": "KRX"}),
            client.post("/v1/forecast/file", files={"file": ("a.csv", b"")}, data={"market": "MARS"}),
        ],
        (404, "unknown_ticker"): [post(ticker="MSFT"), client.get("/v1/prices?ticker=MSFT")],
        (404, "unknown_model"): [post(ticker="005930", model="../x"), client.get("/v1/models/none")],
        (404, "not_found"): [client.get("/v1/train")],
        (409, "look_ahead"): [
            post(ticker="005930", as_of="2016-06-03"),
            client.get("/v1/forecast?ticker=AAPL&as_of=2016-06-03"),
        ],
        (422, "too_little_history"): [post(ticker="111110"), post(ticker="005930", as_of="1999-01-04", model="naive")],
        (422, "unreadable_file"): [client.post("/v1/forecast/file", files={"file": ("a.csv", b"hello")})],
        (413, "too_large"): [
            post("/v1/forecasts", tickers=["A"] * 5001),
            client.post("/v1/forecast", content=bytes(MAX_JSON_BYTES + 1)),
            client.post("/v1/forecast", content=iter([bytes(MAX_JSON_BYTES), b" "])),
            client.post("/v1/forecast/file", files={"file": ("a.csv", bytes(21_000_000))}),
        ],
    }
    for expected, group in replies.items():
        assert [(reply.status_code, reply.json().get("code")) for reply in group] == [expected] * len(group)
        assert {reply.headers["content-type"] for reply in group} == {"application/problem+json"}


def test_what_would_be_ignored_is_refused_by_the_fields_that_exist(client):
    own = bars(walk(days=30))
    upload = {"files": {"file": ("a.csv", walk().to_csv())}}
    for reply, wrong, right in (
        (client.post("/v1/forecast?as_of=2024-06-28", json={"ticker": "005930"}), "'as_of'", "horizon, as_of"),
        (client.post("/v1/forecasts?model=naive", json={"tickers": ["005930"]}), "'model'", "tickers"),
        (client.post("/v1/forecast/file?market=US", **upload), "'market'", "file"),
        (client.post("/v1/forecast/file", data={"asof": "2025-01-02"}, **upload), "'asof'", "as_of"),
        (client.post("/v1/forecast", json={"ticker": "X", "bars": [own[0] | {"vol": 5}]}), "'vol'", "close, volume"),
        (client.get("/v1/forecast?ticker=005930&asof=2025-01-02"), "'asof'", "as_of"),
    ):
        assert (reply.status_code, wrong in reply.json()["detail"], right in reply.json()["detail"]) == (
            422,
            True,
            True,
        )
    as_downloaded = bars(walk(days=30).assign(Change=0.01, **{"Adj Close": 5.0}))
    assert client.post("/v1/forecast", json={"ticker": "005930", "bars": as_downloaded}).is_success


def test_a_huge_number_comes_back(client):
    content = walk().assign(Volume=1e20).to_csv()
    made = client.post("/v1/forecast/file", files={"file": ("a.csv", content)}, data={"history": 5}).json()
    assert made["prices"][-1]["volume"] == 1e20


def test_headers_for_caches_methods_and_scripts(open_client, folder, monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda path: ("text/plain", None))  # as Windows may
    client = open_client(source=folder, api_keys="one")
    client.headers["Authorization"] = "Bearer one"
    for _ in range(2):  # computed, then remembered
        headers = client.get("/v1/forecast?ticker=005930&model=naive").headers
        assert (headers["Cache-Control"], "Authorization" in headers["Vary"]) == ("private, no-cache", True)
    assert client.put("/v1/forecast").headers["Allow"] == "GET, POST"
    for path, kind in (("/static/main.js", "javascript"), ("/static/swagger/swagger-ui.css", "css"), ("/", "html")):
        headers = client.get(path).headers
        assert (headers["Cache-Control"], headers["Content-Type"]) == ("no-cache", f"text/{kind}; charset=utf-8")


def posting(app, path, messages):
    """A call of the application, whose client sends `messages` and then nothing. Gives the status."""

    async def call():
        inbox, sent = asyncio.Queue(), asyncio.Queue()
        for message in messages:
            inbox.put_nowait(message)
        headers = [(b"content-type", b"application/json")]
        await app(
            {"type": "http", "method": "POST", "path": path, "query_string": b"", "headers": headers},
            inbox.get,
            sent.put,
        )
        return sent.get_nowait()["status"]

    return asyncio.wait_for(call(), 20)


def test_abandoned_batches_are_dropped_and_a_stalled_body_times_out(open_client, tmp_path, monkeypatch):
    frames = market_of(400, days=60)
    client = open_client(source=long_table(tmp_path / "all.parquet", frames))
    body = {"type": "http.request", "body": json.dumps({"tickers": list(frames)}).encode()}

    async def abandon():
        dropped = (posting(client.app, "/v1/forecasts", [body, {"type": "http.disconnect"}]) for _ in range(8))
        return await asyncio.gather(*dropped)

    assert client.portal.call(abandon) == [499] * 8
    assert len(client.post("/v1/forecasts", json={"tickers": list(frames)}).json()["forecasts"]) == 400
    assert 'cache_total{result="hit"} 0.0' in client.get("/metrics").text
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.05)
    assert client.portal.call(lambda: posting(client.app, "/v1/forecast", [body | {"more_body": True}])) == 408


def test_a_batch_keeps_its_order_and_lists_its_failures(client):
    body = client.post("/v1/forecasts", json={"tickers": ["AAPL", "a,b", "005930", "111110", "AAPL"]}).json()
    schemas.Forecasts.model_validate(body)
    assert [each["ticker"] for each in body["forecasts"]] == ["AAPL", "005930", "AAPL"]
    assert [(each["requested"], each["code"]) for each in body["errors"]] == [
        ("a,b", "invalid_request"),
        ("111110", "too_little_history"),
    ]


def test_a_batch_takes_universes_and_gives_csv(client):
    asked = {"tickers": ["US", "KRX:2", "KOSDAQ"], "horizon": 2, "quantiles": [0.01]}
    body = client.post("/v1/forecasts", json=asked).json()
    assert [each["ticker"] for each in body["forecasts"]] == ["AAPL", "005930"]
    table = pd.read_csv(
        io.StringIO(client.post("/v1/forecasts", json=asked | {"format": "csv"}).text), dtype={"ticker": str}
    )
    assert table["q0.01"].dropna().tolist() == [
        row["quantiles"]["0.01"] for each in body["forecasts"] for row in each["forecast"]
    ]
    assert table[["ticker", "error"]].dropna().to_numpy().tolist() == [
        ["111110", "too_little_history"],
        ["KOSDAQ", "unknown_ticker"],
    ]


def test_a_remembered_reply_has_the_quantiles_that_were_asked_for(client):
    for more, levels in (("0.99", ["0.99"]), ("0.01&quantiles=0.99", ["0.01", "0.99"])) * 2:
        assert (
            list(client.get(f"/v1/forecast?ticker=AAPL&quantiles={more}").json()["forecast"][0]["quantiles"]) == levels
        )
    assert client.get("/v1/forecast?ticker=AAPL&quantiles=0.001").json()["code"] == "invalid_request"


def test_codes_are_enums_in_openapi(client):
    described = client.get("/openapi.json").json()["components"]["schemas"]
    codes = {name: described[name]["properties"]["code"]["enum"] for name in ("Problem", "Failure", "Notice")}
    assert {"look_ahead", "not_found"} <= set(codes["Problem"])


def test_a_name_means_its_newest_version_that_had_not_seen_the_day(client, tiny, home):
    def version(**asked):
        made = client.get("/v1/forecast", params={"ticker": "005930", **asked}).json()
        return made.get("code") or made["model"]["version"]

    assert version(model="mine") == "unknown_model"
    older = copy_model(tiny, home, "mine")
    assert version(model="mine") == older
    newer = copy_model(tiny, home, "mine", trained_until=date(2025, 3, 31))
    assert [version(model="mine"), version(model=older), version(model="mine", as_of="2025-03-28")] == [
        newer,
        older,
        older,
    ]
    assert [version(model=newer, as_of="2025-03-28"), version(as_of="2016-09-02")] == ["look_ahead"] * 2
    listed = client.get("/v1/models").json()
    assert [card["name"] for card in listed["models"]] == [
        "mine",
        "mine",
        *["starter"] * 5,
        "naive",
        "garch",
        "har",
        "wma",
        "arima",
    ]
    assert version() == listed["default"] == client.get("/v1/models/starter").json()["version"]


def test_a_remembered_reply_ends_with_a_new_bar_or_a_promotion(client, folder, tiny, home, clock):
    def get(**headers):
        return client.get("/v1/forecast?ticker=005930", headers=headers)

    first = get()
    held = {"If-None-Match": first.headers["ETag"]}
    assert (get().content, get(**held).status_code) == (first.content, 304)
    walk(end="2025-07-01").to_csv(folder / "005930.csv")
    assert get(**held).json()["as_of"] == "2025-07-01"

    database = client.app.state.context.workspace.database
    good, broken = copy_model(tiny, home, "good"), copy_model(tiny, home, "broken")
    (home / "models/broken" / broken / "model.tflite").write_bytes(b"cut off")
    for version in (good, broken):
        decisions.record(database, decisions.Decision(version, "", clock(), True, "forced", []))
    assert eventually(lambda: get().json()["model"]["version"] == good)
    assert client.get("/readyz").json() == {"status": "ready", "model": good}
    assert client.get("/v1/forecast?ticker=005930&model=broken").json()["code"] == "unknown_model"


def test_a_pinned_reply_may_be_kept_until_its_market_opens(provider, open_client, clock):
    provider.prices["005930"] = walk()
    client = open_client()
    lifetimes = [
        client.get(f"/v1/forecast?ticker=005930{more}").headers["Cache-Control"]
        for more in ("&model=naive", "&overnight=false")
    ]
    assert lifetimes == [f"private, max-age={2 * 3600}", "private, max-age=2"]


def test_csv_and_gzip(client, folder):
    table = pd.read_csv(io.StringIO(client.get("/v1/forecast?ticker=AAPL&format=csv").text))
    rows = client.get("/v1/forecast?ticker=AAPL").json()["forecast"]
    assert table[list(rows[0])].to_dict("records") == rows
    reply = client.get("/v1/prices?ticker=AAPL&format=csv&days=300")
    assert reply.headers["Content-Encoding"] == "gzip"
    assert pd.read_csv(io.StringIO(reply.text))["close"].tolist() == walk("AAPL", seed=1)["Close"].tolist()[-300:]
    history = schemas.PriceHistory.model_validate(client.get("/v1/prices?ticker=AAPL&as_of=2025-01-04").json())
    assert history.prices[-1].date == date(2025, 1, 3)
    assert client.get("/v1/track-record?ticker=AAPL&format=csv").text.startswith("as_of,step,date")


def test_keys_and_cors_also_on_errors(open_client, folder):
    client = open_client(source=folder, api_keys="one, two", cors_origins="https://board.example")
    origin, url = {"Origin": "https://board.example"}, "/v1/forecast?ticker=005930"
    assert client.get(url, headers={"Authorization": "Bearer two"}).status_code == 200
    for headers in (
        {},
        {"Authorization": "Bearer tw"},
        {"Authorization": "Basic two"},
        {"Authorization": b"Bearer \xff"},
    ):
        reply = client.get(url, headers=origin | headers)  # now remembered, and still guarded
        assert (reply.status_code, reply.json()["code"]) == (401, "unauthorized")
        assert reply.headers["Access-Control-Allow-Origin"] == origin["Origin"]
    preflight = origin | {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    assert client.options("/v1/forecast", headers=preflight).status_code == 200
    assert (
        "Access-Control-Allow-Origin" not in client.get("/healthz", headers={"Origin": "https://other.example"}).headers
    )
    assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/", "/docs")] == [200] * 4


def test_concurrent_work_shares_a_batch_and_overload_is_busy():
    batches, gate = [], threading.Event()

    def work(jobs):
        gate.wait(10)
        batches.append(list(jobs))
        return [1 / job for job in jobs]

    async def crowd():
        batcher = Batcher(work, size=3, most_waiting=2)
        requests = [asyncio.create_task(batcher.run(jobs)) for jobs in ([1, 1, 1, 1], [2], [0])]
        await asyncio.sleep(0.01)
        with pytest.raises(BusyError):
            batcher.admit()
        gate.set()
        results = await asyncio.gather(*requests, return_exceptions=True)
        batcher.admit()
        return results

    long, short, faulty = asyncio.run(crowd())
    assert (long, short, type(faulty)) == ([1] * 4, [0.5], ZeroDivisionError)
    assert batches[:2] == [[1, 1, 1], [2, 0]]


def test_a_long_list_is_cut_finer_while_others_come_and_a_crowd_is_gathered():
    sizes = []

    def work(jobs):
        sizes.append(len(jobs))
        return list(jobs)

    async def long_lists():
        batcher = Batcher(work, size=8, most_waiting=99)
        for _ in range(2):
            await batcher.run(range(16))

    async def crowd():
        batcher = Batcher(work, size=8, most_waiting=99)

        async def client(turns):
            for _ in range(turns):
                await batcher.run([0])

        first = [asyncio.create_task(client(3)) for _ in range(2)]
        for _ in range(2):
            await asyncio.sleep(0)  # their batch has begun
        await asyncio.gather(*first, client(2), client(2))

    asyncio.run(long_lists())
    assert sizes == [8, 8] + [2] * 8
    sizes.clear()
    asyncio.run(crowd())
    assert sizes == [2, 4, 4]


def test_errors_and_notices_carry_their_values_and_the_page_has_words_for_each(client):
    monthly = walk(days=900).resample("ME").last().to_csv()
    refused = client.post("/v1/forecast/file", files={"file": ("m.csv", monthly)}).json()
    assert refused["values"] == {"reason": "monthly", "file": "m.csv"}
    batch = client.post(
        "/v1/forecasts", content=r'{"tickers": ["\ud800!"]}', headers={"Content-Type": "application/json"}
    )
    assert batch.json()["errors"][0]["values"] == {"reason": "not_a_ticker", "ticker": "?!"}
    frame = walk(days=30)
    made = client.post("/v1/forecast", json={"ticker": "005930", "bars": bars(frame)}).json()
    assert {each["code"]: each["values"] for each in made["notices"]}["short_history"] == {"count": 30}
    assert made["usual_volatility"] == pytest.approx(frame["Close"].pct_change().pow(2).mean() ** 0.5, rel=0.02)

    package = Path(schemas.__file__).parents[2]
    source = "".join(path.read_text("utf-8") for path in package.rglob("*.py"))
    codes = [
        *re.findall(r'reason="(\w+)"', source),
        *get_args(NoticeCode),
        *(kind.code for kind in NextcloseError.__subclasses__()),
    ]
    words = client.get("/static/words.json").json()
    said = {*words["titles"], *words["causes"], *words["notices"], "holdings_refused", "dividend_counted"}
    assert [code for code in codes if code not in said] == []
    script = "".join(path.read_text("utf-8") for path in (package / "app/web").rglob("*.js"))
    assert set(re.findall(r'\bt\("(\w+)"', script)) <= words["words"].keys()
    for english, korean in (entry for part in ("words", "commands", "brief") for entry in words[part].values()):
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", korean)), english
