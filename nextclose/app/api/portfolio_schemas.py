"""What goes in and out of the routes about a portfolio."""

import datetime as dt
from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from nextclose.app.api import inputs, schemas
from nextclose.forecasting.options import (
    DEFAULT_CONFIDENCE,
    HIGHEST_LEVEL,
    LOWEST_CONFIDENCE,
    MOST_CONFIDENCES,
    RiskOptions,
)
from nextclose.market import holdings

Signed = Annotated[
    float, Field(ge=-holdings.LARGEST_AMOUNT, le=holdings.LARGEST_AMOUNT), BeforeValidator(inputs.not_a_flag)
]
Currency = Annotated[str, Field(pattern="^[A-Za-z]{3}$")]


class Position(inputs.Request):
    ticker: inputs.TickerText
    value: Signed | None = Field(None, description="In the portfolio's currency. Negative is short.")
    shares: Signed | None = Field(None, description="In place of `value`.")
    currency: Currency | None = Field(
        None, description="Of `value` or `price`. It also states that of a series that has none. GBX is pence."
    )
    name: str | None = Field(None, max_length=200, description="For the reader. It is not looked up.")
    price: Annotated[Signed, Field(gt=0)] | None = Field(
        None,
        description="Of a share, as you have it. One far from the ticker's own shows another listing, and is refused.",
    )


class _RiskOptions(inputs.ModelOptions):
    confidence: Annotated[
        list[Annotated[float, Field(ge=LOWEST_CONFIDENCE, le=HIGHEST_LEVEL)]],
        Field(default_factory=list, max_length=MOST_CONFIDENCES),
        Field(description="Default: 0.95 and 0.99."),
        BeforeValidator(inputs.as_a_list),
    ]
    currency: Currency | None = Field(
        None, description="Default: the holdings' own, and KRW if they differ and one is Korean."
    )
    skip_errors: bool = Field(False, description="Go on without holdings that cannot be forecast, and list them.")

    @property
    def options(self) -> RiskOptions:
        return RiskOptions.of(
            self.forecast_options, self.confidence or DEFAULT_CONFIDENCE, self.currency, self.skip_errors
        )


class RiskRequest(inputs.GivenByTicker, _RiskOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "positions": [
                        {"ticker": "SAMPLE:SP500", "value": 10000},
                        {"ticker": "SAMPLE:NASDAQ", "value": -5000},
                    ]
                },
            ]
        }
    )

    positions: list[Position] = Field(min_length=1, max_length=holdings.MAX_POSITIONS)

    @property
    def holdings(self) -> holdings.Holdings:
        return holdings.Holdings(tuple(holdings.Position(**dict(each)) for each in self.positions))


class RiskFileRequest(_RiskOptions):
    file: UploadFile


class Holdings(BaseModel):
    positions: list[Position]
    left_out: list[str] = Field(description="The lines that are not counted, such as cash, options and remarks.")
    netted: bool = Field(description="Whether the positions were added up from a history of trades.")


class Loss(BaseModel):
    step: int
    date: dt.date = Field(description="The next day on which any holding trades.")
    confidence: float
    var: float = Field(description="The loss that is passed with a chance of one less `confidence`.")
    es: float = Field(description="The mean of the losses past `var`.")


class Holding(BaseModel):
    ticker: str
    name: str | None
    value: float = Field(description="Of all its positions, in the portfolio's currency.")
    shares: float
    share_of_es: float = Field(description="At the last step and the lowest confidence. A hedge's is negative.")
    last_close: float
    currency: str | None = Field(description="Of `last_close`.")
    as_of: dt.date
    live: schemas.Live | None = Field(None, description="Its quote. Present if any was used.")
    gain: float | None = Field(None, description="From the last closes to the quotes. Present if any was used.")


class DaySoFar(BaseModel):
    time: dt.datetime = Field(description="Of the oldest quote.")
    gain: float = Field(description="From the last closes to the quotes, in the portfolio's currency.")
    change: float = Field(description="That gain, as a share of the longs and shorts at the last closes.")


class Risk(BaseModel):
    as_of: dt.date
    currency: str | None
    value: float = Field(description="Longs less shorts.")
    gross: float = Field(description="Longs and shorts.")
    live: DaySoFar | None = Field(description="Null if no quote was used.")
    risk: list[Loss]
    bands: list[schemas.Bands] = Field(description="Of the portfolio's value.")
    positions: list[Holding]
    rates: dict[str, float] = Field(description="The exchange rates that were used.")
    model: schemas.ModelUsed
    notices: list[schemas.Notice]
    errors: list[schemas.Failure] = Field(description="What `skip_errors` left out.")
