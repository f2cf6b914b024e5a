"""The database: promotions, the gate's decisions, job runs, recorded forecasts and messages."""

SQLITE_FILE = "nextclose.db"  # in the home, where no other database is named
