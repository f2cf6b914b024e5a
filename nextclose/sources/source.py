"""What every source of prices offers."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import date
from typing import Protocol

from nextclose.market.bars import Notice
from nextclose.market.calendars import Market, Markets
from nextclose.market.prices import Prices
from nextclose.market.quotes import Offer
from nextclose.market.tickers import Ticker
from nextclose.sources.waiting import Pending

Permit = Callable[[], None]  # called before a download is started; raises `BusyError` to forbid it


def same_name(code: str, korean: str) -> Notice:
    message = f"This is the US symbol. The Korean stock named {code} is {korean}: KRX:{code} or US:{code} says which."
    return Notice("same_name", message, {"korean": korean})


def always() -> None:
    """The permit of a caller with no rate limit."""


@dataclass(frozen=True)
class Listed:
    ticker: str
    name: str | None
    market: str
    board: str | None = None  # KOSPI, KOSDAQ or KONEX
    size: float | None = None  # market value, where the listing has it


class Source(Protocol):
    markets: Markets
    downloads: bool  # False for one of files

    def get(
        self, text: str, as_of: date | None = None, *, whole: bool = False, permit: Permit = always
    ) -> Prices | Pending[Prices]:
        """Never waits for the network. Without `whole` or `as_of`, only the last LOOKBACK traded days are sure."""

    def quote(self, ticker: Ticker, permit: Permit = always) -> Offer | Notice | Pending[Offer | Notice]:
        """The newest, or why there is none. It never fails."""

    def with_earnings(self, series: list[Prices]) -> list[Prices]:
        """With the announcements that are at hand. What `get` gives has them already."""

    def with_new_earnings(self, prices: Prices) -> Prices | Pending[Prices]:
        """The same, once those of the coming days have been fetched."""

    def with_columns(self, columns: tuple[str, ...]) -> "Source":
        """The same, also reading these columns of the user's own where it has them."""

    def members(self, universe: str, *, by_size: bool = False) -> list[Listed]:
        """May wait for a listing. With `by_size`, one that has lost its market values is refused."""

    def listed(self) -> list[Listed]:
        """Everything that can be searched for, from what is at hand."""

    def traded_values(self, codes: Sequence[str]) -> dict[str, float]:
        """A usual day's, of those for which it is quickly had. It stands in for a market value."""

    def universes(self) -> list[str]:
        """Those that are worth offering, smallest first."""

    def listing_under_way(self) -> Future[None] | None:
        """Refreshes the listings. Returns a download without which a search would find little."""

    def timetable(self, market: Market) -> Market:
        """The market, with the hour at which this source's closes are final."""

    def newest_days(self) -> dict[str, date]:
        """By market, the last day of the prices at hand."""

    def watch(self) -> Callable[[], bool]:
        """Whether a ticker that is unknown now still is."""

    def warm(self) -> None:
        """Reads now what the first requests would otherwise wait for."""

    def close(self) -> None: ...
