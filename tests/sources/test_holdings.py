"""Holdings files as people and brokers save them."""

import csv
import importlib.util
import io
import json
import random
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from nextclose.errors import TooLargeError, UnreadableFileError
from nextclose.market.holdings import Position
from nextclose.sources.holdings import holdings_in, read_holdings
from tests.prices import shared

SHARES = Position("005930", shares=1200), Position("AAPL", shares=-5)

LAYOUTS = tomllib.loads(Path(__file__).with_name("holdings.toml").read_text(encoding="utf-8"))


def held(holdings):
    amounts = {}
    for each in holdings.positions:
        amounts[each.ticker] = [each.value, each.currency] if each.value else amounts.get(each.ticker, 0) + each.shares
    return {ticker: amount for ticker, amount in amounts.items() if amount}


def read(text, encoding="utf-8"):
    return read_holdings(text.encode(encoding), "mine.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize(
    "text",
    [
        "ticker,shares\n005930,1200\nAAPL,-5",
        "SYMBOL\tQty\r\n\r\n5930\t1,200\r\nAAPL\t(5)\r\n\t\r\n",
        "Ticker;Quantity;Market value\n005930;1.200,0;60.000.000,00\nAAPL;-5,0;-1.000,50\nTotal;;59.998.999,50\n",
        "code|side|quantity\n'005930|Long|1200\nAAPL|SHORT|5\n",
        '계좌 잔고\n조회일: 2025-06-30\n\n종목코드,종목명,보유수량,매입금액,평가금액\nA005930,삼성전자,"1,200주",1,2\n'
        "AAPL,애플,-5,1,2\n,합계,,2,4\n",
        "종목,수량\n삼성전자(005930),1200\nAAPL,-5\n",
        '종목코드,잔고수량\n="005930",1200\n종목코드,잔고수량\nAAPL,-5\n,1195\n',
    ],
)
def test_every_way_of_saving_gives_the_same_positions(text, encoding):
    assert read(text, encoding).positions == SHARES


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_read_rightly_or_refused_with_its_cause(layout):
    if "refused" in layout:
        with pytest.raises(UnreadableFileError) as refusal:
            read(layout["text"])
        assert layout["refused"] in str(refusal.value)
    else:
        found = read(layout["text"])
        assert (held(found), list(found.left_out)) == (layout["held"], layout.get("left_out", []))


def test_the_shared_files_over_http(open_client):
    folder = shared("holdings")
    spec = importlib.util.spec_from_file_location("check", folder / "check.py")
    spec.loader.exec_module(check := importlib.util.module_from_spec(spec))
    client = open_client(source=shared("data/030200.csv"))
    verdicts = {
        name: check.verdict(
            client.post("/v1/holdings/file", files={"file": (folder / name).read_bytes()}).json(), meant
        )
        for name, meant in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items()
    }
    assert verdicts == dict.fromkeys(verdicts, "right")


HEADINGS = {
    "code": ["Ticker", "SYMBOL", "Stock code", "종목코드"],
    "name": ["Name", "Description", "Company", "종목명"],
    "shares": ["Shares", "Qty", "Quantity", "보유수량"],
    "price": ["Price", "Last price", "Close", "현재가"],
    "value": ["Value", "Market Value", "Mkt Val", "평가금액"],
    "cost": ["Cost basis", "Book value", "Amount invested", "매입금액"],
    "side": ["Side", "L/S", "Direction", "롱/숏"],
}
STOCKS = [("005930", "Samsung", 73_600), ("000660", "Hynix", 132_700), ("030200", "KT Corp", 37_050)]
STOCKS += [("069500", "KODEX 200", 34_205), ("035420", "Naver", 203_000)]


def written(portfolio, rng):
    """The rows of one of some thousands of layouts."""
    is_korean, marks = rng.random() < 0.4, rng.choice(["", ",", "."])
    optional = [role for role in ("name", "price", "value", "cost", "side") if rng.random() < 0.6]
    roles = ["code", *rng.sample(["shares", *optional], len(optional) + 1)]
    header = [HEADINGS[role][3 if is_korean else rng.randrange(3)] for role in roles]
    code_form, negative = rng.choice(["{}", "A{}", "'{}", "{}.KS", "KRX:{}"]), rng.choice(["-{}", "({})"])

    def number(amount):
        text = f"{abs(amount):,.2f}".translate({ord(","): marks, ord("."): "," if marks == "." else "."})
        return negative.format(text) if amount < 0 else text

    def row(**cells):
        return [number(cell) if isinstance(cell := cells.get(role, ""), int) else cell for role in roles]

    title = [["Holdings"], ["As of 2025-06-30"], []][: rng.randrange(4)]
    rows, subtotal, total = [*title, header], 0, 0
    for code, name, price in STOCKS:
        shares = portfolio[code]
        for lot in (shares,) if rng.random() < 0.7 or abs(shares) < 2 else (shares // 2, shares - shares // 2):
            shown, side = abs(lot) if "side" in roles else lot, "Short" if lot < 0 else "Long"
            figures = {"shares": shown, "price": price, "value": shown * price, "cost": 7 * abs(lot)}
            rows.append(row(code=code_form.format(code), name=name, side=side, **figures))
            subtotal += lot * price
        if "value" in roles and rng.random() < 0.2:
            rows += [row(code="소계" if is_korean else "Subtotal", value=subtotal), [], *[header] * rng.randrange(2)]
            subtotal, total = 0, total + subtotal
    if "value" in roles and rng.random() < 0.7:
        rows.append(row(code="예수금" if is_korean else "Cash", value=500_000))
        rows.append(row(code="합계" if is_korean else "Total", value=total + subtotal + rng.choice([0, 500_000])))
    return rows + [["* Prices are delayed."]] * rng.randrange(2)


def test_one_portfolio_reads_the_same_in_any_layout_separator_and_encoding():
    for seed in range(300):
        rng, text = random.Random(seed), io.StringIO()
        portfolio = {code: rng.choice([1, 1, -1]) * rng.randint(1, 3000) for code, _, _ in STOCKS}
        writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        writer.writerows(written(portfolio, rng))
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp949"])
        assert held(read(text.getvalue(), encoding)) == portfolio, text.getvalue()


def test_values_without_a_currency_are_in_the_one_asked_for_or_refused_if_unclear():
    content = b"ticker,value\n005930,6000000\nAAPL,1500.5"
    with pytest.raises(UnreadableFileError, match="line 3: the value of AAPL could be in won or in USD"):
        read_holdings(content, "mine.csv")
    assert held(read_holdings(content, "mine.csv", "KRW")) == {"005930": [6e6, "KRW"], "AAPL": [1500.5, "KRW"]}


def test_a_workbook_and_a_frame():
    frame = pd.DataFrame({"Ticker": [5930, "AAPL"], "Shares": [1200, -5]})
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        pd.DataFrame({"About": ["mine"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="held", startrow=2, startcol=1)
    assert read_holdings(content.getvalue(), "mine.xlsx").positions == SHARES
    assert holdings_in(frame).positions == holdings_in(frame.set_index("Ticker")).positions == SHARES


def test_values_keep_their_unit_and_their_currency():
    found = read('name,value,shares\n삼성전자,"6,000,000원",\nAAPL,"-$1,500.50",\nKT,300만,\nNAVER,,3\nLG,1e6,-\n')
    assert found.positions == (
        Position("삼성전자", 6e6, currency="KRW"),
        Position("AAPL", -1500.5, currency="USD"),
        Position("KT", 3e6, currency="KRW"),
        Position("NAVER", shares=3),
        Position("LG", 1e6, currency="KRW"),
    )
    assert read("종목명,평가금액(백만원)\nKT,6.5").positions == (Position("KT", 6.5e6, currency="KRW"),)
    assert read("symbol,value,currency\nAAPL,10,usd").positions == (Position("AAPL", 10, currency="USD"),)


def test_cash_and_remarks_are_named_and_stocks_called_cash_or_sum_are_kept():
    found = read(
        "Symbol,Quantity,Value\nCASH,3,1\nSUM,2,1\nSum,5,2\nCash & Cash Investments,--,50\n* Prices are delayed.\n"
    )
    assert found.positions == (Position("CASH", shares=3), Position("SUM", shares=2))
    assert found.left_out == ("Cash & Cash Investments", "* Prices are delayed.")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("005930,100\nAAPL,5", "no header row"),
        ("ticker,weight\n005930,0.6", "Weights and costs"),
        ("종목명,매입금액\nKT,100", "Weights and costs"),
        ("", "no header row"),
        ("ticker,shares\n", "no holding"),
        ("ticker,value\n005930,6,000,000", "line 2 has more cells"),
        ("ticker,value\n005930,60%", "line 2: '60%' is not a plain number"),
        ("ticker,value\n005930,6백만", "line 2: '6백만' is not a plain number"),
        ("ticker,shares\n005930,1\nAAPL,", "line 3: AAPL has neither"),
        ("ticker,shares\n005930,1\n,7\nAAPL,2", "line 3: it has an amount, and no code"),
        ("ticker,shares,side\n005930,1,maybe", "neither long nor short"),
        ("ticker;shares\n005930;1.200", "thousands or decimals"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(text, said):
    with pytest.raises(UnreadableFileError, match=f"mine.csv: .*{said}"):
        read(text)


@pytest.mark.parametrize("rows", [3001, 40_000, 300_000])
def test_a_file_past_the_limits_is_refused(rows):
    with pytest.raises(TooLargeError):
        read("ticker,shares\n" + "005930,1\n" * rows)
