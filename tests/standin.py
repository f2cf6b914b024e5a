"""A local proxy that plays Naver, Yahoo, KRX, GitHub and Wikipedia for the real FinanceDataReader.

It answers every host itself and forwards nothing, so no test can reach a live provider.
"""

import json
import os
import ssl
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pandas as pd
import trustme

HOSTS = (
    "*.stock.naver.com",
    "finance.naver.com",
    "*.finance.yahoo.com",
    "raw.githubusercontent.com",
    "en.wikipedia.org",
)
FAULTS = ("hang", "drip", "429", "503", "html", "half", "cut")
NAVER_ROWS = 3000
_NAVER_INDICES = {"KS11": "KOSPI", "KQ11": "KOSDAQ", "KS200": "KPI200"}
# Replies that parse, and are wrong all the same.
FLAWS = {
    "null last day": lambda rows: rows.mask(pd.Series(rows.index == rows.index[-1], rows.index), axis=0),
    "no last day": lambda rows: rows[:-1],
    "a day missing": lambda rows: rows.drop(rows.index[-3]),
    "five rows": lambda rows: rows[-5:],
    "close is open": lambda rows: rows.assign(Close=rows["Open"]),
    "last row times 100": lambda rows: pd.concat([rows[:-1], rows[-1:] * [100, 100, 100, 100, 1]]),
}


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
        self.prices = {}  # by the provider's symbol: a frame, or the reply's bytes
        self.faults = {}  # by symbol, or "*" for all: one of FAULTS or FLAWS, or "blank" for the listing
        self.names = {}
        self.zones = {}
        self.listing = []  # (code, name, board, market value)
        self.requests = Counter()
        self.delay = 0.0

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def answer(self, url):
        """The symbol asked for, the status and the body."""
        address = urlsplit(url)
        if address.hostname == "fchart.stock.naver.com":
            symbol = parse_qs(address.query)["symbol"][0]
            return symbol, 200, self._naver(symbol)
        if address.hostname.endswith("yahoo.com"):
            symbol = unquote(address.path.rpartition("/")[2])
            return (
                (symbol, 200, self._yahoo(symbol))
                if symbol in self.prices
                else (symbol, 404, b'{"chart":{"result":null}}')
            )
        if "/index/" in address.path:
            folder, file = address.path.split("/")[-2:]
            symbol, year = folder.removeprefix("year_").upper(), int(file[:4])
            rows = self.prices.get(_NAVER_INDICES[symbol], pd.DataFrame(index=pd.DatetimeIndex([]))).copy()
            rows.iloc[-1:, 3:4] = rows.iloc[-1:, 1:2].to_numpy()  # these files freeze on a value from midday
            rows = rows[rows.index.year == year]
            return (symbol, 200, rows.to_csv().encode()) if len(rows) else (symbol, 404, b"")
        return "listing", *self._listing(address)

    def _rows(self, symbol):
        rows = self.prices.get(symbol)
        return FLAWS[self.faults[symbol]](rows) if self.faults.get(symbol) in FLAWS else rows

    def _naver(self, symbol):
        frame = self._rows(symbol)
        if frame is None or isinstance(frame, bytes):
            return frame or b'<?xml version="1.0" encoding="EUC-KR" ?>\n<protocol />'
        rows = "".join(
            f'<item data="{day:%Y%m%d}|{"|".join(map(str, row))}" />\n'
            for day, *row in frame[-NAVER_ROWS:].dropna().itertuples()
        )
        chart = f'<chartdata symbol="{symbol}" name="{self.names.get(symbol, "")}">\n{rows}</chartdata>'
        return f'<?xml version="1.0" encoding="EUC-KR" ?>\n<protocol>{chart}</protocol>'.encode("euc-kr")

    def _yahoo(self, symbol):
        frame = self._rows(symbol)
        if isinstance(frame, bytes):
            return frame
        zone = self.zones.get(symbol, "America/New_York")
        opens = (frame.index + pd.Timedelta(hours=10)).tz_localize(zone)
        quote = {name.lower(): frame[name].tolist() for name in frame}
        chart = {
            "meta": {"exchangeTimezoneName": zone, "longName": self.names.get(symbol)},
            "timestamp": [int(moment.timestamp()) for moment in opens],
            "indicators": {"quote": [quote], "adjclose": [{"adjclose": (frame["Close"] * 0.9).tolist()}]},
        }
        return json.dumps({"chart": {"result": [chart]}}).replace("NaN", "null").encode()

    def _listing(self, address):
        table = pd.DataFrame(self.listing, columns=["Code", "Name", "Market", "Marcap"])
        if table.empty:
            return 503, b""
        if self.faults.get("listing") == "blank":  # as it is before the open
            table["Marcap"] = "-"
        if address.hostname == "data.krx.co.kr":
            return 200, b'{"result": {"output": [{"max_work_dt": "20250630"}]}}'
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

    def do_GET(self):
        server, released = self.server, self.server.released
        symbol, status, body = server.answer(self.origin + self.path)
        server.requests[symbol] += 1
        fault = server.faults.get(symbol, server.faults.get("*"))
        released.wait(120 if fault == "hang" else server.delay)
        if fault in ("429", "503", "404"):
            status, body = int(fault), b"no"
        elif fault == "html":
            status, body = 200, b"<html><body>We are upgrading.</body></html>"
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
