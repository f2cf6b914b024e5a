"""The brief and the alerts, through the real Apprise to stand-ins of the messengers."""

import logging
import os
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from nextclose.app.brief.courier import Courier
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.records import runs
from nextclose.records.database import Database
from nextclose.records.outbox import Message, Outbox
from nextclose.records.tables import messages
from nextclose.sources.holdings import read_holdings
from nextclose.sources.providers.pool import Limits
from tests.prices import PRICES, Clock, ending_at, market_of, walk

DAY = "2025-06-30"
TOKEN = "123456789:abcdefgHIJKLMNOP_secret"
TELEGRAM, SLACK = f"tgram://{TOKEN}/4242", "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
DISCORD = f"discord://{'4' * 24}/{'t' * 64}"
HOSTILE = "<!channel> @everyone"


def troubled():
    frames = {"005930": ending_at(70_000), "030200": ending_at(44_000, seed=1), "111110": walk(seed=2).round()}
    frames["111110"].iloc[-3:] = [0, 0, 0, frames["111110"]["Close"].iloc[-4], 0]
    frames["222220"], frames["333330"] = walk(seed=3).round(), walk(seed=4).round()[:-2]
    frames["222220"].loc[DAY, PRICES] = (frames["222220"]["Close"].iloc[-2] * 0.8).round()
    return frames | market_of(40)


FRAMES = troubled()


@pytest.fixture
def brief(cli, table, tmp_path):
    def run(rows, *options, **settings):
        (file := tmp_path / "mine.csv").write_text(f"종목코드,종목명,수량,손절가\n{rows}", "utf-8")
        return cli("brief", file, "--as-of", DAY, *options, source=table, **settings)

    return run


def test_a_calm_brief_has_the_risks_own_figures_and_nothing_more(brief, engine):
    risk = engine.risk({"005930": {"shares": 100}}, horizon=1, as_of=DAY)
    gain, band = 100 * FRAMES["005930"]["Close"].diff().iloc[-1], risk.band_rows()[0]
    assert brief("005930,삼성전자,100,\n", "--lang", "ko").out.splitlines() == [
        "nextclose 7월 1일(화) 브리핑",
        f"평가금액 7,000,000원, 전일 대비 {gain:+,.0f}원({gain / (7e6 - gain):+.2%})",
        "6월 30일(월) 종가 기준",
        f"7월 1일(화)까지 범위(10번 중 8번): {band['lo_80'] - 7e6:+,.0f}원 ~ {band['hi_80'] - 7e6:+,.0f}원",
        f"20번 중 1번은 {risk.var(0.95)[0]:,.0f}원 넘게 손실(95% VaR)",
        "특이 사항은 없습니다.",
    ]


def test_a_troubled_book_of_many_says_each_trouble_and_fits_a_phone(brief):
    rows = '005930,삼성전자,100,"71,000"\n030200,KT,-10,5%\n111110,Halted,5,\n222220,Fallen,9000,\n333330,Late,1,\n'
    printed = brief(rows + "".join(f"{code},,1,\n" for code in market_of(40)) + "999990,,1,\n").out
    for line in (
        "Halted, and not counted: Halted (since 2025-06-25)",
        "Not counted: 999990 (unknown code)",
        "Stale prices: Late (to 2025-06-26)",
        "Past its stop: 삼성전자 (71,000)",
        "Its stop is no price, so it has no alert: KT",
        "Closed outside its 95% range: Fallen (-20.0%)",
        "Wider than usual: Fallen (×",
    ):
        assert f"• {line}" in printed
    widths = [sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line) for line in printed.splitlines()]
    assert sum(-(-width // 42) for width in widths) <= 28


@pytest.mark.parametrize(
    ("text", "stops"),
    [
        ("ticker;shares;Stop loss\nAAPL;10;180,5\nMSFT;2;\n", [180.5, None]),
        (
            "종목코드,보유수량,현재가,손절률(%),손절가\n005930,10,70000,5,6만5천\n030200,1,44000,5,0\n",
            ["no price", None],
        ),
        ("Symbol,Qty,Stop %\nAAPL,10,5\n", ["no price"]),
        ("Symbol,Qty,Stop price\nAAPL,10,$180.00\nMSFT,1,-5%\n", [180, "no price"]),
    ],
)
def test_a_column_of_stops(text, stops):
    read = read_holdings(text.encode(), "mine.csv").stops
    assert ["no price" if each != each else each for each in read] == stops


def test_a_name_stays_text_in_each_messenger_and_a_refusal_shows_no_secret(brief, provider, caplog):
    caplog.set_level(logging.DEBUG)
    urls = f"{TELEGRAM}, {SLACK} {DISCORD}"
    assert brief(f'005930,"{HOSTILE}",1,71000\n030200,KT&G <b>,1,45000\n', "--send", notify=urls).code == 0
    sent = dict(provider.messages)
    assert len(sent) == 3
    assert not [mark for mark in ("<!channel>", "@everyone", "<b>＞") if mark in str(sent)]
    assert "KT&amp;G ＜b＞" in sent["api.telegram.org"]["text"]

    provider.faults["api.telegram.org"] = "401"
    done = brief("005930,,1,\n", "--send", notify=urls)
    assert (done.code, len(provider.messages)) == (1, 5)
    assert "URL 1 of NEXTCLOSE_NOTIFY (Telegram)" in caplog.text
    wrong = brief("005930,,1,\n", "--send", notify=f"{SLACK},tgrm://{TOKEN}/1")
    assert "URL 2 of NEXTCLOSE_NOTIFY" in wrong.err
    assert "secret" not in caplog.text + done.err + done.out + wrong.err


def test_the_commands_speak_korean(cli, table):
    done = cli("forecast", "005930", "111110", "--as-of", DAY, "--stop-chance", "0.1", source=table, lang="ko_KR.UTF-8")
    assert "2025-06-30 종가 70,000 KRW" in done.out
    assert "확률로 저가는" in done.out
    assert done.err.strip().endswith(
        "111110: 거래정지 또는 상장폐지 상태인 종목입니다. 마지막 거래일은 2025-06-25입니다."
    )


def test_a_failed_schedule_is_told_once_and_a_failed_message_fails_no_run(cli, provider, tmp_path):
    walk().to_csv(table := tmp_path / "005930.csv")
    for _ in range(2):
        assert cli("schedule", "--once", source=table, watchlist="999990", notify=TELEGRAM).code == 1
    texts = [sent["text"] for _, sent in provider.messages if "has failed" in sent["text"]]
    assert len(texts) == 1
    assert "The job forecasts failed" in texts[0]
    provider.faults["api.telegram.org"] = "500"
    assert cli("schedule", "--once", watchlist="SAMPLE:SP500", holdings="absent.csv").code == 0


def test_replicas_send_each_message_once_and_retry_only_who_failed(database_url, home, clock):
    databases, sent, is_down = [Database(database_url, home) for _ in range(4)], [], True

    def send(recipient, message):
        return not (is_down and recipient) and not sent.append((recipient, message.title))

    def replica(database):
        outbox = Outbox(database, clock, 2)
        for title, hours in (("soon", 1), ("later", 5)):
            outbox.post(title, Message(title, "1,000 won"), Clock()() + timedelta(hours=hours))
        outbox.deliver(send)

    for minutes, is_down in ((0, True), (1, False), (120, False), (60, False)):  # noqa: B007
        clock.advance(minutes=minutes)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(replica, databases))
    assert sorted(sent) == [(0, "later"), (0, "soon"), (1, "later")]
    with databases[0].begin() as connection:
        assert {row.body for row in connection.execute(messages.select())} == {""}
    for database in databases:
        database.close()


@pytest.fixture
def day(provider, home, tmp_path):
    """A courier that is started anew at each moment, as after a restart."""
    provider.prices = {"005930": ending_at(70_000), "030200": ending_at(44_000, seed=1)}
    provider.prices |= {code: ending_at(200, code, seed=3) for code in ("AAPL", "SPY", "EWY", "IWM")}
    provider.prices["KRW=X"] = ending_at(1300, "USD/KRW", seed=5)
    (file := tmp_path / "mine.csv").write_text("ticker,shares,stop\n005930,100,68000\n030200,-10,46000\nAAPL,1,\n")
    settings, clock = Settings(home=home, holdings=file, notify=TELEGRAM, wait_seconds=60), Clock()
    with Workspace(settings, clock, Limits(1, seconds=30, patience=30, idle_seconds=60)) as workspace:

        def at(moment, courier=None, **quotes):
            clock.set(moment)
            provider.quotes |= {code[1:]: {"time": clock().isoformat(), **quote} for code, quote in quotes.items()}
            before = len(provider.messages)
            (courier or Courier(workspace)).tick()
            return [sent["text"] for _, sent in provider.messages[before:]]

        yield SimpleNamespace(at=at, file=file, workspace=workspace)


def test_a_day_has_a_brief_before_each_open_and_each_alert_once(day, provider):
    assert day.at("2025-06-30 23:20") == []
    (morning,) = day.at("2025-06-30 23:30")
    assert "Today, 8 times in 10" in morning
    var = morning.split("loses over ")[1].split()[0]
    assert day.at("2025-06-30 23:31") == []
    assert day.at("2025-07-01 01:00", _005930={"price": 69_900}, _030200={"price": 45_900}) == []

    # The low came between two looks. The messenger is down, and the alert waits.
    provider.faults["api.telegram.org"] = "500"
    assert day.at("2025-07-01 01:01", _005930={"price": 69_800, "low": 67_900}) == []
    provider.faults = {}
    (stop,) = day.at("2025-07-01 01:04", _005930={"price": 69_800, "low": 67_900})
    assert "It traded at ₩67,900, and your stop is ₩68,000. At 10:01 KST it stood at ₩69,800 (-0.29%)" in stop

    short, loss = sorted(day.at("2025-07-01 02:00", _005930={"price": 65_000}, _030200={"price": 46_000}))
    assert "030200 reached its stop" in short
    assert f"loss is ₩520,000 (6.8%). This morning's 95% VaR was {var}. The largest losses: 005930 -₩500,000" in loss
    assert day.at("2025-07-01 03:00", _005930={"price": 60_000}) == []
    assert day.at("2025-07-01 12:00") == []
    (evening,) = day.at("2025-07-01 13:21")
    assert "Stale prices" in evening
    assert day.at("2025-07-04 23:30") == []  # a Saturday in Seoul


def test_what_stops_the_alerts_is_itself_told(day, provider):
    courier, provider.faults = Courier(day.workspace), {"quotes": "503"}
    assert day.at("2025-07-01 04:00", courier) == []
    assert ["no quotes" in text for text in day.at("2025-07-01 04:30", courier)] == [True]
    day.file.write_text("ticker,weight\nAAPL,1\n")
    assert ["no header row" in text for text in day.at("2025-07-01 04:31", courier)] == [True]
    assert day.at("2025-07-01 04:32", courier) == []
    with day.workspace.database.begin() as connection:
        messages.drop(connection)
    assert ["database cannot be used" in text for text in day.at("2025-07-01 04:33", courier)] == [True]
    assert day.at("2025-07-01 04:34", courier) == []


def test_a_stop_is_reached_only_by_what_traded_after_it_was_set(day):
    day.file.write_text("ticker,shares,stop\n005930,1,300000\n030200,1,43000\nSPY,0,\n")  # the first has since split
    os.utime(day.file, (0, datetime.fromisoformat("2025-06-20T00:00Z").timestamp()))
    quotes = {"_005930": {"price": 70_000}, "_030200": {"price": 44_000}}
    assert day.at("2025-07-01 04:00", **quotes) == []
    day.file.write_text("ticker,shares,stop\n005930,1,71000\n")
    os.utime(day.file, (0, datetime.fromisoformat("2025-07-01T04:01Z").timestamp()))
    assert day.at("2025-07-01 04:02", _005930={"price": 72_000, "low": 70_000}) == []
    assert ["reached its stop" in text for text in day.at("2025-07-01 04:04", _005930={"price": 70_900})] == [True]


def test_saving_the_file_hides_no_later_low_and_none_of_an_unchanged_stop(day):
    def save(rows, moment):
        day.file.write_text(f"ticker,shares,stop\n{rows}")
        os.utime(day.file, (0, datetime.fromisoformat(moment).timestamp()))

    def reached(moment, **quotes):
        return re.findall(r"(\d+) reached its stop", " ".join(day.at(moment, courier, **quotes)))

    courier = Courier(day.workspace)
    save("005930,1,69500\n", "2025-06-20T00:00Z")
    assert reached("2025-07-01 04:00", _005930={"price": 70_000}) == []
    save("005930,1,69500\n030200,1,43800\n", "2025-07-01T04:01Z")
    lows = {"_005930": {"price": 70_000, "low": 69_400}, "_030200": {"price": 44_000, "low": 43_700}}
    assert reached("2025-07-01 04:02", **lows) == ["005930"]
    assert reached("2025-07-01 04:03", **lows) == []
    assert reached("2025-07-01 04:04", _030200={"price": 44_000, "low": 43_600}) == ["030200"]


def test_one_late_holding_does_not_silence_the_loss_of_the_rest(day, provider):
    provider.prices["030200"] = provider.prices["030200"][:-2]
    day.file.write_text("ticker,shares\n005930,100\n030200,1\n")
    assert ["loss is ₩500,000" in text for text in day.at("2025-07-01 04:00", _005930={"price": 65_000})] == [True]


def test_a_schedule_that_hangs_is_told(day):
    day.at("2025-07-04 23:00", courier := Courier(day.workspace))
    database, now = day.workspace.database, day.workspace.clock()
    runs.finish(database, runs.start(database, "forecasts", now), now, runs.Report("done"))
    assert day.at("2025-07-06 22:00", courier) == []
    assert ["since 2025-07-04" in text for text in day.at("2025-07-06 23:01", courier)] == [True]
