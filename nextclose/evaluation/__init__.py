"""Forecasts beside what happened: outcomes, scores, history and backtests."""
