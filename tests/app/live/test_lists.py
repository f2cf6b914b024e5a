"""The dashboard in Chromium: the user's stocks, their risk, and the screener."""

import pytest
from playwright.sync_api import expect

from tests.app.live.conftest import MARKUP, downloaded, drop, settled

pytestmark = pytest.mark.xdist_group("server")


def test_my_stocks_start_from_the_watchlist_and_follow_each_stocks_button(visit):
    page = visit("/?view=watchlist")
    names = page.locator("#stocks td a")
    expect(names).to_have_text(["삼성전자", "삼성물산", "KT", MARKUP])
    for ticker, word in (("AAPL", "☆ Follow"), ("005930", "★ Following")):
        page.goto(f"/?ticker={ticker}")
        page.get_by_role("button", name=word).click()
        expect(page.locator("#follow")).not_to_have_text(word)
    page.get_by_role("link", name="My stocks").click()
    expect(names).to_have_text(["삼성물산", "KT", MARKUP, "AAPL"])
    for text in ("₩44,500", "$"):
        expect(page.locator("#stocks")).to_contain_text(text)
    page.get_by_role("button", name="Close").click()
    names.first.click()
    page.go_back()
    page.reload()
    expect(names.first).to_have_text("AAPL")
    page.get_by_label("Remove: KT").click()
    expect(names).to_have_count(3)
    page.get_by_role("button", name="Undo").click()
    expect(names).to_have_count(4)
    expect(page.locator("main img")).to_have_count(0)


def test_amounts_give_the_portfolios_risk_and_an_export_opens_again(visit, server):
    page = visit("/?view=watchlist", refused=[409, 422])
    page.get_by_label("Held: KT").fill("1,000")
    page.keyboard.press("Tab")
    expect(page.locator(".worth")).to_have_text("₩44,500,000")

    drop(page, "잔고.csv", "종목명,수량\n삼성전자,30\n005930,20\nAAPL,-5\n333330,1\n예수금,100\n")
    expect(page.locator("#portfolio")).to_contain_text("333330: halted")
    expect(page.locator("#news")).to_contain_text("not counted: 예수금")
    expect(page.get_by_label("Held: 삼성전자")).to_have_value("50")
    page.get_by_role("button", name="Go on without them").click()
    positions = [{"ticker": "005930", "shares": 50}, {"ticker": "AAPL", "shares": -5}]
    worst = server.post("/v1/risk", json={"positions": positions}).json()["risk"][-1]
    for text in (
        f"1 time in 100, it loses more than ₩{worst['var']:,.0f}",
        f"averages ₩{worst['es']:,.0f}",
        "leave out 333330",
    ):
        expect(page.locator("#portfolio")).to_contain_text(text)
    expect(page.locator("#portfolio td a")).to_have_text(["삼성전자", "AAPL"])
    expect(page.locator("#portfolio canvas")).to_have_count(1)

    exported = downloaded(page, "main", "Export")
    assert exported.set_index("ticker")["shares"].to_dict() == dict.fromkeys(["028260", "030200", "111110"], 0) | {
        "005930": 50,
        "AAPL": -5,
        "333330": 1,
    }
    other = visit("/?view=watchlist&skip=1")
    drop(settled(other), "my-stocks.csv", exported.to_csv(index=False))
    expect(other.locator(".worth")).to_have_text(page.locator(".worth").inner_text())
    drop(settled(other), "weights.csv", "ticker,weight\nAAPL,1\n")
    expect(other.locator("#news")).to_contain_text("Weights and costs")
    expect(other.get_by_label("Held: 삼성전자")).to_have_value("50")


def test_the_screener_sorts_filters_and_downloads(visit, server):
    page = visit("/?view=screener")
    expect(page.get_by_role("note")).to_contain_text("has been worth little")
    expect(page.locator("#results")).to_contain_text("5 of 5 stocks")
    expect(page.locator("#results")).to_contain_text("333330 This stock is halted")
    page.get_by_role("button", name="Against usual").click()
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Against usual")
    table = downloaded(page, "#results").set_index("ticker")
    assert table["width_against_usual"].is_monotonic_increasing
    made = server.get("/v1/forecast?ticker=030200").json()
    expected = made["forecast"][-1]["volatility"] / made["usual_volatility"] / 10**0.5
    assert table.loc["030200", "width_against_usual"] == pytest.approx(expected, abs=0.002)
    page.get_by_label("Width, at most").fill(str(table["width_80_percent"].sort_values()[1:3].mean()))
    expect(page.locator("#results")).to_contain_text("2 of 5 stocks")
    page.reload()
    expect(page.locator("#results tbody tr")).to_have_count(2)
