"""Numbers with separators, currency signs and suffixes. The whole file decides what a comma means."""

import numpy as np
import pandas as pd

from nextclose.market.bars import Floats
from nextclose.refusals import UnreadableFile

_DECORATION = r"[\s'’$₩€£¥\\원주円]|KRW|USD|EUR"
_MISSING = ["", "-", "--", "–", "—", ".", "NULL", "NAN", "NA", "N/A", "#N/A", "NONE"]
_SUFFIXES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "천": 1e3, "만": 1e4, "억": 1e8}


def _grammar(decimal: str, group: str) -> str:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
    return rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:E[+-]?\d+)?[{''.join(_SUFFIXES)}]?"


def _bare(cells: "pd.Series[str]") -> "pd.Series[str]":
    text = cells.astype("str").fillna("").str.normalize("NFKC").str.upper()
    text = text.str.replace(_DECORATION, "", regex=True).str.replace("−", "-")
    return text.mask(text.isin(_MISSING), "")


def has_value(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.notna() if pd.api.types.is_numeric_dtype(cells) else _bare(cells) != ""


def parse_numbers(columns: pd.DataFrame, decimal_point_usual: bool) -> dict[str, Floats]:
    written = {
        name: _bare(columns[name]) for name in columns.columns if not pd.api.types.is_numeric_dtype(columns[name])
    }
    numbers = {name: columns[name].to_numpy(float) for name in columns.columns if name not in written}
    if written:
        decimal, group = _separators(pd.concat(written), decimal_point_usual)
        numbers |= {name: _values(text, decimal, group) for name, text in written.items()}
    return numbers


def _separators(cells: "pd.Series[str]", decimal_point_usual: bool) -> tuple[str, str]:
    fits = {pair: cells.str.fullmatch(_grammar(*pair)) for pair in ((".", ","), (",", "."))}
    possible = [pair for pair, fit in fits.items() if fit.all()]
    if not possible:
        (column, line), cell = next(iter(cells[~max(fits.values(), key=np.count_nonzero)].items()))  # type: ignore[misc]
        raise UnreadableFile(f"line {line} has {cell[:40]!r} as its {column}, which is not a number like the others.")  # type: ignore[has-type]
    separated = cells[cells.str.contains("[.,]")]
    if len(possible) == 2 and len(separated) and not decimal_point_usual:
        raise UnreadableFile(
            f"in numbers such as {separated.iloc[0]!r} the separator could mark thousands or decimals: "
            "save them without a thousands separator, in a comma-separated file."
        )
    return possible[0]


def _values(text: "pd.Series[str]", decimal: str, group: str) -> Floats:
    factor = text.str[-1:].map(_SUFFIXES).fillna(1.0).to_numpy(float)
    plain = text.str.rstrip("".join(_SUFFIXES)).str.replace(group, "").str.replace(decimal, ".")
    values: Floats = plain.where(plain.str.contains(r"^[+-]?\.?\d")).astype(float).to_numpy() * factor
    # Korean trading terminals sign a price by the day's direction.
    return np.abs(values) if text.str.startswith("+").any() else values
