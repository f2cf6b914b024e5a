"""Holdings files as people and brokers save them."""

import io

import pandas as pd
import pytest

from nextclose.errors import TooLargeError, UnreadableFileError
from nextclose.market.files.holdings import holdings_in, read_holdings
from nextclose.market.holdings import Position

SHARES = Position("005930", shares=1200), Position("AAPL", shares=-5)


def read(text, encoding="utf-8"):
    return read_holdings(text.encode(encoding), "mine.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize(
    "text",
    [
        "ticker,shares\n005930,1200\nAAPL,-5",
        "SYMBOL\tQty\r\n\r\n5930\t1,200\r\nAAPL\t(5)\r\n\t\r\n",
        "Ticker;Quantity;Market value\n005930;1.200,0;60.000.000,00\nAAPL;-5,0;-1.000,50\nTotal;;1\n",
        "code|side|quantity\n'005930|Long|1200\nAAPL|SHORT|5\n",
        '계좌 잔고\n조회일: 2025-06-30\n\n종목코드,종목명,보유수량,매입금액,평가금액\nA005930,삼성전자,"1,200주",1,2\n'
        "AAPL,애플,-5,1,2\n,합계,,2,4\n",
        "종목,수량\n삼성전자(005930),1200\nAAPL,-5\n",
        '종목코드,잔고수량\n="005930",1200\n종목코드,잔고수량\nAAPL,-5\n,1195\n',
    ],
)
def test_every_way_of_saving_gives_the_same_positions(text, encoding):
    assert read(text, encoding).positions == SHARES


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
        Position("KT", 3e6),
        Position("NAVER", shares=3),
        Position("LG", 1e6),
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
