"""glibc's allocator, set up for workers that compute on several threads."""

import ctypes
import os
import platform

# By the variable that a new process reads: the number that malloc.h gives the setting, and its value.
_SETTINGS = {
    # With an arena for each thread, each keeps what it has freed, which comes to 140 MB.
    "MALLOC_ARENA_MAX": (-8, 1),
    # Handing each batch's arrays back to the system, and faulting them in again, takes a third of a forecast's time.
    "MALLOC_MMAP_THRESHOLD_": (-3, 14_000_000),
    "MALLOC_TRIM_THRESHOLD_": (-1, 28_000_000),
}


def tune_allocator() -> None:
    """For this process and those that it starts. Call it before any thread runs. What the operator has set stays."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own would keep what it has freed
    for variable, (setting, value) in _SETTINGS.items() if platform.libc_ver()[0] == "glibc" else ():
        if variable not in os.environ:
            os.environ[variable] = str(value)
            ctypes.CDLL(None).mallopt(setting, value)


def hand_back_memory() -> None:
    """Reading a table frees twice what it keeps, in places that the allocator would hold on to."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
