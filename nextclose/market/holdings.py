"""What a portfolio holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

from nextclose.errors import InvalidRequestError, TooLargeError
from nextclose.market.tickers import CURRENCIES

MAX_POSITIONS = 3000
LARGEST_AMOUNT = 1e18
HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "gbx": "GBP", "ZAc": "ZAR", "ILA": "ILS"}  # pence, cents and agorot
_PER_DOLLAR = {"USD": 1, "KRW": 1350, "EUR": 0.9, "JPY": 140, "GBP": 0.77, "CNY": 7, "HKD": 7.8, "CHF": 0.88, "INR": 85}
_PER_DOLLAR |= {"CAD": 1.36, "AUD": 1.5, "TWD": 31, "SGD": 1.33, "SEK": 10, "NOK": 10.5, "DKK": 6.7, "BRL": 5.4}


@dataclass(frozen=True)
class Position:
    """A `value` or a number of `shares`. A negative one is short."""

    ticker: str
    value: float | None = None
    shares: float | None = None
    currency: str | None = None  # of the value, where that is not the portfolio's, and of prices that have none
    name: str | None = field(default=None, compare=False)
    price: float | None = field(default=None, compare=False)  # of a share, as the holder has it

    def __post_init__(self) -> None:
        if not isinstance(self.ticker, str):
            raise InvalidRequestError(f"The ticker {self.ticker!r} is not text: write a code as '005930'.")
        if (self.value is None) == (self.shares is None):
            raise InvalidRequestError(f"Give {self.ticker[:40]} either a value or a number of shares.")
        if self.currency is not None and self.currency not in HUNDREDTHS:
            object.__setattr__(self, "currency", checked_currency(self.currency))
        if self.price is not None and (not isinstance(self.price, Real) or not 0 < self.price <= LARGEST_AMOUNT):
            raise InvalidRequestError(f"The price of {self.ticker[:40]} is {self.price!r}: give a number above zero.")
        amount = self.shares if self.value is None else self.value
        if isinstance(amount, bool) or not isinstance(amount, Real) or not abs(amount) <= LARGEST_AMOUNT:
            raise InvalidRequestError(
                f"The amount of {self.ticker[:40]} is {amount!r}: give a number of at most {LARGEST_AMOUNT:.0e}."
            )


@dataclass(frozen=True)
class Holdings:
    positions: tuple[Position, ...]
    left_out: tuple[str, ...] = ()  # a file's lines that are not counted
    # With their lines: the tickers that a file gave as names, and the Korean codes that it gave without their zeros.
    names: Mapping[str, int] = field(default_factory=dict)
    padded: Mapping[str, int] = field(default_factory=dict)
    is_netted: bool = False  # from a history of trades
    file_name: str = ""
    stops: tuple[float | None, ...] = ()  # of each position, where a file has them. NaN is one that is no price.

    def __post_init__(self) -> None:
        if not self.positions:
            raise InvalidRequestError("The portfolio has no positions.")
        refuse_too_many(len(self.positions))

    @property
    def tickers(self) -> list[str]:
        return list(dict.fromkeys(position.ticker for position in self.positions))


def rough_rate(currency: str | None, into: str | None) -> float | None:
    """Good to about a third: enough to tell currencies apart, and never used to value a holding."""
    (source, unit), (target, target_unit) = whole_currency(currency), whole_currency(into)
    if source not in _PER_DOLLAR or target not in _PER_DOLLAR:
        return None
    return unit / target_unit * _PER_DOLLAR[target] / _PER_DOLLAR[source]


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
