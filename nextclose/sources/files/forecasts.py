"""Anyone's forecasts: rows as nextclose gives them, or a frame of statsforecast or neuralforecast."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextclose.bands import PRICE_LEVELS
from nextclose.errors import InvalidRequestError, TooLargeError, UnreadableFileError
from nextclose.market.calendars import Days
from nextclose.sources.files.dates import parse_dates
from nextclose.sources.files.frames import in_pandas
from nextclose.sources.files.grids import grids, text_of, too_many_cells
from nextclose.sources.files.layout import HEADER_WITHIN
from nextclose.sources.files.numbers import parse_numbers
from nextclose.sources.files.reader import content_of, naming

MOST_ROWS, MOST_MODELS = 5_000_000, 50

_KEYS = {
    **dict.fromkeys(["ticker", "unique_id", "symbol", "code"], "ticker"),
    **dict.fromkeys(["as_of", "cutoff"], "as_of"),
    **dict.fromkeys(["date", "ds"], "date"),
    **dict.fromkeys(["actual", "y"], "actual"),
    "step": "step",
    "model": "model",
}
_QUANTILE = re.compile(r"q(0?\.[0-9]+)")
_BAND = re.compile(r"(lo|hi)_([0-9]{1,2}(?:\.[0-9]+)?)")
_NIXTLA = re.compile(r"(.+?)(?:-median|-(lo|hi)-([0-9]{1,2}(?:\.[0-9]+)?)|_ql(0\.[0-9]+))?")
_VERSION = r"[0-9]{8}-[0-9a-f]{6}"  # a history has several, which take turns as one model
_COLUMNS = "ticker, as_of, step or date, and close"


@dataclass(frozen=True, eq=False)
class ForecastRows:
    """One for each model, series, origin and step."""

    # `row`, as the caller's frame has it, `model`, `ticker`, `as_of`, `date`, `step` and `actual`. NaN where not given.
    keys: pd.DataFrame
    prices: pd.DataFrame  # a column for each level, of which 0.5 is one
    is_counted: bool = False  # `as_of` and `date` number a series' days, and are no dates

    @classmethod
    def join(cls, parts: list["ForecastRows"]) -> "ForecastRows":
        keys, prices = (
            pd.concat([getattr(each, name) for each in parts], ignore_index=True) for name in ("keys", "prices")
        )
        return cls(keys, prices, any(each.is_counted for each in parts))


def read_forecasts(given: Any, name: str) -> ForecastRows:
    """From a path or a frame. `name` is that of a model that has none."""
    if isinstance(given, str | os.PathLike):
        with naming((path := Path(given).expanduser()).name):
            return forecast_rows(_table(content_of(path)), name)
    return forecast_rows(given, name)


def _table(content: bytes) -> pd.DataFrame:
    if content.startswith(b"PAR1"):
        try:
            return pd.read_parquet(io.BytesIO(content))
        except (ValueError, OSError) as error:
            raise UnreadableFileError("the Parquet file is damaged: save it again.") from error
    with grids(content) as readings:
        for separator, grid in readings:
            for first, cells in enumerate(islice(lines := iter(grid), HEADER_WITHIN), start=1):
                headings = list(map(text_of, cells))
                if len({_KEYS.get(_plain(each)) for each in headings} - {None}) > 1:
                    rows = (_as_wide_as(headings, each, line) for line, each in enumerate(lines, start=first + 1))
                    table = pd.DataFrame(rows, columns=headings, dtype="str")
                    table.attrs["decimal"] = "." if separator == "," else None
                    return table[(table != "").any(axis=1)]
    raise UnreadableFileError(f"no header row was found: head the columns {_COLUMNS}.", reason="no_header")


def _as_wide_as(headings: list[str], cells: Sequence[object], line: int) -> list[str]:
    texts = list(map(text_of, cells))
    if any(each[:1].isdigit() for each in texts[len(headings) :]):
        raise too_many_cells(line)
    return (texts + [""] * len(headings))[: len(headings)]


def forecast_rows(given: Any, name: str) -> ForecastRows:
    if not isinstance(frame := in_pandas(given), pd.DataFrame):
        raise InvalidRequestError(f"Forecasts are a DataFrame with {_COLUMNS}, and not a {type(given).__name__}.")
    decimal, named = frame.attrs.get("decimal", "."), [each for each in frame.index.names if each and each not in frame]
    frame = (
        frame.reset_index(named or None, drop=not named).reset_index(drop=True).rename(columns=str).rename_axis("row")
    )
    headed = {_KEYS[_plain(heading)]: heading for heading in reversed(frame.columns) if _plain(heading) in _KEYS}
    columns = list(_price_columns([each for each in frame.columns if _plain(each) not in _KEYS], "ds" in frame))
    models = list(dict.fromkeys(model for _, model, _ in columns))
    if not columns or frame.columns[frame.columns != ""].has_duplicates or not headed.keys() & {"step", "date"}:
        raise InvalidRequestError(
            f"Forecasts need the columns {_COLUMNS}, once each. These have {', '.join(frame.columns[:10])}."
        )
    if len(frame) * len(models) > MOST_ROWS:
        raise TooLargeError(f"That is over {MOST_ROWS:,} forecasts: score fewer at a time.")
    figures = [heading for heading, *_ in columns] + [headed[key] for key in ("step", "actual") if key in headed]
    numbers = parse_numbers(frame[figures], decimal)
    days = {key: frame[headed[key]] for key in ("as_of", "date") if key in headed}
    is_counted = "cutoff" in frame and all(
        each.astype("str").str.fullmatch("-?[0-9]{1,6}").all() for each in days.values()
    )
    keys = pd.DataFrame({"row": frame.index, "ticker": "", "step": np.nan, "actual": np.nan})
    keys = keys.assign(
        **dict.fromkeys(("as_of", "date"), np.datetime64("NaT", "s"))
        | {key: each.astype(int).to_numpy() if is_counted else _days(each) for key, each in days.items()},
        **{key: numbers[headed[key]].values for key in ("step", "actual") if key in headed},
        **({"ticker": frame[headed["ticker"]].astype("str").fillna("").to_numpy()} if "ticker" in headed else {}),
    )
    stated = frame[headed["model"]].astype("str").fillna("") if "model" in headed else pd.Series("", frame.index)
    stated = stated.mask(stated.str.fullmatch(f"{_VERSION}|"), name)
    parts = []
    for model in models:
        prices = pd.DataFrame({level: numbers[heading].values for heading, own, level in columns if own == model})
        if 0.5 not in prices:
            raise InvalidRequestError(f"{model or name} has no median: add the column close, or q0.5.")
        parts.append(ForecastRows(keys.assign(model=model[:60] or stated.str[:60].to_numpy()), prices, is_counted))
    return ForecastRows.join(parts)


def _price_columns(headings: list[str], may_be_nixtlas: bool) -> Iterator[tuple[str, str, float]]:
    """Each with its model, if it names one, and its level. Of two for one level the later counts."""
    own = [(heading, "", level) for heading in headings if (level := _level(_plain(heading)))]
    yield from sorted(own, key=lambda column: _plain(column[0]) != "close")
    for heading in headings if may_be_nixtlas and not own else ():
        if (match := _NIXTLA.fullmatch(heading)) and heading not in ("index", "Unnamed: 0"):
            yield heading, match[1], _edge(match[2], match[3]) if match[2] else float(match[4] or 0.5)


def _level(heading: str) -> float | None:
    if match := _BAND.fullmatch(heading):
        return _edge(match[1], match[2])
    return float(match[1]) if (match := _QUANTILE.fullmatch(heading)) else PRICE_LEVELS.get(heading)


def _edge(side: str, band: str) -> float:
    return round(0.5 + float(band) / (200 if side == "hi" else -200), 10)


def _plain(heading: str) -> str:
    return re.sub("[ -]", "_", heading.strip().lower())


def _days(cells: "pd.Series[Any]") -> Days:
    times, in_utc = parse_dates(cells, required=cells.notna() & (cells != ""))
    if in_utc:
        raise InvalidRequestError(
            f"{cells.name} has times of day with a zone: give the exchange's days, as 2024-11-22."
        )
    return times.astype("datetime64[D]").astype("datetime64[s]")
