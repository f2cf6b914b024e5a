"""Scoring models on past days that they have not seen. With refits, run it in a process that is nextclose's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from nextclose.engine.corpus import load_corpus
from nextclose.engine.data import Data
from nextclose.engine.workspace import Workspace
from nextclose.errors import InvalidRequestError, LookAheadError, TooLittleHistoryError
from nextclose.market.cleaning import History
from nextclose.models.card import Card
from nextclose.models.config import DEFAULT_HORIZON, Config, configure
from nextclose.models.registry import Registry
from nextclose.training.backtest import runner
from nextclose.training.backtest.plan import Listed, Plan, read_origins
from nextclose.training.backtest.result import REFERENCES, BacktestResult
from nextclose.training.backtest.tasks import Packed
from nextclose.training.progress import Progress, silent

DEFAULT = "default"  # the contender that stands for the default model
_DEFAULT_SPAN = timedelta(days=410)  # surely longer than the default days and their outcomes


@dataclass(frozen=True)
class BacktestOptions:
    models: Sequence[str] = ()
    refitted: Sequence[tuple[str, Config]] = ()  # trained as the test walks
    start: date | None = None
    end: date | None = None
    horizon: int = DEFAULT_HORIZON
    refit_every: int = 250
    seeds: int = 1
    origins: Path | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if min(self.refit_every, self.seeds) < 1:
            raise InvalidRequestError("refit_every and seeds must be at least 1.")


class SeenDaysError(LookAheadError):
    """A model has seen the days that it was to be tested on. One of these fields says what would work."""

    cause: str
    unseen_from: date | None = None
    refit: Config | None = None


def sweep(archs: Sequence[str], windows: Sequence[int], file: Path | None, **settings: Any) -> list[tuple[str, Config]]:
    """Every architecture with every window, by name. Nothing, if no setting is given."""
    if not (archs or windows or file or any(value is not None for value in settings.values())):
        return []
    found = {}
    for arch, window in product(archs or (None,), windows or (None,)):
        config = configure(file, arch=arch, window=window, **settings)
        words = dict.fromkeys([config.default_name, config.arch, *([f"w{window}"] if window else [])])
        found["-".join(words)] = config
    return list(found.items())


def backtest(
    workspace: Workspace,
    data: "Data | None",
    options: BacktestOptions,
    market: str | None = None,
    progress: Progress = silent,
) -> BacktestResult:
    workspace.follow_promotions()
    registry, configs = workspace.registry, _checked_configs(options)
    names: list[str | None] = [*options.models, *REFERENCES] if options.models or configs else [None, *REFERENCES]
    cards = {name or DEFAULT: _least_informed(registry, name, options.start) for name in names}
    for card in cards.values():
        card.refuse_beyond(options.horizon)
    listed = read_origins(options.origins) if options.origins else None
    # Today's largest stocks are those that went on to grow.
    corpus = load_corpus(workspace, data, None, _earliest_start(workspace, cards, options, listed), market, progress)
    plan = _plan(corpus.histories, cards, options, listed)
    packed = {name: Packed.of(card.version, registry.catalogue.folder(card)) for name, card in cards.items()}
    tasks = [task for name, model in packed.items() for task in plan.scoring(name, model)]
    for (name, config), seed in product(configs, range(options.seeds)):
        seeded = config.model_copy(update={"seed": config.seed + seed})
        tasks += plan.refitting(f"{name} refitted" if name in cards else name, seeded, options.refit_every)
    kept = runner.run(tasks, corpus.histories, workspace.settings.home / "backtests", options.scheduler, progress)
    return replace(BacktestResult.of(plan, tasks, kept), left_out=corpus.left_out)


def _checked_configs(options: BacktestOptions) -> list[tuple[str, Config]]:
    if not options.refitted:
        return []
    from nextclose.models import networks

    for _, config in options.refitted:
        networks.check(config)
    return [
        (name, each.model_copy(update={"steps": max(each.steps, options.horizon)})) for name, each in options.refitted
    ]


def _least_informed(registry: Registry, name: str | None, start: date | None) -> Card:
    try:
        return registry.choose(name, start)
    except LookAheadError:
        return registry.choose(name)  # refused once the prices show what would work


def _earliest_start(
    workspace: Workspace, cards: dict[str, Card], options: BacktestOptions, listed: Listed | None
) -> date:
    """No later than the first day that the plan will have."""
    seen = max((card.trained_until for card in cards.values() if card.trained_until), default=None)
    first_listed = min(days.min().item() for days in listed.values()) if listed else None
    return options.start or seen or first_listed or workspace.day_before_the_end(options.end, _DEFAULT_SPAN)


def _plan(
    histories: Sequence[History], cards: dict[str, Card], options: BacktestOptions, listed: Listed | None
) -> Plan:
    name, card = max(cards.items(), key=lambda entry: entry[1].trained_until or date.min)
    seen, start = card.trained_until, options.start
    if seen is None or (start and start >= seen):
        return Plan.of(histories, start, options.end, options.horizon, listed)
    cause = f"The model {name} has seen prices up to {seen}, so earlier days cannot test it."
    try:
        unseen = Plan.of(histories, seen, options.end, options.horizon, listed)
        if start is None:
            return unseen
        refusal = SeenDaysError(f"{cause} Start on {seen} or later.")
        refusal.unseen_from = seen
    except TooLittleHistoryError:
        assert card.training
        refusal = SeenDaysError(
            f"{cause} Give an arch, such as {card.training.config.arch!r}, to train as the test walks."
        )
        refusal.refit = card.training.config
    refusal.cause = cause
    raise refusal
