"""The process in which FinanceDataReader runs: one JSON line in, one JSON line out.

The library sets no timeouts, so only a process that can be killed bounds a download. It also hides
what the provider said, so this process, and no other, watches the HTTP replies as they pass.
"""

import faulthandler
import json
import os
import re
import sys
from html import unescape
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote

import FinanceDataReader as fdr
import pandas as pd
import requests

_COLUMNS = ["Open", "High", "Low", "Close", "Volume"]
_ORPHAN_SECONDS = 60
_replies: list[requests.Response] = []


def prices(provider: str, symbol: str, today: str) -> dict[str, Any]:
    end = pd.Timestamp(today) + pd.Timedelta(days=2)  # exclusive at Yahoo, and in another time zone
    try:
        frame = fdr.DataReader(f"{provider}:{quote(symbol, safe='^=')}", "2000-01-01", end)
    except requests.HTTPError:
        if _replies[-1].status_code != 404:
            raise
        return _rows(pd.DataFrame())
    except KeyError:
        # Yahoo knows the symbol, but has no days for it.
        if "timestamp" in _replies[-1].json()["chart"]["result"][0]:
            raise
        return _rows(pd.DataFrame())
    return _naver(frame, _replies[-1]) if provider == "naver" else _yahoo(frame, _replies[-1])


def _naver(frame: pd.DataFrame, reply: requests.Response) -> dict[str, Any]:
    if reply.status_code != 404:
        reply.raise_for_status()
        text = reply.content.decode("cp949", errors="replace")
        if "<html" in text.lower():
            raise _BadReplyError("a web page instead of prices")
        if not re.search(r"</chartdata>|</protocol>|<protocol\s*/>", text):
            raise _BadReplyError("a reply that was cut short")
        name = re.search(r'<chartdata[^>]* name="([^"]+)"', text)
        return _rows(frame) | {"name": name and unescape(name[1])}
    return _rows(pd.DataFrame())


def _yahoo(frame: pd.DataFrame, reply: requests.Response) -> dict[str, Any]:
    chart = reply.json()["chart"]["result"][0]
    meta = chart.get("meta", {})
    # The library takes UTC days, which are one early for exchanges that open before UTC's midnight.
    moments = pd.to_datetime(chart["timestamp"], unit="s", utc=True)
    frame.index = moments.tz_convert(meta.get("exchangeTimezoneName", "UTC")).tz_localize(None).normalize()
    return _rows(frame) | {"name": meta.get("longName") or meta.get("shortName"), "currency": meta.get("currency")}


def _rows(frame: pd.DataFrame) -> dict[str, Any]:
    frame = frame.reindex(columns=_COLUMNS).astype(float)
    # Yahoo repeats the newest day, once with nulls. A day with only nulls is one that it owes.
    frame = frame.iloc[frame["Close"].notna().argsort(kind="stable")]
    frame = frame[~frame.index.duplicated(keep="last")].sort_index()
    days = frame.index.to_numpy().astype("datetime64[D]").astype(int)
    return {"days": days.tolist(), "values": frame.to_numpy().T.tolist()}


def listing(name: str) -> dict[str, Any]:
    frame = fdr.StockListing(name).rename(columns={"Symbol": "Code", "MarCap": "Marcap"})
    frame = frame.reindex(columns=["Code", "Name", "Market", "Marcap"])
    frame["Marcap"] = pd.to_numeric(frame["Marcap"], errors="coerce")  # dashes, before the open
    return {"rows": json.loads(frame.to_json(orient="values"))}


def _answer(request: dict[str, str]) -> dict[str, Any]:
    _replies.clear()
    try:
        return listing(request["listing"]) if "listing" in request else prices(**request)
    except requests.HTTPError:
        reply = _replies[-1]
        return {"failure": f"HTTP {reply.status_code}", "slow_down": reply.status_code == 429}
    except HTTPError as error:  # the listing comes through urllib
        return {"failure": f"HTTP {error.code}", "slow_down": error.code == 429}
    except (requests.ConnectionError, URLError) as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return {"failure": "a certificate that is not trusted" if untrusted else "no connection"}
    except Exception as error:
        # Only our own words go to clients: a library's may hold a proxy's address.
        return {"failure": str(error) if isinstance(error, _BadReplyError) else "a reply that cannot be read"}


class _BadReplyError(Exception):
    pass


def main() -> None:
    send = requests.Session.send

    def watched(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        _replies.append(send(session, request, **options))
        return _replies[-1]

    requests.Session.send = watched  # type: ignore[method-assign,assignment]
    answers = sys.stdout
    print("{}", flush=True)  # started
    with open(os.devnull, "w", encoding="utf-8") as sys.stdout:  # the library prints its complaints
        for line in sys.stdin:
            faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True)  # in case the parent died
            print(json.dumps(_answer(json.loads(line))), file=answers, flush=True)
            faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
