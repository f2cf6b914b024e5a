"""The commands and the code of the READMEs and the guides, as they are printed."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from nextclose.market.overnight import FUNDS
from tests.prices import ROOT, walk
from tests.servers import NEXTCLOSE, free_port, running

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


@pytest.fixture
def follow(cli, monkeypatch, tmp_path):
    """Runs a page's `sh` and `python` blocks in order. Returns what they printed, and the code's variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    port, variables = str(free_port()), {}

    def shell(line):
        return subprocess.run(["bash", "-ec", line], check=True, stdout=subprocess.PIPE, text=True).stdout

    def command(line):
        if line.startswith("make run"):  # which has installed, and only serves
            servers.close()
            command("nextclose serve --port 8000 &")
            return command("curl --fail --retry 90 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/readyz")
        line = line.replace("8000", port)
        if exported := re.fullmatch(r"export (\w+)=(.*)", line):
            monkeypatch.setenv(exported[1], shell(f"printf %s {exported[2]}"))
        elif line.endswith("&"):
            servers.enter_context(running([NEXTCLOSE, *shlex.split(line)[1:-1]]))
        elif line.startswith("nextclose "):
            done = cli(*shlex.split(line, comments=True)[1:])
            assert done.code == 0, done.err
            return done.out
        else:
            return shell(line.replace("curl ", "curl --fail ", 1))
        return ""

    def page(name):
        printed = []
        for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL):
            if language == "python":
                exec(block, variables)
            printed += map(command, block.splitlines()) if language == "sh" else ()
        return "".join(printed), variables

    with ExitStack() as servers:
        yield page


def test_the_readmes(follow, provider):
    today = f"{pd.Timestamp.now():%Y-%m-%d}"
    symbols = {"030200": "030200", "005930": "005930", "KRW=X": "USD/KRW"} | {each: each for each in ("AAPL", *FUNDS)}
    provider.prices |= {symbol: walk(code, end=today, seed=seed) for seed, (symbol, code) in enumerate(symbols.items())}
    provider.listing = [("005930", "삼성전자", "KOSPI", 9)]
    printed, _ = follow("README.md")
    assert '"lo_80"' in printed
    assert '"share_of_es"' in printed
    printed, variables = follow("README.ko.md")
    assert '"ticker":"005930"' in printed
    assert variables["samsung"].ticker == "005930"
    assert Path("kt.png").exists()
    assert "(95% VaR)" in follow("docs/guides/briefs-and-alerts.md")[0]


def test_the_guide_from_the_tutorial(follow):
    printed, _ = follow("docs/guides/from-the-tutorial.md")
    assert float(re.search(r"([\d.]+) times the last close's", printed)[1]) > 1
    assert "mine against garch" in printed
    assert all(Path(name).exists() for name in ("tutorial/index.html", "fan.png", "backtest/index.html"))


def test_the_guide_for_a_notebook(follow):
    _, made = follow("docs/guides/in-a-notebook.md")
    assert made["sp500"].prob_touch(made["stop"], intraday=True) > 0.15
    assert made["past"]["actual"].between(made["past"]["lo_80"], made["past"]["hi_80"]).mean() == pytest.approx(
        0.8, abs=0.07
    )


@pytest.mark.filterwarnings("ignore::nextclose.NextcloseWarning")
def test_the_pages_on_decisions_and_scoring(follow):
    _, made = follow("docs/decisions.md")
    assert made["index"].stop(0.1) < made["index"].last_close
    follow("docs/scoring.md")
    assert "a day late" in Path("mine/index.html").read_text("utf-8")


def test_the_guide_to_deploying(follow):
    printed, _ = follow("docs/guides/deploying.md")
    for part in (
        '"ready"',
        '"lo_80"',
        "SAMPLE:NASDAQ,2018-12-31,10",
        '"next_change"',
        "nextclose_blocked",
        "are restored",
    ):
        assert part in printed


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
