"""The tutorial's recipe: one ticker's standardised prices and volume, and the next close by squared error."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from nextclose.bands import LEVELS
from nextclose.errors import InvalidRequestError, TooLittleHistoryError
from nextclose.evaluation.outcomes import returns_after, with_outcomes
from nextclose.features.covariates import Covariates
from nextclose.features.inputs import LEVEL_INPUTS, levels_of
from nextclose.market.bars import CLOSE, Floats, Ints
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models import networks
from nextclose.models.card import Checkpoint, Kind, Period
from nextclose.models.config import Config
from nextclose.models.targets import POINT
from nextclose.progress import Progress
from nextclose.training import loop
from nextclose.training.trained import Trained

_ENDS = {"training": 0.85, "validation": 0.9, "test": 1.0}  # of 6,000 days: 5,100, 300 and 600
_FEWEST_VALIDATION_WINDOWS = 20
_TUTORIALS_WINDOW = 10


def shuffled(windows: Floats, targets: Floats, size: int, random: np.random.Generator) -> Iterator[loop.Minibatch]:
    """Epoch after epoch of windows, each once, with targets of (windows, days or 1, steps)."""
    while True:
        order = random.permutation(len(windows))
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            yield loop.Minibatch(
                windows[chosen].astype(np.float32), targets[chosen], np.ones(targets[chosen].shape[:2])
            )


class ClassicRecipe:
    kind: Kind = "classic"

    @classmethod
    def of(cls, panel: Panel, config: Config, parent: Trained | None, progress: Progress) -> Self:
        if parent or config.strategy != "recursive" or config.truncate:
            raise InvalidRequestError(
                "The classic recipe learns one step from a window: it takes no strategy, truncation or parent."
            )
        return cls(panel, config, progress)

    def __init__(self, panel: Panel, config: Config, progress: Progress) -> None:
        if len(panel) != 1:
            raise InvalidRequestError(
                f"The classic recipe learns one ticker's price levels, and was given {len(panel)}."
            )
        self._panel, self._config, self._progress = panel, config, progress
        Covariates(config.past).require(panel, np.zeros(1, np.int64), "This model")
        self.inputs = *LEVEL_INPUTS, *(f"level.past.{column}" for column in config.past)
        self._levels = levels_of(panel, config.past)
        stops = [round(end * len(panel.dates)) for end in _ENDS.values()]
        # An origin is the last row of its window. The tutorial's windows lie inside their part. Longer ones reach
        # back from the same origins, or a short part would hold none.
        inside = min(config.window, _TUTORIALS_WINDOW)
        self._origins = {
            part: np.arange(max(start + inside, config.window) - 1, stop - 1)
            for part, start, stop in zip(_ENDS, [0, *stops], stops, strict=False)
        }
        self._calibration = np.intersect1d(
            self._origins["validation"][: -config.steps], with_outcomes(panel, config.steps).rows
        )
        if len(self._calibration) < _FEWEST_VALIDATION_WINDOWS:
            needed = 20 * (_FEWEST_VALIDATION_WINDOWS + config.steps + inside + 1)
            raise TooLittleHistoryError(
                f"The classic recipe needs about {needed} traded days, and has {len(panel.dates)}."
            )
        learned = np.ma.masked_invalid(self._levels[:, : stops[0]])
        deviation = learned.std(axis=1).filled(0.0)
        self.statistics = networks.Statistics(learned.mean(axis=1).filled(0.0), np.where(deviation > 0, deviation, 1.0))
        self.standardised = np.nan_to_num((self._levels.T - self.statistics.mean) / self.statistics.deviation)
        dates = self._panel.dates
        # The bands come from the validation part. The test part influences nothing, and judges.
        self.last_day_seen, self.judged_from = dates[stops[1] - 1].item(), dates[stops[1]]
        self.periods = {
            part: Period(
                first=dates[(first := rows[0] + 1 - (config.window if part == "training" else inside))].item(),
                last=dates[rows[-1] + 1].item(),
                days=rows[-1] + 2 - first,
                windows=len(rows),
            )
            for part, rows in self._origins.items()
        }
        closes = learned[CLOSE]
        self.details: dict[str, Any] = {
            "only_ticker": self._panel.ticker.code,
            "level_range": (closes.min(), closes.max()),
        }

    def train(self) -> list[Checkpoint]:
        config, random = self._config, loop.seeded(self._config.seed)
        core = networks.core(config, POINT, len(self.inputs), len(self.inputs), every_day=False)
        training, validation, test = map(self._batch, self._origins.values())
        steps_an_epoch = math.ceil(len(training.windows) / config.batch_size)
        curve = loop.fit(
            core,
            POINT,
            config,
            shuffled(training.windows, training.targets, config.batch_size, random),
            math.ceil((config.epochs or 1) * steps_an_epoch),
            steps_an_epoch,
            loop.validator(core, POINT, validation),
            partial(self._progress, "Training"),
        )
        last_close = np.square(test.targets[:, 0, 0] - test.windows[:, -1, CLOSE]).mean()
        self.details["test_mse"] = {"model": loop.validator(core, POINT, test)(), "last_close": float(last_close)}
        point = _served(core, self.statistics, np.zeros((config.steps, 1)))
        said = np.asarray(point(self._windows(self._levels.T, self._calibration)))[..., 0]
        # Sizes of the misses, so that the bands lie around the point and also cover its bias.
        sizes = np.quantile(
            np.abs(returns_after(Origins.at(self._panel, self._calibration), config.steps) - said),
            np.abs(2 * np.array(LEVELS) - 1),
            axis=0,
        )
        self.network = _served(core, self.statistics, sizes.T * np.sign(np.array(LEVELS) - 0.5))
        return curve

    def finish(self) -> None:
        """The test part stays unseen."""

    def _windows(self, table: Floats, rows: Ints) -> Floats:
        windows: Floats = table[rows[:, None] + np.arange(1 - self._config.window, 1)].astype(np.float32)
        return windows

    def _batch(self, rows: Ints) -> loop.Minibatch:
        targets = self.standardised[rows + 1, CLOSE, None, None]
        return loop.Minibatch(self._windows(self.standardised, rows), targets, np.ones((len(rows), 1)))


def _served(trained: keras.Model, statistics: networks.Statistics, errors: Floats) -> keras.Model:
    """From raw prices and volume to log-return quantiles, (batch, steps, levels).

    `errors` are the quantiles of its validation misses, as distances from their median.
    """
    raw = keras.Input(trained.input_shape[1:], name="windows")
    standardised = statistics.layer()(raw)
    windows = ops.where(ops.isnan(standardised), 0.0, standardised)
    closes = []
    for _ in range(len(errors)):
        closes.append(networks.answer(trained, windows))
        # The predicted close stands for all four prices of the next day. Volume and the user's columns stay.
        windows = networks.next_window(windows, list(range(CLOSE + 1)), closes[-1])
    prices = ops.concatenate(closes, axis=1) * float(statistics.deviation[CLOSE]) + float(statistics.mean[CLOSE])
    ratios = ops.maximum(prices / raw[:, -1:, CLOSE : CLOSE + 1], 0.01)
    return keras.Model(raw, ops.add(ops.log(ratios), errors.astype("float32")))
