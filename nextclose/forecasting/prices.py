"""A series' traded days, as a model reads them."""

from datetime import date

import pandas as pd

from nextclose.errors import NextcloseError
from nextclose.forecasting.forecast import in_lots
from nextclose.forecasting.selection import Data, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import COLUMNS
from nextclose.market.cleaning import clean
from nextclose.market.panel import Panel

PRICE_FIELDS = ("date", *(column.lower() for column in COLUMNS))


def prices(
    workspace: Workspace, data: Data, as_of: date | None, market: str | None = None
) -> tuple[pd.DataFrame, dict[str, NextcloseError]]:
    """A long table, and why a series is not in it."""
    selection, parts, errors = select(workspace, data, as_of, market), [], dict[str, NextcloseError]()
    for lot in in_lots(selection.in_order(as_of), errors):
        parts.append(price_frame(clean([each.bars.until(as_of) for each in lot.values()]).panel))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(), errors


def price_frame(panel: Panel) -> pd.DataFrame:
    tickers = pd.Index([ticker.id for ticker in panel.tickers]).repeat(panel.lengths)
    columns = zip(PRICE_FIELDS, [panel.dates.astype("datetime64[ms]"), *panel.values], strict=True)
    return pd.DataFrame({"ticker": tickers, **dict(columns)})
