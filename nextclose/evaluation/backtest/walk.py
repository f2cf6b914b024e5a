"""Scoring models on past days that they have not seen. With refits, run it in a process that is nextclose's own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import chain, product
from pathlib import Path
from typing import Any

from nextclose.errors import InvalidRequestError, LookAheadError, TooLittleHistoryError
from nextclose.evaluation.backtest import runner
from nextclose.evaluation.backtest.functions import Function, called
from nextclose.evaluation.backtest.outsiders import Outsiders
from nextclose.evaluation.backtest.plan import Listed, Plan, read_origins
from nextclose.evaluation.backtest.result import REFERENCES, BacktestResult
from nextclose.evaluation.backtest.tasks import Packed, Task, Trainer
from nextclose.evaluation.corpus import Corpus, load_corpus
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.panel import Panel
from nextclose.models.config import DEFAULT_HORIZON, Config, configure
from nextclose.models.registry import Versions
from nextclose.progress import Progress, silent
from nextclose.sources.files.forecasts import ForecastRows

DEFAULT = "default"  # the contender that stands for the default model
_DEFAULT_SPAN = timedelta(days=410)  # surely longer than the default days and their outcomes
_SEEDS_TO_COMPARE = 3  # runs of each recipe, where it is to be told from another trained model
_LONGEST_OUTCOME = timedelta(days=45)


@dataclass(frozen=True)
class BacktestOptions:
    models: Sequence[str] = ()
    refitted: Sequence[tuple[str, Config]] = ()  # trained as the test walks
    start: date | None = None
    end: date | None = None
    horizon: int = DEFAULT_HORIZON
    refit_every: int = 250
    seeds: int | None = None
    origins: Path | None = None
    scheduler: str | None = None
    trainer: Trainer | None = None  # of those that are refitted
    outside: ForecastRows | None = None  # of the user's functions

    def __post_init__(self) -> None:
        if self.refit_every < 1 or (self.seeds is not None and self.seeds < 1):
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
        # What the user's own columns are worth shows only beside the same network without them.
        found["-".join(words)] = config.model_copy(update={"past": (), "known": ()})
        found["+".join(["-".join(words), *config.columns])] = config
    return list(found.items())


def backtest(
    workspace: Workspace,
    data: "Data | None",
    options: BacktestOptions,
    market: str | None = None,
    progress: Progress = silent,
) -> BacktestResult:
    contenders, corpus, plan = prepared(workspace, data, options, market, progress)
    if options.outside is None:
        return replace(run(workspace, plan, contenders, options, progress), left_out=corpus.left_out)
    series_of = {ticker.code: series for series, ticker in enumerate(corpus.panel.tickers)}
    outsiders = Outsiders.of(options.outside, corpus.panel, series_of, date.min, options.horizon)
    result = run(workspace, outsiders.plan, contenders, options, progress).beside(outsiders)
    return replace(result, left_out=corpus.left_out)


def prepared(
    workspace: Workspace, data: "Data | None", options: BacktestOptions, market: str | None, progress: Progress
) -> tuple[dict[str, Versions], Corpus, Plan]:
    """The stored contenders, the prices, and the origins that none of them has seen."""
    workspace.follow_promotions()
    configs = _checked_configs(options)
    has_any = options.models or configs or options.outside is not None
    names: list[str | None] = [*options.models, *REFERENCES] if has_any else [None, *REFERENCES]
    contenders = {name or DEFAULT: workspace.registry.versions(name) for name in names}
    listed = read_origins(options.origins) if options.origins else None
    wanted = [versions.columns for versions in contenders.values()] + [config.columns for _, config in configs]
    columns = tuple(dict.fromkeys(chain(*wanted)))
    # Today's largest stocks are those that went on to grow.
    chosen_on = _earliest_start(workspace, contenders, options, listed)
    corpus = load_corpus(workspace, data, None, chosen_on, market, progress, columns)
    return contenders, corpus, _plan(corpus.panel, contenders, options, listed)


def run(
    workspace: Workspace, plan: Plan, contenders: dict[str, Versions], options: BacktestOptions, progress: Progress
) -> BacktestResult:
    configs, days, tasks = _checked_configs(options), plan.days, list[Task]()
    for name, versions in contenders.items():
        for card, own in versions.answering(days):
            card.refuse_beyond(plan.sheet.horizon)
            tasks += plan.scoring(name, Packed.of(card.version, workspace.registry.catalogue.folder(card)), days[own])
    stored = {name: versions.first.training.tickers for name, versions in contenders.items() if versions.first.training}
    seeds = options.seeds or (_SEEDS_TO_COMPARE if len(configs) + len(stored) > 1 else 1)
    for (name, config), seed in product(configs, range(seeds)):
        seeded = config.model_copy(update={"seed": config.seed + seed})
        tasks += plan.refitting(
            f"{name} refitted" if name in contenders else name, seeded, options.refit_every, options.trainer
        )
    kept = runner.run(tasks, plan.origins.panel, workspace.settings.home / "backtests", options.scheduler, progress)
    return BacktestResult.of(plan, tasks, kept, stored)


def with_functions(
    workspace: Workspace,
    data: "Data | None",
    options: BacktestOptions,
    functions: Sequence[Function],
    market: str | None,
    progress: Progress,
) -> BacktestOptions:
    """With their rows. They are called in the caller's process, since a function may not travel to another."""
    plan = prepared(workspace, data, replace(options, models=[*options.models, *REFERENCES]), market, progress)[2]
    return replace(options, outside=called(functions, plan, progress))


def _checked_configs(options: BacktestOptions) -> list[tuple[str, Config]]:
    if not options.refitted:
        return []
    from nextclose.models import networks

    for _, config in options.refitted:
        networks.check(config)
    return [
        (name, each.model_copy(update={"steps": max(each.steps, options.horizon)})) for name, each in options.refitted
    ]


def _starts(contenders: dict[str, Versions], listed: Listed | None) -> list[date]:
    """The default starts, best first: where each version's unseen days begin. Listed origins are all wanted."""
    earliest = max(versions.first_unseen for versions in contenders.values())
    seen = {card.trained_until for versions in contenders.values() for card in versions.cards if card.trained_until}
    starts = sorted((day for day in seen if day >= earliest), reverse=True)
    return starts[-1:] if listed else starts


def _earliest_start(
    workspace: Workspace, contenders: dict[str, Versions], options: BacktestOptions, listed: Listed | None
) -> date:
    """No later than the first day that the plan will have."""
    starts, last_origin = _starts(contenders, listed), workspace.day_before_the_end(options.end, _LONGEST_OUTCOME)
    unseen = next((day for day in starts if day <= last_origin), min(starts, default=None))
    first_listed = min(days.min().item() for days in listed.values()) if listed else None
    return options.start or unseen or first_listed or workspace.day_before_the_end(options.end, _DEFAULT_SPAN)


def _plan(panel: Panel, contenders: dict[str, Versions], options: BacktestOptions, listed: Listed | None) -> Plan:
    name, versions = max(contenders.items(), key=lambda entry: entry[1].first_unseen)
    seen, start = versions.first_unseen, options.start
    if seen == date.min or (start and start >= seen):
        return Plan.of(panel, start, options.end, options.horizon, listed)
    unseen = None
    for day in _starts(contenders, listed):
        with suppress(TooLittleHistoryError):
            unseen = Plan.of(panel, day, options.end, options.horizon, listed)
            break
    if unseen and start is None:
        return unseen
    cause = f"The model {name} has seen prices up to {seen}, so earlier days cannot test it."
    if unseen:
        refusal = SeenDaysError(f"{cause} Start on {seen} or later.")
        refusal.unseen_from = seen
    else:
        assert versions.first.training
        config = versions.first.training.config
        refusal = SeenDaysError(f"{cause} Give an arch, such as {config.arch!r}, to train as the test walks.")
        refusal.refit = config
    refusal.cause = cause
    raise refusal
