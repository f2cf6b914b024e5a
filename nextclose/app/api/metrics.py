"""Prometheus metrics. No label holds a ticker, or anything else that a caller chooses."""

import os
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from nextclose.bands import BANDS
from nextclose.forecasting.workspace import Workspace
from nextclose.operations.status import market_statuses
from nextclose.operations.track_record import summaries
from nextclose.records import runs
from nextclose.records.database import DatabaseUnavailableError
from nextclose.records.track_record import RowFilter, TrackRecord

_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15)
_COVERAGE_WINDOW = timedelta(days=90)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._latency = Histogram(
            "nextclose_request_seconds", "Time to answer.", ["route", "status"], registry=registry, buckets=_BUCKETS
        )
        self._cache = Counter(
            "nextclose_forecast_cache", "Forecasts, by whether one was at hand.", ["result"], registry=registry
        )
        self._downloads = Counter(
            "nextclose_downloads", "Requests to providers.", ["provider", "result"], registry=registry
        )
        self._refusals = Counter(
            "nextclose_batch_errors", "Tickers refused within a batch.", ["code"], registry=registry
        )
        self._lookups = {True: self._cache.labels("hit"), False: self._cache.labels("miss")}
        self._series: dict[tuple[str, int], Histogram] = {}

    def answered(self, route: str, status: int, seconds: float) -> None:
        if (route, status) not in self._series:
            self._series[route, status] = self._latency.labels(route, status)
        self._series[route, status].observe(seconds)

    def looked_up(self, hit: bool, count: int) -> None:
        self._lookups[hit].inc(count)

    def downloaded(self, provider: str, succeeded: bool) -> None:
        self._downloads.labels(provider, "ok" if succeeded else "failed").inc()

    def refused_in_batch(self, code: str) -> None:
        self._refusals.labels(code).inc()

    def exposition(self, workspace: Workspace) -> bytes:
        # With several workers each counts into files of one folder, and any of them adds those up.
        counted = MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else self._registry  # type: ignore[no-untyped-call]
        return generate_latest(counted) + generate_latest(_State(workspace))


class _State(Collector):
    """Read when scraped, so that every worker says the same."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def collect(self) -> Iterator[Metric]:
        workspace, today = self._workspace, self._workspace.clock().date()
        card = workspace.registry.choose()
        age = (today - (card.trained_until or today)).days
        yield _gauge("model_age_days", "Since the last day that the default model saw.", "version", {card.version: age})
        behind = {each.market: each.days_behind for each in market_statuses(workspace) if each.days_behind is not None}
        yield _gauge("prices_age_days", "Trading days by which the newest prices in hand are behind.", "market", behind)
        try:
            recorded = list(self._from_the_database(today))
        except DatabaseUnavailableError:
            recorded = []
        yield GaugeMetricFamily("nextclose_database_up", "Whether the database answers.", bool(recorded))
        yield from recorded

    def _from_the_database(self, today: date) -> Iterator[Metric]:
        database = self._workspace.database
        started = runs.latest(database, self._workspace.clock(), succeeded=True)
        good = {job: moment.timestamp() for job, moment in started.items()}
        yield _gauge("last_good_run_timestamp_seconds", "When each job last succeeded.", "task", good)
        blocked = GaugeMetricFamily(
            "nextclose_blocked", "Whether a job's last run was held up.", labels=["task", "cause"]
        )
        for job, report in runs.last_reports(database).items():
            blocked.add_metric([job, report.blocked_by or "none"], bool(report.blocked_by))
        yield blocked
        summary = _summary_of(record := TrackRecord(database), today, record.last_outcome())
        covered = {str(band): summary[f"cover{band}"] / 100 for band in BANDS if summary["settled"]}
        yield _gauge("coverage_ratio", "Outcomes inside each band, over 90 days.", "band", covered)
        yield GaugeMetricFamily("nextclose_coverage_outcomes", "Outcomes behind the coverage.", summary["settled"])


@lru_cache(maxsize=1)
def _summary_of(record: TrackRecord, today: date, last_outcome: int | None) -> dict[str, Any]:
    """Outcomes are only ever added, so it holds until one is."""
    return summaries(record, RowFilter(since=today - _COVERAGE_WINDOW))[0]


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"nextclose_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
