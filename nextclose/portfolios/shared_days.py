"""Forecasts as the marginals of one simulation."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TypeVar, cast

from nextclose.errors import NotTradingError, listed
from nextclose.forecasting.forecast import Answer, versions_for
from nextclose.forecasting.lookup import forecast_in_order
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast, Forecasts
from nextclose.forecasting.selection import Data, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Notice
from nextclose.simulation.marginal import Marginal
from nextclose.simulation.past import FEW_DAYS, PAST_DAYS

Answers = Mapping[str, Answer]
Result = TypeVar("Result")
# A procedure that yields the forecasts that it needs, so that the library can block for them and the server await them.
Questions = Generator[tuple[Sequence[str], ForecastOptions], Answers, Result]
Answering = Callable[[Sequence[str], ForecastOptions], Answers]

_MOST_DAYS_BEHIND = 5


def together(
    workspace: Workspace, data: Data, options: ForecastOptions, market: str | None, check_count: Callable[[int], None]
) -> Forecasts:
    """Forecasts that can be simulated together."""
    workspace.follow_promotions()
    selection = select(workspace, data, options.as_of, market, versions_for(workspace.registry, options).columns)
    check_count(len(selection.requested))
    if options.supplied:
        options.supplied.refuse_others(selection.requested)
    asking = from_shared_days(selection.requested, options._replace(history_days=PAST_DAYS + 1))
    return Forecasts(answered(asking, partial(forecast_in_order, workspace, selection)))


def marginal_of(code: str, made: Forecast) -> Marginal:
    panel, rows = made.batch.origins.panel, made.batch.origins.span(made.place, PAST_DAYS + 1)
    return Marginal(code, made.series.market, panel.dates[rows], panel.holders_returns[rows], made.as_of, made.outlook)


def from_shared_days(tickers: Sequence[str], options: ForecastOptions) -> Questions[Answers]:
    """Forecasts that start, in each market, from a day that all its series have. A day apart, they would not cancel."""
    answers = in_step((yield tickers, options))
    for _ in range(_MOST_DAYS_BEHIND):  # the earliest last day may be a hole in another series
        if not (late := _earliest_of_each_market(answers)):
            break
        for first in late:
            made = {text: each for text, each in answers.items() if isinstance(each, Forecast)}
            ahead = [text for text, each in made.items() if each.market == first.market and each.as_of > first.as_of]
            notice = Notice(
                "shared_day",
                f"The prices of {first.ticker} end on {first.as_of}, so all of {first.market} starts from that day.",
                {"ticker": first.ticker, "day": first.as_of},
            )
            again = yield ahead, options._replace(as_of=first.as_of)
            answers = {**answers, **{text: _noting(each, notice) for text, each in again.items()}}
    if late := _earliest_of_each_market(answers):
        raise _ends_early(late[0], max(each.as_of for each in answers.values() if isinstance(each, Forecast)))
    return answers


def answered(asking: Questions[Result], forecasts: Answering) -> Result:
    try:
        question = next(asking)
        while True:
            question = asking.send(forecasts(*question))
    except StopIteration as finished:
        return cast(Result, finished.value)


def _earliest_of_each_market(answers: Answers) -> list[Forecast]:
    """Where another ends later. Series of unknown markets may each have their own holidays."""
    by_market: dict[str, list[Forecast]] = {}
    for each in answers.values():
        if isinstance(each, Forecast) and each.market != "OTHER":
            by_market.setdefault(each.market, []).append(each)
    uneven = (group for group in by_market.values() if len({each.as_of for each in group}) > 1)
    return [min(group, key=lambda each: (each.as_of, each.ticker)) for group in uneven]


def _noting(answer: Answer, notice: Notice) -> Answer:
    return replace(answer, notices=(*answer.notices, notice)) if isinstance(answer, Forecast) else answer


def _ends_early(made: Forecast, day: date) -> NotTradingError:
    return NotTradingError(
        f"The prices of {made.ticker} end on {made.as_of}, and others go on to {day}: give {made.as_of} as as_of.",
        reason="ends_early",
        ticker=made.ticker,
        last_trade=made.as_of,
    )


def in_step(answers: Answers, day: date | None = None) -> Answers:
    """A forecast from long before `day`, which is by default the newest's, becomes a refusal."""
    made = {text: each for text, each in answers.items() if isinstance(each, Forecast)}
    day = day or max((each.as_of for each in made.values()), default=date.min)
    behind = {
        text: _ends_early(each, day)
        for text, each in made.items()
        if each.series.market.days_between(each.as_of, day) > _MOST_DAYS_BEHIND
    }
    return {**answers, **behind}


def correlation_notices(forecasts: Mapping[str, Forecast]) -> list[Notice]:
    young = sorted(code for code, each in forecasts.items() if len(each.recent(FEW_DAYS)) < FEW_DAYS)
    if not young or len(forecasts) == 1:
        return []
    message = (
        f"Too few days are known of {listed(young)} to measure a correlation. "
        "It is partly taken to be that of an ordinary stock."
    )
    return [Notice("assumed_correlation", message, {"tickers": young})]
