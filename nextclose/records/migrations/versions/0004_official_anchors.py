"""Whether a forecast was made from official closes. Earlier ones of KRX may be from the after-market's."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("anchors", sa.Column("are_official", sa.Boolean, nullable=False, server_default=sa.false()))
