"""What is worth a message during a session: a stop that is reached, and a loss past the morning's VaR."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import cast

from nextclose.app.brief import writing
from nextclose.app.brief.book import CONFIDENCE, Book, Stop
from nextclose.forecasting.forecast import Answer
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast
from nextclose.market.holdings import Holdings, Position
from nextclose.market.quotes import Quote
from nextclose.portfolios.results import Risk
from nextclose.portfolios.risk import measure
from nextclose.records.outbox import Message
from nextclose.words import Words

LIVE = ForecastOptions(1, live=True)
_WORST_NAMED = 3
_QUOTE_FAULTS = "failed", "unknown", "bad_quote"
_QUOTE_LAG = timedelta(minutes=30)


def lacks_quotes(answers: Mapping[str, Answer]) -> bool:
    """Whether the providers fail for all that could have one."""
    made = [each for each in answers.values() if isinstance(each, Forecast)]
    return any(map(_has_lost_its_quote, made)) and not any(each.live for each in made)


def _has_lost_its_quote(made: Forecast) -> bool:
    return any(each.code == "no_quote" and each.values["reason"] in _QUOTE_FAULTS for each in made.notices)


def _reached(stop: Stop, made: Forecast, quote: Quote, saved_at: datetime | None) -> float | None:
    if saved_at and made.series.market.opens(made.dates[0]) <= saved_at <= quote.time + _QUOTE_LAG:
        return stop.passed_at(made, [quote.price])  # the day's low may be from before the stop was set
    # One that the last close had passed is old news, or from before a split. The brief names it.
    return None if stop.passed_at(made, [made.last_close]) else stop.passed_at(made, quote.prices)


def stops_reached(book: Book, answers: Mapping[str, Answer], say: Words) -> Iterator[tuple[str, Message]]:
    """Each with a key, which is the same for as long as the stop is."""
    for stop in book.stops:
        made = answers[stop.ticker]
        if (
            isinstance(made, Forecast)
            and (quote := made.live)
            and (extreme := _reached(stop, made, quote, book.saved_at))
        ):
            prices = {"extreme": extreme, "stop": stop.price, "price": quote.price}
            figures = {
                name: writing.with_unit(say, writing.price(made, value), made.currency)
                for name, value in prices.items()
            }
            body = say(
                "stopReached", time=writing.exchange_time(made, quote.time), change=f"{quote.change:+.2%}", **figures
            )
            title = say("stopTitle", name=writing.short_name(book.name_of(stop.ticker, made)))
            yield f"stop {made.ticker} {stop.price:.10g}", Message(title, body)


@dataclass(frozen=True)
class Morning:
    """A portfolio as it stood before a day began. That day runs from Seoul's open to New York's close."""

    day: date
    risk: Risk
    shares: Holdings  # an amount of money is so many shares from then on
    is_whole: bool  # False while some prices are late

    @classmethod
    def of(cls, book: Book, held: Holdings, day: date) -> "Morning":
        options = ForecastOptions(1, eve := day - timedelta(days=1), overnight=True)
        # One late holding would take the VaR back to its own last day, and so silence the alert for all.
        late = {
            text
            for text, each in book.forecasts(held.tickers, options).items()
            if isinstance(each, Forecast) and each.as_of < each.series.market.on_or_before(eve)
        }
        on_time = tuple(each for each in held.positions if each.ticker not in late) or held.positions
        risk = measure(book.portfolio(replace(held, positions=on_time), options))
        positions = (Position(each.forecast.ticker, shares=each.shares, currency=each.currency) for each in risk.shares)
        is_whole = not late and not any(each.retry_after for each in risk.errors.values())
        return cls(day, risk, replace(held, positions=tuple(positions)), is_whole)

    def loss_passed(self, book: Book, say: Words) -> Message | None:
        risk, now = self.risk, book.portfolio(self.shares, LIVE, self.risk.currency)
        before = {each.forecast.ticker: each.value * (1 - self._dividend(each.forecast)) for each in risk.shares}
        var, has_shorts = risk.var(CONFIDENCE).item(), min(before.values()) < 0
        if has_shorts and any(_has_lost_its_quote(each.forecast) for each in now.holdings):
            return None  # one side of a hedge tells nothing
        losses = {
            made: before[made.ticker] - exposure.value
            for made, exposure in zip((each.forecast for each in now.holdings), now.exposures, strict=True)
            if made.as_of < self.day or made.last_change is not None  # a split's drop is no loss
        }
        quoted = [(made.live.time, made) for made in losses if made.live]
        if not quoted or (loss := sum(losses.values())) <= max(var, 0):
            return None

        def money(amount: float) -> str:
            return writing.money(say, amount, risk.currency, risk.gross)

        worst = sorted((made for made in losses if losses[made] > 0), key=losses.__getitem__, reverse=True)
        named = [
            f"{writing.short_name(book.name_of(made.ticker, made))} {money(-losses[made])}"
            for made in worst[:_WORST_NAMED]
        ]
        moment, made = max(quoted, key=lambda entry: entry[0])
        figures = {"loss": money(loss), "share": f"{loss / risk.gross:.1%}", "var": money(var), "worst": named}
        return Message(say("lossTitle"), say("lossPassed", time=writing.exchange_time(made, moment), **figures))

    def _dividend(self, made: Forecast) -> float:
        """The share of its price that it pays out today, which is no loss."""
        due = (each.values for each in made.notices if each.code == "ex_dividend")
        return sum(cast(float, each["drop"]) for each in due if each["day"] == self.day)
