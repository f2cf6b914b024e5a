"""What a forecast is: features, networks, baselines, saved bundles and their registry."""
