"""How people reach the forecasts: the service, its HTTP API and the commands."""
