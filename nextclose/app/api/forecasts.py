"""The routes that forecast."""

import asyncio
from codecs import BOM_UTF8
from functools import partial
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from nextclose.app import csv_replies, replies
from nextclose.app.api import inputs, schemas
from nextclose.app.api.context import ContextDep, WorkerState
from nextclose.app.api.problems import problems
from nextclose.app.api.responses import CSV_RESPONSES, JSON, conditional, forecast_response
from nextclose.errors import (
    BusyError,
    InvalidRequestError,
    LookAheadError,
    MissingInputError,
    NextcloseError,
    NotTradingError,
    RequestTimeoutError,
    SourceUnavailableError,
    TooLargeError,
    TooLittleHistoryError,
    UnknownModelError,
    UnknownTickerError,
    UnreadableFileError,
)
from nextclose.evaluation.history import scored_history
from nextclose.market.bars import Bars
from nextclose.market.calendars import Markets
from nextclose.market.tickers import parse, split_market
from nextclose.sources.files.headers import column_key
from nextclose.sources.files.reader import read_file, read_frame

router = APIRouter(tags=["forecasts"])
MOST_PAST_DAYS = 3000
_MOST_QUANTILES = 50_000
_MOST_TOUCHED = 100
_OF_ANY_PRICES = (
    UnknownModelError,
    NotTradingError,
    LookAheadError,
    TooLittleHistoryError,
    MissingInputError,
    UnreadableFileError,
    BusyError,
    RequestTimeoutError,
)
_OF_A_BATCH = problems(UnknownModelError, LookAheadError, BusyError, RequestTimeoutError)
OF_A_TICKER = problems(UnknownTickerError, SourceUnavailableError, *_OF_ANY_PRICES)


@router.post("/v1/forecast", response_model=schemas.Forecast, responses=OF_A_TICKER)
async def create_forecast(asked: inputs.ForecastRequest, request: Request, context: ContextDep) -> Response:
    """Forecast one ticker, from the service's prices or from your own `bars`."""
    refuse_a_query(request, asked)
    if asked.bars:
        read = partial(_own_bars, asked, context.workspace.markets)
        reply = await context.forecaster.own(asked.ticker, read, "request", asked.options, context.permit(request))
    elif asked.market:
        raise InvalidRequestError("market describes your own bars: leave it out, or send bars.")
    else:
        reply = await context.forecaster.one(asked.ticker, asked.options, context.permit(request))
    return Response(reply.body, media_type=JSON)


@router.get("/v1/forecast", response_model=schemas.Forecast, responses=OF_A_TICKER | CSV_RESPONSES)
async def get_forecast(
    asked: Annotated[inputs.ForecastQuery, Query()], request: Request, context: ContextDep
) -> Response:
    """Forecast one ticker, with an ETag."""
    reply = await context.forecaster.one(asked.ticker, asked.options, context.permit(request), asked.format)
    return forecast_response(reply, asked, request.headers.get("if-none-match", ""), context.workspace.clock())


@router.post("/v1/forecasts", response_model=schemas.Forecasts, responses=_OF_A_BATCH | {200: CSV_RESPONSES[200]})
async def create_forecasts(asked: inputs.ForecastsRequest, request: Request, context: ContextDep) -> Response:
    """Forecast many tickers and universes. One that fails or is not ready in time is listed under `errors`."""
    refuse_a_query(request, asked)
    outcomes = await _batch(asked, request, context, asked.format or "json")
    if asked.format == "csv":
        return Response(csv_replies.batch_csv(outcomes, asked.options), media_type="text/csv")
    return Response(replies.batch_body(outcomes), media_type=JSON)


@router.get("/v1/forecasts", response_model=schemas.Forecasts, responses=_OF_A_BATCH | CSV_RESPONSES)
async def get_forecasts(
    asked: Annotated[inputs.ForecastsQuery, Query()], request: Request, context: ContextDep
) -> Response:
    """The same, for a spreadsheet. Its CSV has names, and the byte-order mark by which Excel knows UTF-8."""
    outcomes = await _batch(asked, request, context, "sheet" if asked.format == "csv" else "json")
    held = request.headers.get("if-none-match", ""), 0
    if asked.format == "json":
        return conditional(replies.batch_body(outcomes), JSON, *held)
    response = conditional(BOM_UTF8 + csv_replies.batch_csv(outcomes, asked.options, named=True), "text/csv", *held)
    response.headers["Content-Disposition"] = 'attachment; filename="forecasts.csv"'
    return response


async def _batch(
    asked: inputs.ForecastsRequest | inputs.ForecastsQuery, request: Request, context: WorkerState, form: str
) -> list[tuple[str, bytes | NextcloseError]]:
    options, permit, seconds = asked.options, context.permit(request), context.workspace.settings.wait_seconds
    tickers, universes, unlisted = await context.universes.expand(asked.tickers, options.as_of, permit, seconds)
    if len(tickers) > inputs.MAX_TICKERS or len(tickers) * len(options.quantiles) > _MOST_QUANTILES:
        raise TooLargeError(
            f"A batch takes {inputs.MAX_TICKERS:,} tickers, and {_MOST_QUANTILES:,} tickers times quantiles. "
            f"This one has {len(tickers):,} tickers.",
            most=inputs.MAX_TICKERS,
            unit="tickers",
        )
    if options.supplied:
        options.supplied.refuse_others([*tickers, *asked.tickers])
    if options.needs_paths and len(tickers) > _MOST_TOUCHED:
        raise TooLargeError(
            f"With touch or stop_chance, a batch takes {_MOST_TOUCHED} tickers. This one has {len(tickers):,}."
        )
    # Named tickers come first, and so are never those left to the background.
    in_order, named = (
        sorted(tickers, key=set(asked.tickers).__contains__, reverse=True),
        len(asked.tickers) - len(universes),
    )
    rationed = context.backlog.rationed(permit, universes, options.as_of, named)
    made = dict(zip(in_order, await context.forecaster.many(in_order, options, rationed, form), strict=True))
    bodies = (each if isinstance(each, NextcloseError) else each.body for each in map(made.__getitem__, tickers))
    outcomes = [*zip(tickers, bodies, strict=True), *unlisted.items()]
    for _, outcome in outcomes:
        if isinstance(outcome, NextcloseError):
            context.metrics.refused_in_batch(outcome.code)
    return outcomes


@router.get("/v1/forecast/history", response_model=schemas.PastForecasts, responses=OF_A_TICKER | CSV_RESPONSES)
async def get_forecast_history(
    asked: Annotated[inputs.HistoryQuery, Query()], request: Request, context: ContextDep
) -> Response:
    """What `as_of` gives for each day of a period, beside what happened, and scored beside GARCH."""
    options, registry = asked.options, context.workspace.registry
    registry.choose(options.model, options.start)  # refused before any download
    columns = registry.versions(options.model).columns
    prices = await context.forecaster.prices(asked.ticker, None, context.permit(request), columns)

    def respond() -> Response:
        rows, summary = scored_history(
            registry, prices, options, 10 * MOST_PAST_DAYS // max(10, len(options.quantiles))
        )
        held = request.headers.get("if-none-match", ""), 0
        if asked.format == "csv":
            return conditional(csv_replies.frame_csv(rows.to_frame()).encode(), "text/csv", *held)
        about = replies.identity(asked.ticker, prices.bars.ticker) | {
            "data": prices.provenance,
            "notices": prices.notices,
        }
        body = about | {"summary": summary, "rows": replies.history_rows(rows, options.quantiles)}
        return conditional(replies.encode(body), JSON, *held)

    with context.forecaster.heavy():
        return await asyncio.to_thread(respond)


@router.post("/v1/forecast/file", response_model=schemas.FileForecast, responses=problems(*_OF_ANY_PRICES))
async def create_file_forecast(
    asked: Annotated[inputs.FileRequest, Form(media_type="multipart/form-data")], request: Request, context: ContextDep
) -> Response:
    """Forecast from a CSV or Excel file of one ticker's daily prices. The file is not kept."""
    refuse_a_query(request, asked)
    markets, name = context.workspace.markets, (asked.file.filename or "upload")[-200:]
    market = markets[asked.market] if asked.market else None
    reply = await context.forecaster.own(
        name,
        lambda columns: read_file(asked.file.file.read(), name, markets, market, columns),
        "file",
        asked.options._replace(history_days=asked.history),
        context.permit(request),
        asked.saved_at,
    )
    return Response(reply.body, media_type=JSON)


def refuse_a_query(request: Request, asked: BaseModel) -> None:
    """Ignored, `?as_of=` would give today's forecast for a past day's."""
    if request.scope["query_string"] and request.query_params:
        name, fields = next(iter(request.query_params))[:40], ", ".join(type(asked).model_fields)
        raise InvalidRequestError(f"A POST takes no query, and this one has {name!r}. The body's fields are {fields}.")


def _own_bars(asked: inputs.ForecastRequest, markets: Markets, columns: tuple[str, ...]) -> Bars:
    parse(asked.ticker, markets)  # refuses what is neither a ticker nor a name
    wanted = set(map(column_key, columns))
    rows = [
        {name: value for name, value in bar.columns.items() if column_key(name) in wanted}
        | bar.model_dump(exclude_none=True, exclude={"columns"})
        | {"close": bar.close}
        for bar in asked.bars or []
    ]
    prefix, label = split_market(asked.ticker)
    stated = asked.market or prefix
    (bars,) = read_frame(pd.DataFrame(rows), label, markets, markets[stated] if stated else None, columns).values()
    if isinstance(bars, NextcloseError):
        raise bars
    return bars
