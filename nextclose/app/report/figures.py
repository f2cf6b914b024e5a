"""The reports' figures, as inline SVG. Names stay in the page, where the browser has fonts for them."""

import io
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from nextclose.bands import BANDS
from nextclose.evaluation.backtest.result import REFERENCES, BacktestResult
from nextclose.forecasting.plots import BLUE, INK

_MONTHS_NAMED = 5


def closes_and_returns(path: pd.DataFrame) -> str:
    fields = ["actual", "close", "lo_80", "hi_80"]
    returns = 100 * (path[fields].div(path["last_close"], axis=0) - 1)
    panels = _panels(2)
    step = path["step"].iloc[0] if "step" in path else 1
    titles = "Next-day close" if step == 1 else f"The close {step} days ahead", "The same as returns, %"
    for axes, values, title in zip(panels, (path, returns), titles, strict=True):
        if values["lo_80"].notna().any():
            axes.fill_between(
                path["date"], values["lo_80"], values["hi_80"], color=BLUE, alpha=0.18, lw=0, label="80% band"
            )
        axes.yaxis.set_major_formatter("{x:,.10g}")
        axes.plot(path["date"], values["actual"], color=INK, lw=1, label="real")
        axes.plot(path["date"], values["close"], color=BLUE, lw=1.2, label="predicted")
        axes.set_title(title, loc="left")
        _date_axis(axes)
    return _side_by_side(panels)


def coverage(result: BacktestResult) -> str:
    covers = {name: each.scores.metrics(["step"]) for name, each in result.contenders.items() if not each.is_point}
    bands = [band for band in BANDS if covers["garch"][f"cover{band}"].notna().any()]
    panels = _panels(len(bands))
    for axes, band in zip(panels, bands, strict=True):
        for name, table in covers.items():
            axes.plot(table[f"cover{band}"], marker=".", **_style(result.contenders, name))  # type: ignore[arg-type]
        axes.axhline(band, color=INK, lw=1.5)
        axes.set(
            xlabel="step", xticks=range(1, result.steps + 1, 1 + result.steps // 11), xlim=(0.5, result.steps + 0.5)
        )
        axes.set_title(f"Outcomes inside the {band}% band, %", loc="left")
    return _side_by_side(panels)


def skill_over_time(result: BacktestResult) -> str:
    (axes,) = panels = _panels(1)
    months = pd.DatetimeIndex(result.over_time.index).strftime("%Y-%m")
    for name in result.contenders:
        axes.plot(result.over_time[name].to_numpy(), marker=".", **_style(result.contenders, name))  # type: ignore[arg-type]
    axes.set_title("Percent less loss than garch, by month", loc="left")
    named = range(0, len(months), 1 + len(months) // _MONTHS_NAMED)
    axes.set_xticks(named, months[named])
    axes.set_xlim(-0.5, len(months) - 0.5)
    return _side_by_side(panels)


def learning_curves(by_model: Mapping[str, pd.DataFrame]) -> str | None:
    if not (curves := {name: curve for name, curve in by_model.items() if len(curve)}):
        return None
    panels = _panels(2)
    for axes, part in zip(panels, ("training", "validation"), strict=True):
        for name, curve in curves.items():
            loss = curve[f"{part}_loss"]
            axes.plot(curve["epoch"], 100 * loss / loss.iloc[0], marker=".", **_style(by_model, name))  # type: ignore[arg-type]
        axes.set_xlabel("epoch")
        axes.set_title(f"{part.capitalize()} loss, % of the first checkpoint's", loc="left")
    return _side_by_side(panels)


def heat_map(result: BacktestResult) -> str | None:
    swept = sorted(
        (each.config.arch, each.config.window, name) for name, each in result.contenders.items() if each.config
    )
    if len(swept) < 2:
        return None
    garch = "garch", result.contenders["garch"].scores
    skill = np.array([result.contenders[name].scores.metrics(["step"], garch)["vs_garch"] for *_, name in swept])
    (axes,) = _panels(1, width=11, height=1.2 + 0.4 * len(swept))
    reach = 1.7 * np.abs(skill).max()  # pale enough to read the figures on
    steps = result.sheet.steps
    axes.pcolormesh(
        np.arange(len(steps) + 1) - 0.5, np.arange(len(swept) + 1) - 0.5, skill, cmap="RdBu", vmin=-reach, vmax=reach
    )
    for (row, column), value in np.ndenumerate(skill):
        axes.text(column, row, f"{value:+.1f}", ha="center", va="center")
    labels = [
        f"{arch}, window {window}{''.join(name.partition('+')[1:]).replace('+', ' + ')}" for arch, window, name in swept
    ]
    axes.set_yticks(range(len(swept)), labels, parse_math=False)
    axes.set(xlabel="step", xticks=range(len(steps)), xticklabels=steps)
    axes.invert_yaxis()
    axes.grid(False)
    axes.set_title("Percent less loss than garch", loc="left")
    return f'<div class="wide heat">{_svg(axes)}</div>'


def _style(names: Iterable[str], name: str) -> dict[str, object]:
    if name in REFERENCES:
        return {"label": name, "color": "#6b7280", "ls": "--" if name == "garch" else ":"}
    place = [each for each in names if each not in REFERENCES].index(name)
    return {"label": name, "color": colormaps["tab10"](place % 10), "ls": "-" if place < 10 else "-."}


def _panels(count: int, width: float = 4.6, height: float = 3.3) -> list[Axes]:
    """Each is a figure of its own, so that a phone can put one under another."""
    panels = [Figure(figsize=(width, height), layout="constrained").subplots() for _ in range(count)]
    for axes in panels:
        axes.grid(alpha=0.25)
    return panels


def _side_by_side(panels: list[Axes]) -> str:
    return f'<div class="panels">{"".join(map(_svg, panels))}</div>'


def _date_axis(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _svg(axes: Axes) -> str:
    figure, (handles, labels) = axes.get_figure(root=True), axes.get_legend_handles_labels()
    assert figure
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        if handles:
            columns = int(np.clip(44 // (max(map(len, labels)) + 3), 1, 3))
            figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]
