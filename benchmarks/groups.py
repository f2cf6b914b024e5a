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

from benchmarks import data
from nextclose.bands import LEVELS
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import clean
from nextclose.market.samples import sample
from nextclose.market.tickers import SAMPLES, parse
from nextclose.models.baselines import BASELINES
from nextclose.models.baselines.averages import recent_size
from nextclose.models.distribution import pinball
from nextclose.models.figures import prob_up
from nextclose.models.model import Origins, predict
from tests.prices import read_path


def scored(model, origins):
    """One row an origin, with the quantiles and outcomes behind it."""
    quantiles, actual = data.quantiles(model, origins), data.outcomes(origins)
    inside = (quantiles[..., 1] <= actual) & (actual <= quantiles[..., 5])

    def column(of):
        return np.concatenate([np.broadcast_to(of(each.history), len(each.history))[each.rows] for each in origins])

    def trailing(values, days):
        return pd.Series(values).rolling(days, min_periods=1)

    rows = pd.DataFrame(
        {
            "market": column(lambda history: history.ticker.market.name),
            "month": column(lambda history: history.dates.astype("datetime64[M]")),
            "cover80": 100 * inside.mean(axis=1),
            "loss": pinball(quantiles, actual, LEVELS).mean(axis=1),
            "volatility": column(lambda history: recent_size(history.returns)),
            "price": column(lambda history: history.bars.close),
            "liquidity": column(lambda history: trailing(history.bars.close * history.bars.volume, 60).median()),
            "after_halt": column(
                lambda history: (
                    trailing(np.isin(np.arange(len(history)), np.searchsorted(history.dates, history.halted)), 10).max()
                    > 0
                )
            ),
            "days": column(lambda history: np.arange(1, len(history) + 1)),
        }
    )
    return rows, quantiles, actual


def coverage(name, rows):
    """With its standard error, clustered by month."""
    mean = rows["cover80"].mean()
    misses = (rows["cover80"] - mean).groupby(rows["month"]).sum()
    return {"group": name, "origins": len(rows), "cover80": mean, "se": misses.std() * np.sqrt(len(misses)) / len(rows)}


def blanked(origins, columns):
    for each in origins:
        bars = replace(each.history.bars, values=each.history.bars.values.copy())
        bars.values[columns] = np.nan
        history = clean(bars)
        yield Origins(history, np.minimum(np.searchsorted(history.dates, each.dates), len(history) - 1))


def snippets(origins, random):
    """Series with long pasts, of which the user has only 20 to 60 days."""
    for each in origins:
        for row in random.choice(each.rows, 4):
            known = Origins.with_outcomes(
                clean(each.history.bars[max(0, row - random.integers(19, 60)) : row + 11]), data.STEPS
            )
            if len(known):
                yield Origins(known.history, known.rows[-1:])


def unlike_series():
    files = [data.SHARED / "data/KS11.csv", data.SHARED / "formats/investing_ko_USDKRW.csv"]
    return [
        clean(bars)
        for bars in (
            *(read_path(path) for path in files),
            *(sample(parse(code, Markets())).bars for code in SAMPLES),
        )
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
    (model, _), series = data.stored(arguments.model), data.histories()
    origins = data.between(series, model.card.trained_until, arguments.to, every=2)
    rows, quantiles, actual = scored(model, origins)
    chance, inside = (
        prob_up(predict(model, origins, data.STEPS), origins),
        (quantiles[..., 1] <= actual) & (actual <= quantiles[..., 5]),
    )
    markets = {market: (rows["market"] == market).to_numpy() for market in ("KRX", "US")}

    data.show(
        [
            {"market": market, **{f"step {step + 1}": 100 * inside[own, step].mean() for step in range(10)}}
            for market, own in markets.items()
        ],
        1,
    )
    data.show(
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
    recent = data.histories([data.SHARED / "data/krx_market.parquet"])
    eventful = [each for each in recent if len(each.halted) or each.dates[0] > np.datetime64("2023-11-01")]
    events = scored(model, data.between(eventful, max(model.card.trained_until, date(2024, 1, 1))))[0]
    groups = {
        "ten days after a halt": events[events["after_halt"]],
        "new listings, 20 to 60 days": events[events["days"] <= 60],
        "files of 20 to 60 days": scored(model, list(snippets(origins, np.random.default_rng(0))))[0],
        **{
            history.ticker.code: scored(model, [Origins.with_outcomes(history, data.STEPS)])[0]
            for history in unlike_series()
        },
    }
    data.show([coverage(name, group) for name, group in groups.items()], 1)
    rose = actual > 0
    data.show(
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
        crash = data.between(series, "2020-02-01", "2020-04-30")
        tables = {
            each.card.name: scored(each, crash)[0].groupby("market")[["cover80", "loss"]].mean() * [1, 1e4]
            for each in (model, BASELINES["garch"])
        }
        data.show(pd.concat(tables, names=["February to April 2020"]).reset_index(), 1)
    elif model.card.trained_until.year < 2023:
        blanks = {"nothing": [], "volume": [4], "all but the close": [0, 1, 2, 4]}
        data.show(
            [
                {
                    "set": name,
                    "blanked": label,
                    **benchmark.figures(data.quantiles(model, list(blanked(benchmark.origins, columns)))),
                }
                for name in ("krx", "us")
                for benchmark in [data.Benchmark(name, series)]
                for label, columns in blanks.items()
            ]
        )


if __name__ == "__main__":
    main()
