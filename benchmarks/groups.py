"""Do the bands hold for everyone? Usage: python -m benchmarks.groups MODEL [--to DATE] [--plot FILE]

MODEL may be the year of a starter.
Everything is measured on days after the model's last, except the indices and FX, which use their whole histories.
"""

import argparse
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import harness
from nextclose.bands import LEVELS
from nextclose.evaluation.outcomes import returns_after, with_outcomes
from nextclose.features.rolling import averages
from nextclose.forecasting.batch import in_batches
from nextclose.market.bars import COLUMNS
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import HALTED, clean
from nextclose.market.origins import Origins
from nextclose.market.tickers import SAMPLES, parse
from nextclose.models.baselines import BASELINES
from nextclose.models.distribution import pinball
from nextclose.sources.samples import sample
from tests.prices import read_path


def scored(model, origins):
    """One row an origin, with the quantiles and outcomes behind it."""
    quantiles, actual = harness.quantiles(model, origins), returns_after(origins, harness.STEPS)
    inside = (quantiles[..., 1] <= actual) & (actual <= quantiles[..., 5])

    panel = origins.panel
    series = panel.each_row(np.arange(len(panel)))

    def trailing(values, days):
        return pd.Series(values).groupby(series).rolling(days, min_periods=1)

    rows = pd.DataFrame(
        {
            "market": harness.markets_of(origins),
            "month": origins.dates.astype("datetime64[M]"),
            "cover80": 100 * inside.mean(axis=1),
            "loss": pinball(quantiles, actual, LEVELS).mean(axis=1),
            "volatility": averages(panel.returns**2, origins.rows, origins.floors, 0.06)[0],
            "price": origins.closes,
            "liquidity": trailing(panel.close * panel.volume, 60).median().to_numpy()[origins.rows],
            "after_halt": trailing(panel.skipped, 10).max().to_numpy()[origins.rows] > 0,
            "days": origins.rows + 1 - origins.floors,
        }
    )
    return rows, quantiles, actual


def coverage(name, rows):
    """With its standard error, clustered by month."""
    mean = rows["cover80"].mean()
    misses = (rows["cover80"] - mean).groupby(rows["month"]).sum()
    return {"group": name, "origins": len(rows), "cover80": mean, "se": misses.std() * np.sqrt(len(misses)) / len(rows)}


def blanked(origins, columns):
    series = [origins.panel.bars(each) for each in range(len(origins.panel))]
    is_blank = np.isin(np.arange(len(COLUMNS)), columns)[:, None]
    panel = clean([replace(bars, values=np.where(is_blank, np.nan, bars.values)) for bars in series]).panel
    return Origins.as_of(panel, origins.series, origins.dates)


def snippets(origins, random):
    """Series with long pasts, of which the user has only 20 to 60 days."""
    cut = [
        each.panel.bars(each.series[0])[max(0, row - random.integers(19, 60)) : row + 11]
        for each in origins.by_series()
        for row in random.choice(each.rows - each.floors, 4)
    ]
    known = with_outcomes(clean(cut).panel, harness.STEPS)
    return known[np.diff(known.series, append=-1) != 0]


def unlike_series():
    files = [harness.SHARED / "data/KS11.csv", harness.SHARED / "formats/investing_ko_USDKRW.csv"]
    return [
        clean([bars]).panel
        for bars in (*map(read_path, files), *(sample(parse(code, Markets())).bars for code in SAMPLES))
    ]


def draw(markets, path):
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    bands, chances = figure.subplots(1, 2)
    for market, (quantiles, actual, chance) in markets.items():
        bands.plot(100 * np.array(LEVELS), 100 * (actual[..., None] <= quantiles).mean(axis=(0, 1)), "o-", label=market)
        bins = (
            pd.DataFrame({"said": chance.ravel(), "got": actual.ravel() > 0})
            .groupby(pd.qcut(chance.ravel(), 10))
            .mean()
        )
        chances.plot(100 * bins["said"], 100 * bins["got"], "o-")
    bands.set(title="Quantiles", xlabel="level, %", ylabel="outcomes at or below it, %")
    chances.set(title="prob_up, by tenth", xlabel="said, %", ylabel="closed higher, %")
    for axes in (bands, chances):
        axes.axline((50, 50), slope=1, color="grey", lw=1, ls="--")
    bands.legend()
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--to", default="2100-01-01")
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    (model, _), series = harness.stored(arguments.model), harness.panel()
    origins = harness.between(series, model.card.trained_until, arguments.to, every=2)
    rows, quantiles, actual = scored(model, origins)
    chance, inside = (
        np.concatenate(list(in_batches(model, origins, harness.STEPS, lambda batch: batch.table().columns["prob_up"]))),
        (quantiles[..., 1] <= actual) & (actual <= quantiles[..., 5]),
    )
    markets = {market: (rows["market"] == market).to_numpy() for market in ("KRX", "US")}

    harness.show(
        [
            {"market": market, **{f"step {step + 1}": 100 * inside[own, step].mean() for step in range(10)}}
            for market, own in markets.items()
        ],
        1,
    )
    harness.show(
        [
            {
                "market": market,
                "fifth of": name,
                **rows[own].groupby(pd.qcut(rows[own][name], 5, labels=range(1, 6)))["cover80"].mean(),
            }
            for market, own in markets.items()
            for name in ("volatility", "price", "liquidity")
        ],
        1,
    )
    # The whole market's last year has the listings and halts that the long tables lack.
    recent = clean(harness.read_series(harness.SHARED / "data/krx_market.parquet"))
    is_new = recent.given.dates[recent.given.starts] > np.datetime64("2023-11-01")
    eventful = recent.panel.select(np.flatnonzero(is_new | (recent.given.count(recent.found == HALTED) > 0)))
    events = scored(model, harness.between(eventful, max(model.card.trained_until, date(2024, 1, 1))))[0]
    groups = {
        "ten days after a halt": events[events["after_halt"]],
        "new listings, 20 to 60 days": events[events["days"] <= 60],
        "files of 20 to 60 days": scored(model, snippets(origins, np.random.default_rng(0)))[0],
        **{panel.ticker.code: scored(model, with_outcomes(panel, harness.STEPS))[0] for panel in unlike_series()},
    }
    harness.show([coverage(name, group) for name, group in groups.items()], 1)
    rose = actual > 0
    harness.show(
        [
            {
                "market": market,
                "brier": np.square(chance - rose)[own].mean(),
                "base rate's": rose[own].var(axis=0).mean(),
                "said": chance[own].mean(),
                "rose": rose[own].mean(),
            }
            for market, own in markets.items()
        ],
        4,
    )
    if arguments.plot:
        draw({market: (quantiles[own], actual[own], chance[own]) for market, own in markets.items()}, arguments.plot)

    if model.card.trained_until.year < 2020:
        crash = harness.between(series, "2020-02-01", "2020-04-30")
        tables = {
            each.card.name: scored(each, crash)[0].groupby("market")[["cover80", "loss"]].mean() * [1, 1e4]
            for each in (model, BASELINES["garch"])
        }
        harness.show(pd.concat(tables, names=["February to April 2020"]).reset_index(), 1)
    elif model.card.trained_until.year < 2023:
        blanks = {"nothing": [], "volume": [4], "all but the close": [0, 1, 2, 4]}
        harness.show(
            [
                {
                    "set": name,
                    "blanked": label,
                    **benchmark.figures(harness.quantiles(model, blanked(benchmark.origins, columns))),
                }
                for name in ("krx", "us")
                for benchmark in [harness.Benchmark(name, series)]
                for label, columns in blanks.items()
            ]
        )


if __name__ == "__main__":
    main()
