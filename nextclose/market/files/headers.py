"""What a column holds, from its heading."""

import re
import unicodedata
from collections.abc import Sequence

from nextclose.refusals import UnreadableFile

# Best first: `Price` is the close only where nothing is headed `Close`.
_SYNONYMS = {
    "Date": "date tradedate tradingdate datetime timestamp day 날짜 일자 거래일 거래일자 기준일 기준일자 "
    "영업일 년월일 일시 日付 日期 datum data fecha dtyyyymmdd time snappedat",
    "Open": "open openprice opening openingprice 시가 오픈 시작가 始値 开盘 eröffnung eröffn apertura",
    "High": "high highprice 고가 최고가 高値 最高 hoch máximo",
    "Low": "low lowprice 저가 최저가 安値 最低 tief mínimo",
    "Close": "close closeprice closing closingprice closelast 종가 終値 收盘 schluss schlusskurs cierre "
    "last lastprice latest 현재가 현재지수 체결가 zuletzt último price adjclose adjustedclose 수정종가",
    "Volume": "volume vol totalvolume sharestraded 거래량 出来高 成交量 volumen",
    "Ticker": "ticker symbol code 종목코드 단축코드 티커",
    "Name": "name 종목명",
}
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")


def _key(heading: object) -> str:
    text = _UNIT.sub("", unicodedata.normalize("NFKC", str(heading)).casefold())
    return "".join(filter(str.isalpha, text))


def roles(headings: Sequence[object]) -> dict[str, int]:
    """The position of each column that is recognised."""
    keys = [_key(heading) for heading in headings]
    found = {}
    for role, synonyms in _SYNONYMS.items():
        if best := next((word for word in synonyms.split() if word in keys), None):
            found[role] = keys.index(best)
    return found


def require_one_close(headings: Sequence[object], close: int) -> None:
    if [_key(heading) for heading in headings].count(_key(headings[close])) > 1:
        raise UnreadableFile(
            f"several columns are headed {str(headings[close])!r}, as for several tickers side by side: "
            "save one ticker a file."
        )
