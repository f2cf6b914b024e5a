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
    from nextclose.engine.library import (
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
    from nextclose.engine.results import Forecast, Forecasts
    from nextclose.engine.risk_result import Risk
    from nextclose.engine.simulate import Paths

_MODULES = {
    **dict.fromkeys(["Engine", "backtest", "forecast", "history", "model_inputs", "prices"], "library"),
    **dict.fromkeys(["risk", "simulate", "train"], "library"),
    **dict.fromkeys(["Forecast", "Forecasts"], "results"),
    "Paths": "simulate",
    "Risk": "risk_result",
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
        return getattr(import_module(f"nextclose.engine.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
