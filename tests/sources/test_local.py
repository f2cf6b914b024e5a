"""Files and folders as a source."""

import os
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nextclose.errors import NotTradingError, UnknownTickerError, UnreadableFileError
from nextclose.sources import bulk
from nextclose.sources.files.grids import MAX_COLUMNS
from tests.prices import bars_of, long_table, status_of, walk
from tests.servers import eventually


def codes(prices):
    return [notice.code for notice in prices.notices]


def save(frame, path, moment):
    frame.to_csv(path)
    os.utime(path, (pd.Timestamp(moment).timestamp(),) * 2)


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
    with pytest.raises(NotTradingError):
        status_of(source.get("000660"))
    with pytest.raises(UnreadableFileError, match=r"BROKEN\.csv"):
        source.get("BROKEN")
    with pytest.raises(UnknownTickerError):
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


@pytest.mark.parametrize(("saved", "last"), [("2024-11-29T12:55-05:00", 27), ("2024-11-29T13:05-05:00", 29)])
def test_a_half_days_bar_is_final_from_its_early_bell(tmp_path, open_workspace, saved, last):
    save(walk("AAPL")[:"2024-11-29"], path := tmp_path / "AAPL.csv", saved)
    assert open_workspace(source=path).source.get("AAPL").bars.last_day == date(2024, 11, last)


def test_a_table_past_a_limit_leaves_the_folders_other_files_served(tmp_path, open_workspace):
    long_table(tmp_path / "korea.csv", {"005930": walk(), "030200": walk(seed=1)})
    wide = pd.DataFrame(1.0, walk().index[-3:], [f"{code:06}" for code in range(100, 100 + MAX_COLUMNS)])
    wide.to_excel(tmp_path / "all.xlsx")
    source = open_workspace(source=tmp_path).source
    assert source.get("005930").bars.last_day == date(2025, 6, 30)
    with pytest.raises(UnknownTickerError, match=r"all\.xlsx: it has over .* side by side"):
        source.get("AAPL")


def test_an_unreadable_table_is_named_when_a_ticker_is_missing(tmp_path, open_workspace):
    (tmp_path / "all.csv").write_text("Ticker,Date,Close\nAAPL,soon 1,5\n")
    with pytest.raises(UnknownTickerError, match=r"all\.csv: line 2"):
        open_workspace(source=tmp_path / "all.csv").source.get("AAPL")


@pytest.mark.parametrize("name", ["all.parquet", "all.csv"])
def test_a_table_is_followed_while_it_is_copied_and_rewritten(tmp_path, open_workspace, name):
    def has(code):
        try:
            return source.get(code).bars.last_day == date(2025, 6, 30)
        except UnknownTickerError:
            return False

    (folder := tmp_path / "folder").mkdir()
    source = open_workspace(source=folder).source
    content = long_table(tmp_path / name, {"005930": walk(), "030200": walk()}).read_bytes()
    (folder / name).write_bytes(content[:20])
    assert not has("030200")
    (folder / name).write_bytes(content)
    assert eventually(lambda: has("030200"), 2)
    long_table(folder / name, {"005930": walk(), "000660": walk()})
    assert eventually(lambda: has("000660"), 2)


@pytest.mark.parametrize("code", ["030200", "AAPL"])
def test_files_of_one_ticker_join_and_the_newest_wins(tmp_path, open_workspace, code):
    frame = walk(code)
    before_a_split = frame[:"2025-05-30"] * [4, 4, 4, 4, 1]
    before_a_split.iloc[-1, 3] *= 1.01  # since corrected
    save(frame["2025-05-01":], tmp_path / f"{code}_20250630.csv", "2025-07-01")
    save(before_a_split, tmp_path / f"{code}_20250530.csv", "2025-07-02")
    source = open_workspace(source=tmp_path).source
    np.testing.assert_allclose(source.get(code).bars.values, bars_of(frame).values)
    assert source.get(f"{code}_20250530").bars.last_day == date(2025, 5, 30)
    (tmp_path / f"{code}_20250701.csv").write_text("Try again later")
    with pytest.raises(UnreadableFileError, match="20250701"):
        source.get(code)


def test_daily_tables_as_krx_gives_them(tmp_path, open_workspace, clock):
    frames = {"005930": walk(days=40), "030200": walk(days=40, seed=1)[:-1], "000660": walk(days=40, seed=2)[:25]}
    table = pd.concat(frames, names=["종목코드"]).set_axis(["시가", "고가", "저가", "종가", "거래량"], axis=1)
    for day, rows in table.assign(종목명="이름").groupby("Date"):
        rows.droplevel("Date").to_csv(tmp_path / f"전종목_{day:%Y%m%d}.csv", encoding="cp949")
    source = open_workspace(source=tmp_path).source
    assert bulk.expand(source, ["KRX"]) == ["000660", "005930", "030200"]
    np.testing.assert_array_equal(source.get("005930").bars.values, bars_of(frames["005930"]).values)
    late = source.get("030200")
    assert (source.get("005930").stale, late.stale, status_of(late).day) == (False, True, date(2025, 6, 27))
    with pytest.raises(NotTradingError):
        status_of(source.get("000660"))


def test_750_daily_tables_of_the_whole_market_and_one_more(tmp_path, open_workspace):
    def day_of(place):
        closes = frame["Close"].iloc[place] * np.arange(1, 2801)
        table = pa.table({"Ticker": tickers, "Date": frame.index.to_numpy()[place].repeat(2800), "Close": closes})
        pq.write_table(table, tmp_path / f"{frame.index[place]:%F}.parquet", compression=None, use_dictionary=False)

    frame, tickers = walk(days=751), pa.array([f"{number:05d}0" for number in range(1, 2801)])
    for place in range(750):
        day_of(place)
    source = open_workspace(source=tmp_path).source
    assert len(source.get("028000").bars) == 750
    # Garbled behind the source's back: reading any of them again would lose its day.
    for path in tmp_path.glob("*.parquet"):
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    day_of(750)
    np.testing.assert_allclose(source.get("000020").bars.close, 2 * frame["Close"])


def test_a_listing_in_cp949_gives_names_and_a_broken_one_breaks_only_names(tmp_path, open_workspace):
    walk().to_csv(tmp_path / "030200.csv")
    walk("KT").to_csv(tmp_path / "KT.csv")
    listing = tmp_path / "listing.csv"
    listing.write_text("종목코드;종목명;시장구분\n30200;KT;KONEX\n005930;삼성전자;KOSPI\n", "cp949")
    source = open_workspace(source=tmp_path).source
    found = [source.get(text) for text in ("KT", "US:KT", "KRX:KT")]
    assert [(each.bars.ticker.code, codes(each)) for each in found] == [
        ("KT", ["same_name"]),
        ("KT", []),
        ("030200", []),
    ]
    assert found[2].bars.ticker.board == "KONEX"
    listing.unlink()
    (tmp_path / "new listing.csv").write_text("nothing")
    assert source.get("030200").bars.ticker.name is None
    with pytest.raises(UnknownTickerError, match=r"new listing\.csv"):
        source.get("KRX:KT")


def test_a_file_is_stale_from_the_first_close_that_it_lacks(tmp_path, open_workspace, clock):
    clock.set("2025-06-30 07:00")  # four in the afternoon in Seoul
    save(walk(), tmp_path / "005930.csv", clock())
    source = open_workspace(source=tmp_path).source
    fresh = source.get("005930")
    assert (fresh.stale, fresh.bars.last_day) == (False, date(2025, 6, 30))
    clock.set("2027-06-30 07:00")
    old = source.get("005930")
    assert (fresh.is_current(), old.stale, codes(old), status_of(old).day) == (
        False,
        True,
        ["stale_prices"],
        date(2025, 6, 30),
    )
    assert not source.get("005930", date(2025, 6, 2)).stale


def last_closes(client, *tickers):
    made = client.post("/v1/forecasts", json={"tickers": tickers, "model": "naive"}).json()
    found = {each["ticker"]: each["last_close"] for each in made["forecasts"]}
    return found | {each["requested"]: each["detail"] for each in made["errors"]}


@pytest.mark.parametrize("word", ["우", "usd", "weekly", "시가총액", "외국인"])
def test_other_words_in_a_name_make_another_series(tmp_path, open_client, word):
    own, other = walk(), walk(seed=1)
    save(own, tmp_path / "005930.csv", "2025-07-01")
    save(other, tmp_path / f"005930_{word}.csv", "2025-07-02")
    assert last_closes(open_client(source=tmp_path), "005930", f"005930_{word}") == {
        "005930": own["Close"].iloc[-1],
        f"005930_{word.upper()}": other["Close"].iloc[-1],
    }


def test_a_code_among_words_stands_for_the_stock_only_where_nothing_else_could(tmp_path, open_client):
    for name in ("005930_삼성전자", "030200_우", "000660_a", "000660_b"):
        walk().to_csv(tmp_path / f"{name}.csv")
    found = last_closes(open_client(source=tmp_path), "005930", "030200", "000660")
    assert found["005930"] == walk()["Close"].iloc[-1]
    assert "030200_우.csv" in found["030200"]
    assert "000660_a.csv and 000660_b.csv" in found["000660"]


@pytest.mark.parametrize(
    ("factor", "is_one_series"),
    [
        (1 / 50, True),
        (0.98 ** (np.arange(400)[::-1, None] // 60), True),  # adjusted for dividends
        (6e9, False),  # its market value
        (1 / walk("USD/KRW", seed=3, start_price=1300)[["Close"]].to_numpy() ** 0.3, False),
    ],
)
def test_files_that_disagree_on_most_days_are_not_joined(tmp_path, open_client, factor, is_one_series):
    save(walk().round(), tmp_path / "005930.csv", "2025-07-01")
    save(copy := (walk() * factor).round(), tmp_path / "005930 (1).csv", "2025-07-02")
    found = last_closes(open_client(source=tmp_path), "005930")["005930"]
    assert found == copy["Close"].iloc[-1] if is_one_series else "005930 (1).csv and 005930.csv" in found


@pytest.mark.parametrize(("saved", "as_of"), [("2025-06-30 02:00Z", "2025-06-27"), ("1980-01-01 00:00Z", "2025-06-30")])
def test_a_named_or_uploaded_files_own_time_counts_too(tmp_path, cli, open_client, saved, as_of):
    save(walk(), path := tmp_path / "005930.csv", saved)
    assert f"on {as_of}" in cli("forecast", path, "--model", "naive").out
    upload = {"files": {"file": (path.name, path.read_bytes())}, "data": {"saved_at": saved, "model": "naive"}}
    assert open_client().post("/v1/forecast/file", **upload).json()["as_of"] == as_of
