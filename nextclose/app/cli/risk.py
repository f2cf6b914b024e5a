"""`nextclose risk`, and the commands that decide from it."""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.console import Format
from nextclose.models.config import DEFAULT_HORIZON

HoldingsFile = Annotated[Path, typer.Argument(help="A CSV or Excel file of codes or names, beside shares or values.")]
Currency = Annotated[str | None, typer.Option(help="Of the values and the losses. Default: the holdings'.")]
SkipErrors = Annotated[bool, typer.Option("--skip-errors", help="Go on without halted or unknown holdings.")]


def risk(
    file: HoldingsFile,
    confidence: Annotated[list[float] | None, typer.Option(help="Repeat for more. Default: 0.95 and 0.99.")] = None,
    horizon: console.Horizon = DEFAULT_HORIZON,
    given: Annotated[
        list[str] | None, typer.Option(metavar="TICKER=MOVE", help="Give the change if it moves so, as in KS11=-5%.")
    ] = None,
    currency: Currency = None,
    as_of: console.AsOf = None,
    model: console.ModelName = None,
    prices: console.OwnPrices = None,
    market: console.MarketName = None,
    overnight: console.Overnight = None,
    live: console.Live = False,
    skip_errors: SkipErrors = False,
    output: console.Output = Format.table,
    plot: console.Plot = None,
) -> int:
    """Give a portfolio's value at risk and expected shortfall."""
    from nextclose.app import csv_replies, replies
    from nextclose.forecasting.options import DEFAULT_CONFIDENCE, ForecastOptions, RiskOptions
    from nextclose.portfolios.risk import risk as risk_of

    asked = ForecastOptions(horizon, console.day(as_of), model, overnight=overnight, live=live)
    options = RiskOptions.of(
        asked, confidence or DEFAULT_CONFIDENCE, currency, skip_errors, dict(map(_move, given or ()))
    )
    with console.working("Forecasting the holdings"), console.open_workspace() as workspace:
        measured = risk_of(workspace, file, prices or None, options, market)
    if plot:
        measured.plot().savefig(plot, dpi=130)
    holdings, steps = measured.tables(len(measured.holdings))
    if output is Format.table:
        print(measured.heading(console.words()), end="\n\n")
        console.print_table(holdings.to_dict("records"))
        print(flush=True)
    console.warn_of(measured.notices if output is not Format.json else (), measured.errors)
    if output is Format.json:
        print(replies.risk_body(measured).decode())
    elif output is Format.csv:
        console.print_csv(csv_replies.as_csv(measured.rows()))
    else:
        console.print_table(steps.to_dict("records"))
    for sentence in measured.what_if(console.words()) if output is not Format.json else ():
        (print if output is Format.table else console.warn)(sentence)
    return 0


def _move(given: str) -> tuple[str, float | str]:
    ticker, _, move = given.rpartition("=")
    with suppress(ValueError):
        return ticker, float(move)
    return ticker or given, move


def size(
    ticker: Annotated[str, typer.Argument(help="A code or a name.")],
    loss: Annotated[float, typer.Option(help="The most that the value at risk may be, in money.")],
    confidence: float = 0.95,
    horizon: console.Horizon = DEFAULT_HORIZON,
    positions: Annotated[Path | None, typer.Option(metavar="FILE", help="What is held already.")] = None,
    short: Annotated[bool, typer.Option("--short", help="Size a short position.")] = False,
    currency: Currency = None,
    as_of: console.AsOf = None,
    model: console.ModelName = None,
    prices: console.OwnPrices = None,
    market: console.MarketName = None,
    overnight: console.Overnight = None,
    live: console.Live = False,
    skip_errors: SkipErrors = False,
    output: console.Output = Format.table,
) -> None:
    """Give the most whole shares that keep the value at risk within a loss."""
    from nextclose.app import csv_replies, replies
    from nextclose.forecasting.options import ForecastOptions, RiskOptions
    from nextclose.portfolios import sizes

    asked = ForecastOptions(horizon, console.day(as_of), model, overnight=overnight, live=live)
    options, sizing = RiskOptions.of(asked, confidence, currency, skip_errors), sizes.Sizing(ticker, loss, short)
    with console.working("Forecasting the holdings"), console.open_workspace() as workspace:
        found = sizes.size(workspace, sizing, positions, prices or None, options, market)
    if output is Format.csv:
        fields = "ticker", "shares", "value", "var", "currency", "as_of", "date"
        console.print_csv(csv_replies.as_csv([{field: getattr(found, field) for field in fields}]))
    else:
        print(replies.size_body(found).decode() if output is Format.json else found.heading(console.words()))
    console.warn_of(found.notices if output is not Format.json else (), found.errors)


def risk_history(
    file: HoldingsFile,
    first: Annotated[datetime | None, console.day_option("--from", help="Default: a year back.")] = None,
    last: Annotated[datetime | None, console.day_option("--to", help="The last day to measure from.")] = None,
    confidence: float = 0.99,
    horizon: console.Horizon = 1,
    currency: Currency = None,
    model: console.ModelName = None,
    prices: console.OwnPrices = None,
    market: console.MarketName = None,
    skip_errors: SkipErrors = False,
    output: console.Output = Format.table,
    plot: console.Plot = None,
) -> None:
    """Say whether a portfolio's value at risk held on past days."""
    from nextclose.app import csv_replies, replies
    from nextclose.evaluation.history import HistoryOptions
    from nextclose.evaluation.risk_history import risk_history as risk_history_of
    from nextclose.forecasting.options import RiskOptions

    period = HistoryOptions(console.day(first), console.day(last), model, horizon)
    options = RiskOptions.of(period.forecast_options, confidence, currency, skip_errors)
    with console.working("Replaying the days"), console.open_workspace() as workspace:
        found = risk_history_of(workspace, file, prices or None, period, options, market)
    if plot:
        found.plot().savefig(plot, dpi=130)
    if output is Format.json:
        print(replies.risk_history_body(found).decode())
    elif output is Format.csv:
        console.print_csv(csv_replies.as_csv(found.rows))
    else:
        print(*found.sentences(console.words()), sep="\n")
        if breaches := [row for row in found.rows if row["breach"]]:
            console.print_table(breaches, ["as_of", "date", "value", "var", "loss"])
    console.warn_of(found.notices if output is not Format.json else (), found.errors)


def covariance(
    wanted: console.Data,
    horizon: console.Horizon = 1,
    as_of: console.AsOf = None,
    model: console.ModelName = None,
    market: console.MarketName = None,
    overnight: console.Overnight = None,
    live: console.Live = False,
) -> int:
    """Give the covariance of the coming log returns, as CSV."""
    from nextclose.app import csv_replies
    from nextclose.forecasting.options import ForecastOptions
    from nextclose.portfolios.covariance import covariance as covariance_of

    options = ForecastOptions(horizon, console.day(as_of), model, overnight=overnight, live=live)
    with console.working("Forecasting the series"), console.open_workspace() as workspace:
        table, errors = covariance_of(workspace, wanted, options, market)
    if len(table):
        sys.stdout.write(
            table.rename(index=csv_replies.inert, columns=csv_replies.inert).to_csv(
                index_label="ticker", lineterminator="\n"
            )
        )
    console.warn_of((), errors)
    return int(bool(errors))
