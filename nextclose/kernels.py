"""How loops over many series are run: compiled, and on several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar, cast

from numba import njit

Loop = TypeVar("Loop", bound=Callable[..., Any])
Part = TypeVar("Part")
Result = TypeVar("Result")

_MOST_THREADS = 4  # more would only wait for the interpreter


def kernel(loop: Loop) -> Loop:
    """Compiled on first use, and kept on disk. numba notices changes only in the loop's own file.

    So a kernel takes another file's constants as arguments. Its sums may be reordered, which lets them be vectorised.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc"}}
    try:
        return cast(Loop, njit(cache=True, **options)(loop))
    except RuntimeError:  # no folder can be written, so each process compiles it anew
        return cast(Loop, njit(**options)(loop))


def side_by_side(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """As `map`, with a few parts under way at a time."""
    parts, threads = iter(parts), min(os.cpu_count() or 1, _MOST_THREADS)
    if len(first := list(islice(parts, 2))) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(threads) as pool:
        under_way = deque[Future[Result]]()
        for part in chain(first, parts):
            under_way.append(pool.submit(work, part))
            if len(under_way) > threads:
                yield under_way.popleft().result()
        yield from (each.result() for each in under_way)
