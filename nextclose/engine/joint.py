"""Forecasts as the legs of one simulation."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from nextclose.engine.data import Selection
from nextclose.engine.forecast import forecast_selection
from nextclose.engine.options import ForecastOptions
from nextclose.engine.results import Forecast
from nextclose.engine.workspace import Workspace
from nextclose.errors import NextcloseError, NotTradingError
from nextclose.market.bars import Notice
from nextclose.models.registry import Line
from nextclose.simulation.leg import Leg
from nextclose.simulation.past import FEW_DAYS

Outcomes = Mapping[str, Forecast | NextcloseError]
_MOST_DAYS_BEHIND = 5


def forecast_in_order(workspace: Workspace, selection: Selection, line: Line, options: ForecastOptions) -> Outcomes:
    """A forecast's last digit depends on its place in a batch, and ranks make more of it. So the places are fixed."""
    fixed = replace(selection, requested=sorted(selection.requested), own=dict(sorted(selection.own.items())))
    outcomes = forecast_selection(workspace, fixed, line, options).outcomes
    return {text: outcomes[text] for text in selection.requested}


def leg_of(code: str, made: Forecast) -> Leg:
    past = made.recent
    assert past is not None
    return Leg(code, past.ticker.market, past.dates, past.returns, made.as_of, made.distribution)


def in_step(outcomes: Outcomes, day: date | None = None) -> Outcomes:
    """A forecast from long before `day`, which is by default the newest's, becomes a refusal."""
    made = {text: each for text, each in outcomes.items() if isinstance(each, Forecast)}
    day = day or max((each.as_of for each in made.values()), default=date.min)
    behind = {
        text: NotTradingError(
            f"The prices of {each.ticker} end on {each.as_of}, and others go on to {day}: give {each.as_of} as as_of.",
            reason="ends_early",
            ticker=each.ticker,
            last_trade=each.as_of,
        )
        for text, each in made.items()
        if leg_of(text, each).market.days_between(each.as_of, day) > _MOST_DAYS_BEHIND
    }
    return {**outcomes, **behind}


def correlation_notices(forecasts: Mapping[str, Forecast]) -> list[Notice]:
    young = sorted(code for code, each in forecasts.items() if len(each.recent or ()) < FEW_DAYS)
    if not young or len(forecasts) == 1:
        return []
    message = (
        f"Too few days are known of {', '.join(young[:10])} to measure a correlation. "
        "It is partly taken to be that of an ordinary stock."
    )
    return [Notice("assumed_correlation", message, {"tickers": young})]
