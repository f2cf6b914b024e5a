"""The track record summed up: settled rows only, beside GARCH on the same rows."""

from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Table, case, func, select

from nextclose.bands import BANDS, PRICE_LEVELS
from nextclose.records.database import Database
from nextclose.records.tables import baselines, outcomes
from nextclose.records.track_record import Selection, joined

_FIGURES = (*(f"cover{band}" for band in BANDS), "mape", "pinball")


def _percentages(table: Table, made: Table) -> dict[str, ColumnElement[Any]]:
    """Each row's figures. They are null where the table has no row."""
    actual = outcomes.c.actual
    misses = {level: (actual - table.c[name]) / made.c.last_close for name, level in PRICE_LEVELS.items()}
    losses = [miss * case((miss > 0, level), else_=level - 1) for level, miss in misses.items()]
    inside = {band: actual.between(table.c[f"lo_{band}"], table.c[f"hi_{band}"]) for band in BANDS}
    return {
        **{f"cover{band}": case((is_inside, 100.0), (~is_inside, 0.0)) for band, is_inside in inside.items()},
        "mape": 100 * func.abs(table.c.close - actual) / actual,
        "pinball": sum(losses[1:], losses[0]) * 10_000 / len(losses),
    }


@cache
def _sums(made: Table) -> dict[str, ColumnElement[Any]]:
    still = 100 * func.abs(made.c.last_close - outcomes.c.actual) / outcomes.c.actual
    own, garch = _percentages(made, made) | {"mape_last_close": still}, _percentages(baselines, made)
    return {
        "settled": func.count(),
        **{name: func.sum(figure) for name, figure in own.items()},
        "garch settled": func.count(baselines.c.step),
        **{f"garch {name}": func.sum(figure) for name, figure in garch.items()},
        "pinball beside garch": func.sum(case((baselines.c.step.is_not(None), own["pinball"]))),
    }


def summarise(database: Database, chosen: Selection) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Of all the chosen rows, and of each model's, in the order in which they served."""
    made, wanted = chosen.table, _sums(chosen.table)
    query = select(made.c.model, *wanted.values()).select_from(joined(made))
    query = query.where(outcomes.c.status == "settled", *chosen.conditions)
    with database.begin() as connection:
        found = connection.execute(query.group_by(made.c.model).order_by(func.min(made.c.as_of)))
        sums = {model: dict(zip(wanted, (float(each or 0) for each in row), strict=True)) for model, *row in found}
    overall = {name: sum(each[name] for each in sums.values()) for name in wanted}
    return _summary(overall), [{"model": model, **_summary(each)} for model, each in sums.items()]


def _summary(sums: dict[str, float]) -> dict[str, Any]:
    def means(names: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
        count = int(sums[f"{prefix}settled"])
        return {"settled": count} | {name: round(sums[prefix + name] / count, 3) if count else None for name in names}

    gain = round(100 * (1 - sums["pinball beside garch"] / sums["garch pinball"]), 3) if sums["garch pinball"] else None
    return means((*_FIGURES, "mape_last_close")) | {"vs_garch": gain, "garch": means(_FIGURES, "garch ")}
