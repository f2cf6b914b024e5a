"""A file's companies and codes, looked up in the source's listings."""

import re
from collections import defaultdict
from concurrent.futures import wait
from dataclasses import replace

from nextclose.errors import UnreadableFileError
from nextclose.market.holdings import Holdings, Position
from nextclose.market.tickers import normalise, symbol
from nextclose.sources.files import headers
from nextclose.sources.files.reader import naming
from nextclose.sources.holdings import words
from nextclose.sources.source import Listed, Source

_FORMS = re.compile(r"\b(INC|CORP|CORPORATION|CO|COMPANY|LTD|PLC|THE|COM|COMMON|STOCK)\b|\(주\)|주식회사|보통주$|\W")


def as_listed(holdings: Holdings, source: Source, wait_seconds: float, *, needs_all: bool = False) -> Holdings:
    """With canonical tickers. May wait for the listings.

    With `needs_all`, every position gets its name, and a name that no listing has is refused here and not later.
    """
    if not (needs_all or holdings.names or holdings.padded):
        return holdings
    if loading := source.listing_under_way():
        wait([loading], wait_seconds)
    by_code, by_name = {entry.ticker: entry for entry in source.listed()}, defaultdict[str, list[Listed]](list)
    for entry in by_code.values():
        by_name[_key(entry.name or entry.ticker)].append(entry)
    has_korean_names = any(entry.name and entry.market == "KRX" and entry.board for entry in by_code.values())

    def settled(position: Position) -> Position:
        text = position.ticker
        if text in holdings.names:
            # Among names, KT and GS are the Korean companies, and not the US symbols.
            found = sorted(by_name.get(_key(text), ()), key=lambda entry: entry.market != "KRX")
            if len(found) == 1 or (found and found[0].market == "KRX" and found[0].name):
                return replace(position, ticker=found[0].ticker, name=found[0].name or position.name)
            if not words.SYMBOL.fullmatch(text):
                if (needs_all and has_korean_names) or not headers.is_korean(holdings.names):
                    raise _fault(holdings.names[text], f"no listing has a company named {text}: give its ticker")
                return replace(position, name=text)
            if not has_korean_names and (position.price or 0) >= 2000 and headers.is_korean(holdings.names):
                return replace(position, ticker=f"KRX:{text}", name=text)
        code = ticker.code if (ticker := symbol(normalise(text), source.markets)) else text
        name = by_code[code].name if code in by_code else None
        if text in holdings.padded and name and _are_unlike(name, position.name or ""):
            raise _fault(holdings.padded[text], f"{code} is {name}, and not {position.name}: give its exchange")
        return replace(position, ticker=code, name=name or position.name)

    with naming(holdings.file_name):
        return replace(holdings, positions=tuple(map(settled, holdings.positions)))


def _are_unlike(listed: str, given: str) -> bool:
    return headers.is_korean([given]) and not {*_key(listed)} & {*_key(given)}


def _key(name: str) -> str:
    return _FORMS.sub("", normalise(name)) or name


def _fault(line: int, cause: str) -> UnreadableFileError:
    return UnreadableFileError(f"line {line}: {cause}.", reason="no_ticker", line=line)
