"""A series with what its source knows about it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from nextclose.market.bars import Bars, Notice
from nextclose.market.earnings import Announcement, reaction_days
from nextclose.market.fx_closes import with_real_closes


@dataclass(frozen=True)
class Provenance:
    source: str
    fetched_at: datetime | None
    stale: bool


_provenance = lru_cache(maxsize=64)(Provenance)  # a market's series mostly share one


class Prices(NamedTuple):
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
        return _provenance(self.source, self.fetched_at, self.stale)

    @property
    def is_users_own(self) -> bool:
        return self.source in ("file", "request")

    @property
    def reach(self) -> date | None:
        """The last day that it may be forecast from."""
        return max(self.bars.last_day, self.complete_to or date.min) if len(self.bars.dates) else None

    def announcing(self, announcements: Collection[Announcement]) -> "Prices":
        """With these days of results, in place of any that it had."""
        if not announcements and not self.bars.earnings:
            return self
        return self._replace(bars=replace(self.bars, earnings=reaction_days(announcements, self.bars.ticker.market)))

    @classmethod
    def own(cls, bars: Bars, closed_by: date, source: str) -> "Prices":
        """The user's own rows. `closed_by` is the last day that had ended when they were saved."""
        mended, notices = with_real_closes(bars)
        if bars.last_day <= closed_by:
            return cls(mended, source, notices=notices)
        message = f"Rows after {closed_by} were left out: their close was not final when they were saved."
        return cls(
            mended.until(closed_by), source, notices=(*notices, Notice("unfinished_day", message, {"day": closed_by}))
        )
