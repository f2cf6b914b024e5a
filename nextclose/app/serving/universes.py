"""Universes among a batch's tickers, expanded away from the event loop."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from datetime import date
from typing import Any

from nextclose.errors import BusyError, NextcloseError
from nextclose.sources import bulk
from nextclose.sources.source import Permit, Source
from nextclose.sources.waiting import wait_for

_MOST_UNDER_WAY = 8


class Universes:
    """Ranking one may load every member, which goes on when a request stops waiting, for the next to find done."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._under_way: dict[tuple[str, date | None], Future[Any]] = {}

    async def expand(
        self, wanted: Sequence[str], as_of: date | None, permit: Permit, seconds: float
    ) -> tuple[list[str], dict[str, list[str]], dict[str, NextcloseError]]:
        """The tickers in their order, each universe's members, and the universes that could not be listed."""
        futures = {text: self._start(text, as_of, permit) for text in dict.fromkeys(filter(bulk.is_universe, wanted))}
        if futures:
            await wait_for(list(futures.values()), seconds)
        members: dict[str, list[str]] = {}
        failed: dict[str, NextcloseError] = {}
        for text, future in futures.items():
            try:
                members[text] = future.result(timeout=0)
            except TimeoutError:
                failed[text] = BusyError(f"{text} is still being listed: ask again shortly.", 10)
            except NextcloseError as refusal:
                failed[text] = refusal
        unused = dict(members)
        asked_for = (unused.pop(text, []) if text in futures else [text] for text in wanted)
        return [ticker for tickers in asked_for for ticker in tickers], members, failed

    def _start(self, text: str, as_of: date | None, permit: Permit) -> Future[Any]:
        self._under_way = {key: future for key, future in self._under_way.items() if not future.done()}
        if (text, as_of) not in self._under_way:
            if len(self._under_way) >= _MOST_UNDER_WAY:
                raise BusyError(f"At most {_MOST_UNDER_WAY} universes are listed at a time: ask again shortly.", 2)
            self._under_way[text, as_of] = future = Future[Any]()
            future.set_running_or_notify_cancel()

            def expand() -> None:
                try:
                    future.set_result(bulk.expand(self._source, [text], as_of, permit))
                except Exception as error:
                    future.set_exception(error)

            # A daemon, so that a long ranking cannot keep a stopping server alive.
            threading.Thread(target=expand, name="universe", daemon=True).start()
        return self._under_way[text, as_of]
