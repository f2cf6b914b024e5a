"""Forecasts and prices as the JSON that leaves nextclose."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from math import isnan
from typing import Any

import orjson

from nextclose.errors import NextcloseError, SourceUnavailableError
from nextclose.evaluation.breaches import RiskHistory
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.prices import PRICE_FIELDS
from nextclose.forecasting.results import Forecast, rows_of_steps
from nextclose.forecasting.table import ForecastTable
from nextclose.market.bars import Bars
from nextclose.market.rounding import tidy
from nextclose.market.tickers import Ticker
from nextclose.models.card import Card
from nextclose.portfolios.results import Risk
from nextclose.portfolios.sizes import Size
from nextclose.records.database import DatabaseUnavailableError

_log = logging.getLogger(__name__)


def encode(content: object) -> bytes:
    options = orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS
    try:
        return orjson.dumps(content, option=options)
    except orjson.JSONEncodeError:
        return orjson.dumps(_in_printable_text(content), option=options)


def _in_printable_text(content: Any) -> Any:
    if is_dataclass(content):
        content = {each.name: getattr(content, each.name) for each in fields(content)}
    if isinstance(content, dict):
        return {key: _in_printable_text(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return list(map(_in_printable_text, content))
    return printable(content) if isinstance(content, str) else content


def for_callers(refusal: NextcloseError) -> NextcloseError:
    """A database's fault may name a host, so that goes to the log alone."""
    if not isinstance(refusal, DatabaseUnavailableError):
        return refusal
    _log.error("%s", refusal)
    return SourceUnavailableError("The database cannot be used: ask again later.", refusal.retry_after)


def printable(text: str) -> str:
    """JSON can carry half a surrogate pair in, and UTF-8 cannot carry it out."""
    return text.encode(errors="replace").decode()


def identity(requested: str, ticker: Ticker) -> dict[str, Any]:
    return {
        "requested": requested,
        "ticker": str(ticker.id),
        "name": ticker.name,
        "market": ticker.market.name,
        "currency": ticker.currency,
    }


def forecast_bodies(requested: Sequence[str], forecasts: Sequence[Forecast], options: ForecastOptions) -> list[bytes]:
    rows, steps, bodies = rows_of_steps(forecasts, options.quantiles), options.horizon, list[bytes]()
    for text, forecast, start in zip(requested, forecasts, range(0, len(rows), steps), strict=True):
        body = identity(text, forecast.series) | {
            "as_of": forecast.as_of,
            "overnight": forecast.overnight,
            "live": forecast.live,
            "last_close": forecast.last_close,
            "last_change": forecast.last_change and round(forecast.last_change, 6),
            "usual_volatility": forecast.usual_volatility,
            "forecast": rows[start : start + steps],
            "model": _model(forecast.model),
            "data": forecast.data,
            "notices": forecast.notices,
        }
        if options.explain:
            body["width"] = forecast.width
        if options.touch:
            body["touch"] = forecast.touch(options.touch)
        if options.stop_chance:
            body["stops"] = forecast.stops(options.stop_chance)
        if options.history_days:
            body["prices"] = price_rows(forecast.recent(options.history_days))
        # A copy, because orjson's own buffer is several times the size of what it holds.
        bodies.append(bytes(memoryview(encode(body))))
    return bodies


def risk_body(risk: Risk) -> bytes:
    return encode(
        {
            "as_of": risk.as_of,
            "currency": risk.currency,
            "value": risk.value,
            "gross": risk.gross,
            "live": risk.live,
            "day_gain": risk.day_gain,
            "day_change": risk.day_change,
            "risk": risk.rows(),
            "bands": risk.band_rows(),
            "positions": risk.position_rows(),
            "rates": risk.rates,
            "model": _model(risk.model),
            "notices": risk.notices,
            "errors": _failures(risk.errors),
        }
        | ({"scenario": risk.scenario} if risk.scenario else {})
    )


def size_body(size: Size) -> bytes:
    return encode(vars(size) | {"model": _model(size.model), "errors": _failures(size.errors)})


def risk_history_body(history: RiskHistory) -> bytes:
    return encode({"summary": history.summary} | vars(history) | {"errors": _failures(history.errors)})


def _failures(errors: Mapping[str, NextcloseError]) -> list[dict[str, Any]]:
    return [failure(text, refusal) for text, refusal in errors.items()]


def _model(card: Card) -> dict[str, Any]:
    return {"name": card.name, "version": card.version, "trained_until": card.trained_until}


def history_rows(table: ForecastTable, levels: Sequence[float]) -> list[dict[str, Any]]:
    rows = table.rows(levels)
    for row in rows:
        row["last_close"], row["actual"] = _quoted(row["last_close"]), _quoted(row["actual"])
    return rows


def _quoted(price: float) -> float | None:
    return None if isnan(price) else tidy(price)


def price_rows(bars: Bars) -> list[dict[str, Any]]:
    days = zip(bars.dates.tolist(), bars.values.T.tolist(), strict=True)
    return [dict(zip(PRICE_FIELDS, [day, *map(_quoted, values)], strict=True)) for day, values in days]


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
