"""`nextclose forecast`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.console import Format
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.models.config import DEFAULT_HORIZON

if TYPE_CHECKING:
    from nextclose.engine.options import ForecastOptions
    from nextclose.engine.results import Forecast


def forecast(
    wanted: console.Data,
    as_of: Annotated[datetime | None, console.day_option(help="As if today were the evening of this day.")] = None,
    model: console.ModelName = None,
    market: console.MarketName = None,
    horizon: console.Horizon = DEFAULT_HORIZON,
    quantiles: console.Quantiles = None,
    overnight: Annotated[
        bool | None,
        typer.Option(
            "--overnight/--no-overnight",
            help="KRX: as on the next morning, after New York's close. Default: once that is final, unless --as-of.",
            show_default=False,
        ),
    ] = None,
    output: Annotated[Format, typer.Option("--format")] = Format.table,
    plot: Annotated[Path | None, typer.Option(help="Draw a fan chart to this .png, .svg or .pdf file.")] = None,
) -> int:
    """Forecast tickers or price files."""
    from nextclose.app import replies
    from nextclose.engine import forecast as engine
    from nextclose.engine.options import ForecastOptions, checked_levels
    from nextclose.engine.results import PLOTTED_DAYS

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InvalidRequestError("--plot draws to a .png, .svg or .pdf file.")
    options = ForecastOptions(
        horizon, console.day(as_of), model, checked_levels(quantiles or ()), PLOTTED_DAYS * bool(plot), overnight
    )
    with console.open_workspace() as workspace:
        made = engine.forecast(workspace, wanted, options, market)
    if plot and made:
        made.plot().savefig(plot, dpi=130)
    bodies = [
        (text, each if isinstance(each, NextcloseError) else replies.forecast_body(text, each, options))
        for text, each in (made.outcomes.items() if output is not Format.table else ())
    ]
    if output is Format.json:
        print(replies.batch_body(bodies).decode())
    elif output is Format.csv and made:
        rows = [row for _, body in bodies if isinstance(body, bytes) for row in replies.flat_rows(body)]
        sys.stdout.write(replies.as_csv(rows).replace("\r\n", "\n"))
    for each in made.values() if output is not Format.json else ():
        if output is Format.table:
            _print(each, options)
        for notice in each.notices:
            console.warn(f"{each.ticker}: {notice.message} ({notice.code})")
    for text, refusal in made.errors.items():
        console.warn_refused(text, refusal)
    return int(bool(made.errors))


def _print(made: "Forecast", options: "ForecastOptions") -> None:
    print(made.heading)
    console.print_table(
        {
            "step": row["step"],
            "date": str(row["date"]),
            "median": made.shown(row["close"]),
            "up": f"{row['prob_up']:.0%}",
            **{
                f"{band}% band": f"{made.shown(row[f'lo_{band}'])} - {made.shown(row[f'hi_{band}'])}"
                for band in (80, 95)
            },
            **{f"q{level}": made.shown(price) for level, price in row.get("quantiles", {}).items()},
        }
        for row in made.rows(options.horizon, options.quantiles)
    )
