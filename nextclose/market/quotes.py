"""A price from within the day, and whether it can be set beside the last close."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import date, datetime, time
from math import inf, isnan
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nextclose.errors import InvalidRequestError
from nextclose.market.bars import Notice
from nextclose.market.calendars import Market
from nextclose.market.cleaning import ROUNDING
from nextclose.market.clock import is_ahead

_SMALLEST_SPLIT, _WILDEST_GAP = 1.45, 6.0
_OTHER_BASE = 0.02  # by which a provider's previous close may differ from ours
_PRICES = "price", "open", "high", "low"


@dataclass(frozen=True, slots=True)
class Quote:
    """The last trade, and the day up to it."""

    time: datetime
    price: float
    open: float | None = None
    high: float | None = None
    low: float | None = None
    volume: float | None = None
    change: float | None = None  # from the last close, once the quote has been used: 0.01 is a rise of 1%

    @property
    def prices(self) -> list[float]:
        """All that it is known to have traded at."""
        return [each for each in (self.price, self.open, self.high, self.low) if each]

    @classmethod
    def of(cls, given: Any) -> "Quote":
        """From a caller's mapping. The `live` of an earlier forecast will do."""
        fields = asdict(given) if isinstance(given, Quote) else dict(given) if isinstance(given, Mapping) else {}
        fields.pop("change", None)
        if not {"time", "price"} <= fields.keys() <= {"time", "volume", *_PRICES}:
            raise InvalidRequestError("A quote has time and price, and may have open, high, low and volume.")
        moment = moment_of(fields.pop("time"))
        if not isinstance(moment, datetime) or moment.utcoffset() is None:
            raise InvalidRequestError("A quote's time needs its offset: write it as 2026-03-04T11:20:00+09:00.")
        for name, value in fields.items():
            if value is None and name != "price":
                continue
            if (
                isinstance(value, bool)
                or not isinstance(value, Real)
                or not (0 < float(value) < inf or (name == "volume" and not value))
            ):
                raise InvalidRequestError(f"A quote's {name} is {value!r:.40}: give a number above zero.")
            fields[name] = float(value)
        return cls(moment, **fields)


def moment_of(given: Any) -> date | datetime | None:
    """A day or a moment, from its ISO text or any library's type. None if it is neither."""
    try:
        if isinstance(given, str):
            given = date.fromisoformat(given) if len(given) == len("2024-11-22") else datetime.fromisoformat(given)
        elif isinstance(given, np.datetime64):
            given = given.astype("datetime64[s]").item()
        day = date(given.year, given.month, given.day)
        if not 1900 < day.year < 2200:
            return None
        # A timestamp at midnight, with no zone, is how pandas holds a day.
        is_a_moment = isinstance(given, datetime) and (given.tzinfo or given.time() != time())
        return datetime.combine(day, given.timetz()) if is_a_moment else day
    except (ValueError, TypeError, AttributeError):
        return None


class Offer(NamedTuple):
    """A quote that is yet to be checked."""

    quote: Quote
    is_the_callers: bool = False  # one that cannot be used is then an error, and not a notice
    previous_close: float | None = None  # in its provider's word


def no_quote(reason: str, cause: str) -> Notice:
    return Notice("no_quote", f"No quote was used. {cause}", {"reason": reason})


def fault_of(
    offer: Offer, market: Market, day: date, last_close: float, limit: float, now: datetime | None
) -> tuple[str, str] | None:
    """Why a quote cannot tell of `day`: a reason, and its words. `limit` is the day's, or NaN."""
    quote = offer.quote
    if not (session := market.session(day)):
        return "unknown_hours", "This market's hours are unknown."
    if (own_day := market.day_of(quote.time)) != day:
        if not offer.is_the_callers and now and now < session[0]:
            return "closed", "The market is closed."
        return "other_day", f"The quote is of {own_day}, and the first day after the last close is {day}."
    if now and is_ahead(quote.time, now):
        return "future", f"The quote's time, {quote.time.isoformat()}, has not come yet."
    if quote.time < session[0] and not offer.is_the_callers:
        return "closed", "The market is not open yet."
    prices = quote.prices
    if (quote.high or inf) < max(prices) / (1 + ROUNDING) or (quote.low or 0) > min(prices) * (1 + ROUNDING):
        return "bad_quote", "The quote's high and low do not hold its prices."
    if abs((offer.previous_close or last_close) / last_close - 1) > _OTHER_BASE:
        return (
            "other_scale",
            f"The quote follows a close of {offer.previous_close:.10g}, and ours is {last_close:.10g}.",
        )
    furthest = max(max(prices) / last_close - 1, 1 - min(prices) / last_close)
    if furthest > limit + ROUNDING or (
        isnan(limit) and _is_a_split((quote.open or quote.price) / last_close, max(prices) / min(prices))
    ):
        return (
            "other_scale",
            f"At {quote.price:.10g} after a close of {last_close:.10g}, the quote looks like a split's.",
        )
    return None


def _is_a_split(gap: float, spread: float) -> bool:
    """A real gap of just that size cannot be told from one, until the day's close shows its volume."""
    ratio = max(gap, 1 / gap)
    nearest = round(2 * ratio) / 2 if ratio < 3 else round(ratio)
    return max(ratio, spread) > _WILDEST_GAP or (ratio > _SMALLEST_SPLIT and abs(ratio / nearest - 1) < 0.05)
