"""The brief: a portfolio's value, range and VaR, and then only what is unusual."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import NamedTuple

from nextclose.app.brief import writing
from nextclose.app.brief.unusual import DAYS_AHEAD, unusual_lines
from nextclose.app.brief.watched import CONFIDENCE, Watched
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.forecast import Answer
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast
from nextclose.portfolios.results import Risk
from nextclose.portfolios.risk import measure
from nextclose.records.outbox import Message
from nextclose.words import Words

_STOCKS_SHOWN = 4


class Brief(NamedTuple):
    message: Message
    may_improve: bool  # some prices are late, and may yet come


def brief_of(watched: Watched, say: Words, as_of: date | None = None) -> Brief:
    """With no `as_of` it is live."""
    options = ForecastOptions(DAYS_AHEAD, as_of, live=not as_of)
    answers: dict[str, Answer] = (
        watched.forecasts(watched.tickers, options._replace(explain=True, ticks=True)) | watched.unlisted
    )
    if not (made := {text: each for text, each in answers.items() if isinstance(each, Forecast)}):
        refusals = (each for each in answers.values() if isinstance(each, NextcloseError))
        raise next(refusals, InvalidRequestError("The watchlist is empty."))
    now = None if as_of else watched.workspace.clock()
    if held := watched.held:
        risk = measure(portfolio := watched.portfolio(held, options._replace(horizon=1)))
        weights = {
            position.ticker: abs(exposure.value)
            for holding, exposure in zip(portfolio.holdings, portfolio.exposures, strict=True)
            for position in holding.positions
        }
        answers = dict(sorted((answers | risk.errors).items(), key=lambda entry: -weights.get(entry[0], 0)))
        lines = _of_a_portfolio(risk, say, now)
    else:
        lines = _of_stocks(watched, made, say)
    lines += list(unusual_lines(watched, answers, say)) or [say("nothingUnusual")]
    if watched.holdings and watched.holdings.left_out:
        lines.append(say("linesNotStocks", count=len(watched.holdings.left_out)))
    coming = [each.dates[0] for each in made.values() if not each.data.stale]
    title = say("briefTitle", day=say.day(min(coming, default=as_of or watched.workspace.clock().date())))
    is_late = any(each.data.stale if isinstance(each, Forecast) else each.retry_after for each in answers.values())
    return Brief(Message(title, "\n".join(lines)), is_late)


def _of_a_portfolio(risk: Risk, say: Words, now: datetime | None) -> list[str]:
    def money(amount: float, signed: bool = False) -> str:
        return writing.money(say, amount, risk.currency, risk.gross, signed=signed)

    worth = say("worthAlone", value=money(risk.value))
    if (gain := risk.day_gain) is not None:
        change = f"{risk.day_change or 0:+.2%}"
        worth = say("worthAndChange", value=money(risk.value), gain=money(gain, True), change=change)
    forecasts, (band,) = [each.forecast for each in risk.holdings], risk.band_rows()
    is_today = now and any(each.series.market.day_of(now) == band["date"] for each in forecasts)
    low, high = (money(band[edge] - risk.value, True) for edge in ("lo_80", "hi_80"))
    return [
        worth,
        _moment(forecasts, say),
        say("rangeToday" if is_today else "rangeBy", day=_day(band["date"], forecasts, say), low=low, high=high),
        say("varOf", var=money(max(risk.var(CONFIDENCE).item(), 0))),
    ]


def _of_stocks(watched: Watched, made: Mapping[str, Forecast], say: Words) -> list[str]:
    def line(text: str, each: Forecast) -> str:
        row, change = each.rows()[0], each.live.change if each.live else each.last_change
        now, low, high = (writing.price(each, value) for value in (each.price, row["lo_80"], row["hi_80"]))
        name, moved = writing.short_name(watched.name_of(text, each)), "" if change is None else f" ({change:+.1%})"
        return say("stockRange", name=name, price=now, change=moved, low=low, high=high)

    first = dict(sorted(made.items(), key=lambda entry: entry[1].data.stale)[:_STOCKS_SHOWN])
    more = [say("andMore", count=len(made) - len(first))] * (len(made) > len(first))
    return [_moment(list(first.values()), say), say("stockRanges"), *(line(*entry) for entry in first.items()), *more]


def _moment(forecasts: list[Forecast], say: Words) -> str:
    """Of the oldest quote, or else the newest close."""
    if quoted := [(each.live.time, each) for each in forecasts if each.live]:
        moment, made = min(quoted, key=lambda entry: entry[0])
        return say("asOfQuote", time=writing.exchange_time(made, moment))
    return say("asOfClose", day=_day(max(each.as_of for each in forecasts), forecasts, say))


def _day(day: date, forecasts: list[Forecast], say: Words) -> str:
    """Stale prices may be of another year."""
    return str(day) if all(each.data.stale for each in forecasts) else say.day(day)
