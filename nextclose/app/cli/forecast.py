"""`nextclose forecast`"""

from typing import TYPE_CHECKING, Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.console import Format
from nextclose.errors import NextcloseError
from nextclose.models.config import DEFAULT_HORIZON

if TYPE_CHECKING:
    from nextclose.forecasting.options import ForecastOptions
    from nextclose.forecasting.results import Forecast


def forecast(
    wanted: console.Data,
    as_of: console.AsOf = None,
    model: console.ModelName = None,
    market: console.MarketName = None,
    horizon: console.Horizon = DEFAULT_HORIZON,
    quantiles: console.Quantiles = None,
    touch: Annotated[
        list[str] | None, typer.Option(metavar="PRICE", help="Give the chance of reaching it, or -5%. Repeat for more.")
    ] = None,
    stop_chance: Annotated[
        list[float] | None,
        typer.Option(metavar="CHANCE", help="Give the prices that are reached with it, such as 0.1."),
    ] = None,
    overnight: console.Overnight = None,
    live: console.Live = False,
    earnings: Annotated[
        list[str] | None, typer.Option(metavar="DATE", help="A day on which the stock's results come. Repeat for more.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why the next day's band is as wide as it is.")
    ] = False,
    output: console.Output = Format.table,
    plot: console.Plot = None,
) -> int:
    """Forecast tickers or price files."""
    from nextclose.app import csv_replies, replies
    from nextclose.forecasting.forecast import forecast as forecast_of
    from nextclose.forecasting.options import (
        ONLY,
        ForecastOptions,
        Supplied,
        checked_chances,
        checked_levels,
        checked_prices,
        written_price,
    )
    from nextclose.forecasting.results import PLOTTED_DAYS

    levels, kept = checked_levels(quantiles or ()), PLOTTED_DAYS * bool(plot)
    options = ForecastOptions(
        horizon, console.day(as_of), model, levels, kept, overnight, checked_prices(map(written_price, touch or ()))
    )
    options = options._replace(
        live=live,
        stop_chance=checked_chances(stop_chance or ()),
        explain=explain,
        supplied=Supplied.of(None, {ONLY: earnings} if earnings else None),
    )
    with console.working("Loading the model and the prices"), console.open_workspace() as workspace:
        made = forecast_of(workspace, wanted, options, market)
    if plot and made:
        made.plot().savefig(plot, dpi=130)
    found = {text: each for text, each in made.answers.items() if not isinstance(each, NextcloseError)}
    if output is Format.json:
        bodies = replies.forecast_bodies(list(found), list(found.values()), options) if found else []
        print(replies.batch_body([*zip(found, bodies, strict=True), *made.errors.items()]).decode())
    elif output is Format.csv and found:
        lines = csv_replies.forecast_lines(list(found), list(found.values()), options)
        console.print_csv(csv_replies.forecast_csv(lines, options))
    for each in made.values() if output is not Format.json else ():
        if output is Format.table:
            _print(each, options)
        for notice in each.notices:
            console.warn(f"{each.ticker}: {console.words().notice(notice)} ({notice.code})")
    for text, refusal in made.errors.items():
        console.warn_refused(text, refusal)
    return int(bool(made.errors))


def _print(made: "Forecast", options: "ForecastOptions") -> None:
    say, day = console.words(), made.dates[-1]
    print(made.heading(say))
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
        for row in made.rows(options.quantiles)
    )
    for touch in made.touch(options.touch) if options.touch else ():
        chances = {"close": f"{touch.prob_close:.1%}", "intraday": f"{touch.prob_intraday:.1%}"}
        said = say("chanceOfReaching", price=made.shown(touch.price), day=day, **chances)
        print(said + say("beenThere") * bool(touch.reached_today))
    for stop in made.stops(options.stop_chance) if options.stop_chance else ():
        below, above = made.shown(stop.below), made.shown(stop.above)
        print(say("stopsWith", chance=f"{100 * stop.chance:g}%", day=day, below=below, above=above))
    if made.width:
        print(made.width.sentence(say))
