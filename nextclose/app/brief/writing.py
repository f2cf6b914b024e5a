"""Names and figures as a message has them."""

import unicodedata
from datetime import datetime

from nextclose.forecasting.results import Forecast
from nextclose.portfolios.results import shown
from nextclose.words import Words

_LONGEST_NAME = 20
# Messengers read these as markup, links and mentions, even in plain text. Their wide forms are only text.
_WIDE = {ord(mark): ord(mark) + 0xFEE0 for mark in "<>@*_`~[]\\|#"}
_SIGNS = {"KRW": "₩", "USD": "$", "EUR": "€", "JPY": "¥"}


def inert(text: str, longest: int = 300) -> str:
    """On one line, and with nothing that a messenger would act on."""
    line = " ".join("".join(" " if unicodedata.category(each)[0] == "C" else each for each in text).split())
    line = line.translate(_WIDE).replace("://", "：//")
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def short_name(name: str) -> str:
    return inert(name, _LONGEST_NAME)


def money(say: Words, amount: float, currency: str | None, scale: float, *, signed: bool = False) -> str:
    text = f"{abs(amount):,.0f}" if currency in ("KRW", "JPY") else shown(abs(amount), 10 * scale)
    sign = "" if not text.strip("0.") else "-" if amount < 0 else "+" * signed
    return sign + with_unit(say, text, currency)


def with_unit(say: Words, figure: str, currency: str | None) -> str:
    if currency == "KRW" and say.language == "ko":
        return f"{figure}원"
    return f"{_SIGNS[currency]}{figure}" if currency in _SIGNS else f"{figure} {currency or ''}".rstrip()


def price(made: Forecast, value: float) -> str:
    is_in_won = made.currency == "KRW" and made.series.is_stock
    return f"{value:,.0f}" if is_in_won else made.shown(value)


def exchange_time(made: Forecast, moment: datetime) -> str:
    """Such as 11:20 KST."""
    return f"{made.series.market.local(moment):%H:%M %Z}"
