"""`nextclose train`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextclose.app.cli import console
from nextclose.app.cli.models import print_card

if TYPE_CHECKING:
    from nextclose.models.card import Card

ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings: see docs/models.md.")]
Recipe = Annotated[str | None, typer.Option(help="classic: the tutorial's pipeline, on one ticker's price levels.")]
Strategy = Annotated[str | None, typer.Option(help="direct (default), seq2seq or recursive.")]
Epochs = Annotated[float | None, typer.Option(help="Passes over the windows. Default: by the size of the data.")]
ARCH_HELP = "lstm (default), gru, simple_rnn, transformer and others: see docs/models.md."
_FEW_TICKERS = 50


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
    config_file: ConfigFile = None,
) -> None:
    """Train a network and store it as a new version. The default model does not change."""
    from nextclose.models import networks
    from nextclose.models.config import configure
    from nextclose.models.registry import check_name
    from nextclose.training import trainer

    config = configure(
        config_file,
        arch=arch,
        strategy=strategy,
        window=window,
        truncate=truncate,
        epochs=epochs,
        seed=seed,
        recipe=recipe,
    )
    with console.open_workspace() as workspace, console.progress() as report:
        registry, parent = workspace.registry, None
        if fine_tune:
            parent, config = trainer.parent_of(registry, fine_tune, config, console.day(until))
        networks.check(config)
        check_name(name := name or ("classic" if config.recipe == "classic" else config.arch))
        histories = console.histories(workspace, wanted, console.day(until), report)
        rivals = {card.version: card for card in (registry.starter, parent.card if parent else registry.starter)}
        trained = trainer.train(
            histories, config, name, parent=parent, rivals=list(map(registry.load, rivals.values())), progress=report
        )
        trained.store(registry)
    print_card(trained.card)
    for line in _cautions(trained.card):
        print(line)
    ticker = histories[0].ticker.code
    print(f'\nTry it with `nextclose forecast {ticker} --model {name}`, or send "model": "{name}" to a running server.')
    if config.recipe != "classic":
        print(f"`nextclose models promote {name}` asks the gate to make it the default.")


def _cautions(card: "Card") -> list[str]:
    assert card.training
    own = {score.market: score for score in card.own_scores}
    lines = [
        f"On {score.market}'s validation days it is worse than {score.model}."
        for score in card.scores
        if score.pinball < own[score.market].pinball
    ]
    if not any(score.model == "starter" for score in card.scores):
        lines.append("The starter has seen these validation days, so the two cannot be compared fairly.")
        if card.training.tickers < _FEW_TICKERS and not card.training.fine_tuned_from:
            lines.append("A model of so few tickers is usually worse than the starter: consider --fine-tune starter.")
    return lines
