"""The currency of each row's price and value."""

import re
from math import isclose, isnan, log
from statistics import median

from nextclose.market.holdings import rough_rate
from nextclose.sources.holdings import words
from nextclose.sources.holdings.columns import Columns
from nextclose.sources.holdings.lines import Line

_DOLLARS = ("USD", "CAD", "AUD", "HKD", "SGD", "NZD", "TWD")
_SURELY_WON, _SURELY_NOT = 300_000, 50_000  # a usual value of a foreign stock in a Korean file


def read_currencies(lines: list[Line], columns: Columns) -> dict[Line, str | None]:
    """Sets those that the file states. Returns the one that says most of where each stock trades."""
    stated = [[words.currency_in(cell)[0] for cell in column] for column in columns.texts("Currency")]
    varied = [column for column in stated if len(set(column) - {None}) > 1]
    traded_in = {}
    for line in lines:
        own = [each for column in (*varied, *stated) if (each := column[line.place])]
        of_amounts = next((each for column in reversed(stated) if (each := column[line.place])), None)
        of_amounts = of_amounts or words.currency_in(" ".join(re.findall(r"\(\w{2,3}\)|^\w{3}$", line.title)))[0]
        of_price = _named(columns.price.currency(line.place), own) if columns.price else None
        of_value = _named(columns.value.currency(line.place), own) if columns.value else None
        is_unconverted = isclose(abs(line.shares * line.price), abs(line.value), rel_tol=0.01)
        line.currency = of_price or _named(of_amounts, []) or (of_value if is_unconverted else None)
        line.value_currency = of_value or _named(of_amounts or columns.noted_currency, [])
        traded_in[line] = _named(own[0], []) if own and of_price != "GBX" else line.currency
    return traded_in


def _named(sign: str | None, beside: list[str]) -> str | None:
    """Many countries write $, and China writes ¥ too."""
    if sign == "$":
        return next((each for each in beside if each in _DOLLARS), "USD")
    return "CNY" if sign == "JPY" and "CNY" in beside else sign or None


def settle_values(lines: list[Line], own: dict[Line, str | None], columns: Columns, usual: str | None) -> None:
    """Every value that stands for a holding gets its currency. `own` is each listing's, and `usual` the caller's."""
    valued = [line for line in lines if line.is_held and isnan(line.shares)]
    if not valued or not columns.value:
        return
    is_local = words.LOCAL.search(columns.value.heading)
    by_column = [line for line in valued if line.value_currency and not columns.value.currency(line.place)]
    foreign = [line for line in by_column if line.value_currency != "KRW"]
    # Korean brokers put a stock's own currency beside its value in won.
    if columns.is_korean and not is_local and foreign and not any(line.value % 1 for line in foreign):
        in_dollars = median(abs(line.value) * (rough_rate(line.value_currency, "USD") or 1) for line in foreign)
        if in_dollars > _SURELY_NOT and not columns.noted_currency:
            raise _unclear(foreign[0], "won", foreign[0].value_currency)
    unstated = [line for line in valued if not line.value_currency]
    if is_local:
        usual = None
    elif unstated and not usual:
        usual = _usual_currency(unstated, own, columns)
    for line in unstated:
        line.value_currency = usual or own[line]


def _usual_currency(lines: list[Line], own: dict[Line, str | None], columns: Columns) -> str | None:
    """Values that name no currency are all in one. It is the stocks' own, or won if any is Korean and the sizes fit."""
    currencies = {own[line] for line in lines} - {None}
    abroad = [line for line in lines if own[line] not in (None, "KRW")]
    at_home = [abs(line.value) for line in own if own[line] == "KRW" and abs(line.value) > 0]
    if not abroad:
        return "KRW" if currencies or columns.is_korean or "KRW" in own.values() else None
    if at_home:
        if any(line.shares * line.price * line.value > 0 for line in own if own[line] not in (None, "KRW")):
            raise _unclear(abroad[0], "won", own[abroad[0]])  # the other rows' values may be in their own
        for line in abroad:
            as_won, as_its_own = (
                abs(log(abs(line.value or 1) * rate / median(at_home)))
                for rate in (1, rough_rate(own[line], "KRW") or 1)
            )
            if line.value % 1 or as_its_own < as_won:
                raise _unclear(line, "won", own[line])
        return "KRW"
    size, are_whole = median(abs(line.value) for line in abroad), not any(line.value % 1 for line in abroad)
    if (columns.is_korean or "KRW" in own.values()) and are_whole and size > _SURELY_NOT:
        if size < _SURELY_WON or ("JPY" in currencies and len(currencies) == 1):
            raise _unclear(abroad[0], "won", own[abroad[0]])
        return "KRW"
    if len(currencies) > 1:
        raise _unclear(abroad[0], *sorted(map(str, currencies))[:2])
    return currencies.pop()


def _unclear(line: Line, *currencies: str | None) -> Exception:
    return line.fault(
        f"the value of {line.label} could be in {' or in '.join(map(str, currencies))}: "
        "name the currency in the heading or beside each value",
        "which_currency",
    )
