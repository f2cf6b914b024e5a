"""What a column holds, from its heading."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from nextclose.errors import UnreadableFileError

CovariateNames = tuple[str, ...]
COVARIATE = "own:"  # leads the role of a column of the user's own
# Closes in the languages that write 1.234,5.
_CLOSE_WITH_COMMAS = (
    "schluss schlusskurs fechamento clôture chiusura zamknięcie kapanış "
    "zuletzt último dernier laatste ostatnio senaste viimeisin τελευταία цена şimdi terakhir"
)
_ADJUSTED = "adjclose adjustedclose adjusted 수정종가"
# Best first: `Price` is the close only where nothing is headed `Close`. Case, accents and signs do not count.
# The words with underscores are those of Korean brokers' and KRX's APIs, and of Tushare.
_SYNONYMS = {
    "Date": "date tradedate tradingdate datetime timestamp day 날짜 일자 거래일 거래일자 기준일 기준일자 영업일 년월일 "
    "일시 日付 日期 datum data fecha dtyyyymmdd dt stck_bsop_date bas_dd trd_dd bas_dt xymd time snapped_at "
    "month 년월 연월 기준월 월",
    "Open": "open openprc openprice opening "
    "openingprice 시가 오픈 시작가 open_pric stck_oprc bstp_nmix_oprc tdd_opnprc mkp "
    "始値 开盘 开盘价 開盤 開盤價 開市 eröffnung eröffn apertura abertura ouv ouverture otwarcie öppen avaus άνοιγμα "
    "откр açılış pembukaan mở ราคาเปิด",
    "High": "high askhi highprice 고가 "
    "최고가 high_pric stck_hgpr bstp_nmix_hgpr tdd_hgprc hipr 高値 最高 最高价 最高價 高 "
    "hoch máximo máxima massimo plushaut hoog najwyższy max högst ylin υψηλό макс yüksek tertinggi cao สูงสุด",
    "Low": "low bidlo lowprice 저가 최저가 low_pric stck_lwpr bstp_nmix_lwpr tdd_lwprc lopr 安値 最低 最低价 最低價 低 "
    "tief mínimo mínima plusbas laag najniższy min lägst alin χαμηλό мин düşük terendah thấp ต่ำสุด",
    "Close": "close closeprice closing closingprice closelast 종가 close_pric stck_clpr tdd_clsprc clpr clos "
    f"終値 收盘 收盘价 收盤 收盤價 收市 cierre {_CLOSE_WITH_COMMAS} lầncuối ล่าสุด last lastprice latest "
    f"현재가 현재지수 체결가 cur_prc bstp_nmix_prpr trade_price prc price {_ADJUSTED}",
    "Volume": "volume vol totalvolume sharestraded noofshares 거래량 trde_qty acml_vol acc_trdvol jdiff_vol trqu tvol "
    "candle_acc_trade_volume 出来高 成交量 交易量 成交股數 volumen wolumen wol объём hac kl ปริมาณ",
    "Adjusted": _ADJUSTED,
    "Change": "등락률 등락율 pct_chg fluc_rt flt_rt flu_rt prdy_ctrt changesratio chagesratio 涨跌幅 change 변동 "
    "変化率 var variation zmiana fark изм perubahan 대비 전일대비",
    "Ticker": "ticker symbol code ts_code 종목코드 단축코드 티커 stk_cd shcode isu_srt_cd srtn_cd isu_cd 股票代码 代码",
    "Name": "name 종목명 회사명 stk_nm isu_abbrv isu_nm itms_nm",
    "Board": "market board 시장구분 mkt_nm",
}
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
_OF_A_TICKER = re.compile(r"([A-Z0-9^][A-Z0-9.=-]*)\.(Open|High|Low|Close|Volume|Adjusted)")  # as R's quantmod has it
_FIELD = r"(?P<field>(?i:adj[ _.]?close|adjusted|open|high|low|close|volume)|시가|고가|저가|종가|거래량)"
_FIELD_FIRST = re.compile(rf"{_FIELD}(?:[_.](?P<ticker>.+))?")
_FIELD_LAST = re.compile(rf"(?!(?i:prev|previous|pre|last)_)(?P<ticker>.+?)[_.]{_FIELD}")


@lru_cache(maxsize=4096)
def _key(heading: str) -> str:
    prefixed = _OF_A_TICKER.fullmatch(heading)
    text = unicodedata.normalize("NFKD", prefixed[2] if prefixed and prefixed[1] != "ADJ" else heading).casefold()
    return "".join(filter(str.isalpha, _UNIT.sub("", text)))


def keys_of(synonyms: dict[str, str]) -> dict[str, list[str]]:
    return {role: [_key(word) for word in words.split()] for role, words in synonyms.items()}


_KEYS = keys_of(_SYNONYMS)


def places_of(headings: Sequence[str], keys_by_role: dict[str, list[str]]) -> dict[str, int]:
    """The position of each role's best heading."""
    places = {_key(heading): place for place, heading in reversed(list(enumerate(headings)))}
    found: dict[str, int] = {}
    for role, keys in keys_by_role.items():
        best = next((places[key] for key in keys if key in places), None)
        if best is not None and best not in found.values():
            found[role] = best
    return found


def roles(headings: Sequence[str]) -> dict[str, int]:
    """The position of each column of prices that is recognised."""
    found = places_of(headings, _KEYS)
    if {"ds", "y"} <= set(headings):  # as Prophet and statsforecast have them. In capitals they are tickers.
        named = {"Date": "ds", "Close": "y", "Ticker": "unique_id"}
        found |= {role: headings.index(name) for role, name in named.items() if name in headings}
    if {*"ohlc"} <= set(headings):  # as Polygon and other APIs have them
        letters = {"Date": "t", "Open": "o", "High": "h", "Low": "l", "Close": "c", "Volume": "v"}
        found |= {role: headings.index(letter) for role, letter in letters.items() if letter in headings}
    return found


def fields_by_ticker(headings: Sequence[str]) -> dict[str, dict[str, int]]:
    """Of several tickers side by side, as `Close_AAPL` or `AAPL.Close`: the position of each one's roles.

    A join may leave one ticker's headings plain. It is then under the empty name, if the others have the same fields.
    """
    found: dict[str, dict[str, int]] = {}
    readings = ([pattern.fullmatch(heading) for heading in headings] for pattern in (_FIELD_FIRST, _FIELD_LAST))
    for place, match in enumerate(max(readings, key=lambda matches: sum(map(bool, matches)))):  # LOW is a ticker too
        if match:
            role = "Adjusted" if match["field"].lower().startswith("adj") else next(iter(roles([match["field"]])))
            found.setdefault(match["ticker"] or "", {})[role] = place
    for fields in found.values():
        if "Adjusted" in fields:
            fields.setdefault("Close", fields["Adjusted"])
    found = {ticker: fields for ticker, fields in found.items() if "Close" in fields}
    if "" in found:
        found = {ticker: fields for ticker, fields in found.items() if fields.keys() == found[""].keys() != {"Close"}}
    return found if len(found) > 1 and "Ticker" not in roles(headings) else {}


def is_signed_by_quotes(close: str) -> bool:
    """CRSP marks with a minus a close that is the mean of the bid and the ask."""
    return _key(close) == "prc"


def is_korean(headings: Iterable[str]) -> bool:
    return bool(re.search("[가-힣]", "".join(headings)))


def column_key(heading: str) -> str:
    """One spelling for a column of the user's own. Its case, spaces and signs do not count, and its digits do."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))


def covariate_places(headings: Sequence[str], columns: CovariateNames) -> dict[str, int]:
    """The position of each of the user's own columns that is there, under a role of its own."""
    keys = [column_key(heading) for heading in headings] if columns else []
    for column in columns:
        if keys.count(column_key(column)) > 1:
            raise UnreadableFileError(
                f"several columns are headed like {column!r}: keep one.", reason="repeated_column", column=column
            )
    return {COVARIATE + column: keys.index(column_key(column)) for column in columns if column_key(column) in keys}


def require_one_close(headings: Sequence[str], close: int) -> None:
    if [_key(heading) for heading in headings].count(_key(headings[close])) > 1:
        raise UnreadableFileError(
            f"several columns are headed like {headings[close]!r}, as for several tickers side by side: "
            "save one ticker a file.",
            reason="several_tickers",
        )


def ticker_in(heading: str) -> str | None:
    match = _OF_A_TICKER.fullmatch(heading)
    return match[1] if match and match[1] != "ADJ" else None


def decimal_mark(close: str) -> str | None:
    """The mark that the language of a close's heading has, where that is sure."""
    if _key(close) in map(_key, _CLOSE_WITH_COMMAS.split()):
        return ","
    return "." if any(unicodedata.east_asian_width(letter) == "W" for letter in close) else None


def is_snapshot(date_heading: str) -> bool:
    """CoinGecko dates a price by the moment that it was taken, so midnight's is the day before's close."""
    return _key(date_heading) == "snappedat"
