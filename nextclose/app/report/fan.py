"""The fan chart of `forecast --plot`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nextclose.models.quantiles import BANDS

INK, BLUE = "#1c2330", "#2b63c6"
_HANGUL_FONTS = (
    "Malgun Gothic",
    "Apple SD Gothic Neo",
    "Noto Sans CJK KR",
    "Noto Sans CJK JP",
    "Noto Sans KR",
    "NanumGothic",
)


def draw_fans(forecasts: Sequence[Mapping[str, Any]], path: Path) -> None:
    """From decoded replies that hold their `prices`."""
    figure = Figure(figsize=(9, 4 * len(forecasts)), layout="constrained")
    installed = [name for name in _HANGUL_FONTS if name in font_manager.get_font_names()]
    for axes, forecast in zip(figure.subplots(len(forecasts), squeeze=False)[:, 0], forecasts, strict=True):
        _draw(axes, forecast)
        # With no font for Hangul, a word is left out rather than drawn as boxes.
        words = [word for word in (forecast["ticker"], forecast["name"]) if word and (installed or word.isascii())]
        title = f"{' '.join(words)} after {forecast['as_of']}, by {forecast['model']['name']}"
        axes.set_title(title, loc="left", fontfamily=["DejaVu Sans", *installed], parse_math=False)
    figure.savefig(path, dpi=130)


def _draw(axes: Axes, forecast: Mapping[str, Any]) -> None:
    past, rows = forecast["prices"], forecast["forecast"]
    days = [row["date"] for row in (*past, *rows)]
    ahead = range(len(past) - 1, len(days))

    def path(field: str) -> list[float]:
        return [forecast["last_close"], *(row[field] for row in rows)]

    for band, strength in zip(sorted(BANDS, reverse=True), (0.14, 0.24, 0.36), strict=True):
        axes.fill_between(
            ahead, path(f"lo_{band}"), path(f"hi_{band}"), color=BLUE, alpha=strength, lw=0, label=f"{band}% band"
        )
    axes.plot(ahead, path("close"), color=BLUE, ls="--", label="median")
    axes.plot([row["close"] for row in past], color=INK, label="close")
    ticks = range(len(days) - 1, -1, -10)
    axes.set_xticks(ticks, [days[tick] for tick in ticks], fontsize=8)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel(forecast["currency"] or "")
    axes.grid(alpha=0.25)
    axes.legend(ncols=5, frameon=False, fontsize=9, loc="upper center", bbox_to_anchor=(0.5, -0.08))
