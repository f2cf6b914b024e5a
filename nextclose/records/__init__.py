"""The database: promotions, the gate's decisions, job runs and recorded forecasts."""

SQLITE_FILE = "nextclose.db"  # in the home, where no other database is named
