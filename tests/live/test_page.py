"""The dashboard in Chromium."""

import shutil
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.live.conftest import KEY, MARKUP
from tests.models import RELEASED_STARTER
from tests.prices import walk
from tests.servers import eventually, running

pytestmark = pytest.mark.xdist_group("server")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, server):
    """Opens an address. Afterwards the console must be clean, but for the refusals that the test expects."""
    contexts, complaints, refusals = [], [], []

    def opened(address, key=KEY, refused=(), **options):
        contexts.append(browser.new_context(base_url=server.url, **{"locale": "en-US"} | options))
        refusals.extend(f"status of {status}" for status in refused)
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on(
            "request",
            lambda request: (
                "//127.0.0.1:" in request.url or request.url.startswith("data:") or complaints.append(request.url)
            ),
        )
        if key:
            page.add_init_script(f"sessionStorage.setItem('key', '{key}')")
        page.goto(address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert [text for text in complaints if not any(refusal in text for refusal in refusals)] == []


def test_search_by_keyboard_with_an_input_method_and_go_back(visit):
    page = visit("/")
    expect(page.get_by_role("link", name="S&P 500")).to_be_visible()
    page.get_by_role("combobox").focus()
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "삼서", "selectionStart": 2, "selectionEnd": 2})
    expect(page.get_by_role("option")).to_have_count(2)
    page.get_by_role("combobox").dispatch_event("keydown", {"key": "ArrowDown", "isComposing": True})
    keyboard.send("Input.insertText", {"text": "삼성"})
    expect(page.get_by_role("option", selected=True)).to_contain_text("삼성전자")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("삼성물산")
    assert page.url.endswith("/?ticker=028260")
    page.go_back()
    expect(page.locator("h1")).to_contain_text("next ten days")
    page.go_forward()
    expect(page.locator("h1")).to_have_text("삼성물산")


def test_the_headline_chart_table_and_record(visit, server):
    page = visit("/?ticker=030200")
    rows = server.get("/v1/forecast?ticker=030200").json()["forecast"]
    ranges = [f"{int(row['lo_80'] + 0.5):,} – {int(row['hi_80'] + 0.5):,}" for row in (rows[0], rows[9])]
    expect(page.locator(".headline strong")).to_have_text(["44,500", *ranges])
    expect(page.locator("#quality")).to_contain_text("than GARCH's")
    expect(page.locator("#record")).to_contain_text("Of 5 forecasts recorded")
    expect(page.locator("canvas")).to_have_count(2)
    page.locator("#fan .u-over").hover(position={"x": 1, "y": 50})
    expect(page.locator("#fan .readout")).to_contain_text("Volume")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert pd.read_csv(download.value.path()).to_dict("records") == rows


def test_a_past_day_that_the_model_has_seen_offers_a_baseline_and_models_compare(visit):
    page = visit(f"/?ticker=005930&model={RELEASED_STARTER.name}", refused=[409])
    page.get_by_label("Forecast from").fill("2024-06-03")
    expect(page.get_by_role("alert")).to_contain_text("already seen")
    page.get_by_role("button", name="GARCH").click()
    expect(page.locator("#rows")).to_contain_text("What happened")
    page.get_by_label("Compare with").select_option("naive")
    expect(page.locator("#fan .key")).to_contain_text("naive")
    assert {"as_of=2024-06-03", "model=garch", "compare=naive"} <= set(page.url.split("&"))


def test_a_dropped_file_and_names_that_stay_text(visit):
    page = visit("/?view=watchlist", refused=[422])
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    for _ in range(2):
        page.get_by_role("button", name="Close").click()
    closes = [
        float(text.split("2025")[0].replace(",", "")) for text in page.locator("td:nth-child(2)").all_inner_texts()
    ]
    assert closes == sorted(closes, reverse=True)
    expect(page.locator("svg.fan")).to_have_count(4)

    script = (
        "([name, text]) => { const held = new DataTransfer(); held.items.add(new File([text], name)); return held; }"
    )
    for text, place, shown in ((walk().to_csv(), "h1", MARKUP.upper()), ("hello", "[role=alert]", "no header row")):
        page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(script, [f"{MARKUP}.csv", text])})
        expect(page.locator(place)).to_contain_text(shown)
    expect(page.locator("main img")).to_have_count(0)


def test_it_asks_for_a_key_and_errors_say_what_to_do(visit):
    page = visit("/?ticker=999990", key=None, refused=[401, 404])
    for key, prompt in (("wrong", "Ask whoever"), (KEY, "not accepted")):
        expect(page.get_by_role("dialog")).to_contain_text(prompt)
        page.get_by_label("API key", exact=True).fill(key)
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Check the code, or search by name")


def test_korean_and_dark_on_a_phone(visit):
    page = visit("/?ticker=030200", locale="ko-KR", color_scheme="dark", viewport={"width": 375, "height": 700})
    expect(page.locator("#quality h2")).to_have_text("얼마나 믿을 만한가요?")
    expect(page.locator(".headline .up")).to_have_css("color", "rgb(255, 133, 133)")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="English").click()
    page.get_by_label("light and dark").click()
    expect(page.locator(".headline .up")).to_have_css("color", "rgb(21, 115, 71)")


def test_the_reference_needs_no_other_host(visit):
    expect(visit("/docs").get_by_text("/v1/forecast/file")).to_be_visible()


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
