"""What replies hold, for OpenAPI. They are encoded elsewhere, and tests hold them to these."""

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from nextclose.errors import NextcloseError
from nextclose.forecasting.explanation import ReasonCode
from nextclose.market.bars import NoticeCode
from nextclose.models.card import Card

Values = Annotated[dict[str, Any], Field(description="What the text names, for saying it in other words.")]
_REFUSALS = sorted({kind.code for kind in NextcloseError.__subclasses__()})
FailureCode = Annotated[str, Field(json_schema_extra={"enum": [*_REFUSALS]})]
ProblemCode = Annotated[
    str, Field(json_schema_extra={"enum": [*_REFUSALS, "not_found", "method_not_allowed", "internal_error"]})
]


class Bands(BaseModel):
    step: int
    date: dt.date
    close: float = Field(description="The median.")
    lo_50: float
    hi_50: float
    lo_80: float
    hi_80: float
    lo_95: float
    hi_95: float


class _Bands(Bands):
    prob_up: float = Field(description="The chance of a close above the last one.")


class Step(_Bands):
    volatility: float = Field(description="The standard deviation of the log return to that day.")
    quantiles: dict[str, float] = Field(default_factory=dict, description="By level. Present if any were asked for.")


class ModelUsed(BaseModel):
    name: str
    version: str
    trained_until: dt.date | None


class DataUsed(BaseModel):
    source: str
    fetched_at: dt.datetime | None
    stale: bool


class Notice(BaseModel):
    code: NoticeCode
    message: str
    values: Values


class PriceRow(BaseModel):
    date: dt.date
    open: float | None
    high: float | None
    low: float | None
    close: float
    volume: float | None


class _Series(BaseModel):
    requested: str
    ticker: str
    name: str | None
    market: str
    currency: str | None
    data: DataUsed
    notices: list[Notice]


class Overnight(BaseModel):
    date: dt.date = Field(description="The last US day that was used.")
    move: float = Field(description="Of the S&P 500's fund SPY, since Seoul's close. 0.01 is a rise of 1%.")


class Touch(BaseModel):
    price: float
    prob_close: float = Field(description="The chance that some close within the horizon is at or past it.")
    prob_intraday: float = Field(description="The chance that some day's low or high is.")
    reached_today: bool | None = Field(
        description="Whether the day has got there from the last close. Null with no quote."
    )


class Stop(BaseModel):
    chance: float
    below: float = Field(description="The price, on a tick, that some day's low reaches with that chance.")
    above: float = Field(description="The price that some day's high does.")


class Live(BaseModel):
    time: dt.datetime
    price: float
    open: float | None
    high: float | None
    low: float | None
    volume: float | None
    change: float = Field(description="From `last_close`. 0.01 is a rise of 1%.")


class Reason(BaseModel):
    code: ReasonCode
    factor: float


class Width(BaseModel):
    vs_usual: float = Field(description="The next day's `volatility` over `usual_volatility`.")
    reasons: list[Reason] = Field(description="The weightiest first. Their factors multiply to `vs_usual`.")


class Forecast(_Series):
    as_of: dt.date = Field(description="The last finished trading day that was used.")
    overnight: Overnight | None = Field(description="Null for an evening forecast.")
    live: Live | None = Field(description="The quote that was used.")
    last_close: float
    last_change: float | None = Field(description="On `as_of`, from the close before. Null after a split or a gap.")
    usual_volatility: float = Field(description="The standard deviation of its last 250 daily log returns.")
    forecast: list[Step]
    model: ModelUsed
    width: Width | None = Field(None, description="Present if `explain` asked for it.")
    touch: list[Touch] = Field(default_factory=list, description="Present if any were asked for.")
    stops: list[Stop] = Field(default_factory=list, description="Present if `stop_chance` asked for any.")


class FileForecast(Forecast):
    prices: list[PriceRow] = Field([], description="Present if `history` was asked for.")


class Failure(BaseModel):
    requested: str
    code: FailureCode
    detail: str
    retry_after: int | None
    values: Values


class Forecasts(BaseModel):
    forecasts: list[Forecast]
    errors: list[Failure]


class PriceHistory(_Series):
    prices: list[PriceRow]
    halted: list[dt.date] = Field(description="The days among and after these on which it was halted, or had no trade.")


class Match(BaseModel):
    ticker: str
    name: str | None
    market: str


class Matches(BaseModel):
    tickers: list[Match]
    sure: str | None = Field(description="The ticker that the query leaves no doubt about, if there is one.")
    unlisted: str | None = Field(description="The code that the query spells, if no listing has it. It may exist.")
    has_listing: bool = Field(description="False if no list of Korean companies' names is at hand.")


class Universes(BaseModel):
    universes: list[str]


class Watchlist(BaseModel):
    tickers: list[str]
    errors: list[Failure]


class Models(BaseModel):
    default: str = Field(description="The version that answers a request with no `model`.")
    models: list[Card]


class _Outcome(BaseModel):
    status: Literal["pending", "settled", "no_trade", "level_shift", "late"]
    outcome_date: dt.date | None
    actual: float | None = Field(description="The close that followed, in the units of `last_close`.")


class Superseded(_Outcome):
    decided_at: dt.datetime | None


class Recorded(_Bands, _Outcome):
    ticker: str
    as_of: dt.date
    last_close: float
    model: str
    recorded_at: dt.datetime
    superseded: list[Superseded] = Field(description="The outcomes that stood before this one, oldest first.")


class Scores(BaseModel):
    settled: int
    cover50: float | None
    cover80: float | None
    cover95: float | None
    mape: float | None
    pinball: float | None = Field(description="Mean quantile loss of the log return, times 10,000.")


class Summary(Scores):
    mape_last_close: float | None
    vs_garch: float | None = Field(description="Percent less pinball loss than GARCH, on the same rows.")
    garch: Scores


class ModelSummary(Summary):
    model: str


class TrackRecord(BaseModel):
    ticker: str | None
    summary: Summary
    by_model: list[ModelSummary]
    total: int
    next_offset: int | None
    rows: list[Recorded]


class PastStep(Step):
    ticker: str
    as_of: dt.date
    last_close: float
    model: str = Field(description="The version that answered.")
    actual: float | None = Field(description="Null if the day has not come, had no trade, or follows a split.")


class PastForecasts(_Series):
    summary: Summary
    rows: list[PastStep]


class MarketStatus(BaseModel):
    market: str
    last_final_day: dt.date
    newest_day: dt.date | None = Field(description="Of the prices in hand, or null if there are none.")
    days_behind: int | None = Field(description="Trading days from `newest_day` to `last_final_day`.")
    next_change: dt.datetime = Field(
        description="When the next close is final, which for KRX may be New York's. Late prices may come before."
    )


class Download(BaseModel):
    universe: str
    total: int
    done: int = Field(description="Tickers that are dealt with, those that failed included.")
    failed: int


class MarketStatuses(BaseModel):
    markets: list[MarketStatus]
    downloads: list[Download] = Field(description="The last universes that this worker downloaded in the background.")


class Status(BaseModel):
    status: str
    model: str | None = None


class Problem(BaseModel):
    """RFC 9457."""

    type: str
    title: str
    status: int
    code: ProblemCode
    detail: str
    values: Values
