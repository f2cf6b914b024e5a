"""`nextclose backtest`"""

import shlex
from collections.abc import Iterator
from datetime import date, datetime
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextclose.app.cli import console, train
from nextclose.refusals import LookAhead, TooLittleHistory

if TYPE_CHECKING:
    from nextclose.market.cleaning import History
    from nextclose.models.card import Card
    from nextclose.models.config import Config
    from nextclose.models.registry import Registry
    from nextclose.training.backtest.plan import Plan

_SHOWN = (
    "market",
    "model",
    "origins",
    "pinball",
    "vs_garch",
    "vs_naive",
    "mae",
    "rmse",
    "mape",
    "direction",
    "cover50",
    "cover80",
    "cover95",
)


def backtest(
    wanted: console.Tickers = None,
    model: Annotated[list[str] | None, typer.Option(help="A stored model or a baseline. Repeat for several.")] = None,
    first: Annotated[
        datetime | None,
        console.day_option("--from", help="Default: the first day that no model has seen, or a year back."),
    ] = None,
    last: Annotated[datetime | None, console.day_option("--to", help="The last day to forecast from.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write an HTML page and CSV tables here.")] = None,
    arch: Annotated[list[str] | None, typer.Option(help=f"Train as the test walks. {train.ARCH_HELP}")] = None,
    window: Annotated[list[int] | None, typer.Option(help="Repeat, as --arch, for a sweep.")] = None,
    strategy: train.Strategy = None,
    recipe: train.Recipe = None,
    epochs: train.Epochs = None,
    config_file: train.ConfigFile = None,
    refit_every: Annotated[int, typer.Option(min=1, metavar="DAYS", help="Trading days between refits.")] = 250,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Train each configuration this many times.")] = 1,
    origins: Annotated[Path | None, typer.Option(metavar="CSV", help="Score only these ticker,as_of pairs.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Score models on past days that they have not seen, beside naive and garch."""
    from nextclose.training.backtest import runner
    from nextclose.training.backtest.findings import REFERENCES, Findings
    from nextclose.training.backtest.tasks import Packed

    refits = arch or window or strategy or recipe or epochs or config_file
    configs = dict(_sweep(arch, window, config_file, strategy=strategy, recipe=recipe, epochs=epochs)) if refits else {}
    with console.open_workspace() as workspace, console.progress() as progress:
        workspace.follow_promotions()
        registry = workspace.registry
        names: list[str | None] = [*(model or []), *REFERENCES] if model or configs else [None, *REFERENCES]
        cards = {name or "default": _least_informed(registry, name, console.day(first)) for name in names}
        histories = console.histories(workspace, wanted, None, progress)
        plan = _plan(histories, cards, console.day(first), console.day(last), origins, wanted or [])
        tasks = [
            task
            for name, card in cards.items()
            for task in plan.scoring(name, Packed.of(card.version, registry.folder(card)))
        ]
        for (name, config), seed in product(configs.items(), range(seeds)):
            seeded = config.model_copy(update={"seed": config.seed + seed})
            tasks += plan.refitting(f"{name} refitted" if name in cards else name, seeded, refit_every)
        findings = Findings.of(
            tasks, runner.run(tasks, histories, workspace.settings.home / "backtests", scheduler, progress)
        )
    print(f"Forecasts from {plan.days[0]} to {plan.days[-1]} of {len(plan.origins)} tickers, ten steps each.")
    console.print_table(findings.ranking.to_dict("records"), _SHOWN)  # type: ignore[arg-type]
    print("", *findings.verdicts(), sep="\n")
    if configs and seeds == 1:
        print("These verdicts are of one training run each: --seeds 3 adds how much reruns differ.")
    if report:
        from nextclose.app.report.page import write_report

        print(f"The report is {write_report(findings, plan, report)}")


def _sweep(
    archs: list[str] | None, windows: list[int] | None, file: Path | None, **options: Any
) -> "Iterator[tuple[str, Config]]":
    from nextclose.models import networks
    from nextclose.models.config import configure

    for arch, window in product(archs or (None,), windows or (None,)):
        config = configure(file, arch=arch, window=window, **options)
        networks.check(config)
        words = ["classic" if config.recipe == "classic" else None, config.arch, window and f"w{window}"]
        yield "-".join(map(str, filter(None, words))), config


def _least_informed(registry: "Registry", name: str | None, first: date | None) -> "Card":
    try:
        return registry.choose(name, first)
    except LookAhead:
        return registry.choose(name)  # refused below, with a command that works


def _plan(
    histories: "list[History]",
    cards: "dict[str, Card]",
    first: date | None,
    last: date | None,
    origins: Path | None,
    wanted: list[str],
) -> "Plan":
    from nextclose.training.backtest.plan import Plan

    name, card = max(cards.items(), key=lambda entry: entry[1].trained_until or date.min)
    seen = card.trained_until
    if seen is None or (first and first >= seen):
        return Plan.of(histories, first, last, origins)
    command = [
        "nextclose",
        "backtest",
        *wanted,
        *(["--to", str(last)] if last else []),
        *(["--origins", str(origins)] if origins else []),
    ]
    try:
        unseen = Plan.of(histories, seen, last, origins)
        if first is None:
            return unseen
        command += [
            word for each in cards if each not in ("default", "garch", "naive") for word in ("--model", each)
        ] + ["--from", str(seen)]
    except TooLittleHistory:
        assert card.training
        config = card.training.config
        command += [
            *(["--recipe", "classic"] if config.recipe == "classic" else []),
            "--arch",
            config.arch,
            *(["--from", str(first)] if first else []),
        ]
    raise LookAhead(
        f"The model {name} has seen prices up to {seen}, so earlier days cannot test it. "
        f"This would work: {shlex.join(command)}"
    )
