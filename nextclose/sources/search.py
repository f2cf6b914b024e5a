"""Finding a ticker from part of its code or name."""

import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache

from nextclose.market.tickers import normalise
from nextclose.sources.source import Listed, Source

# A consonant typed at the end of one syllable may turn out to start the next.
_AS_INITIALS = str.maketrans("ᆨᆩᆫᆮᆯᆷᆸᆺᆻᆼᆽᆾᆿᇀᇁᇂ", "ᄀᄁᄂᄃᄅᄆᄇᄉᄊᄋᄌᄎᄏᄐᄑᄒ")
_ALSO_CALLED = {
    "KS11": "코스피 코스피지수 KOSPI",
    "KQ11": "코스닥 코스닥지수 KOSDAQ",
    "KS200": "코스피200 KOSPI200",
    "^GSPC": "S&P500 에스앤피",
    "^IXIC": "NASDAQ 나스닥",
    "^DJI": "DOW 다우 다우존스",
    "USD/KRW": "환율 달러 원달러",
    "BTC/KRW": "Bitcoin 비트코인",
}


def _letters(text: str) -> str:
    """Hangul as single letters, so that a syllable still being typed (삼서, 삼ㅅ) matches 삼성."""
    return unicodedata.normalize("NFKD", normalise(text).replace(" ", "")).translate(_AS_INITIALS)


def search(source: Source, query: str, limit: int) -> list[Listed]:
    """Exact matches, then those that start with the query, then the rest, and failing all those, near misses.

    Among equals, larger companies come first.
    """
    wanted, entries = _letters(query), {entry.ticker: entry for entry in source.listed()}
    keys = {code: _keys(code, entry.name) for code, entry in entries.items()}
    ranks: dict[str, float] = {
        code: 0 if wanted and wanted in own else 1 if any(key.startswith(wanted) for key in own) else 2
        for code, own in keys.items()
        if any(wanted in key for key in own)
    }
    ranks = ranks or _near_misses(wanted, keys)
    sizes = source.traded_values([code for code in ranks if not entries[code].size])
    best = sorted(ranks, key=lambda code: (ranks[code], -(entries[code].size or sizes.get(code, 0))))
    return [entries[code] for code in best[:limit]]


@lru_cache(maxsize=65_536)
def _keys(code: str, name: str | None) -> tuple[str, ...]:
    return tuple(map(_letters, [code, name or "", *_ALSO_CALLED.get(code, "").split()]))


def _near_misses(wanted: str, keys: Mapping[str, tuple[str, ...]]) -> dict[str, float]:
    """Of names only: a code that is one digit off is another company's."""
    names = {name: code for code, (_, *own) in keys.items() for name in own}
    close = get_close_matches(wanted, names, n=5, cutoff=0.78) if len(wanted) > 3 else []
    return {names[name]: place for place, name in enumerate(close)}
