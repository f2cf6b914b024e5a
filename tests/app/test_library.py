"""The Python API, as an analyst uses it."""

import csv
import io
import json
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nextclose
from nextclose.errors import InvalidRequestError, LookAheadError, TooLargeError, UnknownTickerError, UnreadableFileError
from nextclose.evaluation import history as past_forecasts
from tests.prices import ROOT, long_table, walk
from tests.servers import environment
from tests.stored import copy_model

EXAMPLES = ROOT / "examples"
FRAMES = {"005930": walk(days=200), "AAPL": walk("AAPL", days=220, seed=1), "LOW": walk("AAPL", days=90, seed=2)}
LONG = pd.concat(FRAMES, names=["Ticker"]).reset_index()
WIDE = LONG.pivot(index="Date", columns="Ticker", values="Close")
BY_FIELD = LONG.pivot(index="Date", columns="Ticker")


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    with nextclose.Engine(folder / "home", long_table(folder / "prices.parquet", FRAMES)) as opened:
        opened.home = folder / "home"
        yield opened


def figures(result):
    return result.to_frame().sort_values(["ticker", "step"], ignore_index=True)


@pytest.mark.parametrize(
    "data",
    [LONG, LONG[::-1], LONG.set_index(["Ticker", "Date"]), BY_FIELD, BY_FIELD.swaplevel(axis=1), FRAMES, ["LOCAL"]],
    ids=["long", "reversed", "indexed", "yfinance", "yfinance by ticker", "dict", "universe"],
)
def test_every_shape_gives_the_forecasts_of_the_same_tickers(engine, data):
    pd.testing.assert_frame_equal(figures(engine.forecast(data)), figures(engine.forecast(list(FRAMES))), rtol=2e-3)


def test_closes_alone_in_any_shape_and_from_any_file(engine, tmp_path, cli):
    nixtla = LONG[["Ticker", "Date", "Close"]].set_axis(["unique_id", "ds", "y"], axis=1)
    WIDE.to_parquet(tmp_path / "holdings.parquet")
    WIDE.to_csv(tmp_path / "holdings.csv", sep=";", decimal=",")
    WIDE.to_excel(tmp_path / "holdings.xlsx")
    expected, before = figures(engine.forecast(nixtla, model="naive")), WIDE.copy()
    assert expected["ticker"].unique().tolist() == ["005930", "AAPL", "LOW"]
    for data in (WIDE, WIDE.reset_index(), WIDE.tz_localize("Asia/Seoul"), *tmp_path.glob("holdings.*")):
        pd.testing.assert_frame_equal(figures(engine.forecast(data, model="naive")), expected)
    pd.testing.assert_frame_equal(WIDE, before)
    assert engine.forecast(WIDE["AAPL"], model="naive")["aapl"].last_close == WIDE["AAPL"].iloc[-1]
    assert engine.forecast(FRAMES["005930"], model="naive")["UNNAMED"].market == "KRX"

    printed = cli("forecast", tmp_path / "holdings.parquet", "--model", "naive", "--quantile", 0.01, "--format", "csv")
    table = pd.read_csv(io.StringIO(printed.out), dtype={"ticker": str})
    assert table["hi_80"].tolist() == expected["hi_80"].tolist()
    assert (table["q0.01"] < table["lo_95"]).all()
    long_table(tmp_path / "AAPL.csv", FRAMES)
    assert cli("forecast", tmp_path / "AAPL.csv", "--model", "naive").out.count("closed at") == 3


@pytest.mark.parametrize("heading", ["{field}_{ticker}", "{ticker}_{field}", "{ticker}.{field}", None])
def test_tickers_side_by_side_are_each_a_stock_as_a_frame_and_as_a_file(engine, tmp_path, heading):
    joined = BY_FIELD.copy()
    if heading:
        joined.columns = [heading.format(field=field, ticker=ticker) for field, ticker in joined.columns]
    joined.to_csv(tmp_path / "joined.csv")
    for data in (joined, tmp_path / "joined.csv"):
        pd.testing.assert_frame_equal(engine.prices(data), engine.prices(FRAMES))


def test_a_join_that_left_one_frames_headings_plain_is_two_stocks_and_a_lagged_column_is_none(engine):
    joined = FRAMES["AAPL"].join(FRAMES["LOW"], rsuffix="_LOW")
    assert list(engine.forecast(joined, model="naive")) == ["UNNAMED", "LOW"]
    lagged = FRAMES["AAPL"].assign(Close_lag1=FRAMES["AAPL"]["Close"].shift())
    assert list(engine.forecast(lagged, model="naive")) == ["UNNAMED"]


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_work_wherever_a_dataframe_does(engine, convert):
    pd.testing.assert_frame_equal(engine.prices(convert(LONG)), engine.prices(LONG))
    alone = {"AAPL": convert(FRAMES["AAPL"].reset_index())}
    assert engine.forecast(alone, model="naive")["AAPL"].last_close == FRAMES["AAPL"]["Close"].iloc[-1]
    held = pd.DataFrame({"ticker": ["AAPL", "LOW"], "shares": [3, 4]})
    assert engine.risk(convert(held), convert(LONG), model="naive").rows() == engine.risk(held, model="naive").rows()
    for tickers in (held["ticker"], held["ticker"].astype("category"), convert(held)["ticker"]):
        assert list(engine.forecast(tickers, model="naive")) == ["AAPL", "LOW"]


@pytest.mark.parametrize("ids", [[1, 2, 10], ["b_1", "B_1", "aapl.us"]])
def test_a_frames_own_ids_come_back_as_they_went_in(engine, ids):
    long = LONG[["Ticker", "Date", "Close"]].set_axis(["unique_id", "ds", "y"], axis=1)
    long["unique_id"] = long["unique_id"].map(dict(zip(FRAMES, ids, strict=True)))
    made = engine.forecast(long, model="naive")
    assert [made[each].last_close for each in ids] == [frame["Close"].iloc[-1] for frame in FRAMES.values()]
    tested = engine.backtest(long, "naive", "2025-05-01")
    for table in (
        made.to_frame(),
        engine.forecast(long.pivot(index="ds", columns="unique_id", values="y"), model="naive").to_frame(),
        engine.prices(long),
        engine.history(long, "2025-06-20", model="naive"),
        engine.simulate(long, 2, model="naive").to_frame(),
        tested.by_ticker,
        tested.forecasts,
    ):
        assert set(table["ticker"]) == set(ids)
        assert table["ticker"].dtype.kind == long["unique_id"].dtype.kind


def test_a_result_reads_as_the_api_does_and_shows_itself(engine, open_client):
    client = open_client(source=engine.home.parent / "prices.parquet")
    rows = client.get("/v1/forecast?ticker=005930&horizon=5&quantiles=0.01&quantiles=0.1,0.995").json()["forecast"]
    result = engine.forecast(["A005930", "AAPL"], horizon=5)
    made, table = result["005930"], result.to_frame(quantiles=[0.01])
    assert list(table) == ["ticker", "as_of", *list(rows[0])[:-1], "q0.01"]
    for field in ("close", "lo_95", "volatility"):
        assert table[field][:5].tolist() == pytest.approx([row[field] for row in rows], rel=1e-3)
    assert made.quantile(0.01).tolist() == table["q0.01"][:5].tolist()
    assert made.quantile(0.01).tolist() == pytest.approx([row["quantiles"]["0.01"] for row in rows], rel=2e-5)
    assert [row["quantiles"]["0.1"] for row in rows] == [row["lo_80"] for row in rows]
    assert (result["A005930"], list(result), made.as_of) == (made, ["005930", "AAPL"], date(2025, 6, 30))
    assert all("005930" in text for text in (repr(result), repr(made), result._repr_html_(), made._repr_html_()))
    assert made.plot()._repr_png_().startswith(b"\x89PNG")
    assert "<b>" not in engine.forecast({"<b>": FRAMES["AAPL"]}, model="naive")._repr_html_().lower()


def test_errors_warn_and_raise_only_if_nothing_was_forecast(engine):
    with pytest.warns(nextclose.NextcloseWarning, match="MSFT") as caught:
        result = engine.forecast(["MSFT", "AAPL"], model="naive")
    assert (list(result), list(result.errors), caught[0].filename) == (["AAPL"], ["MSFT"], __file__)
    with pytest.raises(UnknownTickerError):
        engine.forecast("MSFT")
    with pytest.warns(nextclose.NextcloseWarning, match="EMPTY"):
        ragged = engine.forecast(WIDE.assign(LOW=WIDE["LOW"][:-3], EMPTY=np.nan), model="naive")
    assert (ragged["LOW"].as_of, ragged["LOW"].data.stale) == (date(2025, 6, 25), True)


def with_cell(column, value):
    frame = FRAMES["AAPL"].reset_index().astype({column: object})
    frame.loc[218, column] = value
    return frame


@pytest.mark.parametrize(
    ("data", "options", "kind", "cause"),
    [
        (FRAMES["AAPL"].drop(columns="Close"), {}, UnreadableFileError, "no column Close among Date, Open"),
        (LONG.rename(columns={"Close": "px"})[["Ticker", "Date", "px"]], {}, UnreadableFileError, "no column Close"),
        (FRAMES["AAPL"].reset_index(drop=True), {}, UnreadableFileError, "column headed Date"),
        (with_cell("Close", "oops"), {}, UnreadableFileError, "row 218 has 'oops' as its Close"),
        (with_cell("Date", "soon"), {}, UnreadableFileError, "row 218 has 'soon'"),
        (FRAMES["AAPL"][:0], {}, UnreadableFileError, "no rows"),
        ([5930], {}, InvalidRequestError, "holds int"),
        ("AAPL", {"horizon": 0}, InvalidRequestError, "horizon"),
        ("AAPL", {"as_of": "yesterday"}, InvalidRequestError, "as_of"),
        ("AAPL", {"as_of": pd.NaT}, InvalidRequestError, "as_of"),
        ("AAPL", {"as_of": "2016-12-02"}, LookAheadError, "has seen"),
        ("AAPL", {"overnight": "no"}, InvalidRequestError, "overnight"),
        ("AAPL", {"market": "KRX"}, InvalidRequestError, "own market"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_its_column_row_or_argument(engine, data, options, kind, cause):
    with pytest.raises(kind, match=cause):
        engine.forecast(data, **options)


def test_a_row_of_history_is_what_as_of_gives(engine, tiny):
    older = copy_model(tiny, engine.home, "mine")
    newer = copy_model(tiny, engine.home, "mine", trained_until=date(2025, 6, 12))
    thin = walk(days=200).assign(Volume=300.0)
    thin.loc["2025-06-23":, "Open":"Close"] /= 5
    thin.loc["2025-06-10"] = [*[thin["Close"]["2025-06-09"]] * 4, 0]  # no trade
    thin.loc["2025-06-17"] = [0, 0, 0, thin["Close"]["2025-06-16"], 0]  # halted
    data = {"005930": thin}
    rows = engine.history(data, "2025-06-07", model="mine", quantiles=[0.01])
    assert rows["as_of"].unique().tolist() == thin["2025-06-09":].index.drop("2025-06-17").tolist()
    assert rows.groupby("as_of")["model"].first().tolist()[2:4] == [older, newer]
    for day, made in rows.groupby("as_of"):
        asked = engine.forecast(data, as_of=day, model="mine").to_frame(quantiles=[0.01])
        pd.testing.assert_frame_equal(made[list(asked)].reset_index(drop=True), asked, rtol=2e-3)
    first = rows[rows["as_of"] == "2025-06-09"]
    known = (
        thin["Close"]
        .reindex(first["date"])
        .mask(first["date"].isin(pd.to_datetime(["2025-06-10", "2025-06-17", "2025-06-23"])).to_numpy())
    )
    np.testing.assert_array_equal(first["actual"], known)


def test_history_refuses_seen_days_and_too_many(engine, monkeypatch):
    with pytest.raises(LookAheadError):
        engine.history("AAPL", start="2016-12-02")
    assert engine.history("AAPL", step=3, model="20241230-a9fd02")["as_of"].min() == pd.Timestamp("2024-12-30")
    monkeypatch.setattr(past_forecasts, "MOST_FORECASTS", 100)
    with pytest.raises(TooLargeError, match="over 100 forecasts"):
        engine.history(["AAPL", "005930"], model="naive")


def test_history_over_http_by_command_and_in_a_backtest_is_the_same(engine, open_client, cli):
    source = engine.home.parent / "prices.parquet"
    client, period = open_client(source=source), {"from": "2025-03-03", "to": "2025-05-30"}
    body = client.get("/v1/forecast/history", params={"ticker": "AAPL", **period, "step": 2, "model": "naive"}).json()
    rows = engine.history("AAPL", *period.values(), model="naive")
    second = rows[rows["step"] == 2]
    assert [(row["hi_80"], row["actual"]) for row in body["rows"]] == list(
        zip(second["hi_80"], second["actual"], strict=True)
    )
    covered = 100 * second["actual"].between(second["lo_80"], second["hi_80"]).mean()
    summary = body["summary"]
    assert (summary["cover80"], summary["garch"]["settled"]) == (pytest.approx(covered, abs=1e-3), len(second))
    assert summary["vs_garch"] == pytest.approx(100 * (1 - summary["pinball"] / summary["garch"]["pinball"]), abs=1e-2)
    as_csv = client.get("/v1/forecast/history", params={"ticker": "AAPL", **period, "model": "naive", "format": "csv"})
    options = "--from", period["from"], "--to", period["to"], "--model", "naive"
    assert cli("history", "AAPL", *options, source=source).out == as_csv.text
    assert json.loads(cli("history", "AAPL", *options, "--step", 2, "--format", "json").out)["rows"] == body["rows"]
    tested = engine.backtest("AAPL", ["naive"], *period.values()).forecasts
    pd.testing.assert_frame_equal(tested[tested["model"] == "naive"], rows)


@pytest.mark.parametrize(("name", "cell"), [("005930", "005930"), ('=A,"B"', '\'=A,"B"')])
def test_past_forecasts_as_csv_are_the_frames_own_cells(cli, home, tmp_path, name, cell):
    source = long_table(tmp_path / "prices.parquet", {name: walk().round()})
    printed = cli("history", source, "--from", "2025-06-26", "--model", "naive").out
    with nextclose.Engine(home) as engine:
        expected = engine.history(source, "2025-06-26", model="naive").assign(ticker=cell).to_csv(index=False)
    assert list(csv.reader(printed.splitlines())) == list(csv.reader(expected.splitlines()))


def test_past_forecasts_as_a_table_are_the_same_cells_aligned(cli, tmp_path):
    source = long_table(tmp_path / "prices.parquet", {"005930": walk().round(), "AAPL": walk("AAPL", start_price=2)})
    asked = "history", source, "--from", "2025-06-24", "--horizon", 3, "--model", "naive"
    lines = cli(*asked, "--format", "table").out.splitlines()
    cells = [[cell or "-" for cell in row] for row in csv.reader(cli(*asked).out.splitlines())]
    assert [line.split() for line in lines] == cells
    assert len({len(line) for line in lines}) == len({line.index(".") for line in lines[1:]}) == 1


def test_a_plain_script_downloads_trains_and_keeps_its_own_state(provider, home, tmp_path):
    provider.prices["005930"] = walk(end=str(date.today() + pd.Timedelta(days=5)))
    (script := tmp_path / "script.py").write_text(
        """
import asyncio, os, random, sys
before = dict(os.environ)
import nextclose
assert not {"tensorflow", "pandas"} & set(sys.modules)
import numpy as np
np.random.seed(1), random.seed(1)

async def in_a_running_loop():
    print(nextclose.forecast("005930")["005930"].data.source)
    print(nextclose.train("005930", name="mine", arch="linear", epochs=0.1, members=1, refit=False).name)

asyncio.run(in_a_running_loop())
assert dict(os.environ) == before
assert (np.random.random(), random.random()) == (np.random.RandomState(1).random(), random.Random(1).random())
"""
    )
    plain = {name: value for name, value in environment(home=home).items() if not name.startswith(("KERAS", "TF"))}
    assert subprocess.check_output([sys.executable, script], env=plain, text=True).split() == ["yahoo", "mine"]


def test_the_saved_model_serves_from_plain_tensorflow(engine, monkeypatch, capsys):
    import runpy

    monkeypatch.setenv("NEXTCLOSE_HOME", str(engine.home))
    monkeypatch.setattr(sys, "argv", ["", "SAMPLE:SP500"])
    runpy.run_path(str(EXAMPLES / "plain_tensorflow.py"))
    printed = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    row = engine.forecast("SAMPLE:SP500").to_frame().iloc[0]
    assert printed == pytest.approx(
        row[["lo_95", "lo_80", "lo_50", "close", "hi_50", "hi_80", "hi_95"]].tolist(), abs=0.02
    )


def test_the_notebook_runs(home, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("NEXTCLOSE_HOME", str(home))
    notebook = nbclient.NotebookClient(nbformat.read(EXAMPLES / "tour.ipynb", 4), timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert "default against garch" in outputs[-1]["data"]["text/html"]


def test_workers_forecast_if_spawned_or_forked_but_tensorflow_refuses_a_fork(home, tmp_path):
    (script := tmp_path / "script.py").write_text(
        """
import multiprocessing, nextclose

def stop(made):
    return made["SAMPLE:SP500"].quantile(0.1)

def in_workers(method, function, *arguments):
    with multiprocessing.get_context(method).Pool(1) as pool:
        try:
            return stop(pool.apply_async(function, ("SAMPLE:SP500", 1, None, *arguments)).get(60))
        except nextclose.NextcloseError as refusal:
            return refusal.detail

if __name__ == "__main__":
    engine = nextclose.Engine()
    own, naive = (stop(engine.forecast("SAMPLE:SP500", 1, model=each)) for each in (None, "naive"))
    assert (in_workers("fork", nextclose.forecast), in_workers("fork", engine.forecast, "naive")) == (own, naive)
    (heavy := nextclose.Engine(runtime="tensorflow")).forecast("SAMPLE:SP500")
    assert "spawn" in in_workers("fork", heavy.forecast)
    assert in_workers("spawn", engine.forecast) == own
"""
    )
    subprocess.run([sys.executable, script], env=environment(home=home), check=True)
