"""The pieces of a backtest. Each carries all it needs, so that a machine with no shared disk can run it."""

import hashlib
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from nextclose.market.cleaning import History
from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Checkpoint
from nextclose.models.config import Config
from nextclose.models.figures import figures, past_rows
from nextclose.models.model import Model, Origins, Rows, in_groups, predict
from nextclose.training import corpus
from nextclose.training.metrics import Metrics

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
class Output:
    metrics: Metrics
    forecasts: pd.DataFrame  # a row for each origin and step
    curve: pd.DataFrame


@cache
def code_digest() -> str:
    """Changes with any code that a result depends on, which a version number does not."""
    package, digest = Path(__file__).parents[2], hashlib.sha256()
    sources = [path for folder in ("market", "models", "training") for path in (package / folder).rglob("*.py")]
    for path in sorted([*sources, package / "bands.py"]):
        digest.update(path.read_bytes())
    return digest.hexdigest() + " ".join(map(version, ("arch", "holidays", "keras", "numpy", "scipy", "statsmodels")))


@dataclass(frozen=True, eq=False)
class Task:
    contender: str
    model: Packed | Config
    rows: dict[int, Rows]  # the origins, by each history's place
    steps: int
    trained_until: date | None = None

    @property
    def seed(self) -> int:
        return self.model.seed if isinstance(self.model, Config) else 0

    def key(self, fingerprint: str, code: str) -> str:
        """The same only for the same work on the same prices, by the same code."""
        model = self.model.model_dump_json() if isinstance(self.model, Config) else self.model.version
        digest = hashlib.sha256(repr((code, fingerprint, model, self.trained_until, self.steps)).encode())
        for place, rows in self.rows.items():
            digest.update(repr((place, len(rows))).encode() + rows.tobytes())
        return digest.hexdigest()[:32]

    def run(self, histories: Sequence[History]) -> Output:
        origins = [Origins(histories[place], rows) for place, rows in self.rows.items()]
        if isinstance(self.model, Packed):
            return self._score(_unpack(self.model), origins)
        from nextclose.training.trainer import train  # only these tasks need Keras

        assert self.trained_until
        learned = [each.history for each in origins] if self.model.is_for_one_ticker else histories
        with _TRAINING:
            trained = train(corpus.until(learned, self.trained_until), self.model, self.contender, rivals=None)
            return self._score(trained.model, origins)

    def _score(self, model: Model, origins: Sequence[Origins]) -> Output:
        metrics, rows = [], []
        for group in in_groups(origins, rows=20_000):
            distribution = predict(model, group, self.steps)
            metrics.append(Metrics.of_distribution(group, distribution))
            made, stops = figures(distribution, group), np.cumsum([len(each) for each in group])
            for each, stop in zip(group, stops, strict=True):
                own = {field: values[stop - len(each) : stop] for field, values in made.items()}
                rows.append(past_rows(each, each.dates, own, self.contender))
        curve = [point.model_dump() for point in model.card.training.curve] if model.card.training else []
        curve_frame = pd.DataFrame(curve, columns=list(Checkpoint.model_fields), dtype=float)
        return Output(Metrics.total(metrics), pd.concat(rows, ignore_index=True).drop(columns="model"), curve_frame)
