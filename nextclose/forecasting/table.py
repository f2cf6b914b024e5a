"""The one shape of forecasts as rows. Frames, JSON and CSV are all written from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.bands import FIGURES
from nextclose.market.bars import Ints
from nextclose.market.calendars import Days
from nextclose.market.origins import Origins

FIELDS = (*FIGURES, "volatility")
ROW_FIELDS = ("step", "date", *FIELDS)


def quantile_field(level: float | str) -> str:
    """A quantile's heading."""
    return f"q{level}"


@dataclass(frozen=True, eq=False)
class ForecastTable:
    """A row for each origin and step. A column is (origins, steps), or (origins,) if it is the same on each step."""

    columns: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, origins: Origins, dates: Days, places: list[int] | slice = slice(None)) -> "ForecastTable":
        """The columns that say whose rows they are, and of which days."""
        (series, of_each), dates = np.unique(origins.series[places], return_inverse=True), dates[places]
        tickers = as_column([origins.panel.tickers[each].id for each in series.tolist()])[of_each]
        steps = np.broadcast_to(np.arange(1, dates.shape[1] + 1), dates.shape)
        return cls({"ticker": tickers, "as_of": origins.days[places], "step": steps, "date": dates})

    @classmethod
    def join(cls, tables: Sequence["ForecastTable"], keys: Sequence[Sequence[int] | Ints]) -> "ForecastTable":
        """The origins come in the order of their keys, of which each table has its own."""
        if len(tables) == 1:
            return tables[0]
        order = np.concatenate(keys).argsort(kind="stable")
        return cls({name: np.concatenate([each.columns[name] for each in tables])[order] for name in tables[0].columns})

    @property
    def steps(self) -> int:
        return int(self.columns["step"].shape[1])

    def with_columns(self, **added: Sequence[Any] | NDArray[Any]) -> "ForecastTable":
        return ForecastTable(self.columns | {name: as_column(values) for name, values in added.items()})

    def only(self, names: Iterable[str]) -> "ForecastTable":
        return ForecastTable({name: self.columns[name] for name in names})

    def last_step(self) -> "ForecastTable":
        return ForecastTable({name: each[:, -1:] if each.ndim == 2 else each for name, each in self.columns.items()})

    def to_frame(self) -> pd.DataFrame:
        def flat(values: NDArray[Any]) -> Any:
            values = values.astype("datetime64[ms]") if values.dtype.kind == "M" else values
            if values.ndim == 2:
                return values.flatten()
            return pd.Index(values.tolist() if values.dtype == object else values).repeat(self.steps)

        return pd.DataFrame({name: flat(values) for name, values in self.columns.items()}, copy=False)

    def cells(self) -> Iterator[tuple[Any, ...]]:
        """Each row's, as Python's own values."""
        flat = (each.ravel() if each.ndim == 2 else each.repeat(self.steps) for each in self.columns.values())
        return zip(*(each.tolist() for each in flat), strict=True)

    def rows(self, levels: Sequence[float] = ()) -> list[dict[str, Any]]:
        """As the API has them, with the quantiles under one field."""
        rows = list(map(dict, map(zip, repeat(self.columns), self.cells())))
        for row in rows if levels else ():
            row["quantiles"] = {str(level): row.pop(quantile_field(level)) for level in levels}
        return rows


def as_column(values: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    return values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))
