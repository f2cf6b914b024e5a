"""The time, as an argument, and whether what was noted earlier still holds."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]

CLOCK_SKEW = timedelta(minutes=5)  # between machines that share a home


def utc_now() -> datetime:
    return datetime.now(UTC)


def is_ahead(moment: datetime, now: datetime) -> bool:
    """Whether a time was noted while the clock ran ahead."""
    return moment > now + CLOCK_SKEW


def is_recent(moment: datetime | None, now: datetime, span: timedelta) -> bool:
    """Whether what was noted at `moment` still holds. A time in the future would hold until it came, so it does not."""
    return moment is not None and now < moment + span and not is_ahead(moment, now)
