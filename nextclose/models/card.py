"""What is known about a model: how it was made, what it has seen and how it scored."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from nextclose.errors import InvalidRequestError
from nextclose.features.prices import ScaleRule
from nextclose.models.config import Config

FORMAT = 2
TAIL_FREEDOM = 4.0  # makes the 1% quantiles as right as the network's own, on 2017 to 2019 (benchmarks/tails.py)
Kind = Literal["network", "classic", "baseline"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Period(_Frozen):
    first: date
    last: date
    days: int
    windows: int


class Score(_Frozen):
    """One model on one market's validation days, over all steps. Skills and coverages are percentages."""

    model: str
    market: str
    origins: int
    pinball: float = Field(description="Mean quantile loss of the log return, times 10,000.")
    vs_garch: float = Field(description="Percent less pinball loss than GARCH.")
    mae_vs_last: float = Field(description="Percent less absolute error than repeating the last close.")
    mae1_vs_last: float | None = Field(None, description="The same for the next day alone.")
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
    scale_rule: ScaleRule = "returns"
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
    kind: Kind
    steps: int = Field(description="How many trading days ahead it can forecast.")
    levels: tuple[float, ...] = Field(description="The quantiles that it gives. Others are read from them.")
    tail_freedom: float | None = Field(description="Of the Student's t beyond its levels. Null for normal tails.")
    trained_until: date | None = Field(None, description="The last day that influenced the model.")
    created_at: datetime | None = None
    training: Training | None = None
    scores: tuple[Score, ...] = ()

    @computed_field(description="The features that a network reads. A baseline reads returns alone.")  # type: ignore[prop-decorator]
    @property
    def inputs(self) -> tuple[str, ...]:
        return self.training.inputs if self.training else ()

    @computed_field(description="The user's own columns that it reads, beside the prices.")  # type: ignore[prop-decorator]
    @property
    def columns(self) -> tuple[str, ...]:
        return self.training.config.columns if self.training else ()

    @property
    def serves_any_series(self) -> bool:
        return self.kind == "network" and not self.columns

    @property
    def allows_for_earnings(self) -> bool:
        """A baseline stays plain, and a network with columns known ahead may have been told of them already."""
        return self.kind == "network" and not (self.training and self.training.config.known)

    @property
    def own_scores(self) -> list[Score]:
        return [score for score in self.scores if score.model == self.name]

    def summary(self) -> list[str]:
        """In plain words, ending with what its table of scores holds."""
        lines = [f"{self.name} {self.version}: {self.description}"]
        if not (training := self.training):
            return lines
        lines.append(
            f"Trained until {self.trained_until}: {training.parameters:,} parameters, {training.seconds:.0f} s."
        )
        for kind, columns in (("up to the origin", training.config.past), ("ahead", training.config.known)):
            lines += [f"It needs the column {column}, known {kind}." for column in columns]
        for part, period in training.periods.items():
            lines.append(f"  {part}: {period.first} to {period.last}, {period.days:,} days, {period.windows:,} windows")
        if errors := training.test_mse:
            lines.append(
                f"Next day, on the test part: its mean squared error is {errors['model']:.6f} in standardised prices, "
                f"{errors['model'] / errors['last_close']:.2f} times the last close's {errors['last_close']:.6f}."
            )
        if not self.scores:
            return [*lines, "There are no scores: every validation day was seen by the model that it started from."]
        return [
            *lines,
            f"Scores over steps 1 to {self.steps}, on days held out from fitting. mae1_vs_last is of step 1 alone.",
            "Each vs_ is percent less error than that baseline, so below zero is worse.",
        ]

    def has_seen_after(self, day: date | None) -> bool:
        return day is not None and self.trained_until is not None and self.trained_until > day

    def refuse_beyond(self, steps: int) -> None:
        if steps > self.steps:
            raise InvalidRequestError(
                f"{self.name} forecasts {self.steps} days ahead: ask for a horizon of at most that, or for garch.",
                reason="horizon",
                steps=self.steps,
            )


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had only networks of ten steps and seven levels."""
    training = stored["training"]
    is_classic = training["config"]["recipe"] == "classic"
    inputs = [name.replace("rhythm.", "earnings.") for name in training["inputs"]]
    return stored | {
        "format": FORMAT,
        "kind": "classic" if is_classic else "network",
        "steps": 10,
        "levels": (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975),
        "tail_freedom": TAIL_FREEDOM,
        "training": training | {"inputs": inputs, "config": training["config"] | {"steps": 10}},
        # It counted the classic recipe's test part as seen.
        "trained_until": training["periods"]["validation"]["last"] if is_classic else stored["trained_until"],
    }
