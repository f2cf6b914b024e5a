"""The FastAPI application, put together."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware

from nextclose.app import logs
from nextclose.app.api import forecasts, lookups, operations, portfolios
from nextclose.app.api.agent import serve_agent
from nextclose.app.api.context import DownloadAllowance, WorkerState
from nextclose.app.api.metrics import Metrics
from nextclose.app.api.middleware import Guard, Observe, Shortcut
from nextclose.app.api.openapi import complete_document
from nextclose.app.api.pages import serve_pages
from nextclose.app.api.problems import handle_problems
from nextclose.app.serving.backlog import Backlog
from nextclose.app.serving.forecaster import Forecaster
from nextclose.app.serving.orphans import end_with_parent
from nextclose.app.serving.promotions import follow_promotions
from nextclose.app.serving.universes import Universes
from nextclose.app.serving.warm_up import warm_up
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.models.runtimes.process import claim_process


def create_app(workspace: Workspace, metrics: Metrics) -> FastAPI:
    """Loads and warms the default model, which takes seconds."""
    settings = workspace.settings
    workspace.follow_promotions(warm=True)
    workspace.source.warm()
    forecaster = Forecaster(workspace, metrics.looked_up)
    universes, backlog = Universes(workspace.source), Backlog(workspace.source, settings.downloads_per_minute)
    context = WorkerState(
        workspace, forecaster, universes, backlog, metrics, DownloadAllowance(settings.downloads_per_minute)
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with workspace:
            following = asyncio.create_task(follow_promotions(workspace, warm=True))
            async with agent.run():
                yield
            following.cancel()
            backlog.close()
            forecaster.close()

    cors = Middleware(
        CORSMiddleware,
        allow_origins=[origin.rstrip("/") for origin in settings.cors_origins],
        allow_methods=["GET", "POST"],
        allow_headers=[
            "Authorization",
            "If-None-Match",
            "X-Request-ID",
            "Mcp-Protocol-Version",
            "Mcp-Method",
            "Mcp-Name",
        ],
        expose_headers=["ETag", "Retry-After", "X-Request-ID"],
    )
    app = FastAPI(
        title="nextclose",
        summary="The next closes of a stock, with bands. Not investment advice.",
        version=version("nextclose"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        middleware=[
            Middleware(Observe, metrics),
            *([cors] if settings.cors_origins else []),
            Middleware(Guard, [key.get_secret_value().encode() for key in settings.api_keys]),
            Middleware(Shortcut, context),
            Middleware(GZipMiddleware, minimum_size=4096, compresslevel=1),
        ],
    )
    app.state.context = context
    for module in (forecasts, portfolios, lookups, operations):
        app.include_router(module.router)
    agent = serve_agent(app, context)
    handle_problems(app)
    serve_pages(app)
    complete_document(app.openapi(), needs_key=bool(settings.api_keys))
    return app


def worker() -> FastAPI:
    """The entry point of each of uvicorn's workers."""
    claim_process()
    end_with_parent()  # or it would hold the port after its supervisor is killed
    logs.configure()
    metrics = Metrics()
    settings = Settings.from_environment()
    settings = settings.model_copy(update={"runtime": settings.runtime or "tensorflow"})
    app = create_app(workspace := Workspace(settings, observer=metrics.downloaded), metrics)
    warm_up(workspace)
    # TensorFlow leaves a million objects for each full collection to walk, which stalls requests.
    gc.freeze()
    sys.setswitchinterval(0.001)  # the event loop waits this long for a computing thread, at each wake-up
    return app
