"""Runs a backtest's tasks, here or on Dask, and keeps each result so that a rerun resumes."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from nextclose import storage
from nextclose.errors import InvalidRequestError
from nextclose.evaluation import corpus
from nextclose.evaluation.backtest.tasks import Output, Task, code_digest
from nextclose.evaluation.scores import Scores
from nextclose.market.panel import Panel
from nextclose.models.runtimes.process import claim_process
from nextclose.progress import Progress, silent

_KEPT_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Kept:
    """A task's output on disk. Its forecasts can be many, and are read only when they are wanted."""

    folder: Path

    @property
    def scores(self) -> Scores:
        return Scores(*(self._read(part.name) for part in fields(Scores)))

    @property
    def curve(self) -> pd.DataFrame:
        return self._read("curve")

    @property
    def rows(self) -> pd.DataFrame:
        return self._read("forecasts")

    def write(self, output: Output) -> None:
        with storage.atomically(self.folder) as scratch:
            scratch.mkdir()
            for name, frame in (vars(output.scores) | {"forecasts": output.rows, "curve": output.curve}).items():
                frame.to_parquet(scratch / f"{name}.parquet")

    def _read(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / f"{name}.parquet")


def run(
    tasks: Sequence[Task],
    panel: Panel,
    store: Path,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[Kept]:
    """In the order of `tasks`, whichever finished first."""
    for old in store.glob("*"):
        if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
            storage.remove(old)
    fingerprint = corpus.fingerprint(panel)
    folders = [store / task.key(fingerprint, code_digest()) for task in tasks]
    missing = {folder: task for folder, task in zip(folders, tasks, strict=True) if not folder.exists()}
    progress("Backtesting", len(tasks) - len(missing), len(tasks))
    finished = (
        _on_dask(missing, panel, scheduler) if scheduler else ((f, task.run(panel)) for f, task in missing.items())
    )
    for done, (folder, output) in enumerate(finished, start=len(tasks) - len(missing) + 1):
        if not folder.exists():  # another backtest may have done the same work meanwhile
            Kept(folder).write(output)
        progress("Backtesting", done, len(tasks))
    return list(map(Kept, folders))


def _on_dask(tasks: dict[Path, Task], panel: Panel, scheduler: str) -> Iterator[tuple[Path, Output]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InvalidRequestError(
            '--scheduler needs Dask: install nextclose with its extra, as in pip install ".[distributed]".'
        ) from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InvalidRequestError(f"No Dask scheduler answers at {scheduler}.") from error
    with client, warnings.catch_warnings():
        if not client.nthreads():
            raise InvalidRequestError(f"The Dask scheduler at {scheduler} has no workers.")
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task, not scattered: the scheduler can then replace the prices that a dead worker held.
        prices = client.submit(_Shipment(panel), pure=False)
        futures = {client.submit(_on_a_worker, task, prices, pure=False): folder for folder, task in tasks.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()


def _on_a_worker(task: Task, panel: Panel) -> Output:
    claim_process()
    return task.run(panel)


class _Shipment:
    """Opaque to Dask, which would otherwise walk every array looking for keys."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel

    def __call__(self) -> Panel:
        return self._panel
