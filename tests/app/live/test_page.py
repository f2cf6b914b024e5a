"""The dashboard in Chromium: finding a stock, and its page."""

import os
import re
import sys
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.app.live.conftest import KEY, MARKUP, downloaded, drop, settled
from tests.prices import walk
from tests.servers import eventually, running
from tests.stored import RELEASED_STARTER

pytestmark = pytest.mark.xdist_group("server")


def test_search_by_keyboard_with_an_input_method_and_go_back(visit):
    page = visit("/")
    expect(page.locator("#largest a")).to_have_count(6)
    assert "SK하이닉스" not in page.locator("#largest").inner_text()
    box, keyboard = page.locator("#query"), page.context.new_cdp_session(page)
    box.focus()
    keyboard.send("Input.imeSetComposition", {"text": "삼서", "selectionStart": 2, "selectionEnd": 2})
    expect(page.get_by_role("option")).to_have_count(2)
    box.dispatch_event("keydown", {"key": "ArrowDown", "isComposing": True})
    keyboard.send("Input.imeSetComposition", {"text": "삼성", "selectionStart": 2, "selectionEnd": 2})
    first = page.get_by_role("option", selected=True).locator("span").inner_text()
    # Enter, as an input method sends it.
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229, "isComposing": True})
    keyboard.send("Input.insertText", {"text": "삼성"})
    page.keyboard.press("Enter")
    expect(settled(page).locator("h1")).to_have_text(first)
    expect(page.locator(".headline")).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_contain_text("next ten days")
    box.fill("없는회사")
    expect(page.locator("#no-matches")).to_contain_text("No results")
    box.fill("삼송물산")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("삼성물산")


def test_the_headline_chart_table_replay_and_record(visit, server):
    page = visit("/?ticker=030200")
    made = server.get("/v1/forecast?ticker=030200").json()
    rows = made["forecast"]
    ranges = [f"₩{int(row['lo_80'] + 0.5):,} – {int(row['hi_80'] + 0.5):,}" for row in (rows[0], rows[9])]
    expect(page.locator(".headline strong")).to_have_text(["₩44,500", *ranges])
    night = f"{100 * made['overnight']['move']:+.2f}%".replace("-", "−")
    expect(page.locator(".timing")).to_contain_text(re.compile(f"Morning forecast.*{re.escape(night)}.*next changes"))
    expect(page.locator("#quality")).to_contain_text("than GARCH's")
    expect(page.locator("#replay")).to_contain_text("They were not recorded at the time")
    expect(page.locator("#record")).to_contain_text("starter made these before the days that they are about. 5 have")
    expect(page.locator("canvas")).to_have_count(3)
    page.locator("#fan .u-over").hover(position={"x": 1, "y": 5})
    expect(page.locator("#fan .readout")).to_contain_text("Volume")
    assert downloaded(page, "#rows").to_dict("records") == rows
    for part, day in (("#replay", "2024-07-01"), ("#record", "2025-06-20")):
        table = downloaded(page, part)
        assert table["as_of"].min() == day
        expect(page.locator(f"{part} details tbody tr")).to_have_count(len(table))


def test_a_price_line_is_typed_or_dragged_up_to_twenty_days(visit, server):
    page = visit("/?ticker=030200")
    page.locator("#horizon").select_option("20")
    settled(page).get_by_label("Price line").fill("47,000")
    page.keyboard.press("Enter")
    (touch,) = server.get("/v1/forecast?ticker=030200&horizon=20&touch=47000").json()["touch"]
    expect(page.locator("#chances")).to_contain_text(
        f"rising to ₩47,000 (+5.6%) by Mon, Jul 28 is {touch['prob_intraday']:.0%}"
    )
    expect(settled(page).locator(".price-line")).to_contain_text("47,000")
    page.locator(".price-line").hover()
    page.mouse.down()
    plot = page.locator("#fan .u-over").bounding_box()
    page.mouse.move(plot["x"] + 90, plot["y"] + 0.9 * plot["height"], steps=3)
    page.mouse.up()
    expect(page.locator("#chances")).to_contain_text(f"falling to ₩{page.get_by_label('Price line').input_value()}")
    assert page.evaluate("history.length") == 3  # the blank page, this one, and its twenty days


def test_a_typed_day_is_one_step_back_however_old_it_is(visit):
    page = settled(visit("/?ticker=222220&as_of=2025-01-02"))
    page.get_by_label("Forecast from").focus()
    page.keyboard.type("0314", delay=120)
    page.wait_for_url("**as_of=2025-03-14")  # a pause in the middle
    page.keyboard.type("2019", delay=120)
    expect(page.locator(".headline")).to_contain_text("Close on 2019-03-14")
    page.go_back()
    expect(page.locator(".headline")).to_contain_text("Close on 2025-01-02")
    expect(page.get_by_label("Forecast from")).to_have_value("2025-01-02")


def test_a_split_is_marked_and_is_no_miss(visit):
    page = visit("/?ticker=222220&as_of=2025-03-12&model=naive")
    expect(page.locator("#rows")).to_contain_text("The jump on 2025-03-17 looks like a split")
    expect(page.locator("#rows").get_by_text("after the split")).to_have_count(8)
    expect(page.locator("#fan .split-mark")).to_have_count(1)


def test_a_day_that_the_model_has_seen_offers_a_baseline_with_its_scores_and_models_compare(visit, server):
    page = visit(f"/?ticker=005930&model={RELEASED_STARTER.name}", refused=[409])
    page.get_by_label("Forecast from").fill("2024-06-03")
    expect(page.get_by_role("alert")).to_contain_text("learned from prices up to 2024-12-30")
    page.get_by_role("button", name="GARCH").click()
    expect(page.locator("#rows")).to_contain_text("What happened")
    expect(page.locator("#quality").get_by_role("cell", name="garch")).to_be_visible()
    expect(page.locator("#replay")).to_contain_text(re.compile("(garch|starter) did better here"))
    page.get_by_label("Compare with").select_option("starter")
    median = server.get("/v1/forecast?ticker=005930&as_of=2024-06-03").json()["forecast"][-1]["close"]
    expect(page.locator(".headline")).to_contain_text(f"starter: median ₩{int(median + 0.5):,}")
    assert set(downloaded(page, "#rows")["model"]) == {"garch", "starter"}


def test_a_halted_stock_has_its_replay_and_a_way_to_its_last_day(visit):
    page = visit("/?ticker=333330", refused=[409])
    expect(page.locator("#replay")).to_contain_text("did better here")
    page.get_by_role("button", name="Forecast from its last day, 2025-06-25").click()
    expect(page.locator(".headline")).to_contain_text("Close on 2025-06-25")


def test_a_slow_stock_shows_its_own_name_and_failing_prices_are_said(visit):
    page, held = settled(visit("/?ticker=030200", refused=[503])), []
    page.route("**/v1/forecast?*", lambda route: held.append(route))
    page.route("**/v1/prices?*", lambda route: route.fulfill(status=503, json={"code": "source_unavailable"}))
    page.locator("#query").fill("삼성전자")
    page.locator("#matches li").click()
    expect(page.locator("h1")).to_have_text("삼성전자")
    expect(page.locator("#summary")).to_have_text("Loading…")
    expect(page.get_by_role("button", name="Download CSV")).to_have_count(0)
    held.pop().continue_()
    expect(page.locator("#fan")).to_contain_text("Past prices could not be loaded")


def test_a_file_has_a_market_to_set_and_is_asked_for_again_once_it_changes(visit, tmp_path):
    page, file = visit("/"), tmp_path / "my fund.csv"
    walk(days=25).to_csv(file)
    page.locator("#file").set_input_files(file)
    expect(page.locator("#heading")).to_contain_text("Unknown market")
    page.locator("#market").select_option("KRX")
    expect(settled(page).locator("#heading")).to_contain_text("KRX · KRW")
    walk(days=30).to_csv(file)
    page.locator("#model").select_option("garch")
    expect(page.locator("#summary")).to_contain_text("The file has changed")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open it again").click()
    chooser.value.set_files(file)
    expect(page.locator("#heading")).to_contain_text("KRX · KRW · Model: garch")


def test_names_stay_text(visit):
    page = visit("/?ticker=111110", refused=[422])
    expect(page.locator("h1")).to_have_text(MARKUP)
    for text, place, shown in ((walk().to_csv(), "h1", MARKUP.upper()), ("hello", "[role=alert]", "no header row")):
        drop(page, f"{MARKUP}.csv", text)
        expect(page.locator(place)).to_contain_text(shown)
    expect(page.locator("main img")).to_have_count(0)


def test_typing_is_kept_on_a_keyed_server_and_the_key_can_be_declined(visit):
    page = visit("/", key=None, refused=[401, 404])
    page.locator("#query").press_sequentially("999990", delay=60)
    expect(page.locator("#no-matches")).to_contain_text("needs an API key")
    expect(page.locator("#query")).to_have_value("999990")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Try again").click()
    for key, prompt in (("wrong", "Ask whoever"), (KEY, "not accepted")):
        expect(page.get_by_role("dialog")).to_contain_text(prompt)
        page.get_by_label("API key", exact=True).fill(key)
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Check the code, or search by name")


def test_a_korean_link_is_korean_throughout_on_the_smallest_phone(visit):
    page = visit("/?ticker=222220&lang=ko", refused=[409, 422], viewport={"width": 320, "height": 640})
    expect(page.locator(".headline strong").first).to_have_text(re.compile(r"^[\d,]+원$"))
    expect(page.get_by_role("note").last).to_contain_text("2025-03-17의 급변")
    boxes = [
        each.bounding_box()
        for each in settled(page).locator("header, .choices").locator("a, button, input, select").all()
    ]
    for place, one in enumerate(boxes := list(filter(None, boxes))):
        assert one["x"] + one["width"] <= 320
        for other in boxes[:place]:
            assert any(
                abs(2 * (one[at] - other[at]) + one[size] - other[size]) >= one[size] + other[size]
                for at, size in (("x", "width"), ("y", "height"))
            )
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    def english():
        return set(re.findall("[a-z_]{3,}", settled(page).locator("main").inner_text())) - {
            "starter",
            "garch",
            "har",
            "naive",
            "wma",
            "arima",
            "csv",
        }

    assert english() == set()
    page.get_by_label("예측 기준일").fill("2010-01-04")
    expect(page.get_by_role("alert")).to_contain_text("2016-12-30까지의 가격으로 학습")
    assert english() == set()
    drop(page, "월봉.csv", walk(days=1500).resample("ME").last().to_csv())
    expect(page.get_by_role("alert")).to_contain_text("월별 자료입니다")
    assert english() == set()
    assert "lang=ko" in page.url


def test_period_theme_and_language_stay_and_need_no_server(visit):
    page = visit("/?ticker=030200", locale="ko-KR", color_scheme="dark", refused=["DISCONNECTED"])  # the icon
    expect(page.locator(".headline .up")).to_have_css("color", "rgb(255, 133, 133)")
    page.get_by_role("button", name="1년").click()
    page.reload()
    expect(page.locator("#period-250")).to_have_attribute("aria-pressed", "true")
    settled(page).context.set_offline(True)
    page.get_by_role("button", name="English").click()
    page.get_by_label("light and dark").click()
    expect(page.locator(".headline .up")).to_have_css("color", "rgb(21, 115, 71)")
    expect(page.locator("#period-250")).to_have_attribute("aria-pressed", "true")
    expect(settled(page).get_by_role("alert")).to_have_count(0)


def test_every_route_of_the_reference_works_as_it_is_prefilled(visit, server, tmp_path):
    page = visit("/docs", viewport={"width": 1000, "height": 3000})
    page.set_extra_http_headers({"Authorization": f"Bearer {KEY}"})
    walk().to_csv(tmp_path / "005930.csv")
    (tmp_path / "mine.csv").write_text("ticker,shares\n005930,10\n")
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        for operation in methods.values() if "/file" in path or "parameters" in methods.get("get", {}) else ():
            block = page.locator(f"#operations-{operation['tags'][0]}-{operation['operationId']}")
            block.locator(".opblock-summary-control").click()
            block.get_by_role("button", name="Try it out").click()
            if path.endswith("/file"):
                block.locator("[type=file]").set_input_files(
                    tmp_path / ("005930.csv" if "forecast" in path else "mine.csv")
                )
            with page.expect_response("**/v1/**") as reply:
                block.get_by_role("button", name="Execute").dispatch_event("click")
                block.locator(".opblock-summary-control").dispatch_event("click")  # drawing a long reply is slow
            assert reply.value.status == 200, (path, reply.value.text())


def test_a_page_on_another_origin(visit, server, tmp_path):
    (tmp_path / "index.html").write_text('<link rel="icon" href="data:,">')
    port = server.other_origin.rpartition(":")[2]
    with running([sys.executable, "-m", "http.server", port, "--bind", "127.0.0.1", "--directory", tmp_path]):
        eventually(lambda: server.get(server.other_origin))
        page = visit(server.other_origin, refused=[404])
    script = """async ([url, key, ticker]) => {
        const headers = {"Authorization": `Bearer ${key}`, "Content-Type": "application/json"};
        const body = await (await fetch(url, {method: "POST", headers, body: JSON.stringify({ticker})})).json();
        return body.code ?? body.last_close;
    }"""
    answers = [page.evaluate(script, [f"{server.url}/v1/forecast", KEY, ticker]) for ticker in ("030200", "999990")]
    assert answers == [44500, "unknown_ticker"]


def test_a_file_saved_during_its_last_day_is_forecast_from_the_day_before(visit, tmp_path):
    page, file = visit("/"), tmp_path / "005930.csv"
    walk().to_csv(file)
    os.utime(file, (datetime.fromisoformat("2025-06-30 11:00+09:00").timestamp(),) * 2)
    page.locator("#file").set_input_files(file)
    expect(page.locator("main")).to_contain_text("Rows after 2025-06-27 were left out")
