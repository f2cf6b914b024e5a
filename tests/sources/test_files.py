import io
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from nextclose.errors import NextcloseError, TooLargeError, UnreadableFileError
from nextclose.market.prices import Prices
from nextclose.sources.files.grids import MAX_UNPACKED_BYTES
from nextclose.sources.files.reader import read_file
from nextclose.sources.files.tables import MAX_FILE_BYTES, MAX_ROWS
from tests.prices import MARKETS, bars_of, read_path, shared, status_of, walk

FRAME = walk(days=80)
CLEAN = FRAME.to_csv()


def read(content, name="prices.csv", **options):
    return read_file(content.encode() if isinstance(content, str) else content, name, MARKETS, **options)


def workbook(frame, **options):
    content = io.BytesIO()
    frame.to_excel(content, **options)
    return content.getvalue()


def test_every_shared_export_gives_its_outcome_day_close_and_market():
    expected = pd.read_csv(shared("formats/expected.csv"), dtype=str, keep_default_na=False)
    for row in expected[~expected["file"].str.endswith((".xml", ".json"))].itertuples():
        try:
            path = shared(f"formats/{row.file}")
            known = status_of(Prices(read(path.read_bytes(), path.name), "file"))
        except NextcloseError as refusal:
            found = {"outcome": refusal.code}
        else:
            market = known.panel.ticker.market
            found = {"outcome": "forecast", "last_date": str(known.day), "market": market.name}
            found["next_date"] = str(market.on_or_before(known.day, shift=1))
            assert known.panel.close[-1] == pytest.approx(float(row.last_close), rel=1e-12), row.file
        wanted = {name: getattr(row, name) for name in found if getattr(row, name)}
        assert wanted.items() <= found.items(), row.file


def test_the_ibovespa_is_in_thousands_whatever_its_columns():
    path = shared("formats/investing_pt_index/Dados Históricos - Ibovespa.csv")
    assert read_path(path).values[:4, -1].tolist() == [119_509, 120_104, 118_894, 119_380]
    assert read(pd.read_csv(path, dtype=str).iloc[:, :2].to_csv(index=False)).close[-1] == 119_380


def headed(headings, **options):
    date, *columns = headings.split(",")
    return FRAME.set_axis(columns, axis=1).rename_axis(date).to_csv(**options)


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
    "%m/%d/%Y 3:30 PM",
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
    "the last row again, from earlier that day": CLEAN + CLEAN.splitlines()[-1].rpartition(",")[0] + ",5\n",
    "no header": FRAME.to_csv(header=False),
    "no header, newest first": FRAME[::-1].to_csv(header=False, sep=";", decimal=","),
    "an unknown heading for the date": FRAME.rename_axis("Sitzung").reset_index().to_csv(),
    "a weekday under Day": FRAME.assign(Day=FRAME.index.day_name()).rename_axis("When").to_csv(),
    "prices signed by direction": FRAME.mul(np.where(FRAME["Close"].diff() < 0, -1, 1), axis=0)
    .assign(Volume=FRAME["Volume"])
    .to_csv(float_format="%+.2f"),
    **{
        headings: headed(headings)
        for headings in (
            "stck_bsop_date,stck_oprc,stck_hgpr,stck_lwpr,stck_clpr,acml_vol",
            "BAS_DD,TDD_OPNPRC,TDD_HGPRC,TDD_LWPRC,TDD_CLSPRC,ACC_TRDVOL",
            "日付,始値,高値,安値,終値,出来高",
            "交易日期,开盘价,最高价,最低价,收盘价,成交量(手)",
            "Index,KT.Open,KT.High,KT.Low,KT.Close,KT.Volume",
        )
    },
    **{
        headings: headed(headings, decimal=",", date_format="%d.%m.%Y")
        for headings in (
            "Data,Abertura,Máxima,Mínima,Último,Vol.",
            "Date,Ouv.,Plus Haut,Plus Bas,Dernier,Vol.",
            "Tarih,Açılış,Yüksek,Düşük,Şimdi,Hac.",
            "Дата,Откр.,Макс.,Мин.,Цена,Объём",
        )
    },
    "workbook under a title": workbook(FRAME, startrow=3, startcol=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_another_way_of_saving_gives_the_same_bars(way):
    bars, expected = read(SAVED[way]), bars_of(FRAME)
    np.testing.assert_array_equal(bars.dates, expected.dates)
    np.testing.assert_array_equal(bars.values, expected.values)


@pytest.mark.parametrize("heading", ["NASDAQCOM", "終値", "", False])
def test_a_lone_column_of_values_is_the_close(heading):
    content = FRAME["Close"].rename(heading).rename_axis("日付").to_csv(header=heading is not False)
    np.testing.assert_array_equal(read(content).close, FRAME["Close"])


def test_faults_that_cannot_touch_the_forecast_refuse_nothing():
    cells = FRAME.astype(object)
    cells.iloc[:15, :4] *= -1
    cells.iloc[20, 3], cells.iloc[-3, 0], cells.iloc[-4, 4] = "ask Kim", "#DIV/0!", "?"
    again = pd.concat([cells, FRAME.iloc[[30]] * 1.1])
    known = status_of(Prices(read(again.to_csv()), "file"))
    np.testing.assert_array_equal(known.panel.close, FRAME["Close"].drop(FRAME.index[[*range(15), 20, 30]]))
    assert [notice.code for notice in known.notices] == ["rows_left_out"]

    book = openpyxl.load_workbook(io.BytesIO(workbook(FRAME)))
    book.active["H81"].font = openpyxl.styles.Font(bold=True)  # an empty cell, past the header
    book.active["XFD90000"] = "a note far away"  # a reader that lays out the whole sheet needs billions of cells
    book.save(content := io.BytesIO())
    np.testing.assert_array_equal(read(content.getvalue()).values, bars_of(FRAME).values)


def test_a_fault_on_a_later_day_leaves_an_earlier_one_alone():
    assert status_of(Prices(read(CLEAN + "2025-07-01,1,2,1,12x,5\n"), "file"), date(2025, 6, 30)).day.day == 30


CHANGES = FRAME["Close"].diff()[1:].rename("Price")
REFUSED = [
    ("day or the month first", FRAME["2025-06-02":"2025-06-12"].to_csv(date_format="%d/%m/%Y")),
    ("weekly", FRAME.resample("W-FRI").last().to_csv()),
    ("monthly", walk().resample("ME").last().to_csv()),
    *(("monthly", walk().resample("ME").last().to_csv(date_format=form)) for form in ("%Y.%m", "%Y년 %m월", "%b %y")),
    ("web page", FRAME.to_html()),
    (
        "rows are intraday: ",
        FRAME.set_axis(pd.date_range("2025-06-02 09:00", periods=80, freq="h", name="Date")).to_csv(),
    ),
    ("several tickers", pd.concat({"AAPL": FRAME, "MSFT": FRAME}, names=["Ticker"]).to_csv()),
    ("several tickers", pd.concat({"AAPL": FRAME, "MSFT": FRAME}, axis=1).swaplevel(axis=1).to_csv()),
    ("2025-06-30 has duplicate rows that disagree", CLEAN + "2025-06-30,1,2,1,2,5\n"),
    ("thousands or decimals", FRAME[["Close"]].map("{:,.0f}".format).to_csv(sep=";")),
    ("thousands or decimals", (FRAME["Close"] / 1000).rename("Schluss").to_csv(float_format="%.3f")),
    ("line 81 is cut off", CLEAN[: CLEAN.rindex(".", 0, CLEAN.rindex(","))]),
    ("line 82 has a close of 44 on 2025-07-01, outside", CLEAN + "2025-07-01,44600,45150,44200,44,5\n"),
    ("line 82 has a close of 44 on 2025-07-01, after", FRAME["Close"].to_csv() + "2025-07-01,44"),
    ("like changes", CHANGES.to_csv()),
    ("like changes", CHANGES.to_csv(float_format="%+.2f")),
    ("like changes", CHANGES.abs().to_csv()),
    ("no header row", FRAME["Volume"].to_csv()),
    ("line 82 has '12x'", CLEAN + "2025-07-01,1,2,1,12x,5\n"),
    ("line 82 has '2025-13-01'", CLEAN + "2025-13-01,1,2,1,2,5\n"),
    ("line 82 has more cells", CLEAN + "2025-07-01,1,200,1,300,1,100,1,250,5\n"),
    ("no header row", FRAME[["Close", "High", "Low", "Open"]].to_csv(header=False)),
    ("no rows", "Date,Close\n"),
    ("empty", ""),
    ("workbook", b"PK\x03\x04 broken"),
    ("only from a local file", FRAME.to_parquet()),
]


@pytest.mark.parametrize(("cause", "content"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_a_doubtful_file_is_refused_by_cause(cause, content):
    with pytest.raises(UnreadableFileError, match=cause):
        status_of(Prices(read(content), "file"))


def test_a_local_parquet_file(tmp_path):
    FRAME.rename_axis(None).to_parquet(path := tmp_path / "005930.parquet")
    np.testing.assert_array_equal(read_path(path).values, bars_of(FRAME).values)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UnreadableFileError, match="damaged"):
        read_path(path)


def test_limits():
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(MAX_UNPACKED_BYTES + 1))
    empty_cells = io.BytesIO()
    with zipfile.ZipFile(empty_cells, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b"<row>" + b"<c/>" * 12_000_000)
    with pytest.raises(TooLargeError, match="cells"):
        read(empty_cells.getvalue())
    many_rows = "Date,Close\n" + "2025-06-30,1\n" * (MAX_ROWS + 100)
    for content, cause in ((bytes(MAX_FILE_BYTES + 1), "bytes"), (bomb.getvalue(), "unpacks"), (many_rows, "rows")):
        with pytest.raises(TooLargeError, match=cause):
            read(content)


@pytest.mark.parametrize("folder", ["tushare_two_tickers", "refinitiv_wide", "yfinance_wide_closes"])
def test_each_ticker_of_a_shared_table_is_forecast_from_its_path(cli, folder):
    (path,) = shared(f"formats/{folder}").iterdir()
    done = cli("forecast", path, "--model", "naive")
    assert (done.code, done.out.count("closed at") > 1) == (0, True), done.err


def test_cp949_with_arrows_is_korean():
    change = FRAME["Close"].diff().fillna(0).map(lambda move: f"{'▲' if move > 0 else '▼'}{abs(move):.0f}")
    korean = FRAME.rename_axis("날짜").set_axis(["시가", "고가", "저가", "종가", "거래량"], axis=1)
    content = korean.assign(전일비=change).to_csv().encode("cp949")
    np.testing.assert_array_equal(read(content).values, bars_of(FRAME).values)


SHORT = walk(days=22, end="2025-07-31").round()


@pytest.mark.parametrize(
    ("title", "name", "code", "market"),
    [
        ("삼성전자(005930) 일별 시세\n조회일: 2025-08-01\n", "시세.csv", "005930", "KRX"),
        ("Symbol:,MSFT\nPrices (USD)\n", "export.csv", "MSFT", "US"),
        ("Symbol:,MSFT\n", "AAPL.csv", "AAPL", "US"),
        ("계좌 123-456789-01, 250801\n", "시세.csv", "시세", "OTHER"),
        ("", "DAY_2330_202507.csv", "DAY_2330_202507", "OTHER"),
        ("", "ad_200710.csv", "200710", "KRX"),
    ],
)
def test_a_title_may_name_the_stock_and_a_month_does_not(title, name, code, market):
    ticker = read(title + SHORT.to_csv(), name).ticker
    assert (ticker.code, ticker.market.name) == (code, market)


@pytest.mark.parametrize(
    ("frame", "market"), [(SHORT, "KRX"), (walk("AAPL", 22, "2025-07-31", start_price=200), "OTHER")]
)
def test_a_short_file_with_korean_headings_is_krx_if_it_fits(frame, market):
    assert read(frame["Close"].rename("종가").rename_axis("날짜").to_csv(), "시세.csv").ticker.market.name == market
