"""The routes about a portfolio."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from nextclose.app import replies
from nextclose.app.api import portfolio_schemas as schemas
from nextclose.app.api.context import ContextDep, WorkerState
from nextclose.app.api.forecasts import OF_A_TICKER, refuse_a_query
from nextclose.app.api.problems import problems
from nextclose.app.api.responses import JSON
from nextclose.errors import BusyError, NextcloseError, RequestTimeoutError, UnreadableFileError
from nextclose.evaluation.risk_history import replayed
from nextclose.market.holdings import Holdings
from nextclose.market.prices import Prices
from nextclose.portfolios.risk import measure
from nextclose.portfolios.sizes import Sizing, size_in
from nextclose.sources.holdings import MAX_HOLDINGS_BYTES, read_holdings
from nextclose.sources.holdings.names import as_listed

router = APIRouter(tags=["portfolios"])

_MOST_REPLAYED = 100_000  # holdings times days times steps


@router.post("/v1/risk", response_model=schemas.Risk, responses=OF_A_TICKER)
async def create_risk(asked: schemas.RiskRequest, request: Request, context: ContextDep) -> Response:
    """A portfolio's value at risk and expected shortfall on each day ahead, and each position's share."""
    refuse_a_query(request, asked)
    measured = await context.forecaster.of_a_portfolio(
        measure, schemas.holdings_of(asked.positions), asked.options, context.permit(request)
    )
    return Response(replies.risk_body(measured), media_type=JSON)


@router.post("/v1/risk/file", response_model=schemas.Risk, responses=OF_A_TICKER)
async def create_file_risk(
    asked: Annotated[schemas.RiskFileRequest, Form(media_type="multipart/form-data")],
    request: Request,
    context: ContextDep,
) -> Response:
    """The same for a CSV or Excel file of codes or names, beside shares or values. The file is not kept."""
    refuse_a_query(request, asked)
    holdings = await _read(asked.file, context, asked.options.currency)
    measured = await context.forecaster.of_a_portfolio(measure, holdings, asked.options, context.permit(request))
    return Response(replies.risk_body(measured), media_type=JSON)


@router.post("/v1/size", response_model=schemas.Size, responses=OF_A_TICKER)
async def create_size(asked: schemas.SizeRequest, request: Request, context: ContextDep) -> Response:
    """The most whole shares that keep the value at risk within `loss`, with any positions that are held."""
    refuse_a_query(request, asked)
    sizing = Sizing(asked.ticker, asked.loss, asked.short)
    holdings = sizing.beside(schemas.holdings_of(asked.positions) if asked.positions else None)
    found = await context.forecaster.of_a_portfolio(
        partial(size_in, asked=sizing), holdings, asked.options, context.permit(request)
    )
    return Response(replies.size_body(found), media_type=JSON)


@router.post("/v1/risk/history", response_model=schemas.RiskHistory, responses=OF_A_TICKER)
async def create_risk_history(asked: schemas.RiskHistoryRequest, request: Request, context: ContextDep) -> Response:
    """The value at risk as of each day of a period, beside the loss that followed, with tests of the breaches."""
    refuse_a_query(request, asked)
    registry, permit, loop = context.workspace.registry, context.permit(request), asyncio.get_running_loop()
    holdings, columns = schemas.holdings_of(asked.positions), registry.versions(asked.model).columns

    def load(tickers: Sequence[str], is_held: bool) -> Mapping[str, Prices | NextcloseError]:
        return asyncio.run_coroutine_threadsafe(
            context.forecaster.all_prices(tickers, None, permit, columns), loop
        ).result()

    with context.forecaster.heavy():
        found = await context.forecaster.replaying(
            partial(replayed, registry, holdings, load, asked.period, asked.options, _MOST_REPLAYED)
        )
    return Response(replies.risk_history_body(found), media_type=JSON)


@router.post(
    "/v1/holdings/file",
    response_model=schemas.Holdings,
    responses=problems(UnreadableFileError, BusyError, RequestTimeoutError),
)
async def read_holdings_file(file: UploadFile, context: ContextDep) -> Response:
    """The positions in such a file, as /v1/risk takes them."""
    holdings = await _read(file, context, None, needs_all=True)
    body = {"positions": holdings.positions, "left_out": holdings.left_out, "netted": holdings.is_netted}
    return Response(replies.encode(body), media_type=JSON)


async def _read(file: UploadFile, context: WorkerState, currency: str | None, needs_all: bool = False) -> Holdings:
    content = await file.read(MAX_HOLDINGS_BYTES + 1)
    with context.forecaster.heavy():
        holdings = await asyncio.to_thread(read_holdings, content, (file.filename or "upload")[-200:], currency)
        source, seconds = context.workspace.source, context.workspace.settings.wait_seconds
        return await asyncio.to_thread(as_listed, holdings, source, seconds, needs_all=needs_all)
