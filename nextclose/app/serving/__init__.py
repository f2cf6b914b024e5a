"""What lies between the routes and the forecasts: batching, waiting and remembered replies."""
