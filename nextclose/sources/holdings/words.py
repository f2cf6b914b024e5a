"""What headings, labels and cells say, in the languages of brokers. They are hints, which the figures must bear out."""

import re
import unicodedata
from functools import lru_cache

from nextclose.market.tickers import CURRENCIES


def _patterns(*pairs: tuple[str, str]) -> list[tuple[str, re.Pattern[str]]]:
    return [(meaning, re.compile(pattern)) for meaning, pattern in pairs]


# The first pattern that a heading holds gives its role. Of two columns of one role, the earlier pattern's is better.
_NEVER = (
    r"account(?! currency)|acct|계좌|口座|%|percent|pct|weight|비중|비율|\bterm\b|period|rating|sector|industry|업종|"
    r"comment|\bnotes?\b|memo|메모|비고|의견"
)
_OF_NUMBERS = _patterns(
    ("Contract", r"strike|행사가|\bmult(iplier)?\b|승수|contract size"),
    ("Exit", r"\bexit|(sale|sell|sold) price|매도 ?(단가|가)$|청산"),
    ("Stop", r"\bstop(s|loss)?\b|^sl\b|손절|스[탑톱]|逆指値|止[损損]"),
    ("Rate", r"\bfx\b|exchange rate|환율|為替|汇率|wechselkurs"),
    (
        "Other",
        rf"{_NEVER}|gain|loss|\bp ?[/&n]? ?l\b|profit|\bcha?n?ge?\b|return|yield|alloc|\bfees?\b|commis|\btax(es)?\b|"
        r"\bdiv|income|accru|limit|avail|pledg|prior|prev|outstanding|target|52|volume|\bcap\b|lot size|\bface\b|"
        r"begin|start|opening|\border|unfilled|remaining|\bpar\b|settled|long term|gewinn|anteil in|"
        r"손익|수익|등락|대비|전일|금일|당일|가능|수수료|세금|배당|대출|융자|담보|목표|시가총액|거래량|상장|발행|"
        r"액면|주문|미체결|기초|전월|전기|損益|盈亏|可用|注文",
    ),
    ("Short", r"short|숏|공매도|대주|대차|매도 ?수량|(sell|sold) ?(qty|quantity|shares)"),
    ("Filled", r"^filled( qty| quantity)?$|(executed|filled) (qty|quantity|shares)|체결 ?수?량"),
    ("Long", r"^long\b|롱|매수 ?수량|(buy|bought) ?(qty|quantity|shares)"),
    ("Balance", r"(보유|잔고|잔량) ?(주식 ?수|주수|수량|량|수\b)|현재 ?잔고|保有(数|株)|持[仓股有]数"),
    (
        "Cost",
        r"cost|\bavg\b|average|purchase|\bbook\b|\bbuy|paid|invested|acqui|basis|entry|\bopen\b|매입|매수|평균|평단|취득|"
        r"원금|원가|장부|투자금|einstand|kauf|取得|成本|\bpru\b|revient",
    ),
    (
        "Price",
        r"(last|current|clos\w*|market|mkt|mark|latest) ?price|\bltp\b|"
        r"현재가(?!치)|종가|평가 ?단가|現在値|[现市]价|現價|最新价",
    ),
    ("Value", r"원화 ?(평가|환산)|평가.*원화"),
    ("Value", r"(market|mkt|current|cur|position|total|holding|base) ?val|평가 ?[금액]|評価額|市值|marktwert|kurswert"),
    (
        "Price",
        r"price|\bpx\b|per share|^(last|close|closing|nav|quote|mark)\b|단가|가격|주가|기준가|\b(kurs|cours|koers)\b",
    ),
    ("Value", r"\bval(ue|uation)?\b|\bmv\b|worth|금액|가액|가치|\bwert\b|waarde|valeur|valorisation|\bvalor\b"),
    (
        "Shares",
        r"share|\bshr?s\b|quantit|\bqty\b|\bunits?\b|수량|주식 ?수|주수|数量|株数|股[数數]|股票余额|"
        r"stück|anzahl|bestand|aantal|cantidad",
    ),
    ("Value", r"exposure|notional"),
    ("Amount", r"amount"),
    ("Position", r"^(net |current )?(position|pos|holding|held|balance|size|잔고|보유)s?\b"),
)
_OF_TEXT = _patterns(
    ("Other", _NEVER),
    ("Currency", r"(market|trad\w*|local|price|quot\w*|instrument) (currency|ccy)|거래 ?통화"),
    ("Currency", r"currency|\bccy\b|통화|währung|devise|通貨|币种"),
    ("Status", r"status|상태"),
    ("Exit", r"date (sold|closed)|(sale|sell|sold|exit|closed?) date|매도일|청산일"),
    ("Expiry", r"expir|\bexp date|maturity|만기"),
    ("Bought", r"purchase|acqui|bought|\bopen|매[수입]일|취득|대출일"),
    ("Date", r"trade date|activity date|거래일|체결일|매매일"),
    ("Date", r"date|\btime\b|as of|일자|날짜|기준일|일시|^(month|quarter|year)$|기준월|년월|datum|日付|日期"),
    ("Side", r"\bside\b|\bl ?s\b|long ?short|buy ?sell|direction|포지션|롱 ?숏|매[도수] ?매[도수]"),
    ("Action", r"\baction\b|\btrans|activity|\b[bs] ?[bs]\b|(매매|거래|신용|잔고) ?(구분|유형|종류)|적요|売買"),
    (
        "Class",
        r"(asset|security|instrument|product|investment) ?(class|type|category)|(자산|상품) ?(구분|유형|종류|군)",
    ),
    ("Type", r"\btype\b|\btyp\b|\bclass\b|category|\bkind\b|put ?call|discriminator|구분|유형|종류"),
    ("Country", r"country|location|domicile|국가|\bland\b"),
    ("Exchange", r"exchange|\bexch\b|\bmarket$|\bmkt$|venue|\bmic\b|listing|거래소|시장|市[場场]|börse"),
    ("Code", r"ticker|symbol|티커|심볼|\bepic\b|\bric\b|bloomberg"),
    ("Code", r"code|코드|(종목|상품) ?번호|コード|代[码碼號号]"),
    ("Isin", r"isin"),
    ("Other", r"cusip|sedol|wkn|\bid\b|\bno\b|number"),
    ("Name", r"name|company|issuer|(종목|상품|회사) ?명|이름|銘柄名|名[称稱]|bezeichnung|\bnom\b|libellé"),
    (
        "Label",
        r"stock|security|instrument|asset|holding|position|investment|produ[ck]t|share|종목|상품|銘柄|wertpapier",
    ),
    ("Name", r"description"),
)
_ACTIONS = _patterns(
    ("short", r"short( (position|sale|sell|book|leg|side)s?)?|sell short|ss|숏|.*(공매도|대주|대차).*|売建|空头"),
    ("long", r"long( (position|book|leg|side)s?)?|l|롱|買建|多头"),
    (
        "no shares",
        r"(?!.*(reinv|재투자|stock div|주식배당)).*(div|interest|fee|tax|deposit|withdr|\bach\b|[입출]금|배당|이자).*",
    ),
    ("sell", r"s|sld|(\w+ )?(sell|sold|sale)\b.*|.*매도.*|verkauf|売.*|卖出"),
    ("buy", r"b|bot|(\w+ )?(buy|bought|purchase)\b.*|.*reinv.*|.*매수.*|kauf|買.*|买入"),
    ("long", r"cash|margin|현금|보통|일반|신용|.*(융자|담보).*"),
)
_KINDS = _patterns(
    (
        "derivative",
        r"option|\bopt\b|futur|\bfut\b|forward|swap|warrant|\bcfds?\b|^(put|call)s?$|선물|옵션|파생|\belw\b",
    ),
    ("stock", r"\betfs?\b|\betps?\b"),
    ("cash", r"cash|money market|\bfx\b|forex|currenc|현금|예수금|예금|외화$|\b(mmf|cma|rp)\b"),
    ("stock", r"equit|stock|\bstk\b|shares|\badr\b|reit|주식|aktie"),
    ("coin", r"crypto|코인|가상 ?[자화]"),
    ("other", r"bond|fixed income|treasur|mutual fund|채권|펀드|\b[ed]l[sb]\b|anleihe"),
)
_SIGNS = _patterns(
    ("GBX", r"GBX|GBp|(?i:pence)|(?<=\d)p$|\(p\)"),
    ("HKD", r"HK\$|홍콩 ?달러|港[元币幣]"),
    ("CAD", r"(?<![A-Z])CA?\$|캐나다 ?달러"),
    ("AUD", r"(?<![A-Z])AU?\$|호주 ?달러"),
    ("SGD", r"(?<![A-Z])SG?\$|싱가포르 ?달러"),
    ("TWD", r"NT\$|대만 ?달러"),
    ("BRL", r"R\$"),
    ("USD", r"US\$|(미국 ?)?달러|美元|米ドル"),
    ("$", r"\$"),
    ("KRW", r"[₩\\]|원화|(?<![가-힣])(한국|천|[백천]?만|십?억)? ?원(?![가-힣])"),
    ("JPY", r"[¥円]|(일본 ?)?엔화?(?![가-힣])"),
    ("CNY", r"RMB|CNH|(중국 ?)?위안화?|人民币|元"),
    ("EUR", r"€|유로화?"),
    ("GBP", r"£|(영국 ?)?파운드"),
    ("INR", r"₹|\bRs\b\.?"),
)
_CODE = re.compile(rf"(?<![A-Za-z])(?:{CURRENCIES}|usd|krw|eur|gbp|jpy|hkd|cad|aud|chf|cny|inr)(?![A-Za-z])")
_UNITS = [
    (float(size), pattern)
    for size, pattern in _patterns(
        ("1e9", r"십억|billion|\bbn\b|[$€£₩] ?b\b"),
        ("1e8", r"억|[億亿]"),
        ("1e7", r"천만|crore"),
        ("1e6", r"백만|百万|million|\b(m[mn]|mil|mio)\b|([$€£₩(]|\b(usd|eur|gbp|krw)) ?m\b|000,000"),
        ("1e4", r"만 ?[원주)]|万"),
        (
            "1e3",
            r"천 ?[원주달)]|千|thousand|\btsd\b|([$€£₩(]|\b(usd|eur|gbp|krw)) ?k\b|"
            r"(['’($€£x]|\bin |\b1,?)000s?\b(?![,.]\d)",
        ),
    )
]

TOTAL = re.compile(
    r"(?i:(\w+ ){0,2}(sub-?)?totals?\b(?! (stock|market|bond|world|return|inter))"
    r"(?! ?(gain|loss|cost|p/?l|ret))[^%]{0,40})"
    r"|[Ss]um(me)?:?|Gesamt\w*|Zwischensumme|[合小总總] ?[計计]"
    r"|.{0,20}[합총소누] ?계.{0,10}|계|전 ?체|총 ?합|총 ?평가 ?금?액.{0,6}"
)
SUMMARY = re.compile(
    r"(?i)(total|net|gross|account|portfolio) .*|.*\b(nav|buying power|pending|as of|accrued|unreali[sz]ed)\b.*"
    r"|총.*|.*(자산|손익|수익률|금액|기준일|조회|환율|계좌).{0,6}"
)
CASH = re.compile(
    r"(?i:([A-Z]{3} |\w+ )?cash( ?[&(].*| (and|balance|account|sweep|equiv|in |[A-Z]{3}$).*)?|.*(money market|sweep).*)"
    r"|.{0,6}(현금|예[수탁]?금|konto).{0,10}|(CMA|RP|MMF)\b.*|[A-Z]{3}XX\*+"
    r"|(?i:(us|canadian|hong kong) dollars?|korean won|japanese yen|british pound)"
)
DERIVATIVE = re.compile(
    r"-?[A-Z.]{1,6} ?\d{6}[CP][\d.]+|.*\d{1,2} ?([/.-]\d\d[/.-]|[A-Z]{3} ?)\d{2,4} \$?[\d.]+ ?[CP]"
    r"|(?i:(?=.*\d)(?!.*\b(etf|fund)\b).*\b(call|put|futures?|fut)\b.*)|/[A-Z0-9]{2,6}"
    r"|\S+ (Index|Comdty|Curncy)|[A-Z]{1,3}[FGHJKMNQUVXZ]\d{1,2}"
    r"|(?=.*20\d{4}).*(선물|옵션|\b[FCP]\b).*"
)
LOCAL = re.compile(r"(?i)local|외화|현지")  # of a value in each stock's own currency
OVER = re.compile(r"(?i).*(cancel|reject|expired|failed|closed|sold|취소|거부|청산|매도 ?완료).*")
UNDER_WAY = re.compile(r"(?i).*(partial|pending|working|submitted|미체결|일부|부분).*")
WARRANT = re.compile(r"^J?5\d[A-Z]\d{3} |\bELW\b|신주인수권")
NOT_HELD = re.compile(
    r"(?i)\W*(my )?(watch ?list|(open|pending|working) orders|reali[sz]ed .*|closed positions|dividends( paid)?"
    r"|관심 ?종목|미체결.*|실현 ?손익|배당금? ?내역)\W*"
)
REST = re.compile(r"Others?|Average|기타|평균")  # of the stocks above
BOND = re.compile(
    r".*\d ?%.*|(?i:.*treasury (bill|note).*\d)|(?=.*\d{3})[0-9A-Z]{8}\d|.*(국고|국채|회사채|채권)\s?\d.*"
)
SYMBOL = re.compile(
    r"[A-Z^]{1,5}([./ -][A-Z]{1,2})?|[0-9A-Z&-]{1,12}\.[A-Z]{1,2}|[A-Z]{2,5}[/-][A-Z]{3}|A?\d[0-9A-Z]{0,5}"
)
ISIN = re.compile(r"[A-Z]{2}[0-9A-Z]{9}\d")
NUMBER = re.compile(
    r"\W{0,4}([A-Z]{3} ?)?\d[\d.,' ]*(?i:e[-+]?\d+)? ?(\W{0,2}|[A-Za-z]{1,3}\)?|[가-힣]{1,2}|(?i:shares?))"
)
MISSING = re.compile(r"(?i)|-+|–|—|n/?a|null|none|nan")


@lru_cache(maxsize=4096)
def _plain(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading)).casefold().replace("#", " no ")
    return " ".join(re.sub(r"[^\w%&]|_", " ", spaced).split())


@lru_cache(maxsize=4096)
def role_of(heading: str, holds_numbers: bool) -> tuple[str, int] | None:
    """Its role, and its rank among the headings of that role."""
    patterns = enumerate(_OF_NUMBERS if holds_numbers else _OF_TEXT)
    return next(((role, rank) for rank, (role, pattern) in patterns if pattern.search(_plain(heading))), None)


@lru_cache(maxsize=1024)
def action_of(cell: str) -> str | None:
    return next((action for action, pattern in _ACTIONS if pattern.fullmatch(cell.casefold())), None)


@lru_cache(maxsize=1024)
def kind_of(text: str) -> str | None:
    return next((kind for kind, pattern in _KINDS if pattern.search(text.casefold())), None)


@lru_cache(maxsize=4096)
def currency_in(text: str) -> tuple[str | None, str]:
    """The currency that a text names, where `$` is any dollar, and the rest of the text."""
    if match := _CODE.search(text):
        return match[0].upper().replace("CNH", "CNY"), _CODE.sub("", text).replace("$", "").strip()
    for currency, pattern in _SIGNS:
        if match := pattern.search(text):
            keeps = match[0].rstrip(" 원") if currency == "KRW" and match[0][0] in "천백만십억" else ""
            return currency, pattern.sub(keeps, text).strip()
    return None, text


def unit_in(text: str) -> float:
    return next((size for size, pattern in _UNITS if pattern.search(text.casefold())), 1.0)
