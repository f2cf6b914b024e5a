"""What goes in and out of the routes about a portfolio."""

import datetime as dt
from typing import Annotated

from fastapi import UploadFile
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from nextclose.app.api import inputs, schemas
from nextclose.evaluation.history import HistoryOptions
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


Confidence = Annotated[float, Field(ge=LOWEST_CONFIDENCE, le=HIGHEST_LEVEL)]
Positions = Annotated[list[Position], Field(max_length=holdings.MAX_POSITIONS)]


def holdings_of(positions: list[Position]) -> holdings.Holdings:
    return holdings.Holdings(tuple(holdings.Position(**dict(each)) for each in positions))


class _OfAPortfolio(inputs.Request):
    currency: Currency | None = Field(
        None, description="Default: the holdings' own, and KRW if they differ and one is Korean."
    )
    skip_errors: bool = Field(False, description="Go on without holdings that cannot be forecast, and list them.")


class _RiskOptions(inputs.ModelOptions, _OfAPortfolio):
    confidence: Annotated[
        list[Confidence],
        Field(default_factory=list, max_length=MOST_CONFIDENCES),
        Field(description="Default: 0.95 and 0.99."),
        BeforeValidator(inputs.as_a_list),
    ]

    @property
    def options(self) -> RiskOptions:
        confidence, given = self.confidence or DEFAULT_CONFIDENCE, getattr(self, "given", None)
        return RiskOptions.of(self.forecast_options, confidence, self.currency, self.skip_errors, given)


class RiskRequest(inputs.SuppliedByTicker, _RiskOptions):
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

    positions: Positions = Field(min_length=1)
    given: dict[str, Annotated[float | str, BeforeValidator(inputs.not_a_flag)]] | None = Field(
        None, description="Moves by the horizon, as in {'KS11': -0.05}. The reply gets `scenario`."
    )


class SizeRequest(inputs.SuppliedByTicker, _OfAPortfolio):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ticker": "SAMPLE:SP500", "loss": 5000}]})

    ticker: inputs.TickerText
    loss: inputs.Price = Field(description="The most that the VaR may be, in the portfolio's currency.")
    confidence: Confidence = 0.95
    positions: Positions | None = Field(None, description="What is held already.")
    short: bool = False

    @property
    def options(self) -> RiskOptions:
        return RiskOptions.of(self.forecast_options, self.confidence, self.currency, self.skip_errors)


class RiskHistoryRequest(_OfAPortfolio):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"positions": [{"ticker": "SAMPLE:SP500", "value": 10000}], "start": "2018-12-17"}]
        }
    )

    positions: Positions = Field(min_length=1)
    start: inputs.Day | None = Field(
        None, validation_alias=AliasChoices("start", "from"), description="Default: a year back."
    )
    end: inputs.Day | None = Field(None, validation_alias=AliasChoices("end", "to"))
    confidence: Confidence = 0.99
    horizon: inputs.Horizon = 1
    model: str | None = Field(None, max_length=60)

    @property
    def period(self) -> HistoryOptions:
        return HistoryOptions(self.start, self.end, self.model, self.horizon)

    @property
    def options(self) -> RiskOptions:
        return RiskOptions.of(self.period.forecast_options, self.confidence, self.currency, self.skip_errors)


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
    day_gain: float | None = Field(description="Up to its quote, or on `as_of` if its market is shut. Null if unknown.")
    live: schemas.Live | None = Field(None, description="Its quote. Present if any was used.")
    gain: float | None = Field(None, description="From the last closes to the quotes. Present if any was used.")


class DaySoFar(BaseModel):
    time: dt.datetime = Field(description="Of the oldest quote.")
    gain: float = Field(description="From the last closes to the quotes, in the portfolio's currency.")
    change: float = Field(description="That gain, as a share of the longs and shorts at the last closes.")


class Part(BaseModel):
    ticker: str
    median: float = Field(description="Its part of the scenario's median.")


class Scenario(BaseModel):
    """The change of the portfolio's value by `date`, in its currency, if the `given` series move so."""

    given: dict[str, float]
    date: dt.date
    median: float
    lo_80: float
    hi_80: float
    positions: list[Part]


class Risk(BaseModel):
    as_of: dt.date
    currency: str | None
    value: float = Field(description="Longs less shorts.")
    gross: float = Field(description="Longs and shorts.")
    live: DaySoFar | None = Field(description="Null if no quote was used.")
    day_gain: float | None = Field(description="The sum of the positions' own that are known. Null if none is.")
    day_change: float | None = Field(description="`day_gain`, as a share of those positions' gross value before it.")
    risk: list[Loss]
    bands: list[schemas.Bands] = Field(description="Of the portfolio's value.")
    positions: list[Holding]
    rates: dict[str, float] = Field(description="The exchange rates that were used.")
    model: schemas.ModelUsed
    notices: list[schemas.Notice]
    errors: list[schemas.Failure] = Field(description="What `skip_errors` left out.")
    scenario: Scenario | None = Field(None, description="Present if `given` asked for it.")


class Size(BaseModel):
    ticker: str
    name: str | None
    shares: int = Field(description="To add to what is held. A short's are negative.")
    value: float
    var: float = Field(description="Of the whole portfolio with them, at `date`.")
    var_before: float = Field(description="Without them.")
    loss: float
    confidence: float
    currency: str | None = Field(description="Of the amounts.")
    price: float = Field(description="Of a share, in its own currency.")
    as_of: dt.date
    date: dt.date
    live: schemas.Live | None
    model: schemas.ModelUsed
    notices: list[schemas.Notice]
    errors: list[schemas.Failure]


class PastRisk(BaseModel):
    as_of: dt.date
    date: dt.date
    value: float
    var: float
    es: float
    loss: float | None = Field(description="From `as_of` to `date`. A gain is negative. Null until it is known.")
    breach: bool | None


class Breaches(BaseModel):
    days: int = Field(description="With a known loss.")
    breaches: int
    expected: float
    kupiec_p: float | None = Field(description="Under 0.05, there are too many or too few to be chance.")
    christoffersen_p: float | None = Field(description="Under 0.05, they come in runs.")


class RiskHistory(BaseModel):
    summary: Breaches
    rows: list[PastRisk]
    confidence: float
    horizon: int
    currency: str | None
    notices: list[schemas.Notice]
    errors: list[schemas.Failure]
