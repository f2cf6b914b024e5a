"""How current each market's prices are, from what is at hand. Nothing is downloaded."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from nextclose.forecasting.workspace import Workspace
from nextclose.market.calendars import SURELY_FINAL, Market
from nextclose.sources.providers.cache import RECHECK_LATE_PROVIDER


@dataclass(frozen=True)
class MarketStatus:
    market: str
    last_final_day: date
    newest_day: date | None
    days_behind: int | None  # trading days
    next_change: datetime


def market_statuses(workspace: Workspace) -> list[MarketStatus]:
    now, newest_days, statuses = workspace.clock(), workspace.source.newest_days(), []
    for market in map(workspace.source.timetable, workspace.markets):
        final, newest = market.last_final_day(now), newest_days.get(market.name)
        behind = market.days_between(newest, final) if newest else None
        change = next_change(workspace, market, now)
        if behind == 1 and workspace.source.downloads and now < market.bell(final) + SURELY_FINAL:
            change = min(change, now + RECHECK_LATE_PROVIDER)  # the close has rung, and is not shown final yet
        statuses.append(MarketStatus(market.name, final, newest, behind, change))
    return statuses


def next_change(workspace: Workspace, market: Market, now: datetime) -> datetime:
    """When its next close is final. For KRX, New York's comes first and makes the morning forecast."""
    at_dawn = workspace.overnight.next_change(now) if market.name == "KRX" else None
    return (at_dawn or workspace.source.timetable(market).next_final(now)).astimezone(UTC)
