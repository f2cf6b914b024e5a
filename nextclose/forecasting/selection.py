"""What a caller names as data, turned into series: tickers, universes, files and DataFrames."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd

from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Bars
from nextclose.market.calendars import Market
from nextclose.market.lateness import stale_notice
from nextclose.market.prices import Prices
from nextclose.sources import bulk
from nextclose.sources.files import reader
from nextclose.sources.files.frames import in_pandas, is_dated
from nextclose.sources.files.headers import CovariateNames
from nextclose.sources.source import Source
from nextclose.storage import signature


class ArrowFrame(Protocol):
    """A polars DataFrame, an Arrow table, or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Frame: TypeAlias = "pd.DataFrame | pd.Series[Any]"
Name: TypeAlias = "str | os.PathLike[str]"
Data: TypeAlias = "Name | Iterable[Name] | Frame | ArrowFrame | Mapping[str, Frame | ArrowFrame]"
_LONGEST_LEAD = timedelta(days=1)  # by which a file may have been saved before its last row's day


@dataclass(frozen=True)
class Selection:
    """Series by the words that asked for them. Those of a source are not loaded yet."""

    source: Source
    requested: list[str]  # in the caller's order
    named: set[str]  # those that are not only members of a universe or a table
    own: dict[str, Prices | NextcloseError]  # from files and frames

    def load(self, as_of: date | None, *, patient: bool = False, whole: bool = True) -> Iterator[bulk.Loaded]:
        """In the order of arrival. With `patient`, a provider's pause is waited out."""
        source, tickers = self.source, [text for text in self.requested if text not in self.own]
        loaded = bulk.load(source, tickers, as_of) if patient else bulk.load_once(source, tickers, as_of, whole=whole)
        return chain(self.own.items(), loaded)

    def in_order(self, as_of: date | None, *, whole: bool = True) -> Iterator[bulk.Loaded]:
        """In the caller's order. Those that arrive early wait their turn."""
        arriving, early = self.load(as_of, whole=whole), dict[str, Prices | NextcloseError]()
        for text in self.requested:
            while text not in early:
                early.update([next(arriving)])
            yield text, early.pop(text)


def select(
    workspace: Workspace,
    data: Data,
    chosen_on: date | None = None,
    market: str | None = None,
    columns: CovariateNames = (),
) -> Selection:
    """A universe's largest stocks are those of `chosen_on`, so that no later growth decides who is in.

    `columns` are those of the user's own that are to be read beside the prices.
    """
    source = workspace.source.with_columns(columns)
    stated, requested = workspace.markets[market] if market else None, []
    own: dict[str, Prices | NextcloseError] = {}
    for name, content in (parts := _parts(data)):
        if content is None and not _names_a_file(name):
            requested += bulk.expand(source, [name], chosen_on)
            continue
        read, is_file = _read(workspace, name, content, stated, columns), content is None
        usable = {key: each for key, each in read.items() if isinstance(each, Bars)}
        seen = signature(Path(name).expanduser()) if is_file and usable else None
        prices = own_prices(
            usable.values(), workspace.clock(), "file" if is_file else "request", seen.saved_at if seen else None
        )
        found: dict[str, Any] = read | dict(zip(usable, source.with_earnings(prices), strict=True))
        # Two tables may hold one ticker, and neither may hide the other.
        found = {f"{key} in {name}" if key in own and key != name else key: each for key, each in found.items()}
        own |= found
        requested += found
    if stated and not own:
        raise InvalidRequestError("market describes files and DataFrames: a ticker has its own market.")
    if not requested:
        raise InvalidRequestError("No tickers were given.")
    return Selection(source, list(dict.fromkeys(requested)), {name for name, _ in parts}, own)


def own_prices(found: Iterable[Bars], now: datetime, source: str, saved_at: datetime | None = None) -> list[Prices]:
    """The caller's own rows, without one whose exchange had not closed when they were saved.

    Each series is forecast from its own last day, whatever stands beside it. One that ends early is stale.
    """

    @cache
    def closed_by(market: Market, last_day: date) -> date:
        # Archives and build tools stamp files with times long before their rows, which say nothing.
        is_believable = saved_at and saved_at + _LONGEST_LEAD >= market.begins(last_day)
        return market.at_exchange.last_final_day(min(now, saved_at) if saved_at and is_believable else now)

    prices = [Prices.own(bars, closed_by(bars.ticker.market, bars.last_day), source) for bars in found]
    ends = [(each.bars.ticker.market.name, each.bars.last_day if len(each.bars.dates) else date.min) for each in prices]
    latest = dict(sorted(set(ends)))
    for place, (market, last) in enumerate(ends):
        if date.min < last < latest[market]:
            each = prices[place]
            prices[place] = each._replace(stale=True, notices=(*each.notices, stale_notice(each.bars, last)))
    return prices


def plain(data: Any) -> Any:
    """Frames in pandas, and any other collection of tickers as a list."""
    if isinstance(data, Mapping):
        return {name: in_pandas(frame) for name, frame in data.items()}
    data = in_pandas(data)
    if isinstance(data, pd.Series):  # prices may be text too, but then they are dated
        are_tickers = pd.api.types.is_string_dtype(data.astype(object)) and not is_dated(data.index)
        return data.tolist() if are_tickers else data
    return list(data) if isinstance(data, Iterable) and not isinstance(data, str | pd.DataFrame) else data


def _parts(given: Data) -> list[tuple[str, Frame | None]]:
    data = plain(given)
    if isinstance(data, pd.DataFrame | pd.Series):
        return [("", data)]
    if isinstance(data, Mapping) and all(isinstance(each, pd.DataFrame | pd.Series) for each in data.values()):
        return [(str(name), frame) for name, frame in data.items()]
    names = data if isinstance(data, list) else [data]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise InvalidRequestError(
                f"data holds {type(name).__name__}: give tickers as text, paths, a DataFrame, or DataFrames by ticker."
            )
    return [(str(name), None) for name in names]


def _names_a_file(text: str) -> bool:
    return text.lower().endswith((*reader.SUFFIXES, ".xls")) or os.path.isfile(text)


def _read(
    workspace: Workspace, name: str, frame: Frame | None, market: Market | None, columns: CovariateNames
) -> reader.Series:
    """A lone series goes by the name that asked for it."""
    try:
        if frame is None:
            found = reader.read_table_file(Path(name).expanduser(), workspace.markets, market, columns)
        else:
            found = reader.read_frame(frame, name, workspace.markets, market, columns)
    except NextcloseError as refusal:
        return {name or "DataFrame": refusal}
    return {name: next(iter(found.values()))} if name and len(found) == 1 else found
