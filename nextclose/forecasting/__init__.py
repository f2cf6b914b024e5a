"""From a request to forecasts: the series, the version that answers, and the results."""
