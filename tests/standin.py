"""A local proxy that plays Naver, Yahoo, Daum, Nasdaq, KRX, GitHub and Wikipedia for the real FinanceDataReader.

It also plays Telegram, Slack and Discord for the real Apprise.
It answers every host itself and forwards nothing, so no test can reach a live provider.
"""

import json
import os
import re
import ssl
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pandas as pd
import trustme

HOSTS = (
    "*.stock.naver.com",
    "finance.naver.com",
    "*.finance.naver.com",
    "api.nasdaq.com",
    "finance.daum.net",
    "*.finance.yahoo.com",
    "raw.githubusercontent.com",
    "en.wikipedia.org",
    "api.telegram.org",
    "hooks.slack.com",
    "discord.com",
)
FAULTS = ("hang", "drip", "429", "503", "html", "half", "cut", "reshaped")
NAVER_ROWS, BAR_DAYS = 3000, 7
TODAYS_LISTING = "20990102"
_INDICES = {"KOSPI": "^KS11", "KOSDAQ": "^KQ11", "KPI200": "^KS200"}  # by Naver's symbol, Yahoo's
_SUFFIXES = {"KOSPI": "KS", "ETF": "KS", "KOSDAQ": "KQ"}
# Replies that parse, and are wrong all the same.
FLAWS = {
    "null last day": lambda rows: rows.mask(pd.Series(rows.index == rows.index[-1], rows.index), axis=0),
    "no last day": lambda rows: rows[:-1],
    "a day missing": lambda rows: rows.drop(rows.index[-3]),
    "five rows": lambda rows: rows[-5:],
    "close is open": lambda rows: rows.assign(Close=rows["Open"]),
    "last row times 100": lambda rows: pd.concat([rows[:-1], rows[-1:] * [100, 100, 100, 100, 1]]),
}


def bell(day):
    return day + pd.Timedelta("16:30:00" if f"{day:%F}" == "2026-11-19" else "15:30:00")


def with_after_market(rows, now):
    """Since 2026-09-14 most days go on to another close, at times outside their range."""
    days = rows.index
    moves = 1 + np.array([0.012, -0.007, 0.0, 0.004, -0.015])[(days.day_of_year + 2) % 5]
    goes_on = (days >= "2026-09-14") & (days + pd.Timedelta(hours=16) <= now) & (rows["Volume"] > 0)
    close = rows["Close"].mask(goes_on & (moves != 1), (rows["Close"] * moves).round())
    high, low = (
        edge(rows[name], close).where(goes_on, rows[name]) for name, edge in (("High", np.fmax), ("Low", np.fmin))
    )
    return rows.assign(High=high, Low=low, Close=close)


class StandIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        authority = trustme.CA()
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(*HOSTS).configure_cert(self.tls)
        authority.cert_pem.write_to_path(folder / "authority.pem")
        self.environment = {
            **dict.fromkeys(
                ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], f"http://127.0.0.1:{self.server_port}"
            ),
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1,localhost"),
            **dict.fromkeys(["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"], str(folder / "authority.pem")),
        }
        self.released = threading.Event()
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.released.set()
        self.released = threading.Event()
        self.prices = {}  # by the provider's symbol, or by KRX's code: the official rows, or a reply's bytes
        self.at = {}  # by provider and code: rows or bytes in place of those
        # By symbol, by provider, or "*" for all: one of FAULTS or FLAWS.
        # A provider may also turn to the "after-market", and the
        # newest files of the listing may be "blank" or "absent", or "all blank".
        self.faults = {}
        self.names = {}
        self.zones = {}
        self.dividends = {}  # by symbol: the amounts by day
        self.quotes = {}  # by symbol: a reply's bytes, or `time`, `price` and any of the day's other figures
        self.earnings = {}  # by day: a reply's bytes, or Nasdaq's word for when, by symbol
        self.listing = []  # (code, name, board, market value)
        self.messages = []  # (host, JSON) of those that a messenger took. `faults` may have a status by host.
        self.requests = Counter()  # by symbol
        self.routes = Counter()  # by provider
        self.delay = 0.0
        self.clock = None  # with one, each provider shows what it would at that moment
        self.lags = {"yahoo": pd.Timedelta(minutes=20)}  # behind that moment, for KRX

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def answer(self, url):
        """The provider, the symbol asked for, the status and the body."""
        address = urlsplit(url)
        query, parts = dict(parse_qsl(address.query)), unquote(address.path).split("/")
        if address.hostname == "fchart.stock.naver.com":
            return "naver", query["symbol"], 200, self._naver(query["symbol"])
        if address.hostname == "api.stock.naver.com":
            return "naver-bars", parts[-2], 200, self._naver_bars(parts[-2], query)
        if address.hostname == "finance.daum.net":
            return "daum", parts[-2][1:], *self._daum(parts[-2][1:], int(query["perPage"]))
        if address.hostname == "polling.finance.naver.com":
            return "naver-quotes", "quotes", 200, self._naver_quotes(parts[-1].split(","))
        if address.hostname == "api.nasdaq.com":
            return "nasdaq", "earnings", 200, self._nasdaq(query["date"])
        if "range" in query:
            return "yahoo-quotes", "quotes", *self._yahoo_quote(parts[-1])
        if address.hostname.endswith("yahoo.com"):
            return "yahoo", *self._yahoo(parts[-1], query)
        return "listings", "listing", *self._listing(address)

    def _board(self, code):
        return next((board for listed, _, board, _ in self.listing if listed == code), "KOSPI")

    def _seoul_time(self, provider):
        now = pd.Timestamp(self.clock() if self.clock else "2100-01-01 00:00Z").tz_convert("Asia/Seoul")
        return now.tz_localize(None) - self.lags.get(provider, pd.Timedelta(0))

    def _rows(self, provider, symbol, is_korean=True):
        rows = self.at.get((provider, symbol), self.prices.get(symbol))
        if rows is None or isinstance(rows, bytes):
            return rows
        faults = [self.faults.get(key) for key in (symbol, provider)]
        if is_korean:
            now = self._seoul_time(provider)
            rows = rows[: now - pd.Timedelta(hours=9)].copy()
            if len(rows) and now < bell(rows.index[-1]):
                rows.iloc[-1, 3] = rows["Open"].iloc[-1]  # the unfinished bar
            has_after_market = symbol not in _INDICES and self._board(symbol) not in ("KONEX", "ETF")
            if (provider == "naver" or "after-market" in faults) and has_after_market:
                rows = with_after_market(rows, now)
        for fault in filter(FLAWS.__contains__, faults):
            rows = FLAWS[fault](rows)
        return rows

    def _naver(self, symbol):
        frame = self._rows("naver", symbol)
        if frame is None or isinstance(frame, bytes):
            return frame or b'<?xml version="1.0" encoding="EUC-KR" ?>\n<protocol />'
        rows = "".join(
            f'<item data="{day:%Y%m%d}|{"|".join(map(str, row))}" />\n'
            for day, *row in frame[-NAVER_ROWS:].dropna().itertuples()
        )
        chart = f'<chartdata symbol="{symbol}" name="{self.names.get(symbol, "")}">\n{rows}</chartdata>'
        return f'<?xml version="1.0" encoding="EUC-KR" ?>\n<protocol>{chart}</protocol>'.encode("euc-kr")

    def _naver_bars(self, code, query):
        frame, bars = self._rows("naver-bars", code), []
        if frame is None or isinstance(frame, bytes):
            return frame or b"[]"
        first, last = (pd.Timestamp(query[f"{edge}DateTime"]) for edge in ("start", "end"))
        for day, *prices, close, volume in frame[frame["Volume"] > 0].dropna()[-BAR_DAYS:].itertuples():
            opened, high, low = prices
            for minutes, bar in (
                (-390, (opened, high, low, opened)),
                (-15, (opened,) * 4),
                (0, (close,) * 4),
                (30, (round(close * 1.01),) * 4),
            ):
                if (
                    first
                    <= (start := bell(day) + pd.Timedelta(minutes=minutes))
                    <= min(last, self._seoul_time("naver-bars"))
                ):
                    fields = dict(zip(("openPrice", "highPrice", "lowPrice", "currentPrice"), bar, strict=True))
                    bars.append(
                        {"localDateTime": f"{start:%Y%m%d%H%M%S}", "accumulatedTradingVolume": volume / 4} | fields
                    )
        return json.dumps(bars).encode()

    def _daum(self, code, count):
        frame = self._rows("daum", code)
        if self._board(code) == "KONEX" or isinstance(frame, bytes):
            return (200, frame) if isinstance(frame, bytes) else (400, b'{"code":400}')
        rows, official = [], self.at.get(("daum", code), self.prices.get(code))
        for day, opened, high, low, close, volume in (
            () if frame is None else frame.dropna()[-count:][::-1].itertuples()
        ):
            base = official["Close"].shift().fillna(0)[day]
            prices = {"openingPrice": opened or close, "highPrice": high or close, "lowPrice": low or close}
            volumes = {"accTradeVolume": round(0.96 * volume), "totalAccTradeVolume": volume}
            rows.append({"date": f"{day:%F %T}", "tradePrice": close, "prevClosingPrice": base} | prices | volumes)
        return 200, json.dumps({"code": 200, "message": "OK", "data": rows}).encode()

    def _yahoo(self, symbol, query):
        code, _, suffix = symbol.partition(".")
        is_korean = suffix in ("KS", "KQ") or symbol in _INDICES.values()
        if is_korean:
            is_its_board = not suffix or _SUFFIXES.get(self._board(code)) == suffix
            symbol = next((own for own, yahoos in _INDICES.items() if yahoos == symbol), code)
        frame = self._rows("yahoo", symbol, is_korean) if not is_korean or is_its_board else None
        if frame is None or isinstance(frame, bytes):
            return (symbol, 200, frame) if frame else (symbol, 404, b'{"chart":{"result":null}}')
        frame = frame[pd.Timestamp(int(query["period1"]), unit="s") :]
        zone = "Asia/Seoul" if is_korean else self.zones.get(symbol, "America/New_York")

        def stamp(day):
            return int((pd.Timestamp(day) + pd.Timedelta(hours=10)).tz_localize(zone).timestamp())

        meta = {"exchangeTimezoneName": zone, "longName": self.names.get(symbol)}
        if is_korean and frame["Close"].notna().iloc[-1]:
            day, now = frame.index[-1], self._seoul_time("yahoo")
            last_trade = min(now, bell(day) + pd.Timedelta(seconds=16)).tz_localize(zone)
            meta |= {
                "regularMarketTime": int(last_trade.timestamp()),
                "regularMarketPrice": frame["Close"].iloc[-1],
                "currentTradingPeriod": {"regular": {"end": stamp(day) + 5 * 3600}},  # wrongly, at 15:00
            }
            if bell(day) < now < day + pd.Timedelta(hours=32):
                frame = frame.assign(Close=frame["Close"].mask(frame.index == day))
        quote = {name.lower(): frame[name].tolist() for name in frame}
        chart = {
            "meta": meta,
            "timestamp": list(map(stamp, frame.index)),
            "indicators": {"quote": [quote], "adjclose": [{"adjclose": (frame["Close"] * 0.9).tolist()}]},
        }
        if "div" in query.get("events", "") and (paid := self.dividends.get(symbol)):
            chart["events"] = {"dividends": {stamp(day): {"amount": paid[day], "date": stamp(day)} for day in paid}}
        return symbol, 200, json.dumps({"chart": {"result": [chart]}}).replace("NaN", "null").encode()

    def _naver_quotes(self, codes):
        rows = []
        for code, quote in ((code, self.quotes[code]) for code in codes if code in self.quotes):
            if isinstance(quote, bytes):
                return quote
            figures = {f"{name}Price": quote.get(name, "-") for name in ("open", "high", "low")} | {
                "closePrice": quote["price"],
                "accumulatedTradingVolume": quote.get("volume", 1000),
                "compareToPreviousClosePrice": quote["price"] - self._previous(code, quote),
            }
            status = {"tradeStopType": {"name": "HALTED" if quote.get("halted") else "TRADING"}}
            rows.append(
                {"itemCode": code, "localTradedAt": quote["time"]}
                | status
                | {f"{name}Raw": str(figure) for name, figure in figures.items()}
            )
        return json.dumps({"datas": rows}).encode()

    def _yahoo_quote(self, symbol):
        code = symbol.removesuffix(".KS").removesuffix(".KQ")
        quote = self.at.get(("yahoo-quotes", code), self.quotes.get(code))
        if quote is None or isinstance(quote, bytes):
            return (200, quote) if quote else (404, b'{"chart":{"result":null}}')
        moment = int(pd.Timestamp(quote["time"]).timestamp())
        fields = {"Price": "price", "DayHigh": "high", "DayLow": "low", "Volume": "volume"}
        meta = {f"regularMarket{theirs}": quote.get(ours) for theirs, ours in fields.items()}
        zone = "Asia/Seoul" if code != symbol else self.zones.get(symbol, "America/New_York")
        bars = {"open": [None, quote.get("open")], "close": [self._previous(code, quote), quote["price"]]}
        chart = {
            "meta": meta | {"regularMarketTime": moment, "exchangeTimezoneName": zone},
            "timestamp": [moment - 86_400, moment],
            "indicators": {"quote": [bars]},
        }
        return 200, json.dumps({"chart": {"result": [chart]}}).encode()

    def _previous(self, code, quote):
        before = pd.Timestamp(quote["time"][:10]) - pd.Timedelta(days=1)
        return quote.get("previous") or self.prices[code]["Close"][:before].iloc[-1]

    def _nasdaq(self, day):
        if isinstance(announced := self.earnings.get(day, {}), bytes):
            return announced
        rows = [{"symbol": symbol, "time": word} for symbol, word in announced.items()]
        return json.dumps({"data": {"rows": rows} if rows else None, "status": {"rCode": 200}}).encode()

    def _listing(self, address):
        table = pd.DataFrame(self.listing, columns=["Code", "Name", "Market", "Marcap"])
        if table.empty:
            return 503, b""
        if address.hostname == "data.krx.co.kr":
            return 200, json.dumps({"result": {"output": [{"max_work_dt": TODAYS_LISTING}]}}).encode()
        fault, file = self.faults.get("listing"), address.path.rpartition("/")[2].replace("-", "")
        is_recent = file.startswith(TODAYS_LISTING) or (file[:8].isdigit() and pd.Timestamp(file[:8]).day_of_week != 2)
        if fault == "absent" and is_recent:  # only Wednesdays have a file
            return 404, b""
        if fault == "all blank" or (fault == "blank" and is_recent):  # as it is before the open
            table["Marcap"] = "-"
        if address.hostname == "finance.naver.com":
            funds = [
                {"itemcode": code, "itemname": name, "marketSum": size}
                for code, name, board, size in self.listing
                if board == "ETF"
            ]
            return 200, json.dumps({"result": {"etfItemList": funds}}).encode()
        if address.hostname == "en.wikipedia.org":
            members = table[table["Market"] == "US"].set_axis(
                ["Symbol", "Security", "GICS Sector", "GICS Sub-Industry"], axis=1
            )
            return 200, members.to_html(index=False).encode()
        return 200, table[table["Market"].str.startswith("KO")].to_csv().encode()


class _Handler(BaseHTTPRequestHandler):
    origin = ""

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.origin = f"https://{self.path}"
        with self.server.tls.wrap_socket(self.connection, server_side=True) as secured:
            self.rfile, self.wfile = secured.makefile("rb"), secured.makefile("wb")
            with suppress(OSError), self.rfile, self.wfile:
                self.handle_one_request()
        self.wfile = open(os.devnull, "wb")  # noqa: SIM115  (the base class flushes and closes it)

    def do_POST(self):
        host, sent = urlsplit(self.origin + self.path).hostname, self.rfile.read(int(self.headers["Content-Length"]))
        status = int(self.server.faults.get(host, 200))
        if status == 200:
            self.server.messages.append((host, json.loads(sent)))
        # Their refusals may quote the address, which holds the secret.
        body = b"ok" if "slack" in host else json.dumps({"ok": status == 200, "description": self.path}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        server, released = self.server, self.server.released
        provider, symbol, status, body = server.answer(self.origin + self.path)
        server.requests[symbol] += 1
        server.routes[provider] += 1
        fault = next(filter(None, map(server.faults.get, (symbol, provider, "*"))), None)
        if provider == "daum" and "finance.daum.net" not in self.headers.get("Referer", ""):
            status, body = 403, b""
        released.wait(120 if fault == "hang" else server.delay)
        if fault in ("429", "503", "404"):
            status, body = int(fault), b"no"
        elif fault == "html":
            status, body = 200, b"<html><body>We are upgrading.</body></html>"
        elif fault == "reshaped":
            body = re.sub(rb"item data|tradePrice|currentPrice|indicators|datas|rCode", b"renamed", body)
        elif fault == "half":
            body = body[: len(body) // 2]
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        for place in range(len(body)) if fault == "drip" else ():
            self.wfile.write(body[place : place + 1])
            self.wfile.flush()
            if released.wait(0.1):
                return
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)
