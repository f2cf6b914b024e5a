"""Many tickers at once, for commands and jobs that can afford to wait."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import partial

from nextclose.errors import NextcloseError, UnknownTickerError
from nextclose.market.prices import Prices
from nextclose.market.tickers import normalise
from nextclose.sources.source import Permit, Source, always
from nextclose.sources.waiting import Waiting

Loaded = tuple[str, Prices | NextcloseError]

_UNIVERSE = re.compile(r"(KOSPI|KOSDAQ|KONEX|KRX|US|S&P500|LOCAL)(?::([1-9][0-9]{0,4}))?")  # KRX:247540 is a ticker
_FRUITLESS_ROUNDS = 2


def is_universe(text: str) -> bool:
    return len(text) < 20 and bool(_UNIVERSE.fullmatch(normalise(text)))


def expand(source: Source, wanted: Iterable[str], until: date | None = None, permit: Permit = always) -> list[str]:
    """Tickers for tickers and universes. `KOSPI:50` is the largest fifty."""
    tickers: list[str] = []
    for text in wanted:
        if not (match := _UNIVERSE.fullmatch(normalise(text))):
            tickers.append(text)
            continue
        members = source.members("S&P500" if match[1] == "US" else match[1], by_size=bool(match[2]) and not until)
        if not members:
            raise UnknownTickerError(
                f"The source lists no members of {match[1]}: name the tickers instead.",
                reason="no_members",
                universe=match[1],
            )
        sizes = {entry.ticker: entry.size or 0.0 for entry in members}
        # Today's market values would choose, for a past day, the stocks that went on to grow.
        if match[2] and (until or not any(sizes.values())):
            loaded = load(source, list(sizes), until, permit=permit)
            sizes = {code: _traded_value(outcome, until) for code, outcome in loaded}
            # A stock that was not trading then is no member. With no volume at all, nothing tells them apart.
            sizes = {code: size for code, size in sizes.items() if size} or sizes
        ranked = sorted(sizes, key=lambda code: (-sizes[code], code))
        tickers += ranked[: int(match[2])] if match[2] else ranked
    return list(dict.fromkeys(tickers))


def load(
    source: Source,
    tickers: Sequence[str],
    as_of: date | None = None,
    sleep: Callable[[float], None] = time.sleep,
    permit: Permit = always,
    whole: bool = True,
) -> Iterator[Loaded]:
    """Each ticker's whole series or its refusal, as they arrive. What may pass is tried again."""
    fruitless = 0
    while tickers:
        postponed: list[Loaded] = []
        for text, outcome in load_once(source, tickers, as_of, whole, permit):
            if outcome.retry_after if isinstance(outcome, NextcloseError) else outcome.stale:
                postponed.append((text, outcome))
            else:
                yield text, outcome
        fruitless = fruitless + 1 if len(postponed) == len(tickers) else 0
        pause = max((o.retry_after or 0 for _, o in postponed if isinstance(o, NextcloseError)), default=0)
        if fruitless >= _FRUITLESS_ROUNDS or not 0 < pause <= 120:
            yield from postponed
            return
        sleep(pause)
        tickers = [text for text, _ in postponed]


def load_once(
    source: Source, tickers: Sequence[str], as_of: date | None, whole: bool = True, permit: Permit = always
) -> Iterator[Loaded]:
    """The same, with one try for each."""
    return Waiting({text: partial(source.get, text, as_of, whole=whole, permit=permit) for text in tickers}).blocking()


def _traded_value(outcome: Prices | NextcloseError, until: date | None) -> float:
    if isinstance(outcome, NextcloseError):
        if outcome.retry_after:  # ranked as worthless, it would silently change who the largest are
            raise outcome
        return 0.0
    recent = outcome.bars.until(until)
    market = recent.ticker.market
    if (
        not len(recent)
        or market.days_between(recent.last_day, min(until or date.max, outcome.complete_to or date.min)) > 10
    ):
        return 0.0
    return recent.traded_value(60)
