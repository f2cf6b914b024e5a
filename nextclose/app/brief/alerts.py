"""What is worth a message during a session: a stop that is reached, and a loss past the morning's VaR."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from nextclose.app.brief import writing
from nextclose.app.brief.book import CONFIDENCE, Book
from nextclose.forecasting.forecast import Answer
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast
from nextclose.market.holdings import Holdings, Position
from nextclose.portfolios.results import Risk
from nextclose.portfolios.risk import measure
from nextclose.records.outbox import Message
from nextclose.words import Words

LIVE = ForecastOptions(1, live=True)
_WORST_NAMED = 3


def lacks_quotes(answers: Mapping[str, Answer]) -> bool:
    """Whether the providers fail for all that could have one."""
    made = [each for each in answers.values() if isinstance(each, Forecast)]
    reasons = {notice.values["reason"] for each in made for notice in each.notices if notice.code == "no_quote"}
    return "failed" in reasons and not any(each.live for each in made)


def stops_reached(book: Book, answers: Mapping[str, Answer], say: Words) -> Iterator[tuple[str, Message]]:
    """Each with a key, which is the same for as long as the stop is."""
    for stop in book.stops:
        made = answers[stop.ticker]
        if isinstance(made, Forecast) and (quote := made.live) and (extreme := stop.passed_at(made)):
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

    @classmethod
    def of(cls, book: Book, held: Holdings, day: date) -> "Morning":
        risk = measure(book.portfolio(held, ForecastOptions(1, day - timedelta(days=1), overnight=True)))
        positions = (Position(each.forecast.ticker, shares=each.shares, currency=each.currency) for each in risk.shares)
        return cls(day, risk, replace(held, positions=tuple(positions)))

    @property
    def is_whole(self) -> bool:
        """False while prices are late. Its VaR would then be of another day, or of only some of the holdings."""
        is_late = any(each.forecast.data.stale for each in self.risk.shares)
        return (
            self.risk.dates[0] == self.day
            and not is_late
            and not any(each.retry_after for each in self.risk.errors.values())
        )

    def loss_passed(self, book: Book, say: Words) -> Message | None:
        risk, now = self.risk, book.portfolio(self.shares, LIVE, self.risk.currency)
        before, var = {each.forecast.ticker: each.value for each in risk.shares}, risk.var(CONFIDENCE).item()
        dividends = {each.forecast.ticker for each in risk.shares if self._goes_ex_dividend(each.forecast)}
        losses = {
            made: before[made.ticker] - exposure.value
            for made, exposure in zip((each.forecast for each in now.holdings), now.exposures, strict=True)
            # Neither a dividend's drop nor a split's is a loss.
            if made.ticker not in dividends and (made.as_of < self.day or made.last_change is not None)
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

    def _goes_ex_dividend(self, made: Forecast) -> bool:
        return any(each.code == "ex_dividend" and each.values["day"] == self.day for each in made.notices)
