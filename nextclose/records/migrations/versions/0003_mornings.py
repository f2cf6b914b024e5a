"""Morning forecasts, beside the evening's whose outcomes they share."""

import sqlalchemy as sa
from alembic import op

from nextclose.records.migrations.append_only import protect

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    figures = ("close", "prob_up", "lo_50", "hi_50", "lo_80", "hi_80", "lo_95", "hi_95")
    op.create_table(
        "mornings",
        sa.Column("ticker", sa.Text, primary_key=True),
        sa.Column("as_of", sa.Date, primary_key=True, index=True),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("market", sa.Text, nullable=False),
        sa.Column("date", sa.Date, nullable=False),
        sa.Column("last_close", sa.Double, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in figures),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
    )
    protect("mornings")
