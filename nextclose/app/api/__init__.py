"""The HTTP API. It serves forecasts, and never trains, promotes or deletes."""
