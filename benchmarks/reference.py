"""The published results, reproduced through nextclose's own networks and training loop."""

import argparse
import json
import math
from pathlib import Path

import numpy as np

from benchmarks import harness
from nextclose.bands import MEDIAN
from nextclose.market.cleaning import clean
from nextclose.market.origins import Origins
from nextclose.models import networks
from nextclose.models.config import configure
from nextclose.models.targets import POINT
from nextclose.progress import silent
from nextclose.training import loop
from nextclose.training.classic import ClassicRecipe, shuffled
from nextclose.training.trainer import train
from tests.prices import read_path

# KT: a widely copied Korean tutorial. Sines: Géron, Hands-On Machine Learning, 2nd edition, chapter 15.
PUBLISHED = {
    "kt_naive": "0.002942",
    "kt_classic": "0.004140",
    "sine_naive": "0.020211",
    "sine_linear": "0.0042",
    "sine_one_unit": "0.011 to 0.014",
    "sine_deep_rnn": "0.003",
    "sine_recursive": "0.029",
    "sine_direct": "0.008",
    "sine_seq2seq": "0.006",
    "sine_best_10": "0.006",
}
SEEN, TRAINING, VALIDATION = 50, slice(7000), slice(7000, 9000)
BOOK = {"window": SEEN, "arch": "deep_rnn", "width": 20, "head_width": 0, "members": 1, "epochs": 20, "batch_size": 32}
BOOK |= {"steps": 10, "learning_rate": 0.001, "cosine_decay": False, "weight_decay": 0}


def sines(points):
    random = np.random.RandomState(42)
    fast, faster, first_shift, second_shift = random.rand(4, 10_000, 1)
    time = np.linspace(0, 1, points)
    waves = 0.5 * np.sin((time - first_shift) * (10 * fast + 10)) + 0.2 * np.sin(
        (time - second_shift) * (20 * faster + 20)
    )
    return (waves + 0.1 * (random.rand(10_000, points) - 0.5)).astype(np.float32)


def fit_sines(series, **changes):
    """A trained core, and its validation error. One-step networks are `recursive` ones."""
    config = configure(**BOOK | changes)
    random, every_day = loop.seeded(config.seed), config.strategy == "seq2seq"
    windows = series[:, :SEEN, None]
    targets = np.lib.stride_tricks.sliding_window_view(series[:, 1:], series.shape[1] - SEEN, axis=1)
    targets = targets if every_day else targets[:, -1:]
    core = networks.core(config, POINT, 1, 1, every_day=every_day)
    an_epoch = math.ceil(7000 / config.batch_size)
    batches = shuffled(windows[TRAINING], targets[TRAINING], config.batch_size, random)
    loop.fit(core, POINT, config, batches, int(config.epochs * an_epoch), an_epoch)
    return core, loop.validator(
        core, POINT, loop.Minibatch(windows[VALIDATION], targets[VALIDATION], np.ones((2000, 1)))
    )()


def sine_errors():
    one, ten = sines(SEEN + 1), sines(SEEN + 10)
    deep, deep_error = fit_sines(one, strategy="recursive")
    fed_back = ten[VALIDATION, :SEEN]
    for _ in range(10):
        fed_back = np.column_stack([fed_back, np.asarray(deep(fed_back[:, -SEEN:, None])).ravel()])
    best = {
        "arch": "gated_mlp",
        "width": 128,
        "depth": 2,
        "epochs": 100,
        "batch_size": 128,
        "learning_rate": 0.005,
        "cosine_decay": True,
    }
    return {
        "sine_naive": np.square(one[VALIDATION, -1] - one[VALIDATION, -2]).mean(),
        "sine_linear": fit_sines(one, strategy="recursive", arch="linear", width=1)[1],
        "sine_one_unit": fit_sines(one, strategy="recursive", arch="simple_rnn", width=1, learning_rate=0.005)[1],
        "sine_deep_rnn": deep_error,
        "sine_recursive": np.square(fed_back[:, SEEN:] - ten[VALIDATION, SEEN:]).mean(),
        "sine_direct": fit_sines(ten)[1],
        "sine_seq2seq": fit_sines(ten, strategy="seq2seq", learning_rate=0.01, cosine_decay=True)[1],
        "sine_best_10": fit_sines(ten, **best)[1],
    }


def kt_errors(folder):
    panel = clean([read_path(folder / "030200.csv")]).panel
    classic = ClassicRecipe(panel, configure(recipe="classic"), silent)
    classic.train()
    test = classic.periods["test"]
    rows = np.arange(len(panel.dates) - test.windows - 1, len(panel.dates) - 1)
    before = panel.until(classic.periods["validation"].last)
    model = train(before, configure(), "default", rivals=None).model
    closes = panel.close
    said = closes[rows] * np.exp(harness.quantiles(model, Origins.at(panel, rows))[:, 0, MEDIAN])
    return {
        "kt_naive": classic.details["test_mse"]["last_close"],
        "kt_classic": classic.details["test_mse"]["model"],
        "kt_default": np.square((said - closes[rows + 1]) / classic.statistics.deviation[3]).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of 030200.csv; without it, only the sines")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    errors = (kt_errors(arguments.data) if arguments.data else {}) | sine_errors()
    if arguments.json:
        print(json.dumps({name: round(float(error), 6) for name, error in errors.items()}))
    else:
        harness.show(
            [{"key": name, "nextclose": error, "published": PUBLISHED.get(name, "")} for name, error in errors.items()],
            6,
        )


if __name__ == "__main__":
    main()
