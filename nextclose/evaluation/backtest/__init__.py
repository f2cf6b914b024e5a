"""Walking forward over dates, and saying which forecaster did better."""
