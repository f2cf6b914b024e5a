"""What the shared risk scorer leaves out: Korean and US stocks together, intraday touches, and the crash of 2020."""

from itertools import takewhile

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks import harness
from nextclose import Engine

scorer = harness.scorer("risk")
PRICES = {name: pd.read_parquet(harness.SHARED / f"data/{name}.parquet") for name in ("krx", "us", "other")}
CRASH = "2020-02-01", "2020-04-30"


def wide(name, column="Close"):
    return PRICES[name].pivot(index="Date", columns="Ticker", values=column)


def ours(engine, case):
    risk = engine.risk(dict(zip(case.tickers, case.values, strict=True)), as_of=case.as_of)
    return [
        np.transpose([read(level)[scorer.STEPS - 1] for level in scorer.CONFIDENCE]) for read in (risk.var, risk.es)
    ]


def scores(engine, cases):
    """Of nextclose and of filtered historical simulation, over all the books together."""
    random, confidence = np.random.default_rng(1), scorer.CONFIDENCE
    actual = np.array([case.losses(case.ahead) for case in cases])[..., None]
    answers = {
        "filtered": [scorer.from_paths(case, scorer.filtered(case, random))[:2] for case in cases],
        "nextclose": [ours(engine, case) for case in cases],
    }
    reference = None
    for method, found in answers.items():
        var, es = np.swapaxes(found, 0, 1)
        loss = np.maximum(confidence * (actual - var), (confidence - 1) * (actual - var)).sum(axis=0)
        reference = loss if reference is None else reference
        breaches = 100 * (actual > var).mean(axis=0).T.ravel()
        yield {
            "method": method,
            "books": len(cases),
            "vs_filtered": 100 * (1 - loss / reference).mean(),
            **dict(zip(("breach95_1", "breach95_10", "breach99_1", "breach99_10"), breaches, strict=True)),
            "es95_ratio": (actual / es)[..., 0][(actual > var)[..., 0]].mean(),
        }


def mixed_cases():
    """Equal values in won of the scorer's five Korean stocks and five US ones, on days that both markets trade."""
    levels = {name: np.log(wide(name)) for name in ("krx", "us")}
    dollar = np.log(wide("other")["USD/KRW"].dropna())
    american = {case.as_of: case for case in scorer.cases(PRICES["us"], "2017-01-01", 1) if case.book == "five"}
    for korean in scorer.cases(PRICES["krx"], "2017-01-01", 3):
        if korean.book != "five" or (us := american.get(korean.as_of)) is None:
            continue
        day = pd.Timestamp(korean.as_of)
        in_won = levels["us"][us.tickers].add(dollar.reindex(levels["us"].index, method="ffill"), axis=0)
        past = levels["krx"][korean.tickers].join(in_won, how="inner")[:day].dropna().diff()[-scorer.PAST :]
        both = levels["krx"][korean.tickers].join(levels["us"][us.tickers], how="outer").ffill()[day:][:11]
        both[us.tickers] = both[us.tickers].add(dollar.reindex(both.index, method="ffill"), axis=0)
        ahead = (both - both.iloc[0])[1:].to_numpy()
        if len(past.dropna()) == scorer.PAST:
            yield scorer.Case("mixed", us.as_of, list(past), np.full(10, 0.1), None, past.to_numpy(), ahead)


def touches(engine, name):
    """Lows and highs within ten days, beside a random walk with the last 60 days' deviation."""
    low, high, said, happened = wide(name, "Low"), wide(name, "High"), [], []
    for case in scorer.cases(PRICES[name], "2017-01-01", 3):
        if case.book == "one":
            (code,), prices = case.tickers, case.last[0] * np.exp(case.barriers)
            said.append([each.prob_intraday for each in engine.forecast(code, as_of=case.as_of)[code].touch(prices)])
            lows, highs = (each[code].dropna()[case.as_of :][1:11] for each in (low, high))
            happened.append(np.where(scorer.REACH < 0, lows.min() <= prices, highs.max() >= prices))
    walk = 2 * ndtr(-np.abs(scorer.REACH))
    ratio = np.square(np.subtract(said, happened)).sum() / np.square(walk - happened).sum()
    cells = zip(scorer.REACH, 100 * np.mean(said, axis=0), 100 * np.mean(happened, axis=0), strict=True)
    return {
        "set": name,
        "Brier gain": 100 * (1 - ratio),
        **{f"{reach:+.0f}: said, happened": f"{ours:.1f}, {real:.1f}" for reach, ours, real in cells},
    }


def mornings(engine, first, last):
    """After SPY moved over 2%: a KRX stock's next low or high, half a deviation against that move and with it."""
    low, high, close = (wide("krx", name).where(wide("krx", "Open") > 0) for name in ("Low", "High", "Close"))
    deviations, spy = (
        np.log(close.where(wide("krx", "Volume") > 0)).diff().rolling(60).std(),
        wide("other")["SPY"].dropna().pct_change(),
    )
    random, said, happened = np.random.default_rng(0), [], []
    for day in spy[spy.abs() > 0.02][first:last].index.intersection(close.index[:-1]):
        after = close.index[close.index.get_loc(day) + 1]
        usable = close.columns[deviations.loc[day].between(0.003, 0.08) & close.loc[after].notna()]
        for code, made in engine.forecast(random.choice(usable, 40, replace=False), 1, day, overnight=True).items():
            sides = np.sign(made.overnight.move) * np.array([-1, 1])
            prices = made.last_close * np.exp(sides * deviations[code][day] / 2)
            said.append([each.prob_intraday for each in made.touch(prices)])
            happened.append(np.where(sides < 0, low[code][after] <= prices, high[code][after] >= prices))
    cells = zip(("against", "with"), 100 * np.mean(said, axis=0), 100 * np.mean(happened, axis=0), strict=True)
    return {"until": last, "mornings": len(said), **{side: f"{ours:.1f}, {real:.1f}" for side, ours, real in cells}}


def main(home):
    with Engine(home, [harness.SHARED / f"data/{name}.parquet" for name in PRICES]) as engine:
        harness.show(scores(engine, list(mixed_cases())))
        harness.show(touches(engine, name) for name in ("krx", "us"))
        harness.show(mornings(engine, *years) for years in (("2017", "2022"), ("2023", "2024")))
        for name in ("krx", "us"):
            cases = takewhile(lambda case: case.as_of <= CRASH[1], scorer.cases(PRICES[name], CRASH[0], 1))
            harness.show({"crash": name, **row} for row in scores(engine, list(cases)))


if __name__ == "__main__":
    main(harness.scratch())
