"""Forecasts written down before their outcome, and what then happened.

Nothing is ever changed or deleted. Later evidence supersedes an outcome by adding another.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, FromClause, Row, Table, and_, func, or_, select

from nextclose.bands import FIGURES, PRICE_LEVELS
from nextclose.records.database import Database
from nextclose.records.tables import anchors, baselines, forecasts, mornings, outcomes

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
    "ticker",
)


class Outcome(NamedTuple):
    status: str
    outcome_date: date | None = None
    actual: float | None = None


PENDING = Outcome("pending")


class RecordedForecast(NamedTuple):
    """One recorded forecast of a ticker, with the outcome that stands for each of its steps."""

    as_of: date
    last_close: float
    recorded_at: datetime
    anchors: dict[date, float]  # empty where 0.1.0 recorded it
    are_official: bool
    has_baseline: bool
    outcomes: dict[int, Outcome]


class RowFilter(NamedTuple):
    ticker: str | None = None
    step: int | None = None
    versions: Sequence[str] | None = None
    since: date | None = None
    overnight: bool = False

    @property
    def table(self) -> Table:
        return mornings if self.overnight else forecasts

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        wanted, made = {"ticker": self.ticker, "step": self.step}, self.table.c
        return [
            *(made[name] == value for name, value in wanted.items() if value is not None),
            *([] if self.versions is None else [made.model.in_(self.versions)]),
            *([made.as_of >= self.since] if self.since else []),
        ]


@cache
def joined(made: Table) -> FromClause:
    """Each forecast's row, beside the outcome that stands and GARCH's row."""

    def is_of_it(table: FromClause) -> ColumnElement[bool]:
        return and_(*(table.c[name] == made.c[name] for name in ("ticker", "as_of", "step")))

    any_outcome = outcomes.alias()
    latest = select(func.max(any_outcome.c.id)).where(is_of_it(any_outcome)).correlate(made).scalar_subquery()
    return made.outerjoin(outcomes, outcomes.c.id == latest).outerjoin(baselines, is_of_it(baselines))


_EVENINGS = joined(forecasts)
_STATUS = func.coalesce(outcomes.c.status, PENDING.status)


@dataclass(frozen=True)
class TrackRecord:
    database: Database

    def record(self, ticker: str, as_of: date, rows: Sequence[Mapping[str, Any]], closes: Mapping[date, float]) -> bool:
        """A ticker's first forecast of a day stands. `closes` are the last few that it was made from."""
        key = {"ticker": ticker, "as_of": as_of}
        with self.database.begin() as connection:
            if not rows or connection.execute(select(forecasts.c.step).filter_by(**key)).first():
                return False
            connection.execute(forecasts.insert(), [{**key, **row} for row in rows])
            by_day = {str(day): close for day, close in closes.items()}
            connection.execute(anchors.insert(), {**key, "closes": by_day, "are_official": True})
        return True

    def record_morning(self, ticker: str, as_of: date, rows: Sequence[Mapping[str, Any]]) -> bool:
        """The first stands. It is scored by its evening's outcomes, so it needs that forecast, from the same close."""
        key = {"ticker": ticker, "as_of": as_of}
        with self.database.begin() as connection:
            closes = dict(connection.execute(select(forecasts.c.step, forecasts.c.last_close).filter_by(**key)).all())
            rows = [{**key, **row} for row in rows if closes.get(row["step"]) == row["last_close"]]
            if not rows or connection.execute(select(mornings.c.step).filter_by(**key)).first():
                return False
            connection.execute(mornings.insert(), rows)
        return True

    def open_tickers(self, since: date) -> list[str]:
        """Those with a step that waits or is recent enough to be corrected, or that was never given a baseline."""
        is_open = or_(
            outcomes.c.status.is_(None),
            outcomes.c.status == PENDING.status,
            forecasts.c.date >= since,
            baselines.c.step.is_(None),
        )
        with self.database.begin() as connection:
            return list(connection.scalars(select(forecasts.c.ticker).select_from(_EVENINGS).where(is_open).distinct()))

    def origins(self, ticker: str) -> list[RecordedForecast]:
        """Oldest first."""
        made = forecasts.c.as_of, forecasts.c.last_close, forecasts.c.recorded_at
        query = select(*made, baselines.c.step, forecasts.c.step, _STATUS, outcomes.c.outcome_date, outcomes.c.actual)
        query = query.select_from(_EVENINGS).where(forecasts.c.ticker == ticker).order_by(forecasts.c.as_of)
        found: dict[date, RecordedForecast] = {}
        with self.database.begin() as connection:
            stored = {row.as_of: row for row in connection.execute(select(anchors).filter_by(ticker=ticker))}
            for as_of, last_close, recorded_at, baseline, step, *outcome in connection.execute(query):
                if as_of not in found:
                    by_day, are_official = stored[as_of][2:] if as_of in stored else ({}, False)
                    closes = {date.fromisoformat(day): close for day, close in by_day.items()}
                    found[as_of] = RecordedForecast(
                        as_of, last_close, recorded_at, closes, are_official, baseline is not None, {}
                    )
                found[as_of].outcomes[step] = Outcome(*outcome)
        return list(found.values())

    def add_outcomes(self, ticker: str, decided: Mapping[tuple[date, int], Outcome], now: datetime) -> None:
        rows = [
            {"ticker": ticker, "as_of": as_of, "step": step, "decided_at": now, **outcome._asdict()}
            for (as_of, step), outcome in decided.items()
        ]
        if rows:
            with self.database.begin() as connection:
                connection.execute(outcomes.insert(), rows)

    def add_baselines(self, ticker: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if rows := [{"ticker": ticker, **row} for row in rows]:
            with self.database.begin() as connection:
                connection.execute(baselines.insert(), rows)

    def rows(self, chosen: RowFilter, offset: int, limit: int) -> tuple[list[dict[str, Any]], int]:
        """One page, newest forecast first, and the number of rows on all pages."""
        made = chosen.table
        columns = [
            _STATUS if name == "status" else (made if name in made.c else outcomes).c[name] for name in ROW_FIELDS
        ]
        order = made.c.as_of.desc(), made.c.ticker, made.c.step
        page = select(*columns).select_from(joined(made)).where(*chosen.conditions).order_by(*order)
        count = select(func.count()).select_from(made).where(*chosen.conditions)
        with self.database.begin() as connection:
            found = connection.execute(page.offset(offset).limit(limit))
            rows = [dict(zip(ROW_FIELDS, row, strict=True)) for row in found]
            return rows, connection.execute(count).scalar_one()

    def last_outcome(self) -> int | None:
        with self.database.begin() as connection:
            return cast(int | None, connection.scalar(select(func.max(outcomes.c.id))))

    def settled(self, chosen: RowFilter) -> Iterator[Sequence[Row[Any]]]:
        """Oldest first and in lots: the model, the last close, the actual one, the model's prices and GARCH's."""
        made = chosen.table
        query = select(
            made.c.model, made.c.last_close, outcomes.c.actual, *made.c[*PRICE_LEVELS], *baselines.c[*PRICE_LEVELS]
        )
        query = query.select_from(joined(made)).where(outcomes.c.status == "settled", *chosen.conditions)
        with self.database.begin() as connection:
            yield from connection.execute(query.order_by(made.c.as_of).execution_options(yield_per=20_000)).partitions()

    def with_superseded(self, rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """A page's rows, each with the outcomes that stood before its present one, oldest first."""
        history: dict[tuple[str, date, int], list[dict[str, Any]]] = defaultdict(list)
        fields = (*Outcome._fields, "decided_at")
        query = select(*outcomes.c["ticker", "as_of", "step", *fields]).order_by(outcomes.c.id)
        query = query.where(*(outcomes.c[name].in_({row[name] for row in rows}) for name in ("ticker", "as_of")))
        with self.database.begin() as connection:
            for ticker, as_of, step, *values in connection.execute(query):
                history[ticker, as_of, step].append(dict(zip(fields, values, strict=True)))
        return [{**row, "superseded": history[row["ticker"], row["as_of"], row["step"]][:-1]} for row in rows]
