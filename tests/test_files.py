import io
import os
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest

from nextclose.market import bulk
from nextclose.market.files.reader import read_file, read_path
from nextclose.market.files.tables import MAX_FILE_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES
from nextclose.market.source import Prices
from nextclose.market.standing import standing
from nextclose.refusals import NotTrading, Refusal, TooLarge, UnknownTicker, UnreadableFile
from tests.prices import MARKETS, bars_of, long_table, shared, walk

FRAME = walk(days=80)
CLEAN = FRAME.to_csv()


def read(content, name="prices.csv", **options):
    return read_file(content.encode() if isinstance(content, str) else content, name, MARKETS, **options)


def workbook(frame, **options):
    content = io.BytesIO()
    frame.to_excel(content, **options)
    return content.getvalue()


def test_every_shared_export_gives_its_outcome_day_and_close():
    expected = pd.read_csv(shared("formats/expected.csv"))
    expected = expected[expected["file"].str.endswith((".csv", ".xlsx"))]
    found = {}
    for name in expected["file"]:
        try:
            known = standing(Prices(read_path(shared(f"formats/{name}"), MARKETS), "file"))
            found[name] = ("forecast", str(known.day), known.history.bars.close[-1], known.history.ticker.market.name)
        except Refusal as refusal:
            found[name] = (refusal.code,)
    markets = {"AAPL": "US", "7203": "JPX", "USDKRW": "FX"}
    assert found == {
        row.file: (
            row.outcome,
            row.last_date,
            row.last_close,
            next((m for k, m in markets.items() if k in row.file.upper()), "KRX"),
        )
        if row.outcome == "forecast"
        else (row.outcome,)
        for row in expected.itertuples()
    }


DATE_SPELLINGS = [
    "%Y/%m/%d",
    "%Y%m%d",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%y.%m.%d",
    "%d/%m/%y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%A %d %B %Y",
    "%Y년 %m월 %d일",
    "%Y-%m-%d 00:00:00+09:00",
]
SAVED = {
    **{spelling: FRAME.to_csv(date_format=spelling) for spelling in DATE_SPELLINGS},
    "newest first": FRAME[::-1].to_csv(),
    "semicolons and decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "tabs in UTF-16": FRAME.to_csv(sep="\t").encode("utf-16"),
    "thousands and currency": FRAME.map("₩{:,.2f}".format).to_csv(),
    "European thousands": FRAME.map(lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,"))).to_csv(sep=";"),
    "upper case": CLEAN.upper(),
    "title, empty rows and footer": "Daily prices, as of close\n\n"
    + CLEAN.replace("\n", "\r\n,,,,,\r\n")
    + "Downloaded on 2025-07-01\n",
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Korean in CP949": FRAME.set_axis(["시가", "고가", "저가", "종가(원)", "거래량"], axis=1)
    .rename_axis("일자")
    .to_csv()
    .encode("cp949"),
    "unnamed index": FRAME.rename_axis(None).to_csv(),
    "numbered rows": FRAME.reset_index().to_csv(),
    "adjusted close first": FRAME.assign(**{"Adj Close": 1.0}).iloc[:, ::-1].to_csv(),
    "a repeated row": CLEAN + CLEAN.splitlines()[-1],
    "workbook under a title": workbook(FRAME, startrow=3, startcol=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_another_way_of_saving_gives_the_same_bars(way):
    bars, expected = read(SAVED[way]), bars_of(FRAME)
    np.testing.assert_array_equal(bars.dates, expected.dates)
    np.testing.assert_array_equal(bars.values, expected.values)


REFUSED = [
    ("day or the month first", FRAME["2025-06-02":"2025-06-12"].to_csv(date_format="%d/%m/%Y")),
    ("weekly", FRAME.resample("W-FRI").last().to_csv()),
    ("monthly", walk().resample("ME").last().to_csv()),
    ("intraday", FRAME.set_axis(pd.date_range("2025-06-02 09:00", periods=80, freq="h", name="Date")).to_csv()),
    ("several tickers", pd.concat({"AAPL": FRAME, "MSFT": FRAME}, names=["Ticker"]).to_csv()),
    ("several tickers", pd.concat({"AAPL": FRAME, "MSFT": FRAME}, axis=1).swaplevel(axis=1).to_csv()),
    ("2025-06-30 has duplicate rows that disagree", CLEAN + "2025-06-30,1,2,1,2,5\n"),
    ("thousands or decimals", FRAME[["Close"]].map("{:,.0f}".format).to_csv(sep=";")),
    ("line 82 has '12X'", CLEAN + "2025-07-01,1,2,1,12x,5\n"),
    ("line 82 has '2025-13-01'", CLEAN + "2025-13-01,1,2,1,2,5\n"),
    ("line 82 has more cells", CLEAN + "2025-07-01,1,200,1,300,1,100,1,250,5\n"),
    ("no header row", FRAME.to_csv(header=False)),
    ("no rows", "Date,Close\n"),
    ("empty", ""),
    ("workbook", b"PK\x03\x04 broken"),
    ("only from a local file", FRAME.to_parquet()),
]


@pytest.mark.parametrize(("cause", "content"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_a_doubtful_file_is_refused_by_cause(cause, content):
    with pytest.raises(UnreadableFile, match=cause):
        read(content)


def test_a_local_parquet_file(tmp_path):
    FRAME.rename_axis(None).to_parquet(path := tmp_path / "005930.parquet")
    np.testing.assert_array_equal(read_path(path, MARKETS).values, bars_of(FRAME).values)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UnreadableFile, match="damaged"):
        read_path(path, MARKETS)


def test_an_unreadable_table_is_named_when_a_ticker_is_missing(tmp_path, open_workspace):
    (tmp_path / "all.csv").write_text("Ticker,Date,Close\nAAPL,soon 1,5\n")
    with pytest.raises(UnknownTicker, match=r"all\.csv: line 2"):
        open_workspace(source=tmp_path / "all.csv").source.get("AAPL")


def test_dates_shifted_by_a_time_zone_are_refused():
    with pytest.raises(UnreadableFile, match="weekends"):
        read(FRAME.shift(-9, freq="h").to_csv(), "005930.csv")


def test_limits():
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(MAX_UNPACKED_BYTES + 1))
    many_rows = "Date,Close\n" + "2025-06-30,1\n" * (MAX_ROWS + 100)
    for content, cause in ((bytes(MAX_FILE_BYTES + 1), "bytes"), (bomb.getvalue(), "unpacks"), (many_rows, "rows")):
        with pytest.raises(TooLarge, match=cause):
            read(content)


@pytest.mark.parametrize(
    ("days_of", "name", "stated", "code", "market"),
    [
        ("AAPL", "my_005930.csv", "US", "005930", "US"),
        ("005930", "fdr_005930.csv", None, "005930", "KRX"),
        ("005930", "kt.csv", None, "KT", "KRX"),
        ("AAPL", "AAPL_250630.csv", None, "AAPL_250630", "US"),
        ("USD/KRW", "AAPL.csv", None, "AAPL", "US"),
        ("7203.T", "toyota.csv", None, "TOYOTA", "JPX"),
        ("BTC/USD", "coin prices.csv", None, "COIN PRICES", "CRYPTO"),
        ("USD/KRW", "USD_KRW 과거 데이터.csv", None, "USD/KRW", "FX"),
        ("USD/KRW", "weekdays.csv", None, "WEEKDAYS", "OTHER"),
    ],
)
def test_the_market_comes_from_the_option_then_the_name_then_the_calendar(days_of, name, stated, code, market):
    ticker = read(walk(days_of).to_csv(), name, market=stated and MARKETS[stated]).ticker
    assert (ticker.code, ticker.market.name) == (code, market)


def test_a_source_of_a_folder_and_a_long_table(tmp_path, open_workspace):
    folder = tmp_path / "folder"
    folder.mkdir()
    walk("AAPL").assign(Symbol="AAPL").to_csv(folder / "aapl.csv")
    (folder / "BROKEN.csv").write_text("nothing")
    (folder / "listing.csv").write_text("Code,Name,Market\n005930,삼성전자,KOSPI\n000660,SK하이닉스,KOSDAQ\n", "utf-8")
    table = long_table(tmp_path / "table.csv", {"5930": walk(), "000660": walk(end="2025-01-31")})
    source = open_workspace(source=f"{folder}{os.pathsep}{table}").source

    assert source.get("삼성전자").bars.ticker.code == "005930"
    assert source.get("005930.KS").bars.ticker.name == "삼성전자"
    assert source.get("SAMPLE:NASDAQ").bars.last_day == date(2018, 12, 31)
    assert bulk.expand(source, ["KOSPI", "US:1"]) == ["005930", "AAPL"]
    with pytest.raises(NotTrading):
        standing(source.get("000660"))
    with pytest.raises(UnreadableFile, match=r"BROKEN\.csv"):
        source.get("BROKEN")
    with pytest.raises(UnknownTicker):
        source.get("MSFT")


def test_a_source_follows_its_files(tmp_path, open_workspace, clock):
    clock.set("2100-01-01")
    walk("AAPL", end="2025-05-30").to_csv(tmp_path / "AAPL.csv")
    source = open_workspace(source=tmp_path).source
    before = source.get("AAPL")
    assert before.is_current()
    for code in ("AAPL", "MSFT"):
        walk(code).to_csv(tmp_path / f"{code}.csv")
    assert not before.is_current()
    assert source.get("AAPL").bars.last_day == source.get("MSFT").bars.last_day == date(2025, 6, 30)


def test_a_bar_saved_during_its_day_is_never_used(tmp_path, open_workspace, clock):
    walk().to_csv(path := tmp_path / "005930.csv")
    clock.set("2025-06-30 03:00")
    os.utime(path, (clock().timestamp(),) * 2)
    clock.advance(days=5)
    prices = open_workspace(source=path).source.get("005930")
    assert (prices.bars.last_day, prices.notices[0].code) == (date(2025, 6, 27), "unfinished_day")
