"""The tools as a server of the protocol, over standard input or HTTP."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from importlib.metadata import version
from inspect import signature
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations
from starlette.requests import Request

from nextclose.app import replies
from nextclose.app.agent.answers import CAUTION, Json
from nextclose.app.agent.tools import Tools
from nextclose.app.serving.forecaster import Forecaster
from nextclose.app.serving.promotions import follow_promotions
from nextclose.errors import NextcloseError
from nextclose.forecasting.workspace import Workspace
from nextclose.sources.source import Permit, always

TOOLS = "search", "forecast", "stop", "size", "risk", "record"
_READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=True)
_ADVICE = {"unknown_ticker": "Try the search tool.", "not_trading": "An earlier as_of gives a past forecast."}
_permit = ContextVar[Permit]("permit", default=always)


class Agent(MCPServer[None]):
    def __init__(
        self, workspace: Workspace, forecaster: Forecaster, permit_of: Callable[[Request], Permit] | None = None
    ) -> None:
        instructions = f"Ranges of stock prices, stops, sizes and portfolio risk, Korean stocks first. {CAUTION}"
        super().__init__(
            "nextclose", instructions=instructions, version=version("nextclose"), log_level=None, subscriptions=False
        )
        self._permit_of, self._tools = permit_of, Tools(workspace, forecaster, _permit.get)
        for name in TOOLS:
            self.add_tool(_answering(getattr(self._tools, name)), annotations=_READ_ONLY, structured_output=False)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        # Ignored, a misspelt `as_of` would give today's forecast for a past day's.
        known = list(signature(getattr(self._tools, name)).parameters) if name in TOOLS else arguments
        if unknown := [each for each in arguments if each not in known]:
            raise ToolError(f"{unknown[0][:40]!r} is not an argument of {name}: use {', '.join(known)}.")
        if self._permit_of and context and (request := context.request_context.request):
            _permit.set(self._permit_of(request))
        return await super().call_tool(name, arguments, context)


def _answering(tool: Callable[..., Awaitable[Json]]) -> Callable[..., Awaitable[CallToolResult]]:
    @wraps(tool)
    async def answer(**arguments: Any) -> CallToolResult:
        try:
            found = await tool(**arguments)
        except NextcloseError as refusal:
            return CallToolResult(content=[TextContent(type="text", text=_what_to_try(refusal))], is_error=True)
        text = replies.encode(found).decode()
        return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=found)

    return answer


def _what_to_try(refusal: NextcloseError) -> str:
    refusal = replies.for_callers(refusal)
    advice = f"Try again in {refusal.retry_after} seconds." if refusal.retry_after else _ADVICE.get(refusal.code, "")
    return replies.printable(f"{refusal.code}: {refusal} {advice}".rstrip())


async def serve_standard_input(workspace: Workspace) -> None:
    workspace.follow_promotions()
    following, forecaster = asyncio.create_task(follow_promotions(workspace, warm=False)), Forecaster(workspace)
    try:
        await Agent(workspace, forecaster).run_stdio_async()
    finally:
        following.cancel()
        forecaster.close()
