"""What every forecast reports and the track record keeps: its steps, its prices, and the quantile that each is."""

MAX_HORIZON = 20  # what a request may ask for. A model's card says what it can give.
BANDS = (50, 80, 95)
PRICE_LEVELS = {"lo_95": 0.025, "lo_80": 0.1, "lo_50": 0.25, "close": 0.5, "hi_50": 0.75, "hi_80": 0.9, "hi_95": 0.975}
LEVELS = tuple(PRICE_LEVELS.values())
FIGURES = ("close", "prob_up", *(f"{edge}_{band}" for band in BANDS for edge in ("lo", "hi")))
MEDIAN = LEVELS.index(0.5)  # its place
BAND_IN_DEVIATIONS = 2.4  # the 80% band of a sum of a few heavy-tailed days
