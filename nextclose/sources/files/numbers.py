"""Numbers with separators, currency signs and suffixes. The whole file decides what a comma means."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nextclose.errors import UnreadableFileError
from nextclose.market.bars import Flags, Floats

_SUFFIXES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "천": 1e3, "만": 1e4, "万": 1e4, "억": 1e8, "亿": 1e8}
# Currency signs and units, in any script.
_DECORATION = rf"R\$|US\$|KRW|USD|EUR|[\s'$%\\]|[^ -~−{''.join(_SUFFIXES)}]"
_MISSING = r"-*|\.|NULL|NAN|NA|N/A|NONE|#.*"  # the last is a spreadsheet's error, such as #DIV/0!
_GROUP_MARKS = {".": ",", ",": "."}


class Numbers(NamedTuple):
    values: Floats
    unread: Flags  # cells that are neither a number like the others, nor a mark for a missing one


def _grammar(decimal: str) -> str:
    group = _GROUP_MARKS[decimal]
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
    return rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:E[+-]?\d+)?[{''.join(_SUFFIXES)}]?"


def _bare(cells: "pd.Series[str]") -> "pd.Series[str]":
    text = cells.astype("str").fillna("")
    if text.str.fullmatch(r"[-+]?[0-9][0-9.,]*|").all():  # most files, and much the quicker
        return text
    text = text.str.normalize("NFKC").str.upper().str.replace(_DECORATION, "", regex=True).str.replace("−", "-")
    return text.mask(text.str.fullmatch(_MISSING), "")


def has_value(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.notna() if pd.api.types.is_numeric_dtype(cells) else _bare(cells) != ""


def are_numbers(cells: list[str]) -> bool:
    """Whether most cells are."""
    text = _bare(pd.Series(cells, dtype="str"))
    return bool((text.str.fullmatch(f"{_grammar('.')}|{_grammar(',')}") & text.str.contains(r"\d")).mean() > 0.5)


def parse_numbers(columns: pd.DataFrame, usual_decimal: str | None) -> dict[str, Numbers]:
    """`usual_decimal` decides where every number could be read both ways."""
    numbers = {
        name: Numbers(columns[name].to_numpy(float), np.zeros(len(columns), dtype=bool))
        for name in columns.columns
        if pd.api.types.is_numeric_dtype(columns[name])
    }
    if written := [name for name in columns.columns if name not in numbers]:
        cells = _bare(pd.concat([columns[name].astype("str") for name in written], ignore_index=True))
        fits = {decimal: cells.str.fullmatch(_grammar(decimal)).to_numpy(bool) for decimal in _GROUP_MARKS}
        decimal = _decimal_mark(cells, fits, usual_decimal)
        shape = len(written), len(columns)
        values, unread = _values(cells.where(fits[decimal], ""), decimal).reshape(shape), ~fits[decimal].reshape(shape)
        numbers |= {name: Numbers(values[place], unread[place]) for place, name in enumerate(written)}
    return numbers


def _decimal_mark(cells: "pd.Series[str]", fits: dict[str, Flags], usual: str | None) -> str:
    by_point, by_comma = fits["."].sum(), fits[","].sum()
    if by_point != by_comma:
        return "." if by_point > by_comma else ","
    separated = cells[cells.str.contains("[.,]") & (fits["."] | fits[","])]
    if usual is None and len(separated):
        raise UnreadableFileError(
            f"in numbers such as {separated.iloc[0]!r} the separator could mark thousands or decimals: "
            "save them without a thousands separator, in a comma-separated file with English headings.",
            reason="decimal_mark",
            cell=str(separated.iloc[0]),
        )
    return usual or "."


def _values(text: "pd.Series[str]", decimal: str) -> Floats:
    digits = text.str.rstrip("".join(_SUFFIXES))
    plain = digits.str.replace(_GROUP_MARKS[decimal], "").str.replace(decimal, ".").str.lstrip("+")
    number = plain.where(plain.str.contains(r"^-?\.?\d")).astype("float64[pyarrow]")
    values = np.array(number.to_numpy(na_value=np.nan), dtype=np.float64)
    suffixed = (digits != text).to_numpy(bool)
    values[suffixed] *= text[suffixed].str[-1:].map(_SUFFIXES).to_numpy(float)
    return values
