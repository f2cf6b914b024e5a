"""How people reach the forecasts: the library, the HTTP API and the commands."""
