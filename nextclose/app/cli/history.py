"""`nextclose history`"""

import sys
from datetime import datetime
from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.console import Format
from nextclose.bands import MAX_HORIZON
from nextclose.models.config import DEFAULT_HORIZON


def history(
    wanted: console.Data,
    first: Annotated[
        datetime | None, console.day_option("--from", help="Default: a year back, or the model's first unseen day.")
    ] = None,
    last: Annotated[datetime | None, console.day_option("--to", help="The last day to forecast from.")] = None,
    model: console.ModelName = None,
    market: console.MarketName = None,
    horizon: console.Horizon = DEFAULT_HORIZON,
    step: Annotated[int | None, typer.Option(min=1, max=MAX_HORIZON, help="Only this step's rows.")] = None,
    quantiles: console.Quantiles = None,
    output: Annotated[Format, typer.Option("--format")] = Format.csv,
) -> int:
    """Give what was forecast on each past day, beside what happened."""
    from nextclose.app import csv_replies, replies
    from nextclose.engine import history as engine
    from nextclose.engine.options import checked_levels

    levels = checked_levels(quantiles or ())
    options = engine.HistoryOptions(console.day(first), console.day(last), model, horizon, step, levels)
    with console.working("Replaying the days"), console.open_workspace() as workspace:
        rows, errors = engine.history(workspace, wanted, options, market)
    if output is Format.json:
        failures = [replies.failure(text, refusal) for text, refusal in errors.items()]
        print(
            replies.encode(
                {"rows": replies.history_rows(rows, levels) if len(rows) else [], "errors": failures}
            ).decode()
        )
    elif len(rows):
        sys.stdout.write(csv_replies.frame_csv(rows) if output is Format.csv else rows.to_string(index=False) + "\n")
    for text, refusal in errors.items():
        console.warn_refused(text, refusal)
    return int(bool(errors))
