"""The dashboard in Chromium: the user's stocks, their risk, and the screener."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.live.conftest import KEY, MARKUP, column, downloaded, drop, holding, settled, typed

pytestmark = pytest.mark.xdist_group("server")
MINE = "/?view=watchlist"
NO_SP500 = 404  # which the what-if of US stocks asks for


def names(page):
    return column(page, "name").locator("a")


def value(page):
    return page.locator("#portfolio strong").first


def test_a_new_list_is_empty_and_is_added_to_from_its_own_page(visit):
    page = settled(visit(MINE, viewport={"width": 360, "height": 740}))
    expect(page.locator("main section")).to_have_count(1)
    typed(page, "Add a stock", "케이티")
    expect(page.get_by_label("Held: KT")).to_be_focused()
    place = settled(page).locator("#stocks tbody").bounding_box()["y"] + page.evaluate("scrollY")
    page.keyboard.type("1,000주\n")
    expect(value(page)).to_have_text("₩44,500,000")
    assert settled(page).locator("#stocks tbody").bounding_box()["y"] + page.evaluate("scrollY") == place < 740
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label("Remove: KT").click()
    page.get_by_role("button", name="Add the 5 that the server watches").click()
    expect(names(page)).to_have_text(["삼성전자", "삼성물산", "KT", MARKUP])
    expect(page.locator("main img")).to_have_count(0)
    for ticker, word in (("AAPL", "☆ Follow"), ("005930", "★ Following")):
        page.goto(f"/?ticker={ticker}")
        page.get_by_role("button", name=word).dblclick()
        expect(page.locator("#follow")).not_to_have_text(word)
    page.get_by_role("link", name="My stocks").click()
    expect(names(page)).to_have_text(["AAPL", "삼성물산", "KT", MARKUP])


def test_money_keeps_its_currency_here_and_in_an_export(visit, server):
    page = settled(visit(MINE, stored=holding(AAPL=None, _030200=None), refused=[NO_SP500]))
    expect(value(typed(page, "Held: AAPL", "$80,000"))).to_have_text("$80,000")
    rate = server.get("/v1/prices?ticker=USD/KRW&days=1").json()["prices"][0]["close"]
    expect(value(typed(page, "Held: KT", "100"))).to_have_text(f"₩{80_000 * rate + 4_450_000:,.0f}")

    other = settled(visit(MINE))
    drop(other, "my-stocks.csv", downloaded(page, "main", "Export").to_csv(index=False))
    other.get_by_role("button", name="Accept").click()
    expect(value(other)).to_have_text(value(page).inner_text())


def test_a_released_list_opens_whole_and_asks_where_its_currency_is_in_doubt(visit):
    apple = {"ticker": "AAPL", "lots": [{"value": 80_000}]}
    page = visit(MINE, stored={"stocks": [apple, {"ticker": "삼성전자", "lots": []}]}, refused=[NO_SP500])
    expect(value(page)).to_have_text("$80,000")
    expect(names(page)).to_have_text(["AAPL", "삼성전자"])

    korean = {"ticker": "030200", "name": "KT", "lots": [{"shares": 100}, {"value": 550_000}]}
    page = visit(MINE, stored={"stocks": [apple, korean], "sort.myStocks": {"word": "tenthRange", "sign": 1}})
    expect(value(page)).to_have_text("₩5,000,000")
    expect(page.locator("#portfolio")).to_contain_text("Not counted: AAPL")
    page.reload()
    expect(page.get_by_label("Held: AAPL")).to_have_value("80,000")
    page.get_by_label("Unit: AAPL").select_option("KRW")
    expect(value(page)).to_have_text("₩5,080,000")


def test_one_lot_is_cleared_alone_and_a_shortened_sum_is_refused(visit):
    korean = {"ticker": "030200", "name": "KT", "lots": [{"value": 80_000}, {"shares": 10}]}
    page = settled(visit(MINE, stored={"list": {"format": 2, "stocks": [korean], "edits": []}}))
    page.get_by_label("Held: KT").last.fill("")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Held: KT")).to_have_count(1)
    expect(page.get_by_label("Held: KT")).to_have_value("80,000")
    expect(column(typed(page, "Held: KT", "1억 5천원"), "amount").get_by_role("alert")).to_be_visible()
    expect(value(typed(page, "Held: KT", "1억 5천만원"))).to_have_text("₩150,000,000")


def test_a_browser_that_blocks_storage_still_takes_a_key_and_says_that_the_list_is_not_kept(visit):
    page = visit("/static/style.css", key=None, refused=[401, 404])
    page.add_init_script(
        "for (const name of ['localStorage', 'sessionStorage'])"
        "  Object.defineProperty(window, name, { get() { throw new DOMException('blocked', 'SecurityError'); } });"
    )
    page.goto(MINE)
    typed(typed(page, "Add a stock", "케이티"), "API key", KEY)
    expect(value(typed(page, "Held: KT", "10"))).to_have_text("₩445,000")
    expect(page.get_by_role("alert")).to_contain_text("refuses to store the list")


def test_two_spellings_of_a_stock_are_added_up_in_sight(visit):
    page = visit(MINE, stored=holding(_005930=5, 삼성전자=7))
    expect(page.locator(".toast")).to_contain_text("삼성전자 was listed twice")
    expect(page.get_by_label("Held: 삼성전자")).to_have_value("12")
    page.locator("#undo").click()
    page.reload()
    expect(settled(page).get_by_label("Held: 삼성전자")).to_have_value("7")


def test_no_edit_is_lost_to_an_undo_a_second_tab_a_double_click_or_a_reload(visit):
    page = settled(visit(MINE, stored=holding(_005930=5, _028260=7, _030200=None)))
    tab = settled(visit(MINE, beside=page))
    page.get_by_label("Remove: 삼성전자").dblclick()
    expect(names(tab)).to_have_text(["삼성물산", "KT"])
    page.get_by_label("Held: 삼성물산").fill("70")  # and not yet ended
    typed(tab, "Held: KT", "3")
    expect(page.get_by_label("Held: KT")).to_have_value("3")
    page.reload()
    page.get_by_role("link", name="Screener").click()
    page.go_back()
    page.get_by_text("History of edits").click()
    page.locator("#edits li", has_text="삼성전자 was removed").get_by_role("button").click()
    for each in (page, tab):
        expect(names(each)).to_have_text(["삼성전자", "삼성물산", "KT"])
        assert [field.input_value() for field in each.locator(".amount input").all()] == ["5", "70", "3"]
    tab.locator("#undo").click()
    expect(page.get_by_label("Held: 삼성물산")).to_have_value("7")

    page.get_by_label("Held: KT").fill("3,5")
    page.get_by_role("button", name="Value").click()
    expect(column(page, "amount").get_by_role("alert")).to_contain_text("Type shares or money")
    expect(page.locator("[aria-sort]")).to_have_text("Value")
    expect(tab.get_by_label("Held: KT")).to_have_value("3")


def test_a_file_is_shown_before_it_is_taken_and_a_halted_holding_is_named(visit):
    page = settled(visit(MINE, stored=holding(_005930=5, _030200=100), refused=[422]))
    file = "잔고.csv", "종목명,수량\n삼성전자,30\n005930,20\n333330,1\n예수금,100\n"
    drop(page, *file)
    expect(page.locator("#opened li")).to_have_text(["예수금"])
    expect(page.locator("#opened tbody tr").first).to_contain_text("50 shares5 shares50 shares")
    page.get_by_label("How to take it").select_option("replace")
    expect(page.locator("#opened tr", has_text="KT")).to_contain_text("100 shares–")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_label("Held: 삼성전자")).to_have_value("5")

    drop(page, *file)
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_label("Held: 삼성전자")).to_have_value("50")
    expect(page.get_by_label("Held: KT")).to_have_value("100")
    expect(page.locator("#portfolio")).to_contain_text("Not counted: 멈춤전자.")
    expect(page.locator(".left-out p")).to_have_text(
        ["멈춤전자 This stock is halted or delisted. It last traded on 2025-06-25."]
    )
    typed(page, "Held: 삼성전자", "60").get_by_text("History of edits").click()
    page.locator("#edits li", has_text="잔고.csv").get_by_role("button").click()
    expect(page.locator(".toast")).to_contain_text("you changed later stay as they are: 1")
    expect(names(page)).to_have_text(["삼성전자", "KT"])
    expect(page.get_by_label("Held: 삼성전자")).to_have_value("60")
    drop(page, "weights.csv", "ticker,weight\nAAPL,1\n")
    expect(page.locator("#opened")).to_contain_text("Weights and costs")


def test_the_portfolios_figures_are_the_apis_and_every_column_sorts(visit, server):
    positions = [{"ticker": code, "shares": count} for code, count in (("005930", 50), ("028260", 9), ("AAPL", -5))]
    page = visit(MINE, stored=holding(_005930=50, _028260=9, AAPL=-5))
    made = server.post("/v1/risk", json={"positions": positions, "given": {"KS11": 0.03}}).json()
    expect(page.locator("#portfolio strong")).to_contain_text(
        [f"{abs(each):,.0f}" for each in (made["value"], made["day_gain"], made["risk"][0]["var"])]
    )
    before = sum(abs(each["value"] - each["day_gain"]) for each in made["positions"])
    expect(page.locator("#portfolio")).to_contain_text(f"{abs(made['day_gain']) / before:.2%}")
    closes = [row["close"] for row in server.get("/v1/prices?ticker=005930&days=2").json()["prices"]]
    assert made["positions"][0]["day_gain"] == pytest.approx(50 * (closes[1] - closes[0]), rel=1e-3)
    expect(page.locator("#risk")).to_contain_text(f"1 time in 100, it loses more than ₩{made['risk'][-1]['var']:,.0f}")
    median = f"{abs(made['scenario']['median']):,.0f}"
    expect(typed(page, "moves by", "+3%").locator("#what-if .worth")).to_contain_text(median)
    page.locator("#past-risk").scroll_into_view_if_needed()
    past = server.post("/v1/risk/history", json={"positions": positions, "confidence": 0.95}).json()["summary"]
    expect(page.locator("#past-risk")).to_contain_text(f"on {past['breaches']} of {past['days']} days")
    expect(page.locator("canvas")).to_have_count(2)
    assert page.locator("#stocks .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")

    words = [cell.get_attribute("data-column") for cell in page.locator("#stocks tbody tr").first.locator("td").all()]
    for place, word in list(enumerate(words))[2:-1]:
        page.locator("#stocks th").nth(place).get_by_role("button").click()
        expect(page.locator("#stocks th").nth(place)).to_have_attribute("aria-sort", "ascending")
        texts = [text.split("\n")[0].replace("−", "-") for text in column(page, word).all_inner_texts()]
        figures = [[float(each) for each in re.sub(r"[^-\d. ]", "", text).split()] for text in texts]
        keys = [each[-1] - each[0] if "Range" in word else each[0] for each in figures]
        assert keys == sorted(keys), word


def test_the_screener_sorts_filters_and_downloads(visit, server):
    page = visit("/?view=screener", stored=holding(AAPL=None, _030200=None))
    expect(page.get_by_role("note")).to_contain_text("has been worth little")
    expect(page.locator("#results")).to_contain_text("6 of 6 stocks")
    expect(page.locator("#results")).to_contain_text("멈춤전자 This stock is halted")
    page.get_by_role("button", name="Against usual").click()
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Against usual")
    table = downloaded(page, "#results").set_index("ticker")
    assert table["width_against_usual"].is_monotonic_increasing
    made = server.get("/v1/forecast?ticker=030200").json()
    expected = made["forecast"][-1]["volatility"] / made["usual_volatility"] / 10**0.5
    assert table.loc["030200", "width_against_usual"] == pytest.approx(expected, abs=0.002)
    page.get_by_label("Width, at most").fill(f"{table['width_80_percent'].sort_values()[1:3].mean():.3f}%")
    expect(page.locator("#results")).to_contain_text("2 of 6 stocks")
    page.reload()
    expect(page.locator("#results tbody tr")).to_have_count(2)
    page.get_by_label("Width, at most").fill("")
    page.locator("#universe").select_option("My stocks")
    expect(page.locator("#results")).to_contain_text("2 of 2 stocks")
