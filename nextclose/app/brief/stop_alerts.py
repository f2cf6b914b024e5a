"""The alerts of stops: each is reached only by what has traded since it was set."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from nextclose.app.brief import writing
from nextclose.app.brief.watched import Stop, Watched
from nextclose.forecasting.forecast import Answer
from nextclose.forecasting.results import Forecast
from nextclose.market.quotes import Quote
from nextclose.records.outbox import Message
from nextclose.words import Words

_QUOTE_LAG = timedelta(minutes=30)


class StopAlerts:
    def __init__(self) -> None:
        self._set_at: dict[Stop, datetime | None] = {}
        self._earlier: dict[Stop, list[float]] = {}  # of one set in a session: the day's prices that may precede it

    def follow(self, watched: Watched) -> None:
        """A stop that a new version of the file leaves as it was keeps its age."""
        self._set_at = {stop: self._set_at.get(stop, watched.saved_at) for stop in watched.stops}
        self._earlier = {stop: prices for stop, prices in self._earlier.items() if stop in self._set_at}

    def reached(self, watched: Watched, answers: Mapping[str, Answer], say: Words) -> Iterator[tuple[str, Message]]:
        """Each with a key, which is the same for as long as the stop is."""
        for stop in self._set_at:
            made = answers[stop.ticker]
            if not (isinstance(made, Forecast) and (quote := made.live) and (extreme := self._past(stop, made, quote))):
                continue
            prices = {
                name: writing.with_unit(say, writing.price(made, value), made.currency)
                for name, value in {"extreme": extreme, "stop": stop.price, "price": quote.price}.items()
            }
            time, name = writing.exchange_time(made, quote.time), watched.name_of(stop.ticker, made)
            body = say("stopReached", time=time, change=f"{quote.change:+.2%}", **prices)
            yield (
                f"stop {made.ticker} {stop.price:.10g}",
                Message(say("stopTitle", name=writing.short_name(name)), body),
            )

    def _past(self, stop: Stop, made: Forecast, quote: Quote) -> float | None:
        """The furthest price that has reached it."""
        set_at = self._set_at[stop]
        if set_at and made.series.market.opens(made.dates[0]) <= set_at <= quote.time + _QUOTE_LAG:
            if stop not in self._earlier or quote.time <= set_at:
                self._earlier[stop] = quote.prices
            since = (each for each in quote.prices if each not in self._earlier[stop])
            return stop.passed_at(made, [quote.price, *since])
        # One that the last close had passed is old news, or from before a split. The brief names it.
        return None if stop.passed_at(made, [made.last_close]) else stop.passed_at(made, quote.prices)
