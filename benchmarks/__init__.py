"""Measurements behind the figures in docs/. Run each from the repository's root: python -m benchmarks.NAME."""

from nextclose.models.runtimes.process import claim_process

claim_process()
