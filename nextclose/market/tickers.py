"""Tickers as people write them, and the canonical form that names a series."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import nan
from typing import Literal

import numpy as np

from nextclose.errors import InvalidRequestError
from nextclose.market.calendars import Market, Markets

Provider = Literal["naver", "yahoo", "sample"]

MAX_TICKER_LENGTH = 80
KRX_CODE = r"[0-9]{4}[0-9A-Z]{2}"
# Not RON, MNT and others that are also the symbols of coins.
CURRENCIES = (
    "USD|KRW|EUR|JPY|CNY|CHF|GBP|AUD|CAD|HKD|NZD|SGD|TWD|INR|BRL|MXN|SEK|NOK|VND|THB|AED|ARS|BDT|BHD|CLP|CNH|COP|CZK|"
    "DKK|EGP|HUF|IDR|ILS|ISK|JOD|KES|KWD|KZT|LKR|MAD|MYR|NGN|OMR|PEN|PHP|PKR|PLN|QAR|RUB|SAR|TRY|UAH|ZAR"
)
SAMPLES = {"SAMPLE:SP500": "S&P 500, 1999 to 2018", "SAMPLE:NASDAQ": "NASDAQ, 1999 to 2018"}
KRX_INDICES = {"KS11": "KOSPI", "KQ11": "KOSDAQ", "KS200": "KOSPI 200"}
_NAVER_INDICES = {"KS11": "KOSPI", "KQ11": "KOSDAQ", "KS200": "KPI200"}
_YAHOO_INDICES = {
    **dict.fromkeys(["^GSPC", "^DJI", "^IXIC", "^NDX", "^RUT", "^VIX", "^SOX", "^FVX", "^TNX", "^TYX"], "US"),
    **{"^N225": "JPX", "^HSI": "HKEX", "^GDAXI": "XETRA", "^FTSE": "LSE", "000001.SS": "CHINA", "399001.SZ": "CHINA"},
}
# FinanceDataReader's own names for indices, and others in common use.
_SYNONYMS = {
    **{name: code for code, name in _NAVER_INDICES.items()},
    **{f"^{code}": code for code in KRX_INDICES},
    **{name: f"^{name}" for name in ("DJI", "IXIC", "RUT", "VIX", "N225", "HSI", "GDAXI", "FTSE", "FCHI")},
    **{"코스피": "KS11", "코스닥": "KQ11", "US500": "^GSPC", "S&P500": "^GSPC", "SSEC": "000001.SS"},
    **{"US5YT": "^FVX", "US10YT": "^TNX", "US30YT": "^TYX"},
}
_KRX = re.compile(rf"A?({KRX_CODE})(?:\.K[SQ])?")
_FX = re.compile(rf"({CURRENCIES})(?:/([A-Z]{{3}})|-?({CURRENCIES}))|({CURRENCIES})?([A-Z]{{3}})=X")
_CRYPTO = re.compile(rf"([A-Z0-9]{{2,12}})[/-]({CURRENCIES})")
_US = re.compile(r"([A-Z]{1,6})(?:-([A-Z]{1,3})|\.([AB]))?(?:\.US)?")
_CHINA = re.compile(r"([0-9]{6})\.(SH)|(S[HZ])\.?([0-9]{6})")
_ELSEWHERE = re.compile(r"[A-Z0-9][A-Z0-9&-]{0,14}\.([A-Z]{1,3})")
_INDEX_OR_FUTURE = re.compile(r"\^[A-Z0-9]{1,12}|[A-Z0-9]{1,6}=F")
_NAME = re.compile(r"(?![0-9]{6}[&+%/])(?!.*\.\.)\w[\w .&()+%/·'\[\]-]{0,63}")
_MARKET_PREFIX = re.compile(r"(KRX|US|NYSE|NASDAQ) ?: ?(.*)")
_LEVERAGE = re.compile(r"(?<![0-9.])([23])X|레버리지")
WIDER_LIMITS_FROM = np.datetime64("2015-06-15")


@dataclass(frozen=True)
class Ticker:
    code: str
    market: Market
    currency: str | None = None
    name: str | None = None
    is_stock: bool = True  # only stocks and funds split, or have a daily limit
    provider: Provider | None = None  # None for a series that no provider serves
    symbol: str = ""  # the provider's spelling
    board: str | None = None  # KOSPI, KOSDAQ or KONEX, where a listing says
    own_id: Hashable = None  # as a DataFrame spelled it, where that is not its code

    @property
    def id(self) -> Hashable:
        """What results call it, so that they join back to the caller's frame."""
        return self.code if self.own_id is None else self.own_id

    @property
    def is_krx_stock(self) -> bool:
        return self.is_stock and self.market.name == "KRX"

    @cached_property
    def daily_limits(self) -> tuple[float, float]:
        """The share by which the price may move in a day, before WIDER_LIMITS_FROM and since. NaN for no limit."""
        if not self.is_krx_stock:
            return nan, nan
        # A leveraged fund must say so in its name.
        leveraged = _LEVERAGE.search(self.name or "")
        leverage = int(leveraged[1] or 2) if leveraged else 1
        return leverage * 0.15, leverage * (0.15 if self.board == "KONEX" else 0.3)


def normalise(text: str) -> str:
    """One spelling for every way of typing a ticker or a name."""
    return " ".join(unicodedata.normalize("NFKC", text).upper().split())


def split_market(text: str) -> tuple[str | None, str]:
    """The market that `KRX:KT` or `US:KT` states, and the normalised rest."""
    spelled = normalise(text) if len(text) <= MAX_TICKER_LENGTH else ""
    if match := _MARKET_PREFIX.fullmatch(spelled):
        return "KRX" if match[1] == "KRX" else "US", match[2]
    return None, spelled


@lru_cache(maxsize=32_768)
def parse(text: str, markets: Markets) -> Ticker | str:
    """The ticker that `text` spells, or the name to look up. Anything else is refused.

    Only a `Ticker`'s symbol ever reaches a URL or a path, and it matched an ASCII pattern whole.
    """
    stated, spelled = split_market(text)
    if (ticker := symbol(spelled, markets)) and stated in (None, ticker.market.name):
        return ticker
    if stated != "US" and _NAME.fullmatch(spelled):
        return spelled
    raise InvalidRequestError(
        f"{text[:40]!r} is not a ticker: give one code such as 030200, AAPL or USD/KRW, or a company's exact name.",
        reason="not_a_ticker",
        ticker=text[:40],
    )


def symbol(spelled: str, markets: Markets) -> Ticker | None:
    """The ticker of a normalised code, if it is one."""
    code = _SYNONYMS.get(spelled, spelled)
    if match := _KRX.fullmatch(code):
        return Ticker(match[1], markets["KRX"], "KRW", provider="naver", symbol=match[1])
    if code in SAMPLES:
        return Ticker(code, markets["US"], "USD", SAMPLES[code], False, "sample", code)
    if code in KRX_INDICES:
        return Ticker(code, markets["KRX"], "KRW", KRX_INDICES[code], False, "naver", _NAVER_INDICES[code])
    if match := _FX.fullmatch(code):
        base, quote = match[1] or match[4] or "USD", match[2] or match[3] or match[5]
        yahoo = f"{quote}=X" if base == "USD" else f"{base}{quote}=X"
        return Ticker(f"{base}/{quote}", markets["FX"], quote, None, False, "yahoo", yahoo)
    if match := _CRYPTO.fullmatch(code):
        coin, quote = match.groups()
        return Ticker(f"{coin}/{quote}", markets["CRYPTO"], quote, None, False, "yahoo", f"{coin}-{quote}")
    if match := _CHINA.fullmatch(code):
        code = f"{match[1] or match[4]}.{'SZ' if match[3] == 'SZ' else 'SS'}"
    if code in _YAHOO_INDICES or _INDEX_OR_FUTURE.fullmatch(code):
        market = markets[_YAHOO_INDICES.get(code, "OTHER")]
        return Ticker(code, market, market.currency, None, False, "yahoo", code)
    if match := _US.fullmatch(code):
        code, market = "-".join(filter(None, match.groups())), markets["US"]
    elif match := _ELSEWHERE.fullmatch(code):
        market = markets.of_suffix(match[1])
    else:
        return None
    return Ticker(code, market, market.currency, provider="yahoo", symbol=code)
