"""What became of a ticker's recorded forecasts, by today's prices.

Every outcome is judged afresh on each run, so the record ends up the same in whatever order the bars came.
"""

from collections.abc import Collection, Sequence
from datetime import date
from math import isclose, isnan, log
from statistics import median

from nextclose.bands import MAX_HORIZON
from nextclose.evaluation.outcomes import Outcomes
from nextclose.market.calendars import AFTER_MARKET_FROM
from nextclose.market.jumps import SMALLEST
from nextclose.market.origins import Origins
from nextclose.records.track_record import PENDING, Outcome, RecordedForecast

ANCHOR_DAYS = 9  # their median outvotes four corrected closes
_ROUNDING = 1e-3  # of restated prices


def changed_outcomes(
    recorded: Sequence[RecordedForecast], origins: Origins, complete_to: date, unofficial: Collection[date]
) -> dict[tuple[date, int], Outcome]:
    """By origin and step. A missing row means no trade up to `complete_to`, and is awaited after it.

    `origins` are those of the last recorded forecasts. The prices say nothing of earlier ones, so what is known stands.
    """
    bars, changed = origins.panel.bars(origins.series[0]), {}
    closes, market = dict(zip(bars.dates.tolist(), bars.close.tolist(), strict=True)), bars.ticker.market
    followed = Outcomes.of(origins, MAX_HORIZON)
    by_origin = zip(followed.days.tolist(), followed.closes.tolist(), followed.is_past_a_shift.tolist(), strict=True)
    for place, (days, actual, is_shifted) in enumerate(by_origin, start=len(recorded) - len(origins)):
        origin = recorded[place]
        # 0.1.0 kept no anchors, and the forecasts of the days before serve instead.
        earlier = {each.as_of: each.last_close for each in recorded[max(0, place + 1 - ANCHOR_DAYS) : place + 1]}
        scale = _scale(origin.anchors or earlier, closes)
        if scale and market.name == "KRX" and origin.as_of >= AFTER_MARKET_FROM and not origin.are_official:
            scale = _split_in(scale)
        for step, standing in origin.outcomes.items():
            day, close = days[step - 1], actual[step - 1]
            if day in unofficial:
                continue
            if isnan(close):
                outcome = Outcome("no_trade", day) if day <= complete_to else PENDING
            elif origin.recorded_at >= market.begins(day):
                outcome = Outcome("late", day)  # the market opened on a day that the calendar had as closed
            elif is_shifted[step - 1]:
                outcome = Outcome("level_shift", day)
            else:
                outcome = Outcome("settled", day, float(f"{close * scale:.9g}")) if scale else standing
            if outcome[:2] != standing[:2] or not isclose(outcome.actual or 0, standing.actual or 0, rel_tol=1e-6):
                changed[origin.as_of, step] = outcome
    return changed


def _split_in(scale: float) -> float:
    """Of closes that are each a little off, as the after-market's are. Only a large ratio is a change of units."""
    if abs(log(scale)) < SMALLEST:
        return 1.0
    return next(
        (ratio for ratio in (round(scale), 1 / max(1, round(1 / scale))) if isclose(ratio, scale, rel_tol=0.03)), scale
    )


def _scale(then: dict[date, float], now: dict[date, float]) -> float | None:
    """What turns today's prices into a forecast's units. A split moves all earlier closes, and a correction few."""
    ratios = [close / now[day] for day, close in sorted(then.items()) if day in now]
    if not ratios:
        return None
    if isclose(ratios[-1], 1, rel_tol=1e-6):
        return 1.0
    if len(ratios) >= 3:
        middle = median(ratios)
        is_agreed = 2 * sum(isclose(each, middle, rel_tol=_ROUNDING) for each in ratios) > len(ratios)
        return middle if is_agreed else _split_in(middle)
    return ratios[-1] if abs(log(ratios[-1])) > SMALLEST else 1.0
