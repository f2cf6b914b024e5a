"""The dashboard in Chromium while Seoul trades, with the providers' stand-in and clocks that the test moves."""

import re
import threading
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect

from nextclose.app.api.application import create_app
from nextclose.app.api.metrics import Metrics
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.sources.providers.pool import Limits
from tests.app.live.conftest import column, holding, settled, typed
from tests.prices import Clock, ending_at
from tests.servers import eventually, free_port

pytestmark = pytest.mark.xdist_group("server")
KT, OTHER, LATE = "030200", "005930", "000660"
SEOUL = {"locale": "ko-KR", "timezone_id": "Asia/Seoul"}
SLEEP = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange", {bubbles: true}));
}"""


@pytest.fixture(scope="module")
def running(standin, tmp_path_factory):
    standin.reset()
    standin.prices = {KT: ending_at(44_000), OTHER: ending_at(70_000, seed=1), LATE: ending_at(90_000, seed=2)}
    standin.prices |= {code: ending_at(200, code, seed=3) for code in ("AAPL", "MSFT", "SPY", "EWY", "IWM")}
    standin.earnings = {"2025-07-02": {"AAPL": "time-pre-market"}, "2025-07-08": {"MSFT": "time-pre-market"}}
    clock, port = Clock("2025-06-30 23:55"), free_port()
    settings = Settings(home=tmp_path_factory.mktemp("today"), wait_seconds=60)
    app = create_app(Workspace(settings, clock, Limits(1, seconds=30, patience=30, idle_seconds=60)), Metrics())
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None))
    (thread := threading.Thread(target=server.run)).start()
    eventually(lambda: server.started)
    yield SimpleNamespace(clock=clock, url=f"http://127.0.0.1:{port}")
    server.should_exit = True
    thread.join()
    standin.reset()


@pytest.fixture
def day(running, standin, visit):
    """Time only moves on, so the tests share one morning."""
    clock, standin.faults = running.clock, {}

    def trade(page=None, seconds=20, **prices):
        """So many seconds pass, and these are the newest quotes."""
        clock.advance(seconds=seconds)
        standin.quotes |= {code[1:]: {"time": clock().isoformat(), "price": price} for code, price in prices.items()}
        if page:
            settled(page).clock.fast_forward(1000 * seconds)

    def opened(address, **options):
        return settled(visit(f"{running.url}{address}", at=clock(), **SEOUL | options))

    def api(path, **body):
        return httpx.post(f"{running.url}/v1/{path}", json=body, trust_env=False).json()

    return SimpleNamespace(trade=trade, open=opened, api=api, clock=clock)


def test_a_stock_goes_live_at_the_open_follows_its_quote_and_outlasts_a_failure_and_a_sleep(day, standin):
    day.clock.set("2025-06-30 23:55")
    page = day.open(f"/?ticker={KT}&touch=-5%25&compare=garch")
    price, timing = page.locator("#price strong"), page.locator(".timing")
    expect(timing).to_contain_text("아침 예측")
    expect(page.locator(".range").first).to_contain_text("오늘 마감")

    day.trade(page, 7200, _030200=45_000)
    expect(page.locator("#price")).to_contain_text("현재가, 10:55:00 기준45,000원+2.27%")
    expect(page.locator("#rows td").first).to_have_text("오늘")
    row = day.api("forecast", ticker=KT, live=True, ticks=True)["forecast"][0]
    expect(page.locator(".range strong").first).to_have_text(f"{row['lo_80']:,.0f} – {row['hi_80']:,.0f}원")

    # The quote changes between a refresh's first request and the others, which must not take it up.
    def move_on(route):
        reply = route.fetch()
        day.trade(_030200=40_000)
        route.fulfill(response=reply)

    page.get_by_label("감당할 수 있는 손실").fill("123")
    page.route("**/v1/forecast", move_on, times=1)
    day.trade(page, _030200=46_000)
    expect(price).to_have_text("46,000원")
    expect(page.locator("#chances")).to_contain_text("43,700원(−5.0%)")
    shares = int(re.sub(r"\D", "", page.locator("#shares").inner_text()))
    expect(page.locator("#size")).to_contain_text(f"{46_000 * shares:,}원어치")
    expect(page.locator(".range").first).to_contain_text(re.compile("garch: 중앙값 4[56],"))
    expect(page.get_by_label("감당할 수 있는 손실")).to_have_value("123")
    page.keyboard.press("Escape")

    standin.faults = {"quotes": "503"}
    day.trade(page)
    expect(page.get_by_role("note")).to_contain_text(
        "오늘의 움직임이 반영되지 않았습니다. 시세 제공처가 응답하지 않습니다"
    )
    expect(price).to_have_text("44,000원")
    standin.faults = {}
    day.trade(page, 200, _030200=44_500)
    expect(price).to_have_text("44,500원")

    page.route("**/v1/forecast", lambda route: route.fulfill(body="cut short"), times=1)
    day.trade(page)
    expect(page.get_by_role("alert")).to_contain_text("수치를 갱신하지 못했습니다")
    expect(timing).not_to_contain_text("실시간")
    day.trade(page, _030200=44_600)
    expect(price).to_have_text("44,600원")

    page.evaluate(SLEEP, True)
    asked = []
    page.on("request", lambda request: asked.append(request))
    day.trade(page, 600, _030200=43_000)
    page.wait_for_timeout(200)
    assert asked == []
    page.evaluate(SLEEP, False)
    expect(price).to_have_text("43,000원")
    assert not [each for each in asked if "/v1/prices" in each.url]


def test_my_stocks_are_live_and_their_rows_add_up(day):
    day.clock.set("2025-07-01 03:00")
    day.trade(_030200=45_000, _005930=69_000)
    page = day.open("/?view=watchlist", stored=holding(_030200=100, _005930=10), refused=[404, 503])
    figures = page.locator("#portfolio strong")
    expect(figures).to_contain_text(["5,190,000원", "+90,000원"])
    expect(page.locator("#portfolio")).to_contain_text("오늘 손익")

    # The risk is asked for after another quote than the table's.
    held = []
    page.route(re.compile("/v1/(forecasts|risk)$"), lambda route: route.continue_() if held[1:] else held.append(route))
    day.trade(page, _030200=46_000, _005930=70_000)
    eventually(lambda: page.wait_for_timeout(10) or len(held) == 2)
    for route in sorted(held, key=lambda each: each.request.url):
        route.fulfill(response=route.fetch())
        day.trade(_030200=47_000, _005930=71_000)
    expect(figures.first).to_have_text("5,410,000원")
    expect(column(page, "price")).to_contain_text(["47,000원", "71,000원"])
    expect(column(page, "gain")).to_have_text(["+300,000원", "+10,000원"])


def test_each_stock_has_its_own_earnings_day(day):
    page = day.open("/?view=watchlist", stored=holding(AAPL=1, MSFT=1), refused=[404])
    expect(page.locator("#risk").get_by_role("note")).to_contain_text(
        [re.compile("^AAPL: .*2025-07-02"), re.compile("^MSFT: .*2025-07-08")]
    )
    page.get_by_role("link", name="MSFT").first.click()
    expect(page.locator("#earnings")).to_contain_text("2025-07-08")


def test_with_no_listing_search_says_so_and_the_screener_marks_what_it_lacks_until_that_comes(day, standin):
    standin.faults = {LATE: "503"}
    page = day.open("/?view=screener&universe=mine", stored=holding(_030200=None, _000660=None))
    expect(page.locator(".filling")).to_contain_text("2개 중 1개 종목만")
    with page.expect_download() as download:
        page.get_by_role("button", name="일부만").click()
    assert download.value.suggested_filename == "mine-screener-partial.csv"
    standin.faults = {}
    day.trade(page, 200)
    expect(page.locator("#results tbody tr")).to_have_count(2)
    expect(page.locator(".filling")).to_have_count(0)

    typed(page, "종목 검색: 삼전, 네이버, 애플, 005930", "삼성전자")
    expect(page.locator(".matches")).to_contain_text("한국 종목 목록이 없어")
    expect(typed(page, "종목 검색: 삼전, 네이버, 애플, 005930", "애플").locator("h1")).to_have_text("AAPL")
