"""Finding a ticker from what people type."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum, auto

from nextclose.market.calendars import Markets
from nextclose.market.tickers import normalise, split_market, symbol
from nextclose.sources.search import hangul
from nextclose.sources.search.names import FOREIGN, Name, names_of
from nextclose.sources.source import Listed, Source
from nextclose.sources.waiting import wait_for

_ASIDES = re.compile(
    r"(?<=\S)( ?(주가|주식|시세|차트|전망|현재가|종가|보통주)| (STOCK|SHARES?|PRICE)| ?\([0-9]{6}\))+$"
)
_LONGEST_SYMBOL = 4  # a word of so few letters may be a US symbol that no listing has, whatever it sounds like
_LIKENESS = 0.8
_WELL_KNOWN_SIZE = 5e12  # in won, which ranks a famous US stock among Korea's hundred largest


class Fit(IntEnum):
    """How a query matches, best first. Up to SOUND, it is the whole name."""

    EXACT = auto()
    READING = auto()
    SOUND = auto()
    INITIALS = auto()
    START = auto()
    PART = auto()
    SHORTENED = auto()


@dataclass(frozen=True)
class Found:
    tickers: list[Listed]  # best first, and among equals the largest
    sure: str | None  # the ticker that the query leaves no doubt about
    unlisted: str | None  # the code that it spells, where no listing has that
    has_listing: bool  # of Korean companies' names


def search(source: Source, query: str, limit: int) -> Found:
    market, typed = split_market(hangul.unjoined(query))
    listed = [*source.listed(), *(_well_known(source.markets) if source.downloads else ())]
    entries = {entry.ticker: entry for entry in listed if market in (None, entry.market)}
    for text in dict.fromkeys([typed, _ASIDES.sub("", typed)]):
        code = _code_of(text, market, source.markets)
        fit_of = _fitting(text, code)
        fits = {each: fit for each, entry in entries.items() if (fit := fit_of(entry))}
        if min(fits.values(), default=Fit.PART) <= Fit.SOUND:
            break
    is_padded = text.isdigit() and text != code  # 7203 may as well be Toyota's
    unlisted = code if source.downloads and code not in entries and not is_padded else None
    best, places = min(fits.values(), default=None), fits or _near_misses(text, entries)
    whole = [each for each, fit in fits.items() if fit == best and fit <= Fit.SOUND]
    is_only_a_code = unlisted and (not places or not may_be_a_name(text, source.markets))
    sure = whole[0] if len(whole) == 1 else unlisted if is_only_a_code else None

    sizes = source.traded_values([each for each in places if not entries[each].size])
    ranked = sorted(places, key=lambda each: (places[each], -(entries[each].size or sizes.get(each, 0))))
    has_listing = any(entry.name and entry.ticker.isdigit() for entry in listed)
    return Found([entries[each] for each in ranked[:limit]], sure, None if best == Fit.EXACT else unlisted, has_listing)


async def awaited_search(source: Source, query: str, limit: int, wait_seconds: float) -> Found:
    """Off the event loop. A name waits for a listing that is on its way, and a code does not."""
    if (loading := await asyncio.to_thread(source.listing_under_way)) and may_be_a_name(query, source.markets):
        await wait_for([loading], wait_seconds)
    return await asyncio.to_thread(search, source, query, limit)


def may_be_a_name(query: str, markets: Markets) -> bool:
    """False of 005930 and USD/KRW. KT and NAVER look like symbols, and are names."""
    return (text := normalise(query)).isalpha() or symbol(text, markets) is None


def _well_known(markets: Markets) -> list[Listed]:
    tickers = ((symbol(code, markets), names[0]) for code, names in FOREIGN.items())
    return [Listed(ticker.code, name, ticker.market.name, size=_WELL_KNOWN_SIZE) for ticker, name in tickers if ticker]


def _code_of(text: str, stated: str | None, markets: Markets) -> str | None:
    """People leave out a Korean code's zeros."""
    ticker = symbol(text.zfill(6) if text.isdigit() and len(text) > 2 else text, markets)
    return ticker.code if ticker and stated in (None, ticker.market.name) else None


def _fitting(text: str, code: str | None) -> Callable[[Listed], Fit | None]:
    wanted = Name.of(text)
    letters, keys, is_latin = wanted.letters, wanted.keys, wanted.letters.isascii()
    is_a_word = is_latin and len(letters) > _LONGEST_SYMBOL and letters.isalpha()
    struck = hangul.struck(letters) if is_a_word else keys
    initials = hangul.initials_pattern(wanted.reading)
    # 삼전 and 두에빌 keep some syllables of a name, the first among them.
    is_short = not is_latin and 1 < len(wanted.reading) < 6
    shortened = re.compile(".*?".join(map(re.escape, wanted.reading))) if is_short else None
    is_read = len(letters) > 1 or not is_latin  # V would be 브이 and O would be 오, which start many a name

    def as_written(name: Name) -> Fit | None:
        if letters not in name.letters:
            return None
        return Fit.EXACT if name.letters == letters else Fit.START if name.letters.startswith(letters) else Fit.PART

    def as_read(name: Name) -> Fit | None:
        if name.keys in (keys, struck):
            return Fit.READING
        if is_a_word and name.sound == wanted.sound and not name.letters.isascii():
            return Fit.SOUND
        if initials and (found := initials.match(name.reading)):
            return Fit.INITIALS if found.end() == len(name.reading) else Fit.START
        if name.keys.startswith((keys, struck)) or (is_a_word and name.sound.startswith(wanted.sound)):
            return Fit.START
        if not is_latin and (len(letters) > 2 or name.reading == name.letters) and keys in name.keys:
            return Fit.PART
        return Fit.SHORTENED if shortened and shortened.match(name.reading) else None

    def of_an_entry(entry: Listed) -> Fit | None:
        if not letters:
            return None if text else Fit.START
        if entry.ticker in (code, text):
            return Fit.EXACT
        fits = [Fit.START if entry.ticker.startswith(text) else Fit.PART if text in entry.ticker else None]
        for place, name in enumerate(names_of(entry.ticker, entry.name)):
            is_in_korean = is_read and (entry.market == "KRX" or not name.letters.isascii())
            if fit := min(filter(None, [as_written(name), as_read(name) if is_in_korean else None]), default=None):
                # What a company is merely called gives way to others' own names.
                least = Fit.READING if fit <= Fit.SOUND or not entry.ticker.isdigit() else Fit.PART
                fits.append(max(fit, least) if place else fit)
        return min(filter(None, fits), default=None)

    return of_an_entry


def _near_misses(text: str, entries: Mapping[str, Listed]) -> dict[str, int]:
    """Of names only: a code that is one digit off is another company's."""
    wanted = Name.of(text)
    if len(wanted.letters) < (_LONGEST_SYMBOL + 1 if wanted.letters.isascii() else 2) or wanted.letters.isdigit():
        return {}
    form = "sound" if wanted.letters.isascii() else "keys"
    codes = {getattr(name, form): code for code, entry in entries.items() for name in names_of(code, entry.name)}
    close = get_close_matches(getattr(wanted, form), codes, n=5, cutoff=_LIKENESS)
    return {codes[name]: place for place, name in reversed(list(enumerate(close)))}
