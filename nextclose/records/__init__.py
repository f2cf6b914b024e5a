"""The database: promotions, the gate's decisions, job runs and recorded forecasts."""
