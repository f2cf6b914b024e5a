"""A DataFrame of one ticker or of many, long or wide, as a table of the columns that matter."""

from typing import Any

import pandas as pd
import pyarrow as pa

from nextclose.errors import UnreadableFileError
from nextclose.sources.files import headers
from nextclose.sources.files.dates import direction
from nextclose.sources.files.headers import CovariateNames
from nextclose.sources.files.layout import SAMPLE_ROWS, Table, are_fields, long_from_fields, long_from_wide


def in_pandas(data: Any) -> Any:
    """A polars frame, an Arrow table or a column of either, through Arrow's interface. Anything else is as it was."""
    is_arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    if not is_arrow or isinstance(data, pd.DataFrame | pd.Series):
        return data
    return (pa.table(data) if hasattr(data, "schema") else pa.chunked_array(data)).to_pandas(date_as_object=False)


def table_of(data: "pd.DataFrame | pd.Series[Any]", columns: CovariateNames = (), is_named: bool = False) -> Table:
    """Rows are numbered as `iloc` has them. A lone column's heading is its ticker, unless the caller names it."""
    frame = data.to_frame("Close" if data.name is None else data.name) if isinstance(data, pd.Series) else data
    if frame.empty:
        raise UnreadableFileError("it has no rows.")
    if isinstance(frame.columns, pd.MultiIndex):
        return _by_field_and_ticker(frame, columns)
    ids = {str(name): name for name in frame.columns}
    frame = _index_as_columns(frame.set_axis([str(name) for name in frame.columns], axis=1))
    headings, dates = list(frame.columns), _date_place(frame)
    if dates is not None and (by_ticker := headers.fields_by_ticker(headings)):
        return Table(long_from_fields(frame.iloc[:, dates], frame, by_ticker))
    places = {role: place for role, place in headers.roles(headings).items() if role != "Date" and place != dates}
    if "Close" in places:
        headers.require_one_close(headings, places["Close"])
        places |= {} if dates is None else {"Date": dates}
        places |= headers.covariate_places(headings, columns)
        chosen = frame.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        return Table(chosen, {role: headings[place] for role, place in places.items()})
    values = frame.drop(columns=[] if dates is None else [headings[dates]])
    if are_fields(list(values.columns)) or values.empty:
        raise UnreadableFileError(f"it has no column Close among {', '.join(headings[:8])}.")
    if dates is None:
        raise UnreadableFileError("it needs a column Date, or a DatetimeIndex.")
    if is_named and len(values.columns) == 1:
        return Table(pd.DataFrame({"Date": frame.iloc[:, dates], "Close": values.iloc[:, 0]}))
    if values.columns.has_duplicates:
        raise UnreadableFileError(f"it has two columns {values.columns[values.columns.duplicated()][0]}.")
    return Table(long_from_wide(frame.iloc[:, dates], {"Close": values}), ids=ids)


def _index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that only numbers the rows is dropped."""
    index, front = frame.index, {}
    for level, name in enumerate(index.names):
        values = index.get_level_values(level)
        if name not in frame.columns and (name is not None or not pd.api.types.is_integer_dtype(values)):
            has_dates = _holds_dates(pd.Series(values))
            front[str(name or ("Date" if has_dates or index.nlevels == 1 else "Ticker"))] = values
    joined = pd.concat([pd.DataFrame(front, pd.RangeIndex(len(frame))), frame.reset_index(drop=True)], axis=1)
    return joined.rename_axis("row")


def is_dated(index: "pd.Index[Any]") -> bool:
    return _holds_dates(pd.Series(index.get_level_values(-1)))


def _holds_dates(column: "pd.Series[Any]") -> bool:
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    return not pd.api.types.is_numeric_dtype(column) and bool(direction([str(cell) for cell in column[:SAMPLE_ROWS]]))


def _date_place(frame: pd.DataFrame) -> int | None:
    """By its heading, unless that heads prices, as DT's are in a wide table. Else by its values."""
    headed = headers.roles(list(frame.columns)).get("Date")
    if headed is not None and not pd.api.types.is_float_dtype(frame.iloc[:, headed]):
        return headed
    return next((place for place in range(frame.shape[1]) if _holds_dates(frame.iloc[:, place])), None)


def _by_field_and_ticker(frame: pd.DataFrame, columns: CovariateNames) -> Table:
    """As yfinance gives several tickers, with either level on top."""
    levels = [[str(name) for name in frame.columns.unique(level)] for level in range(frame.columns.nlevels)]
    fields = next((level for level, names in enumerate(levels) if "Close" in headers.roles(names)), None)
    if len(levels) != 2 or fields is None:
        raise UnreadableFileError("its columns need two levels: the ticker, and fields with Close among them.")
    tickers, flat = frame.columns.unique(1 - fields), _index_as_columns(pd.DataFrame(index=frame.index))
    if (dates := _date_place(flat)) is None:
        raise UnreadableFileError("it needs a DatetimeIndex.")
    wide = {
        role: pd.DataFrame(frame.xs(frame.columns.unique(fields)[place], axis=1, level=fields)).reindex(columns=tickers)
        for role, place in (headers.roles(levels[fields]) | headers.covariate_places(levels[fields], columns)).items()
    }
    return Table(long_from_wide(flat.iloc[:, dates], wide), ids={str(name): name for name in tickers})
