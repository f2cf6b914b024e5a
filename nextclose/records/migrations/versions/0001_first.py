"""The first schema."""

import sqlalchemy as sa
from alembic import op

from nextclose.records.migrations.append_only import protect

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("version", "champion", "reason")),
        sa.Column("decided_at", sa.DateTime, nullable=False),
        sa.Column("promoted", sa.Boolean, nullable=False),
        sa.Column("figures", sa.JSON, nullable=False),
        sa.Column("ended_at", sa.DateTime),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("succeeded", sa.Boolean),
        sa.Column("detail", sa.Text),
    )
    prices = ("last_close", "close", "prob_up", "lo_50", "hi_50", "lo_80", "hi_80", "lo_95", "hi_95")
    _append_only(
        "forecasts",
        sa.Column("date", sa.Date, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in prices),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("market", "model")),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
    )
    op.create_index("ix_forecasts_as_of", "forecasts", ["as_of"])
    _append_only(
        "outcomes",
        sa.Column("outcome_date", sa.Date, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("actual", sa.Double),
    )


def _append_only(table: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("ticker", sa.Text, primary_key=True),
        sa.Column("as_of", sa.Date, primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        *columns,
    )
    protect(table)
