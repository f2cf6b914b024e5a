"""The dashboard in Chromium: finding a stock, and its page."""

import os
import re
import sys
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.app.live.conftest import KEY, MARKUP, downloaded, drop, settled, typed
from tests.prices import walk
from tests.servers import eventually, running
from tests.stored import RELEASED_STARTER

pytestmark = pytest.mark.xdist_group("server")


def test_search_by_keyboard_with_an_input_method_and_go_back(visit):
    page = visit("/")
    expect(page.locator("#largest a")).to_have_count(6)
    assert "SK하이닉스" not in page.locator("#largest").inner_text()
    box, keyboard = page.locator("#query"), page.context.new_cdp_session(page)
    matches = page.get_by_role("listbox")  # a stock's page has options of its own
    box.focus()
    keyboard.send("Input.imeSetComposition", {"text": "삼서", "selectionStart": 2, "selectionEnd": 2})
    expect(matches.get_by_role("option")).to_have_count(2)
    box.dispatch_event("keydown", {"key": "ArrowDown", "isComposing": True})
    keyboard.send("Input.imeSetComposition", {"text": "삼성", "selectionStart": 2, "selectionEnd": 2})
    first = matches.get_by_role("option").first.locator("span").inner_text()
    # Enter, as an input method sends it.
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229, "isComposing": True})
    keyboard.send("Input.insertText", {"text": "삼성"})
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("No match is sure")
    page.keyboard.press("Enter")
    expect(settled(page).locator("h1")).to_have_text(first)
    expect(page.locator(".headline")).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_contain_text("in ten days")
    box.fill("없는회사")
    expect(page.get_by_role("status")).to_contain_text("Nothing has that name")
    for query, name in (("케이티 주가", "KT"), ("5930", "삼성전자")):
        box.fill(query)
        page.keyboard.press("Enter")
        expect(settled(page).locator("h1")).to_have_text(name)
    box.fill("삼송물산")
    page.keyboard.press("Enter")
    expect(matches.get_by_role("option", selected=True)).to_contain_text("삼성물산")
    expect(page.locator("h1")).to_have_text("삼성전자")


def test_the_headline_chart_table_replay_and_record(visit, server):
    page = visit("/?ticker=030200")
    made = server.get("/v1/forecast?ticker=030200&ticks=true&explain=true").json()
    rows = made["forecast"]
    ranges = [f"₩{row['lo_80']:,.0f} – {row['hi_80']:,.0f}" for row in (rows[0], rows[9])]
    expect(page.locator(".headline strong")).to_have_text(["₩44,500", *ranges])
    assert rows[9]["lo_80"] % 50 == 0
    night = f"{100 * made['overnight']['move']:+.2f}%".replace("-", "−")
    expect(page.locator(".timing")).to_contain_text(re.compile(f"Morning forecast.*{re.escape(night)}"))
    expect(page.locator("#why")).to_contain_text(f"{made['width']['vs_usual']:.2f}×")
    expect(page.locator("#replay")).to_contain_text("They were not recorded at the time")
    expect(page.locator("#record")).to_contain_text("starter made these before the days that they are about. 5 have")
    expect(page.locator("canvas")).to_have_count(3)
    assert not page.get_by_role("cell", name="garch").first.is_visible()
    page.locator("#fan .u-over").hover(position={"x": 1, "y": 5})
    expect(page.locator("#fan .readout")).to_contain_text("Volume")
    assert downloaded(page, "#rows").to_dict("records") == rows
    for part, day in (("#replay", "2024-07-01"), ("#record", "2025-06-20")):
        table = downloaded(page, part)
        assert table["as_of"].min() == day
        page.locator(part).get_by_text("Show as a table").click()
        expect(page.locator(f"{part} details").last.locator("tbody tr")).to_have_count(len(table))

    for days in (10, 20):
        page.locator("#horizon").select_option(str(days))
        own = server.get(f"/v1/forecast/history?ticker=030200&step={days}").json()["summary"]
        expect(page.locator("#hits")).to_contain_text(
            f"{own['cover80']:.0f}% of the time, in {own['settled']} forecasts"
        )


def test_a_stop_by_price_percent_chance_or_drag_and_the_size(visit, server):
    page = settled(visit("/?ticker=030200&horizon=20"))
    asked = {"ticker": "030200", "horizon": 20, "touch": [47_000], "stop_chance": [0.1, 0.25]}
    made = server.post("/v1/forecast", json=asked).json()
    price = page.get_by_label("Price", exact=True)
    expect(price).to_have_value(f"₩{made['stops'][0]['below']:,}")
    expect(typed(page, "Price", "47,000원").locator("#chances")).to_contain_text(
        f"rising to ₩47,000 (+5.6%) by Mon, Jul 28, 2025 is {made['touch'][0]['prob_intraday']:.0%}"
    )
    for label, text, expected in (
        ("Percent", "5%", 42_250),  # a loss, on the tick under 42,275
        ("Chance", "25%", made["stops"][1]["below"]),
        ("Price", "4만 2천", 42_000),
        ("Price", "−10%", 40_050),
    ):
        typed(page, label, text)
        expect(price).to_have_value(f"₩{expected:,}")
    for label, text in (("Price", "$40"), ("Price", "4,2000"), ("Chance", "150%"), ("Percent", "soon")):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#stop").get_by_role("alert")).to_contain_text("Type a")
        page.keyboard.press("Escape")
    expect(page.locator(".price-line")).to_contain_text("40,050")

    page.locator(".price-line").hover()
    page.mouse.down()
    plot = page.locator("#fan .u-over").bounding_box()
    page.mouse.move(plot["x"] + 90, plot["y"] + 0.02 * plot["height"], steps=3)
    page.mouse.up()
    expect(page.locator("#chances")).to_contain_text("rising to")
    expect(page.locator(".price-line")).to_contain_text(price.input_value())
    assert page.evaluate("history.length") == 2  # the blank page, and this one

    # The press ends the typing, and the reply comes before the release.
    page.get_by_label("The loss that I can bear").fill("50만원")
    page.locator("#period-250").hover()
    with page.expect_response("**/v1/size", timeout=20_000):
        page.mouse.down()
        page.wait_for_timeout(300)
        page.mouse.up()
    expect(page.locator("#period-250")).to_have_attribute("aria-pressed", "true")
    shares = server.post("/v1/size", json={"ticker": "030200", "horizon": 20, "loss": 500_000}).json()["shares"]
    expect(page.locator("#shares")).to_have_text(f"{shares} shares")


def test_a_zoom_is_undone(visit):
    page = settled(visit("/?ticker=AAPL"))
    expect(page.locator("#record")).to_have_count(0)
    plot, readout = page.locator("#fan .u-over"), page.locator("#fan .readout")
    whole = readout.inner_text()
    plot.drag_to(plot, source_position={"x": 100, "y": 9}, target_position={"x": 300, "y": 9})
    page.mouse.move(0, 0)
    expect(readout).to_contain_text("Close")
    page.get_by_role("button", name="Undo the zoom").click()
    page.mouse.move(0, 0)
    expect(readout).to_have_text(whole)


def test_a_typed_day_is_one_step_back_however_old_it_is(visit):
    page = settled(visit("/?ticker=222220&as_of=2025-01-02"))
    page.get_by_label("Forecast from").focus()
    page.keyboard.type("0312", delay=120)
    page.wait_for_url("**as_of=2025-03-12")  # a pause in the middle
    page.keyboard.type("2019", delay=120)
    expect(page.locator(".headline")).to_contain_text("Close on Tue, Mar 12, 2019")
    page.go_back()
    expect(page.locator(".headline")).to_contain_text("Close on Thu, Jan 2, 2025")
    expect(page.get_by_label("Forecast from")).to_have_value("2025-01-02")


def test_a_halt_and_a_split_are_marked_and_are_no_miss(visit):
    page = visit("/?ticker=222220&as_of=2025-03-11&model=naive")
    expect(page.locator("#rows")).to_contain_text("The jump on 2025-03-17 looks like a split")
    for remark, count in (("Halted or no trade", 2), ("after the split", 7)):
        expect(page.locator("#rows").get_by_text(remark)).to_have_count(count)
    for part in ("#fan", "#replay"):
        expect(page.locator(part).locator(".split-mark, .halt-mark")).to_have_count(2)
    expect(page.locator("#replay")).to_contain_text("naive made these 10-day forecasts")
    expect(page.locator("#quality")).to_contain_text("naive's loss was")


def test_a_day_that_the_model_has_seen_offers_a_baseline_with_its_scores_and_models_compare(visit, server):
    page = visit(f"/?ticker=005930&model={RELEASED_STARTER.name}&overnight=true", refused=[409])
    page.get_by_label("Forecast from").fill("2024-06-03")
    expect(page.get_by_role("alert")).to_contain_text("learned from prices up to 2024-12-30")
    expect(page.locator("#replay")).to_contain_text("has no days to replay. It learned from prices up to 2024-12-30")
    page.get_by_role("button", name="GARCH").click()
    expect(page.locator("#rows")).to_contain_text("What happened")
    expect(page.locator("#quality").get_by_role("cell", name="garch")).to_be_visible()
    page.get_by_label("Compare with").select_option("starter")
    made = server.get("/v1/forecast?ticker=005930&as_of=2024-06-03&overnight=true&ticks=true").json()["forecast"]
    expect(page.locator(".headline")).to_contain_text(f"starter: median ₩{made[-1]['close']:,.0f}")
    expect(page.locator(".timing")).to_contain_text(re.compile("Only starter knows that New York.*garch does not"))
    expect(page.locator("#chances")).to_contain_text("The model is garch.")
    expect(page.locator("#replay")).to_contain_text(re.compile("(garch|starter) did better here"))
    table = downloaded(page, "#rows")
    closes = {row["date"]: row["close"] for row in server.get("/v1/prices?ticker=005930").json()["prices"]}
    missed = table[~table["date"].map(closes).between(table["lo_80"], table["hi_80"])].sort_values(["step", "model"])
    assert len(missed)
    expect(page.locator("#rows .miss")).to_have_text([f"outside {name}'s 80% range" for name in missed["model"]])


def test_a_halted_stock_has_its_replay_and_a_way_to_its_last_day(visit):
    page = visit("/?ticker=333330", refused=[409])
    expect(page.locator("#replay")).to_contain_text("did better here")
    page.get_by_role("button", name="Forecast from its last day, 2025-06-25").click()
    expect(page.locator(".headline")).to_contain_text("Close on Wed, Jun 25, 2025")


def test_a_slow_stock_shows_its_own_name_and_failing_prices_are_said(visit):
    page, held = settled(visit("/?ticker=030200", refused=[503])), []
    page.route("**/v1/forecast", lambda route: route.continue_() if held else held.append(route))
    page.route("**/v1/prices?*", lambda route: route.fulfill(status=503, json={"code": "source_unavailable"}))
    page.locator("#query").fill("삼성전자")
    page.get_by_role("option", name="삼성전자").click()
    expect(page.locator("h1")).to_have_text("삼성전자")
    expect(page.locator("#summary")).to_have_text("Loading…")
    expect(page.get_by_role("button", name="Download CSV")).to_have_count(0)
    held[0].continue_()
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
    expect(page.locator("#heading")).to_contain_text("KRX · KRW")
    expect(page.locator("#models summary")).to_contain_text("Model: garch")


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
    expect(page.get_by_role("status")).to_contain_text("needs an API key")
    expect(page.locator("#query")).to_have_value("999990")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Cancel").click()
    page.locator("#query").press("End")
    page.keyboard.type(" ")
    page.keyboard.press("Enter")
    for key, prompt in (("wrong", "Ask whoever"), (KEY, "not accepted")):
        expect(page.get_by_role("dialog")).to_contain_text(prompt)
        page.get_by_label("API key", exact=True).fill(key)
        page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Nothing has that name")
    page.goto("/?ticker=삼송물산")
    expect(page.get_by_role("alert")).to_contain_text("Check the code, or search by name")
    expect(page.get_by_role("alert").get_by_role("link")).to_have_text(["삼성물산"])


def test_a_korean_link_is_korean_throughout_on_the_smallest_phone(visit):
    page = visit("/?ticker=222220&lang=ko", refused=[409, 422], viewport={"width": 320, "height": 640})
    expect(page.locator(".headline strong").first).to_have_text(re.compile(r"^[\d,]+원$"))
    expect(page.get_by_role("note").last).to_contain_text("2025-03-17의 급변")
    page.get_by_text("모델과 과거 날짜").click()
    boxes = [
        each.bounding_box()
        for each in settled(page).locator("header, .choices, #stop").locator("a, button, input, select").all()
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
            "nextclose",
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


def test_charts_are_drawn_in_a_browser_whose_language_is_no_valid_tag(visit):
    page = visit("/")
    page.add_init_script("Object.defineProperty(navigator, 'language', { value: 'C' })")  # WebKit with no locale
    page.goto("/?ticker=AAPL")
    expect(page.locator("canvas")).to_have_count(2)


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
                block.locator(".opblock-summary-control").dispatch_event("click")  # open ones make the next slower
            assert reply.value.status == 200, (path, reply.value.text())
            assert len(reply.value.body()) < 20_000, path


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
