"""What the commands share: options, the workspace, progress on standard error and tables on standard output."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.table import Table

from nextclose.refusals import Refusal
from nextclose.training.progress import Progress as Report

if TYPE_CHECKING:
    from nextclose.app.workspace import Workspace
    from nextclose.market.cleaning import History

Tickers = Annotated[
    list[str] | None,
    typer.Argument(
        help="Tickers, or universes such as KOSPI or KOSDAQ:50. Default: a local source's all, else the watchlist.",
        show_default=False,
    ),
]


def day_option(*names: str, help: str) -> Any:
    return typer.Option(*names, formats=["%Y-%m-%d"], metavar="DATE", help=help)


def day(moment: datetime | None) -> date | None:
    return moment.date() if moment else None


def open_workspace() -> "Workspace":
    from nextclose.app.settings import Settings
    from nextclose.app.workspace import Workspace

    return Workspace(Settings.from_environment())


def warn(message: str) -> None:
    print(message, file=sys.stderr)


def warn_refused(text: str, refusal: Refusal) -> None:
    warn(f"{refusal.code}: {refusal}" if text in refusal.detail else f"{refusal.code}: {text[:80]}: {refusal}")


def histories(workspace: "Workspace", wanted: list[str] | None, until: date | None, report: Report) -> "list[History]":
    from nextclose.market import bulk
    from nextclose.training.corpus import Corpus

    default = ["LOCAL"] if workspace.settings.paths else workspace.settings.watched
    loaded = Corpus.load(workspace.source, bulk.expand(workspace.source, wanted or default, until), until, report)
    for text, refusal in loaded.left_out.items():
        if text in (wanted or ()) and refusal.code != "too_little_history":
            raise refusal  # the user named this one, and would not get the model that they asked for
    if loaded.left_out:
        text, refusal = next(iter(loaded.left_out.items()))
        warn(f"{len(loaded.left_out)} tickers were left out, the first being {text}. {refusal}")
    return loaded.histories


@contextmanager
def progress() -> Iterator[Report]:
    """One bar for each stage. In a log, a line for each quarter of a long stage."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, TaskID] = {}
    bars = Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False)

    def report(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)
        if not console.is_terminal and total >= 10 and done and 4 * done % total < 4:
            warn(f"{stage}: {done}/{total}")

    if not console.is_terminal:
        yield report
        return
    with bars:
        yield report


def print_table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None) -> None:
    rows = list(rows)
    names = list(columns or rows[0])
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in names:
        table.add_column(
            name, justify="left" if isinstance(rows[0][name], str) and not rows[0][name][:1].isdigit() else "right"
        )
    for row in rows:
        table.add_row(*(_cell(row[name]) for name in names))
    # Wide enough that no figure is ever cut short.
    Console(width=250, markup=False, highlight=False).print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if value != value else f"{value:.2f}"
    return "-" if value is None else str(value)
