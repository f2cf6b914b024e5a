"""The pieces of a backtest. Each carries all it needs, so that a machine with no shared disk can run it."""

import hashlib
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from nextclose.market.cleaning import History
from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Checkpoint
from nextclose.models.config import Config
from nextclose.models.model import Model, Origins, Rows, predict
from nextclose.models.quantiles import BANDS, MEDIAN
from nextclose.training import corpus
from nextclose.training.tally import Tally

# TensorFlow's seed belongs to the process, so threads that trained side by side would share it.
_TRAINING = threading.Lock()


@dataclass(frozen=True)
class Packed:
    """A stored model's files, or a baseline's name."""

    version: str
    files: tuple[tuple[str, bytes], ...] = ()

    @classmethod
    def of(cls, version: str, folder: Path) -> "Packed":
        paths = [] if version in BASELINES else [folder / "card.json", *(folder / "saved_model").rglob("*")]
        return cls(
            version, tuple((path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths if path.is_file())
        )


@lru_cache(maxsize=2)
def _unpack(packed: Packed) -> Model:
    if packed.version in BASELINES:
        return BASELINES[packed.version]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, packed.version)
        for name, content in packed.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return bundle.load(folder)


@dataclass(frozen=True)
class Result:
    tally: Tally
    paths: pd.DataFrame  # next-day forecasts of the tickers that the report draws
    curve: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Task:
    contender: str
    model: Packed | Config
    rows: dict[int, Rows]  # the origins, by each history's place
    drawn: frozenset[int]
    trained_until: date | None = None

    @property
    def seed(self) -> int:
        return self.model.seed if isinstance(self.model, Config) else 0

    def key(self, fingerprint: str) -> str:
        """The same only for the same work on the same prices."""
        model = self.model.model_dump_json() if isinstance(self.model, Config) else self.model.version
        digest = hashlib.sha256(
            repr((version("nextclose"), fingerprint, model, self.trained_until, sorted(self.drawn))).encode()
        )
        for place, rows in self.rows.items():
            digest.update(np.append(rows, -1 - place).tobytes())
        return digest.hexdigest()[:32]

    def run(self, histories: Sequence[History]) -> Result:
        origins = {place: Origins(histories[place], rows) for place, rows in self.rows.items()}
        if isinstance(self.model, Packed):
            return self._score(_unpack(self.model), origins)
        from nextclose.training.trainer import train  # only these tasks need TensorFlow

        assert self.trained_until
        learned = [histories[place] for place in self.rows] if self.model.recipe == "classic" else histories
        with _TRAINING:
            trained = train(corpus.until(learned, self.trained_until), self.model, self.contender, rivals=None)
            return self._score(trained.model, origins)

    def _score(self, model: Model, origins: dict[int, Origins]) -> Result:
        paths = [_path(model, each) for place, each in origins.items() if place in self.drawn]
        curve = [point.model_dump() for point in model.card.training.curve] if model.card.training else []
        return Result(
            Tally.of(model, list(origins.values())),
            pd.concat(paths, ignore_index=True) if paths else pd.DataFrame(),
            pd.DataFrame(curve, columns=list(Checkpoint.model_fields), dtype=float),
        )


def _path(model: Model, origins: Origins) -> pd.DataFrame:
    history, (low, high) = origins.history, BANDS[80]
    last = history.bars.close[origins.rows]
    prices = last[:, None] * np.exp(predict(model, [origins])[:, 0])
    return pd.DataFrame(
        {
            "ticker": history.ticker.code,
            "date": history.dates[origins.rows + 1].astype("datetime64[ms]"),
            "last_close": last,
            "actual": history.bars.close[origins.rows + 1],
            "close": prices[:, MEDIAN],
            "lo_80": prices[:, low],
            "hi_80": prices[:, high],
        }
    )
