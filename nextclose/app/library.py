"""The Python API. docs/library.md shows it at work."""

import inspect
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import pandas as pd

from nextclose.errors import InvalidRequestError, NextcloseError, NextcloseWarning
from nextclose.evaluation.backtest import walk as backtests
from nextclose.evaluation.backtest.functions import Function
from nextclose.evaluation.backtest.judging import score as score_of
from nextclose.evaluation.backtest.result import BacktestResult
from nextclose.evaluation.breaches import RiskHistory
from nextclose.evaluation.history import HistoryOptions
from nextclose.evaluation.history import history as history_of
from nextclose.evaluation.risk_history import risk_history as risk_history_of
from nextclose.forecasting.forecast import forecast as forecast_data
from nextclose.forecasting.model_inputs import ModelInputs
from nextclose.forecasting.model_inputs import model_inputs as inputs_of
from nextclose.forecasting.options import (
    DEFAULT_CONFIDENCE,
    ONLY,
    Day,
    ForecastOptions,
    RiskOptions,
    Supplied,
    checked_day,
    checked_flag,
    checked_horizon,
    checked_levels,
)
from nextclose.forecasting.prices import prices as prices_of
from nextclose.forecasting.results import PLOTTED_DAYS, Forecasts
from nextclose.forecasting.selection import ArrowFrame, Data, plain
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.market.quotes import Quote
from nextclose.models.config import DEFAULT_HORIZON, configure
from nextclose.portfolios.covariance import covariance as covariance_of
from nextclose.portfolios.paths import Paths
from nextclose.portfolios.paths import simulate as simulate_data
from nextclose.portfolios.results import Risk
from nextclose.portfolios.risk import Positions
from nextclose.portfolios.risk import risk as risk_of
from nextclose.portfolios.sizes import Size, Sizing
from nextclose.portfolios.sizes import size as size_of
from nextclose.progress import Progress, silent
from nextclose.training.isolation import isolated
from nextclose.training.run import TrainingResult, refitted
from nextclose.training.run import train as train_on

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
QuoteLike = Mapping[str, Any] | Quote
Place = str | os.PathLike[str]
_WARNED_OF = 10


class Engine:
    """nextclose with one home and one source of prices. What is not given comes from the NEXTCLOSE_ variables.

    `data` is a ticker, a list of tickers or universes, a path, a DataFrame, or DataFrames by ticker.
    `market` says which market files and DataFrames are of, where their names and dates do not.
    """

    def __init__(
        self, home: Place | None = None, source: Place | Sequence[Place] | None = None, **settings: Any
    ) -> None:
        if source is not None:
            places = [source] if isinstance(source, str | os.PathLike) else source
            settings["source"] = os.pathsep.join(map(str, places))
        self._settings = Settings.from_environment(**settings, **({} if home is None else {"home": home}))
        self._by_process = {os.getpid(): Workspace(self._settings)}

    @property
    def _workspace(self) -> Workspace:
        """A forked process opens its own, since threads, locks and connections do not survive a fork."""
        if (process := os.getpid()) not in self._by_process:
            self._by_process[process] = Workspace(self._settings)
        return self._by_process[process]

    def __reduce__(self) -> tuple[Callable[[bytes], "Engine"], tuple[bytes]]:
        """Only the settings travel to a worker."""
        return _engine_with, (pickle.dumps(dict(self._settings)),)

    def forecast(
        self,
        data: Data,
        horizon: int = DEFAULT_HORIZON,
        as_of: Day | None = None,
        model: str | None = None,
        market: str | None = None,
        overnight: bool | None = None,
        *,
        live: bool = False,
        quote: QuoteLike | None = None,
        quotes: Mapping[str, QuoteLike] | None = None,
        earnings: "Day | Iterable[Day] | Mapping[str, Day | Iterable[Day]] | None" = None,
        explain: bool = False,
    ) -> Forecasts:
        """The distribution of each series' close on each of the next `horizon` trading days.

        `as_of` answers as on the evening of that day. `model` is a name, a version, or a baseline such
        as "garch". A series that cannot be forecast warns, and is in the result's `errors`. If none
        can, the first error is raised.

        With `overnight`, a KRX series is forecast as on the next morning, after New York's close. That is
        the default without `as_of`, once that close is final.

        With `live`, it starts from the source's newest quote. Your own `quote` has a `price`, and a `time` with its
        offset. `earnings` are the days on which results come. For several series, give `quotes` and these by ticker.
        """
        options = _options(horizon, as_of, model, overnight, live, _supplied(quote, quotes, earnings))
        made = forecast_data(
            self._workspace, data, options._replace(explain=bool(checked_flag(explain, "explain"))), market
        )
        _report(made.errors, succeeded=bool(made))
        return made

    def simulate(
        self,
        data: Data,
        paths: int = 1000,
        seed: int = 0,
        *,
        horizon: int = DEFAULT_HORIZON,
        as_of: Day | None = None,
        model: str | None = None,
        market: str | None = None,
        overnight: bool | None = None,
        live: bool = False,
        quotes: Mapping[str, QuoteLike] | None = None,
        earnings: "Mapping[str, Day | Iterable[Day]] | None" = None,
    ) -> Paths:
        """Paths of closes, drawn together. At every step, a series' paths have its forecast's distribution."""
        options = _options(horizon, as_of, model, overnight, live, Supplied.of(quotes, earnings))
        drawn = simulate_data(self._workspace, data, options, paths, seed, market)
        _report(drawn.errors, succeeded=bool(drawn))
        return drawn

    def risk(
        self,
        positions: Positions,
        prices: "Data | None" = None,
        confidence: float | Iterable[float] = DEFAULT_CONFIDENCE,
        *,
        horizon: int = DEFAULT_HORIZON,
        currency: str | None = None,
        as_of: Day | None = None,
        model: str | None = None,
        market: str | None = None,
        overnight: bool | None = None,
        skip_errors: bool = False,
        live: bool = False,
        quotes: Mapping[str, QuoteLike] | None = None,
        earnings: "Mapping[str, Day | Iterable[Day]] | None" = None,
        given: Mapping[str, float | str] | None = None,
    ) -> Risk:
        """A portfolio's value at risk and expected shortfall on each of the next `horizon` trading days.

        `positions` are values by ticker, a list such as `[{"ticker": "AAPL", "shares": 10}]`, a DataFrame, or the
        path of a holdings file. Negative is short. `prices` are your own, in place of the source's.

        A holding that cannot be forecast is refused by name. With `skip_errors` it warns, and is in `errors`.
        With `live` or `quotes`, the holdings are valued at their quotes, and losses count from there.
        With `given`, such as `{"KS11": -0.05}`, `scenario` is the portfolio's change if that series moves so.
        """
        asked = _options(horizon, as_of, model, overnight, live, Supplied.of(quotes, earnings))
        options = RiskOptions.of(asked, confidence, currency, skip_errors, given)
        measured = risk_of(self._workspace, positions, prices, options, market)
        _report(measured.errors, succeeded=True)
        return measured

    def size(
        self,
        ticker: str,
        loss: float,
        confidence: float = 0.95,
        horizon: int = DEFAULT_HORIZON,
        positions: "Positions | None" = None,
        *,
        short: bool = False,
        prices: "Data | None" = None,
        currency: str | None = None,
        as_of: Day | None = None,
        model: str | None = None,
        market: str | None = None,
        overnight: bool | None = None,
        skip_errors: bool = False,
        live: bool = False,
        quotes: Mapping[str, QuoteLike] | None = None,
        earnings: "Mapping[str, Day | Iterable[Day]] | None" = None,
    ) -> Size:
        """The most whole shares that keep the value at risk within `loss`, with any `positions` that are held.

        `loss` is in the currency of the positions, or else of the stock. The other arguments are those of `risk`.
        """
        asked = _options(horizon, as_of, model, overnight, live, Supplied.of(quotes, earnings))
        options, sizing = (
            RiskOptions.of(asked, confidence, currency, skip_errors),
            Sizing(ticker, loss, bool(checked_flag(short, "short"))),
        )
        found = size_of(self._workspace, sizing, positions, prices, options, market)
        _report(found.errors, succeeded=True)
        return found

    def covariance(
        self,
        data: Data,
        horizon: int = 1,
        as_of: Day | None = None,
        model: str | None = None,
        *,
        market: str | None = None,
        overnight: bool | None = None,
        live: bool = False,
        quotes: Mapping[str, QuoteLike] | None = None,
        earnings: "Mapping[str, Day | Iterable[Day]] | None" = None,
    ) -> pd.DataFrame:
        """Of the log returns over the next `horizon` trading days, by ticker. Its diagonal is `volatility` squared."""
        options = _options(horizon, as_of, model, overnight, live, Supplied.of(quotes, earnings))
        table, errors = covariance_of(self._workspace, data, options, market)
        _report(errors, succeeded=bool(len(table)))
        return table

    def risk_history(
        self,
        positions: Positions,
        start: Day | None = None,
        end: Day | None = None,
        *,
        confidence: float = 0.99,
        horizon: int = 1,
        prices: "Data | None" = None,
        currency: str | None = None,
        model: str | None = None,
        market: str | None = None,
        skip_errors: bool = False,
    ) -> RiskHistory:
        """What `risk` gives as of each day from `start` to `end`, beside the loss that followed.

        The period is by default the last year. A position's value, or its number of shares, is the same on every day.
        """
        period = HistoryOptions(checked_day(start, "start"), checked_day(end, "end"), model, checked_horizon(horizon))
        options = RiskOptions.of(period.forecast_options, confidence, currency, skip_errors)
        found = risk_history_of(self._workspace, positions, prices, period, options, market)
        _report(found.errors, succeeded=True)
        return found

    def score(
        self,
        forecasts: "Place | pd.DataFrame | ArrowFrame",
        prices: "Data | None" = None,
        *,
        market: str | None = None,
        report: Place | None = None,
        progress: Progress = silent,
    ) -> BacktestResult:
        """Anyone's forecasts beside starter, har, garch and naive, on the same rows.

        They have `ticker`, `as_of`, `step` or `date`, and `close`, bands or quantiles. A `cross_validation` frame of
        statsforecast or neuralforecast will do. `report` is a folder for an HTML page.
        """
        return _reported(score_of(self._workspace, forecasts, prices, market, progress), report)

    def history(
        self,
        data: Data,
        start: Day | None = None,
        end: Day | None = None,
        model: str | None = None,
        *,
        horizon: int = DEFAULT_HORIZON,
        step: int | None = None,
        quantiles: Iterable[float] = (),
        market: str | None = None,
    ) -> pd.DataFrame:
        """What `forecast` gives as of each day from `start` to `end`, with the `model` and the `actual` close.

        There is a row for each ticker, day and step, or only for `step`. The period is by default the last year.
        """
        period = checked_day(start, "start"), checked_day(end, "end")
        steps = checked_horizon(horizon), None if step is None else checked_horizon(step)
        options = HistoryOptions(*period, model, *steps, checked_levels(quantiles))
        tables, errors = history_of(self._workspace, data, options, market)
        frames = [table.to_frame() for table in tables]
        _report(errors, succeeded=bool(frames))
        return pd.concat(frames, ignore_index=True)

    def prices(self, data: Data, as_of: Day | None = None, market: str | None = None) -> pd.DataFrame:
        """The traded days as a model reads them, in a long table."""
        rows, errors = prices_of(self._workspace, data, checked_day(as_of, "as_of"), market)
        _report(errors, succeeded=bool(len(rows.columns)))
        return rows

    def model_inputs(
        self, data: Data, as_of: Day | None = None, model: str | None = None, market: str | None = None
    ) -> ModelInputs:
        """The folder of a network's SavedModel, and the arrays that its signature takes for these series."""
        return inputs_of(self._workspace, data, model, checked_day(as_of, "as_of"), market)

    def train(
        self,
        /,
        data: "Data | None" = None,
        name: str | None = None,
        arch: str | None = None,
        *,
        until: Day | None = None,
        fine_tune: str | None = None,
        market: str | None = None,
        progress: Progress = silent,
        **settings: Any,
    ) -> TrainingResult:
        """Trains a network in another process, and stores it. Ask for it with `model=name`.

        `settings` are those of docs/models.md, such as `epochs`, or `past` and `known` for
        columns of your own. `progress` is called with the stage,
        and how much of it is done of how much.
        """
        arguments = (
            plain(data),
            configure(arch=arch, **settings),
            name,
            checked_day(until, "until"),
            fine_tune,
            market,
        )
        trained = isolated(self._workspace, train_on, *arguments, progress=progress)
        _report(trained.left_out, succeeded=True)
        return trained

    def backtest(
        self,
        /,
        data: "Data | None" = None,
        models: str | Function | Sequence[str | Function] = (),
        start: Day | None = None,
        end: Day | None = None,
        *,
        horizon: int = DEFAULT_HORIZON,
        arch: str | Sequence[str] = (),
        window: int | Sequence[int] = (),
        refit_every: int = 250,
        seeds: int | None = None,
        market: str | None = None,
        report: Place | None = None,
        progress: Progress = silent,
        **settings: Any,
    ) -> BacktestResult:
        """Scores stored `models` on days that they have not seen, beside garch and naive.

        With `arch`, `window` or other training `settings`, networks are trained as the test walks.
        A model may be your own function `f(prices, horizon)`, which gets the prices up to each day, and returns rows
        as `score` takes them. `report` is a folder for an HTML page.
        """
        listed = [models] if isinstance(models, str) or not isinstance(models, Iterable) else list(models)
        if odd := [each for each in listed if not isinstance(each, str) and not callable(each)]:
            raise InvalidRequestError(
                f"models holds a {type(odd[0]).__name__}: give a name, or a function f(prices, horizon). "
                "For forecasts that are made already, use nextclose.score."
            )
        archs, windows = [arch] if isinstance(arch, str) else arch, [window] if isinstance(window, int) else window
        options = backtests.BacktestOptions(
            [each for each in listed if isinstance(each, str)],
            backtests.sweep(archs, windows, None, **settings),
            checked_day(start, "start"),
            checked_day(end, "end"),
            checked_horizon(horizon),
            refit_every,
            seeds,
            trainer=refitted,
        )
        data = plain(data)
        if functions := [each for each in listed if callable(each)]:
            options = backtests.with_functions(self._workspace, data, options, functions, market, progress)
        if options.refitted:
            result = isolated(self._workspace, backtests.backtest, data, options, market, progress=progress)
        else:
            result = backtests.backtest(self._workspace, data, options, market, progress)
        return _reported(result, report)

    def close(self) -> None:
        """Ends downloads and closes the database."""
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _options(
    horizon: int, as_of: Day | None, model: str | None, overnight: bool | None, live: bool, supplied: Supplied | None
) -> ForecastOptions:
    day, is_morning = checked_day(as_of, "as_of"), checked_flag(overnight, "overnight")
    return ForecastOptions(
        checked_horizon(horizon),
        day,
        model,
        history_days=PLOTTED_DAYS,
        overnight=is_morning,
        live=bool(checked_flag(live, "live")),
        supplied=supplied,
    )


def _supplied(quote: QuoteLike | None, quotes: Mapping[str, QuoteLike] | None, earnings: Any) -> Supplied | None:
    """What is not given by ticker is of the only series."""
    if quote is not None and quotes is not None:
        raise InvalidRequestError("Give quote or quotes, and not both.")
    by_ticker = earnings is None or isinstance(earnings, Mapping)
    return Supplied.of(quotes if quote is None else {ONLY: quote}, earnings if by_ticker else {ONLY: earnings})


def _reported(result: BacktestResult, folder: Place | None) -> BacktestResult:
    _report(result.left_out, succeeded=True)
    for notice in result.notices:
        warnings.warn(notice.message, NextcloseWarning, stacklevel=_callers_level())
    if folder is not None:
        from nextclose.app.report.page import write_report

        write_report(result, Path(folder).expanduser())
    return result


def _report(errors: Mapping[str, NextcloseError], succeeded: bool) -> None:
    if errors and not succeeded:
        raise next(iter(errors.values()))
    messages = [f"{text} was left out. {error}" for text, error in list(errors.items())[:_WARNED_OF]]
    if len(errors) > _WARNED_OF:
        messages.append(f"{len(errors) - _WARNED_OF} more were left out.")
    for message in messages:
        warnings.warn(message, NextcloseWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """Counted from the function that warns: the first frame outside this file."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename == __file__:
        level, frame = level + 1, frame.f_back
    return level


@lru_cache(maxsize=1)
def _engine_for(variables: tuple[tuple[str, str], ...]) -> Engine:
    return Engine()


@lru_cache(maxsize=4)
def _engine_with(settings: bytes) -> Engine:
    """A pool sends the engine with each task, and its models should load once."""
    return Engine(**pickle.loads(settings))


def _on_the_default(method: Callable[Concatenate[Engine, Arguments], Result]) -> Callable[Arguments, Result]:
    """The method as a function. Its engine is kept, with its models loaded, until the variables change."""

    @wraps(method)
    def function(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        variables = tuple(item for item in os.environ.items() if item[0].startswith("NEXTCLOSE_"))
        return method(_engine_for(variables), *arguments, **keywords)

    function.__qualname__ = method.__name__  # by which a worker finds it
    signature = inspect.signature(method)
    function.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])  # type: ignore[attr-defined]
    return function


forecast = _on_the_default(Engine.forecast)
simulate = _on_the_default(Engine.simulate)
risk = _on_the_default(Engine.risk)
size = _on_the_default(Engine.size)
covariance = _on_the_default(Engine.covariance)
risk_history = _on_the_default(Engine.risk_history)
score = _on_the_default(Engine.score)
history = _on_the_default(Engine.history)
prices = _on_the_default(Engine.prices)
model_inputs = _on_the_default(Engine.model_inputs)
train = _on_the_default(Engine.train)
backtest = _on_the_default(Engine.backtest)
