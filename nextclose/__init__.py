"""Stock forecasts with bands that hold.

    import nextclose
    nextclose.forecast("SAMPLE:SP500").to_frame()

docs/library.md describes the rest. Each name is imported on first use, so that this import is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nextclose import errors
from nextclose.errors import NextcloseError, NextcloseWarning

if TYPE_CHECKING:
    from nextclose.app.library import (
        Engine,
        backtest,
        covariance,
        forecast,
        history,
        model_inputs,
        prices,
        risk,
        risk_history,
        score,
        simulate,
        size,
        train,
    )
    from nextclose.evaluation.breaches import RiskHistory
    from nextclose.forecasting.results import Forecast, Forecasts
    from nextclose.portfolios.paths import Paths
    from nextclose.portfolios.results import Risk
    from nextclose.portfolios.sizes import Size

_MODULES = {
    **dict.fromkeys(["Engine", "backtest", "forecast", "history", "model_inputs", "prices"], "app.library"),
    **dict.fromkeys(["covariance", "risk", "risk_history", "score", "simulate", "size", "train"], "app.library"),
    **dict.fromkeys(["Forecast", "Forecasts"], "forecasting.results"),
    "Paths": "portfolios.paths",
    "Risk": "portfolios.results",
    "RiskHistory": "evaluation.breaches",
    "Size": "portfolios.sizes",
}
__all__ = [
    "Engine",
    "Forecast",
    "Forecasts",
    "NextcloseError",
    "NextcloseWarning",
    "Paths",
    "Risk",
    "RiskHistory",
    "Size",
    "backtest",
    "covariance",
    "errors",
    "forecast",
    "history",
    "model_inputs",
    "prices",
    "risk",
    "risk_history",
    "score",
    "simulate",
    "size",
    "train",
]

if not TYPE_CHECKING:  # a type checker would then take any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'nextclose' has no attribute {name!r}")
        return getattr(import_module(f"nextclose.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
