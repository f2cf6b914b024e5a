"""`nextclose train`"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.models import print_card

ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings: see docs/models.md.")]
Recipe = Annotated[str | None, typer.Option(help="classic: the tutorial's pipeline, on one ticker's price levels.")]
Strategy = Annotated[str | None, typer.Option(help="direct (default), seq2seq or recursive.")]
Epochs = Annotated[float | None, typer.Option(help="Passes over the windows. Default: by the size of the data.")]
Past = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Learn from a column of yours that is known up to the origin."),
]
Known = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Learn from a column of yours that is known ahead.")
]
ARCH_HELP = "lstm (default), gru, simple_rnn, transformer and others: see docs/models.md."


def train(
    wanted: console.Tickers = None,
    name: Annotated[str | None, typer.Option(help="Default: the architecture's.")] = None,
    arch: Annotated[str | None, typer.Option(help=ARCH_HELP)] = None,
    strategy: Strategy = None,
    window: Annotated[int | None, typer.Option(help="Days that the network reads. Default: 10.")] = None,
    truncate: Annotated[
        int | None, typer.Option(help="Carry the state along each series; cut gradients at this many days.")
    ] = None,
    until: Annotated[datetime | None, console.day_option(help="Read no price after this day.")] = None,
    epochs: Epochs = None,
    seed: int | None = None,
    recipe: Recipe = None,
    fine_tune: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from this model, such as starter.")
    ] = None,
    past: Past = None,
    known: Known = None,
    config_file: ConfigFile = None,
    market: console.MarketName = None,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page here that draws predicted against real closes.")
    ] = None,
) -> None:
    """Train a network and store it as a new version. The default model does not change."""
    from nextclose.models.config import configure
    from nextclose.training import run

    settings = {"arch": arch, "strategy": strategy, "window": window, "truncate": truncate}
    config = configure(config_file, **settings, epochs=epochs, seed=seed, recipe=recipe, past=past, known=known)
    with console.open_workspace() as workspace, console.progress() as progress:
        trained = run.train(workspace, wanted or None, config, name, console.day(until), fine_tune, market, progress)
    console.warn_left_out(trained.left_out)
    print_card(trained.card)
    print(*trained.cautions(), sep="\n")
    name = trained.name
    example = "FILE" if trained.card.columns else trained.example
    print(f'\nTry it with `nextclose forecast {example} --model {name}`, or send "model": "{name}" to a server.')
    if trained.card.serves_any_series:
        print(f"`nextclose models promote {name}` asks the gate to make it the default.")
    if report:
        from nextclose.app.report.page import write_training_report

        print(f"The report is {write_training_report(trained, report)}")
