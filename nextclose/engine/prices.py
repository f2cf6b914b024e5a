"""A series' traded days, as a model reads them."""

from datetime import date

import pandas as pd

from nextclose.engine.data import Data, select
from nextclose.engine.workspace import Workspace
from nextclose.errors import NextcloseError
from nextclose.market.bars import COLUMNS, Bars, Notice
from nextclose.market.cleaning import clean
from nextclose.market.source import Prices
from nextclose.market.trading_status import notices_of

PRICE_FIELDS = ("date", *(column.lower() for column in COLUMNS))


def cleaned(series: Prices, as_of: date | None) -> tuple[Bars, list[Notice]]:
    history = clean(series.bars.until(as_of))
    return history.bars, [*series.notices, *notices_of(history)]


def prices(
    workspace: Workspace, data: Data, as_of: date | None, market: str | None = None
) -> tuple[pd.DataFrame, dict[str, NextcloseError]]:
    """A long table, and why a series is not in it."""
    selection = select(workspace, data, as_of, market)
    loaded, parts, errors = dict(selection.load(as_of)), [], {}
    for text in selection.requested:
        if isinstance(outcome := loaded.pop(text), NextcloseError):
            errors[text] = outcome
            continue
        bars, _ = cleaned(outcome, as_of)
        columns = zip(PRICE_FIELDS, [bars.dates.astype("datetime64[ms]"), *bars.values], strict=True)
        parts.append(pd.DataFrame({"ticker": bars.ticker.id, **dict(columns)}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(), errors
