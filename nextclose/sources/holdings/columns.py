"""Which column of a table holds what, by its heading and its cells, and the figures in them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from math import nan

import numpy as np
import pandas as pd

from nextclose.errors import UnreadableFileError
from nextclose.market.bars import Flags, Floats
from nextclose.sources.files import headers
from nextclose.sources.files.numbers import parse_numbers
from nextclose.sources.holdings import words
from nextclose.sources.holdings.sections import AMOUNTS, LABELS, Section
from nextclose.sources.holdings.venues import venue_of

_FIGURES = ("Balance", "Shares", "Position", "Amount", "Price", "Value", "Rate", "Long", "Short", "Filled")
_AN_AMOUNT = re.compile(r"[-+−]?[0-9][0-9.,' ]*(?:E[-+]?[0-9]+)? ?[KMB천만억]?")
_OF_TRADES = re.compile(r"(?i)proceeds|\bt\. ?price|trade price|principal|net amount|체결|거래 ?(수량|단가|금액)|정산")
_A_UNIT = re.compile(
    r"(?i)단위|単位|单位|\bunits?\b|\bin \W?\w* ?(thousand|million|billion)|\(\W?\w{0,3} ?(000s?|m|mn|k)\)"
)
_NO_PRICE = re.compile(r"(?i)%|percent|pct|amount|[률율폭]|금액")
_A_CURRENCY = re.compile(r"(?i)단위|単位|单位|통화|currency|\bin \W?[A-Z]{0,3}\b|\(")


@dataclass(frozen=True, eq=False)
class Figures:
    """One column. Values are in ones, whatever the column's unit."""

    heading: str
    cells: list[str]
    values: Floats  # NaN where there is none
    unread: Flags
    unit: float = 1.0

    def currency(self, row: int) -> str | None:
        return words.currency_in(self.cells[row])[0] or words.currency_in(self.heading)[0]

    @property
    def is_money(self) -> bool:
        return any(map(self.currency, range(len(self.cells))))


class Columns:
    def __init__(self, section: Section, usual_decimal: str | None) -> None:
        self.section, self._usual_decimal = section, usual_decimal
        self.is_korean = headers.is_korean(section.headings)
        self.is_indian = bool(re.search(r"\bLTP\b|₹", " ".join(section.headings)))  # the last traded price
        ranked: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for place in range(len(section.headings)):
            if found := self._role(place):
                ranked[found[0]].append((found[1], place))
        self.places = {role: [place for _, place in sorted(found)] for role, found in ranked.items()}
        notes = [*section.above, *(row for row in section.rows if len(row.filled) == 1)]
        self.notes = [", ".join(row.filled) for row in notes]
        self._refuse_tables_side_by_side()
        self.shares, self.price, self.value = self._amounts()

    def cells(self, place: int) -> list[str]:
        return ["" if words.MISSING.fullmatch(row.cells[place]) else row.cells[place] for row in self.section.rows]

    def texts(self, *roles: str) -> list[list[str]]:
        """The columns of those roles, best first."""
        return [self.cells(place) for role in roles for place in self.places.get(role, ())]

    def figures(self, *roles: str) -> list[Figures]:
        return [self._figures[place] for role in roles for place in self.places.get(role, ())]

    @cached_property
    def stops(self) -> list[float | None]:
        """Each row's, and NaN for one that is no price. That fails no reading, since only alerts need them."""
        places = self.places.get("Stop", [])
        if not places:
            return [None] * len(self.section.rows)
        place = next((each for each in places if not _NO_PRICE.search(self.section.headings[each])), places[0])
        prices = np.full(len(self.section.rows), np.nan)
        with suppress(UnreadableFileError):
            prices = prices if _NO_PRICE.search(self.section.headings[place]) else self._parsed([place])[place].values
        return [
            (price if price > 0 and "%" not in cell else nan) if cell and price != 0 else None
            for cell, price in zip(self.cells(place), prices.tolist(), strict=True)
        ]

    @cached_property
    def noted_currency(self) -> str | None:
        named = {words.currency_in(note)[0] for note in self.notes if _A_CURRENCY.search(note)} - {None}
        return named.pop() if len(named) == 1 else None

    @cached_property
    def has_trading_currency(self) -> bool:
        """Whether a heading says that a currency is the one that each stock trades in."""
        ranks = [words.role_of(self.section.headings[place], False) for place in self.places.get("Currency", ())]
        return words.role_of("Trading currency", False) in ranks

    @cached_property
    def actions(self) -> list[list[str]]:
        """The columns that say what was bought and what was sold."""
        columns = self.texts("Side", "Action", "Type")
        return [column for column in columns if {"buy", "sell"} & set(map(words.action_of, column))]

    @cached_property
    def is_of_trades(self) -> bool:
        """Dated purchases and sales. Without dates, such words say which side a holding is on."""
        if self._has_two_sides:
            return words.action_of(self.section.headings[self.places["Long"][0]]) == "buy"
        is_dated = "Date" in self.places or "Bought" in self.places
        return is_dated and bool(self.actions or _OF_TRADES.search(" ".join(self.section.headings)))

    @cached_property
    def is_aside(self) -> bool:
        """Stocks and shares that are not held: orders, sales or a watchlist."""
        title = " ".join(cell for row in self.section.above[-1:] for cell in row.filled)
        is_of_sales = re.search(r"(?i)proceeds|limit price", " ".join(self.section.headings))
        return not self.is_of_trades and bool(is_of_sales or words.NOT_HELD.fullmatch(title))

    @property
    def _has_two_sides(self) -> bool:
        """A column of shares long or bought, and one of shares short or sold, with none of what is left."""
        return {"Long", "Short"} <= self.places.keys() and not {"Balance", "Shares", "Position"} & self.places.keys()

    def _role(self, place: int) -> tuple[str, int] | None:
        heading, cells = self.section.headings[place], list(filter(None, self.cells(place)))
        as_text, as_numbers = words.role_of(heading, False), words.role_of(heading, True)
        if not cells:
            return None
        if as_text and as_text[0] in ("Code", "Date", "Bought", "Exit", "Expiry") and not as_numbers:
            return as_text
        if 2 * sum(bool(re.search(r"\d", cell) and words.NUMBER.fullmatch(cell)) for cell in cells) >= len(cells):
            return as_numbers or as_text
        if as_text and as_text[0] in ("Code", "Name", "Label", "Other"):
            # Share heads names in a first column, and amounts, however badly written, in any other.
            is_of_shares = as_numbers and as_numbers[0] == "Shares" and as_text[0] == "Label" and place
            return as_numbers if is_of_shares else as_text
        # These are plain from their cells, under any heading.
        if all(words.currency_in(cell)[0] and not words.currency_in(cell)[1] for cell in cells):
            return "Currency", as_text[1] if as_text and as_text[0] == "Currency" else 99
        if not as_text and all(
            re.match("(?i)long|short|buy|sell|롱|숏", cell) and words.action_of(cell) for cell in cells
        ):
            return "Side", 99
        if not as_text and not as_numbers and all(len(cell) > 3 and venue_of(cell, False) for cell in cells):
            return "Country", 99
        return ("Isin", 0) if all(map(words.ISIN.fullmatch, cells)) else as_text or as_numbers

    @cached_property
    def _figures(self) -> dict[int, Figures]:
        return self._parsed([place for role in _FIGURES for place in self.places.get(role, ())])

    def _parsed(self, places: list[int]) -> dict[int, Figures]:
        bare = {str(place): list(map(_bare, self.cells(place))) for place in places}
        parsed = parse_numbers(pd.DataFrame(bare, dtype="str"), self._usual_decimal) if places else {}
        found = {}
        for place in places:
            heading, (values, unread) = self.section.headings[place], parsed[str(place)]
            unread = unread | np.array([bool(text) and not _AN_AMOUNT.fullmatch(text) for text in bare[str(place)]])
            unit = self._unit(place)
            found[place] = Figures(heading, self.cells(place), np.where(unread, np.nan, values * unit), unread, unit)
        return found

    def _unit(self, place: int) -> float:
        """The heading's, or else the one that a title or a footnote gives for shares or for money."""
        role = next((role for role in (*_FIGURES, "Stop") if place in self.places.get(role, ())), "Shares")
        if role in ("Price", "Rate", "Stop"):
            return 1.0
        if (unit := words.unit_in(self.section.headings[place])) > 1:
            return unit
        parts = [
            part for note in self.notes if _A_UNIT.search(note) for part in re.split(r"[,/](?!000)|(?<=[원주]) ", note)
        ]
        of_shares = role in ("Balance", "Shares")
        own = [part for part in parts if bool(re.search(r"[천만] ?주|[千万]株|(?i:^\W*shares)", part)) == of_shares]
        has_its_own = words.currency_in(self.section.headings[place])[0] and self.is_korean
        return 1.0 if has_its_own else max(map(words.unit_in, own), default=1.0)

    def _amounts(self) -> tuple[Figures | None, Figures | None, Figures | None]:
        """Of the columns that might be the shares, the price and the value, those that multiply out best."""
        roles = ("Filled", "Shares") if self.is_of_trades else ("Balance", "Shares", "Filled")
        counted = next(filter(None, map(self.figures, roles)), [])
        prices, values, sizes = self.figures("Price"), self.figures("Value"), self.figures("Position", "Amount")
        if self._has_two_sides:
            counted = [_net(self.figures("Long")[0], self.figures("Short")[0])]
        if not counted and sizes and self._are_shares(sizes[0], values):
            counted, sizes = sizes[:1], sizes[1:]
        values += sizes
        if not counted and prices and values:
            counted = [each for each in self._unnamed() if _agreement(each, prices[0], values[0]) > 0.8][:1]
        choices: list[list[Figures | None]] = [[*own] or [None] for own in (counted, prices, values)]
        shares, price, value = max(product(*choices), key=lambda choice: _agreement(*choice))
        if not _agreement(shares, price, value):
            shares = _the_one(counted) if counted else None
            value = value if counted or not values else _the_one(self._alike(values))
        return shares, price, value

    def _unnamed(self) -> Iterator[Figures]:
        """The columns of numbers whose headings gave them no part."""
        taken = {place for role, places in self.places.items() if role != "Other" for place in places}
        for place in set(range(len(self.section.headings))) - taken:
            with suppress(UnreadableFileError):
                yield self._parsed([place])[place]

    def _alike(self, values: list[Figures]) -> list[Figures]:
        """Those whose headings are as good as the first's, and in its currency."""
        kinds = [
            (words.role_of(each.heading, True), each.currency(0), not words.LOCAL.search(each.heading))
            for each in values
        ]
        return [each for each, kind in zip(values, kinds, strict=True) if kind == kinds[0]]

    def _refuse_tables_side_by_side(self) -> None:
        amounts = [place for role in AMOUNTS for place in self.places.get(role, ())] + self.places.get("Short", [])
        for places in (sorted(self.places.get(role, ())) for role in LABELS):
            for left, right in pairwise(places):
                headings = [self.section.headings[place] for place in (left, right)]
                is_between = any(left < place < right for place in amounts) and right < max(amounts)
                if (
                    is_between
                    and headings[0].split()[-1:] == headings[1].split()[-1:]
                    and self.cells(left) != self.cells(right)
                ):
                    raise _two_columns(headings[0], headings[1], "the stocks", "put the tables one below the other")

    def _are_shares(self, size: Figures, values: list[Figures]) -> bool:
        """Position and Amount each mean shares in some files, and money in others."""
        if size.is_money or size.unit > 1:
            return False
        if values:
            return not any(
                np.allclose(np.abs(size.values), np.abs(each.values), 0.02, equal_nan=True) for each in values
            )
        known = np.abs(size.values[np.isfinite(size.values)])
        if not len(known):
            return False
        is_usually_shares = self.figures("Position")[:1] == [size]
        has_cents = np.mean([bool(re.search(r"[.,](?!00)\d\d$", cell)) for cell in size.cells if cell]) > 0.5
        is_round = np.median(known) >= 1000 and not (known % 100).any()
        looks_like_money = has_cents or is_round or np.median(known) >= 100_000
        if looks_like_money if is_usually_shares else np.median(known) < 500 or "Price" in self.places:
            raise UnreadableFileError(
                f"the column {size.heading!r} could hold shares or money: head it Shares or Value.",
                reason="shares_or_money",
                column=size.heading,
            )
        return is_usually_shares


def _agreement(shares: Figures | None, price: Figures | None, value: Figures | None) -> float:
    """The share of the rows with all three in which they multiply out."""
    if not (shares and price and value):
        return 0
    made, stated = np.abs(shares.values * price.values), np.abs(value.values)
    return float(np.isclose(made, stated, rtol=0.02, atol=0)[made > 0].sum() / max((made * stated > 0).sum(), 1))


def _the_one(columns: list[Figures]) -> Figures:
    """Of several that could be the amount, such as those of two accounts, the one that is the sum of the others."""
    amounts = np.nan_to_num([each.values for each in columns])
    for own, figures in zip(amounts, columns, strict=True):
        if np.allclose(amounts, own) or np.allclose(amounts.sum(axis=0), 2 * own):
            return figures
    raise _two_columns(columns[0].heading, columns[1].heading, "the amounts", "keep one")


def _two_columns(first: str, second: str, holding: str, advice: str) -> UnreadableFileError:
    cause = f"the columns {first!r} and {second!r} could each give {holding}: {advice}."
    return UnreadableFileError(cause, reason="two_holdings_columns", columns=[first, second])


def _net(long: Figures, short: Figures) -> Figures:
    values = np.nan_to_num(long.values) - np.abs(np.nan_to_num(short.values))
    cells = [sold if is_bad else held for held, sold, is_bad in zip(long.cells, short.cells, short.unread, strict=True)]
    unread = long.unread | short.unread
    values[unread | (np.isnan(long.values) & np.isnan(short.values))] = np.nan
    return replace(long, cells=cells, values=values, unread=unread)


def _bare(cell: str) -> str:
    text = re.sub(r"주$|株$|SHARES?$|STK\.?$", "", words.currency_in(cell)[1].upper()).strip()
    text = re.sub(r"^([-+]?) *\.", r"\g<1>0.", re.sub(r"^([-+]) ", r"\1", text))
    is_negative = re.fullmatch(r"\((.*)\)|(.*\d)-", text)  # as accountants write it
    return f"-{(is_negative[1] or is_negative[2] or '').strip()}" if is_negative else text
