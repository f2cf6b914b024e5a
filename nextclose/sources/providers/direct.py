"""The routes that FinanceDataReader lacks. They run in a download process."""

from datetime import date, datetime
from typing import Any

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
