"""`nextclose forecast`"""

import asyncio
import os
import sys
from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextclose.app.cli import console
from nextclose.refusals import InvalidRequest, Refusal

if TYPE_CHECKING:
    from nextclose.app.service import Reply, Terms
    from nextclose.app.workspace import Workspace

_PLOTTED_DAYS = 60
_MOST_PLOTTED = 12


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def forecast(
    wanted: Annotated[list[str], typer.Argument(metavar="TICKER_OR_FILE...", show_default=False)],
    as_of: Annotated[datetime | None, console.day_option(help="As if today were the evening of this day.")] = None,
    model: Annotated[str | None, typer.Option(help="A name, a version, or a baseline such as garch.")] = None,
    market: Annotated[str | None, typer.Option(help="The market of the files, such as KRX or US.")] = None,
    horizon: Annotated[int, typer.Option(min=1, max=10, help="Trading days ahead.")] = 10,
    output: Annotated[Format, typer.Option("--format")] = Format.table,
    plot: Annotated[Path | None, typer.Option(help="Draw a fan chart to this .png, .svg or .pdf file.")] = None,
) -> int:
    """Forecast tickers or price files."""
    import orjson

    from nextclose.app import replies
    from nextclose.app.service import Terms

    if plot and (len(wanted) > _MOST_PLOTTED or plot.suffix.lower() not in (".png", ".svg", ".pdf")):
        raise InvalidRequest(f"--plot draws up to {_MOST_PLOTTED} tickers to a .png, .svg or .pdf file.")
    with console.open_workspace() as workspace:
        workspace.follow_promotions()
        terms = Terms(horizon, console.day(as_of), model, _PLOTTED_DAYS if plot else 0)
        outcomes = asyncio.run(_ask(workspace, wanted, terms, market))
    made = [orjson.loads(each.body) for each in outcomes if not isinstance(each, Refusal)]
    if plot and made:
        from nextclose.app.report.fan import draw_fans

        draw_fans(made, plot)
    if output is Format.json:
        bodies = (each if isinstance(each, Refusal) else each.body for each in outcomes)
        print(replies.batch_body(zip(wanted, bodies, strict=True)).decode())
    elif output is Format.csv and made:
        sys.stdout.write(
            replies.as_csv([row for each in made for row in replies.flat_rows(each)]).replace("\r\n", "\n")
        )
    for each in made if output is not Format.json else ():
        if output is Format.table:
            _print(each)
        for notice in each["notices"]:
            console.warn(f"{each['ticker']}: {notice['message']} ({notice['code']})")
    for text, outcome in zip(wanted, outcomes, strict=True):
        if isinstance(outcome, Refusal):
            console.warn_refused(text, outcome)
    return int(len(made) < len(wanted))


def _names_a_file(text: str) -> bool:
    from nextclose.market.files.reader import SUFFIXES

    return text.lower().endswith((*SUFFIXES, ".xls")) or os.path.isfile(text)


async def _ask(
    workspace: "Workspace", wanted: list[str], terms: "Terms", market: str | None
) -> "list[Reply | Refusal]":
    from nextclose.app.service import Forecaster
    from nextclose.market.files.reader import read_path

    files = list(filter(_names_a_file, wanted))
    tickers = [text for text in wanted if text not in files]
    if market and not files:
        raise InvalidRequest("--market describes files: a ticker has its own market.")
    stated = workspace.markets[market] if market else None
    forecaster = Forecaster(workspace)
    # A command can wait for a long queue of downloads, each of which has its own deadline.
    outcomes = dict(zip(tickers, await forecaster.many(tickers, terms, seconds=3600), strict=True))
    for text in files:
        try:
            outcomes[text] = await forecaster.own(
                text, partial(read_path, Path(text), workspace.markets, stated), "file", terms
            )
        except Refusal as refusal:
            outcomes[text] = refusal
    forecaster.close()
    return [outcomes[text] for text in wanted]


def _print(made: dict[str, Any]) -> None:
    last = made["last_close"]
    places = 0 if last >= 5000 else 2 if last >= 10 else 4 if last >= 0.1 else 8
    title = " ".join(filter(None, [made["ticker"], made["name"], f"({made['market']})"]))
    close = " ".join(filter(None, [f"{last:,.{places}f}", made["currency"]]))
    print(f"{title} closed at {close} on {made['as_of']}. Model: {made['model']['name']}.")
    console.print_table(
        {
            "step": row["step"],
            "date": row["date"],
            "median": f"{row['close']:,.{places}f}",
            "up": f"{row['prob_up']:.0%}",
            **{
                f"{band}% band": f"{row[f'lo_{band}']:,.{places}f} - {row[f'hi_{band}']:,.{places}f}"
                for band in (80, 95)
            },
        }
        for row in made["forecast"]
    )
