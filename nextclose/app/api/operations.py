"""The routes for orchestrators and Prometheus."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import PlainTextResponse

from nextclose.app.api import schemas
from nextclose.app.api.context import ContextDep

router = APIRouter(tags=["operations"])


@router.get("/healthz", response_model_exclude_none=True)
async def get_health() -> schemas.Status:
    """The process is alive."""
    return schemas.Status(status="alive")


@router.get("/readyz")
async def get_readiness(context: ContextDep) -> schemas.Status:
    """The default model is loaded and warm. A worker takes no request before it is."""
    return schemas.Status(status="ready", model=context.workspace.registry.choose().version)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: ContextDep) -> Response:
    """Prometheus metrics, summed over the workers."""
    return Response(context.metrics.exposition(context.workspace), media_type=CONTENT_TYPE_PLAIN_0_0_4)
