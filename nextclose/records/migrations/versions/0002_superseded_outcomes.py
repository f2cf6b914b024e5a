"""Outcomes that later ones supersede, GARCH beside each forecast, rollbacks, and what blocks a job.

Stored outcomes become the first of their histories. The next scheduled run judges them again.
"""

import sqlalchemy as sa
from alembic import op

from nextclose.records.migrations.append_only import protect

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "new_outcomes",
        sa.Column("id", sa.Integer),
        sa.Column("ticker", sa.Text, nullable=False),
        sa.Column("as_of", sa.Date, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("outcome_date", sa.Date),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("actual", sa.Double),
        sa.Column("decided_at", sa.DateTime),
        sa.PrimaryKeyConstraint("id", name="outcomes_by_id"),
    )
    kept = "ticker, as_of, step, outcome_date, status, actual"
    op.execute(f"INSERT INTO new_outcomes ({kept}) SELECT {kept} FROM outcomes ORDER BY as_of, ticker, step")
    op.drop_table("outcomes")
    op.rename_table("new_outcomes", "outcomes")
    op.create_index("ix_outcomes_forecast", "outcomes", ["ticker", "as_of", "step", "id"])
    op.create_table(
        "anchors",
        sa.Column("ticker", sa.Text, primary_key=True),
        sa.Column("as_of", sa.Date, primary_key=True),
        sa.Column("closes", sa.JSON, nullable=False),
    )
    prices = ("close", "lo_50", "hi_50", "lo_80", "hi_80", "lo_95", "hi_95")
    op.create_table(
        "baselines",
        sa.Column("ticker", sa.Text, primary_key=True),
        sa.Column("as_of", sa.Date, primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Double, nullable=False) for name in prices),
    )
    for table in ("outcomes", "anchors", "baselines"):
        protect(table)

    op.add_column("runs", sa.Column("blocked_by", sa.Text))
    op.add_column("decisions", sa.Column("rolled_back", sa.Boolean, nullable=False, server_default=sa.false()))
    # Pruning ended promotions too, but only those that a later one had replaced.
    op.execute(
        "UPDATE decisions SET rolled_back = TRUE WHERE promoted AND ended_at IS NOT NULL AND NOT EXISTS ("
        "SELECT 1 FROM decisions later WHERE later.promoted AND later.id > decisions.id "
        "AND later.decided_at <= decisions.ended_at "
        "AND (later.ended_at IS NULL OR later.ended_at > decisions.ended_at))"
    )
