"""Finding a ticker from part of its code or name."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from nextclose.market.source import Listed
from nextclose.market.tickers import normalise


@lru_cache(maxsize=65_536)
def _letters(text: str) -> str:
    """Hangul as single letters, so that a syllable still being typed (삼서, 삼ㅅ) matches 삼성."""
    jamo = unicodedata.normalize("NFKD", normalise(text).replace(" ", ""))
    # A consonant typed at the end of one syllable may turn out to start the next.
    return "".join(
        unicodedata.name(letter).split()[-1].lower() + "," if "ᄀ" <= letter <= "ᇿ" else letter for letter in jamo
    )


def search(entries: Iterable[Listed], query: str, limit: int) -> list[Listed]:
    """Exact matches, then those that start with the query, then the rest. Larger companies first."""
    wanted = _letters(query)
    ranked = {}
    for entry in entries:
        keys = _letters(entry.ticker), _letters(entry.name or "")
        if wanted in keys[0] or wanted in keys[1]:
            rank = 0 if wanted and wanted in keys else 1 if any(key.startswith(wanted) for key in keys) else 2
            ranked[entry.ticker] = rank, -(entry.size or 0), entry
    return [entry for *_, entry in sorted(ranked.values(), key=lambda match: match[:2])[:limit]]
