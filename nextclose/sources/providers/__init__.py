"""Prices from FinanceDataReader, through a cache on disk."""
