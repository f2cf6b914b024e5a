"""Which listing a row means, from its code with its exchange, currency, country, ISIN and name."""

import re
from typing import NamedTuple

from nextclose.market.holdings import whole_currency
from nextclose.market.tickers import KRX_CODE
from nextclose.sources.files import headers
from nextclose.sources.holdings import words
from nextclose.sources.holdings.lines import Line
from nextclose.sources.holdings.venues import CHINA, HONG_KONG, JAPAN, KOREA, US, VENUES, Venue, venue_of

_AT_HOME: dict[str | None, str] = {"ja": r"[1-9]\d\d\w", "zh-CN": r"\d{6}"}  # the codes of a language's own country
_NO_PLACE = re.compile(r"(?i)^$|otc|pink|smart|cboe|global|overseas|해외|외화|etf")
_RUN_TOGETHER = {f"{root}{share}": f"{root}-{share}" for root in ("BRK", "BF") for share in "AB"}
_A_CODE_IN_A_NAME = re.compile(
    rf""".*[(\[ ]A?({KRX_CODE})[)\]]?|[ -~]+\((?!ADR|ETF|ACC|DIST|USD|EUR|GBP)((?:[A-Z]+: ?)?[A-Z][A-Z.]{{1,5}})\)"""
    rf"|A?({KRX_CODE}) .+|([A-Z]{{1,5}}) [-|] .+"
)


class Evidence(NamedTuple):
    exchange: str
    country: str
    currency: str | None  # that it trades in, or that the file reports in
    is_traded_in_it: bool  # the file shows that it is the first
    keeps_zeros: bool  # other codes of the file have their leading ones
    language: str | None  # of the headings, if its country numbers its stocks

    @property
    def is_korean(self) -> bool:
        return self.language == "ko"


def language_of(headings: list[str]) -> str | None:
    scripts = {"ja": "[\u3040-\u30ff銘]", "zh-CN": "[码价证币]", "zh": "[\u4e00-\u9fff]"}
    found = (language for language, script in scripts.items() if re.search(script, "".join(headings)))
    return "ko" if headers.is_korean(headings) else next(found, None)


def code_in(line: Line) -> str:
    """Without what spreadsheets put around it, or from within its name. Empty if it has only a name."""
    if line.code:
        code = re.sub(r"(?<=[A-Z]{2})[ab](?=[:.]|$)", r"-\g<0>", line.code)  # a class of shares, as in BRKb
        return re.sub(r"""^(=?["']+)|["'*]+$|(?<=\d)\.0$""", "", code).upper()
    name = re.sub(r"""^(=?["']+)|["']+$|(?<=\d)\.0$""", "", line.name)
    if match := _A_CODE_IN_A_NAME.fullmatch(name):
        return next(filter(None, match.groups()))
    # Not of the older preferred shares, whose ISIN ends the code with another digit.
    if re.fullmatch(r"KR7\d{4}[0-9A-Z][0K-N]\d{3}", line.isin):
        return line.isin[3:9]
    has_a_venue = re.fullmatch(r"[A-Z]+:\S+|\S+ \w\w Equity", name)
    return name.upper() if has_a_venue or words.SYMBOL.fullmatch(name.upper() if name.islower() else name) else ""


def settled(line: Line, evidence: Evidence) -> tuple[str, str | None]:
    """Its ticker, or its name if it has no code, and the currency of that listing."""
    if not (code := code_in(line)):
        if not line.name:
            raise line.fault(f"it has only the ISIN {line.isin}: add a column of tickers", "no_ticker")
        return line.name, "KRW" if headers.is_korean([line.name]) else None
    if line.kind == "coin":
        pair = f"{code.removesuffix('USD')}/{'KRW' if evidence.is_korean else 'USD'}"
        return code if re.search(r"[/-]", code) else pair, None
    code, venue = _with_its_venue(code)
    is_numeric = bool(re.fullmatch(rf"\d{{1,6}}|[AQ]?{KRX_CODE}|\d{{3}}[A-Z]", code))
    is_bare = is_numeric or re.fullmatch(r"[A-Z&]+\d{0,2}\.?([./ -][A-Z]{1,2})?", code)
    if venue is None and (not is_bare or re.fullmatch(r".+\.([A-Z]{2}|[LTVF])", code)):
        suffix = code.rpartition(".")[2]
        return code, next((each.currency for each in VENUES if each.suffix == suffix), None)
    venue = venue or venue_of(evidence.exchange, is_numeric)
    if not venue and _names_an_unknown_place(line, evidence):
        raise _unsettled(line, code)
    venue = venue or (_by_number if is_numeric else _by_letters)(line, code, evidence)
    if is_numeric != venue.is_numeric and venue.suffix != "SI":
        raise _unsettled(line, code)
    return _spelled(code, venue), venue.currency


def _with_its_venue(code: str) -> tuple[str, Venue | None]:
    """As in HKG:0700, 700 HK Equity, HK.00700, SH600519, 700.HK and AAPL.O."""
    if match := re.fullmatch(r"([A-Z]+)\.(?:O|OQ|N|K|P|US)", code):
        return match[1], US
    if match := re.fullmatch(r"(\d+)\.(HK|KS|KQ|SH)", code):
        return match[1], venue_of(match[2], True)
    forms = (
        r"(?P<venue>[A-Z]+) ?: ?(?P<code>.+)",
        r"(?P<code>.+?)[: ](?P<venue>[A-Z]{2,4})(?: EQUITY)?",
        r"(?P<venue>HK|US|S[HZ])(?:\.|(?=\d))(?P<code>\w{3,})",
    )
    for match in filter(None, (re.fullmatch(form, code) for form in forms)):
        if venue := venue_of(match["venue"], match["code"][0].isdigit()):
            return match["code"], venue
    return code, None


def _names_an_unknown_place(line: Line, evidence: Evidence) -> bool:
    """Its code could be any other country's too, unless its currency or its ISIN settles it."""
    places = (text for text in (evidence.exchange, evidence.country) if not _NO_PLACE.search(text))
    is_settled = line.isin[:2] in ("US", "KR") or (evidence.is_traded_in_it and evidence.currency in ("USD", "KRW"))
    return not is_settled and any(not venue_of(text, False) for text in places)


def _by_number(line: Line, code: str, evidence: Evidence) -> Venue:
    by_currency = next((each for each in VENUES if each.is_numeric and each.currency == evidence.currency), None)
    by_origin = (venue_of(text, True) for text in (evidence.country, line.isin[:2], line.title[:40]) if text)
    origin = next((each for each in by_origin if each and each.is_numeric), None)
    if by_currency and (by_currency is not KOREA or evidence.is_traded_in_it or not origin):
        venue = by_currency
    elif origin:
        venue = HONG_KONG if origin is CHINA and len(code) < 6 else origin  # Chinese companies list in Hong Kong too
    elif re.fullmatch(_AT_HOME.get(evidence.language, "-"), code) and not evidence.currency:
        venue = JAPAN if evidence.language == "ja" else CHINA
    else:
        venue = KOREA
    if venue is KOREA and origin is not KOREA and _is_against_korea(line, code, evidence):
        raise _unsettled(line, code)
    return venue


def _is_against_korea(line: Line, code: str, evidence: Evidence) -> bool:
    """A spreadsheet drops all of a Korean code's leading zeros, from every code. It ends in 0, 5, 7, 9 or a letter."""
    if evidence.is_traded_in_it and evidence.currency == "KRW":
        return False
    is_in_won = evidence.currency == "KRW"
    is_from_abroad = evidence.language not in (None, "ko") or line.isin[:2] not in ("", "KR") or evidence.country
    if is_from_abroad or (line.price % 1 > 0 and not evidence.currency):
        return True
    if len(code) >= 6:
        return not is_in_won and evidence.currency is not None and evidence.is_traded_in_it
    has_a_foreign_name = line.name and line.code and not headers.is_korean([line.name]) and not evidence.is_korean
    is_in_another = evidence.currency is not None and not is_in_won
    return bool(
        code[0] == "0"
        or evidence.keeps_zeros
        or code[-1] not in "0579"
        or is_in_another
        or (has_a_foreign_name and not is_in_won)
    )


def _by_letters(line: Line, code: str, evidence: Evidence) -> Venue:
    currency = whole_currency(evidence.currency)[0]
    by_currency = [each for each in VENUES if not each.is_numeric and each.currency == currency]
    by_origin = [venue for text in (line.isin[:2], evidence.country) if text and (venue := venue_of(text, False))]
    origin = next((each for each in by_origin if not each.is_numeric), None)
    if not by_currency or by_currency == [US]:
        # A foreign company's shares in dollars are its US listing, unless dollars are only what the file reports in.
        is_doubtful = origin not in (None, US) and not evidence.is_traded_in_it
        if is_doubtful and origin and evidence.currency != "USD" and (evidence.country or origin.currency != "EUR"):
            return origin
        if is_doubtful and (evidence.country or evidence.currency != "USD"):
            raise _unsettled(line, code)
        if evidence.is_traded_in_it and evidence.currency not in ("USD", "KRW") and origin is not US:
            raise _unsettled(line, code)
        return US
    if origin in by_currency:
        return origin
    is_sure = evidence.is_traded_in_it or evidence.currency in ("GBX", "INR")
    if origin is US and not is_sure:
        return US
    if is_sure and len(by_currency) == 1:
        return by_currency[0]
    raise _unsettled(line, code)


def _spelled(code: str, venue: Venue) -> str:
    if venue is KOREA:
        return code.lstrip("AQ").zfill(6)
    if venue is CHINA:
        return f"{code.zfill(6)}.{'SS' if code.zfill(6)[0] in '569' else 'SZ'}"
    code = code.lstrip("0").zfill(4) if venue.suffix == "HK" else re.sub(r"[./ ]", "-", code.rstrip("./"))
    return f"{code}.{venue.suffix}" if venue.suffix else _RUN_TOGETHER.get(code, code)


def _unsettled(line: Line, code: str) -> Exception:
    return line.fault(
        f"the file does not settle which exchange {code} is on: add a column Exchange, or write it as 0700.HK, "
        "VOD.L, 005930 or US:AAPL",
        "no_ticker",
    )
