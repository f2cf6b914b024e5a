"""What the shipped versions read and answer, pinned. `python -m tests.models.test_pinned` records it anew."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

from nextclose import Engine
from nextclose.models.registry.catalogue import STARTER
from tests.prices import PRICES, calmer, cash_fund, walk

PINNED = Path(__file__).with_name("pinned.npz")
MODELS = [*sorted(path.name for path in STARTER.iterdir()), "naive", "wma", "garch"]
FIGURES = ["lo_95", "lo_80", "lo_50", "close", "hi_50", "hi_80", "hi_95"]


def generated():
    """One series for each thing that an input tells of."""

    def of(code, days=700):
        return walk(code, days, end="2025-12-19", seed=sum(map(ord, code)))

    halted, split, gaps, wild = of("000010"), of("000020"), of("000030"), of("000040")
    halted.iloc[-9:-3] = [0, 0, 0, halted["Close"].iloc[-10], 0]
    halted.iloc[-3:, :4] *= 0.5
    split.iloc[-6:, :4] /= 5
    wild.iloc[-4:, :4] *= 0.75
    wild.iloc[-1:, :4] *= 1.25
    payer = calmer(of("000050", 1100), 0.4)
    for day in ("2022-12-28", "2023-12-27", "2024-12-27"):
        payer.loc[day:, PRICES] *= 0.95
    reporting = of("AAPL")
    for day in np.datetime64("2025-12-24") - 91 * np.arange(1, 9):
        reporting.loc[str(day) : str(day), ["High", "Volume"]] *= [1.15, 6]
    return {
        "000010": halted,
        "000020": split,
        "000030": gaps.drop(gaps.index[[-300, -40, -39, -38, -37, -36, -35, -5]]),
        "000040": wild,
        "000050": payer,
        "000060": of("000060", 25),
        "000070": of("000070", 300)[["Close"]].round(-3),
        "AAPL": reporting,
        "BIL": cash_fund(pays_out=True),
        "BTC/USD": of("BTC/USD", 900),
        "USD/KRW": calmer(of("USD/KRW"), 0.3).drop(columns="Volume"),
    }


def answers(engine, model):
    frames = generated()
    rows = engine.forecast(frames, model=model, overnight=False).to_frame()
    past = engine.history({code: frames[code] for code in ("000010", "AAPL")}, "2025-11-20", model=model, step=3)
    found = {name: rows[columns].to_numpy() for name, columns in (("prices", FIGURES), ("up", "prob_up"))}
    found |= {"volatility": rows["volatility"].to_numpy(), "past": past[[*FIGURES, "actual"]].to_numpy()}
    if model[0].isdigit():
        arrays = engine.model_inputs(frames, model=model).arrays
        found |= {"inputs": arrays["windows"][:, -1], "days": arrays["windows"][..., :12], "scale": arrays["scale"]}
    return found


@pytest.mark.parametrize("runtime", ["lite", "tensorflow"])
def test_every_shipped_version_reads_and_answers_as_it_did(home, runtime):
    tolerances = {"up": {"atol": 1.1e-3}, "volatility": {"rtol": 1.1e-3}, "inputs": {"atol": 3e-4, "rtol": 1e-4}}
    tolerances["days"] = tolerances["inputs"]
    with Engine(home, runtime=runtime) as engine, np.load(PINNED) as pinned:
        for model in MODELS:
            for name, found in answers(engine, model).items():
                key = f"{model} {name}"
                np.testing.assert_allclose(found, pinned[key], **tolerances.get(name, {"rtol": 2e-5}), err_msg=key)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Engine(scratch) as opened:
        made = {f"{model} {name}": found for model in MODELS for name, found in answers(opened, model).items()}
    np.savez_compressed(PINNED, **{key: found.astype(np.float32) for key, found in made.items()})
