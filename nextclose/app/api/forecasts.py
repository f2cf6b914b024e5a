"""The routes that forecast."""

from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from nextclose.app import replies
from nextclose.app.api import schemas
from nextclose.app.api.context import ContextDep
from nextclose.app.api.problems import problems
from nextclose.app.api.responses import CSV_RESPONSES, JSON, forecast_response
from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.calendars import Markets
from nextclose.market.files.reader import read_file, read_frame
from nextclose.market.tickers import parse, split_market
from nextclose.refusals import (
    Busy,
    InvalidRequest,
    LookAhead,
    NotTrading,
    Refusal,
    RequestTimeout,
    SourceUnavailable,
    TooLittleHistory,
    UnknownModel,
    UnknownTicker,
    UnreadableFile,
)

router = APIRouter(tags=["forecasts"])
_OF_ANY_PRICES = (UnknownModel, NotTrading, LookAhead, TooLittleHistory, UnreadableFile, Busy, RequestTimeout)
_OF_A_TICKER = problems(UnknownTicker, SourceUnavailable, *_OF_ANY_PRICES)


@router.post("/v1/forecast", response_model=schemas.Forecast, responses=_OF_A_TICKER)
async def create_forecast(asked: schemas.ForecastRequest, request: Request, context: ContextDep) -> Response:
    """Forecast one ticker, from the service's prices or from your own `bars`."""
    _refuse_a_query(request, asked)
    if asked.bars:
        read = partial(_own_bars, asked, context.workspace.markets)
        reply = await context.forecaster.own(asked.ticker, read, "request", asked.terms)
    elif asked.market:
        raise InvalidRequest("market describes your own bars: leave it out, or send bars.")
    else:
        reply = await context.forecaster.one(asked.ticker, asked.terms, context.permit(request))
    return Response(reply.body, media_type=JSON)


@router.get("/v1/forecast", response_model=schemas.Forecast, responses=_OF_A_TICKER | CSV_RESPONSES)
async def get_forecast(
    asked: Annotated[schemas.ForecastQuery, Query()], request: Request, context: ContextDep
) -> Response:
    """Forecast one ticker, with an ETag."""
    reply = await context.forecaster.one(asked.ticker, asked.terms, context.permit(request))
    return forecast_response(reply, asked, request.headers.get("if-none-match", ""), context.workspace.clock())


@router.post(
    "/v1/forecasts", response_model=schemas.Forecasts, responses=problems(UnknownModel, LookAhead, Busy, RequestTimeout)
)
async def create_forecasts(asked: schemas.ForecastsRequest, request: Request, context: ContextDep) -> Response:
    """Forecast many tickers. One that fails or is not ready in time is listed under `errors`."""
    _refuse_a_query(request, asked)
    outcomes = await context.forecaster.many(asked.tickers, asked.terms, context.permit(request))
    for outcome in outcomes:
        if isinstance(outcome, Refusal):
            context.metrics.refused_in_batch(outcome.code)
    bodies = (outcome if isinstance(outcome, Refusal) else outcome.body for outcome in outcomes)
    return Response(replies.batch_body(zip(asked.tickers, bodies, strict=True)), media_type=JSON)


@router.post("/v1/forecast/file", response_model=schemas.FileForecast, responses=problems(*_OF_ANY_PRICES))
async def create_file_forecast(
    asked: Annotated[schemas.FileRequest, Form(media_type="multipart/form-data")], request: Request, context: ContextDep
) -> Response:
    """Forecast from a CSV or Excel file of one ticker's daily prices. The file is not kept."""
    _refuse_a_query(request, asked)
    markets, name = context.workspace.markets, (asked.file.filename or "upload")[-200:]
    market = markets[asked.market] if asked.market else None
    reply = await context.forecaster.own(
        name,
        lambda: read_file(asked.file.file.read(), name, markets, market),
        "file",
        asked.terms._replace(history_days=asked.history),
    )
    return Response(reply.body, media_type=JSON)


def _refuse_a_query(request: Request, asked: BaseModel) -> None:
    """Ignored, `?as_of=` would give today's forecast for a past day's."""
    if request.scope["query_string"] and request.query_params:
        name, fields = next(iter(request.query_params))[:40], ", ".join(type(asked).model_fields)
        raise InvalidRequest(f"A POST takes no query, and this one has {name!r}. The body's fields are {fields}.")


def _own_bars(asked: schemas.ForecastRequest, markets: Markets) -> Bars:
    parse(asked.ticker, markets)  # refuses what is neither a ticker nor a name
    bars = asked.bars or []
    fields = {column: column.lower() for column in (*COLUMNS, "Change")} | {"Adjusted": "adj_close"}
    frame = pd.DataFrame(
        {column: [getattr(bar, field) for bar in bars] for column, field in fields.items()}, dtype=float
    )
    frame["Date"] = np.array([bar.date for bar in bars], dtype="datetime64[D]")
    prefix, label = split_market(asked.ticker)
    stated = asked.market or prefix
    return read_frame(frame, "bars", label, markets, markets[stated] if stated else None)
