"""A table of purchases and sales as the shares that are left, where that is certain."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from math import fsum, isnan, nan

import numpy as np
import pandas as pd

from nextclose.errors import UnreadableFileError
from nextclose.sources.files.dates import parse_dates
from nextclose.sources.holdings.columns import Columns
from nextclose.sources.holdings.lines import Line

_ADVICE = "export the holdings themselves"


def netted(lines: list[Line], columns: Columns) -> list[Line]:
    """A line for each stock that is still held."""
    trades: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        if line.action == "no shares" or (columns.shares and (isnan(line.shares) or not line.shares)):
            continue
        if isnan(line.shares) or line.action == "unknown":
            raise history_fault(line, f"it does not say how many shares of {line.label} were bought or sold")
        trades[line.ticker].append(line)
    days, held = _days(columns), []
    for own in trades.values():
        amounts = {
            line: abs(line.shares) * (-1 if line.shares < 0 or line.action in ("sell", "short") else 1) for line in own
        }
        orders = [sorted(own, key=lambda line: (days[line.place], -amounts[line]))] if days else [own, own[::-1]]
        is_short = any(line.action == "short" for line in own)
        if not is_short and all(min(accumulate(map(amounts.__getitem__, order))) < -1e-6 for order in orders):
            sale = min(own, key=amounts.__getitem__)
            raise history_fault(sale, f"it sells shares of {sale.label} that it does not show being bought")
        left = fsum(amounts.values())
        for balances in (figures.values[[line.place for line in own]] for figures in columns.figures("Balance")):
            if not np.isclose(balances, left).any():
                raise history_fault(own[0], f"those of {own[0].label} do not add up to the balance beside them")
        if abs(left) > 1e-6:
            # The price of a past trade says nothing of today's.
            held.append(replace(own[0], shares=round(left, 9), price=nan, value=nan, action=None))
    return held


def refuse_a_holding_on_several_days(lines: list[Line], columns: Columns) -> None:
    """Under a plain date, they could as well be one holding seen twice as two purchases."""
    seen: dict[str, str] = {}
    for days in columns.texts("Date")[:1] if "Bought" not in columns.places else ():
        for line in lines:
            if seen.setdefault(line.ticker, days[line.place]) != days[line.place]:
                raise history_fault(
                    line, f"it has {line.label} on several days, and does not say that each is a purchase"
                )


def history_fault(line: Line, cause: str) -> UnreadableFileError:
    return line.fault(f"this is a history of trades, and {cause}: {_ADVICE}", "history_of_trades")


def _days(columns: Columns) -> list[int] | None:
    for column in columns.texts("Date", "Bought")[:1]:
        cells = pd.Series(column, dtype="str")
        with suppress(UnreadableFileError):
            days: list[int] = parse_dates(cells, cells.str.contains(r"\d")).times.astype("M8[D]").astype(int).tolist()
            return days
    return None
