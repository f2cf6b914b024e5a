import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import nextclose
from benchmarks import harness
from nextclose import Engine
from nextclose.evaluation.backtest.sheet import Sheet
from nextclose.evaluation.backtest.tasks import Packed, Task, code_digest
from nextclose.evaluation.backtest.walk import BacktestOptions, backtest
from nextclose.evaluation.corpus import fingerprint
from nextclose.evaluation.significance import LEVEL, compare
from nextclose.market.bars import Covariate
from tests.conftest import TINY
from tests.prices import bars_of, long_table, market_of, panel_of, shared, walk, walked
from tests.servers import environment, eventually, free_port, running
from tests.stored import copy_model


@pytest.fixture
def source(tmp_path):
    frames = market_of(3, days=500)
    frames = {
        code: frame.assign(Name=name)
        for (code, frame), name in zip(frames.items(), ["삼성전자", "<b>x</b>", "=1+1"], strict=True)
    }
    return long_table(tmp_path / "three.parquet", frames)


def overlapping_losses(random, days, skill=0.0):
    """Two forecasters' daily losses on twenty stocks that move together, each with its own slow bias."""
    returns = random.standard_t(5, (days + 10, 1)) + random.standard_t(5, (days + 10, 20))
    totals = np.cumsum(returns, axis=0)
    actual = totals[10:] - totals[:-10]
    biases = np.array([np.convolve(random.normal(size=days + 9), np.ones(10) / 3, "valid") for _ in range(2)])
    return [
        np.abs(actual * (1 - share) - bias[:, None]).sum(axis=1) for bias, share in zip(biases, (skill, 0), strict=True)
    ]


@pytest.mark.parametrize("days", [40, 120, 500])
def test_equal_forecasters_are_told_apart_no_more_often_than_the_level_allows(days):
    random, trials = np.random.default_rng(days), 1000
    verdicts = [compare(*([losses] for losses in overlapping_losses(random, days))).verdict for _ in range(trials)]
    assert verdicts.count("better") / trials <= LEVEL
    assert 1 - verdicts.count("can't tell") / trials <= LEVEL + 2 * np.sqrt(LEVEL / trials)


def test_a_real_gain_is_found_unless_reruns_differ_as_much():
    better, usual = overlapping_losses(np.random.default_rng(0), 500, skill=0.2)
    assert [compare([better], [usual]).verdict, compare([usual], [better]).verdict] == ["better", "worse"]
    assert compare([better * 0.75, better, better * 1.25], [usual]).verdict == "can't tell"
    assert compare([better[:30]], [usual[:30]]).verdict == "can't tell"


def test_its_pinball_loss_is_the_scorers_on_what_is_served(cli, home, tiny, tmp_path):
    shared("benchmark/score.py")
    scorer = harness.scorer()
    copy_model(tiny, home, "mine", trained_until=pd.Timestamp("2022-12-30").date())
    origins = pd.read_csv(shared("benchmark/krx_origins.csv"), dtype=str).query("as_of == as_of.max()").head(12)
    origins.to_csv(tmp_path / "origins.csv")
    prices = pd.read_parquet(shared("data/krx.parquet"), filters=[("Ticker", "in", list(origins["ticker"]))])
    prices.to_parquet(tmp_path / "krx.parquet")
    cli(
        "backtest",
        "--model",
        "mine",
        "--origins",
        tmp_path / "origins.csv",
        "--report",
        tmp_path,
        source=tmp_path / "krx.parquet",
    )
    found = pd.read_csv(tmp_path / "ranking.csv").set_index("model")["pinball"]

    day = origins["as_of"].iloc[0]
    origins["as_of"] = pd.to_datetime(origins["as_of"])
    last, actual = scorer.outcomes(prices, origins)
    for model in ("mine", "garch"):
        made = json.loads(cli("forecast", *origins["ticker"], "--as-of", day, "--model", model, "--format", "json").out)
        rows = pd.DataFrame(
            [
                row | {"ticker": each["ticker"], "as_of": pd.Timestamp(day)}
                for each in made["forecasts"]
                for row in each["forecast"]
            ]
        )
        assert found[model] == pytest.approx(
            1e4 * scorer.pinball(scorer.log_quantiles(rows, origins, last), actual).mean(), rel=1e-4
        )


def test_a_file_of_no_origins_is_refused(cli, source, tmp_path):
    (origins := tmp_path / "origins.csv").write_text("ticker,as_of\n")
    assert "origins.csv lists no origins" in cli("backtest", "--origins", origins, source=source).err


def test_kept_results_are_not_used_once_a_dividend_is_known():
    bars = bars_of(walk("AAPL"), "AAPL")
    paying = replace(bars, dividends=Covariate(bars.dates[-30:-29], np.array([0.01])))
    assert fingerprint(panel_of(bars)) == fingerprint(walked("AAPL")) != fingerprint(panel_of(paying))


def test_seen_days_are_refused_with_a_command_that_works(cli, home, tiny, source):
    copy_model(tiny, home, "mine")
    refused = cli("backtest", "000010", "--model", "mine", "--from", "2024-01-02", "--horizon", "3", source=source)
    assert refused.err.startswith("look_ahead")
    assert "--horizon 3" in refused.err
    printed = cli(*shlex.split(refused.err.partition("This would work: nextclose")[2]))
    assert "Forecasts from 2024-06-28" in printed.out
    assert "mine against garch" in printed.out
    too_early = cli("backtest", "SAMPLE:SP500", "--from", "2010-01-04", "--to", "2012-01-04")
    assert "--arch lstm --from 2010-01-04" in too_early.err


def test_a_sweep_reports_and_resumes(cli, home, source, tiny_config, tmp_path):
    command = [
        "backtest",
        "--arch",
        "linear",
        "--window",
        2,
        "--window",
        4,
        "--config",
        tiny_config,
        "--from",
        "2025-01-02",
        "--refit-every",
        60,
        "--seeds",
        2,
    ]
    first = cli(*command, "--report", tmp_path / "report", source=source)
    page = (tmp_path / "report/index.html").read_text("utf-8")
    assert all(text in page for text in ("삼성전자", "&lt;b&gt;x", "linear, window 4", "Learning curves"))
    assert "src=" not in page
    months = pd.read_csv(tmp_path / "report/by_month.csv")["month"].str[:7]
    assert set(re.findall(r">(\d{4}-\d\d)</text>", page.partition("Skill over time")[2])) <= set(months)
    assert f">{months[0]}</text>" in page
    assert set(pd.read_csv(tmp_path / "report/by_ticker.csv")["name"]) == {"삼성전자", "<b>x</b>", "'=1+1"}
    steps = pd.read_csv(tmp_path / "report/by_step.csv")
    assert len(steps) == 4 * 10
    assert (steps["garch_low"] <= steps["vs_garch"] + 1e-6).all()
    assert (steps["vs_garch"] <= steps["garch_high"] + 1e-6).all()

    pieces = sorted((home / "backtests").iterdir())
    assert len(pieces) == 2 + 2 * 2 * 2
    pieces[0].rename(tmp_path / "lost")
    untouched = [piece.stat().st_mtime_ns for piece in pieces[1:]]
    assert first.out.startswith(cli(*command).out)
    assert [piece.stat().st_mtime_ns for piece in pieces[1:]] == untouched


def test_a_refitted_model_cannot_see_past_its_origins(cli, tiny_config, tmp_path):
    """Every price after a block's first origin changes, so a model that learned any of the block would show it."""
    frame, made = walk(days=500), []
    for name, factor in (("usual", 1), ("wild", np.resize([1, 1.2], len(frame["2025-02-04":]))[:, None])):
        frame.loc["2025-02-04":, "Open":"Close"] *= factor
        frame.to_csv(tmp_path / "005930.csv")
        options = ["--arch", "linear", "--config", tiny_config, "--from", "2025-02-03", "--to", "2025-03-31"]
        cli("backtest", *options, "--report", tmp_path / name, source=tmp_path / "005930.csv")
        rows = pd.read_csv(tmp_path / name / "forecasts.csv").query("model == 'linear'").set_index("as_of")
        made.append(rows.drop(columns="actual"))
    pd.testing.assert_frame_equal(*(rows.loc["2025-02-03"] for rows in made))
    assert not made[0].loc["2025-03-31"].equals(made[1].loc["2025-03-31"])


def test_a_universe_is_chosen_as_of_the_start(provider, open_workspace, clock):
    provider.listing = [("005930", "Grew", "KOSPI", 9), ("030200", "Was large", "KOSPI", 1)]
    provider.prices = {"005930": walk(), "030200": walk(seed=1)}
    provider.prices["005930"].loc[:"2025-03-31", "Volume"] /= 1000
    provider.prices["005930"].loc["2025-04-01":, "Volume"] *= 1000
    for options in (BacktestOptions(["naive"], start=date(2025, 3, 4)), BacktestOptions(["naive"])):
        assert list(backtest(open_workspace(), "KOSPI:1", options).tickers) == ["030200"]


def test_kept_pieces_are_of_this_code_alone(tmp_path):
    copy = shutil.copytree(
        Path(nextclose.__file__).parent, tmp_path / "nextclose", ignore=shutil.ignore_patterns("starter")
    )
    script = [sys.executable, "-c", "from nextclose.evaluation.backtest.tasks import code_digest; print(code_digest())"]
    (copy / "features/prices.py").write_text((copy / "features/prices.py").read_text("utf-8") + "# changed\n", "utf-8")
    changed = subprocess.check_output(script, cwd=tmp_path, text=True).strip()
    task = Task("naive", Packed("naive"), Sheet(np.arange(3), np.ones((3, 1), bool), (1,)))
    assert task.key("prices", changed) != task.key("prices", code_digest())


def test_dask_gives_the_local_results_though_a_worker_is_killed(cli, home, tiny, source, tiny_config, tmp_path):
    options = "--model mine --arch linear --from 2025-01-02 --refit-every 40 --seeds 1"
    command = ["backtest", *options.split(), "--config", tiny_config]
    for place in (home, tmp_path / "other"):
        copy_model(tiny, place, "mine")
    cli(*command, "--report", tmp_path / "local", source=source)
    dask, address = str(Path(sys.executable).with_name("dask")), f"tcp://127.0.0.1:{free_port()}"
    worker = [dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    with (
        running([dask, "scheduler", "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]),
        running(worker, environment(home=tmp_path / "nowhere")) as doomed,
        running(worker, environment(home=tmp_path / "nowhere")),
        Client(address, timeout=60, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        threading.Thread(
            target=lambda: eventually(lambda: list(tmp_path.glob("other/backtests/*"))) and doomed.kill()
        ).start()
        cli(*command, "--report", tmp_path / "dask", "--scheduler", address, home=tmp_path / "other")
        assert doomed.poll() == -9
    assert (tmp_path / "dask/by_step.csv").read_text() == (tmp_path / "local/by_step.csv").read_text()
    assert not (tmp_path / "nowhere").exists()


def test_two_runs_of_one_recipe_are_not_told_apart(cli, home, tiny_config, source):
    for seed in (1, 2):
        assert (
            cli(
                "train",
                "--config",
                tiny_config,
                "--until",
                "2024-06-28",
                "--seed",
                seed,
                "--name",
                f"run{seed}",
                source=source,
            ).code
            == 0
        )
    with Engine(home, source) as engine:
        result = engine.backtest(models=["run1", "run2"])
    (pair,) = result.pairs.query("model.str.startswith('run') and against.str.startswith('run')").to_dict("records")
    assert pair["verdict"] == "can't tell"
    assert pair["high"] - pair["low"] > 4  # reruns on three stocks differ by over a percent


def test_a_column_is_judged_over_several_seeds_by_default(home):
    noisy = walk(days=400).assign(noise=np.random.default_rng(0).normal(size=400))
    with Engine(home) as engine:
        result = engine.backtest({"005930": noisy}, start="2025-02-03", past="noise", **TINY | {"arch": "linear"})
    assert [len(each.runs) for name, each in result.contenders.items() if "linear" in name] == [3, 3]
    assert [each for each in result.verdicts() if each.count("linear") == 2 and "can't tell" in each]


def test_among_many_comparisons_chance_alone_gives_no_verdict():
    better, usual = overlapping_losses(np.random.default_rng(0), 500, skill=0.2)
    p_value = compare([better], [usual]).p_value
    assert [compare([better], [usual], among=int(times * LEVEL / p_value)).verdict for times in (0.9, 2)] == [
        "better",
        "can't tell",
    ]


def test_history_and_a_backtest_give_one_loss(open_client, home, source):
    period = {"start": "2025-01-02", "end": "2025-05-30"}
    summary = (
        open_client(source=source)
        .get("/v1/forecast/history", params={"ticker": "000010", "from": period["start"], "to": period["end"]})
        .json()["summary"]
    )
    with Engine(home, source) as engine:
        ranking = engine.backtest("000010", **period).ranking.set_index("model")
    for name in ("pinball", "mape", "cover80"):
        assert [summary[name], summary["garch"][name]] == pytest.approx(
            ranking[name][["default", "garch"]].tolist(), abs=0.005
        )
