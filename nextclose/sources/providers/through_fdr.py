"""The routes that FinanceDataReader downloads. They run in a download process.

The library hides what the provider said, so this process, and no other, watches the HTTP replies as they pass.
"""

import json
import re
from collections.abc import Callable
from html import unescape
from io import BytesIO
from typing import Any
from urllib.parse import quote

import FinanceDataReader as fdr
import pandas as pd
import requests

from nextclose.sources.providers.direct import Answer, BadReplyError

_COLUMNS = ["Open", "High", "Low", "Close", "Volume"]
_LISTING_FILES = "https://raw.githubusercontent.com/FinanceData/fdr_krx_data_cache/refs/heads/master/data/listing/krx"
_LISTING_DAYS = 25  # its files have stood still for weeks
_last: dict[str, requests.Response] = {}


def routes() -> dict[str, Callable[..., Answer]]:
    send = requests.Session.send

    def watched(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if "/v8/finance/chart/" in (url := request.url or "") and "events=" not in url:
            request.url = f"{url}&events=div"  # the library has no way to ask for dividends
        _last["reply"] = send(session, request, **options)
        return _last["reply"]

    requests.Session.send = watched  # type: ignore[method-assign,assignment]
    return {"naver": naver, "yahoo": yahoo, "listing": listing, "earlier listing": earlier_listing}


def naver(symbol: str, first: str, last: str) -> Answer:
    frame, reply = fdr.DataReader(f"NAVER:{symbol}", first, last), _last["reply"]
    if reply.status_code == 404:
        return _rows(pd.DataFrame())
    reply.raise_for_status()
    text = reply.content.decode("cp949", errors="replace")
    if "<html" in text.lower():
        raise BadReplyError("a web page instead of prices")
    if not re.search(r"</chartdata>|</protocol>|<protocol\s*/>", text):
        raise BadReplyError("a reply that was cut short")
    name = re.search(r'<chartdata[^>]* name="([^"]+)"', text)
    return _rows(frame) | {"name": name and unescape(name[1])}


def yahoo(symbol: str, first: str, last: str) -> Answer:
    try:
        frame = fdr.DataReader(f"YAHOO:{quote(symbol, safe='^=')}", first, last)
    except requests.HTTPError:
        if _last["reply"].status_code != 404:
            raise
        return _rows(pd.DataFrame())
    except KeyError:
        # Yahoo knows the symbol, but has no days for it.
        if "timestamp" in _last["reply"].json()["chart"]["result"][0]:
            raise
        return _rows(pd.DataFrame())
    chart = _last["reply"].json()["chart"]["result"][0]
    meta = chart.get("meta", {})

    def local(moments: list[int]) -> pd.DatetimeIndex:
        zone = meta.get("exchangeTimezoneName", "UTC")
        return pd.DatetimeIndex(pd.to_datetime(moments, unit="s", utc=True)).tz_convert(zone)

    # The library takes UTC days, which are one early for exchanges that open before UTC's midnight.
    frame.index = local(chart["timestamp"]).tz_localize(None).normalize()
    paid = list(((chart.get("events") or {}).get("dividends") or {}).values())
    days = local([each["date"] for each in paid]).strftime("%F")
    about = {
        "name": meta.get("longName") or meta.get("shortName"),
        "currency": meta.get("currency"),
        "dividends": [(day, float(each["amount"])) for day, each in zip(days, paid, strict=True)],
    }
    if meta.get("regularMarketTime") and meta.get("regularMarketPrice"):
        ends = meta.get("currentTradingPeriod", {}).get("regular", {}).get("end")
        fields = "regularMarketDayHigh", "regularMarketDayLow", "regularMarketPrice", "regularMarketVolume"
        about["last_trade"] = {
            "time": local([meta["regularMarketTime"]])[0].isoformat(),
            "session_ends": ends and local([ends])[0].time().isoformat(),
            "values": [float(meta.get(field) or "nan") for field in ("", *fields)],  # it has no open
        }
    return _rows(frame) | about


def _rows(frame: pd.DataFrame) -> Answer:
    frame = frame.reindex(columns=_COLUMNS).astype(float)
    # Yahoo repeats the newest day, once with nulls. A day with only nulls is one that it owes.
    frame = frame.iloc[frame["Close"].notna().argsort(kind="stable")]
    frame = frame[~frame.index.duplicated(keep="last")].sort_index()
    days = frame.index.to_numpy().astype("datetime64[D]").astype(int)
    return {"days": days.tolist(), "values": frame.to_numpy().T.tolist()}


def listing(name: str) -> Answer:
    return _listed(fdr.StockListing(name))


def earlier_listing(today: str) -> Answer:
    """The newest of KRX's files that has market values. The library reads only that of the exchange's last day."""
    for day in pd.bdate_range(end=today, periods=_LISTING_DAYS)[::-1]:
        if (reply := requests.get(f"{_LISTING_FILES}/{day:%F}.csv")).status_code != 404:
            reply.raise_for_status()
            found = _listed(pd.read_csv(BytesIO(reply.content), dtype={"Code": str}))
            if any(size for *_, size in found["rows"]):
                return found
    raise BadReplyError(f"no file with market values in {_LISTING_DAYS} days")


def _listed(frame: pd.DataFrame) -> Answer:
    frame = frame.rename(columns={"Symbol": "Code", "MarCap": "Marcap"})
    frame = frame.reindex(columns=["Code", "Name", "Market", "Marcap"])
    frame["Marcap"] = pd.to_numeric(frame["Marcap"], errors="coerce")  # dashes, before the open
    return {"rows": json.loads(frame.to_json(orient="values"))}
