"""Measurements behind the figures in docs/. Run each from the repository's root: python -m benchmarks.NAME."""

from nextclose.models import runtime

runtime.claim_process()
