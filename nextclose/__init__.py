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
        forecast,
        history,
        model_inputs,
        prices,
        risk,
        simulate,
        train,
    )
    from nextclose.forecasting.results import Forecast, Forecasts
    from nextclose.portfolios.paths import Paths
    from nextclose.portfolios.results import Risk

_MODULES = {
    **dict.fromkeys(["Engine", "backtest", "forecast", "history", "model_inputs", "prices"], "app.library"),
    **dict.fromkeys(["risk", "simulate", "train"], "app.library"),
    **dict.fromkeys(["Forecast", "Forecasts"], "forecasting.results"),
    "Paths": "portfolios.paths",
    "Risk": "portfolios.results",
}
__all__ = [
    "Engine",
    "Forecast",
    "Forecasts",
    "NextcloseError",
    "NextcloseWarning",
    "Paths",
    "Risk",
    "backtest",
    "errors",
    "forecast",
    "history",
    "model_inputs",
    "prices",
    "risk",
    "simulate",
    "train",
]

if not TYPE_CHECKING:  # a type checker would then take any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'nextclose' has no attribute {name!r}")
        return getattr(import_module(f"nextclose.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
