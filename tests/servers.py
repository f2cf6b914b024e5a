"""The real `nextclose` command, in processes of its own."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

NEXTCLOSE = str(Path(sys.executable).with_name("nextclose"))


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEXTCLOSE_")}
    return inherited | {f"NEXTCLOSE_{name.upper()}": str(value) for name, value in settings.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        time.sleep(0.1)
    raise TimeoutError(f"not true after {seconds} s")


@contextmanager
def running(command, env=None, log=os.devnull):
    with open(log, "ab") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(*options, log=os.devnull, **settings):
    """A client of a running server. Its `process` is the server's."""
    port = free_port()
    with (
        running([NEXTCLOSE, "serve", "--port", str(port), *options], environment(**settings), log) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        eventually(lambda: process.poll() is not None or client.get("/readyz").is_success, 180)
        assert process.poll() is None, "the server did not start"
        client.process = process
        yield client
