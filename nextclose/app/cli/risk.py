"""`nextclose risk`"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.console import Format
from nextclose.models.config import DEFAULT_HORIZON


def risk(
    file: Annotated[Path, typer.Argument(help="A CSV or Excel file of codes or names, beside shares or values.")],
    confidence: Annotated[list[float] | None, typer.Option(help="Repeat for more. Default: 0.95 and 0.99.")] = None,
    horizon: console.Horizon = DEFAULT_HORIZON,
    currency: Annotated[str | None, typer.Option(help="Of the values and the losses. Default: the holdings'.")] = None,
    as_of: Annotated[datetime | None, console.day_option(help="As if today were the evening of this day.")] = None,
    model: console.ModelName = None,
    prices: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Your own prices. Repeat for more.")] = None,
    market: console.MarketName = None,
    overnight: console.Overnight = None,
    live: console.Live = False,
    skip_errors: Annotated[
        bool, typer.Option("--skip-errors", help="Go on without halted or unknown holdings.")
    ] = False,
    output: Annotated[Format, typer.Option("--format")] = Format.table,
    plot: console.Plot = None,
) -> int:
    """Give a portfolio's value at risk and expected shortfall."""
    from nextclose.app import csv_replies, replies
    from nextclose.forecasting.options import DEFAULT_CONFIDENCE, ForecastOptions, RiskOptions
    from nextclose.portfolios import risk as engine

    asked = ForecastOptions(horizon, console.day(as_of), model, overnight=overnight, live=live)
    options = RiskOptions.of(asked, confidence or DEFAULT_CONFIDENCE, currency, skip_errors)
    with console.working("Forecasting the holdings"), console.open_workspace() as workspace:
        measured = engine.risk(workspace, file, prices or None, options, market)
    if plot:
        measured.plot().savefig(plot, dpi=130)
    holdings, steps = measured.tables(len(measured.shares))
    if output is Format.table:
        print(measured.heading, end="\n\n")
        console.print_table(holdings.to_dict("records"))
        print(flush=True)
    for notice in measured.notices if output is not Format.json else ():
        console.warn(f"{notice.message} ({notice.code})")
    for text, refusal in measured.errors.items():
        console.warn_refused(text, refusal)
    if output is Format.json:
        print(replies.risk_body(measured).decode())
    elif output is Format.csv:
        console.print_csv(csv_replies.as_csv(measured.rows()))
    else:
        console.print_table(steps.to_dict("records"))
    return 0
