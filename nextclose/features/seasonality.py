"""Earnings seasonality: whether an earnings day lies ahead, read from the series' own past.

Companies report every 13 weeks or so, most often exactly 52 weeks after last year's report, and a
report shows as a day on which volume and price move together far more than on the days before.
"""

import numpy as np

from nextclose.features.context import Context, Group
from nextclose.kernels import kernel
from nextclose.market.bars import Floats, Ints

_QUARTER = 91
_QUARTERS = 8
_CALENDAR_DAYS = 1024  # more than those quarters
_STEPS = (1, 2, 3, 5, 7, 10, 15, 20)


def earnings_seasonality(context: Context, log_volume: Floats, movement: Floats) -> Group:
    """`movement` is each row's size of move."""
    # Against only ten days, so that a crisis, in which every day is large, is not taken for news.
    moved = np.log(movement / (context.trailing_mean(movement, 10) + 0.002) / 1.4).clip(0, 1.5)
    traded = (log_volume - context.trailing_mean(log_volume, 10) - 0.3).clip(0, 1.5)
    events = np.fmax(moved * np.where(np.isnan(traded), 0.6 * moved, traded), 0)
    if not context.past.is_stock.all():
        events *= context.past.is_stock.repeat(context.past.lengths)
    days = context.past.dates.view(np.int64)
    today, ahead = days[context.rows], context.ahead.view(np.int64)
    spans = {f"{step}": (today, ahead[:, step - 1]) for step in _STEPS}
    spans |= {"last_week": (today - 7, today), "third_week": (today + 14, today + 21)}
    echoes = _echoes(events, days, context.rows, context.floors, np.array(list(spans.values())))
    last_year, the_year_before, this_year = echoes[:, 3], echoes[:, 7], echoes[:, :3].mean(axis=1)
    yearly, quarterly, agreed = (
        last_year + the_year_before / 2,
        echoes.mean(axis=1) ** 2,
        np.sqrt(last_year * this_year),
    )
    found: Group = {}
    for place, name in enumerate(spans):
        found |= {f"yearly_{name}": yearly[place], f"quarterly_{name}": quarterly[place]}
        if name in ("3", "10"):
            found[f"agreed_{name}"] = agreed[place]
    recent = context.roots(events, 0.15, 0.04, 0.003)
    return found | dict(zip(("events_fast", "events_mid", "events_long"), recent, strict=True))


@kernel
def _echoes(events: Floats, days: Ints, rows: Ints, floors: Ints, spans: Ints) -> Floats:
    """The root of the events on the same days in each past quarter, (spans, quarters, rows).

    `spans` is (spans, 2, rows): the day that each follows, and its last.
    """
    echoes = np.empty((len(spans), _QUARTERS, len(rows)))
    totals = np.empty(_CALENDAR_DAYS)  # the events up to each of the last calendar days, as a ring
    row = day = 0
    total = 0.0
    for place in range(len(rows)):
        today = days[rows[place]]
        if not place or floors[place] != floors[place - 1]:
            row, day, total = floors[place], today - _CALENDAR_DAYS, 0.0
        day = max(day, today - _CALENDAR_DAYS)
        while day < today:
            day += 1
            while row <= rows[place] and days[row] <= day:
                total, row = total + events[row], row + 1
            totals[day % _CALENDAR_DAYS] = total
        for span in range(len(spans)):
            for quarter in range(_QUARTERS):
                lag = _QUARTER * (quarter + 1)
                after, until = spans[span, 0, place] - lag, spans[span, 1, place] - lag
                echoes[span, quarter, place] = np.sqrt(totals[until % _CALENDAR_DAYS] - totals[after % _CALENDAR_DAYS])
    return echoes
