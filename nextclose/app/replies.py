"""Forecasts and prices as the JSON and CSV that leave nextclose."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.source import Prices
from nextclose.market.tickers import Ticker
from nextclose.models.forecast import Forecast, tidy
from nextclose.refusals import Refusal

PRICE_FIELDS = ("date", *(column.lower() for column in COLUMNS))


def encode(content: object) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS)


def printable(text: str) -> str:
    """JSON can carry half a surrogate pair in, and UTF-8 cannot carry it out."""
    return text.encode(errors="replace").decode()


def identity(requested: str, ticker: Ticker) -> dict[str, Any]:
    return {
        "requested": printable(requested),
        "ticker": printable(ticker.code),
        "name": ticker.name,
        "market": ticker.market.name,
        "currency": ticker.currency,
    }


def provenance(prices: Prices) -> dict[str, Any]:
    return {"source": prices.source, "fetched_at": prices.fetched_at, "stale": prices.stale}


def forecast_body(requested: str, forecast: Forecast, prices: Prices, horizon: int) -> dict[str, Any]:
    card = forecast.model
    return {
        **identity(requested, forecast.ticker),
        "as_of": forecast.as_of,
        "last_close": forecast.last_close,
        "forecast": forecast.rows(horizon),
        "model": {"name": card.name, "version": card.version, "trained_until": card.trained_until},
        "data": provenance(prices),
        "notices": forecast.notices,
    }


def price_rows(bars: Bars) -> list[dict[str, Any]]:
    days = zip(bars.dates.tolist(), bars.values.T.tolist(), strict=True)
    return [
        dict(zip(PRICE_FIELDS, [day, *(None if np.isnan(value) else tidy(value) for value in values)], strict=True))
        for day, values in days
    ]


def failure(requested: str, refusal: Refusal) -> dict[str, Any]:
    fields = {"code": refusal.code, "detail": printable(refusal.detail), "retry_after": refusal.retry_after}
    return {"requested": printable(requested), **fields}


def batch_body(outcomes: Iterable[tuple[str, bytes | Refusal]]) -> bytes:
    """The forecasts are already encoded, and are only joined."""
    forecasts, errors = [], []
    for requested, outcome in outcomes:
        if isinstance(outcome, Refusal):
            errors.append(failure(requested, outcome))
        else:
            forecasts.append(outcome)
    return b'{"forecasts":[%b],"errors":%b}' % (b",".join(forecasts), encode(errors))


def flat_rows(forecast: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A decoded forecast as rows that stand alone. A table has no other place for a warning."""
    shared = {
        "last_close": forecast["last_close"],
        "model": forecast["model"]["version"],
        "notices": " ".join(notice["code"] for notice in forecast["notices"]),
    }
    return [{"ticker": forecast["ticker"], "as_of": forecast["as_of"], **row, **shared} for row in forecast["forecast"]]


def as_csv(rows: Sequence[Mapping[str, Any]], fields: Sequence[str] | None = None) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, fields or list(rows[0]))
    writer.writeheader()
    writer.writerows({name: inert(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue()


def inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
