"""Fan charts of forecasts, of paths and of a portfolio."""

import io
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nextclose.bands import BANDS
from nextclose.engine.results import PLOTTED_DAYS, Forecast
from nextclose.engine.risk_result import Risk
from nextclose.errors import InvalidRequestError
from nextclose.market.bars import Bars, Floats

MOST_PLOTTED = 12
INK, BLUE = "#1c2330", "#2b63c6"
_HANGUL_FONTS = (
    "Malgun Gothic",
    "Apple SD Gothic Neo",
    "Noto Sans CJK KR",
    "Noto Sans CJK JP",
    "Noto Sans KR",
    "NanumGothic",
)


class Chart(Figure):
    """A figure that a notebook shows, though pyplot and its global state know nothing of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def fans(forecasts: Sequence[Forecast], on: Axes | None = None) -> Figure:
    """One under another. `on` takes a single forecast."""
    if len(forecasts) > MOST_PLOTTED:
        raise InvalidRequestError(f"A plot takes up to {MOST_PLOTTED} tickers, and there are {len(forecasts)}.")
    figure = (on and on.get_figure(root=True)) or Chart(figsize=(9, 4 * len(forecasts)), layout="constrained")
    for axes, forecast in zip(
        [on] if on else figure.subplots(len(forecasts), squeeze=False)[:, 0], forecasts, strict=True
    ):
        past = _plotted(forecast)
        _draw(axes, past.dates.tolist(), past.close, forecast.rows(len(forecast.dates)), forecast.currency)
        title = f"{_label(forecast)} after {forecast.as_of}, by {forecast.model.name}"
        axes.set_title(title, loc="left", fontfamily=_fonts(), parse_math=False)
    return figure


def with_paths(forecasts: Sequence[Forecast], paths: Sequence[Floats]) -> Figure:
    figure = fans(forecasts)
    for axes, forecast, prices in zip(figure.axes, forecasts, paths, strict=True):
        days = len(_plotted(forecast)) - 1 + np.arange(len(forecast.dates) + 1)
        axes.plot(days, np.insert(prices, 0, forecast.last_close, axis=1).T, color=INK, lw=0.4, alpha=0.4)
    return figure


def portfolio(risk: Risk) -> Figure:
    figure = Chart(figsize=(11, 4.4), layout="constrained")
    fan, bars = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw(fan, [risk.as_of], np.array([risk.value]), risk.band_rows(), risk.currency)
    fan.set_title(f"The portfolio after {risk.as_of}, by {risk.model.name}", loc="left", parse_math=False)
    largest = sorted(risk.shares, key=lambda each: abs(each.share_of_es))[-MOST_PLOTTED:]
    bars.barh(range(len(largest)), [each.share_of_es for each in largest], color=BLUE)
    labels = [_label(each.forecast) for each in largest]
    bars.set_yticks(range(len(largest)), labels, fontfamily=_fonts(), parse_math=False)
    bars.xaxis.set_major_formatter("{x:.0%}")
    bars.set_title(f"Share of the {min(risk.confidence):.0%} ES on {risk.dates[-1]}", loc="left")
    bars.grid(axis="x", alpha=0.25)
    return figure


def _plotted(forecast: Forecast) -> Bars:
    assert forecast.recent is not None
    return forecast.recent.bars[-PLOTTED_DAYS:]


def _fonts() -> list[str]:
    return ["DejaVu Sans", *(name for name in _HANGUL_FONTS if name in font_manager.get_font_names())]


def _label(forecast: Forecast) -> str:
    """With no font for Hangul, a word is left out rather than drawn as boxes."""
    has_hangul = len(_fonts()) > 1
    return " ".join(word for word in (forecast.ticker, forecast.name) if word and (has_hangul or word.isascii()))


def _draw(axes: Axes, past: list[date], closes: Floats, rows: Sequence[dict[str, Any]], currency: str | None) -> None:
    days = [str(day) for day in (*past, *(row["date"] for row in rows))]
    ahead = range(len(past) - 1, len(days))

    def path(field: str) -> list[float]:
        return [closes[-1], *(row[field] for row in rows)]

    for band, strength in zip(sorted(BANDS, reverse=True), (0.14, 0.24, 0.36), strict=True):
        axes.fill_between(
            ahead, path(f"lo_{band}"), path(f"hi_{band}"), color=BLUE, alpha=strength, lw=0, label=f"{band}% band"
        )
    axes.plot(ahead, path("close"), color=BLUE, ls="--", label="median")
    if len(closes) > 1:
        axes.plot(closes, color=INK, label="close")
    ticks = range(len(days) - 1, -1, -10 if len(days) > 30 else -5)
    axes.set_xticks(ticks, [days[tick] for tick in ticks], fontsize=8)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel(currency or "")
    axes.grid(alpha=0.25)
    axes.legend(ncols=5, frameon=False, fontsize=9, loc="upper center", bbox_to_anchor=(0.5, -0.08))
