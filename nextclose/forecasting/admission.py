"""Which series may be forecast, and by which version of a model."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from nextclose.errors import LookAheadError, NextcloseError
from nextclose.market.bars import Notice
from nextclose.market.calendars import as_days
from nextclose.market.origins import Origins
from nextclose.market.trading_status import TradingStatus
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.models.registry import Versions


def admitted(
    versions: Versions, status: TradingStatus, evenings: Sequence[date | None], steps: int
) -> Iterator[tuple[Model, Origins]]:
    """Each version with the origins that it forecasts from. The others' causes are added to the status."""
    for card, origins, remarks in _by_version(versions, status, evenings):
        try:
            card.refuse_beyond(steps)
            model = versions.load(card)
        except NextcloseError as refusal:
            status.refusals.update(dict.fromkeys(origins.series.tolist(), refusal.with_traceback(None)))
            continue
        if refusals := model.refusals(origins, steps):
            status.refusals.update({origins.series.item(place): each for place, each in refusals.items()})
            origins = origins.without(refusals)
        if len(origins):
            for place, notice in model.notices(origins):
                status.notices[origins.series.item(place)].append(notice)
            for series, notice in remarks:
                status.notices[series].append(notice)
            yield model, origins


def _by_version(
    versions: Versions, status: TradingStatus, evenings: Sequence[date | None]
) -> Iterator[tuple[Card, Origins, list[tuple[int, Notice]]]]:
    """The first that has seen none of the days to be forecast. A series may end long before its evening, or today."""
    origins, first = status.origins, versions.first
    eves = origins.days_after(origins.days, 1)[:, 0] - 1
    asked = as_days(evenings[series] or date.max for series in origins.series.tolist())
    is_stated = asked < np.datetime64(date.max)
    for card, own in versions.answering(np.minimum(eves, asked)):
        early = origins[own & is_stated & (asked > eves)]
        yield card, origins[own], [(series, _earlier_day(day)) for series, day in early.evenings()]
    if not (is_seen := eves < np.datetime64(versions.first_unseen)).any():
        return
    for series, day in origins[is_seen & is_stated].evenings():
        advice = f"ask for the model garch or naive, or train one with --until {day}."
        status.refusals[series] = LookAheadError(f"{_seen(first, day)}: {advice}", trained_until=first.trained_until)
    if len(unstated := origins[is_seen & ~is_stated]):
        yield first, unstated, [(series, _saw_later_days(first, day)) for series, day in unstated.evenings()]


def _seen(card: Card, day: date) -> str:
    return f"The prices end on {day}, and the model has seen days up to {card.trained_until}"


def _saw_later_days(card: Card, day: date) -> Notice:
    values = {"day": day, "trained_until": card.trained_until}
    return Notice("model_saw_later_days", f"{_seen(card, day)}. This is no test of its skill.", values)


def _earlier_day(day: date) -> Notice:
    return Notice("earlier_day", f"There are no finished prices after {day}.", {"day": day})
