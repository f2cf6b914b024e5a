"""The most shares of one stock that keep a portfolio's value at risk within a loss."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from scipy.optimize import minimize_scalar

from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.options import RiskOptions, is_a_number
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Notice
from nextclose.market.holdings import LARGEST_AMOUNT, Holdings, Position
from nextclose.market.quotes import Quote
from nextclose.market.rounding import significant
from nextclose.models.card import Card
from nextclose.portfolios.portfolio import Holding, Portfolio
from nextclose.portfolios.results import shown
from nextclose.portfolios.risk import Positions, holdings_of, looked_up, notices_of, portfolio_of
from nextclose.portfolios.shared_days import answered
from nextclose.simulation.losses import value_at_risk
from nextclose.words import ENGLISH, Words

_MOST_SHARES = 2**50
_VOLUME_DAYS = 20
_TRADABLE = 0.1  # of a usual day's volume. An order for more moves the price, on the way in and on the way out.


@dataclass(frozen=True)
class Sizing:
    """What is asked."""

    ticker: str
    loss: float
    short: bool

    def __post_init__(self) -> None:
        if not is_a_number(self.loss) or not 0 < self.loss <= LARGEST_AMOUNT:
            raise InvalidRequestError(f"loss is {self.loss!r:.40}: give an amount of money above zero.")

    def beside(self, held: Holdings | None) -> Holdings:
        """With a position of nothing in the stock, last of all, so that it is simulated with the others."""
        nothing = Position(self.ticker, shares=0)
        return replace(held, positions=(*held.positions, nothing)) if held else Holdings((nothing,))


@dataclass(frozen=True, repr=False)
class Size:
    """Amounts are in `currency`. A short's `shares` and `value` are negative, as a position's are."""

    ticker: str
    name: str | None
    shares: int  # to add to what is held
    value: float
    var: float  # of the whole portfolio with them
    var_before: float
    loss: float
    confidence: float
    currency: str | None
    price: float  # of a share, in its own currency
    as_of: date
    date: date  # the horizon's last
    live: Quote | None
    model: Card
    notices: tuple[Notice, ...]
    errors: dict[str, NextcloseError]

    def heading(self, say: Words = ENGLISH) -> str:
        value, var, loss = (
            f"{shown(each, self.loss)} {self.currency or ''}".strip() for each in (self.value, self.var, self.loss)
        )
        figures = {"value": value, "level": f"{100 * self.confidence:g}%", "day": self.date, "var": var, "loss": loss}
        return say(
            "withMoreShares" if self.var_before else "withShares", count=self.shares, ticker=self.ticker, **figures
        )

    def __repr__(self) -> str:
        return "\n".join([self.heading(), *(each.message for each in self.notices)])


def size(
    workspace: Workspace,
    asked: Sizing,
    positions: "Positions | None",
    prices: "Data | None",
    options: RiskOptions,
    market: str | None,
) -> Size:
    is_empty = isinstance(positions, list | dict) and not positions
    held = asked.beside(None if positions is None or is_empty else holdings_of(positions, options.currency))
    holdings, lookup = looked_up(workspace, held, prices, options, market)
    return size_in(answered(portfolio_of(holdings, options), lookup.forecasts), asked)


def size_in(portfolio: Portfolio, asked: Sizing) -> Size:
    """The portfolio is of `asked.beside`."""
    if refusal := portfolio.errors.get(asked.ticker):
        raise refusal
    place = next(
        at for at, own in enumerate(portfolio.holdings) if any(each.ticker == asked.ticker for each in own.positions)
    )
    made, exposures, side = portfolio.holdings[place].forecast, portfolio.exposures, -1 if asked.short else 1
    one_share = Holding.of(made, [Position(asked.ticker, shares=side, currency=portfolio.holdings[place].quoted_in)])
    price, simulation = portfolio.valued(one_share)[0].value, portfolio.simulation()
    confidence = portfolio.options.one_confidence()
    held, last_gains = simulation.gains(exposures, kept=[made.ticker])
    a_share = last_gains[made.ticker] * np.float64(price)

    def var_with(shares: int) -> float:
        now = [
            *exposures[:place],
            replace(exposures[place], value=exposures[place].value + shares * price),
            *exposures[place + 1 :],
        ]
        return float(value_at_risk(simulation.worst_first(held[-1:] + shares * a_share, now), [confidence]).item())

    if (shares := _most(var_with, asked.loss)) is None:
        raise InvalidRequestError(
            f"At that confidence, {made.ticker} loses nothing by {portfolio.dates[-1]}, so a loss sets it no limit."
        )
    notices = notices_of(portfolio)
    value, var, before = significant(np.array([shares * price, var_with(shares), var_with(0)]), 10).tolist()
    if not shares:
        said = (
            "The VaR of what is held is past the limit already"
            if before > asked.loss
            else "One share would pass the limit"
        )
        notices.insert(0, Notice("no_room", f"{said}."))
    volumes = (traded := made.recent(_VOLUME_DAYS).volume)[traded > 0]
    if len(volumes) and made.series.is_stock and (share := shares / float(np.median(volumes))) > _TRADABLE:
        message = f"That is {share:,.0%} of a usual day's volume, too much to trade in a day without moving the price."
        notices.insert(0, Notice("large_size", message, {"share": round(share, 3)}))
    return Size(
        ticker=made.ticker,
        name=made.name,
        shares=side * shares,
        value=value + 0.0,
        var=float(f"{var:.6g}") + 0.0,
        var_before=float(f"{before:.6g}") + 0.0,
        loss=asked.loss,
        confidence=confidence,
        currency=portfolio.currency,
        price=made.price,
        as_of=portfolio.as_of,
        date=portfolio.dates[-1],
        live=made.live,
        model=made.model,
        notices=tuple(notices),
        errors=portfolio.errors,
    )


def _most(var_with: Callable[[int], float], loss: float) -> int | None:
    """None if there is no most. Where the stock is a hedge, the VaR first falls, perhaps from past the limit."""
    too_many, ceiling = 1, max(loss, var_with(0))
    while var_with(too_many) <= ceiling:
        if (too_many := 8 * too_many) > _MOST_SHARES:
            return None
    safest = (
        round(minimize_scalar(lambda shares: var_with(round(shares)), bounds=(0, too_many)).x) if ceiling > loss else 0
    )
    if var_with(safest) > loss:
        return 0
    return bisect_left(range(too_many), True, lo=safest, key=lambda shares: var_with(shares) > loss) - 1
