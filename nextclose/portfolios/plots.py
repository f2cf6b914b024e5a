"""Charts of paths and of a portfolio."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nextclose.forecasting.plots import BLUE, INK, MOST_PLOTTED, Chart, draw_fan, fans, fonts, label_of
from nextclose.forecasting.results import PLOTTED_DAYS, Forecast
from nextclose.market.bars import Floats
from nextclose.portfolios.results import Risk


def with_paths(forecasts: Sequence[Forecast], paths: Sequence[Floats]) -> Figure:
    figure = fans(forecasts)
    for axes, forecast, prices in zip(figure.axes, forecasts, paths, strict=True):
        days = len(forecast.recent(PLOTTED_DAYS)) - 1 + np.arange(len(forecast.dates) + 1)
        axes.plot(days, np.insert(prices, 0, forecast.price, axis=1).T, color=INK, lw=0.4, alpha=0.4)
    return figure


def portfolio(risk: Risk) -> Figure:
    figure = Chart(figsize=(11, 4.4), layout="constrained")
    fan, bars = figure.subplots(1, 2, width_ratios=(3, 2))
    draw_fan(fan, [risk.as_of], np.array([risk.value]), risk.band_rows(), risk.currency)
    fan.set_title(f"The portfolio after {risk.as_of}, by {risk.model.name}", loc="left", parse_math=False)
    largest = sorted(risk.holdings, key=lambda each: abs(each.share_of_es))[-MOST_PLOTTED:]
    bars.barh(range(len(largest)), [each.share_of_es for each in largest], color=BLUE)
    labels = [label_of(each.forecast) for each in largest]
    bars.set_yticks(range(len(largest)), labels, fontfamily=fonts(), parse_math=False)
    bars.xaxis.set_major_formatter("{x:.0%}")
    bars.set_title(f"Share of the {100 * min(risk.confidence):g}% ES on {risk.dates[-1]}", loc="left")
    bars.grid(axis="x", alpha=0.25)
    return figure


def breaches(rows: pd.DataFrame, confidence: float, currency: str | None) -> Figure:
    figure = Chart(figsize=(10, 4.4), layout="constrained")
    axes, passed = figure.subplots(), rows[rows["breach"].fillna(False)]
    axes.vlines(rows["date"], 0, -rows["loss"].fillna(0), color=INK, lw=1, alpha=0.6, label="gain or loss")
    axes.plot(rows["date"], -rows["var"], color=BLUE, label=f"{100 * confidence:g}% VaR, as it was said before")
    axes.plot(passed["date"], -passed["loss"], "o", color="#c62828", label=f"breaches: {len(passed)}")
    axes.set_title("The portfolio's value at risk, and what followed", loc="left")
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel(currency or "")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
