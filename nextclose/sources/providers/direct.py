"""The routes that FinanceDataReader lacks. They run in a download process."""

from datetime import date, datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

import requests

Answer = dict[str, Any]
_BROWSER = {"User-Agent": "Mozilla/5.0"}


class BadReplyError(Exception):
    """Its message may be shown to clients."""


def daum(symbol: str, count: int) -> Answer:
    """The last so many days, not adjusted for splits, each with the base price that its limits were set from."""
    reply = requests.get(
        f"https://finance.daum.net/api/quote/A{symbol}/days",
        {"symbolCode": f"A{symbol}", "page": "1", "perPage": str(count), "pagination": "true"},
        headers=_BROWSER | {"Referer": f"https://finance.daum.net/quotes/A{symbol}"},
    )
    if reply.status_code == 400:  # its answer for a stock of KONEX
        return {"days": [], "values": [], "is_refused": True}
    reply.raise_for_status()
    rows = {date.fromisoformat(row["date"][:10]): row for row in reply.json()["data"]}
    days, prices = sorted(rows), ("openingPrice", "highPrice", "lowPrice", "tradePrice")
    values = [[float(rows[day][field]) for day in days] for field in prices]
    # The total counts the trades after hours too, as Naver's and Yahoo's volumes do.
    volumes = [rows[day]["accTradeVolume"] and rows[day].get("totalAccTradeVolume") for day in days]
    values.append([float(total or rows[day]["accTradeVolume"]) for day, total in zip(days, volumes, strict=True)])
    bases = [float(rows[day].get("prevClosingPrice") or "nan") for day in days]
    return {"days": list(map(str, days)), "values": values, "bases": bases}


def naver_bars(symbol: str, first: str, last: str) -> Answer:
    """The five-minute bars of those days, by their start on Seoul's clock."""
    reply = requests.get(
        f"https://api.stock.naver.com/chart/domestic/item/{symbol}/minute5",
        {"startDateTime": f"{first.replace('-', '')}090000", "endDateTime": f"{last.replace('-', '')}200000"},
        headers=_BROWSER,
    )
    reply.raise_for_status()
    if not isinstance(rows := reply.json(), list):
        raise BadReplyError("no list of bars")
    rows.sort(key=lambda row: row["localDateTime"])
    fields = "openPrice", "highPrice", "lowPrice", "currentPrice", "accumulatedTradingVolume"
    return {
        "days": [datetime.strptime(row["localDateTime"], "%Y%m%d%H%M%S").isoformat() for row in rows],
        "values": [[float(row[field]) for row in rows] for field in fields],
    }


def naver_quotes(symbols: list[str]) -> Answer:
    """Unknown codes are dropped without a word."""
    reply = requests.get(
        f"https://polling.finance.naver.com/api/realtime/domestic/stock/{','.join(symbols)}", headers=_BROWSER
    )
    reply.raise_for_status()
    quotes = {}
    for row in reply.json()["datas"]:
        fields = (
            "closePrice",
            "openPrice",
            "highPrice",
            "lowPrice",
            "accumulatedTradingVolume",
            "compareToPreviousClosePrice",
        )
        *values, change = (_number(row.get(f"{field}Raw")) for field in fields)
        quotes[row["itemCode"]] = {
            "time": row["localTradedAt"],
            "values": values,
            "previous": values[0] and change is not None and values[0] - change,
            "is_halted": row["tradeStopType"]["name"] != "TRADING",
            "is_after_market": row.get("marketSessionType") == "afterMarket",
        }
    return {"quotes": quotes}


def yahoo_quote(symbol: str) -> Answer:
    """Its route for many symbols needs a login."""
    address = f"https://query1.finance.yahoo.com/v8/finance/chart/{quote(symbol, safe='^=')}"
    if (reply := requests.get(address, {"range": "5d", "interval": "1d"}, headers=_BROWSER)).status_code == 404:
        return {"quotes": {}}
    reply.raise_for_status()
    meta = (chart := reply.json()["chart"]["result"][0])["meta"]
    if not meta.get("regularMarketTime"):
        return {"quotes": {}}
    zone, bars = ZoneInfo(meta["exchangeTimezoneName"]), chart["indicators"]["quote"][0]
    moment = datetime.fromtimestamp(meta["regularMarketTime"], zone)
    days = [datetime.fromtimestamp(each, zone).date() for each in chart.get("timestamp", ())]
    opens = [price for day, price in zip(days, bars.get("open", ()), strict=True) if day == moment.date() and price]
    closes = [price for day, price in zip(days, bars.get("close", ()), strict=True) if day < moment.date()]
    price, *so_far = (_number(meta.get(f"regularMarket{field}")) for field in ("Price", "DayHigh", "DayLow", "Volume"))
    found = {
        "time": moment.isoformat(),
        "values": [price, opens[0] if opens else None, *so_far],
        "previous": closes and closes[-1],
    }
    return {"quotes": {symbol: found}}


def nasdaq_earnings(day: str) -> Answer:
    """Each symbol that announces on that day, and its word for when."""
    headers = _BROWSER | {"Accept": "application/json"}
    (
        reply := requests.get("https://api.nasdaq.com/api/calendar/earnings", {"date": day}, headers=headers)
    ).raise_for_status()
    if (body := reply.json())["status"]["rCode"] != 200:
        raise BadReplyError("a refusal")
    return {"announced": {row["symbol"]: row["time"] for row in (body["data"] or {}).get("rows") or ()}}


def _number(cell: Any) -> float | None:
    return None if cell in (None, "", "-") else float(cell)
