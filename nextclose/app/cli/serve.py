"""`nextclose serve`"""

import os
import socket
import tempfile
from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.serving.allocator import tune_allocator
from nextclose.errors import InvalidRequestError


def serve(
    host: Annotated[str, typer.Option(help="Set NEXTCLOSE_API_KEYS before opening this to a network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes, each with its own copy of the model.")] = 1,
) -> None:
    """Serve the API and the dashboard."""
    tune_allocator()
    import uvicorn

    from nextclose.app import logs

    # What can be wrong is found here, where it is one line and not a worker's traceback.
    with console.open_workspace() as workspace:
        workspace.follow_promotions()
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InvalidRequestError(
            f"Cannot listen on {host}:{port} ({error.strerror}): choose another --port or --host."
        ) from error
    logs.configure()
    with tempfile.TemporaryDirectory(prefix="nextclose-metrics-") as counters:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters
        uvicorn.run(
            "nextclose.app.api.application:worker",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=25,
            timeout_worker_healthcheck=60,  # importing TensorFlow holds the interpreter for seconds
        )
