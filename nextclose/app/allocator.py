"""glibc's allocator, set up for a worker that computes on several threads."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def tune_allocator() -> None:
    """Call before any thread has started. Other systems keep their defaults."""
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    # With an arena for each thread, each keeps what it has freed, which comes to 140 MB.
    mallopt(_ARENA_MAX, 1)
    # Handing each batch's arrays back to the system, and faulting them in again, takes a third of a forecast's time.
    mallopt(_MMAP_THRESHOLD, 14_000_000)
    mallopt(_TRIM_THRESHOLD, 28_000_000)
