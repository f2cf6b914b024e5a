"""What a portfolio holds."""

import re
from concurrent.futures import wait
from dataclasses import dataclass, replace
from numbers import Real

from nextclose.errors import InvalidRequestError, TooLargeError
from nextclose.market.source import Source
from nextclose.market.tickers import CURRENCIES, normalise

MAX_POSITIONS = 3000
LARGEST_AMOUNT = 1e18
HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "gbx": "GBP", "ZAc": "ZAR", "ILA": "ILS"}  # pence, cents and agorot


@dataclass(frozen=True)
class Position:
    """A `value` or a number of `shares`. A negative one is short."""

    ticker: str
    value: float | None = None
    shares: float | None = None
    currency: str | None = None  # of the value, where that is not the portfolio's, and of prices that have none

    def __post_init__(self) -> None:
        if not isinstance(self.ticker, str):
            raise InvalidRequestError(f"The ticker {self.ticker!r} is not text: write a code as '005930'.")
        if (self.value is None) == (self.shares is None):
            raise InvalidRequestError(f"Give {self.ticker[:40]} either a value or a number of shares.")
        if self.currency is not None and self.currency not in HUNDREDTHS:
            object.__setattr__(self, "currency", checked_currency(self.currency))
        amount = self.shares if self.value is None else self.value
        if isinstance(amount, bool) or not isinstance(amount, Real) or not abs(amount) <= LARGEST_AMOUNT:
            raise InvalidRequestError(
                f"The amount of {self.ticker[:40]} is {amount!r}: give a number of at most {LARGEST_AMOUNT:.0e}."
            )


@dataclass(frozen=True)
class Holdings:
    positions: tuple[Position, ...]
    left_out: tuple[str, ...] = ()  # a file's lines of cash and remarks
    names: frozenset[str] = frozenset()  # the tickers that a file gave as companies' names

    def __post_init__(self) -> None:
        if not self.positions:
            raise InvalidRequestError("The portfolio has no positions.")
        refuse_too_many(len(self.positions))

    @property
    def tickers(self) -> list[str]:
        return list(dict.fromkeys(position.ticker for position in self.positions))

    def with_korean_names(self, source: Source, wait_seconds: float) -> "Holdings":
        """Among names, KT and GS are the Korean companies, and not the US symbols. May wait for the listing."""
        if not any(name.isascii() for name in self.names):
            return self
        if loading := source.listing_under_way():
            wait([loading], wait_seconds)
        codes = {normalise(entry.name or ""): entry.ticker for entry in source.listed() if entry.market == "KRX"}
        korean = {name: codes.get(normalise(name), name) for name in self.names}
        positions = (replace(each, ticker=korean.get(each.ticker, each.ticker)) for each in self.positions)
        return Holdings(tuple(positions), self.left_out)


def whole_currency(currency: str | None) -> tuple[str | None, float]:
    """Pounds and a hundredth, for pence."""
    return (HUNDREDTHS[currency], 0.01) if currency in HUNDREDTHS else (currency, 1.0)


def checked_currency(currency: str) -> str:
    if not isinstance(currency, str) or currency in HUNDREDTHS or not re.fullmatch(CURRENCIES, currency.upper()):
        raise InvalidRequestError(f"{currency!r:.40} is not a currency: give a code such as KRW or USD.")
    return currency.upper()


def refuse_too_many(positions: int) -> None:
    if positions > MAX_POSITIONS:
        raise TooLargeError(
            f"A portfolio may have at most {MAX_POSITIONS:,} positions.", most=MAX_POSITIONS, unit="items"
        )
