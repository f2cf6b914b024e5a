"""What requests may hold."""

import datetime as dt
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from fastapi import UploadFile
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    model_validator,
)

from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError
from nextclose.evaluation.history import HistoryOptions
from nextclose.forecasting.options import (
    HIGHEST_CHANCE,
    HIGHEST_LEVEL,
    LOWEST_CHANCE,
    LOWEST_LEVEL,
    MOST_ANNOUNCEMENTS,
    MOST_LEVELS,
    MOST_STOPS,
    MOST_TOUCHES,
    ForecastOptions,
    Supplied,
    Target,
    checked_chances,
    checked_levels,
    written_price,
)
from nextclose.market.bars import LOOKBACK
from nextclose.models.config import DEFAULT_HORIZON, MOST_COLUMNS

MAX_TICKERS = 5000
MAX_BARS = 20_000


def _written_as_a_day(value: object) -> object:
    # Left alone, pydantic reads 20241122 as seconds since 1970.
    if isinstance(value, str) and re.match(r"(19|2[01])[0-9]{2}-", value):
        return value
    raise ValueError("write a date as 2024-11-22")


def not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def as_a_list(value: object) -> object:
    if not isinstance(value, list):
        return [value] if isinstance(value, int | float | str) else value
    return [part for each in value for part in (filter(None, each.split(",")) if isinstance(each, str) else [each])]


def _target(given: Target) -> Target:
    try:
        return written_price(given)
    except InvalidRequestError as refusal:
        raise ValueError(refusal.detail) from None


Day = Annotated[dt.date, BeforeValidator(_written_as_a_day)]
TickerText = Annotated[
    str, Field(description="A code, a symbol or a Korean company's exact name.", examples=["SAMPLE:SP500", "030200"])
]
MarketName = Annotated[str | None, Field(max_length=20, description="KRX, US, JPX, FX, CRYPTO and others.")]
Format = Literal["json", "csv"]
Amount = Annotated[FiniteFloat, Field(ge=0), BeforeValidator(not_a_flag)]
Horizon = Annotated[int, Field(ge=1, le=MAX_HORIZON, description="Trading days ahead."), BeforeValidator(not_a_flag)]
# Generators take a field with a stated default for one that is required, so the newer fields state none.
Levels = Annotated[
    list[Annotated[float, Field(ge=LOWEST_LEVEL, le=HIGHEST_LEVEL)]],
    Field(
        default_factory=list,
        max_length=MOST_LEVELS,
        description="More quantiles for each row. In a query, repeat it or use commas.",
    ),
    BeforeValidator(as_a_list),
]


class Request(BaseModel):
    # A misspelt `as_of` must not quietly become today's forecast.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _only_known_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            given = {cls._spelled(name): value for name, value in given.items()}
            fields = [field.alias or name for name, field in cls.model_fields.items()]
            if unknown := [name for name in given if name not in fields]:
                raise ValueError(f"{unknown[0][:40]!r} is not a field: the fields are {', '.join(fields)}")
        return given

    @classmethod
    def _spelled(cls, name: str) -> str:
        return name


Price = Annotated[FiniteFloat, Field(gt=0), BeforeValidator(not_a_flag)]
Earnings = Annotated[
    list[Annotated[str, Field(max_length=40, examples=["2026-01-29", "2026-01-29T16:30:00-05:00"])]],
    Field(
        max_length=MOST_ANNOUNCEMENTS,
        description="Days on which results are announced. A time with its offset says which close they move.",
    ),
    BeforeValidator(as_a_list),
]


class Quote(Request):
    """The last trade, and the day up to it. Its day must be the first trading day after `as_of`."""

    time: str = Field(max_length=40, json_schema_extra={"format": "date-time"}, description="With its offset.")
    price: Annotated[float, BeforeValidator(not_a_flag)]
    open: float | None = None
    high: float | None = None
    low: float | None = None
    volume: float | None = None
    change: float | None = Field(None, description="Ignored, so that a reply's `live` can be sent back.")


class ModelOptions(Request):
    horizon: Horizon = DEFAULT_HORIZON
    as_of: Day | None = Field(None, description="Answer as if today were the evening of this day.")
    model: str | None = Field(None, max_length=60, description="A name, a version, or a baseline such as garch.")
    overnight: bool | None = Field(
        None,
        description="For KRX: as of the next morning, after New York's close. "
        "Default: false with `as_of`, and otherwise true once that close is final.",
    )
    live: bool | None = Field(None, description="Start from the source's newest quote, where the request gives none.")

    @property
    def supplied(self) -> Supplied | None:
        return None

    @property
    def forecast_options(self) -> ForecastOptions:
        return ForecastOptions(
            self.horizon, self.as_of, self.model, overnight=self.overnight, live=bool(self.live), supplied=self.supplied
        )


class SuppliedByTicker(ModelOptions):
    quotes: dict[str, Quote] | None = Field(None, max_length=MAX_TICKERS, description="Your own, by ticker.")
    earnings: dict[str, Earnings] | None = Field(None, max_length=MAX_TICKERS, description="By ticker.")

    @property
    def supplied(self) -> Supplied | None:
        return Supplied.of({text: vars(quote) for text, quote in (self.quotes or {}).items()}, self.earnings)


class _Options(ModelOptions):
    quantiles: Levels
    touch: Annotated[
        list[Annotated[float | str, BeforeValidator(not_a_flag), AfterValidator(_target)]],
        Field(default_factory=list, max_length=MOST_TOUCHES),
        Field(description="Prices, or percentages such as -5%, whose chance of being reached is wanted."),
        BeforeValidator(as_a_list),
    ]
    stop_chance: Annotated[
        list[Annotated[float, Field(ge=LOWEST_CHANCE, le=HIGHEST_CHANCE)]],
        Field(default_factory=list, max_length=MOST_STOPS),
        Field(description="Chances, for which the prices that a low or a high reaches are wanted."),
        BeforeValidator(as_a_list),
    ]
    explain: bool | None = Field(None, description="Also say why the next day's band is as wide as it is.")
    ticks: bool | None = Field(None, description="Round prices to those at which the exchange takes orders.")

    @cached_property
    def options(self) -> ForecastOptions:
        levels = checked_levels(self.quantiles) if self.quantiles else ()
        return self.forecast_options._replace(
            quantiles=levels,
            touch=tuple(self.touch),
            stop_chance=checked_chances(self.stop_chance) if self.stop_chance else (),
            explain=bool(self.explain),
            ticks=bool(self.ticks),
        )


class Bar(Request):
    date: Day
    open: Amount | None = None
    high: Amount | None = None
    low: Amount | None = None
    close: Price | None = Field(None, description="Needed, except on a day ahead that only gives `columns`.")
    volume: Amount | None = None
    adj_close: Amount | None = Field(None, description="With `change`, evidence of whether a jump was a split.")
    change: FiniteFloat | None = Field(None, description="From the day before, net of splits, in any unit.")
    columns: dict[str, FiniteFloat] = Field(
        default_factory=dict, max_length=2 * MOST_COLUMNS, description="Your own, for a model whose card names them."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.close is None and not self.columns:
            raise ValueError("close is required")
        return self

    @classmethod
    def _spelled(cls, name: str) -> str:
        """As a DataFrame's records have it: `Adj Close`."""
        return name.lower().replace(" ", "_")


class _OneTicker(_Options):
    ticker: TickerText
    earnings: Earnings | None = None

    @property
    def supplied(self) -> Supplied | None:
        quote = getattr(self, "quote", None)
        return Supplied.of(
            quote and {self.ticker: vars(quote)}, None if self.earnings is None else {self.ticker: self.earnings}
        )


class ForecastQuery(_OneTicker):
    format: Format = "json"


class ForecastRequest(_OneTicker):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ticker": "SAMPLE:SP500"}, {"ticker": "030200", "touch": [42000]}]}
    )

    quote: Quote | None = None
    bars: list[Bar] | None = Field(None, min_length=1, max_length=MAX_BARS, description="Your own daily prices.")
    market: MarketName = None


class ForecastsRequest(SuppliedByTicker, _Options):
    model_config = ConfigDict(json_schema_extra={"examples": [{"tickers": ["SAMPLE:SP500", "030200", "AAPL"]}]})

    tickers: list[str] = Field(min_length=1, max_length=MAX_TICKERS, description="Tickers, or universes as KOSPI:50.")
    format: Format | None = None


class ForecastsQuery(_Options):
    tickers: Annotated[
        list[Annotated[str, AfterValidator(str.strip)]],
        Field(min_length=1, max_length=MAX_TICKERS, examples=[["SAMPLE:SP500", "SAMPLE:NASDAQ"]]),
        Field(description="Tickers, or universes as KOSPI:50. Repeat it or use commas."),
        BeforeValidator(as_a_list),
    ]
    format: Format = "json"


class FileRequest(_Options):
    file: UploadFile
    market: MarketName = None
    history: int = Field(0, ge=0, le=LOOKBACK, description="How many days of cleaned prices to send back.")
    saved_at: AwareDatetime | None = Field(
        None, description="When the file was saved. A day that had not closed by then is left out. Default: now."
    )


class HistoryQuery(Request):
    ticker: TickerText
    start: Day | None = Field(
        None,
        alias="from",
        description="Default: a year back, or the model's first unseen day.",
        examples=["2018-12-17"],
    )
    end: Day | None = Field(None, alias="to")
    horizon: Horizon = DEFAULT_HORIZON
    step: int | None = Field(None, ge=1, le=MAX_HORIZON, description="Only this step's rows.", examples=[1])
    model: str | None = Field(None, max_length=60)
    quantiles: Levels
    format: Format = "json"

    @property
    def options(self) -> HistoryOptions:
        return HistoryOptions(self.start, self.end, self.model, self.horizon, self.step, checked_levels(self.quantiles))


class PricesQuery(Request):
    ticker: TickerText
    as_of: Day | None = None
    days: int | None = Field(
        None, ge=1, le=100_000, description="Only this many of the last traded days.", examples=[10]
    )
    format: Format = "json"


class TrackRecordQuery(Request):
    ticker: str | None = Field(None, description="Default: every ticker.", examples=["030200"])
    model: str | None = Field(None, max_length=60, description="Only the forecasts of this version, or of this name.")
    step: int | None = Field(None, ge=1, le=MAX_HORIZON)
    overnight: bool = Field(False, description="The morning forecasts of KRX, in place of the evening's.")
    offset: int = Field(0, ge=0, le=10_000_000)
    limit: int = Field(500, ge=1, le=5000, examples=[10])
    format: Format = "json"
