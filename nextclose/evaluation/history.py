"""Past forecasts as rows: for each day, what `as_of` gives, beside what happened."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np

from nextclose.bands import PRICE_LEVELS
from nextclose.errors import InvalidRequestError, NextcloseError, TooLargeError, TooLittleHistoryError, unless_refused
from nextclose.evaluation.outcomes import beside_outcomes
from nextclose.evaluation.scores import Summary
from nextclose.forecasting.batch import in_batches
from nextclose.forecasting.forecast import in_lots
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.selection import Data, select
from nextclose.forecasting.table import ForecastTable
from nextclose.forecasting.workspace import Workspace
from nextclose.market.calendars import as_days
from nextclose.market.cleaning import FROZEN_DAYS, MIN_DAYS, clean
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.market.prices import Prices
from nextclose.market.stack import AT_ONCE, ranges
from nextclose.market.trading_status import Refusals, too_little, trading_status
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.models.registry import Registry

MOST_FORECASTS = 500_000  # tickers times days, in one call
DEFAULT_SPAN = timedelta(days=365)


@dataclass(frozen=True)
class HistoryOptions:
    start: date | None = None  # default: a year before the end, or the first day that the model has not seen
    end: date | None = None
    model: str | None = None
    horizon: int = DEFAULT_HORIZON
    step: int | None = None  # only this step's rows
    quantiles: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.start and self.end and self.start > self.end:
            raise InvalidRequestError(f"The period starts on {self.start}, after its end on {self.end}.")

    @property
    def forecast_options(self) -> ForecastOptions:
        return ForecastOptions(self.horizon, self.end, self.model, overnight=False)

    @property
    def steps(self) -> int:
        return self.step or self.horizon


def history(
    workspace: Workspace, data: Data, options: HistoryOptions, market: str | None = None
) -> tuple[Iterator[ForecastTable], dict[str, NextcloseError]]:
    """The rows, a few hundred series at a time, and why a series has none."""
    workspace.follow_promotions()
    workspace.registry.choose(options.model, options.start).refuse_beyond(options.steps)
    chosen_on = options.start or workspace.day_before_the_end(options.end, DEFAULT_SPAN)
    selection = select(workspace, data, chosen_on, market, workspace.registry.versions(options.model).columns)
    replays, errors, count = [], dict[str, NextcloseError](), 0
    for lot in in_lots(selection.in_order(options.end), errors):
        replays.append(replay := Replay.of(workspace.registry, list(lot.values()), options))
        errors |= {text: replay.refusals[series] for series, text in enumerate(lot) if series in replay.refusals}
        refuse_past(count := count + len(replay.origins), MOST_FORECASTS)
    in_order = {text: errors[text] for text in selection.requested if text in errors}
    return (each.table(options.model) for each in replays if len(each.origins)), in_order


def scored_history(
    registry: Registry, prices: Prices, options: HistoryOptions, most: int
) -> tuple[ForecastTable, dict[str, Any]]:
    """One series' rows, and their summary beside GARCH's on the same rows."""
    replay, summary = Replay.of(registry, [prices], options), Summary()
    unless_refused(replay.refusals.get(0))
    refuse_past(len(replay.origins), most)
    table = replay.table(options.model)
    bands = (
        np.column_stack([each.columns[field].ravel() for field in PRICE_LEVELS])
        for each in (table, table if options.model == "garch" else replay.table("garch"))
    )
    summary.add(table.columns["last_close"].repeat(table.steps), table.columns["actual"].ravel(), *bands)
    return table, summary.reply()


@dataclass(frozen=True, eq=False)
class Replay:
    """The evenings of a period on which some series could be forecast."""

    registry: Registry
    options: HistoryOptions
    origins: Origins
    refusals: Refusals  # of the series that have none

    @classmethod
    def of(cls, registry: Registry, prices: Sequence[Prices], options: HistoryOptions) -> "Replay":
        panel, versions = clean([each.bars for each in prices]).panel, registry.versions(options.model)
        refusals, periods = Refusals(), dict[int, tuple[date, date]]()
        for series, each in enumerate(prices):
            try:
                if panel.lengths[series] < MIN_DAYS:
                    raise too_little(panel, series)
                end = min(options.end or date.max, max(each.bars.last_day, each.complete_to or date.min))
                start = options.start or min(end, max(end - DEFAULT_SPAN, versions.first_unseen))
                if start < versions.first_unseen:
                    registry.choose(options.model, start)  # which says what it has seen
                periods[series] = start, end
            except NextcloseError as refusal:
                refusals[series] = refusal.with_traceback(None)
        origins, refused = _forecast_from(panel, prices, periods), Refusals()
        for card, own in versions.answering(origins.days):
            places = np.flatnonzero(own)
            refused |= {
                places[place]: why for place, why in versions.load(card).refusals(origins[own], options.steps).items()
            }
        causes = {origins.series[place]: why for place, why in sorted(refused.items(), key=lambda entry: entry[0])}
        origins = origins.without(refused)
        for series in periods.keys() - set(np.unique(origins.series).tolist()):
            first, last = panel.dates[panel.span(series)][[0, -1]]
            refusals[series] = causes.get(series) or TooLittleHistoryError(
                f"{panel.tickers[series].code} can be forecast on no day from {periods[series][0]} to "
                f"{options.end or 'today'}: its traded days run from {first} to {last}.",
                reason="no_days",
            )
        return cls(registry, options, origins, refusals)

    def table(self, wanted: str | None) -> ForecastTable:
        """Each day is answered by the newest version that had not seen it."""
        versions, options, tables, keys = self.registry.versions(wanted), self.options, list[ForecastTable](), []
        read = partial(beside_outcomes, levels=options.quantiles)
        for card, own in versions.answering(self.origins.days):
            tables += in_batches(versions.load(card), self.origins[own], options.steps, read)
            keys.append(np.flatnonzero(own))
        table = ForecastTable.join(tables, keys)
        return table.last_step() if options.step else table


def _forecast_from(panel: Panel, prices: Sequence[Prices], periods: Mapping[int, tuple[date, date]]) -> Origins:
    """An ordinary traded day is an origin. Any other is asked about as `as_of` would."""
    series = np.fromiter(periods, np.int64)
    starts, ends = (
        as_days(periods.get(each, (date.max, date.min))[edge] for each in range(len(panel))) for edge in (0, 1)
    )
    firsts = np.maximum(panel.rows_until(series, starts[series]), panel.starts[series] + MIN_DAYS - 1)
    rows = ranges(firsts, np.maximum(panel.rows_until(series, ends[series]) + 1 - firsts, 0))
    # Each row stands for its own day, and for those without trade that follow it until they show a halt.
    idle = np.append(panel.skipped[1:], 0)
    idle[panel.stops[series] - 1] = FROZEN_DAYS
    counts = np.minimum(idle[rows] + 1, FROZEN_DAYS).astype(np.int64)
    origins, later = Origins.at(panel, rows.repeat(counts)), ranges(np.zeros_like(counts), counts)
    idling = origins[later > 0]
    origins.days[later > 0] = idling.days_after(idling.dates, FROZEN_DAYS)[np.arange(len(idling)), later[later > 0] - 1]
    is_kept = (starts[origins.series] <= origins.days) & (origins.days <= ends[origins.series])
    first_faults = as_days(min(each.bars.faults, default=date.max) for each in prices)
    doubtful = np.flatnonzero(is_kept & ((later > 0) | (origins.days >= first_faults[origins.series])))
    for places in np.split(doubtful, range(AT_ONCE, len(doubtful), AT_ONCE)) if len(doubtful) else ():
        asked, is_kept[places] = origins[places], False
        found = trading_status([prices[each] for each in asked.series.tolist()], asked.days.tolist()).origins
        is_kept[places[found.series]] = (found.days == asked.days[found.series]) & (
            found.dates == asked.dates[found.series]
        )
    return origins[is_kept]


def refuse_past(count: int, most: int) -> None:
    if count > most:
        raise TooLargeError(f"That is over {most:,} forecasts, at one for each ticker and day: ask for less at a time.")
