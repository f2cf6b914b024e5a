"""Forecasts of many series from one call of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice

import numpy as np

from nextclose.engine.data import Data, select
from nextclose.engine.options import ForecastOptions
from nextclose.engine.results import Forecast, Forecasts
from nextclose.engine.workspace import Workspace
from nextclose.errors import InvalidRequestError, LookAheadError, NextcloseError
from nextclose.market.bars import Notice
from nextclose.market.source import Prices
from nextclose.market.trading_status import TradingStatus, trading_status
from nextclose.models.card import Card
from nextclose.models.figures import figures, tidy
from nextclose.models.model import Model, Origins, predict
from nextclose.models.registry import Registry

_AT_ONCE = 256  # series whose cleaned prices are held together


@dataclass(frozen=True)
class Admitted:
    """A series that a model may forecast."""

    prices: Prices
    status: TradingStatus
    notices: tuple[Notice, ...]


def forecast(workspace: Workspace, data: Data, options: ForecastOptions, market: str | None = None) -> Forecasts:
    workspace.follow_promotions()
    card = choose_model(workspace.registry, options)
    selection = select(workspace, data, options.as_of, market)
    outcomes: dict[str, Forecast | NextcloseError] = {}
    arriving = selection.load(options.as_of, whole=False)
    while loaded := dict(islice(arriving, _AT_ONCE)):
        outcomes |= {text: each for text, each in loaded.items() if isinstance(each, NextcloseError)}
        if found := {text: each for text, each in loaded.items() if isinstance(each, Prices)}:
            made = forecast_prices(workspace.registry.cache.load(card), list(found.values()), options)
            outcomes |= zip(found, made, strict=True)
    return Forecasts({text: outcomes[text] for text in selection.requested})


def choose_model(registry: Registry, options: ForecastOptions) -> Card:
    """One that had seen no day after `as_of`, and reaches the horizon."""
    card = registry.choose(options.model, options.as_of)
    card.refuse_beyond(options.horizon)
    return card


def forecast_prices(
    model: Model, prices: Sequence[Prices], options: ForecastOptions
) -> list[Forecast | NextcloseError]:
    """Each series' forecast or refusal."""
    checked = [admit(model, each, options.as_of) for each in prices]
    ready = [each for each in checked if isinstance(each, Admitted)]
    made = iter(_forecasts(model, ready, options) if ready else ())
    return [next(made) if isinstance(each, Admitted) else each for each in checked]


def admit(model: Model, prices: Prices, as_of: date | None) -> Admitted | NextcloseError:
    try:
        status = trading_status(prices, as_of)
        notices = [*status.notices, *model.admit(status.history)]
    except NextcloseError as refusal:
        return refusal.with_traceback(None)
    seen = model.card.trained_until or date.min
    # Only then does the calendar need asking, which most forecasts can be spared.
    if max(seen, as_of or date.min) > status.day:
        first_step = status.history.ticker.market.on_or_before(status.day, shift=1)
        if seen >= first_step:
            said = f"The prices end on {status.day}, and the model has seen days up to {seen}"
            if as_of:
                return LookAheadError(
                    f"{said}: ask for the model garch or naive, or train one with --until {status.day}."
                )
            notices.append(Notice("model_saw_later_days", f"{said}. This is no test of its skill."))
        if as_of and as_of >= first_step:
            notices.append(Notice("earlier_day", f"There are no finished prices after {status.day}."))
    return Admitted(prices, status, tuple(notices))


def _forecasts(model: Model, ready: Sequence[Admitted], options: ForecastOptions) -> list[Forecast | NextcloseError]:
    origins = [Origins.latest(each.status.history) for each in ready]
    distribution = predict(model, origins, options.horizon)
    table = np.dstack(list(figures(distribution, origins).values()))
    made: list[Forecast | NextcloseError] = []
    for place, each in enumerate(ready):
        bars, day = each.status.history.bars, each.status.day
        if not np.isfinite(table[place]).all():
            made.append(InvalidRequestError(f"{model.card.name} gives no numbers for {bars.ticker.code}: use another."))
            continue
        made.append(
            Forecast(
                ticker=bars.ticker.code,
                name=bars.ticker.name,
                market=bars.ticker.market.name,
                currency=bars.ticker.currency,
                as_of=day,
                last_close=tidy(float(bars.close[-1])),
                dates=bars.ticker.market.next_days(day, options.horizon),
                distribution=distribution[place],
                figures=table[place],
                model=model.card,
                notices=each.notices,
                data=each.prices.provenance,
                recent=bars.last(options.history_days) if options.history_days else None,
            )
        )
    return made
