"""What every source of prices offers."""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Generic, Protocol, TypeVar

from nextclose.market.bars import Bars, Notice
from nextclose.market.calendars import Market, Markets
from nextclose.market.currencies import with_real_closes

Awaited = TypeVar("Awaited")
Next = TypeVar("Next")
Clock = Callable[[], datetime]
Permit = Callable[[], None]  # called before a download is started; raises `BusyError` to forbid it
CLOCK_SKEW = timedelta(minutes=5)  # between machines that share a home


def same_name(code: str, korean: str) -> Notice:
    message = f"This is the US symbol. The Korean stock named {code} is {korean}: KRX:{code} or US:{code} says which."
    return Notice("same_name", message, {"korean": korean})


def utc_now() -> datetime:
    return datetime.now(UTC)


def is_ahead(moment: datetime, now: datetime) -> bool:
    """Whether a time was noted while the clock ran ahead."""
    return moment > now + CLOCK_SKEW


def is_recent(moment: datetime | None, now: datetime, span: timedelta) -> bool:
    """Whether what was noted at `moment` still holds. A time in the future would hold until it came, so it does not."""
    return moment is not None and now < moment + span and not is_ahead(moment, now)


def always() -> None:
    """The permit of a caller with no rate limit."""


@dataclass(frozen=True)
class Provenance:
    source: str
    fetched_at: datetime | None
    stale: bool


@dataclass(frozen=True)
class Prices:
    """A series, and what its source knows about it."""

    bars: Bars
    source: str
    # Whether asking the source again would give the same. Cheap, and holds no prices.
    is_current: Callable[[], bool] = lambda: True
    # The source has every row up to this day, so a missing one was not traded. None for an upload.
    complete_to: date | None = None
    fetched_at: datetime | None = None
    fresh_until: datetime | None = None
    stale: bool = False
    notices: tuple[Notice, ...] = ()
    unofficial: Collection[date] = ()  # days whose close may be the after-market's

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.source, self.fetched_at, self.stale)

    @property
    def is_users_own(self) -> bool:
        return self.source in ("file", "request")

    @classmethod
    def own(cls, bars: Bars, closed_by: date, source: str) -> "Prices":
        """The user's own rows. `closed_by` is the last day that had ended when they were saved."""
        mended, notices = with_real_closes(bars)
        if bars.last_day > closed_by:
            message = f"Rows after {closed_by} were left out: their close was not final when they were saved."
            notices = (*notices, Notice("unfinished_day", message, {"day": closed_by}))
        return cls(mended.until(closed_by), source, notices=notices)


@dataclass(frozen=True)
class Pending(Generic[Awaited]):
    """Prices on their way. Call `resume` once `future` is done, or `give_up` to stop waiting."""

    future: Future[None]
    resume: "Callable[[], Awaited | Pending[Awaited]]"
    give_up: Callable[[], Awaited]


def then(first: Awaited | Pending[Awaited], second: Callable[[Awaited], Next | Pending[Next]]) -> Next | Pending[Next]:
    """`second`, of what `first` is or will be. Giving up on one gives up on both."""
    if not isinstance(first, Pending):
        return second(first)

    def give_up() -> Next:
        found = second(first.give_up())
        return found.give_up() if isinstance(found, Pending) else found

    def resume() -> Next | Pending[Next]:
        later: Awaited | Pending[Awaited] = first.resume()
        return then(later, second)

    return Pending(first.future, resume, give_up)


def waited_for(outcome: Awaited | Pending[Awaited], seconds: float) -> Awaited:
    """Blocks for at most so long."""
    deadline = time.monotonic() + seconds
    while isinstance(outcome, Pending):
        is_done = wait([outcome.future], max(0.0, deadline - time.monotonic())).done
        outcome = outcome.resume() if is_done else outcome.give_up()
    return outcome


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
