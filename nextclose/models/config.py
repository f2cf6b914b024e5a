"""The settings of one training run. docs/models.md explains each.

The defaults were chosen on 2017 to 2022. Larger networks, longer training, dropout, separately trained ensembles and a
blend with `har` did no better there. benchmarks/folds.py measures single ingredients.
"""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError
from nextclose.sources.files.headers import column_key, roles

DEFAULT_HORIZON = 10
STATE_DAYS = 250  # a network trained with truncation runs its state over this many days to answer
MOST_COLUMNS = 10  # of each kind
ColumnName = Annotated[str, Field(min_length=1, max_length=60)]


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    recipe: Literal["default", "classic"] = "default"
    arch: str = "lstm"
    strategy: Literal["direct", "seq2seq", "recursive"] = "direct"
    steps: int = Field(MAX_HORIZON, ge=DEFAULT_HORIZON, le=MAX_HORIZON)
    window: int = Field(10, ge=1, le=250)
    truncate: int | None = Field(None, ge=2, le=250)
    width: int = Field(16, ge=1, le=1024)
    depth: int = Field(1, ge=1, le=8)
    head_width: int = Field(128, ge=0, le=1024)
    members: int = Field(4, ge=1, le=16)
    dropout: float = Field(0.0, ge=0, lt=1)
    layer_norm: bool = False
    clip_norm: float | None = Field(None, gt=0)
    optimizer: Literal["adamw", "rmsprop"] = "adamw"
    learning_rate: float = Field(0.003, gt=0, le=1)
    cosine_decay: bool = True
    weight_decay: float = Field(0.4, ge=0)
    batch_size: int = Field(1024, ge=1, le=65_536)
    epochs: float | None = Field(None, gt=0, le=10_000)
    market_shuffle: float = Field(0.5, ge=0, le=1)
    refit: bool = True
    parent_share: float = Field(0.0, ge=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**31)
    past: tuple[ColumnName, ...] = Field((), max_length=MOST_COLUMNS)
    known: tuple[ColumnName, ...] = Field((), max_length=MOST_COLUMNS)

    @field_validator("past", "known", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _columns_make_sense(self) -> Self:
        if len(set(map(column_key, self.columns))) < len(self.columns):
            raise InvalidRequestError("Name each column once, as past or as known.")
        if prices := [column for column in self.known if roles([column]).keys() - {"Date"}]:
            raise InvalidRequestError(f"{prices[0]} is not known ahead of its day.")
        if self.known and self.is_for_one_ticker:
            raise InvalidRequestError("The classic recipe reads only the window's own days: give its columns as past.")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """Of a user's table, beside the prices."""
        return *self.past, *self.known

    @property
    def days_read(self) -> int:
        return STATE_DAYS if self.truncate else self.window

    @property
    def is_for_one_ticker(self) -> bool:
        return self.recipe == "classic"

    @property
    def default_name(self) -> str:
        return self.arch if self.recipe == "default" else self.recipe


# The tutorial's pipeline, to the letter.
CLASSIC: dict[str, Any] = {
    "arch": "simple_rnn",
    "strategy": "recursive",
    "steps": 10,
    "width": 32,
    "head_width": 0,
    "members": 1,
    "optimizer": "rmsprop",
    "learning_rate": 0.001,
    "cosine_decay": False,
    "weight_decay": 0.0,
    "batch_size": 32,
    "epochs": 100,
    "market_shuffle": 0.0,
    "refit": False,
}


def configure(file: Path | None = None, defaults: Mapping[str, Any] | None = None, /, **options: Any) -> Config:
    """The recipe's defaults or the given ones, then the file's settings, then the options that are not None."""
    try:
        given = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise InvalidRequestError(f"Cannot read the settings in {file}: {error}") from error
    given |= {name: value for name, value in options.items() if value is not None}
    if given.get("truncate"):
        given.setdefault("strategy", "seq2seq")
    try:
        return Config.model_validate({**(CLASSIC if given.get("recipe") == "classic" else defaults or {}), **given})
    except ValidationError as error:
        raise InvalidRequestError.of(error.errors()) from error
