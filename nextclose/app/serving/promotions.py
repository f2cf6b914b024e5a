"""Taking up promotions, for as long as a process serves."""

import asyncio
import logging

from nextclose.errors import NextcloseError
from nextclose.forecasting.workspace import Workspace

_FOLLOW_SECONDS = 1.0
_log = logging.getLogger(__name__)


async def follow_promotions(workspace: Workspace, *, warm: bool) -> None:
    last_failure = ""
    while True:
        await asyncio.sleep(_FOLLOW_SECONDS)
        try:
            await asyncio.to_thread(workspace.follow_promotions, warm=warm)
            last_failure = ""
        except NextcloseError as refusal:
            if refusal.detail != last_failure:
                _log.error("Promotions cannot be read, so the serving model stays. %s", refusal)
            last_failure = refusal.detail
