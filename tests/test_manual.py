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
from typer.main import get_command

import nextclose
from nextclose.app.agent.server import TOOLS
from nextclose.app.cli.main import app
from nextclose.forecasting.settings import Settings
from nextclose.market.overnight import FUNDS
from nextclose.models.architectures import ARCHITECTURES
from nextclose.models.baselines import BASELINES
from nextclose.models.config import Config
from tests.prices import ROOT, walk
from tests.servers import NEXTCLOSE, free_port, running

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


@pytest.fixture
def follow(cli, monkeypatch, tmp_path):
    """Runs a page's `sh` and `python` blocks in order. Returns what they printed, and the code's variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    port, variables, started = str(free_port()), {}, []

    def shell(line):
        return subprocess.run(["bash", "-ec", line], check=True, stdout=subprocess.PIPE, text=True).stdout

    def command(line):
        if line == "make test" or (line.startswith("make run") and started):
            return ""  # this is that run, and one server does for both languages
        if line.startswith("make run"):  # which has installed, and only serves
            started.append(line)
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


def test_the_readmes_and_the_guides_for_holders(follow, provider):
    today = f"{pd.Timestamp.now():%Y-%m-%d}"
    symbols = {"030200": "030200", "005930": "005930", "KRW=X": "USD/KRW"} | {each: each for each in ("AAPL", *FUNDS)}
    provider.prices |= {symbol: walk(code, end=today, seed=seed) for seed, (symbol, code) in enumerate(symbols.items())}
    provider.listing = [("005930", "삼성전자", "KOSPI", 9)]
    printed, _ = follow("README.md")
    assert all(part in printed for part in ('"lo_80"', '"share_of_es"', "(95% VaR)"))
    printed, variables = follow("README.ko.md")
    assert all(part in printed for part in ('"ticker":"005930"', "평가금액"))
    assert variables["samsung"].ticker == "005930"
    assert Path("kt.png").exists()
    for guide in ("holding-stocks.md", "holding-stocks.ko.md"):
        follow(f"docs/guides/{guide}")
    assert ["평가금액" in sent["text"] for _, sent in provider.messages] == [False, True]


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
def test_the_pages_on_risk_the_library_and_scoring(follow):
    assert "If SAMPLE:SP500 moves -5.0%" in follow("docs/risk.md")[0]
    assert len(follow("docs/library.md")[1]["result"]) == 2
    follow("docs/guides/scoring.md")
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


def test_every_page_with_an_example_is_followed_here():
    tested = Path(__file__).read_text("utf-8")
    assert [
        page.name for page in PAGES if re.search("```(sh|python)", page.read_text("utf-8")) and page.name not in tested
    ] == []


def test_the_reference_names_all_that_the_code_has(open_client):
    client, commands = open_client(), get_command(app).commands
    described = client.get("/openapi.json").json()
    schemas = described["components"]["schemas"]
    codes = {name: schemas[name]["properties"]["code"]["enum"] for name in ("Problem", "Notice", "Reason")}
    fields = [field for name in ("Forecast", "Step", "ForecastRequest") for field in schemas[name]["properties"]]
    metrics = re.findall(r'"nextclose_(\w+)"', (ROOT / "nextclose/app/api/metrics.py").read_text())
    expected = {
        "api.md": [
            *(f"{method.upper()} {path}" for path, own in described["paths"].items() for method in own),
            *codes["Problem"],
        ],
        "forecasts.md": {*codes["Notice"], *codes["Reason"], *fields} - {"bars"},
        "operations.md": [*commands, *(f"NEXTCLOSE_{name.upper()}" for name in Settings.model_fields), *metrics],
        "models.md": [*Config.model_fields, *ARCHITECTURES, *BASELINES],
        "library.md": nextclose.__all__,
        "guides/assistants-and-sheets.md": TOOLS,
    }
    for page, names in expected.items():
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert [name for name in names if not re.search(rf"`{re.escape(name)}(_total)?[`(]", text)] == [], page


def test_every_command_option_setting_and_benchmark_that_is_named_exists():
    text, root = "".join(page.read_text("utf-8") for page in PAGES), get_command(app)
    for line in re.findall(r"`nextclose ([a-z][^`]*)`", text):
        words, command = line.split(), root
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word[:2] == "--"} - {"--help"} <= {
            name for each in command.params for name in each.opts
        }, line
    settings = {name.lower() for name in re.findall(r"NEXTCLOSE_([A-Z_]+)", text)}
    assert settings - {"url", "key"} == Settings.model_fields.keys()
    assert [
        name for name in re.findall(r"\bbenchmarks\.(\w+)", text) if not (ROOT / f"benchmarks/{name}.py").exists()
    ] == []


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
