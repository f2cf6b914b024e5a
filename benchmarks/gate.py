"""How often the gate errs, for each length and margin. Usage: python -m benchmarks.gate MODEL

MODEL, trained to the end of 2019, is the champion. Challengers trained to the same day are judged on
every stretch of 2020 to 2022, on the gate's own reference stocks.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import harness
from nextclose.bands import LEVELS
from nextclose.evaluation import corpus
from nextclose.evaluation.outcomes import returns_after
from nextclose.evaluation.significance import compare
from nextclose.market.calendars import Markets
from nextclose.market.clock import utc_now
from nextclose.models.baselines import BASELINES
from nextclose.models.config import Config, configure
from nextclose.models.distribution import pinball
from nextclose.models.network import spec_of
from nextclose.operations import gate
from nextclose.progress import silent
from nextclose.sources.local.source import LocalSource
from nextclose.training import trainer
from nextclose.training.dataset import Dataset
from nextclose.training.recipe import DefaultRecipe
from nextclose.training.trained import Trained


def on_shuffled_inputs(series, card):
    """A network that can have learned nothing from its inputs, under the given card."""
    config = configure(members=1, epochs=1, refit=False)
    dataset = Dataset.of(series, spec_of(config).with_newest_names(series), config.seed)
    np.random.default_rng(0).shuffle(dataset.inputs.table)
    recipe = DefaultRecipe(dataset, config, None, silent)
    recipe.train()
    return Trained(recipe.network, card)


def daily(model, origins):
    quantiles, actual = harness.quantiles(model, origins), returns_after(origins, harness.STEPS)
    inside = (quantiles[..., 1] <= actual) & (actual <= quantiles[..., 5])
    markets = harness.markets_of(origins)
    rows = pd.DataFrame({"loss": pinball(quantiles, actual, LEVELS).mean(axis=1), "cover": 100 * inside.mean(axis=1)})
    return rows.groupby([markets, origins.dates]).mean()


def passes(challenger, champion, garch, start, rules, narrow):
    for market in gate.REFERENCE_SIZES:
        own, held, base = (days.loc[market][start:].head(rules.days) for days in (challenger, champion, garch))
        row = {
            "vs_champion": 100 * (1 - own["loss"].sum() / held["loss"].sum()),
            "vs_garch": 100 * (1 - own["loss"].sum() / base["loss"].sum()),
            "cover80": own["cover"].mean(),
            "champion_cover80": held["cover"].mean(),
            "verdict": compare([own["loss"].to_numpy()], [held["loss"].to_numpy()]).verdict,
        }
        if gate.faults_of(row, narrow, rules):
            return False
    return True


def main(name):
    (champion, _), series = harness.stored(name), harness.panel()
    codes = gate.sample_of_universes(LocalSource(harness.TABLES, Markets(), utc_now), gate.REFERENCE_SIZES)
    reference = series.select(
        [place for place, each in enumerate(series.tickers) if each.code in codes[each.market.name]]
    )
    origins = harness.between(reference, "2020-01-01", "2022-12-10")
    past = corpus.until(series, champion.card.trained_until)
    parent, tuning = trainer.parent_of(harness.stored(name)[1], Config())
    models = {
        "champion": champion,
        "garch": BASELINES["garch"],
        "fine-tuned": trainer.train(harness.every(4, past), tuning, "any", parent=parent, rivals=None).model,
        "60 stocks": trainer.train(harness.every(11, past), configure(members=1, epochs=3), "any", rivals=None).model,
        "3 stocks": trainer.train(past.select(range(3)), Config(), "any", rivals=None).model,
        "shuffled inputs": on_shuffled_inputs(harness.every(5, past), champion.card).model,
    }
    days = {label: daily(model, origins) for label, model in models.items()}
    garch = days.pop("garch")
    pairs = {label: (label, "champion") for label in days if label != "champion"} | {
        "champion, against 60 stocks": ("champion", "60 stocks")
    }
    starts = pd.date_range("2020-01-01", "2022-06-01", freq="W")
    rows = []
    for label, (own, held) in pairs.items():
        gains = 100 * (1 - days[own]["loss"].groupby(level=0).sum() / days[held]["loss"].groupby(level=0).sum())
        rows.append({"challenger": label, **{f"true gain, {market}": gain for market, gain in gains.items()}})
        for length in (20, 40, 60, 120):
            for margin in (0.0, 0.1, 0.3, 1.0) if length == gate.RULES.days else (gate.RULES.margin,):
                rules = replace(gate.RULES, days=length, margin=margin)
                shares = [passes(days[own], days[held], garch, start, rules, own == "3 stocks") for start in starts]
                rows[-1][f"{length} d, {margin}%"] = f"{np.mean(shares):.0%}"
    harness.show(rows)


if __name__ == "__main__":
    main(sys.argv[1])
