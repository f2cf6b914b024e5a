"""Forecasts and prices as the JSON that leaves nextclose."""

from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from math import isnan
from typing import Any

import orjson
import pandas as pd

from nextclose.engine.options import ForecastOptions
from nextclose.engine.prices import PRICE_FIELDS
from nextclose.engine.results import Forecast
from nextclose.engine.risk_result import Risk
from nextclose.errors import NextcloseError
from nextclose.market.bars import Bars
from nextclose.market.tickers import Ticker
from nextclose.models.card import Card
from nextclose.models.figures import quantile_field, tidy


def encode(content: object) -> bytes:
    options = orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS
    try:
        return orjson.dumps(content, option=options)
    except orjson.JSONEncodeError:
        return orjson.dumps(_in_printable_text(content), option=options)


def _in_printable_text(content: Any) -> Any:
    if is_dataclass(content):
        content = vars(content)
    if isinstance(content, dict):
        return {key: _in_printable_text(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return list(map(_in_printable_text, content))
    return printable(content) if isinstance(content, str) else content


def printable(text: str) -> str:
    """JSON can carry half a surrogate pair in, and UTF-8 cannot carry it out."""
    return text.encode(errors="replace").decode()


def identity(requested: str, ticker: Ticker) -> dict[str, Any]:
    return {
        "requested": requested,
        "ticker": ticker.code,
        "name": ticker.name,
        "market": ticker.market.name,
        "currency": ticker.currency,
    }


def forecast_body(requested: str, forecast: Forecast, options: ForecastOptions) -> bytes:
    body: dict[str, Any] = {
        "requested": requested,
        "ticker": forecast.ticker,
        "name": forecast.name,
        "market": forecast.market,
        "currency": forecast.currency,
        "as_of": forecast.as_of,
        "overnight": forecast.overnight,
        "last_close": forecast.last_close,
        "usual_volatility": forecast.usual_volatility,
        "forecast": forecast.rows(options.horizon, options.quantiles),
        "model": _model(forecast.model),
        "data": forecast.data,
        "notices": forecast.notices,
    }
    if options.touch:
        body["touch"] = forecast.touch(options.touch)
    if options.history_days and forecast.recent is not None:
        body["prices"] = price_rows(forecast.recent.bars[-options.history_days :])
    # A copy, because orjson's own buffer is several times the size of what it holds.
    return bytes(memoryview(encode(body)))


def risk_body(risk: Risk) -> bytes:
    return encode(
        {
            "as_of": risk.as_of,
            "currency": risk.currency,
            "value": risk.value,
            "gross": risk.gross,
            "risk": risk.rows(),
            "bands": risk.band_rows(),
            "positions": risk.position_rows(),
            "rates": risk.rates,
            "model": _model(risk.model),
            "notices": risk.notices,
            "errors": [failure(text, refusal) for text, refusal in risk.errors.items()],
        }
    )


def _model(card: Card) -> dict[str, Any]:
    return {"name": card.name, "version": card.version, "trained_until": card.trained_until}


def history_rows(rows: pd.DataFrame, quantiles: Sequence[float]) -> list[dict[str, Any]]:
    columns = {name: rows[name].tolist() for name in rows.columns if name not in ("as_of", "date")}
    columns |= {name: rows[name].to_numpy("datetime64[D]").tolist() for name in ("as_of", "date")}
    names = rows.columns.tolist()
    records = [dict(zip(names, values, strict=True)) for values in zip(*map(columns.__getitem__, names), strict=True)]
    for record in records:
        record["last_close"] = tidy(record["last_close"])
        record["actual"] = None if isnan(record["actual"]) else tidy(record["actual"])
        if quantiles:
            record["quantiles"] = {str(level): record.pop(quantile_field(level)) for level in quantiles}
    return records


def price_rows(bars: Bars) -> list[dict[str, Any]]:
    days = zip(bars.dates.tolist(), bars.values.T.tolist(), strict=True)
    return [
        dict(zip(PRICE_FIELDS, [day, *(None if isnan(value) else tidy(value) for value in values)], strict=True))
        for day, values in days
    ]


def failure(requested: str, refusal: NextcloseError) -> dict[str, Any]:
    fields = {"code": refusal.code, "detail": refusal.detail, "retry_after": refusal.retry_after}
    return {"requested": requested, **fields, "values": refusal.values}


def batch_body(outcomes: Iterable[tuple[str, bytes | NextcloseError]]) -> bytes:
    """The forecasts are already encoded, and are only joined."""
    forecasts, errors = [], []
    for requested, outcome in outcomes:
        if isinstance(outcome, NextcloseError):
            errors.append(failure(requested, outcome))
        else:
            forecasts.append(outcome)
    return b'{"forecasts":[%b],"errors":%b}' % (b",".join(forecasts), encode(errors))
