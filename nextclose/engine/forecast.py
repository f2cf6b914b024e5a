"""Forecasts of many series from one call of each model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from nextclose.engine.admission import Admitted, admit
from nextclose.engine.data import Data, Selection, select
from nextclose.engine.mornings import Asked, Mornings
from nextclose.engine.options import ForecastOptions
from nextclose.engine.results import Forecast, Forecasts, Overnight
from nextclose.engine.workspace import Workspace
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.market.bars import Notice
from nextclose.market.source import Prices
from nextclose.models.figures import figures, tidy, usual_volatility
from nextclose.models.model import Origins, predict
from nextclose.models.morning import in_the_morning
from nextclose.models.network import Network
from nextclose.models.registry import Line, Registry
from nextclose.simulation.sessions import SESSION_DAYS

_AT_ONCE = 256  # series whose cleaned prices are held together


def forecast(workspace: Workspace, data: Data, options: ForecastOptions, market: str | None = None) -> Forecasts:
    workspace.follow_promotions()
    line = line_for(workspace.registry, options)
    return forecast_selection(workspace, select(workspace, data, options.as_of, market, line.columns), line, options)


def forecast_selection(workspace: Workspace, selection: Selection, line: Line, options: ForecastOptions) -> Forecasts:
    outcomes: dict[str, Forecast | NextcloseError] = {}
    arriving = selection.load(options.as_of, whole=False)
    while loaded := dict(islice(arriving, _AT_ONCE)):
        outcomes |= {text: each for text, each in loaded.items() if isinstance(each, NextcloseError)}
        found = {text: each for text, each in loaded.items() if isinstance(each, Prices)}
        outcomes |= zip(found, forecast_prices(workspace.mornings, line, list(found.values()), options), strict=True)
    return Forecasts({text: outcomes[text] for text in selection.requested})


def line_for(registry: Registry, options: ForecastOptions) -> Line:
    """The versions that had seen no day after `as_of`. The first must reach the horizon."""
    line = registry.line(options.model, options.as_of)
    line.first.refuse_beyond(options.horizon)
    return line


def forecast_prices(
    mornings: Mornings, line: Line, prices: Sequence[Prices], options: ForecastOptions
) -> list[Forecast | NextcloseError]:
    """Each series' forecast or refusal. May wait for New York's prices."""
    return forecast_asked(
        mornings, line, [mornings.ask_and_wait(each, options, line.first) for each in prices], options
    )


def forecast_asked(
    mornings: Mornings, line: Line, asked: Sequence[Asked], options: ForecastOptions
) -> list[Forecast | NextcloseError]:
    outcomes: dict[int, Forecast | NextcloseError] = {}
    groups: dict[tuple[str, bool], dict[int, Admitted]] = {}
    for place, each in enumerate(asked):
        if isinstance(ready := admit(line, each.prices, options), NextcloseError):
            outcomes[place] = ready
            continue
        nights = mornings.nights(each, ready.status.day, options, ready.model.card)
        if isinstance(nights, Notice):
            ready = replace(ready, notices=(*ready.notices, nights))
        elif nights:
            ready = replace(ready, nights=nights)
        groups.setdefault((ready.model.card.version, bool(ready.nights)), {})[place] = ready
    for group in groups.values():
        outcomes |= zip(group, _forecasts(list(group.values()), options), strict=True)
    return [outcomes[place] for place in range(len(asked))]


def _forecasts(ready: Sequence[Admitted], options: ForecastOptions) -> list[Forecast | NextcloseError]:
    """Of series that share a model, all in the evening or all in the morning."""
    model, origins = ready[0].model, [Origins.latest(each.status.history) for each in ready]
    if options.for_a_holder and isinstance(model, Network):
        model = model.with_dividends_received()
    distribution, shifts = predict(model, origins, options.horizon), np.zeros(len(ready))
    if nights := [each.nights for each in ready if each.nights]:
        distribution, shifts = in_the_morning(distribution, [each.history for each in origins], nights)
    table = np.dstack(list(figures(distribution, origins).values()))
    made: list[Forecast | NextcloseError] = []
    kept = max(options.history_days, SESSION_DAYS if options.touch else 0)
    for place, each in enumerate(ready):
        bars, day = each.status.history.bars, each.status.day
        if not np.isfinite(table[place]).all():
            made.append(
                InvalidRequestError(
                    f"{model.card.name} gives no numbers for {bars.ticker.code}: use another.",
                    reason="unsuitable_model",
                )
            )
            continue
        made.append(
            Forecast(
                ticker=str(bars.ticker.id),
                series=bars.ticker,
                name=bars.ticker.name,
                market=bars.ticker.market.name,
                currency=bars.ticker.currency,
                as_of=day,
                overnight=Overnight.of(each.nights) if each.nights else None,
                last_close=tidy(float(bars.close[-1])),
                usual_volatility=usual_volatility(each.status.history),
                dates=bars.ticker.market.next_days(day, options.horizon),
                distribution=distribution[place],
                figures=table[place],
                model=model.card,
                notices=each.notices,
                data=each.prices.provenance,
                recent=each.status.history.last(kept) if kept else None,
                night_shift=float(shifts[place]),
            )
        )
    return made
