import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.operations.recording import refresh
from tests.prices import Clock, long_table, walk
from tests.servers import eventually, free_port, serving

KEY = "a-very-secret-key"
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)


def unusual_stocks():
    split, halted = walk(days=1800, seed=5, start_price=500.0).round(), walk(seed=6).round()
    split.loc["2025-03-17":, ["Open", "High", "Low", "Close"]] /= 5
    split.loc["2025-03-13":"2025-03-14"] = [0, 0, 0, split["Close"]["2025-03-12"], 0]
    halted.iloc[-3:] = [0, 0, 0, halted["Close"].iloc[-4], 0]
    american = {code: walk(code, seed=len(code), start_price=200.0) for code in ("AAPL", "SPY", "EWY", "IWM")}
    return {
        "222220": split.round(),
        "333330": halted.assign(Name="멈춤전자"),
        "KS11": walk(seed=1, start_price=2500.0),
        "USD/KRW": walk("USD/KRW", start_price=1300.0),
        **american,
    }


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    names = {"005930": "삼성전자", "028260": "삼성물산", "030200": "KT", "111110": MARKUP}
    frames = {code: walk(seed=seed).round().assign(Name=name) for seed, (code, name) in enumerate(names.items())}
    frames["030200"].iloc[-1, :4] = [44_100, 44_600, 44_000, 44_500]
    frames["030200"].iloc[:-1, :4] *= 44_000 / frames["030200"]["Close"].iloc[-2]
    frames |= unusual_stocks()
    settings = {"watchlist": [*names, "삼성전자"]}
    settings |= {"home": folder / "home", "source": str(long_table(folder / "prices.parquet", frames))}
    with Workspace(Settings(**settings), clock := Clock("2025-06-20 12:00")) as workspace:
        for _ in range(8):
            refresh(workspace)
            clock.advance(days=1)
    other = f"http://127.0.0.1:{free_port()}"
    with serving(
        "--workers",
        "2",
        log=folder / "log",
        api_keys=KEY,
        cors_origins=other,
        **settings | {"watchlist": ",".join(settings["watchlist"])},
    ) as client:
        eventually(lambda: (folder / "log").read_text().count("startup complete") == 2)
        client.headers.update({"Authorization": f"Bearer {KEY}", "Connection": "close"})
        client.folder, client.url, client.other_origin = folder, str(client.base_url).rstrip("/"), other
        yield client


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, server):
    """Opens an address. Afterwards the console must be clean, but for the refusals that the test expects."""
    contexts, complaints, refusals = [], [], []

    def opened(address, key=KEY, refused=(), stored=None, at=None, beside=None, **options):
        """`stored` is what the browser holds, and `at` its time. `beside` is a page to open a second tab of."""
        origin = address.partition("/?")[0] or server.url
        kept = [{"name": f"nextclose.{name}", "value": json.dumps(value)} for name, value in (stored or {}).items()]
        options |= (
            {"storage_state": {"cookies": [], "origins": [{"origin": origin, "localStorage": kept}]}} if kept else {}
        )
        contexts.append(
            beside.context if beside else browser.new_context(base_url=server.url, **{"locale": "en-US"} | options)
        )
        refusals.extend(status if isinstance(status, str) else f"status of {status}" for status in refused)
        if at:
            contexts[-1].clock.install(time=at)
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on(
            "request",
            lambda request: (
                "//127.0.0.1:" in request.url
                or request.url.startswith(("data:", "file:"))
                or complaints.append(request.url)
            ),
        )
        if key:
            page.add_init_script(f"sessionStorage.setItem('nextcloseKey', '{key}')")
        page.goto(address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert [text for text in complaints if not any(refusal in text for refusal in refusals)] == []


def drop(page, name, text):
    script = (
        "([name, text]) => { const held = new DataTransfer(); held.items.add(new File([text], name)); return held; }"
    )
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(script, [name, text])})


def settled(page):
    expect(page.locator("main:has(*):not(:has([aria-busy]))")).to_be_attached()
    return page


def holding(**lots):
    """A stored list. A number is of shares, and a ticker of digits starts with an underscore."""
    stocks = [
        {"ticker": code.lstrip("_"), "lots": [lot if isinstance(lot, dict) else {"shares": lot}] if lot else []}
        for code, lot in lots.items()
    ]
    return {"list": {"format": 2, "stocks": stocks, "edits": []}}


def column(page, word):
    return page.locator(f"#stocks td[data-column={word}]")


def typed(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    return settled(page)


def downloaded(page, within, name="Download CSV"):
    with settled(page).expect_download() as download:
        page.locator(within).get_by_role("button", name=name).click()
    return pd.read_csv(download.value.path(), dtype={"ticker": str})
