"""Which ticker and market a series of the user's own belongs to. A name is a hint, which the days must agree with."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from nextclose.errors import UnreadableFileError
from nextclose.market.calendars import Market, Markets
from nextclose.market.stack import Stack
from nextclose.market.tickers import CURRENCIES, KRX_CODE, Ticker, normalise, symbol
from nextclose.sources.files.calendar_fit import Attendance, Attendances
from nextclose.sources.files.filling import Filling

_YEAR, _MONTH = "(?:199|20[0-3])[0-9]", "(?:0[1-9]|1[0-2])"
_DAY = rf"({_YEAR})[-_.]?({_MONTH})[-_.]?([0-3][0-9])"
_HOUR = r"[ _T-][0-2][0-9][-_.:]?[0-5][0-9](?:[-_.:]?[0-5][0-9])?"
# What tells one export of a series from the next: a day, a quarter, or a browser's (1).
_STAMP = re.compile(rf"^{_DAY}[ _-]+|[ _-]+(?:{_DAY}|{_YEAR}[ _-]?(?:[QqHh][1-4]|FY))(?![A-Za-z0-9])| ?\([0-9]+\)$")
# A time, a month or a year could be a code, unless the name is a ticker without it.
_STAMPED_TICKER = re.compile(
    rf"(?!KRX|KOS)([A-Z0-9^][A-Z0-9.=-]*?)(?:[ _-]+(?:{_DAY}(?:{_HOUR})?|{_YEAR}[-_]?{_MONTH}?))+"
)
_NO_CODE = rf"[12][0-9]{_MONTH}[0-3][0-9]|{_YEAR}{_MONTH}"
_EMBEDDED = (
    re.compile(
        r"(?<![A-Z0-9])(KS11|KQ11|KS200)(?![0-9])|(?:^|_)(KOSPI|KOSDAQ)$"
        r"|^(코스피|코스닥)(?:지수| 과거)"
    ),
    re.compile(rf"(?<![A-Z])(BTC|ETH|XRP|SOL|DOGE|{CURRENCIES})[ _-]?({CURRENCIES})(?![A-Z])"),
    re.compile(r"(?<![A-Z0-9])([A-Z0-9]+\.[A-Z]{1,2})(?![A-Z0-9])"),
    # Six digits that could be a date are taken for one: exports are often named by their day.
    re.compile(rf"(?<![A-Z0-9])A?(?!{_NO_CODE})({KRX_CODE})(?![A-Z0-9])"),
    # A few real codes look like a month. The rows show which it is.
    re.compile(rf"(?<![A-Z0-9])A?({_YEAR}{_MONTH})(?![A-Z0-9])"),
)
_IN_A_TITLE = re.compile(
    r"(?i:ticker|symbol|code|종목코드|티커)\W{1,3}([A-Z0-9^][A-Z0-9.=-]*)\b"
    r"|[(\[](?:[A-Za-z]+: ?)?([A-Z0-9^][A-Z0-9.=-]*)[)\]]"
    rf"|(?<![\w.,:/-])(?!{_NO_CODE})(A?{KRX_CODE})(?![\w.,/-])|^([A-Z]{{1,5}}) (?i:historical|daily|stock)",
    re.MULTILINE,
)
_NO_TICKERS = re.compile(rf"{CURRENCIES}|KST|EST|EDT|ET|UTC|GMT|KRX|NYSE|NASDAQ|KOSPI|KOSDAQ|OHLCV?|ADR|ETF|CSV")
# Beside a code, these words name a series of its own: the preferred share, another currency, period or measure.
_ANOTHER_SERIES = re.compile(
    rf"(?<![^\W_])(?:[123]?우(?:선주|B|C)?|PREF(?:ERRED)?|(?!KRW)(?:{CURRENCIES})|달러|WEEKLY|MONTHLY|주봉|월봉"
    r"|시가?총액?|MARCAP|(?:MARKET ?)?CAP|거래량|거래대금|VOLUME|PER|PBR|EPS|NAV)(?![^\W_])"
)
_CHINESE_CODE = re.compile(r"(00[0-3]|30[01]|399|60[0-5]|68[89])[0-9]{3}")


def day_in(file: str) -> np.datetime64 | None:
    """The day that a file's name holds, if it holds just one."""
    try:
        (parts,) = re.findall(rf"(?<![0-9]){_DAY}(?![0-9])", file)
        return np.datetime64("-".join(parts))
    except ValueError:
        return None


def unstamped(stem: str, markets: Markets) -> str:
    """A file's name without the day or time of its export."""
    stem = unicodedata.normalize("NFKC", stem).strip()
    match = _STAMPED_TICKER.fullmatch(stem)
    return match[1] if match and symbol(match[1], markets) else _STAMP.sub("", stem) or stem


@lru_cache(maxsize=65_536)
def named(name: str, markets: Markets) -> Ticker:
    """The ticker that a name spells, or holds among other words. Any other name is one of an unknown market."""
    spelled = normalise(name)
    whole = symbol(spelled, markets)
    if whole and whole.market.name not in ("US", "OTHER"):
        return whole
    found = ("/".join(filter(None, m.groups())) for pattern in _EMBEDDED if (m := pattern.search(spelled)))
    embedded = (ticker for code in found if (ticker := symbol(code, markets)) and ticker.market.name != "OTHER")
    if (ticker := next(embedded, whole)) is None:
        return Ticker(spelled[:64], markets["OTHER"])
    if ticker is not whole and ticker.is_stock and (word := _ANOTHER_SERIES.search(spelled)):
        is_a_currency = word[0] == "달러" or re.fullmatch(CURRENCIES, word[0])
        return Ticker(spelled[:64], ticker.market, None if is_a_currency else ticker.currency)
    return ticker


def name_in(title: str, name: str, markets: Markets) -> str:
    """The one ticker in the text above a header, unless the file's own name is surely one."""
    if not title or ((own := named(name, markets)).market.name != "OTHER" and not _is_any_word(name, own)):
        return name
    words = {word for match in _IN_A_TITLE.findall(title) for word in match if not _NO_TICKERS.fullmatch(word)}
    codes = {ticker.code for word in words if (ticker := symbol(word, markets))}
    return codes.pop() if len(codes) == 1 else name


def _is_any_word(name: str, ticker: Ticker) -> bool:
    """Any short word looks like a US symbol."""
    return ticker.market.name == "US" and ticker.is_stock and not name.isupper() and "." not in name


def is_among_words(name: str, markets: Markets) -> bool:
    """Whether the name holds its ticker among other words, which may or may not say that it is another series."""
    spelled = normalise(name)
    return named(name, markets).code != spelled[:64] and not symbol(re.sub("[ _]", "", spelled), markets)


def identify(
    names: Sequence[str], are_korean: Sequence[bool], filling: Filling, markets: Markets, stated: Market | None
) -> tuple[list[Ticker], dict[int, UnreadableFileError]]:
    """Each series' ticker, and why some have none that can be believed. `are_korean` says whose headings are."""
    stack, tickers = filling.stack, [named(name, markets) for name in names]
    may_be_filled = stack.each_row(np.array([(stated or each.market).name != "CRYPTO" for each in tickers]))
    weekends = filling.weekends() & may_be_filled  # a pegged coin hardly moves
    attendances = Attendances(stack, stack.priced & ~(filling.like(weekends) & may_be_filled))
    traded = stack.where(stack.priced & ~weekends)
    refusals = {}
    for series, facts in enumerate(
        zip(names, tickers, _could_be_won(stack.where(stack.priced)), are_korean, strict=True)
    ):
        try:
            tickers[series] = _identified(*facts, Attendance(attendances, series), traded, markets, stated)
        except UnreadableFileError as refusal:
            refusals[series] = refusal.with_traceback(None)
    return tickers, refusals


def _identified(
    name: str,
    ticker: Ticker,
    could_be_won: bool,
    is_korean: bool,
    attendance: Attendance,
    traded: Stack,
    markets: Markets,
    stated: Market | None,
) -> Ticker:
    """The market is the stated one, else the name's if the days agree, else the one that they prove."""
    if ticker.code != name and _is_its_month(ticker.code, attendance):
        ticker = Ticker(normalise(name)[:64], markets["OTHER"])
    market = stated or _market(name, ticker, could_be_won, attendance, markets)
    if market.name == "OTHER" and is_korean and could_be_won and not attendance.fit(markets["KRX"]).misfit:
        market = stated or markets["KRX"]

    if attendance.trades_at_weekends and market.name not in ("FX", "CRYPTO"):
        # Dates in another zone, with the zone left off, run from Sunday to Thursday too.
        days, has_traded = attendance.rows
        meant = stated or _market(name, ticker, could_be_won, Attendance.of(days + 1, has_traded), markets)
        if meant.holiday_code:
            raise UnreadableFileError(
                f"many rows fall on weekends, when {meant.name} is closed: "
                "check the market, and that the dates are local ones.",
                reason="weekend_rows",
                market=meant.name,
            )
    if market.name == ticker.market.name and market.name != "OTHER":
        return ticker
    if ticker.is_krx_stock and not stated and market.name != "CHINA":
        ticker = replace(ticker, code=normalise(name)[:64])  # its six digits were no code
    is_stock = market.name not in ("FX", "CRYPTO") and ticker.is_stock
    market = market.with_weekdays_of(traded.dates[traded.span(attendance.series)])
    return replace(ticker, market=market, currency=market.currency, is_stock=is_stock)


def _market(name: str, ticker: Ticker, could_be_won: bool, attendance: Attendance, markets: Markets) -> Market:
    likely, possible = _hints(name, ticker, could_be_won, markets)
    best, least = None, 0
    for market in (*likely, *possible):
        fit = attendance.fit(market)
        agrees = attendance.allows(market, fit) if market in likely else fit.suggests_it
        if agrees and (not best or fit.misfit < least):
            best, least = market, fit.misfit
    # A word or six digits could be a ticker anywhere, so a calendar that fits better outweighs them.
    is_bare = ticker.is_stock and "." not in ticker.code
    if best and not (is_bare and least):
        return best
    return attendance.proven(markets) or best or markets["OTHER"]


def _could_be_won(priced: Stack) -> list[bool]:
    """By series: most of its last closes are whole, or large."""
    whole, large = (priced.count(rows, 60) for rows in (priced.close == np.floor(priced.close), priced.close > 3000))
    count = np.minimum(priced.lengths, 60)
    return ((whole > 0.8 * count) | (2 * large > count) | (count == 0)).tolist()  # type: ignore[no-any-return]


def _is_its_month(code: str, attendance: Attendance) -> bool:
    """Whether a code is the month in which the rows start or end, or the one after."""
    if not re.fullmatch(f"{_YEAR}{_MONTH}", code):
        return False
    stack = attendance.among.stack
    first, last = stack.dates[stack.span(attendance.series)][[0, -1]].astype("datetime64[M]")
    return np.datetime64(f"{code[:4]}-{code[4:]}") in (first, last, last + 1)


def _hints(name: str, ticker: Ticker, could_be_won: bool, markets: Markets) -> tuple[list[Market], list[Market]]:
    """The markets that a name makes likely, and those that it only leaves possible."""
    market = ticker.market
    if market.name == "OTHER":
        return [], []
    if _is_any_word(name, ticker):
        return [], [market]
    if ticker.is_krx_stock and not could_be_won and not normalise(name).endswith((".KS", ".KQ")):
        if _CHINESE_CODE.fullmatch(ticker.code):
            return [markets["CHINA"]], [market]
        if ticker.code >= "5" or ticker.code not in (
            name,
            name[1:],
        ):  # Bombay's codes and Shanghai's funds' start so high
            return [], [market, markets["CHINA"]]
    return [market], []
