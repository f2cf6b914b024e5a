"""What a price series is: tickers, calendars, the panel and cleaning."""
