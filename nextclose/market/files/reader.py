"""The one reader behind files, uploads, a request's own bars and local sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from nextclose.market.bars import COLUMNS, Bars, Floats
from nextclose.market.calendars import Days, Market, Markets
from nextclose.market.files.dates import parse_dates
from nextclose.market.files.identity import identify
from nextclose.market.files.numbers import has_value, parse_numbers
from nextclose.market.files.tables import MAX_FILE_BYTES, Table, read_table
from nextclose.refusals import Refusal, TooLarge, UnreadableFile

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def read_file(content: bytes, name: str, markets: Markets, market: Market | None = None, limited: bool = True) -> Bars:
    """One ticker's daily prices, within the stated limits."""
    with _naming(name):
        table = read_table(content, limited=limited)
        moments, values, labels = _rows(table)
        codes = [] if labels is None else labels["Ticker"].unique()
        if len(codes) > 1:
            raise UnreadableFile(
                f"it holds several tickers ({codes[0]}, {codes[1]}, ...): "
                "send one, or serve the table with NEXTCLOSE_SOURCE."
            )
        label = _code(codes[0]) if len(codes) else table.ticker or stem(name)
        return assemble(label, moments, values, markets, market)


def read_path(path: Path, markets: Markets, market: Market | None = None) -> Bars:
    limited = path.suffix.lower() != ".parquet"
    return read_file(_content(path, MAX_FILE_BYTES + 1 if limited else -1), path.name, markets, market, limited)


def read_source_file(path: Path, markets: Markets) -> dict[str, Bars | Refusal]:
    """Every series of a file, of any size, by its label. One bad series does not spoil the rest."""
    with _naming(path.name):
        table = read_table(_content(path), limited=False)
        moments, values, labels = _rows(table)
        if labels is None:
            return {stem(path.name): assemble(table.ticker or stem(path.name), moments, values, markets)}
    series: dict[str, Bars | Refusal] = {}
    for label, rows in labels.groupby("Ticker", observed=True).indices.items():
        try:
            with _naming(f"{label!s} in {path.name}"):
                bars = assemble(_code(label), moments[rows], values[:, rows], markets)
            name = labels["Name"].iloc[rows[-1]] if "Name" in labels else None
            named = isinstance(name, str) and name
            series[_code(label)] = replace(bars, ticker=replace(bars.ticker, name=name)) if named else bars
        except Refusal as refusal:
            series[_code(label)] = refusal
    return series


def assemble(label: str, moments: Days, values: Floats, markets: Markets, market: Market | None = None) -> Bars:
    """Rows in any order, (COLUMNS, rows), checked to be one series of daily prices."""
    order = np.argsort(moments, kind="stable")
    moments, values = moments[order], values[:, order]
    days = moments.astype("datetime64[D]")
    repeated = days[1:] == days[:-1]
    if repeated.any():
        if (repeated & (moments[1:] != moments[:-1])).mean() > 0.2:
            raise UnreadableFile("its rows are intraday, several to a day: export daily prices.")
        same = (values[:, 1:] == values[:, :-1]) | (np.isnan(values[:, 1:]) & np.isnan(values[:, :-1]))
        if (conflict := repeated & ~same.all(axis=0)).any():
            raise UnreadableFile(f"{days[1:][conflict][0]} has duplicate rows that disagree: keep one.")
        days, values = days[np.append(True, ~repeated)], values[:, np.append(True, ~repeated)]
    if len(days) > 2 and (spacing := np.median(np.diff(days[-60:]).astype(int))) >= 5:
        raise UnreadableFile(f"its rows are {'monthly' if spacing > 20 else 'weekly'}: export daily prices.")
    if (values[3] < 0).mean() > 0.05:
        raise UnreadableFile("many of its closes are negative, like changes: export the prices themselves.")
    ticker = identify(label, days, markets, market)
    on_days_off = ~np.is_busday(days[-250:], ticker.market.weekmask)
    if ticker.market.name not in ("FX", "OTHER") and on_days_off.sum() > max(2, 0.1 * len(on_days_off)):
        raise UnreadableFile(
            f"many rows fall on weekends, when {ticker.market.name} is closed: "
            "check the market, and that the dates are local ones with no days filled in."
        )
    return Bars(ticker, days, values)


def stem(name: str) -> str:
    path = PurePath(name)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def _rows(table: Table) -> tuple[Days, Floats, pd.DataFrame | None]:
    """Moments, values, and each row's ticker and name where the table has them."""
    frame = table.columns
    priced = has_value(frame["Close"])
    if pd.api.types.is_string_dtype(frame["Date"]):
        # Words in the date column are a second header or a footer.
        priced &= frame["Date"].astype("str").str.contains(r"\d|^$")
    if not priced.any():
        raise UnreadableFile("it has a header but no rows with a closing price.")
    moments = parse_dates(frame["Date"], required=priced)
    # A date with no other cell beside it may be part of a footer; a row of nulls is a day that is missing.
    is_day = ~np.isnat(moments) & (priced | frame.drop(columns="Date").ne("").any(axis=1)).to_numpy()
    if not is_day.all():
        frame, moments = frame[is_day], moments[is_day]
    if frame.empty:
        raise UnreadableFile("none of its rows has a date.")
    numbers = parse_numbers(frame[frame.columns.intersection(list(COLUMNS))], table.decimal_point_usual)
    values = np.array([numbers.get(column, np.broadcast_to(np.nan, len(frame))) for column in COLUMNS])
    labels = frame[frame.columns.intersection(["Ticker", "Name"])] if "Ticker" in frame else None
    return moments, values, labels


def _code(label: object) -> str:
    """Spreadsheets drop the zeros that lead a KRX code."""
    text = str(label).strip()
    return text.zfill(6) if text.isdigit() else text


def _content(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise UnreadableFile(f"cannot open {path.name}: {error.strerror}.") from error


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (UnreadableFile, TooLarge) as refusal:
        raise type(refusal)(f"{name[:100]}: {refusal}") from refusal
