"""The routes that only read: prices, tickers, models and the track record."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from nextclose.app import replies
from nextclose.app.api import inputs, schemas
from nextclose.app.api.context import ContextDep
from nextclose.app.api.problems import problems
from nextclose.app.api.responses import CSV_RESPONSES, JSON, conditional, lifetime, table
from nextclose.errors import (
    BusyError,
    SourceUnavailableError,
    UnknownModelError,
    UnknownTickerError,
    UnreadableFileError,
)
from nextclose.forecasting.prices import PRICE_FIELDS
from nextclose.market.cleaning import clean
from nextclose.market.notices import notices_of
from nextclose.market.tickers import MAX_TICKER_LENGTH, Ticker, parse
from nextclose.models.card import Card
from nextclose.operations.status import market_statuses
from nextclose.operations.track_record import recorded
from nextclose.records.track_record import ROW_FIELDS
from nextclose.sources.search import awaited_search

router = APIRouter(tags=["lookups"])
_OF_A_SOURCE = UnknownTickerError, UnreadableFileError, BusyError, SourceUnavailableError


@router.get("/v1/prices", response_model=schemas.PriceHistory, responses=problems(*_OF_A_SOURCE) | CSV_RESPONSES)
async def get_prices(asked: Annotated[inputs.PricesQuery, Query()], request: Request, context: ContextDep) -> Response:
    """A ticker's traded days, oldest first, as a model reads them."""
    prices = await context.forecaster.prices(asked.ticker, asked.as_of, context.permit(request))

    def respond() -> Response:
        cleaned = clean([prices.bars.until(asked.as_of)])
        rows, notices = (
            replies.price_rows(cleaned.panel.bars(0, asked.days)),
            [*prices.notices, *notices_of(cleaned)[0]],
        )
        held = request.headers.get("if-none-match", ""), lifetime(prices.fresh_until, context.workspace.clock(), False)
        if asked.format == "csv":
            return table(rows, PRICE_FIELDS, *held)
        about = replies.identity(asked.ticker, prices.bars.ticker) | {"data": prices.provenance, "notices": notices}
        halted = [day for day in cleaned.days_without_trade(0).tolist() if not rows or day > rows[0]["date"]]
        return conditional(replies.encode(about | {"prices": rows, "halted": halted}), JSON, *held)

    return await asyncio.to_thread(respond)


@router.get("/v1/tickers", responses=problems(UnreadableFileError))
async def search_tickers(
    context: ContextDep,
    q: Annotated[
        str, Query(max_length=MAX_TICKER_LENGTH, description="Part of a code or a name.", examples=["삼성"])
    ] = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> schemas.Matches:
    """Search codes and names as people type them, best match first."""
    found = await awaited_search(context.workspace.source, q, limit, context.workspace.settings.wait_seconds)
    return schemas.Matches.model_validate(found, from_attributes=True)


@router.get("/v1/universes", responses=problems())
def list_universes(context: ContextDep) -> schemas.Universes:
    """Some of the universes that this source has. /v1/forecasts takes them among its tickers."""
    return schemas.Universes(universes=context.workspace.source.universes())


@router.get("/v1/watchlist", responses=problems())
def get_watchlist(context: ContextDep) -> schemas.Watchlist:
    """The tickers whose forecasts the schedule records."""
    tickers, failed = context.workspace.watchlist()
    errors = [schemas.Failure(**replies.failure(entry, refusal)) for entry, refusal in failed.items()]
    return schemas.Watchlist(tickers=tickers, errors=errors)


@router.get("/v1/models", responses=problems())
def list_models(context: ContextDep) -> schemas.Models:
    """Every model's card, with its validation scores beside the baselines'."""
    registry = context.workspace.registry
    return schemas.Models(default=registry.choose().version, models=registry.catalogue.cards())


@router.get("/v1/models/{model}", responses=problems(UnknownModelError))
def get_model(model: Annotated[str, Path(examples=["starter"])], context: ContextDep) -> Card:
    """The card of a version, or of a name's newest version."""
    return context.workspace.registry.choose(model)


@router.get(
    "/v1/track-record",
    response_model=schemas.TrackRecord,
    responses=problems(UnknownModelError, *_OF_A_SOURCE) | CSV_RESPONSES,
)
async def get_track_record(
    asked: Annotated[inputs.TrackRecordQuery, Query()], request: Request, context: ContextDep
) -> Response:
    """Recorded forecasts against what happened, newest first. The summaries cover all pages."""
    workspace, code = context.workspace, None
    if asked.ticker is not None:
        ticker = parse(asked.ticker, workspace.markets)
        if not isinstance(ticker, Ticker):
            ticker = (await context.forecaster.prices(asked.ticker, None, context.permit(request))).bars.ticker
        code = ticker.code

    def respond() -> Response:
        page = recorded(workspace, code, asked.step, asked.model, asked.overnight, asked.offset, asked.limit)
        held = request.headers.get("if-none-match", ""), 0
        if asked.format == "csv":
            return table(page["rows"], ROW_FIELDS, *held)
        return conditional(replies.encode(page), JSON, *held)

    return await asyncio.to_thread(respond)


@router.get("/v1/status", responses=problems())
def get_status(context: ContextDep) -> schemas.MarketStatuses:
    """For each market: its last final day, the newest day in hand, and when forecasts next change.

    Also how far the downloads of universes have come.
    """
    status = {"markets": market_statuses(context.workspace), "downloads": context.backlog.progress()}
    return schemas.MarketStatuses.model_validate(status, from_attributes=True)
