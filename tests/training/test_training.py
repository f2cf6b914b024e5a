import json
import random
from dataclasses import replace
from itertools import islice, pairwise

import keras
import numpy as np
import pandas as pd
import pytest

from nextclose.errors import InvalidRequestError, UnknownModelError
from nextclose.features.inputs import Inputs
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models import bundle, networks
from nextclose.models.architectures import ARCHITECTURES
from nextclose.models.config import configure
from nextclose.models.network import spec_of
from nextclose.models.registry.catalogue import STARTER
from nextclose.models.targets import POINT
from nextclose.progress import silent
from nextclose.training import loop
from nextclose.training.batches import Batches
from nextclose.training.classic import ClassicRecipe
from nextclose.training.dataset import Dataset
from nextclose.training.trainer import train
from tests.conftest import TINY
from tests.prices import bars_of, long_table, market_of, panel_of, read_path, shared, walk, walked
from tests.stored import RELEASED_STARTER, copy_model

SERIES = walked()
SPEC = spec_of(configure()).with_newest_names(SERIES)
FAMILY = [
    *({"arch": arch, "strategy": "direct"} for arch in ARCHITECTURES),
    # A strategy wraps any encoder in the same way, so a few of unlike kinds stand for all.
    *({"arch": arch, "strategy": "seq2seq"} for arch in ("lstm", "transformer", "wavenet", "encoder_decoder")),
    *({"arch": arch, "strategy": "recursive"} for arch in ("lstm", "linear", "encoder_decoder")),
    {"arch": "gru", "truncate": 8},
    {
        "arch": "deep_rnn",
        "truncate": 8,
        "layer_norm": True,
        "dropout": 0.1,
        "clip_norm": 1.0,
        "members": 2,
        "refit": True,
    },
]


@pytest.mark.parametrize("options", FAMILY, ids=lambda options: "-".join(map(str, list(options.values())[:2])))
def test_each_of_the_family_trains_saves_loads_and_reads_no_later_day(options, tmp_path):
    config = configure(**TINY | {"window": 2, "epochs": 0.1, "learning_rate": 0.05} | options)
    if config.arch == "encoder_decoder" and config.strategy != "direct":
        with pytest.raises(InvalidRequestError, match=f"encoder_decoder .* {config.strategy}"):
            train(SERIES, config, "any")
        return
    trained = train(SERIES, config, "any", rivals=None)
    bundle.save(tmp_path / "version", trained.network, trained.card)
    loaded = bundle.load(tmp_path / "version")
    assert loaded.card.training.config == config
    assert bool((tmp_path / "version/model.tflite").stat().st_size) != bool(config.truncate)
    # TensorFlow never frees a loaded model that has one of these.
    assert b"CustomGradient" not in (tmp_path / "version/saved_model/saved_model.pb").read_bytes()

    rows = np.array([200, 300, 399])
    quantiles = loaded.quantiles(Origins.at(SERIES, rows), 10)
    assert quantiles.shape == (3, 10, 7)
    assert (np.diff(quantiles) > 0).all()
    assert np.ptp(quantiles[:, 0, 3] / quantiles[:, 0, 6]) > 0  # it does read its inputs
    cut = loaded.quantiles(Origins.latest(panel_of(*(SERIES.bars(0)[: row + 1] for row in rows))), 10)
    np.testing.assert_allclose(cut, quantiles, atol=2e-6)


@pytest.mark.parametrize("arch", [name for name, each in ARCHITECTURES.items() if each.head != "decoder"])
def test_no_day_of_a_window_reads_a_later_one(arch):
    core = networks.core(configure(**TINY | {"arch": arch, "window": 6, "depth": 2}), POINT, 3, 3, every_day=True)
    windows = np.random.default_rng(0).normal(size=(8, 6, 3)).astype("float32")
    later = windows + (np.arange(6) >= 4)[:, None]
    earlier = windows + (np.arange(6) == 0)[:, None]
    before, after, remembering = (np.asarray(core(each.astype("float32"))) for each in (windows, later, earlier))
    np.testing.assert_allclose(before[:, :4], after[:, :4], atol=1e-6)
    assert np.abs(before[:, 4:] - after[:, 4:]).max() > 1e-5
    assert np.abs(before[:, -1] - remembering[:, -1]).max() > 1e-7


def test_a_state_carried_in_chunks_equals_the_served_one():
    config = configure(**TINY | {"truncate": 8})
    dataset = Dataset.of(walked(days=220), spec_of(config).with_newest_names(SERIES), seed=0)
    carried, served = (
        networks.core(config, POINT, len(SPEC.learned), SPEC.daily, every_day=bool(lanes), lanes=lanes)
        for lanes in (1, None)
    )
    for source, variable in zip(carried.trainable_variables, served.trainable_variables, strict=True):
        source.assign(source + 0.1)  # with biases, unmasked padding would move the state
        variable.assign(source)
    chunks = replace(dataset.inputs, window=8)
    for end in range(3, 20, 8):  # the first chunk starts before the series does
        last = carried(chunks.windows(np.array([end])).astype("float32"))[:, -1]
    np.testing.assert_allclose(last, served(dataset.inputs.windows(np.array([19])).astype("float32"))[:, -1], atol=1e-5)


def test_lanes_carry_their_state_only_along_one_series():
    config = configure(truncate=8)
    dataset = Dataset.of(
        Panel.join([walked(seed=seed) for seed in range(3)]), spec_of(config).with_newest_names(SERIES), seed=0
    )
    dataset.inputs.table[1:, 0] = np.arange(1, len(dataset.inputs.table))  # each row holds its own number
    batches = list(islice(Batches(dataset, dataset.training, config, np.random.default_rng(0)).walked(4), 60))
    for before, batch in pairwise(batches):
        first = batch.windows[:, 0, 0][batch.continues]
        assert (first == before.windows[:, -1, 0][batch.continues] + 1).all()
        assert not np.isin(first, dataset.inputs.floors).any()
    assert 0.8 < np.mean([batch.continues for batch in batches]) < 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"arch": "wavenet", "truncate": 8}, "wavenet carries no state"),
        ({"truncate": 8, "strategy": "direct"}, "not direct"),
        ({"recipe": "classic", "strategy": "seq2seq"}, "classic"),
        ({"recipe": "classic", "known": "payday"}, "give its columns as past"),
        ({"arch": "oracle"}, "use one of linear"),
        ({"window": 0}, "window"),
        ({"widht": 3}, "widht"),
    ],
)
def test_senseless_settings_are_refused_by_name(options, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        train(SERIES, configure(**options), "any")


def test_nothing_of_the_validation_part_reaches_training():
    config = configure(strategy="seq2seq")
    panel = Panel.join([walked(seed=seed) for seed in range(25)])
    usual = Dataset.of(panel, spec_of(config).with_newest_names(SERIES), seed=0)
    later = panel.dates >= usual.validation_from
    panel.returns[later] *= 3
    panel.volume[later] *= 9
    changed = Dataset.of(panel, spec_of(config).with_newest_names(SERIES), seed=0)
    assert usual.period(usual.training).last < usual.period(usual.validation).first
    np.testing.assert_array_equal(usual.statistics.deviation, changed.statistics.deviation)
    first, second = (
        next(Batches(each, each.training, config, np.random.default_rng(0)).drawn(4000)) for each in (usual, changed)
    )
    np.testing.assert_array_equal(first.windows, second.windows)
    np.testing.assert_array_equal(first.targets, second.targets)


def test_training_until_a_day_is_the_same_to_the_last_digit_with_or_without_later_rows(cli, tmp_path):
    frames = market_of(22, days=300)
    (config := tmp_path / "small.toml").write_text("width = 4\nhead_width = 8\nmembers = 2\nwindow = 3\nepochs = 0.5\n")
    made = []
    for name, last in (("whole", None), ("cut", "2025-03-31")):
        source = long_table(tmp_path / f"{name}.parquet", {code: frame[:last] for code, frame in frames.items()})
        printed = cli("train", "--until", "2025-03-31", "--seed", 1, "--name", name, "--config", config, source=source)
        assert printed.code == 0
        assert all(word in printed.out for word in ("garch", "naive", "starter", f"--model {name}"))
        made.append(
            json.loads(cli("forecast", *frames, "--as-of", "2025-03-31", "--model", name, "--format", "json").out)
        )
    whole, cut = ([each["forecast"] for each in body["forecasts"]] for body in made)
    assert len(whole) == 22
    assert whole == cut
    assert made[0]["forecasts"][0]["model"]["trained_until"] == "2025-03-31"


def test_a_network_learns_what_can_be_learned():
    frame = walk(days=1500)[["Close"]]
    moves = np.resize([0.02, -0.02], 1500) + np.random.default_rng(0).normal(0, 0.004, 1500)

    swinging = panel_of(bars_of(frame.assign(Close=1000 * np.exp(moves.cumsum()))))
    card = train(swinging, configure(**TINY | {"epochs": 6, "learning_rate": 0.02}), "swing").card
    assert card.own_scores[0].vs_garch > 30


def test_fine_tuning_inherits_the_parents_days_and_shape(cli, home, tiny, tmp_path):
    copy_model(tiny, home, "parent")
    walk(end="2024-03-29").to_csv(source := tmp_path / "005930.csv")
    printed = cli("train", "--fine-tune", "parent", "--name", "child", "--epochs", 0.1, source=source)
    assert "no scores" in printed.out
    card = json.loads(cli("models", "show", "child", "--json").out)
    assert (card["trained_until"], card["training"]["config"]["width"]) == ("2024-06-28", TINY["width"])
    assert cli("train", "--fine-tune", "parent", "--until", "2024-01-02").err.startswith("look_ahead")
    assert "keeps the arch" in cli("train", "--fine-tune", "parent", "--arch", "gru").err


def test_the_classic_recipe_cuts_kt_as_the_tutorial_does():
    recipe = ClassicRecipe(panel_of(read_path(shared("data/030200.csv"))), configure(recipe="classic"), silent)
    assert [(period.days, period.windows) for period in recipe.periods.values()] == [
        (5100, 5090),
        (300, 290),
        (600, 590),
    ]
    assert recipe.standardised[0] == pytest.approx([4.16397712, 4.23101124, 4.19440169, 4.17112507, -0.49828924])


def test_a_long_window_of_the_classic_recipe_is_judged_on_the_same_days():
    usual, long = (
        ClassicRecipe(walked(days=900), configure(recipe="classic", window=each), silent) for each in (10, 120)
    )
    assert [long.periods[part] == usual.periods[part] for part in usual.periods] == [False, True, True]


def test_the_classic_recipe_learns_from_a_column(cli, tmp_path):
    frame = walk(days=700)
    frame.assign(hint=frame["Close"].shift(-1).fillna(frame["Close"])).to_csv(file := tmp_path / "005930.csv")
    (settings := tmp_path / "fast.toml").write_text("learning_rate = 0.01\nwidth = 8")
    options = "--recipe", "classic", "--epochs", 8, "--window", 2, "--past", "hint", "--config", settings
    assert cli("train", file, *options).code == 0

    def median(hint):
        frame.assign(hint=hint * frame["Close"]).to_csv(file)
        made = json.loads(cli("forecast", file, "--model", "classic", "--format", "json").out)
        return made["forecasts"][0]["forecast"][0]["close"]

    assert median(1.1) > 1.03 * median(0.9)
    frame.to_csv(file)
    assert "reads the column hint" in cli("forecast", file, "--model", "classic").err


def test_a_classic_model_is_served_for_its_own_ticker_alone(cli, tmp_path):
    source = long_table(tmp_path / "two.parquet", {"005930": walk(days=900), "030200": walk(seed=1)})
    options = "--recipe", "classic", "--epochs", 1, "--window", 3, "--report", tmp_path / "report"
    printed = cli("train", "005930", *options, source=source).out
    assert all(words in printed for words in ("Next day, on the test part", "over steps 1 to 10", "mae1_vs_last"))
    last_seen, first_unseen = walk(days=900).index[809:811].date  # 85% to train on, and 5% for the bands
    assert f"Trained until {last_seen}" in printed
    held_out = pd.read_csv(tmp_path / "report/held_out.csv")
    assert (held_out["as_of"][0], len(held_out)) == (str(first_unseen), 80)
    assert "Predicted against real" in (tmp_path / "report/index.html").read_text("utf-8")
    assert f"Forecasts from {last_seen}" in cli("backtest", "005930", "--model", "classic").out
    body = json.loads(cli("forecast", "005930", "030200", "--model", "classic", "--format", "json").out)
    assert [row["lo_95"] < row["lo_50"] < row["close"] < row["hi_95"] for row in body["forecasts"][0]["forecast"]] == [
        True
    ] * 10
    assert "price levels of 005930" in body["errors"][0]["detail"]
    assert "price levels of 005930" in (past := cli("history", "005930", "030200", "--model", "classic")).err
    assert "005930" in past.out
    assert "cannot be the default" in cli("models", "promote", "classic", "--force").err
    assert "one ticker" in cli("train", "--recipe", "classic").err


def test_the_starters_are_small_and_their_files_agree():
    assert sum(path.stat().st_size for path in STARTER.rglob("*")) < 15_000_000
    assert [path.name[:4] for path in sorted(STARTER.iterdir())] == ["2016", "2019", "2022", "2024", "2024"]
    for folder in STARTER.iterdir():
        served, origins = bundle.load(folder), Origins.latest(SERIES)
        assert (folder / "model.tflite").stat().st_size
        assert served.card.steps == (10 if folder == RELEASED_STARTER else 20)
        inputs = Inputs.of(origins, served.spec)
        editable = keras.saving.load_model(folder / "model.keras")(inputs.windows(slice(None)))
        np.testing.assert_allclose(editable * inputs.scales[0], served.quantiles(origins, served.card.steps), atol=1e-6)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "card.json").write_text('{"format": 99}')
    with pytest.raises(UnknownModelError, match="newer format"):
        bundle.read_card(tmp_path)


def test_a_seed_gives_the_same_weights_whatever_another_thread_draws():
    def weights(draws):
        loop.seeded(3)
        random.choices([0, 1], k=draws)
        core = networks.core(configure(**TINY), POINT, len(SPEC.learned), SPEC.daily, every_day=False)
        return np.concatenate([each.ravel() for each in core.get_weights()])

    np.testing.assert_array_equal(weights(draws=1), weights(draws=0))
