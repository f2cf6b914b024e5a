"""Forecasts and other rows as the CSV that leaves nextclose."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson
import pandas as pd

from nextclose.app.replies import printable
from nextclose.bands import FIGURES
from nextclose.engine.options import ForecastOptions
from nextclose.errors import NextcloseError
from nextclose.models.figures import quantile_field


def flat_rows(body: bytes) -> list[dict[str, Any]]:
    """An encoded forecast as rows that stand alone. A table has no other place for a warning."""
    forecast = orjson.loads(body)
    first = {"ticker": forecast["ticker"], "as_of": forecast["as_of"]}
    notices = " ".join(notice["code"] for notice in forecast["notices"])
    shared = {"last_close": forecast["last_close"], "model": forecast["model"]["version"], "notices": notices}
    rows, us_day = [], forecast["overnight"] and forecast["overnight"]["date"]
    touches = {
        name: touch[field]
        for touch in forecast.get("touch", ())
        for name, field in zip(_touch_fields(touch["price"]), ("prob_close", "prob_intraday"), strict=True)
    }
    for row in forecast["forecast"]:
        # These come last, so that no earlier column moves with what is asked for.
        quantiles = {quantile_field(level): price for level, price in row.pop("quantiles", {}).items()}
        last = {"volatility": row.pop("volatility"), "overnight": us_day, **quantiles, **touches}
        rows.append(first | row | shared | last)
    return rows


def _touch_fields(price: float) -> tuple[str, str]:
    return f"touch{price:.12g}", f"touch{price:.12g}_intraday"


def batch_csv(outcomes: Iterable[tuple[str, bytes | NextcloseError]], options: ForecastOptions) -> str:
    """A ticker that failed has one row, with its `error`."""
    rows: list[dict[str, Any]] = []
    for requested, outcome in outcomes:
        if isinstance(outcome, NextcloseError):
            rows.append({"ticker": printable(requested), "error": outcome.code})
        else:
            rows += flat_rows(outcome)
    fields = ["ticker", "as_of", "step", "date", *FIGURES, "last_close", "model", "notices", "volatility", "overnight"]
    touches = dict.fromkeys(field for price in options.touch for field in _touch_fields(price))
    return as_csv(rows, [*fields, *map(quantile_field, options.quantiles), *touches, "error"])


def frame_csv(rows: pd.DataFrame, header: bool = True) -> str:
    words = {name: rows[name].astype("category").map(inert) for name in ("ticker", "model")}
    return rows.assign(**words).to_csv(index=False, header=header, lineterminator="\n")


def as_csv(rows: Sequence[Mapping[str, Any]], fields: Sequence[str] | None = None) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, fields or list(rows[0]))
    writer.writeheader()
    writer.writerows({name: inert(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue()


def inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
