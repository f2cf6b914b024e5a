"""Forecasts and other rows as the CSV that leaves nextclose."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from nextclose.app.replies import printable
from nextclose.bands import FIGURES
from nextclose.errors import NextcloseError
from nextclose.forecasting.options import ForecastOptions, Target
from nextclose.forecasting.results import Forecast, table_of
from nextclose.forecasting.table import quantile_field

_WORDS = "ticker", "model"  # the columns of past forecasts that hold users' text


def forecast_fields(options: ForecastOptions, named: bool = False) -> list[str]:
    """What is asked for comes last, so that no earlier column moves with it."""
    fields = ["ticker", "as_of", "step", "date", *FIGURES, "last_close", "model", "notices", "volatility", "overnight"]
    fields[1:1] = ["name", "currency"] * named
    touches = dict.fromkeys(field for price in options.touch for field in _touch_fields(price))
    stops = [field for chance in options.stop_chance for field in _stop_fields(chance)]
    live = ["live_time", "live_price"] * options.may_be_live
    return [*fields, *map(quantile_field, options.quantiles), *touches, *live, *["vs_usual"] * options.explain, *stops]


def forecast_lines(
    requested: Sequence[str], forecasts: Sequence[Forecast], options: ForecastOptions, named: bool = False
) -> list[bytes]:
    """Each forecast's rows, which stand alone. A table has no other place for a warning."""
    added = defaultdict[str, list[Any]](list)
    for each in forecasts:
        cells = {
            "ticker": inert(each.ticker),
            "name": inert(" ".join((each.name or "").split())),
            "currency": each.currency,
            "last_close": each.last_close,
            "model": each.model.version,
            "notices": " ".join(notice.code for notice in each.notices),
            "overnight": each.overnight and each.overnight.date,
            "live_time": each.live and each.live.time.isoformat(timespec="seconds"),
            "live_price": each.live and each.live.price,
            "vs_usual": each.width and each.width.vs_usual,
        }
        for target, touch in zip(options.touch, each.touch(options.touch) if options.touch else (), strict=True):
            cells |= zip(_touch_fields(target), (touch.prob_close, touch.prob_intraday), strict=True)
        for stop in each.stops(options.stop_chance) if options.stop_chance else ():
            cells |= zip(_stop_fields(stop.chance), (stop.below, stop.above), strict=True)
        for name, cell in cells.items():
            added[name].append(cell)
    rows = table_of(forecasts, options.quantiles).with_columns(**added).only(forecast_fields(options, named)).cells()
    return [_lines(islice(rows, options.horizon)) for _ in forecasts]


def forecast_csv(lines: Iterable[bytes], options: ForecastOptions) -> bytes:
    return b"".join([_lines([forecast_fields(options)]), *lines])


def batch_csv(
    outcomes: Iterable[tuple[str, bytes | NextcloseError]], options: ForecastOptions, named: bool = False
) -> bytes:
    """With one more column, `error`. A ticker that failed has one row."""
    _, *others = fields = forecast_fields(options, named)
    parts = [
        _lines([[inert(text), *[None] * len(others), each.code]])
        if isinstance(each, NextcloseError)
        else each.replace(b"\r\n", b",\r\n")
        for text, each in outcomes
    ]
    return b"".join([_lines([[*fields, "error"]]), *parts])


def _touch_fields(target: Target) -> tuple[str, str]:
    field = f"touch{target}" if isinstance(target, str) else f"touch{target:.12g}"
    return field, f"{field}_intraday"


def _stop_fields(chance: float) -> tuple[str, str]:
    return f"stop{chance}_below", f"stop{chance}_above"


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode(errors="replace")


def frame_csv(rows: pd.DataFrame, header: bool = True) -> str:
    """Arrow writes five times as fast as pandas. It quotes either every cell or none."""
    cells = _cells(rows)
    has_marks = any(re.search(r'[,"\r\n]', text) for name in _WORDS for text in cells[name].unique().to_pylist())
    options = WriteOptions(
        include_header=header, quoting_style="needed" if has_marks else "none", quoting_header="none"
    )
    write_csv(cells, written := io.BytesIO(), options)
    return written.getvalue().decode()


def frame_table(rows: pd.DataFrame) -> str:
    """The cells of `frame_csv` for a terminal, with numbers aligned on their decimal points."""
    cells, columns = _cells(rows), []
    for name in cells.column_names:
        text = cells[name].cast(pa.string()).fill_null("-")
        if rows[name].dtype.kind == "f":
            decimals = pc.utf8_length(pc.ascii_ltrim(text, "-0123456789"))
            text = pc.binary_join_element_wise(text, pc.binary_repeat(" ", pc.subtract(pc.max(decimals), decimals)), "")
        text = pa.chunked_array([[name], *text.chunks])
        columns.append(pc.utf8_lpad(text, pc.max(pc.utf8_length(text)).as_py()))
    return "\n".join([*pc.binary_join_element_wise(*columns, "  ").to_pylist(), ""])


def _cells(rows: pd.DataFrame) -> pa.Table:
    words = {name: rows[name].astype("category").map(lambda cell: printable(str(inert(cell)))) for name in _WORDS}
    table = pa.Table.from_pandas(rows.assign(**words), preserve_index=False)
    return pa.table(list(map(_as_written, table.columns)), table.column_names)


def _as_written(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_floating(column.type):
        return column.cast(pa.date32()) if pa.types.is_timestamp(column.type) else column
    # A reader that sees only whole prices in the first rows would take the column for integers.
    text = column.cast(pa.string())
    return pc.if_else(pc.ascii_is_decimal(text), pc.binary_join_element_wise(text, ".0", ""), text)


def as_csv(rows: Sequence[Mapping[str, Any]], fields: Sequence[str] | None = None) -> bytes:
    fields = fields or list(rows[0])
    return _lines([fields, *([inert(row[name]) for name in fields] for row in rows)])


def inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
