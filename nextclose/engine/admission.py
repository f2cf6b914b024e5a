"""Whether a series may be forecast, and by which version of a model."""

from dataclasses import dataclass
from datetime import date

from nextclose.engine.options import ForecastOptions
from nextclose.errors import LookAheadError, NextcloseError
from nextclose.market.bars import Notice
from nextclose.market.overnight import Nights
from nextclose.market.source import Prices
from nextclose.market.trading_status import TradingStatus, trading_status
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.models.registry import Line


@dataclass(frozen=True)
class Admitted:
    """A series, and the model that may forecast it."""

    prices: Prices
    status: TradingStatus
    model: Model
    notices: tuple[Notice, ...]
    nights: Nights | None = None  # for a morning forecast


def admit(line: Line, prices: Prices, options: ForecastOptions) -> Admitted | NextcloseError:
    try:
        status = trading_status(prices, options.as_of)
        card, notices = _version_for(line, status, options.as_of)
        card.refuse_beyond(options.horizon)
        model = line.load(card)
        return Admitted(
            prices, status, model, (*status.notices, *model.admit(status.history, options.horizon), *notices)
        )
    except NextcloseError as refusal:
        return refusal.with_traceback(None)


def _version_for(line: Line, status: TradingStatus, as_of: date | None) -> tuple[Card, list[Notice]]:
    """The first that has seen none of the days to be forecast. A series may end long before `as_of`, or today."""
    if not line.first.has_seen_after(status.day) and (as_of or date.min) <= status.day:
        return line.first, []  # most forecasts can be spared asking the calendar
    first_step = status.history.ticker.market.on_or_before(status.day, shift=1)
    notices = []
    if as_of and as_of >= first_step:
        notices.append(Notice("earlier_day", f"There are no finished prices after {status.day}.", {"day": status.day}))
    for card in line.cards:
        if (card.trained_until or date.min) < first_step:
            return card, notices
    said = f"The prices end on {status.day}, and the model has seen days up to {line.first.trained_until}"
    if as_of:
        raise LookAheadError(
            f"{said}: ask for the model garch or naive, or train one with --until {status.day}.",
            trained_until=line.first.trained_until,
        )
    return line.first, [
        Notice(
            "model_saw_later_days",
            f"{said}. This is no test of its skill.",
            {"day": status.day, "trained_until": line.first.trained_until},
        )
    ]
