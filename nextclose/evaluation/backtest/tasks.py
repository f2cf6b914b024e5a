"""The pieces of a backtest. Each carries all it needs, so that a machine with no shared disk can run it."""

import hashlib
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from nextclose.evaluation import corpus
from nextclose.evaluation.backtest.sheet import Sheet
from nextclose.evaluation.outcomes import beside_outcomes
from nextclose.evaluation.scores import Scores
from nextclose.forecasting.batch import Batch, in_batches
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Checkpoint
from nextclose.models.config import Config
from nextclose.models.model import Model

# TensorFlow's seed belongs to the process, so threads that trained side by side would share it.
_TRAINING = threading.Lock()
_DECIDING = "market", "features", "models", "forecasting", "evaluation", "training"  # folders

Trainer = Callable[[Panel, Config, str], Model]  # from prices, settings and a name


@dataclass(frozen=True)
class Packed:
    """A stored model's files, or a baseline's name."""

    version: str
    files: tuple[tuple[str, bytes], ...] = ()

    @classmethod
    def of(cls, version: str, folder: Path) -> "Packed":
        paths = (
            []
            if version in BASELINES
            else [folder / "card.json", folder / bundle.LITE, *folder.glob("saved_model/**/*")]
        )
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
    scores: Scores
    rows: pd.DataFrame  # one for each origin and step
    curve: pd.DataFrame


@cache
def code_digest() -> str:
    """Changes with any code that a result depends on, which a version number does not."""
    package, digest = Path(__file__).parents[2], hashlib.sha256()
    sources = [path for folder in _DECIDING for path in (package / folder).rglob("*.py")]
    for path in sorted([*sources, package / "bands.py"]):
        digest.update(path.read_bytes())
    return digest.hexdigest() + " ".join(map(version, ("holidays", "keras", "numpy", "scipy", "statsmodels")))


@dataclass(frozen=True, eq=False)
class Task:
    contender: str
    model: Packed | Config
    sheet: Sheet
    trained_until: date | None = None
    trainer: Trainer | None = None

    @property
    def seed(self) -> int:
        return self.model.seed if isinstance(self.model, Config) else 0

    def key(self, fingerprint: str, code: str) -> str:
        """The same only for the same work on the same prices, by the same code."""
        sheet = self.sheet
        model = self.model.model_dump_json() if isinstance(self.model, Config) else self.model.version
        digest = hashlib.sha256(
            repr((code, fingerprint, model, self.trained_until, sheet.steps, sheet.levels)).encode()
        )
        digest.update(sheet.rows.tobytes() + sheet.is_scored.tobytes())
        return digest.hexdigest()[:32]

    def run(self, panel: Panel) -> Output:
        origins = Origins.at(panel, self.sheet.rows)
        if isinstance(self.model, Packed):
            return self._score(_unpack(self.model), origins)
        assert self.trained_until
        assert self.trainer
        learned = corpus.until(origins.alone().panel if self.model.is_for_one_ticker else panel, self.trained_until)
        with _TRAINING:
            return self._score(self.trainer(learned, self.model, self.contender), origins)

    def _score(self, model: Model, origins: Origins) -> Output:
        sheet = self.sheet

        def read(batch: Batch) -> tuple[Scores, pd.DataFrame]:
            return sheet.marked(batch.origins, batch.prices(sheet.levels), beside_outcomes(batch, sheet.other_levels))

        scores, rows = zip(*in_batches(model, origins, sheet.horizon, read), strict=True)
        curve = [point.model_dump() for point in model.card.training.curve] if model.card.training else []
        curve_frame = pd.DataFrame(curve, columns=list(Checkpoint.model_fields), dtype=float)
        return Output(Scores.total(scores), pd.concat(rows, ignore_index=True).drop(columns="model"), curve_frame)
