"""Runs a backtest's tasks, here or on Dask, and keeps each result so that a rerun resumes."""

import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from nextclose import storage
from nextclose.market.cleaning import History
from nextclose.refusals import InvalidRequest
from nextclose.training import corpus
from nextclose.training.backtest.tasks import Result, Task
from nextclose.training.progress import Progress, silent
from nextclose.training.tally import Tally

_KEPT_SECONDS = 30 * 86_400
_FRAMES = ("by_step", "by_day", "by_origin", "paths", "curve")


def run(
    tasks: Sequence[Task],
    histories: Sequence[History],
    store: Path,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[Result]:
    """In the order of `tasks`, whichever finished first."""
    for old in store.glob("*"):
        if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
            storage.remove(old)
    fingerprint = corpus.fingerprint(histories)
    folders = [store / task.key(fingerprint) for task in tasks]
    missing = {folder: task for folder, task in zip(folders, tasks, strict=True) if not folder.exists()}
    progress("Backtesting", len(tasks) - len(missing), len(tasks))
    finished = (
        _on_dask(missing, histories, scheduler)
        if scheduler
        else ((f, task.run(histories)) for f, task in missing.items())
    )
    for done, (folder, result) in enumerate(finished, start=len(tasks) - len(missing) + 1):
        if not folder.exists():  # another backtest may have done the same work meanwhile
            _write(folder, result)
        progress("Backtesting", done, len(tasks))
    return [_read(folder) for folder in folders]


def _on_dask(tasks: dict[Path, Task], histories: Sequence[History], scheduler: str) -> Iterator[tuple[Path, Result]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InvalidRequest(
            '--scheduler needs Dask: install nextclose with its extra, as in pip install ".[distributed]".'
        ) from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InvalidRequest(f"No Dask scheduler answers at {scheduler}.") from error
    with client, warnings.catch_warnings():
        if not client.nthreads():
            raise InvalidRequest(f"The Dask scheduler at {scheduler} has no workers.")
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task, not scattered: the scheduler can then replace the prices that a dead worker held.
        prices = client.submit(_Shipment(histories), pure=False)
        futures = {client.submit(task.run, prices, pure=False): folder for folder, task in tasks.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()


class _Shipment:
    """Opaque to Dask, which would otherwise walk every array looking for keys."""

    def __init__(self, histories: Sequence[History]) -> None:
        self._histories = histories

    def __call__(self) -> Sequence[History]:
        return self._histories


def _write(folder: Path, result: Result) -> None:
    with storage.atomically(folder) as scratch:
        scratch.mkdir()
        for name, frame in zip(_FRAMES, [*vars(result.tally).values(), result.paths, result.curve], strict=True):
            frame.to_parquet(scratch / f"{name}.parquet")


def _read(folder: Path) -> Result:
    *tally, paths, curve = (pd.read_parquet(folder / f"{name}.parquet") for name in _FRAMES)
    return Result(Tally(*tally), paths, curve)
