"""A child process that ends when its parent does, however the parent dies."""

import multiprocessing
import signal
import threading


def end_with_parent() -> None:
    """By SIGTERM, so that a server still finishes the requests in flight."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
