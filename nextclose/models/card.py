"""What is known about a model: how it was made, what it has seen and how it scored."""

from datetime import date, datetime

from pydantic import BaseModel, ConfigDict, Field

from nextclose.models.config import Config

FORMAT = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Period(_Frozen):
    first: date
    last: date
    days: int
    windows: int


class Score(_Frozen):
    """One model on one market's validation days. Skills and coverages are percentages."""

    model: str
    market: str
    origins: int
    pinball: float = Field(description="Mean quantile loss of the log return, times 10,000.")
    vs_garch: float = Field(description="Percent less pinball loss than GARCH.")
    mae_vs_last: float = Field(description="Percent less absolute error than repeating the last close.")
    cover50: float
    cover80: float
    cover95: float


class Checkpoint(_Frozen):
    epoch: float
    training_loss: float
    validation_loss: float


class Training(_Frozen):
    config: Config
    inputs: tuple[str, ...]
    parameters: int
    tickers: int
    fingerprint: str = Field(description="SHA-256 of the prices that were read.")
    periods: dict[str, Period]
    scored: Period | None = Field(None, description="The days behind the card's scores.")
    curve: tuple[Checkpoint, ...]
    seconds: float
    fine_tuned_from: str | None = None
    only_ticker: str | None = Field(None, description="Set for a model of one ticker's price levels.")
    level_range: tuple[float, float] | None = None
    test_mse: dict[str, float] | None = Field(None, description="The classic recipe's own test.")


class Card(_Frozen):
    format: int = FORMAT
    name: str
    version: str
    description: str
    trained_until: date | None = Field(None, description="The last day that influenced the model.")
    created_at: datetime | None = None
    training: Training | None = None
    scores: tuple[Score, ...] = ()

    @property
    def own_scores(self) -> list[Score]:
        return [score for score in self.scores if score.model == self.name]

    def has_seen_after(self, day: date | None) -> bool:
        return day is not None and self.trained_until is not None and self.trained_until > day
