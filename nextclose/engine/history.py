"""Past forecasts as rows: for each day, what `as_of` gives, beside what happened."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nextclose.engine.data import Data, select
from nextclose.engine.workspace import Workspace
from nextclose.errors import InvalidRequestError, NextcloseError, TooLargeError, TooLittleHistoryError
from nextclose.market.bars import Flags
from nextclose.market.calendars import Days
from nextclose.market.cleaning import MIN_DAYS, History, clean
from nextclose.market.source import Prices
from nextclose.market.trading_status import trading_status
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.models.figures import figures, past_rows, prices, quantile_field
from nextclose.models.model import Origins, predict
from nextclose.models.own_inputs import has_values
from nextclose.models.registry import Line, Registry

MOST_FORECASTS = 500_000  # tickers times days, in one call
_DEFAULT_SPAN = timedelta(days=365)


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
    def steps(self) -> int:
        return self.step or self.horizon


def history(
    workspace: Workspace, data: Data, options: HistoryOptions, market: str | None = None
) -> tuple[pd.DataFrame, dict[str, NextcloseError]]:
    """The rows, and why a series has none."""
    workspace.follow_promotions()
    workspace.registry.choose(options.model, options.start).refuse_beyond(options.steps)
    chosen_on = options.start or workspace.day_before_the_end(options.end, _DEFAULT_SPAN)
    selection = select(workspace, data, chosen_on, market, workspace.registry.line(options.model).columns)
    replays, errors, count = {}, {}, 0
    for text, outcome in selection.load(options.end):
        try:
            if isinstance(outcome, NextcloseError):
                raise outcome
            replays[text] = Replay.of(workspace.registry, outcome, options)
        except NextcloseError as refusal:
            errors[text] = refusal.with_traceback(None)
        else:
            refuse_past(count := count + len(replays[text].days), MOST_FORECASTS)
    parts = [replays[text].rows(options.model) for text in selection.requested if text in replays]
    in_order = {text: errors[text] for text in selection.requested if text in errors}
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(), in_order


@dataclass(frozen=True, eq=False)
class Replay:
    """The evenings of a period on which a series could be forecast."""

    registry: Registry
    options: HistoryOptions
    origins: Origins
    days: Days  # later than an origin's own where a thin stock did not trade

    @classmethod
    def of(cls, registry: Registry, series: Prices, options: HistoryOptions) -> "Replay":
        cleaned, code = clean(series.bars), series.bars.ticker.code
        if len(cleaned) < MIN_DAYS:
            raise TooLittleHistoryError(
                f"{code} has {len(cleaned)} traded days: a forecast needs {MIN_DAYS}.",
                days=len(cleaned),
                needed=MIN_DAYS,
            )
        end = min(options.end or date.max, max(series.bars.last_day, series.complete_to or date.min))
        line = registry.line(options.model)
        start = options.start or min(end, max(end - _DEFAULT_SPAN, line.first_unseen))
        registry.choose(options.model, start)  # refuses days that every version has seen
        days = _days_forecast(series, cleaned, max(start, cleaned.dates[MIN_DAYS - 1].item()), end)
        if not len(days):
            raise TooLittleHistoryError(
                f"{code} can be forecast on no day from {start} to {options.end or 'today'}: "
                f"its traded days run from {cleaned.dates[0]} to {cleaned.dates[-1]}.",
                reason="no_days",
            )
        origins = Origins.as_of(cleaned, days)
        if (is_filled := _has_own_values(line, origins, days, options.steps)).any():
            origins, days = origins.where(is_filled), days[is_filled]
        last = days[-1].item()
        line.load(registry.choose(options.model, last)).admit(cleaned.until(last), options.steps)
        return cls(registry, options, origins, days)

    def rows(self, wanted: str | None) -> pd.DataFrame:
        """Each day is answered by the newest version that had not seen it."""
        options, parts = self.options, []
        for card, places in self.registry.line(wanted).answering(self.days):
            origins = self.origins.where(places)
            distribution = predict(self.registry.cache.load(card), [origins], options.steps)
            asked = np.moveaxis(prices(distribution, origins.closes, options.quantiles), -1, 0)
            made = figures(distribution, [origins]) | dict(
                zip(map(quantile_field, options.quantiles), asked, strict=True)
            )
            parts.append(past_rows(origins, self.days[places], made, card.version))
        rows = pd.concat(parts, ignore_index=True)
        return rows[rows["step"] == options.step].reset_index(drop=True) if options.step else rows


def _days_forecast(series: Prices, cleaned: History, start: date, end: date) -> Days:
    """An ordinary traded day is one. Any other is asked about as `as_of` would."""
    span = np.arange(np.datetime64(start), np.datetime64(end) + 1)
    is_traded = np.isin(span, cleaned.dates)
    days = span[is_traded | np.is_busday(span, busdaycal=cleaned.ticker.market.calendar)]
    is_ordinary = np.isin(days, cleaned.dates)
    if series.bars.faults:
        is_ordinary &= days < np.datetime64(min(series.bars.faults))
    is_forecast = is_ordinary.copy()
    for place in np.flatnonzero(~is_ordinary):
        with suppress(NextcloseError):
            status = trading_status(series, day := days[place].item())
            is_forecast[place] = status.day == day and status.history.dates[-1] in cleaned.dates
    found: Days = days[is_forecast]
    return found


def _has_own_values(line: Line, origins: Origins, days: Days, steps: int) -> Flags:
    """The days on which `as_of` would find the user's own columns filled in."""
    is_filled = np.ones(len(days), dtype=bool)
    for card, own in line.answering(days):
        if card.training:
            is_filled[own] = has_values(origins.history, origins.dates[own], card.training.config, steps)
    return is_filled


def refuse_past(count: int, most: int) -> None:
    if count > most:
        raise TooLargeError(f"That is over {most:,} forecasts, at one for each ticker and day: ask for less at a time.")
