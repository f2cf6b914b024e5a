"""Series by the words that a portfolio or a file of forecasts has for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from nextclose.errors import InvalidRequestError, NextcloseError, UnknownTickerError
from nextclose.forecasting.forecast import Answer, forecast_selection, versions_for
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.selection import Data, Selection, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.prices import Prices
from nextclose.market.tickers import normalise, split_market
from nextclose.sources.files.identity import named


class Lookup:
    """Among the caller's own prices if there are any, and else in the source."""

    def __init__(
        self,
        workspace: Workspace,
        prices: "Data | None",
        as_of: date | None,
        market: str | None,
        columns: tuple[str, ...],
    ) -> None:
        if market and prices is None:
            raise InvalidRequestError("market describes your own prices: a ticker has its own market.")
        self._workspace, self._source = workspace, workspace.source.with_columns(columns)
        self.own = {} if prices is None else dict(select(workspace, prices, as_of, market, columns).load(None))
        self._by_spelling = _by_spelling(self.own)

    def selection(self, tickers: Sequence[str], is_held: bool = True) -> Selection:
        """What is not held, such as an exchange rate, may come from the source all the same."""
        found: dict[str, Prices | NextcloseError] = {}
        for text in tickers if self.own else ():
            spellings = normalise(text), named(split_market(text)[1], self._workspace.markets).code
            if (key := next(filter(self._by_spelling.__contains__, spellings), None)) is not None:
                found[text] = self._by_spelling[key]
            elif is_held:
                found[text] = UnknownTickerError(f"{text[:40]} is not among the prices that were given.")
        return Selection(self._source, list(tickers), set(tickers), found)

    def forecasts(self, tickers: Sequence[str], options: ForecastOptions) -> dict[str, Answer]:
        return forecast_in_order(self._workspace, self.selection(tickers, options.for_a_holder), tickers, options)


def forecast_in_order(
    workspace: Workspace, selection: Selection, tickers: Sequence[str], options: ForecastOptions
) -> dict[str, Answer]:
    """A forecast's last digit depends on its place in a batch, and ranks make more of it. So the places are fixed."""
    own = {text: selection.own[text] for text in sorted(tickers) if text in selection.own}
    fixed = replace(selection, requested=sorted(tickers), own=own)
    answers = forecast_selection(workspace, fixed, versions_for(workspace.registry, options), options)
    return {text: answers[text] for text in tickers}


def _by_spelling(own: Mapping[str, Prices | NextcloseError]) -> dict[str, Prices | NextcloseError]:
    """By name, by code, and by the words that each was given under."""
    tickers = [(each.bars.ticker, each) for each in own.values() if isinstance(each, Prices)]
    found: dict[str, Prices | NextcloseError] = {
        normalise(ticker.name): each for ticker, each in tickers if ticker.name
    }
    found |= {ticker.code: each for ticker, each in tickers}
    return found | {normalise(text): each for text, each in own.items()}
