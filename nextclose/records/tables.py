"""Today's schema. A change here needs a migration, and a test holds the two equal."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

from nextclose.bands import FIGURES, PRICE_LEVELS


class Moment(TypeDecorator[datetime]):
    """Stored as UTC with no zone, which SQLite and PostgreSQL treat alike."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()

decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", Text, nullable=False),
    Column("champion", Text, nullable=False),
    Column("decided_at", Moment, nullable=False),
    Column("promoted", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("figures", JSON, nullable=False),
    Column("ended_at", Moment),
    Column("rolled_back", Boolean, nullable=False, server_default=false()),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("succeeded", Boolean),
    Column("detail", Text),
    Column("blocked_by", Text),
)


def _forecasts(name: str) -> Table:
    return Table(
        name,
        metadata,
        Column("ticker", Text, primary_key=True),
        Column("as_of", Date, primary_key=True, index=True),
        Column("step", Integer, primary_key=True),
        Column("market", Text, nullable=False),
        Column("date", Date, nullable=False),
        Column("last_close", Double, nullable=False),
        *(Column(figure, Double, nullable=False) for figure in FIGURES),
        Column("model", Text, nullable=False),
        Column("recorded_at", Moment, nullable=False),
    )


forecasts = _forecasts("forecasts")  # the evening's
mornings = _forecasts("mornings")  # each shares the outcome and the baseline of its evening's row

# The last closes that a forecast was made from, by day. They tell a later split from a correction.
anchors = Table(
    "anchors",
    metadata,
    Column("ticker", Text, primary_key=True),
    Column("as_of", Date, primary_key=True),
    Column("closes", JSON, nullable=False),
    Column("are_official", Boolean, nullable=False, server_default=false()),  # or they may be the after-market's
)

# GARCH's forecast of each recorded step.
baselines = Table(
    "baselines",
    metadata,
    Column("ticker", Text, primary_key=True),
    Column("as_of", Date, primary_key=True),
    Column("step", Integer, primary_key=True),
    *(Column(figure, Double, nullable=False) for figure in PRICE_LEVELS),
)

# Of a step's rows, the one with the highest id stands.
outcomes = Table(
    "outcomes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("ticker", Text, nullable=False),
    Column("as_of", Date, nullable=False),
    Column("step", Integer, nullable=False),
    Column("outcome_date", Date),
    Column("status", Text, nullable=False),
    Column("actual", Double),
    Column("decided_at", Moment),  # null where 0.1.0 decided it
    Index("ix_outcomes_forecast", "ticker", "as_of", "step", "id"),
)

# For each of NEXTCLOSE_NOTIFY's URLs. A row outlasts its message, so that the same is not sent again.
messages = Table(
    "messages",
    metadata,
    Column("key", Text, primary_key=True),
    Column("recipient", Integer, primary_key=True),  # the URL's place, since the URL is a secret
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Moment),  # null once it is sent, or too late
    Column("expires_at", Moment, nullable=False),
)
