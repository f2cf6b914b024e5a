"""The alert of a loss past the morning's VaR, and the lack of quotes that would silence it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import cast

from nextclose.app.brief import writing
from nextclose.app.brief.watched import CONFIDENCE, Watched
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
_QUOTE_FAULTS = "failed", "unknown", "bad_quote"


def lacks_quotes(answers: Mapping[str, Answer]) -> bool:
    """Whether the providers fail for all that could have one."""
    made = [each for each in answers.values() if isinstance(each, Forecast)]
    return any(map(_has_lost_its_quote, made)) and not any(each.live for each in made)


def _has_lost_its_quote(made: Forecast) -> bool:
    return any(each.code == "no_quote" and each.values["reason"] in _QUOTE_FAULTS for each in made.notices)


@dataclass(frozen=True)
class StartOfDay:
    """A portfolio as it stood before a day began. That day runs from Seoul's open to New York's close."""

    day: date
    risk: Risk
    in_shares: Holdings  # an amount of money is so many shares from then on
    is_whole: bool  # False while some prices are late

    @classmethod
    def of(cls, watched: Watched, held: Holdings, day: date) -> "StartOfDay":
        options = ForecastOptions(1, eve := day - timedelta(days=1), overnight=True)
        # One late holding would take the VaR back to its own last day, and so silence the alert for all.
        late = {
            text
            for text, each in watched.forecasts(held.tickers, options).items()
            if isinstance(each, Forecast) and each.as_of < each.series.market.on_or_before(eve)
        }
        on_time = tuple(each for each in held.positions if each.ticker not in late) or held.positions
        risk = measure(watched.portfolio(replace(held, positions=on_time), options))
        positions = (
            Position(each.forecast.ticker, shares=each.shares, currency=each.currency) for each in risk.holdings
        )
        is_whole = not late and not any(each.retry_after for each in risk.errors.values())
        return cls(day, risk, replace(held, positions=tuple(positions)), is_whole)

    def loss_passed(self, watched: Watched, say: Words) -> Message | None:
        risk, now = self.risk, watched.portfolio(self.in_shares, LIVE, self.risk.currency)
        before = {each.forecast.ticker: each.value * (1 - self._dividend(each.forecast)) for each in risk.holdings}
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
            f"{writing.short_name(watched.name_of(made.ticker, made))} {money(-losses[made])}"
            for made in worst[:_WORST_NAMED]
        ]
        moment, made = max(quoted, key=lambda entry: entry[0])
        figures = {"loss": money(loss), "share": f"{loss / risk.gross:.1%}", "var": money(var), "worst": named}
        return Message(say("lossTitle"), say("lossPassed", time=writing.exchange_time(made, moment), **figures))

    def _dividend(self, made: Forecast) -> float:
        """The share of its price that it pays out today, which is no loss."""
        due = (each.values for each in made.notices if each.code == "ex_dividend")
        return sum(cast(float, each["drop"]) for each in due if each["day"] == self.day)
