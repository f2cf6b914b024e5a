"""When to train, from a line of cron."""

from datetime import datetime

from cronsim import CronSim, CronSimError

from nextclose.errors import InvalidRequestError


def next_time(line: str, after: datetime) -> datetime:
    """In the process's time zone."""
    try:
        if len(line.split()) != 5:
            raise CronSimError
        return next(CronSim(line, after.astimezone().replace(tzinfo=None))).astimezone()
    except (CronSimError, StopIteration) as error:
        raise InvalidRequestError(
            f"NEXTCLOSE_TRAIN_CRON is {line!r}: give five cron fields, such as '0 3 * * sun'."
        ) from error
