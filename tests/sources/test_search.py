"""Search, with the providers as the source and a listing on disk."""

import json

import pytest

from nextclose.sources.providers.source import ProviderSource
from nextclose.sources.search import search
from tests.prices import MARKETS, Clock

NAMES = """005930 삼성전자, 005935 삼성전자우, 005380 현대차, 035420 NAVER, 009150 삼성전기, 005490 POSCO홀딩스,
051910 LG화학, 035720 카카오, 003670 포스코퓨처엠, 030200 KT, 033780 KT&G, 018260 삼성에스디에스, 078930 GS,
383220 F&F, 450080 에코프로머티, 032750 삼진, 002360 SH에너지화학, 023440 제이스코홀딩스, 263810 상신전자,
010950 S-Oil, 011170 롯데케미칼"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    home, clock = tmp_path_factory.mktemp("home"), Clock()
    entries = [
        {"ticker": code, "name": name, "market": "KRX", "board": "KOSPI", "size": 4e14 / place**2}
        for place, (code, name) in enumerate(map(str.split, NAMES.split(",")), start=1)
    ]
    (home / "listings").mkdir()
    (home / "listings/KRX.json").write_text(json.dumps({"fetched_at": clock().isoformat(), "entries": entries}))
    return ProviderSource(home, MARKETS, clock)


@pytest.mark.parametrize(
    ("ticker", "queries"),
    [
        ("005930", "삼전, 삼성전자 주가, 5930, A005930, samsung electronics, tkatjdwjswk, 삼성 전자, 삼성전자(005930)"),
        ("005935", "삼성전자우, 삼성전자 우선주"),
        ("051910", "엘지화학, 엘쥐화학, lg chem"),
        ("005490", "포스코홀딩스, posco"),
        ("035420", "네이버, naver"),
        ("005380", "현대자동차, Hyundai Motor"),
        ("035720", "kakao, (주)카카오"),
        ("018260", "삼성SDS"),
        ("033780", "케이티앤지"),
        ("010950", "에쓰오일, s-oil"),
        ("030200", "KT, 케이티"),
        ("AAPL", "애플, apple stock, aapl"),
        ("TSLA", "테슬라"),
        ("KT", "US:KT"),
        ("NIO", "nio"),
        ("7203.T", "7203.t"),
    ],
)
def test_a_sure_match(source, ticker, queries):
    assert {query: search(source, query, 5).sure for query in queries.split(", ")} == dict.fromkeys(
        queries.split(", "), ticker
    )


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("samsung", ["005930"]),
        ("ㅅㅅㅈㅈ", ["005930", "263810"]),
        ("삼성ㅈㄱ", ["009150"]),
        ("ㅇㅈㅎㅎ", ["051910"]),
        ("에코머티", ["450080"]),
        ("삼송전자", ["005930"]),
        ("GS", ["GS", "078930"]),
        ("nvidea", ["NVDA"]),
        ("lotte", ["011170"]),
        ("7203", []),
        ("도요타", []),
        (".", []),
    ],
)
def test_what_is_in_doubt_is_offered_and_not_sure(source, query, first):
    found = search(source, query, len(first) or 5)
    assert ([entry.ticker for entry in found.tickers], found.sure) == (first, None)


def test_with_no_listing_famous_names_and_codes_still_answer(home):
    source = ProviderSource(home, MARKETS, Clock())
    found = [search(source, query, 5) for query in ("삼성전자", "애플", "005930")]
    assert [(each.sure, each.has_listing) for each in found] == [(None, False), ("AAPL", False), ("005930", False)]


def test_a_code_of_another_market_than_the_stated_one_is_no_match(source):
    assert search(source, "KRX:ZZZZ", 5).sure is None
