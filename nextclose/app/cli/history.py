"""`nextclose history`"""

import sys
from datetime import datetime
from itertools import starmap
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
    output: console.Output = Format.csv,
) -> int:
    """Give what was forecast on each past day, beside what happened."""
    from nextclose.app import csv_replies, replies
    from nextclose.evaluation.history import HistoryOptions
    from nextclose.evaluation.history import history as history_of
    from nextclose.forecasting.options import checked_levels

    levels = checked_levels(quantiles or ())
    options = HistoryOptions(console.day(first), console.day(last), model, horizon, step, levels)
    with console.working("Replaying the days"), console.open_workspace() as workspace:
        replayed, errors = history_of(workspace, wanted, options, market)
        tables = list(replayed)
    if output is Format.json:
        rows = [row for table in tables for row in replies.history_rows(table, levels)]
        print(replies.encode({"rows": rows, "errors": list(starmap(replies.failure, errors.items()))}).decode())
    for place, frame in enumerate(table.to_frame() for table in tables if output is not Format.json):
        sys.stdout.write(
            csv_replies.frame_csv(frame, not place) if output is Format.csv else csv_replies.frame_table(frame)
        )
    for text, refusal in errors.items():
        console.warn_refused(text, refusal)
    return int(bool(errors))
