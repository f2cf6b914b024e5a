"""A portfolio's risk as callers get it."""

from dataclasses import dataclass
from datetime import date, datetime
from math import fsum
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nextclose.bands import PRICE_LEVELS
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.results import Forecast, html_of
from nextclose.market.bars import Floats, Notice
from nextclose.market.rounding import significant, without_dust
from nextclose.models.card import Card
from nextclose.simulation.losses import Losses
from nextclose.words import ENGLISH, Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = 20


@dataclass(frozen=True)
class HoldingRisk:
    forecast: Forecast
    value: float
    shares: float
    share_of_es: float
    currency: str | None  # of its prices
    gain: float  # from the last closes to the quotes

    @property
    def day_gain(self) -> float | None:
        """As brokers count it: up to its quote, or on its last day if its market is shut."""
        made = self.forecast
        if made.live:
            return without_dust(self.gain)
        if made.last_change is None or any(notice.code == "session_not_included" for notice in made.notices):
            return None
        return significant(np.array(self.value * made.last_change / (1 + made.last_change)), 8).item()


@dataclass(frozen=True)
class DaySoFar:
    time: datetime  # of the oldest quote
    gain: float  # in the portfolio's currency
    change: float  # as a share of the longs and shorts at the last closes


@dataclass(frozen=True)
class Part:
    ticker: str
    median: float  # its part of the scenario's


@dataclass(frozen=True)
class Scenario:
    """The change of the portfolio's value by `date`, in its currency, if the `given` series move so."""

    given: dict[str, float]
    date: date
    median: float
    lo_80: float
    hi_80: float
    positions: list[Part]


@dataclass(frozen=True, eq=False, repr=False)
class Risk:
    """Value at risk and expected shortfall, as losses in `currency`. They are positive when money is lost."""

    as_of: date
    currency: str | None
    dates: list[date]  # on which any holding trades
    confidence: tuple[float, ...]
    losses: Losses
    holdings: list[HoldingRisk]
    rates: dict[str, float]  # the exchange rates that were used
    model: Card
    notices: tuple[Notice, ...]
    errors: dict[str, NextcloseError]  # of the holdings that `skip_errors` left out
    quoted_at: datetime | None
    scenario: Scenario | None = None

    @property
    def live(self) -> DaySoFar | None:
        """None if no quote was used."""
        gain, before = (
            fsum(each.gain for each in self.holdings),
            fsum(abs(each.value - each.gain) for each in self.holdings),
        )
        return DaySoFar(self.quoted_at, without_dust(gain), round(gain / (before or 1), 6)) if self.quoted_at else None

    @property
    def day_gain(self) -> float | None:
        """Of each holding on its latest trading day. One whose open market gave no quote is not counted."""
        known = [gain for each in self.holdings if (gain := each.day_gain) is not None]
        return without_dust(fsum(known)) if known else None

    @property
    def day_change(self) -> float | None:
        """`day_gain`, as a share of what the longs and shorts that it counts were worth before it."""
        before = fsum(abs(each.value - gain) for each in self.holdings if (gain := each.day_gain) is not None)
        return round((self.day_gain or 0) / before, 6) if before else None

    @property
    def value(self) -> float:
        """Longs less shorts."""
        return without_dust(fsum(each.value for each in self.holdings))

    @property
    def gross(self) -> float:
        """Longs and shorts."""
        return without_dust(fsum(abs(each.value) for each in self.holdings))

    @property
    def positions(self) -> pd.DataFrame:
        """A row for each holding. `share_of_es` is of the last step, at the lowest confidence."""
        return pd.DataFrame(self.position_rows())

    def var(self, confidence: float) -> Floats:
        """The loss that is passed with a chance of one less `confidence`, for each step."""
        return significant(self.losses.var[:, self._place(confidence)])

    def es(self, confidence: float) -> Floats:
        """The mean of the losses past that, for each step."""
        return significant(self.losses.es[:, self._place(confidence)])

    def to_frame(self) -> pd.DataFrame:
        """A row for each step and confidence."""
        return pd.DataFrame(self.rows()).astype({"date": "datetime64[ms]"})

    def rows(self) -> list[dict[str, Any]]:
        figures = zip(
            self.dates, significant(self.losses.var).tolist(), significant(self.losses.es).tolist(), strict=True
        )
        return [
            {"step": step, "date": day, "confidence": level, "var": var, "es": es}
            for step, (day, *by_level) in enumerate(figures, start=1)
            for level, var, es in zip(self.confidence, *by_level, strict=True)
        ]

    def band_rows(self) -> list[dict[str, Any]]:
        """The portfolio's own value on each day, with the fields of a forecast's rows."""
        values = significant(self.value + self.losses.bands, 8).tolist()
        return [
            {"step": step, "date": day, **dict(zip(PRICE_LEVELS, row, strict=True))}
            for step, (day, row) in enumerate(zip(self.dates, values, strict=True), start=1)
        ]

    def position_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "ticker": each.forecast.ticker,
                "name": each.forecast.name,
                "value": without_dust(each.value),
                "shares": without_dust(each.shares),
                "share_of_es": round(each.share_of_es, 6),
                "last_close": each.forecast.last_close,
                "currency": each.currency,
                "as_of": each.forecast.as_of,
                "day_gain": each.day_gain,
                **({"live": each.forecast.live, "gain": without_dust(each.gain)} if self.quoted_at else {}),
            }
            for each in self.holdings
        ]

    def plot(self) -> "Figure":
        """The portfolio's fan, and the holdings that carry the most risk."""
        from nextclose.portfolios import plots

        return plots.portfolio(self)

    def heading(self, say: Words = ENGLISH) -> str:
        worth, count = " ".join(filter(None, [self.shown(self.value), self.currency])), len(self.holdings)
        when = say("onDay", day=self.as_of)
        if live := self.live:
            when = say("atQuotes", gain=self.shown(live.gain), change=f"{live.change:+.2%}")
        return say(
            "holdingsWorth" if count > 1 else "holdingWorth", count=count, worth=worth, when=when, model=self.model.name
        )

    def shown(self, amount: float) -> str:
        return shown(amount, self.gross)

    def what_if(self, say: Words = ENGLISH) -> list[str]:
        """The scenario in a sentence, if there is one."""
        if not (found := self.scenario):
            return []
        moves = say("and").join(say("givenMove", name=code, move=f"{move:+.1%}") for code, move in found.given.items())
        median, low, high = map(self.shown, (found.median, found.lo_80, found.hi_80))
        return [say("ifMoves", moves=moves, day=found.date, median=median, low=low, high=high)]

    def tables(self, most: int = _SHOWN) -> tuple[pd.DataFrame, pd.DataFrame]:
        """For reading: the holdings that carry the most risk, and the losses by step."""
        steps = pd.DataFrame({"step": np.arange(1, len(self.dates) + 1), "date": map(str, self.dates)})
        for level in self.confidence:
            for name, amounts in (("VaR", self.var(level)), ("ES", self.es(level))):
                steps[f"{name} {100 * level:g}%"] = list(map(self.shown, amounts))
        largest = sorted(self.holdings, key=lambda each: -each.share_of_es)[:most]
        holdings = [
            (
                each.forecast.ticker,
                each.forecast.name or "",
                f"{round(each.shares, 4):,.12g}",
                self.shown(each.value),
                f"{each.share_of_es:.1%}",
            )
            for each in largest
        ]
        table = pd.DataFrame(holdings, columns=["ticker", "name", "shares", "value", "share of ES"])
        if self.scenario:
            table["if so"] = table["ticker"].map(
                {each.ticker: self.shown(each.median) for each in self.scenario.positions}
            )
        return table, steps

    def __repr__(self) -> str:
        holdings, steps = (table.to_string(index=False) for table in self.tables())
        return "\n".join(
            [self.heading(), holdings, *(notice.message for notice in self.notices), "", steps, *self.what_if()]
        )

    def _repr_html_(self) -> str:
        holdings, steps = self.tables()
        return html_of(self.heading(), holdings, [notice.message for notice in self.notices]) + html_of(
            "", steps, self.what_if()
        )

    def _place(self, confidence: float) -> int:
        if confidence not in self.confidence:
            raise InvalidRequestError(
                f"The risk was measured at {self.confidence}: ask for {confidence} as confidence."
            )
        return self.confidence.index(confidence)


def shown(amount: float, scale: float) -> str:
    """With as many decimals as amounts of that scale need."""
    return f"{amount:,.{0 if scale >= 100_000 else 2 if scale >= 100 else 4}f}"
