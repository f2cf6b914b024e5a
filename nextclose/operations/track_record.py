"""The recorded forecasts of one ticker or of all, with their scores."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from nextclose.evaluation.scores import Summary
from nextclose.forecasting.workspace import Workspace
from nextclose.records.track_record import RowFilter, TrackRecord


def recorded(
    workspace: Workspace,
    code: str | None,
    step: int | None,
    model: str | None,
    overnight: bool,
    offset: int,
    limit: int,
) -> dict[str, Any]:
    """One page of rows, and summaries of all pages."""
    record = TrackRecord(workspace.database)
    chosen = RowFilter(
        code, step, workspace.registry.catalogue.versions_of(model) if model else None, overnight=overnight
    )
    rows, total = record.rows(chosen, offset, limit)
    summary, by_model = summaries(record, chosen)
    page = {"total": total, "next_offset": offset + limit if offset + limit < total else None}
    return {"ticker": code, "summary": summary, "by_model": by_model, **page, "rows": record.with_superseded(rows)}


def summaries(record: TrackRecord, chosen: RowFilter) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Of all the settled rows, and of each model's, in the order in which they served."""
    overall, by_model = Summary(), defaultdict[str, Summary](Summary)
    for lot in record.settled(chosen):
        models, *columns = zip(*lot, strict=True)
        prices, (places, names) = np.array(columns, float).T, pd.factorize(np.array(models, object))
        for place, name in enumerate(names):
            rows = prices[places == place]
            for summary in (overall, by_model[name]):
                summary.add(rows[:, 0], rows[:, 1], *np.hsplit(rows[:, 2:], 2))
    return overall.reply(), [{"model": model, **each.reply()} for model, each in by_model.items()]
