"""`nextclose backtest` and `nextclose score`"""

import shlex
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextclose.app.cli import console, train
from nextclose.errors import LookAheadError
from nextclose.models.config import DEFAULT_HORIZON

if TYPE_CHECKING:
    from nextclose.evaluation.backtest.result import BacktestResult
    from nextclose.evaluation.backtest.walk import BacktestOptions, SeenDaysError


def backtest(
    wanted: console.Tickers = None,
    model: Annotated[list[str] | None, typer.Option(help="A stored model or a baseline. Repeat for several.")] = None,
    first: Annotated[
        datetime | None,
        console.day_option("--from", help="Default: the first day that no model has seen, or a year back."),
    ] = None,
    last: Annotated[datetime | None, console.day_option("--to", help="The last day to forecast from.")] = None,
    report: console.ReportFolder = None,
    arch: Annotated[list[str] | None, typer.Option(help=f"Train as the test walks. {train.ARCH_HELP}")] = None,
    window: Annotated[list[int] | None, typer.Option(help="Repeat, as --arch, for a sweep.")] = None,
    strategy: train.Strategy = None,
    recipe: train.Recipe = None,
    epochs: train.Epochs = None,
    past: train.Past = None,
    known: train.Known = None,
    config_file: train.ConfigFile = None,
    refit_every: Annotated[int, typer.Option(min=1, metavar="DAYS", help="Trading days between refits.")] = 250,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="Train each this many times. Default: 3 if networks are compared."),
    ] = None,
    origins: Annotated[Path | None, typer.Option(metavar="CSV", help="Score only these ticker,as_of pairs.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    horizon: console.Horizon = DEFAULT_HORIZON,
    market: console.MarketName = None,
) -> None:
    """Score models on past days that they have not seen, beside naive and garch."""
    from nextclose.evaluation.backtest import walk
    from nextclose.training.run import refitted

    settings = {"strategy": strategy, "recipe": recipe, "epochs": epochs, "past": past, "known": known}
    swept = walk.sweep(arch or (), window or (), config_file, **settings)
    period = console.day(first), console.day(last)
    options = walk.BacktestOptions(
        model or (), swept, *period, horizon, refit_every, seeds, origins, scheduler, refitted
    )
    with console.open_workspace() as workspace, console.progress() as progress:
        try:
            result = walk.backtest(workspace, wanted or None, options, market, progress)
        except walk.SeenDaysError as refusal:
            command = ["nextclose", "backtest", *(wanted or ()), *(["--market", market] if market else ())]
            raise LookAheadError(
                f"{refusal.cause} This would work: {shlex.join(command + _remedy(refusal, options))}"
            ) from refusal
    _print(result, report)


def score(
    file: Annotated[Path, typer.Argument(help="Rows of ticker, as_of, step or date, and close, bands or quantiles.")],
    prices: console.OwnPrices = None,
    market: console.MarketName = None,
    report: console.ReportFolder = None,
) -> None:
    """Score anyone's forecasts beside starter, har, garch and naive."""
    from nextclose.evaluation.backtest import judging

    with console.open_workspace() as workspace, console.progress() as progress:
        result = judging.score(workspace, file, prices or None, market, progress)
    _print(result, report)


def _print(result: "BacktestResult", report: Path | None) -> None:
    from nextclose.evaluation.backtest.result import SHOWN

    console.warn_left_out(result.left_out)
    print(result.heading)
    console.print_table(result.ranking.to_dict("records"), SHOWN)
    print("direction is the percent of moves whose sign the median had. always_up is that of always saying up.")
    if len(result.screening):
        print("\nRanking each day's stocks by their median return, with standard errors. Costs are ignored.")
        console.print_table(result.screening.to_dict("records"), decimals=3)
    print("", *result.verdicts(), *result.remarks, sep="\n")
    if report:
        from nextclose.app.report.page import write_report

        print(f"The report is {write_report(result, report)}")


def _remedy(refusal: "SeenDaysError", options: "BacktestOptions") -> list[str]:
    """The options of a backtest that no model has seen."""
    flags: list[tuple[str, object]] = [("--to", options.end), ("--origins", options.origins)]
    flags.append(("--horizon", options.horizon != DEFAULT_HORIZON and options.horizon))
    if config := refusal.refit:
        recipe = None if config.recipe == "default" else config.recipe
        flags += [("--recipe", recipe), ("--arch", config.arch), ("--from", options.start)]
        flags += [*(("--past", column) for column in config.past), *(("--known", column) for column in config.known)]
    else:
        flags += [*(("--model", name) for name in options.models), ("--from", refusal.unseen_from)]
    return [str(word) for flag in flags if flag[1] for word in flag]
