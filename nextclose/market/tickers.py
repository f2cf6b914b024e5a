"""Tickers as people write them, and the canonical form that names a series."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from nextclose.market.calendars import Market, Markets
from nextclose.refusals import InvalidRequest

Provider = Literal["naver", "yahoo", "krx-index", "sample"]

MAX_TICKER_LENGTH = 80
KRX_CODE = r"[0-9]{4}[0-9A-Z]{2}"
CURRENCIES = "USD|KRW|EUR|JPY|CNY|CHF|GBP|AUD|CAD|HKD|NZD|SGD|TWD|INR|BRL|MXN|SEK|NOK|VND|THB"
SAMPLES = {"SAMPLE:SP500": "S&P 500, 1999 to 2018", "SAMPLE:NASDAQ": "NASDAQ, 1999 to 2018"}
KRX_INDICES = {"KS11": "KOSPI", "KQ11": "KOSDAQ", "KS200": "KOSPI 200"}
_YAHOO_INDICES = {
    **dict.fromkeys(["^GSPC", "^DJI", "^IXIC", "^NDX", "^RUT", "^VIX", "^SOX"], "US"),
    **{"^N225": "JPX", "^HSI": "HKEX", "^GDAXI": "XETRA", "^FTSE": "LSE"},
}
_SYNONYMS = {
    **{"KOSPI": "KS11", "^KS11": "KS11", "코스피": "KS11", "^KS200": "KS200"},
    **{"KOSDAQ": "KQ11", "^KQ11": "KQ11", "코스닥": "KQ11", "US500": "^GSPC", "S&P500": "^GSPC"},
    **{name: f"^{name}" for name in ("DJI", "IXIC", "RUT", "VIX", "N225", "HSI", "GDAXI", "FTSE")},
}
_KRX = re.compile(rf"A?({KRX_CODE})(?:\.K[SQ])?")
_FX = re.compile(rf"({CURRENCIES})/({CURRENCIES})|({CURRENCIES})?({CURRENCIES})=X")
_CRYPTO = re.compile(rf"([A-Z0-9]{{2,12}})[/-]({CURRENCIES})")
_US = re.compile(r"([A-Z]{1,6})(?:-([A-Z]{1,3})|\.([AB]))?")
_ELSEWHERE = re.compile(r"[A-Z0-9][A-Z0-9-]{0,14}\.([A-Z]{1,3})")
_INDEX_OR_FUTURE = re.compile(r"\^[A-Z0-9]{1,12}|[A-Z0-9]{1,6}=F")
_NAME = re.compile(r"(?![0-9]{6}[&+])(?!.*\.\.)\w[\w .&()+-]{0,63}")


@dataclass(frozen=True)
class Ticker:
    code: str
    market: Market
    currency: str | None = None
    name: str | None = None
    is_stock: bool = True  # only stocks and funds split, or have a daily limit
    provider: Provider | None = None  # None for a series that no provider serves
    symbol: str = ""  # the provider's spelling

    @property
    def daily_limit(self) -> float | None:
        return 0.3 if self.is_stock and self.market.name == "KRX" else None


def normalise(text: str) -> str:
    """One spelling for every way of typing a ticker or a name."""
    return " ".join(unicodedata.normalize("NFKC", text).upper().split())


@lru_cache(maxsize=32_768)
def parse(text: str, markets: Markets) -> Ticker | str:
    """The ticker that `text` spells, or the name to look up. Anything else is refused.

    Only a `Ticker`'s symbol ever reaches a URL or a path, and it matched an ASCII pattern whole.
    """
    spelled = normalise(text) if len(text) <= MAX_TICKER_LENGTH else ""
    if ticker := symbol(spelled, markets):
        return ticker
    if _NAME.fullmatch(spelled):
        return spelled
    raise InvalidRequest(
        f"{text[:40]!r} is not a ticker: give one code such as 030200, AAPL or USD/KRW, or a company's exact name."
    )


def symbol(spelled: str, markets: Markets) -> Ticker | None:
    """The ticker of a normalised code, if it is one."""
    code = _SYNONYMS.get(spelled, spelled)
    if match := _KRX.fullmatch(code):
        return Ticker(match[1], markets["KRX"], "KRW", provider="naver", symbol=match[1])
    if code in SAMPLES:
        return Ticker(code, markets["US"], "USD", SAMPLES[code], False, "sample", code)
    if code in KRX_INDICES:
        return Ticker(code, markets["KRX"], "KRW", KRX_INDICES[code], False, "krx-index", code)
    if match := _FX.fullmatch(code):
        base, quote = match[1] or match[3] or "USD", match[2] or match[4]
        yahoo = f"{quote}=X" if base == "USD" else f"{base}{quote}=X"
        return Ticker(f"{base}/{quote}", markets["FX"], quote, None, False, "yahoo", yahoo)
    if match := _CRYPTO.fullmatch(code):
        coin, quote = match.groups()
        return Ticker(f"{coin}/{quote}", markets["CRYPTO"], quote, None, False, "yahoo", f"{coin}-{quote}")
    if match := _US.fullmatch(code):
        code, market = "-".join(filter(None, match.groups())), markets["US"]
    elif match := _ELSEWHERE.fullmatch(code):
        market = markets.of_suffix(match[1])
    elif _INDEX_OR_FUTURE.fullmatch(code):
        market = markets[_YAHOO_INDICES.get(code, "OTHER")]
        return Ticker(code, market, market.currency, None, False, "yahoo", code)
    else:
        return None
    return Ticker(code, market, market.currency, provider="yahoo", symbol=code)
