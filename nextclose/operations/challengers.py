"""Changing the default model, by hand and by the schedule's challengers."""

from contextlib import suppress
from datetime import date
from itertools import chain

from nextclose.errors import SourceUnavailableError, UnknownModelError
from nextclose.evaluation.corpus import Corpus
from nextclose.forecasting.workspace import Workspace
from nextclose.models.config import configure
from nextclose.models.registry.catalogue import SCHEDULED
from nextclose.operations import gate
from nextclose.operations.promotions import Promotions
from nextclose.progress import Progress
from nextclose.records import decisions, runs
from nextclose.records.decisions import Decision
from nextclose.records.runs import Report
from nextclose.training.isolation import isolated

MOST_WAITING = 3
_TRAINING_SIZES = {"KRX": 800, "US": 300}
# Taught on stocks alone, a challenger forgets the other kinds of series.
_OTHER_KINDS = {
    "cash": ("BIL", "SHY"),
    "bonds": ("AGG", "IEF", "TLT", "LQD", "HYG", "TIP", "148070"),
    "commodities": ("GLD", "SLV", "USO", "DBC", "132030"),
    "stocks": ("SPY", "QQQ", "IWM", "EEM", "EFA", "XLE", "XLF", "XLV", "VNQ", "069500", "229200", "133690"),
    "leveraged": ("TQQQ", "SSO", "SOXL", "TNA", "TMF", "122630", "233740"),
    "inverse": ("SH", "PSQ", "SQQQ", "TZA", "UVXY", "114800", "252670"),
    "coins": ("BTC/USD", "ETH/USD", "XRP/USD", "LTC/USD", "DOGE/USD", "XLM/USD", "BNB/USD"),
}
# A few more years teach little, and a sample of the market adds its own noise. Halfway back to the starter is best.
_RECIPE = {"learning_rate": 0.001, "epochs": 0.15, "market_shuffle": 0.2, "parent_share": 0.5}


def promotions_of(workspace: Workspace, rules: gate.Rules = gate.RULES) -> Promotions:
    return Promotions(workspace.registry, workspace.database, workspace.source, workspace.clock, rules)


def promote(workspace: Workspace, wanted: str, force: bool = False) -> Decision:
    with runs.exclusive(workspace.database, workspace.settings.home):
        return promotions_of(workspace).consider(workspace.registry.choose(wanted), force)


def roll_back(workspace: Workspace) -> str:
    """Returns the version that is undone. It waits for no lock, since it may be urgent."""
    undone = decisions.roll_back(workspace.database, workspace.clock())
    workspace.follow_promotions()
    return undone


def judge_challengers(workspace: Workspace, rules: gate.Rules) -> Report:
    """Hold the run lock."""
    promotions, said, cause = promotions_of(workspace, rules), [], None
    for card in [*promotions.new_starter(), *promotions.waiting()]:
        try:
            decision = promotions.consider_challenger(card) if card.name == SCHEDULED else promotions.consider(card)
        except gate.CannotJudgeError as refusal:
            said.append(f"{card.version} waits. {refusal}")
            cause = cause or refusal.cause
            continue
        except UnknownModelError as refusal:
            decision = promotions.reject(card, refusal.detail)
        said.append(f"{card.version} {decision.verdict} ({decision.reason}).")
    promotions.prune()
    return Report(" ".join(said) or "no challenger", cause)


def train_challenger(workspace: Workspace, rules: gate.Rules) -> Report:
    """Hold the run lock."""
    promotions = promotions_of(workspace, rules)
    if len(promotions.waiting()) >= MOST_WAITING:
        return Report(f"Skipped: {MOST_WAITING} challengers are waiting to be judged.", "challengers_waiting")
    try:
        until = promotions.next_training_day()
    except gate.CannotJudgeError as refusal:
        return Report(f"Skipped: the gate could not judge a new challenger. {refusal}", refusal.cause)
    if until is None:
        return Report("Skipped: there are no new prices to learn from.", "no_new_prices")
    return Report(isolated(workspace, _fine_tune_the_starter, until))


def _fine_tune_the_starter(workspace: Workspace, until: date, progress: Progress) -> str:
    """Always from the starter: each week's small errors then cannot pile up."""
    from nextclose.training import trainer

    catalogue, tickers = workspace.registry.catalogue, [*workspace.watchlist()[0], *chain(*_OTHER_KINDS.values())]
    parent, config = trainer.parent_of(
        catalogue.folder(workspace.registry.choose("starter", until)),
        configure(workspace.settings.train_config, _RECIPE),
    )
    for market, size in _TRAINING_SIZES.items():
        # With no listing there is still the watchlist, and the gate is stricter with a narrow model.
        with suppress(SourceUnavailableError):
            tickers += gate.sample_of_universes(workspace.source, {market: size})[market]
    panel = Corpus.load(workspace.source, list(dict.fromkeys(tickers)), until).despite_outages().panel
    trained = trainer.train(panel, config, SCHEDULED, parent=parent, clock=workspace.clock, progress=progress)
    trained.store(catalogue)
    return f"{trained.card.version} trained on {len(panel)} tickers"
