"""The routes about a portfolio."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from nextclose.app import replies
from nextclose.app.api import portfolio_schemas as schemas
from nextclose.app.api.context import ContextDep, WorkerState
from nextclose.app.api.forecasts import OF_A_TICKER, refuse_a_query
from nextclose.app.api.problems import problems
from nextclose.app.api.responses import JSON
from nextclose.errors import BusyError, RequestTimeoutError, UnreadableFileError
from nextclose.market.holdings import Holdings
from nextclose.sources.holdings import MAX_HOLDINGS_BYTES, read_holdings
from nextclose.sources.holdings.names import as_listed

router = APIRouter(tags=["portfolios"])


@router.post("/v1/risk", response_model=schemas.Risk, responses=OF_A_TICKER)
async def create_risk(asked: schemas.RiskRequest, request: Request, context: ContextDep) -> Response:
    """A portfolio's value at risk and expected shortfall on each day ahead, and each position's share."""
    refuse_a_query(request, asked)
    measured = await context.forecaster.risk(asked.holdings, asked.options, context.permit(request))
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
    measured = await context.forecaster.risk(holdings, asked.options, context.permit(request))
    return Response(replies.risk_body(measured), media_type=JSON)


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
