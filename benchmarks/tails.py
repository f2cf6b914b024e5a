"""How heavy the tails beyond a model's own quantiles should be. Usage: python -m benchmarks.tails MODEL [--to DATE]

For each Student's t: the percent of outcomes beyond the 0.5, 1 and 2.5% quantiles, on days that MODEL has not
seen. The last is the model's own, and the same for all. With --benchmark, on the benchmark's origins.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks import harness
from nextclose.evaluation.outcomes import returns_after
from nextclose.models.model import predict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--to", default="2022-12-10")
    parser.add_argument("--benchmark", action="store_true", help="only with the card's own tails")
    arguments = parser.parse_args()
    (model, _), series, rows = harness.stored(arguments.model), harness.panel(), []
    for market in ("KRX", "US"):
        own = series.select(np.flatnonzero(series.calendars.are(market)))
        if arguments.benchmark:
            origins = harness.Benchmark(market.lower(), own).origins
        else:
            origins = harness.between(own, model.card.trained_until, arguments.to, every=3)
        made, actual = predict(model, origins, harness.STEPS), returns_after(origins, harness.STEPS)[..., None]
        for freedom in [made.tail_freedom] if arguments.benchmark else (2, 2.5, 3, 4, 5, 8, None):
            tailed, levels = replace(made, tail_freedom=freedom), np.array([0.005, 0.01, 0.025])
            beyond = {"below": actual < tailed.quantiles(levels), "above": actual > tailed.quantiles(1 - levels)}
            shares = {
                f"{side} {level:.1%}": 100 * share
                for side, found in beyond.items()
                for level, share in zip(levels, found.mean(axis=(0, 1)), strict=True)
            }
            spread = ((actual[..., 0] - tailed.quantiles([0.5])[..., 0]) / tailed.deviation()).std()
            rows.append({"market": market, "freedom": freedom, **shares, "misses over volatility": spread})
    harness.show(rows)


if __name__ == "__main__":
    main()
