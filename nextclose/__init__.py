"""Ten-day stock forecasts with bands that hold."""
