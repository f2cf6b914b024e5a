"""Fits what ships beside the starter: the HAR baseline, the jump at earnings, and the live update.

Usage: fit_updates.py FOLDER, which holds the long tables and us_earnings.csv. A set reads no price after its own day.
"""

import sys
from datetime import date
from functools import partial
from itertools import pairwise
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from nextclose.bands import LEVELS, MAX_HORIZON
from nextclose.evaluation import corpus
from nextclose.evaluation.outcomes import returns_after, with_outcomes
from nextclose.kernels import side_by_side
from nextclose.market.bars import HIGH, LOW, OPEN, PRICES, VOLUME
from nextclose.market.calendars import Markets
from nextclose.market.clock import utc_now
from nextclose.market.panel import Panel
from nextclose.models import fitted, live
from nextclose.models.baselines import BASELINES
from nextclose.models.baselines.har import har_inputs
from nextclose.models.distribution import pinball
from nextclose.models.earnings import Coming, Constants, ordinary_deviations, with_jumps
from nextclose.models.registry import Registry
from nextclose.models.today import Today
from nextclose.sources.local.source import LocalSource

YEARS = 2016, 2019, 2022, 2024
STEPS, YEARS_LEARNED = 10, 7
WIDTH, BATCHES, BATCH = 24, 4000, 1024
MIRRORED = 0.3  # of outcomes outside KRX. Which way a gap goes on has not held there from one period to the next.
# Of each table: every so manyth series, and its weight. Most listings are small, and few ask for those.
TABLES = {"krx": (2, 1.0), "us": (1, 2.0), "krx_more": (12, 1.0), "us_more": (8, 0.5), "other": (2, 0.5)}
random = np.random.default_rng(0)


def until(year):
    return date(year, 12, 30)


def save(name, year, **numbers):
    np.savez_compressed(fitted.FOLDER / f"{name}-{until(year)}.npz", **numbers)


def loaded(folder, table, every):
    source = LocalSource([folder / f"{table}.parquet", folder / "us_earnings.csv"], Markets(), utc_now)
    return corpus.Corpus.load(source, sorted(each.ticker for each in source.members("LOCAL"))[::every]).panel


def fit_har(panel):
    origins = with_outcomes(panel := corpus.until(panel, until(YEARS[0])), MAX_HORIZON)
    origins = origins[(origins.rows - origins.floors > 250) & (origins.rows % 3 == 0)]
    inputs, actual = har_inputs(origins), returns_after(origins, MAX_HORIZON)
    slopes = np.linalg.lstsq(inputs, np.log(np.abs(actual) + 0.005), rcond=None)[0]
    for _ in range(8):  # to a gamma regression of the moves' sizes, by Fisher's scoring
        slopes += np.linalg.lstsq(inputs, np.abs(actual) / np.exp(inputs @ slopes) - 1, rcond=None)[0]
    sizes = np.quantile(np.abs(actual) / np.exp(inputs @ slopes), np.abs(2 * np.array(LEVELS) - 1), axis=0).T
    save("har", YEARS[0], slopes=slopes, quantiles=sizes * np.sign(np.array(LEVELS) - 0.5))


def evenings(panel, share):
    """A share of the origins, with the starter's quantiles. Before 2017 no version is unseen, and the first answers."""
    origins, versions = with_outcomes(panel, STEPS), Registry(fitted.FOLDER).versions("starter")
    origins = origins[origins.dates > np.datetime64(until(YEARS[0] - YEARS_LEARNED))]
    knots = np.empty((len(origins), STEPS, len(LEVELS)))
    for card, own in versions.answering(np.maximum(origins.dates, np.datetime64(versions.first_unseen))):
        quantiles = partial(versions.load(card).quantiles, steps=STEPS)
        knots[own] = np.concatenate(list(side_by_side(quantiles, origins[own].in_parts(100_000))))
    kept = random.random(len(origins)) < share
    return origins[kept], knots[kept]


def is_learned(origins, year):
    last_days = origins.panel.dates[origins.rows + STEPS]
    return (origins.dates > np.datetime64(until(year - YEARS_LEARNED))) & (last_days <= np.datetime64(until(year)))


def fit_earnings(origins, knots, year):
    kept = is_learned(origins, year) & (random.random(len(origins)) < 0.6)
    origins, knots = origins[kept], knots[kept]
    coming, actual, deviations = Coming.at(origins), returns_after(origins, STEPS), ordinary_deviations(knots)

    def loss(numbers):
        said = with_jumps(
            knots, coming.variances(STEPS, deviations, constants := Constants(*numbers)), coming.is_covered, constants
        )
        return 100 * np.mean(pinball(said, actual, LEVELS) / np.maximum(deviations, 0.012)[:, None])

    save(
        "earnings",
        year,
        constants=minimize(
            loss,
            Constants(0, 0.5, 0, 1, 0, 0),
            method="L-BFGS-B",
            options={"maxiter": 12, "eps": 1e-3},
        ).x,
    )


def examples(origins, knots, weight):
    """Each origin with the day that followed, at its open and at its close."""
    has_open = np.isfinite(origins.panel.values[OPEN, origins.rows + 1])
    origins, knots = origins[has_open], knots[has_open]
    # The update serves any model, and quotes that lack a range or a volume.
    for name, own in (("naive", origins.rows % 10 == 0), ("har", origins.rows % 10 == 1)):
        knots[own] = BASELINES[name].quantiles(origins[own], STEPS)
    values, ones = origins.panel.values[:, origins.rows + 1], np.ones(len(origins))
    values[[HIGH, LOW]] *= np.where(random.random(len(origins)) < 0.15, np.nan, 1)
    values[VOLUME] *= np.where(random.random(len(origins)) < 0.25, np.nan, 1)
    opened, high, low, close = np.log(values[PRICES] / origins.closes)
    today = Today(close, opened, high, low, values[VOLUME], ones, 0 * ones, ones)
    has_news = (
        Coming.at(origins).once_opened(opened, ordinary_deviations(knots))[1]
        if any(origins.panel.earnings)
        else 0 * ones
    )
    unit, at_open, at_close = live.inputs_of(knots, origins, today, has_news)
    actual, (medians, squares) = returns_after(origins, STEPS), live.later_days(knots / unit[:, None, None])
    moves = [(actual - each[:, None]) / unit[:, None] for each in (opened, close)]
    is_mirrored = ~origins.calendars.are("KRX") & (random.random(len(origins)) < MIRRORED)
    moves = [np.where(is_mirrored[:, None], 2 * medians[..., 0] - each, each) for each in moves]
    columns = at_open, at_close, *moves, medians, squares, weight * np.clip(unit, 0.015, 0.05)
    return [each.astype(np.float32) for each in columns], {year: is_learned(origins, year) for year in YEARS}


def fit_live(columns, rows, year):
    tf.experimental.numpy.experimental_enable_numpy_behavior()
    sizes, numbers = (columns[0].shape[1], WIDTH, WIDTH, live.OUTPUTS), {}
    for layer, shape in enumerate(pairwise(sizes), start=1):
        numbers[f"weights{layer}"] = tf.Variable(random.normal(0, (layer < 3) * 0.5 / shape[0] ** 0.5, shape))
        numbers[f"bias{layer}"] = tf.Variable(np.zeros(shape[1]))
    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(0.005, BATCHES), weight_decay=0.05)
    step_weights = np.arange(1, STEPS + 1)[:, None] ** -1.5

    @tf.function(autograph=False)
    def step(at_open, at_close, from_open, from_close, medians, squares):
        loss, variables = 0, list(numbers.values())
        with tf.GradientTape() as tape:
            for inputs, actual, left in ((at_open, from_open, np.ones(BATCH)), (at_close, from_close, np.zeros(BATCH))):
                outputs = live.outputs_of(tf.experimental.numpy, numbers, inputs)
                miss = actual[..., None] - live.from_the_quote(
                    tf.experimental.numpy, outputs, medians, squares, left, left
                )
                loss += tf.reduce_mean(miss * (np.array(LEVELS) - tf.cast(miss < 0, miss.dtype)) * step_weights)
        optimizer.apply(tape.gradient(loss, variables), variables)

    *arrays, weights = columns
    for chosen in random.choice(rows, (BATCHES, BATCH), p=(shares := weights[rows].astype(float)) / shares.sum()):
        step(*(each[chosen].astype(float) for each in arrays))
    save("live", year, **{name: each.numpy().astype(np.float32) for name, each in numbers.items()})


def main(folder):
    panels = {table: loaded(folder, table, every) for table, (every, _) in TABLES.items()}
    fit_har(Panel.join([panels["krx"], panels["us"]]))
    parts = []
    for table, panel in panels.items():
        origins, knots = evenings(panel, share=0.6)
        for year in YEARS if table == "us" else ():
            fit_earnings(origins, knots, year)
        parts.append(examples(origins, knots, TABLES[table][1]))
    columns = [np.concatenate(each) for each in zip(*(own for own, _ in parts), strict=True)]
    for year in YEARS:
        fit_live(columns, np.flatnonzero(np.concatenate([learned[year] for _, learned in parts])), year)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
