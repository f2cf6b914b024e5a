"""The exchanges that a holdings file may name."""

import re
from functools import lru_cache
from typing import NamedTuple


class Venue(NamedTuple):
    suffix: str  # Yahoo's
    currency: str
    codes: str  # its country's, which leads an ISIN, and those that vendors put beside a ticker
    names: str
    is_numeric: bool = False


# Nasdaq and NYSE also own exchanges abroad, so the US is last.
VENUES = (
    Venue(
        "KS",
        "KRW",
        "KR KS KQ KP KRX KOR KSE NXT XKRX XKOS",
        r"korea|kospi|kosdaq|seoul|한국|국내|코스[피닥]|유가증권|거래소|장내",
        True,
    ),
    Venue("HK", "HKD", "HK HKG HKEX SEHK XHKG", r"hong ?kong|홍콩|香港|港股", True),
    Venue("T", "JPY", "JP JT TYO TSEJ JPX XTKS", r"tokyo|japan|일본|도쿄|동경|東証|日本", True),
    Venue(
        "SS",
        "CNY",
        "CN CH SH SS SZ SHA SHE SSE SZSE",
        r"shanghai|shenzhen|china|중국|상[해하]|심천|선전|上海|深圳",
        True,
    ),
    Venue("TW", "TWD", "TW TT TPE TWSE", r"taiwan|대만", True),
    Venue("L", "GBP", "GB LN UK LON LSE XLON", r"london|united kingdom|영국|런던"),
    Venue("TO", "CAD", "CA CT TSX XTSE", r"toronto|canada|캐나다"),
    Venue("AX", "AUD", "AU AT ASX XASX", r"austral|sydney|호주"),
    Venue("NS", "INR", "IN IS NSE XNSE", r"india|인도$"),
    Venue("SW", "CHF", "CH SW SIX SWX EBS XSWX", r"swi[st]|zurich|스위스"),
    Venue("DE", "EUR", "DE GY GR ETR XETR IBIS", r"xetra|frankfurt|german|deutsch|독일"),
    Venue("PA", "EUR", "FR FP EPA SBF XPAR", r"paris|france|프랑스"),
    Venue("AS", "EUR", "NL AMS AEB XAMS", r"amsterdam|netherl|네덜란드"),
    Venue("MI", "EUR", "IT IM BIT XMIL", r"milan|ital"),
    Venue("MC", "EUR", "ES SM BME XMAD", r"madrid|spain"),
    Venue("ST", "SEK", "SE STO XSTO", r"stockholm|sweden"),
    Venue("CO", "DKK", "DK DC CPH XCSE", r"copenhagen|denmark"),
    Venue("HE", "EUR", "FI FH HEL XHEL", r"helsinki|finland"),
    Venue("OL", "NOK", "NO OSL XOSL", r"oslo|norway"),
    Venue("SI", "SGD", "SG SP SGX XSES", r"singapore|싱가포르"),
    Venue("SA", "BRL", "BR BZ BVMF", r"paulo|brazil"),
    Venue(
        "",
        "USD",
        "US USA UN UW UQ UP NMS NYQ NAS NYS XNAS XNYS ARCX",
        r"nasdaq|nyse|amex|arca|bats|new york|united states|미국|나스닥|뉴욕|아멕스",
    ),
)
KOREA, HONG_KONG, JAPAN, CHINA, US = *VENUES[:4], VENUES[-1]


@lru_cache(maxsize=1024)
def venue_of(text: str, is_numeric: bool) -> Venue | None:
    """CH is China to one vendor and Switzerland to ISINs, and TSE is Tokyo or Toronto: the code's kind tells."""
    if text.upper() == "TSE":
        text = "Tokyo" if is_numeric else "Toronto"
    found = [each for each in VENUES if text.upper() in each.codes.split() or re.search(each.names, text.casefold())]
    return min(found, key=lambda each: each.is_numeric != is_numeric, default=None)
