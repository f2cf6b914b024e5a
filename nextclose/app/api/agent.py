"""/mcp on the server."""

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.routing import Route

from nextclose.app.agent.server import Agent
from nextclose.app.api.context import WorkerState

_THIS_MACHINE = "127.0.0.1", "localhost", "[::1]"


def serve_agent(app: Starlette, context: WorkerState) -> StreamableHTTPSessionManager:
    """What is returned must run for as long as the app does."""
    settings = context.workspace.settings
    hosts = [name for host in (*_THIS_MACHINE, *settings.hosts) for name in (host, f"{host}:*")]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    security = TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[*origins, *(origin.rstrip("/") for origin in settings.cors_origins)]
    )
    agent = Agent(context.workspace, context.forecaster, context.permit)
    # With no sessions, any worker can answer any request.
    agent.streamable_http_app(json_response=True, stateless_http=True, transport_security=security)
    app.routes.append(Route("/mcp", StreamableHTTPASGIApp(agent.session_manager), methods=["POST"]))
    return agent.session_manager
