"""From origins to quantiles: networks, baselines, their runtimes and the registry."""
