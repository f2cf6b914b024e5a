"""A download process, as the process that started it sees it. worker.py is what runs inside."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from time import monotonic
from typing import Any

_START_SECONDS = 60


class DownloadProcess:
    """It is started when needed, and killed when late."""

    def __init__(self, provider: str) -> None:
        self._provider = provider
        self._process: subprocess.Popen[str] | None = None
        self.seconds_left = 0.0  # of the job in hand
        self.retired = False

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        if self.retired:
            return {"failure": "nextclose is stopping"}
        try:
            process = self._process or self._start()
            started = monotonic()
            print(json.dumps(request), file=process.stdin, flush=True)
            answer = _next_line(process, self.seconds_left)
        except (OSError, ValueError):
            self.stop()
            return {"failure": "no whole reply in time"}
        self.seconds_left -= monotonic() - started
        return answer

    def _start(self) -> subprocess.Popen[str]:
        """Slow on a busy machine, which is no fault of the provider's and not counted against it."""
        process = self._process = subprocess.Popen(
            # -P keeps the working directory's files from standing in for modules.
            [sys.executable, "-P", "-m", "nextclose.sources.providers.worker", self._provider],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        _next_line(process, _START_SECONDS)
        return process

    def retire(self) -> None:
        self.retired = True
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def _next_line(process: subprocess.Popen[str], seconds: float) -> dict[str, Any]:
    """Raises `ValueError` if the process dies, or is killed for taking longer."""
    assert process.stdout
    killer = threading.Timer(seconds, process.kill)
    killer.daemon = True
    killer.start()
    try:
        line: dict[str, Any] = json.loads(process.stdout.readline())
    finally:
        killer.cancel()
    return line
