"""Forecasts as callers get them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from math import expm1
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nextclose.engine.options import checked_levels, checked_prices
from nextclose.errors import NextcloseError
from nextclose.market.bars import Floats, Notice
from nextclose.market.cleaning import History
from nextclose.market.overnight import Nights
from nextclose.market.source import Provenance
from nextclose.market.tickers import Ticker, normalise
from nextclose.models.card import Card
from nextclose.models.distribution import Distribution
from nextclose.models.figures import FIELDS, prices, quantile_field
from nextclose.simulation.touch import Touch, touches

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROW_FIELDS = ("step", "date", *FIELDS)
PLOTTED_DAYS = 60
_SHOWN = 20


@dataclass(frozen=True)
class Overnight:
    """What New York did after the KRX close that a morning forecast starts from."""

    date: date  # the last US day that was used
    move: float  # of the S&P 500's fund SPY: 0.01 is a rise of 1%

    @classmethod
    def of(cls, nights: Nights) -> "Overnight":
        return cls(nights.us_day, round(expm1(nights.moves["SPY"][-1]), 6))


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """One series' distribution of closes for each of the next trading days."""

    ticker: str
    series: Ticker
    name: str | None
    market: str
    currency: str | None
    as_of: date  # the last finished trading day that was used
    overnight: Overnight | None  # None for an evening forecast
    last_close: float
    usual_volatility: float  # the standard deviation of the last year's daily log returns
    dates: list[date]
    distribution: Distribution
    figures: Floats  # (steps, FIELDS), read from the distribution
    model: Card
    notices: tuple[Notice, ...]
    data: Provenance
    recent: History | None  # the last cleaned prices, where they were asked for
    night_shift: float = 0.0  # of the log median, from the evening's

    def quantile(self, level: float) -> Floats:
        """The price that the close stays at or below with that chance, for each step."""
        return prices(self.distribution, self.last_close, checked_levels(level))[:, 0]

    def prob_touch(self, price: float, *, intraday: bool = False) -> float:
        """The chance that some close within the horizon is at or past `price`. With `intraday`, some low or high."""
        (touch,) = self.touch([price])
        return touch.prob_intraday if intraday else touch.prob_close

    def touch(self, prices: Iterable[float]) -> list[Touch]:
        """Both chances, for each price."""
        assert self.recent is not None
        return touches(self.distribution, self.recent.bars, checked_prices(prices), self.night_shift)

    def to_frame(self, quantiles: Iterable[float] = ()) -> pd.DataFrame:
        """A row for each step. Each of `quantiles` adds a column such as `q0.01`."""
        return _frame([self], checked_levels(quantiles))

    def rows(self, horizon: int, quantiles: Sequence[float] = ()) -> list[dict[str, Any]]:
        """As the API has them."""
        steps = zip(range(1, horizon + 1), self.dates, *self.figures.T.tolist(), strict=False)
        rows = [dict(zip(ROW_FIELDS, row, strict=True)) for row in steps]
        if quantiles:
            for row, values in zip(rows, prices(self.distribution, self.last_close, quantiles).tolist(), strict=False):
                row["quantiles"] = dict(zip(map(str, quantiles), values, strict=True))
        return rows

    def plot(self, axes: "Axes | None" = None) -> "Figure":
        """A fan chart, on a new figure or on `axes`."""
        from nextclose.engine import plots

        return plots.fans([self], axes)

    @property
    def heading(self) -> str:
        title = " ".join(filter(None, [self.ticker, self.name, f"({self.market})"]))
        close = " ".join(filter(None, [self.shown(self.last_close), self.currency]))
        night = self.overnight and f" Morning forecast, after {self.overnight.move:+.2%} in New York."
        return f"{title} closed at {close} on {self.as_of}.{night or ''} Model: {self.model.name}."

    def shown(self, price: float) -> str:
        """With as many decimals as a price of this size needs."""
        last = self.last_close
        return f"{price:,.{0 if last >= 5000 else 2 if last >= 10 else 4 if last >= 0.1 else 8}f}"

    def __repr__(self) -> str:
        table = self.to_frame()[list(ROW_FIELDS)].to_string(index=False)
        return "\n".join([self.heading, table, *(notice.message for notice in self.notices)])

    def _repr_html_(self) -> str:
        return html_of(self.heading, self.to_frame()[list(ROW_FIELDS)], [notice.message for notice in self.notices])


class Forecasts(Mapping[str, Forecast]):
    """Forecasts by ticker, in the order asked for. What could not be forecast is in `errors`."""

    def __init__(self, outcomes: Mapping[str, Forecast | NextcloseError]) -> None:
        self.outcomes = dict(outcomes)  # by the words that asked for each
        self.errors = {text: each for text, each in outcomes.items() if isinstance(each, NextcloseError)}
        self._forecasts: dict[str, Forecast] = {}
        for text, each in outcomes.items():
            if isinstance(each, Forecast):
                self._forecasts[text if each.ticker in self._forecasts else each.ticker] = each
        self._by_code = {each.series.code: each for each in reversed(self._forecasts.values())}

    def __getitem__(self, ticker: str) -> Forecast:
        """By its code, or as it was asked for."""
        text = str(ticker)
        found = self._forecasts.get(text) or self.outcomes.get(text) or self._by_code.get(normalise(text))
        if not isinstance(found, Forecast):
            raise KeyError(f"{ticker}: {found}" if found else ticker)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._forecasts)

    def __len__(self) -> int:
        return len(self._forecasts)

    def to_frame(self, quantiles: Iterable[float] = ()) -> pd.DataFrame:
        """A row for each ticker and step. Each of `quantiles` adds a column such as `q0.01`."""
        return _frame(list(self.values()), checked_levels(quantiles))

    def plot(self) -> "Figure":
        """A fan chart for each ticker."""
        from nextclose.engine import plots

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
            | {field: each.rows(len(each.dates))[-1][field] for field in ("date", "close", "lo_80", "hi_80", "prob_up")}
            | {"notices": " ".join(notice.code for notice in each.notices)}
            for each in list(self.values())[:_SHOWN]
        ]
        which = f"the first {_SHOWN}" if len(self) > _SHOWN else "each"
        heading = f"{len(self)} forecasts and {len(self.errors)} errors. The last step of {which}:"
        return heading, pd.DataFrame(rows), [f"{text}: {error}" for text, error in list(self.errors.items())[:_SHOWN]]


def _frame(forecasts: Sequence[Forecast], levels: Sequence[float]) -> pd.DataFrame:
    columns = ["ticker", "as_of", *ROW_FIELDS, *map(quantile_field, levels)]
    if not forecasts:
        return pd.DataFrame(columns=columns)
    lengths = [len(each.dates) for each in forecasts]
    values = [
        pd.Index([each.series.id for each in forecasts]).repeat(lengths),
        np.repeat(np.array([each.as_of for each in forecasts], "datetime64[ms]"), lengths),
        np.concatenate([np.arange(1, length + 1) for length in lengths]),
        np.array([day for each in forecasts for day in each.dates], "datetime64[ms]"),
        *np.concatenate([each.figures for each in forecasts]).T,
        *(
            np.concatenate([prices(each.distribution, each.last_close, levels) for each in forecasts]).T
            if levels
            else ()
        ),
    ]
    return pd.DataFrame(dict(zip(columns, values, strict=True)))


def html_of(heading: str, table: pd.DataFrame, remarks: Sequence[str]) -> str:
    lines = "".join(f"<li>{escape(remark)}</li>" for remark in remarks)
    return f"<p>{escape(heading)}</p>{table.to_html(index=False, border=0)}{f'<ul>{lines}</ul>' if lines else ''}"
