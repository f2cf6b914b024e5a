"""Forecasts as callers get them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from nextclose.errors import NextcloseError
from nextclose.forecasting.batch import Batch
from nextclose.forecasting.explanation import Width
from nextclose.forecasting.options import Target, checked_chances, checked_levels, checked_prices, price_of
from nextclose.forecasting.table import ROW_FIELDS, ForecastTable, quantile_field
from nextclose.market.bars import Bars, Floats, Notice
from nextclose.market.overnight import Overnight
from nextclose.market.prices import Provenance
from nextclose.market.quotes import Quote
from nextclose.market.rounding import tidy
from nextclose.market.tickers import Ticker, normalise
from nextclose.models.card import Card
from nextclose.models.distribution import Distribution
from nextclose.simulation.marginal import Outlook
from nextclose.simulation.sessions import SESSION_DAYS
from nextclose.simulation.touch import Reach, Stop, Touch
from nextclose.words import ENGLISH, Words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLOTTED_DAYS = 60
_SHOWN = 20


@dataclass(eq=False, repr=False, slots=True)
class Forecast:
    """One series' distribution of closes for each of the next trading days. It is a view of a batch's row."""

    batch: Batch
    place: int
    series: Ticker
    notices: tuple[Notice, ...]
    data: Provenance
    live: Quote | None = None  # that was used

    @property
    def ticker(self) -> str:
        return str(self.series.id)

    @property
    def name(self) -> str | None:
        return self.series.name

    @property
    def market(self) -> str:
        return self.series.market.name

    @property
    def currency(self) -> str | None:
        return self.series.currency

    @property
    def as_of(self) -> date:
        """The last finished trading day that was used."""
        return self.batch.days[self.place]

    @property
    def overnight(self) -> Overnight | None:
        return self.batch.overnight

    @property
    def last_close(self) -> float:
        return self.batch.last_closes[self.place]

    @property
    def last_change(self) -> float | None:
        """On `as_of`, from the close before: 0.01 is a rise of 1%. None after a split or a gap."""
        return self.batch.last_changes[self.place]

    @property
    def usual_volatility(self) -> float:
        return self.batch.usual_volatility.item(self.place)

    @property
    def dates(self) -> list[date]:
        return cast(list[date], self.batch.dates[self.place].tolist())

    @property
    def model(self) -> Card:
        return self.batch.model

    @property
    def distribution(self) -> Distribution:
        return self.batch.distribution[self.place]

    @property
    def width(self) -> Width | None:
        """Why the next day's band is as wide as it is, if `explain` asked."""
        return self.batch.widths[self.place] if self.batch.widths else None

    @property
    def price(self) -> float:
        """The quote's, or else the last close."""
        return self.live.price if self.live else self.last_close

    @property
    def outlook(self) -> Outlook:
        batch, place = self.batch, self.place
        start, night = batch.today.price.item(place) if batch.today else None, batch.prediction.night_shifts.item(place)
        return Outlook(self.distribution, batch.daily_deviations[place], start, batch.prediction.jumps[place], night)

    def recent(self, days: int) -> Bars:
        """The last cleaned prices, as far as the options had them kept."""
        panel, rows = self.batch.origins.panel, self.batch.origins.span(self.place, days)
        return Bars(self.series, panel.dates[rows], panel.values[:, rows])

    def quantile(self, level: float) -> Floats:
        """The price that the close stays at or below with that chance, for each step."""
        levels = checked_levels(level)
        return cast(Floats, table_of([self], levels).columns[quantile_field(levels[0])][0])

    def prob_touch(self, price: Target, *, intraday: bool = False) -> float:
        """The chance that some close within the horizon is at or past `price`. With `intraday`, some low or high.

        A percentage such as "-5%" is of the quote, or else of the last close.
        """
        (touch,) = self.touch([price])
        return touch.prob_intraday if intraday else touch.prob_close

    def touch(self, prices: Iterable[Target]) -> list[Touch]:
        """Both chances, for each price."""
        wanted = [price_of(each, self.price) for each in checked_prices(prices)]
        if self.batch.is_on_ticks:
            wanted = [self.batch.ticks(self.place).beyond(each, 1 if each > self.price else -1) for each in wanted]
        return list(map(self._reach().touch, wanted))

    def stop(self, chance: float, *, short: bool = False) -> float:
        """The price, on a tick, that a low reaches with that chance within the horizon. With `short`, a high."""
        (stop,) = self.stops([chance])
        return stop.above if short else stop.below

    def stops(self, chances: Iterable[float]) -> list[Stop]:
        """Both prices, for each chance."""
        reach, ticks = self._reach(), self.batch.ticks(self.place)
        return [
            Stop(each, *(tidy(ticks.beyond(reach.price_with(each, side), side)) for side in (-1, 1)))
            for each in checked_chances(chances)
        ]

    def _reach(self) -> Reach:
        return Reach(self.outlook, self.recent(SESSION_DAYS), self.live)

    def to_frame(self, quantiles: Iterable[float] = ()) -> pd.DataFrame:
        """A row for each step. Each of `quantiles` adds a column such as `q0.01`."""
        return table_of([self], checked_levels(quantiles)).to_frame()

    def rows(self, levels: Sequence[float] = ()) -> list[dict[str, Any]]:
        return rows_of_steps([self], levels)

    def plot(self, axes: "Axes | None" = None) -> "Figure":
        """A fan chart, on a new figure or on `axes`."""
        from nextclose.forecasting import plots

        return plots.fans([self], axes)

    def heading(self, say: Words = ENGLISH) -> str:
        title = " ".join(filter(None, [self.ticker, self.name, f"({self.market})"]))
        close = " ".join(filter(None, [self.shown(self.last_close), self.currency]))
        moment = say("afterNewYork", move=f"{self.overnight.move:+.2%}") if self.overnight else ""
        if quote := self.live:
            clock, move = self.series.market.local(quote.time), f"{quote.change:+.2%}"
            moment = say("stoodAt", time=f"{clock:%H:%M}", day=clock.date(), price=self.shown(quote.price), move=move)
        return say("closedAt", title=title, close=close, day=self.as_of, moment=moment, model=self.model.name)

    def shown(self, price: float) -> str:
        """With as many decimals as a price of this size needs."""
        last = self.last_close
        return f"{price:,.{0 if last >= 5000 else 2 if last >= 10 else 4 if last >= 0.1 else 8}f}"

    @property
    def _remarks(self) -> list[str]:
        return [*([str(self.width)] if self.width else []), *(notice.message for notice in self.notices)]

    def __repr__(self) -> str:
        table = self.to_frame()[list(ROW_FIELDS)].to_string(index=False)
        return "\n".join([self.heading(), table, *self._remarks])

    def _repr_html_(self) -> str:
        return html_of(self.heading(), self.to_frame()[list(ROW_FIELDS)], self._remarks)


class Forecasts(Mapping[str, Forecast]):
    """Forecasts by ticker, in the order asked for. What could not be forecast is in `errors`."""

    def __init__(self, answers: Mapping[str, Forecast | NextcloseError]) -> None:
        self.answers = dict(answers)  # by the words that asked for each
        self.errors = {text: each for text, each in answers.items() if isinstance(each, NextcloseError)}
        self._forecasts: dict[str, Forecast] = {}
        made = {text: each for text, each in answers.items() if isinstance(each, Forecast)}
        for text, each in made.items():
            # A file of 005930 leaves that key to the source's own 005930.
            is_taken = each.ticker in self._forecasts or made.get(each.ticker, each).data != each.data
            self._forecasts[text if is_taken else each.ticker] = each

    @cached_property
    def _by_code(self) -> dict[str, Forecast]:
        return {each.series.code: each for each in reversed(self._forecasts.values())}

    @property
    def ids(self) -> "pd.Index[Any]":
        """What frames call each."""
        return pd.Index([each.series.id if key == each.ticker else key for key, each in self._forecasts.items()])

    def __getitem__(self, ticker: str) -> Forecast:
        """By its code, or as it was asked for."""
        text = str(ticker)
        found = self._forecasts.get(text) or self.answers.get(text) or self._by_code.get(normalise(text))
        if not isinstance(found, Forecast):
            raise KeyError(f"{ticker}: {found}" if found else ticker)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._forecasts)

    def __len__(self) -> int:
        return len(self._forecasts)

    def to_frame(self, quantiles: Iterable[float] = ()) -> pd.DataFrame:
        """A row for each ticker and step. Each of `quantiles` adds a column such as `q0.01`."""
        return table_of(list(self._forecasts.values()), checked_levels(quantiles)).to_frame()

    def plot(self) -> "Figure":
        """A fan chart for each ticker."""
        from nextclose.forecasting import plots

        return plots.fans(list(self.values()))

    def __repr__(self) -> str:
        if len(self) == 1 and not self.errors:
            return repr(*self.values())
        heading, table, remarks = self._overview()
        return "\n".join([heading, table.to_string(index=False), *remarks])

    def _repr_html_(self) -> str:
        return (
            next(iter(self.values()))._repr_html_()
            if len(self) == 1 and not self.errors
            else html_of(*self._overview())
        )

    def _overview(self) -> tuple[str, pd.DataFrame, list[str]]:
        rows = [
            {"ticker": each.ticker, "name": each.name or "", "as_of": each.as_of, "last_close": each.last_close}
            | {field: each.rows()[-1][field] for field in ("date", "close", "lo_80", "hi_80", "prob_up")}
            | {"notices": " ".join(notice.code for notice in each.notices)}
            for each in list(self.values())[:_SHOWN]
        ]
        which = f"the first {_SHOWN}" if len(self) > _SHOWN else "each"
        heading = f"{len(self)} forecasts and {len(self.errors)} errors. The last step of {which}:"
        return heading, pd.DataFrame(rows), [f"{text}: {error}" for text, error in list(self.errors.items())[:_SHOWN]]


def table_of(forecasts: Sequence[Forecast], levels: Sequence[float] = ()) -> ForecastTable:
    """In their order, whichever batches they are of. There must be one."""
    by_batch: dict[Batch, list[int]] = {}
    for number, each in enumerate(forecasts):
        by_batch.setdefault(each.batch, []).append(number)
    tables = [batch.table(levels, [forecasts[each].place for each in numbers]) for batch, numbers in by_batch.items()]
    return ForecastTable.join(tables, list(by_batch.values()))


def rows_of_steps(forecasts: Sequence[Forecast], levels: Sequence[float]) -> list[dict[str, Any]]:
    """As the API has them under each forecast."""
    return table_of(forecasts, levels).only([*ROW_FIELDS, *map(quantile_field, levels)]).rows(levels)


def html_of(heading: str, table: pd.DataFrame, remarks: Sequence[str]) -> str:
    lines = "".join(f"<li>{escape(remark)}</li>" for remark in remarks)
    return f"<p>{escape(heading)}</p>{table.to_html(index=False, border=0)}{f'<ul>{lines}</ul>' if lines else ''}"
