"""What the commands share: options, the workspace, progress on standard error and tables on standard output."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.progress import Progress as Report
from nextclose.progress import is_a_milestone
from nextclose.words import Words, language_of

if TYPE_CHECKING:
    from nextclose.forecasting.workspace import Workspace
    from nextclose.market.bars import Notice

Tickers = Annotated[
    list[str] | None,
    typer.Argument(
        help="Tickers, files, or universes such as KOSDAQ:50. Default: a local source's all, else the watchlist.",
        show_default=False,
    ),
]
Data = Annotated[
    list[str],
    typer.Argument(metavar="TICKER_OR_FILE...", help="Also universes, and tables of many tickers.", show_default=False),
]
ModelName = Annotated[str | None, typer.Option(help="A name, a version, or a baseline such as garch.")]
MarketName = Annotated[str | None, typer.Option(help="The market of the files, such as KRX or US.")]
Horizon = Annotated[int, typer.Option(min=1, max=MAX_HORIZON, help="Trading days ahead.")]
Quantiles = Annotated[list[float] | None, typer.Option("--quantile", help="Also give this quantile. Repeat for more.")]
Overnight = Annotated[
    bool | None,
    typer.Option(
        "--overnight/--no-overnight",
        help="KRX: as on the next morning, after New York's close. Default: once that is final, unless --as-of.",
        show_default=False,
    ),
]
AsOf = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="As if today were the evening of this day."),
]
OwnPrices = Annotated[list[str] | None, typer.Option(metavar="FILE", help="Your own prices. Repeat for more.")]
ReportFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="Write an HTML page and CSV tables here.")]
Live = Annotated[bool, typer.Option("--live", help="Start from the newest quote, while the market is open.")]


def _picture(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InvalidRequestError("--plot draws to a .png, .svg or .pdf file.")
    return path


Plot = Annotated[Path | None, typer.Option(help="Draw a chart to this .png, .svg or .pdf file.", callback=_picture)]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Output = Annotated[Format, typer.Option("--format")]


def day_option(*names: str, help: str) -> Any:
    return typer.Option(*names, formats=["%Y-%m-%d"], metavar="DATE", help=help)


def day(moment: datetime | None) -> date | None:
    return moment.date() if moment else None


def open_workspace() -> "Workspace":
    from nextclose.forecasting.settings import Settings
    from nextclose.forecasting.workspace import Workspace

    return Workspace(Settings.from_environment())


def words() -> Words:
    """In the language of NEXTCLOSE_LANG. It is not read through the settings, whose own faults are told in it too."""
    return Words(language_of(os.environ.get("NEXTCLOSE_LANG", "")) or "en")


def explained(refusal: NextcloseError) -> str:
    return words().problem(refusal.code, refusal.detail, refusal.values)


def print_csv(content: bytes) -> None:
    sys.stdout.write(content.decode().replace("\r\n", "\n"))


def warn(message: str) -> None:
    print(message, file=sys.stderr)


def warn_refused(text: str, refusal: NextcloseError) -> None:
    cause = explained(refusal)
    warn(f"{refusal.code}: {cause}" if text in cause else f"{refusal.code}: {text[:80]}: {cause}")


def warn_of(notices: Iterable["Notice"], errors: Mapping[str, NextcloseError]) -> None:
    for notice in notices:
        warn(f"{words().notice(notice)} ({notice.code})")
    for text, refusal in errors.items():
        warn_refused(text, refusal)


def warn_left_out(left_out: Mapping[str, NextcloseError]) -> None:
    if left_out:
        text, refusal = next(iter(left_out.items()))
        warn(f"{len(left_out)} tickers were left out, the first being {text}. {refusal}")


@contextmanager
def working(what: str) -> Iterator[None]:
    """A spinner on a terminal, and nothing in a log."""
    console = Console(stderr=True)
    with console.status(what) if console.is_terminal else nullcontext():
        yield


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
        if not console.is_terminal and total >= 10 and is_a_milestone(done, total, 4):
            warn(f"{stage}: {done}/{total}")

    if not console.is_terminal:
        yield report
        return
    with bars:
        yield report


def print_table(rows: Iterable[Mapping[Any, Any]], columns: Sequence[str] | None = None, decimals: int = 2) -> None:
    """Padded here, since rich's tables take a quarter of a minute for a whole market's forecasts."""
    rows, say, padded = list(rows), words(), []
    for name in columns or rows[0]:
        cells = [say.of("columns", name) or name, *(_cell(row[name], decimals) for row in rows)]
        is_text, width = isinstance(rows[0][name], str) and not rows[0][name][:1].isdigit(), max(map(cell_len, cells))
        spaces = (" " * (width - cell_len(cell)) for cell in cells)
        padded.append([cell + gap if is_text else gap + cell for cell, gap in zip(cells, spaces, strict=True)])
    heading, *lines = map("  ".join, zip(*padded, strict=True))
    print(heading, "─" * cell_len(heading), *lines, sep="\n")


def _cell(value: object, decimals: int) -> str:
    if isinstance(value, float):
        return "-" if value != value else f"{value:.{decimals}f}"
    return "-" if value is None else str(value)
