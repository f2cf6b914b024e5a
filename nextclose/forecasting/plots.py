"""Fan charts of forecasts."""

import io
from collections.abc import Sequence
from datetime import date
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nextclose.bands import BANDS
from nextclose.errors import InvalidRequestError
from nextclose.forecasting.results import PLOTTED_DAYS, Forecast
from nextclose.market.bars import Floats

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
        past = forecast.recent(PLOTTED_DAYS)
        draw_fan(axes, past.dates.tolist(), past.close, forecast.rows(), forecast.currency)
        if quote := forecast.live:
            axes.plot(len(past) - 0.5, quote.price, "o", color=INK, ms=4)
        title = f"{label_of(forecast)} after {forecast.as_of}{' and a quote' * bool(quote)}, by {forecast.model.name}"
        axes.set_title(title, loc="left", fontfamily=fonts(), parse_math=False)
    return figure


def fonts() -> list[str]:
    return ["DejaVu Sans", *(name for name in _HANGUL_FONTS if name in font_manager.get_font_names())]


def label_of(forecast: Forecast) -> str:
    """With no font for Hangul, a word is left out rather than drawn as boxes."""
    has_hangul = len(fonts()) > 1
    return " ".join(word for word in (forecast.ticker, forecast.name) if word and (has_hangul or word.isascii()))


def draw_fan(
    axes: Axes, past: list[date], closes: Floats, rows: Sequence[dict[str, Any]], currency: str | None
) -> None:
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
