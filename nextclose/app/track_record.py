"""Forecasts written down before their outcome, and what then happened."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import ColumnElement, Row, Select, case, func, select

from nextclose.market.calendars import Days
from nextclose.market.cleaning import History
from nextclose.models.forecast import FIGURES, Forecast, significant
from nextclose.models.quantiles import BANDS
from nextclose.records.database import Database
from nextclose.records.tables import forecasts, outcomes

ROW_FIELDS = (
    "as_of",
    "step",
    "date",
    "last_close",
    *FIGURES,
    "model",
    "recorded_at",
    "status",
    "outcome_date",
    "actual",
)
_BEFORE_ANY_OPEN = time(8)
_JOINED = forecasts.outerjoin(
    outcomes,
    (forecasts.c.ticker == outcomes.c.ticker)
    & (forecasts.c.as_of == outcomes.c.as_of)
    & (forecasts.c.step == outcomes.c.step),
)


@dataclass(frozen=True)
class TrackRecord:
    database: Database

    def record(self, made: Iterable[Forecast], now: datetime) -> int:
        """A ticker's first forecast of a day stands. Steps whose day has begun are not forecasts."""
        count = 0
        with self.database.begin() as connection:
            for each in made:
                key = {"ticker": each.ticker.code, "as_of": each.as_of}
                shared = {**key, "market": each.ticker.market.name, "last_close": each.last_close}
                shared |= {"model": each.model.version, "recorded_at": now}
                zone = ZoneInfo(each.ticker.market.timezone)
                rows = [
                    shared | row for row in each.rows() if now < datetime.combine(row["date"], _BEFORE_ANY_OPEN, zone)
                ]
                if rows and not connection.execute(select(forecasts.c.step).filter_by(**key)).first():
                    connection.execute(forecasts.insert(), rows)
                    count += 1
        return count

    def unsettled_tickers(self) -> list[str]:
        with self.database.begin() as connection:
            return list(connection.scalars(_unsettled(forecasts.c.ticker).distinct()))

    def settle(self, histories: Mapping[str, tuple[History, date]], open_days: Mapping[str, Days]) -> int:
        """Each history comes with the day to which it is complete. `open_days` are each market's real ones."""
        with self.database.begin() as connection:
            waiting = [row for row in connection.execute(_unsettled(forecasts)) if row.ticker in histories]
            known = (_outcome(row, *histories[row.ticker], open_days) for row in waiting)
            if rows := [outcome for outcome in known if outcome]:
                connection.execute(outcomes.insert(), rows)
        return len(rows)

    def rows(self, ticker: str, step: int | None, offset: int, limit: int) -> tuple[list[dict[str, Any]], int]:
        """One page, newest forecast first, and the number of rows on all pages."""
        status = func.coalesce(outcomes.c.status, "pending").label("status")
        columns = [
            status if name == "status" else (forecasts if name in forecasts.c else outcomes).c[name]
            for name in ROW_FIELDS
        ]
        chosen = _chosen(ticker, step)
        page = select(*columns).select_from(_JOINED).where(*chosen).order_by(forecasts.c.as_of.desc(), forecasts.c.step)
        with self.database.begin() as connection:
            total = connection.execute(select(func.count()).select_from(forecasts).where(*chosen)).scalar_one()
            found = connection.execute(page.offset(offset).limit(limit))
            return [dict(zip(ROW_FIELDS, row, strict=True)) for row in found], total

    def summary(self, ticker: str | None = None, step: int | None = None, since: date | None = None) -> dict[str, Any]:
        """Coverage and mean absolute percentage error of the settled rows, beside the last close's."""
        actual = outcomes.c.actual
        shares = {
            **{
                f"cover{band}": case(
                    (actual.between(forecasts.c[f"lo_{band}"], forecasts.c[f"hi_{band}"]), 1.0), else_=0.0
                )
                for band in BANDS
            },
            "mape": func.abs(forecasts.c.close - actual) / actual,
            "mape_last_close": func.abs(forecasts.c.last_close - actual) / actual,
        }
        query = select(func.count(), *map(func.avg, shares.values())).select_from(_JOINED)
        query = query.where(
            outcomes.c.status == "settled", forecasts.c.as_of >= (since or date.min), *_chosen(ticker, step)
        )
        with self.database.begin() as connection:
            count, *means = connection.execute(query).one()
        return {"settled": count} | {
            name: round(100 * float(mean), 3) if count else None for name, mean in zip(shares, means, strict=True)
        }


def _chosen(ticker: str | None, step: int | None) -> Sequence[ColumnElement[bool]]:
    wanted = {"ticker": ticker, "step": step}
    return [forecasts.c[name] == value for name, value in wanted.items() if value is not None]


def _unsettled(*columns: Any) -> Select[Any]:
    return select(*columns).select_from(_JOINED).where(outcomes.c.status.is_(None))


def _outcome(
    row: Row[Any], history: History, complete_to: date, open_days: Mapping[str, Days]
) -> dict[str, Any] | None:
    days = open_days[history.ticker.market.name]
    place = int(np.searchsorted(days, np.datetime64(row.as_of), side="right")) + row.step - 1
    if place >= len(days) or days[place] > np.datetime64(complete_to):
        return None
    day = days[place]
    start, end = np.searchsorted(history.dates, [np.datetime64(row.as_of), day], side="right") - 1
    actual = None
    if row.recorded_at >= datetime.combine(day.item(), _BEFORE_ANY_OPEN, ZoneInfo(history.ticker.market.timezone)):
        status = "late"  # the market opened on a day that the calendar had as closed
    elif start < 0 or history.dates[end] != day:
        status = "no_trade"
    elif ((history.level_shifts > history.dates[start]) & (history.level_shifts <= day)).any():
        status = "level_shift"
    else:
        # Both closes come from today's series, so a split that the provider has adjusted for cancels.
        status, closes = "settled", history.bars.close
        actual = float(significant(np.array(row.last_close * closes[end] / closes[start]), digits=9))
    return {
        "ticker": row.ticker,
        "as_of": row.as_of,
        "step": row.step,
        "outcome_date": day.item(),
        "status": status,
        "actual": actual,
    }
