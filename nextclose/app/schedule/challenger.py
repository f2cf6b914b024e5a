"""Training the schedule's next challenger, in a process of its own."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from nextclose.app.orphans import end_with_parent
from nextclose.app.settings import Settings
from nextclose.app.workspace import Workspace
from nextclose.models.config import configure
from nextclose.models.registry import SCHEDULED
from nextclose.refusals import InvalidRequest, SourceUnavailable
from nextclose.training import corpus, gate

_TRAINING_SIZES = {"KRX": 400, "US": 120}


def train_challenger(workspace: Workspace, until: date) -> str:
    """A crash or a leak in training then costs nothing but that run."""
    starter = workspace.registry.folder(workspace.registry.starter)
    # Spawned: a fork hangs once TensorFlow has run. The parent holds the run lock, so the child must not outlive it.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), end_with_parent) as pool:
        try:
            return pool.submit(_train, workspace.settings, starter, workspace.clock(), until).result()
        except BrokenProcessPool as error:
            raise InvalidRequest("The training process died: it may have run out of memory.") from error


def _train(settings: Settings, starter: Path, now: datetime, until: date) -> str:
    with Workspace(settings, lambda: now, starter=starter) as workspace:
        registry, config = workspace.registry, configure(settings.train_config)
        broad = []
        for market, size in _TRAINING_SIZES.items():
            # With no listing there is still the watchlist, and the gate is stricter with a narrow model.
            with suppress(SourceUnavailable):
                broad += gate.spread(workspace.source, {market: size})[market]
        tickers = list(dict.fromkeys([*workspace.watchlist()[0], *broad]))
        loaded = corpus.Corpus.load(workspace.source, tickers, until).despite_outages()
        from nextclose.training import trainer

        # Always from the starter: each week's small errors then cannot pile up.
        parent, config = trainer.parent_of(registry, "starter", config, None)
        trained = trainer.train(loaded.histories, config, SCHEDULED, parent=parent, clock=workspace.clock)
        trained.store(registry)
        return f"{trained.card.version} trained on {len(loaded.histories)} tickers"
