"""A use of the engine, run in a process of its own.

Training seeds the global random generators and fixes Keras' backend, which no host should have done to
it, and a crash then costs only that run. `multiprocessing` would run a script's own lines again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.workspace import Workspace
from nextclose.models.runtimes.process import claim_process, own_environment
from nextclose.progress import Progress, silent

Result = TypeVar("Result")


def isolated(workspace: Workspace, use: Callable[..., Result], *arguments: Any, progress: Progress = silent) -> Result:
    """Calls `use(workspace, *arguments, progress=progress)` there, with the clock held at this moment."""
    job = workspace.settings, workspace.registry.catalogue.starter_folder, workspace.clock(), use, arguments
    # -P keeps the working directory's files from standing in for modules.
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with suppress(BrokenPipeError), subprocess.Popen(command, stdin=pipe, stdout=pipe, env=own_environment()) as child:
        assert child.stdin
        assert child.stdout
        try:
            pickle.dump(job, child.stdin)
            child.stdin.flush()
            with suppress(EOFError, pickle.UnpicklingError):
                while (message := pickle.load(child.stdout))[0] == "progress":
                    progress(*message[1])
                if message[0] == "error":
                    raise message[1]
                result: Result = message[1]
                return result
        finally:
            child.kill()
    raise InvalidRequestError("The training process died: it may have run out of memory.")


def _serve() -> None:
    claim_process()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    settings, starter, now, use, arguments = pickle.load(sys.stdin.buffer)

    def send(kind: str, content: Any) -> None:
        pickle.dump((kind, content), replies)
        replies.flush()

    def end_with_parent() -> None:
        """The parent may hold the run lock, so a child that outlived it would train unguarded."""
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        with Workspace(settings, lambda: now, starter=starter) as workspace:
            result = use(workspace, *arguments, progress=lambda *report: send("progress", report))
    except (NextcloseError, OSError) as error:
        send("error", error)
    except Exception as error:
        send("error", RuntimeError(f"{error!r} in the training process."))
        raise
    else:
        send("result", result)


if __name__ == "__main__":
    _serve()
