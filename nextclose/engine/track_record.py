"""The recorded forecasts of one ticker or of all, with their scores."""

from typing import Any

from nextclose.engine.workspace import Workspace
from nextclose.records.scores import summarise
from nextclose.records.track_record import Selection, TrackRecord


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
    chosen = Selection(
        code, step, workspace.registry.catalogue.versions_of(model) if model else None, overnight=overnight
    )
    rows, total = record.rows(chosen, offset, limit)
    summary, by_model = summarise(workspace.database, chosen)
    page = {"total": total, "next_offset": offset + limit if offset + limit < total else None}
    return {"ticker": code, "summary": summary, "by_model": by_model, **page, "rows": record.with_superseded(rows)}
