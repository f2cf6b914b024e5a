"""What a price series is: tickers, calendars, sources, files and cleaning."""
