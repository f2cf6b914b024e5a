"""A forecast's fan chart."""

import io
from collections.abc import Sequence

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nextclose.bands import BANDS
from nextclose.engine.results import Forecast
from nextclose.errors import InvalidRequestError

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
    installed = [name for name in _HANGUL_FONTS if name in font_manager.get_font_names()]
    for axes, forecast in zip(
        [on] if on else figure.subplots(len(forecasts), squeeze=False)[:, 0], forecasts, strict=True
    ):
        _draw(axes, forecast)
        # With no font for Hangul, a word is left out rather than drawn as boxes.
        words = [word for word in (forecast.ticker, forecast.name) if word and (installed or word.isascii())]
        title = f"{' '.join(words)} after {forecast.as_of}, by {forecast.model.name}"
        axes.set_title(title, loc="left", fontfamily=["DejaVu Sans", *installed], parse_math=False)
    return figure


def _draw(axes: Axes, forecast: Forecast) -> None:
    past, rows = forecast.recent, forecast.rows(len(forecast.dates))
    assert past is not None
    days = [str(day) for day in (*past.dates, *forecast.dates)]
    ahead = range(len(past) - 1, len(days))

    def path(field: str) -> list[float]:
        return [forecast.last_close, *(row[field] for row in rows)]

    for band, strength in zip(sorted(BANDS, reverse=True), (0.14, 0.24, 0.36), strict=True):
        axes.fill_between(
            ahead, path(f"lo_{band}"), path(f"hi_{band}"), color=BLUE, alpha=strength, lw=0, label=f"{band}% band"
        )
    axes.plot(ahead, path("close"), color=BLUE, ls="--", label="median")
    axes.plot(past.close, color=INK, label="close")
    ticks = range(len(days) - 1, -1, -10)
    axes.set_xticks(ticks, [days[tick] for tick in ticks], fontsize=8)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel(forecast.currency or "")
    axes.grid(alpha=0.25)
    axes.legend(ncols=5, frameon=False, fontsize=9, loc="upper center", bbox_to_anchor=(0.5, -0.08))
